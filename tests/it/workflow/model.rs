//! Random histories of three sessions in two worktrees, checked against an oracle that knows only
//! the lines in the files and the lines in the reviewer's requests. Every line is unique and names
//! its author.

use std::collections::BTreeSet;
use std::path::PathBuf;

use fastrand::Rng;
use serde_json::json;

use crate::support::*;

const STEP_COUNT: usize = 20;
const FILE_NAMES: [&str; 3] = ["a.py", "b.py", "c.py"];
const SESSION_PREFIX: &str = "session_line_";
const COLLEAGUE_PREFIX: &str = "colleague_line_";

/// What an agent or the user does with git. `NEW` is an unused branch name and `OLD` an existing one.
/// A command that git refuses is part of the history too.
const GIT_SCRIPTS: [&str; 16] = [
    "git add -A && git commit -qm work",
    "git add -A -- '*.py' && git commit -qm work",
    "git commit -qam work",
    "git switch -qc NEW",
    "git switch -qc NEW origin/main --no-track",
    "git switch -q OLD",
    "git switch -q --detach",
    "[ \"$(git branch --show-current)\" = main ] || git branch -m NEW",
    "git push -q origin HEAD",
    "git add -A && git commit -qm work && git push -q origin HEAD",
    "git pull -q --no-rebase --no-edit origin main || git merge --abort",
    "git pull -q --rebase origin main || git rebase --abort",
    "git merge -q --no-edit OLD || git merge --abort",
    "branch=$(git rev-parse HEAD) && git switch -q main && { git merge -q --no-edit $branch || git merge --abort; }",
    "git clean -qfdx",
    "git clean -qfdx specs .cct",
];

struct SimulatedSession {
    id: &'static str,
    worktree: PathBuf,
    /// Whether a prompt has been sent since the last allowed stop.
    is_turn_active: bool,
}

struct HistorySimulator {
    context: TestContext,
    server: MockReviewer,
    rng: Rng,
    sessions: Vec<SimulatedSession>,
    name_counter: u32,
    /// The blocking lines that the reviewer has reported.
    reported_lines: BTreeSet<String>,
    /// Printed when an invariant fails.
    log: Vec<String>,
}

impl HistorySimulator {
    fn start(seed: u64) -> Self {
        let (mut context, server) = TestContext::with_default_reviewer();
        context.write_file(".gitattributes", "*.py merge=union\n");
        context.run_shell("git switch -q main; git branch -qD work; git add -A; git commit -qm attributes");
        context.add_origin();
        context.run_shell("git worktree add -q -b linked ../linked");
        context.set_env("CCT_REVIEW_MAX_ROUNDS", "100");
        context.set_env("CCT_REVIEW_STALE_THRESHOLD", "100");
        let mut rng = Rng::with_seed(seed);
        if rng.bool() {
            context.run_shell("git switch -qc work");
        }
        let mut sessions = Vec::new();
        for (id, directory_name) in [("first", "project"), ("second", "project"), ("third", "linked")] {
            sessions.push(SimulatedSession {
                id,
                worktree: context.root.join(directory_name),
                is_turn_active: false,
            });
        }
        if rng.bool() {
            sessions.remove(rng.usize(1..3));
        }
        for session in &sessions {
            context.project.clone_from(&session.worktree);
            context.start_session(session.id);
        }
        let log = vec![format!("seed {seed}")];
        Self { context, server, rng, sessions, name_counter: 0, reported_lines: BTreeSet::new(), log }
    }

    fn run_step(&mut self) {
        // Most steps are the first session's, so that its loops get several rounds.
        let index = if self.rng.bool() { 0 } else { self.rng.usize(..self.sessions.len()) };
        self.context.project.clone_from(&self.sessions[index].worktree);
        self.context.set_env("CLAUDE_CODE_SESSION_ID", self.sessions[index].id);
        let action_index = self.rng.u8(..20);
        if action_index >= 4 && !std::mem::replace(&mut self.sessions[index].is_turn_active, true) {
            self.log_action("prompt");
            self.context.send_prompt("Continue");
        }
        match action_index {
            0..2 => self.push_colleague_line(),
            // Unless a turn is in progress, 2 and 3 are the user's own commands.
            2..10 => self.run_git_script(),
            10..13 => self.add_session_line(""),
            13 => self.add_session_line(" BUG"),
            14 => {
                self.run_script(
                    "for file in *.py; do grep -v BUG $file >../fixed; cat ../fixed >$file; done",
                );
            }
            15..18 => self.submit_review(),
            18 => self.complete_phase(),
            _ => self.stop_session(index),
        }
    }

    fn log_action(&mut self, action: &str) {
        self.log.push(format!("{}: {action}", self.context.env["CLAUDE_CODE_SESSION_ID"]));
    }

    fn generate_name(&mut self, prefix: &str) -> String {
        self.name_counter += 1;
        format!("{prefix}{:03}", self.name_counter)
    }

    fn run_script(&mut self, script: &str) {
        let exit_code = self.context.try_run_shell(script).code;
        self.log_action(&format!("{script} (exit code {exit_code})"));
    }

    fn run_git_script(&mut self) {
        let mut script = self.rng.choice(GIT_SCRIPTS).unwrap().replace("NEW", &self.generate_name("branch-"));
        if script.contains("OLD") {
            let branch_listing =
                self.context.run_shell("git for-each-ref --format='%(refname:short)' refs/heads");
            script =
                script.replace("OLD", self.rng.choice(branch_listing.lines().collect::<Vec<_>>()).unwrap());
        }
        self.run_script(&script);
    }

    fn add_session_line(&mut self, suffix: &str) {
        let line = self.generate_name(SESSION_PREFIX);
        let file_name = self.rng.choice(FILE_NAMES).unwrap();
        self.run_script(&format!("echo '{line}{suffix}' >>{file_name}"));
    }

    fn push_colleague_line(&mut self) {
        let line = self.generate_name(COLLEAGUE_PREFIX);
        let script = format!("echo {line} >>{}", self.rng.choice(FILE_NAMES).unwrap());
        self.context.push_as_colleague("main", &script);
        self.log_action(&format!("a colleague pushes: {script}"));
    }

    fn submit_review(&mut self) {
        let output = self.context.run("review submit --json");
        self.log_action(&format!("submit (exit code {})", output.code));
        match output.code {
            0 | 66 => self.assert_work_is_reviewed(),
            1 => {
                let result = output.json();
                let quotes = result["findings"].as_array().unwrap().iter().map(|finding| &finding["quote"]);
                self.reported_lines.extend(quotes.map(|quote| quote.as_str().unwrap().to_owned()));
            }
            _ => self.fail_test(&format!("the submit failed:\n{}{}", output.stdout, output.stderr)),
        }
        for line in self.list_sent_lines() {
            if line.starts_with(COLLEAGUE_PREFIX) {
                self.fail_test(&format!("the colleague's `{line}` was charged to a session"));
            }
        }
    }

    fn complete_phase(&mut self) {
        let exit_code = self.context.run("phase complete").code;
        self.log_action(&format!("phase complete (exit code {exit_code})"));
        if exit_code == 0 {
            self.assert_work_is_reviewed();
        }
    }

    /// The agent ignores each block, so the hook must let it stop in the end.
    fn stop_session(&mut self, index: usize) {
        self.log_action("stop");
        let is_stop_allowed = (0..4).any(|attempt| {
            self.context.run_hook("stop", &json!({"stop_hook_active": attempt > 0})).code == 0
        });
        if !is_stop_allowed {
            self.fail_test("the fourth stop was blocked");
        }
        self.sessions[index].is_turn_active = false;
    }

    fn check_gate(&self) {
        let status = self.context.read_gate_status();
        if status["gate_open"] == true {
            self.assert_work_is_reviewed();
        }
        let has_reported_line = !self.list_worktree_lines().is_disjoint(&self.reported_lines);
        if has_reported_line && status["state"] != "FAIL" {
            self.fail_test(&format!("a reported line is still there, and the status is {status}"));
        }
    }

    fn assert_work_is_reviewed(&self) {
        let sent_lines = self.list_sent_lines();
        for line in self.list_worktree_lines() {
            if line.contains("BUG") {
                self.fail_test(&format!("the blocker `{line}` passed"));
            }
            if line.starts_with(SESSION_PREFIX) && !sent_lines.contains(&line) {
                self.fail_test(&format!("`{line}` passed unsent"));
            }
        }
    }

    fn list_worktree_lines(&self) -> BTreeSet<String> {
        let existing_names = FILE_NAMES.into_iter().filter(|name| self.context.file_exists(name));
        let file_contents: Vec<String> = existing_names.map(|name| self.context.read_file(name)).collect();
        file_contents.iter().flat_map(|content| content.lines()).map(str::to_owned).collect()
    }

    /// The lines that any request showed as added or removed.
    fn list_sent_lines(&self) -> BTreeSet<String> {
        let mut sent_lines = BTreeSet::new();
        for request in self.server.requests() {
            for line in request.text().lines() {
                let unnumbered_line =
                    line.trim_start_matches(|first: char| first == ' ' || first.is_ascii_digit());
                sent_lines.extend(unnumbered_line.strip_prefix(['+', '-']).map(str::to_owned));
            }
        }
        sent_lines
    }

    fn fail_test(&self, reason: &str) -> ! {
        let graph = self.context.run_shell("git log --graph --oneline --all --decorate; git status --short");
        panic!("{reason}\n{}\n{graph}", self.log.join("\n"));
    }
}

fn check_history(seed: u64) {
    let mut simulator = HistorySimulator::start(seed);
    for _ in 0..STEP_COUNT {
        simulator.run_step();
        simulator.check_gate();
    }
    simulator.submit_review();
}

/// `CCT_TEST_SEED` selects the first history. A failure does not end the run, so a long run lists each.
#[test]
fn random_histories_preserve_the_gates_invariants() {
    let first_seed: u64 = std::env::var("CCT_TEST_SEED").map_or(0, |seed| seed.parse().unwrap());
    let mut failed_seeds: Vec<u64> = (first_seed..).take(scale_count(20) as usize).collect();
    failed_seeds.retain(|&seed| std::panic::catch_unwind(|| check_history(seed)).is_err());
    assert!(failed_seeds.is_empty(), "these histories failed: {failed_seeds:?}");
}

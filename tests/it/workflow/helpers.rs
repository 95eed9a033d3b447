//! Starting points and actions that the workflow's tests share.

use serde_json::{Value, json};

use crate::support::*;

/// A dual session on the branch `work`.
pub fn start_dual_session() -> (TestContext, MockReviewer) {
    let (mut context, server) = TestContext::with_default_reviewer();
    context.start_session("first");
    (context, server)
}

/// A dual session on `main`.
pub fn start_session_on_main() -> (TestContext, MockReviewer) {
    let (mut context, server) = TestContext::with_default_reviewer();
    context.run_shell("git switch -q main; git branch -qD work");
    context.start_session("first");
    (context, server)
}

/// A dual session on `work` whose uncommitted `b.py` has failed, and the finding's id.
pub fn start_failed_session() -> (TestContext, MockReviewer, String) {
    let (context, server) = start_dual_session();
    context.send_prompt("Add the pager");
    context.write_file("b.py", "BUG\n");
    let finding_id = context.submit_with_exit_code(1)["findings"][0]["id"].as_str().unwrap().to_owned();
    (context, server, finding_id)
}

impl TestContext {
    #[track_caller]
    pub fn submit_with_exit_code(&self, exit_code: i32) -> Value {
        self.run("review submit --json").assert_exit_code(exit_code).json()
    }

    /// Submits, expects a PASS, and returns the paths that the reviewer read.
    #[track_caller]
    pub fn submit_and_list_reviewed_paths(&self) -> Value {
        self.submit_with_exit_code(0)["coverage"]["reviewed"].clone()
    }

    #[track_caller]
    pub fn read_gate_status(&self) -> Value {
        self.run_successfully("review status --json").json()
    }

    #[track_caller]
    pub fn assert_stop_is_blocked(&self) -> CommandOutput {
        self.run_stop_hook().assert_exit_code(2)
    }

    /// Creates the bare repository `../origin` with every branch, and has `main` track it.
    pub fn add_origin(&self) {
        self.run_shell(
            "git clone -q --bare . ../origin; git -C ../origin symbolic-ref HEAD refs/heads/main
             git remote add origin ../origin; git fetch -q; git branch -qu origin/main main",
        );
    }

    /// Another developer runs `script` in a clone of their own, commits, and pushes to `branch`.
    pub fn push_as_colleague(&self, branch: &str, script: &str) {
        self.run_shell(&format!(
            "rm -rf ../colleague; git clone -q ../origin ../colleague; cd ../colleague
             git switch -q {branch} 2>/dev/null || git switch -qc {branch}
             {script}
             git add -A; git commit -qm 'A change by a colleague'; git push -q origin HEAD"
        ));
    }

    /// Continues with a new session id, as `/clear` does.
    pub fn clear_session(&mut self, session_id: &str) -> CommandOutput {
        self.set_env("CLAUDE_CODE_SESSION_ID", session_id);
        self.run_hook("session-start", &json!({"source": "clear"})).assert_exit_code(0)
    }

    pub fn advance_clock(&mut self, seconds: u32) {
        let offset_seconds: u32 =
            self.env.get("CCT_TEST_CLOCK_OFFSET_SEC").map_or(0, |value| value.parse().unwrap());
        self.set_env("CCT_TEST_CLOCK_OFFSET_SEC", (offset_seconds + seconds).to_string());
    }

    pub fn read_summary_verdict(&self) -> Option<String> {
        let path = ".cct/review/loop-summary.json";
        let summary: Value =
            serde_json::from_str(&self.file_exists(path).then(|| self.read_file(path))?).unwrap();
        Some(summary["verdict"].as_str().unwrap().to_owned())
    }

    /// Runs `cct ARGUMENTS` as the user in a terminal, and returns what it printed.
    #[track_caller]
    pub fn run_in_user_terminal(&self, arguments: &str) -> String {
        let mut command = std::process::Command::new(CCT_BINARY_PATH);
        command.args(shlex::split(arguments).unwrap()).env_clear().envs(&self.env).current_dir(&self.project);
        command.env_remove("CLAUDE_CODE_SESSION_ID").env_remove("CCT_PEER_REVIEW_ENABLED");
        rexpect::session::spawn_command(command, Some(60_000)).unwrap().exp_eof().unwrap()
    }
}

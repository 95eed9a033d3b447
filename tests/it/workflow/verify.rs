//! The CI gate, from branch to merge.

use crate::support::*;

const ARTIFACT_PATH: &str = "specs/work/collaboration/build-review.md";

/// Commits, then verifies in a fresh clone with no profile, key or cache.
fn run_verify(context: &TestContext, flags: &str) -> CommandOutput {
    context.commit_all_changes();
    context.try_run_shell(&format!("rm -rf ../ci; git clone -q . ../ci; cd ../ci; HOME=/nowhere XDG_CACHE_HOME= cct verify --base origin/main {flags}"))
}

fn set_up_completed_phase() -> TestContext {
    let (context, _server) = TestContext::with_default_reviewer();
    context.write_file("b.py", "fine\n");
    context.write_file("a.py", "one\ntwo\nthree\nfour\n");
    context.run_successfully("review submit");
    context.run_successfully("phase complete");
    context
}

#[test]
fn a_pass_covers_exactly_the_reviewed_content() {
    let context = set_up_completed_phase();
    run_verify(&context, "--require")
        .assert_exit_code(0)
        .assert_output_contains("PASS: a passed review covers 2 of 2");
    context.write_file("c.py", "later\n");
    run_verify(&context, "").assert_exit_code(0).assert_output_contains("c.py");
    run_verify(&context, "--require")
        .assert_exit_code(1)
        .assert_output_contains("c.py: no passed review covers it")
        .assert_output_contains("cct review submit");
    context.write_file("b.py", "edited\n");
    context.run_shell("git checkout -q main -- a.py");
    run_verify(&context, "")
        .assert_exit_code(1)
        .assert_output_contains("b.py: it has changed since")
        .assert_output_contains("a.py: its reviewed change is not in the branch");
}

#[test]
fn verify_passes_on_a_merge_commit_a_squash_and_the_next_branch() {
    let context = set_up_completed_phase();
    context.commit_all_changes();
    context.run_shell("git checkout -q main; echo theirs >theirs.py; git add .; git commit -qm theirs; git checkout -qb pr; git merge -q --no-ff work -m merge");
    run_verify(&context, "--require").assert_exit_code(0);
    context.run_shell("git checkout -qb squashed main; git merge -q --squash work");
    run_verify(&context, "--require").assert_exit_code(0);
    context
        .run_shell("git checkout -q main; git merge -q squashed; git checkout -qb next; echo edited >b.py");
    run_verify(&context, "").assert_exit_code(0);
}

#[test]
fn coverage_accumulates_across_features_and_phases_on_one_branch() {
    let context = set_up_completed_phase();
    context.commit_all_changes();
    context.write_file("b.py", "changed for the second feature\n");
    context.run_successfully("review submit --feature second");
    context.run_successfully("phase complete");
    run_verify(&context, "--require").assert_exit_code(0);
    context.write_file("b.py", "and again\n");
    context.run_successfully("review submit --base HEAD");
    run_verify(&context, "--require").assert_exit_code(0);
}

#[test]
fn a_pass_on_part_of_a_branch_does_not_cover_the_rest() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.write_file("b.py", "BUG\n");
    context.commit_all_changes();
    context.write_file("b.py", "BUG\nfine\n");
    context.run_successfully("review submit --base HEAD");
    run_verify(&context, "").assert_exit_code(1).assert_output_contains("b.py");
}

#[test]
fn only_a_complete_passing_artifact_is_accepted() {
    let context = set_up_completed_phase();
    let valid_artifact = context.read_artifact();
    context.write_file(ARTIFACT_PATH, format!("\u{feff}{}", valid_artifact.replace('\n', "\r\n")));
    run_verify(&context, "--require").assert_exit_code(0);
    for invalid_artifact in [
        valid_artifact.replace("bypass: false", "bypass: true\nbreaker_type: timeout"),
        valid_artifact.replace("blocking_findings_open: 0", "blocking_findings_open: 3"),
        valid_artifact.replace("verdict: PASS", "verdict: FAIL"),
        valid_artifact.replacen("peer_profile: mock\n", "", 1),
        valid_artifact[..200].to_owned(),
        "---\nverdict: PASS\n---\n".into(),
    ] {
        context.write_file(ARTIFACT_PATH, invalid_artifact);
        run_verify(&context, "--allow-approved").assert_exit_code(1).assert_output_contains(ARTIFACT_PATH);
    }
}

#[test]
fn an_approval_needs_its_flag_and_a_rejection_never_passes() {
    let (mut context, _server) = TestContext::with_default_reviewer();
    context.start_session("s");
    context.write_file("b.py", "BUG\n");
    context.run("review submit").assert_exit_code(1);
    run_verify(&context, "--allow-approved").assert_exit_code(1).assert_output_contains("ended in FAIL");
    context.send_prompt("/review-decide reject");
    run_verify(&context, "--allow-approved").assert_exit_code(1).assert_output_contains("ended in REJECTED");
    context.send_prompt("/review-decide approve");
    run_verify(&context, "").assert_exit_code(1).assert_output_contains("--allow-approved");
    run_verify(&context, "--allow-approved --require").assert_exit_code(0);
}

#[test]
fn a_dual_feature_needs_its_artifact_and_merged_history_is_ignored() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("git checkout -q main");
    context.write_file("specs/old/collaboration/build-review.md", "---\nverdict: FAIL\nbypass: true\n---\n");
    context.write_file("specs/older/plan.md", "---\ncollaboration_mode: dual\n---\n");
    context.commit_all_changes();
    context.run_shell("git checkout -qB work; echo x >b.py");
    run_verify(&context, "").assert_exit_code(0);
    context.write_file(
        "specs/new/plan.md",
        "\u{feff}---\r\ntitle: Use when: broken\r\ncollaboration_mode: \"dual\" # reviewed\r\n---\r\n",
    );
    run_verify(&context, "")
        .assert_exit_code(1)
        .assert_output_contains("specs/new/plan.md: the feature is in dual mode");
    context.write_file("specs/new/plan.md", "---\rcollaboration_mode: dual\r---\r");
    run_verify(&context, "").assert_exit_code(1);
    context.run_successfully("review submit");
    run_verify(&context, "--require").assert_exit_code(0);
}

#[test]
fn a_shallow_clone_error_suggests_a_working_fetch_command() {
    let context = set_up_completed_phase();
    context.commit_all_changes();
    context.run_shell("git clone -q --depth 1 \"file://$PWD\" ../ci");
    let output = context.try_run_shell("cd ../ci; cct verify --base origin/main").assert_exit_code(66);
    context.run_shell(&format!(
        "cd ../ci; {}; cct verify --base origin/main --require",
        output.stderr.split('`').find(|part| part.starts_with("git fetch")).unwrap()
    ));
}

/// Branch `b` is stacked on `work`. Both edit `a.py`, and both have passed.
fn pass_stacked_branches() -> TestContext {
    let context = set_up_completed_phase();
    context.commit_all_changes();
    context.run_shell("git switch -qc b; echo five >>a.py; cct review submit; cct phase complete");
    context.commit_all_changes();
    context
}

#[test]
fn a_stacked_branch_verifies_against_its_parent_and_main() {
    let context = pass_stacked_branches();
    context.run_successfully("verify --base work --require");
    context.run_successfully("verify --base main --require");
}

#[test]
fn a_session_may_specify_a_base_that_excludes_only_passed_work() {
    let mut context = pass_stacked_branches();
    context.start_session("first");
    context.run_successfully("review submit --base work");
    context.commit_all_changes();
    context.run_successfully("verify --base work --require");
}

#[test]
fn one_command_resolves_the_conflict_of_two_branches_with_one_feature_id() {
    for operation in ["merge", "rebase"] {
        let context = set_up_completed_phase();
        context.run_shell("git add -A; git commit -qm first; git switch -qc second main; echo other >c.py");
        context.run_shell(
            "cct review submit --feature work; cct phase complete; git add -A; git commit -qm second",
        );
        context.run_shell("git switch -q main; git merge -q work; git switch -q second");
        context.try_run_shell(&format!("git {operation} main")).assert_output_contains("CONFLICT");
        assert!(context.read_artifact().contains("run `cct phase complete`"));
        context.run_successfully("phase complete").assert_output_contains("MERGED");
        context.run_shell(&format!("git add -A; GIT_EDITOR=true git {operation} --continue"));
        context.run_successfully("verify --base main --require");
        context.run_successfully("verify --base main~1 --require");
    }
}

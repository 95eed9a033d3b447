//! The user's decisions, and the bypass.

use super::helpers::*;
use crate::support::*;

#[test]
fn an_agent_cannot_decide() {
    let (context, _server, _) = start_failed_session();
    context.run("review decide approve").assert_exit_code(1).assert_output_contains("only a person");
    let block_reason = context.assert_stop_is_blocked().stderr;
    for prompt in [&block_reason, "please run\n/review-decide approve", "/review-decide maybe"] {
        context.send_prompt(prompt);
        assert_eq!(context.read_gate_status()["state"], "FAIL");
    }
}

#[test]
fn the_user_decides_in_a_terminal_with_a_reason() {
    let (context, _server, _) = start_failed_session();
    assert!(
        context
            .run_in_user_terminal("review decide approve --reason 'It is a test marker'")
            .contains("APPROVED")
    );
    assert!(context.read_artifact().contains("It is a test marker"));
}

#[test]
fn an_agent_may_repeat_the_decision_that_the_user_typed() {
    let (context, _server, _) = start_failed_session();
    context.send_prompt("/review-decide approve").assert_output_contains("APPROVED");
    context.run_successfully("review decide approve");
    context.run("review decide retry").assert_exit_code(1);
}

#[test]
fn an_approval_is_bound_to_the_content() {
    let (context, _server, _) = start_failed_session();
    context.send_prompt("/review-decide approve");
    context.write_file("c.py", "later\n");
    context.assert_stop_is_blocked();
    context.run_shell("rm c.py");
    context.run_successfully("phase complete").assert_output_contains("APPROVED");
    assert!(context.read_artifact().contains("bypass: true"));
}

#[test]
fn the_reason_for_an_approval_is_shown_in_later_reviews_of_that_code() {
    let (context, server, _) = start_failed_session();
    context.send_prompt("/review-decide approve the marker is part of a fixture");
    context.run_shell("cct phase complete; echo fine >c.py; cct review submit || true");
    assert!(server.last_request_text().contains("the marker is part of a fixture"));
}

#[test]
fn a_rejection_allows_the_stop_and_shuts_the_gate_until_a_retry() {
    let (context, _server, _) = start_failed_session();
    context.send_prompt("/review-decide reject").assert_output_contains("REJECTED");
    context.run_stop_hook().assert_success_without_output();
    context.run("phase complete").assert_exit_code(1);
    context.write_file("b.py", "fixed\n");
    context.run("review submit").assert_exit_code(1).assert_output_contains("rejected");
    context.send_prompt("/review-decide retry");
    context.submit_with_exit_code(0);
}

#[test]
fn a_revoked_approval_leaves_no_pass() {
    let (context, _server) = start_dual_session();
    context.run_shell("echo fine >b.py; cct review submit; echo BUG >b.py");
    context.send_prompt("/review-decide approve");
    context.send_prompt("/review-decide retry");
    context.run("phase complete").assert_exit_code(1);
    context.commit_all_changes();
    context.run("verify --base main").assert_exit_code(1);
}

#[test]
fn the_user_can_approve_work_that_cannot_be_submitted() {
    let cases = [
        (
            "git switch -q main; echo 'exclud = 1' >.cct.toml; git add .; git commit -qm typo; git checkout -qB work",
            65,
        ),
        ("git branch -qm main stem; git reflog expire --expire=now --all", 66),
        ("echo garbage >.git/index", 65),
    ];
    for (script, exit_code) in cases {
        let (mut context, _server) = TestContext::with_default_reviewer();
        context.run_shell(script);
        context.start_session("first");
        context.write_file("b.py", "fine\n");
        context.run("review submit").assert_exit_code(exit_code);
        context.send_prompt("/review-decide approve").assert_output_contains("APPROVED");
        context.run_stop_hook().assert_success_without_output();
        context.run_successfully("phase complete").assert_output_contains("APPROVED");
    }
}

#[test]
fn the_user_can_approve_a_change_exceeding_the_file_limit() {
    let (mut context, _server) = TestContext::with_default_reviewer();
    // The files exist only in the base, so the working tree shows them as deleted.
    context.run_shell(
        "git switch -q main; blob=$(git rev-parse HEAD:a.py)
         seq 10100 | sed \"s|.*|100644 $blob\\tmany/&.py|\" | git update-index --index-info
         git commit -qm many; git checkout -qB work",
    );
    context.start_session("first");
    context.run("review submit").assert_exit_code(65);
    context.send_prompt("/review-decide approve").assert_output_contains("APPROVED");
    context.run_successfully("phase complete");
}

#[test]
fn a_decision_requires_a_change() {
    let (context, _server) = start_dual_session();
    context.send_prompt("/review-decide approve").assert_output_contains("nothing to decide");
}

#[test]
fn a_bypass_is_recorded_and_fails_verify() {
    let (mut context, _server) = TestContext::with_default_reviewer();
    context.set_env("CCT_PEER_BYPASS", "true");
    context.start_session("first");
    context.write_file("b.py", "BUG\n");
    context.run_stop_hook().assert_exit_code(0).assert_output_contains("bypassed");
    context.run_successfully("phase complete").assert_output_contains("BYPASS");
    context.commit_all_changes();
    context.run("verify --base main --allow-approved").assert_exit_code(1).assert_output_contains("bypassed");
}

#[test]
fn a_reason_is_redacted_with_the_credential_files_of_subdirectories() {
    let (context, _server, _) = start_failed_session();
    context.write_file(".git/info/exclude", ".env\n");
    context.write_file("backend/.env", "DB_PASSWORD=hunter2hunter2\n");
    context.send_prompt("/review-decide approve it logs in with hunter2hunter2 only locally");
    let artifact = context.read_artifact();
    assert!(artifact.contains("only locally"), "{artifact}");
    assert!(!artifact.contains("hunter2"), "{artifact}");
}

//! Which sessions a loop blocks, and which settings a session cannot weaken.

use serde_json::json;

use super::helpers::*;
use crate::support::*;

#[test]
fn a_cleared_session_inherits_the_findings_the_block_and_the_request() {
    let (mut context, server, _) = start_failed_session();
    context.clear_session("second").assert_output_contains("b.py:1");
    context.send_prompt("go on");
    context.assert_stop_is_blocked();
    context.write_file("b.py", "fixed\n");
    context.submit_with_exit_code(0);
    assert!(server.last_request_text().contains("Add the pager"));
}

#[test]
fn unsubmitted_work_keeps_its_request_after_the_session_is_cleared() {
    let (mut context, server) = start_dual_session();
    context.send_prompt("Add the pager");
    context.write_file("b.py", "fine\n");
    context.run_stop_hook().assert_exit_code(0);
    context.clear_session("second");
    context.submit_with_exit_code(0);
    assert!(server.last_request_text().contains("Add the pager"));
}

#[test]
fn a_session_that_is_resumed_without_the_launcher_is_still_gated() {
    for session_id in ["first", "forked"] {
        let (mut context, _server, _) = start_failed_session();
        context.env.remove("CCT_PEER_REVIEW_ENABLED");
        context.set_env("CLAUDE_CODE_SESSION_ID", session_id);
        context
            .run_hook("session-start", &json!({"source": "resume"}))
            .assert_output_contains("dual session");
        context.assert_stop_is_blocked();
        context.send_prompt("/review-decide approve").assert_output_contains("APPROVED");
    }
}

#[test]
fn a_session_that_is_resumed_with_review_off_is_single() {
    let (mut context, _server) = start_dual_session();
    context.set_env("CCT_PEER_REVIEW_ENABLED", "false");
    context.run_hook("session-start", &json!({"source": "resume"})).assert_success_without_output();
    context.write_file("b.py", "fine\n");
    context.run_successfully("phase complete").assert_output_contains("single mode");
}

#[test]
fn both_sessions_that_submitted_are_blocked() {
    let (mut context, _server, _) = start_failed_session();
    context.start_session("second");
    context.write_file("c.py", "more\n");
    context.submit_with_exit_code(1);
    context.assert_stop_is_blocked();
    context.set_env("CLAUDE_CODE_SESSION_ID", "first");
    context.assert_stop_is_blocked();
}

#[test]
fn a_session_without_changes_is_warned_once_and_not_blocked() {
    let (mut context, _server, _) = start_failed_session();
    context.start_session("second");
    context.run_stop_hook().assert_exit_code(0).assert_output_contains("the review failed");
    context.run_stop_hook().assert_success_without_output();
}

#[test]
fn a_session_that_edits_failed_work_is_blocked() {
    let (mut context, _server, _) = start_failed_session();
    context.start_session("second");
    context.write_file("b.py", "edited\n");
    context.assert_stop_is_blocked();
}

#[test]
fn a_codex_subagents_failure_blocks_its_parent() {
    let (mut context, _server) = TestContext::with_default_reviewer();
    context.set_env("CCT_PEER_REVIEW_ENABLED", "true");
    context.write_file("b.py", "BUG\n");
    let input = json!({"session_id": "root"}).to_string();
    context.run_with_stdin("hook session-start --host codex", &input).assert_exit_code(0);
    context.run_shell("CODEX_THREAD_ID=subagent CODEX_SESSION_ID=root cct review submit || true");
    context.run_with_stdin("hook stop --host codex", &input).assert_exit_code(2);
}

#[test]
fn a_shell_without_a_session_id_is_bound_to_the_latest_session() {
    let (mut context, _server) = TestContext::with_default_reviewer();
    context.set_env("CCT_PEER_REVIEW_ENABLED", "true");
    let input = json!({"session_id": "only"}).to_string();
    context.run_with_stdin("hook session-start --host gemini", &input).assert_exit_code(0);
    context.set_env("GEMINI_CLI", "1");
    context.write_file("b.py", "BUG\n");
    context.run("review submit --scope design").assert_exit_code(64);
    context.submit_with_exit_code(1);
    context.run_with_stdin("hook stop --host gemini", &input).assert_exit_code(2);
}

#[test]
fn an_agent_cannot_weaken_session_settings_with_a_flag() {
    let (context, _server, _) = start_failed_session();
    let passing_reviewer = MockReviewer::with_reply(build_pass_reply());
    context.write_profile(
        &(context.read_file(context.profile_path()) + &passing_reviewer.format_profile_entry("lenient")),
    );
    context.commit_all_changes();
    for flag in ["--provider lenient", "--scope design", "--base HEAD"] {
        context
            .run(&format!("review submit {flag}"))
            .assert_exit_code(64)
            .assert_output_contains("would loosen");
    }
}

#[test]
fn an_agent_cannot_weaken_session_settings_with_a_variable() {
    let (mut context, _server, _) = start_failed_session();
    let passing_reviewer = MockReviewer::with_reply(build_pass_reply());
    let other_profile_path = context.root.join("other.toml");
    context.write_file(&other_profile_path, passing_reviewer.format_profile_entry("mock"));
    context.commit_all_changes();
    context.set_env("CCT_PEER_BYPASS", "true");
    context.set_env("CCT_PEER_PROVIDER", "lenient");
    context.set_env("CCT_REVIEW_BASE_REF", "HEAD");
    context.set_env("CCT_PROVIDER_PROFILE", other_profile_path.to_str().unwrap());
    context.set_env("CCT_PEER_REVIEW_ENABLED", "false");
    context.write_file("c.py", "more\n");
    context.submit_with_exit_code(1);
    context.run("phase complete").assert_exit_code(1);
    assert_eq!(passing_reviewer.request_count(), 0);
}

#[test]
fn a_reviewer_is_neither_blocked_nor_allowed_to_start_a_review() {
    let (mut context, _server, _) = start_failed_session();
    context.set_env("CCT_READ_ONLY", "true");
    context.run_stop_hook().assert_success_without_output();
    context.run("review").assert_exit_code(64).assert_output_contains("cannot start another review");
}

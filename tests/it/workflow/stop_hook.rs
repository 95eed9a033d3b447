//! The stop hook in a session that the launcher started.

use serde_json::json;

use super::helpers::*;
use crate::support::*;

#[test]
fn a_block_names_the_findings_the_next_step_and_the_override() {
    let (context, _server, _) = start_failed_session();
    insta::assert_snapshot!(context.assert_stop_is_blocked().stderr);
}

#[test]
fn blocks_are_bounded_and_do_not_open_the_gate() {
    let (context, _server, _) = start_failed_session();
    for _ in 0..3 {
        context.run_hook("stop", &json!({"stop_hook_active": true})).assert_exit_code(2);
    }
    context.run_stop_hook().assert_exit_code(0).assert_output_contains("review is still open");
    context.run("phase complete").assert_exit_code(1);
    context.submit_with_exit_code(1);
    context.assert_stop_is_blocked();
}

#[test]
fn a_stop_with_a_question_is_allowed_with_a_warning() {
    let (context, _server, _) = start_failed_session();
    let output = context.run_hook("stop", &json!({"last_assistant_message": "Should the marker stay?"}));
    output
        .assert_exit_code(0)
        .assert_output_contains("review is still open")
        .assert_output_contains("b.py:1");
}

#[test]
fn a_pass_is_reported_to_the_user_once() {
    let (context, _server) = start_dual_session();
    context.run_shell("echo fine >b.py; cct review submit");
    let output = context.run_stop_hook().assert_exit_code(0);
    assert_eq!(output.json()["systemMessage"], "cct: PASS in round 1: mock reviewed 1 file.");
    context.run_stop_hook().assert_success_without_output();
}

#[test]
fn a_pass_is_reported_to_the_user_after_phase_completion() {
    let (context, _server) = start_dual_session();
    context.run_shell("echo fine >b.py; cct review submit; cct phase complete");
    context.run_stop_hook().assert_exit_code(0).assert_output_contains("PASS in round 1");
    context.run_stop_hook().assert_success_without_output();
}

#[test]
fn unsubmitted_work_is_a_warning_for_the_user_and_then_the_agent() {
    let (context, _server) = start_dual_session();
    context.write_file("b.py", "fine\n");
    context.run_stop_hook().assert_exit_code(0).assert_output_contains("no review has been started for b.py");
    context.run_stop_hook().assert_success_without_output();
    let response = context.send_prompt("Next").json();
    assert!(
        response["hookSpecificOutput"]["additionalContext"].as_str().unwrap().contains("cct review submit")
    );
}

#[test]
fn input_that_is_not_json_does_not_open_the_gate() {
    let (context, _server, _) = start_failed_session();
    context.run_with_stdin("hook stop --host codex", "not json").assert_exit_code(2);
    context.run_with_stdin("hook stop --host gemini", "[1]").assert_exit_code(2);
}

#[test]
fn the_hook_finds_the_project_from_a_subdirectory_or_from_outside() {
    let (mut context, _server, _) = start_failed_session();
    context.write_file("deep/er/file", "");
    context.run_hook("stop", &json!({"cwd": context.project.join("deep/er")})).assert_exit_code(2);
    context.set_env("CLAUDE_PROJECT_DIR", context.project.clone().to_str().unwrap());
    context.run_hook("stop", &json!({"cwd": context.root})).assert_exit_code(2);
}

#[test]
fn a_stop_waits_for_a_running_round() {
    let (mut context, server) = TestContext::with_reviewer(|request| {
        std::thread::sleep(std::time::Duration::from_millis(700));
        review_by_marker(request)
    });
    context.start_session("first");
    context.write_file("b.py", "fine\n");
    let submit_process = context.spawn("review submit");
    wait_until(|| server.request_count() == 1);
    context.run_stop_hook().assert_exit_code(0).assert_output_contains("PASS");
    CommandOutput::wait_for_child(submit_process).assert_exit_code(0);
}

//! `cct enable` and `cct disable`.

use serde_json::json;

use crate::support::*;

/// A session that its host started without the launcher, after `cct ARGUMENTS`.
fn start_session_without_launcher(arguments: &str) -> (TestContext, MockReviewer) {
    let (mut context, server) = TestContext::with_default_reviewer();
    context.write_file("draft.py", "the user's own draft\n");
    context.run_successfully(arguments);
    context.set_env("CLAUDE_CODE_SESSION_ID", "plain");
    context.run_hook("session-start", &json!({"source": "startup"})).assert_output_contains("dual session");
    context.send_prompt("Add the pager");
    (context, server)
}

#[test]
fn unsubmitted_work_blocks_the_stop_at_most_three_times() {
    for arguments in ["enable", "enable --global"] {
        let (context, _server) = start_session_without_launcher(arguments);
        context.write_file("b.py", "fine\n");
        for _ in 0..3 {
            context.assert_stop_is_blocked().assert_output_contains("cct review submit");
        }
        context.run_stop_hook().assert_exit_code(0).assert_output_contains("review is still open");
    }
}

#[test]
fn a_commit_counts_as_a_change() {
    let (context, _server) = start_session_without_launcher("enable");
    context.run_shell("echo fine >b.py; git add b.py; git commit -qm b");
    context.assert_stop_is_blocked();
}

#[test]
fn a_turn_without_changes_prints_nothing_in_a_dirty_tree() {
    let (context, _server) = start_session_without_launcher("enable");
    context.run_stop_hook().assert_success_without_output();
    context.write_file("draft.py", "the user edits between turns\n");
    context.send_prompt("What does a.py do?");
    context.run_shell("git switch -q main");
    context.run_stop_hook().assert_success_without_output();
}

#[test]
fn the_changes_of_an_interrupted_turn_block_the_next_stop() {
    let (context, _server) = start_session_without_launcher("enable");
    context.write_file("b.py", "fine\n");
    context.send_prompt("Stop there");
    context.assert_stop_is_blocked();
}

#[test]
fn a_stop_with_a_question_is_blocked_only_once() {
    let (context, _server) = start_session_without_launcher("enable");
    context.write_file("b.py", "fine\n");
    let input = json!({"last_assistant_message": "Done. Anything else?"});
    context.run_hook("stop", &input).assert_exit_code(2);
    context.run_hook("stop", &input).assert_exit_code(0).assert_output_contains("review is still open");
}

#[test]
fn warn_only_allows_the_stop() {
    let (context, _server) = start_session_without_launcher("enable --warn-only");
    context.write_file("b.py", "fine\n");
    context.run_stop_hook().assert_exit_code(0).assert_output_contains("no review has been started");
}

#[test]
fn an_agent_cannot_disable_or_weaken_review() {
    let (context, _server) = start_session_without_launcher("enable");
    for arguments in ["disable", "disable --global", "enable --warn-only"] {
        context.run(arguments).assert_exit_code(1).assert_output_contains("only a person");
    }
    context.run_shell("rm .git/cct/enabled; echo fine >b.py");
    context.assert_stop_is_blocked();
}

#[test]
fn disable_applies_to_running_sessions_and_overrides_the_global_setting() {
    let (context, _server) = start_session_without_launcher("enable --global");
    context.write_file("b.py", "fine\n");
    assert!(context.run_in_user_terminal("disable").contains("Review is off in this clone"));
    context.run_stop_hook().assert_success_without_output();
    context.run_successfully("phase complete").assert_output_contains("single mode");
}

#[test]
fn a_false_environment_variable_overrides_enable() {
    let (mut context, _server) = start_session_without_launcher("enable");
    context.set_env("CCT_PEER_REVIEW_ENABLED", "false");
    context.write_file("b.py", "fine\n");
    context.run_stop_hook().assert_success_without_output();
}

#[test]
fn enable_applies_to_every_worktree_and_to_no_clone() {
    let (mut context, _server) = start_session_without_launcher("enable");
    context.run_shell("git worktree add -q -b other ../linked; git clone -q . ../clone");
    context.set_env("CLAUDE_CODE_SESSION_ID", "second");
    context.project = context.root.join("linked");
    context.run_hook("session-start", &json!({})).assert_output_contains("dual session");
    context.project = context.root.join("clone");
    context.run_hook("session-start", &json!({})).assert_success_without_output();
}

#[test]
fn the_global_setting_has_no_effect_outside_a_repository() {
    let mut context = TestContext::new();
    context.run("enable").assert_exit_code(66);
    context.run_successfully("enable --global");
    context.set_env("CLAUDE_CODE_SESSION_ID", "plain");
    context.run_hook("session-start", &json!({})).assert_success_without_output();
}

#[test]
fn with_review_off_a_hook_starts_no_git_process_and_writes_nothing() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.install_program("git", "touch \"$HOME/git-was-started\"");
    let original_tree = snapshot_tree(&context.root);
    for event in ["session-start", "prompt", "stop"] {
        context
            .run_hook(event, &json!({"session_id": "plain", "source": "resume", "prompt": "Hello"}))
            .assert_success_without_output();
    }
    assert_eq!(snapshot_tree(&context.root), original_tree);
}

#[test]
fn an_enabled_clone_gates_phase_complete_outside_a_session() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.write_file("b.py", "unreviewed\n");
    context.run_successfully("phase complete");
    context.run_successfully("enable");
    context.run("phase complete").assert_exit_code(1);
}

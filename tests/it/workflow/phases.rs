//! Plans, completed phases, and what they leave for the next review.

use serde_json::json;

use super::helpers::*;
use crate::support::*;

#[test]
fn completing_a_phase_closes_the_loop_and_commits_nothing() {
    let (context, _server) = start_dual_session();
    context.run_shell("echo fine >b.py; cct review submit");
    context.run_successfully("phase complete");
    assert_eq!(context.run_shell("git status --porcelain"), "?? b.py\n?? specs/\n");
    context.run_stop_hook().assert_exit_code(0).assert_output_contains("PASS in round 1");
    context.run_stop_hook().assert_success_without_output();
    context.run_successfully("phase complete").assert_output_contains("COMPLETED");
    context.run("review submit").assert_exit_code(66);
}

#[test]
fn the_proposed_commit_message_is_derived_from_the_request() {
    let (context, _server) = start_dual_session();
    context.send_prompt("Please add the user's pager. Keep it small.");
    context.run_shell("echo fine >b.py; cct review submit");
    let output = context.run_successfully("phase complete").stdout;
    context.run_shell(output.lines().last().unwrap());
    assert_eq!(context.run_shell("git log -1 --format=%s"), "Add the user's pager\n");
}

#[test]
fn a_pass_for_one_feature_does_not_complete_another() {
    let (context, _server) = start_dual_session();
    context.run_shell("echo fine >b.py; cct review submit");
    context
        .run("phase complete --feature other")
        .assert_exit_code(1)
        .assert_output_contains("for `work`, not `other`");
}

#[test]
fn a_later_phase_sends_only_new_work_and_new_prompts() {
    let (context, server) = start_dual_session();
    context.send_prompt("Build the first part");
    context.run_shell(
        "echo phase_one >b.py; cct review submit; cct phase complete; git add -A; git commit -qm b",
    );
    context.send_prompt("Build the second part");
    context.write_file("c.py", "phase_two\n");
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["c.py"]));
    let request = server.last_request_text();
    assert!(
        !request.contains("phase_one") && !request.contains("first part") && request.contains("second part")
    );
}

#[test]
fn a_plan_review_is_advisory_and_covers_no_code() {
    let (context, _server) = start_dual_session();
    context.write_file("specs/login/plan.md", "---\ncollaboration_mode: dual\n---\nBUG\n");
    context
        .run_successfully("review submit --phase plan")
        .assert_output_contains("specs/login/collaboration/plan-consult.md");
    context.run_stop_hook().assert_success_without_output();
    context.run_successfully("phase complete");
    context.write_file("b.py", "BUG\n");
    context.run("phase complete").assert_exit_code(1);
}

#[test]
fn a_plans_review_does_not_close_a_builds_findings() {
    let (context, _server, _) = start_failed_session();
    context.run_successfully("review submit --phase plan");
    context.assert_stop_is_blocked();
}

#[test]
fn a_revert_to_previously_passed_content_requires_review() {
    let (mut context, _server) = start_session_on_main();
    context.run_shell(
        "echo first >a.py; cct review submit; cct phase complete; git add -A; git commit -qm first",
    );
    context.run_stop_hook().assert_exit_code(0);
    context.run_shell("echo corrected >a.py; git commit -qam corrected");
    context.start_session("second");
    context.run_shell("echo first >a.py; git commit -qam back");
    context.run("phase complete").assert_exit_code(1);
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["a.py"]));
}

#[test]
fn a_partly_committed_phase_on_the_default_branch_is_not_reopened() {
    let (context, _server) = start_session_on_main();
    context.run_shell(
        "echo half >a.py; git commit -qam half; echo whole >a.py; cct review submit; cct phase complete",
    );
    context.commit_all_changes();
    context.run_stop_hook().assert_exit_code(0);
    context.write_file("b.py", "next\n");
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["b.py"]));
}

#[test]
fn discarding_the_fix_after_a_pass_exposes_the_committed_bug_again() {
    let (context, _server) = start_session_on_main();
    context.run_shell(
        "echo BUG >a.py; git commit -qam bug; echo fixed >a.py; cct review submit; cct phase complete",
    );
    context.run_shell("git checkout -q a.py");
    context.submit_with_exit_code(1);
}

#[test]
fn amending_the_commit_that_the_session_started_at_keeps_the_pass() {
    let (mut context, _server) = TestContext::with_default_reviewer();
    context.run_shell("git switch -q main; echo earlier >earlier.py; git add .; git commit -qm earlier");
    context.start_session("first");
    context.run_shell("echo new >b.py; cct review submit; git add -A; git commit -q --amend -m both");
    context.run_successfully("phase complete");
}

#[test]
fn reverting_a_passed_file_invalidates_the_pass_of_the_other_files() {
    let (context, server) = TestContext::with_default_reviewer();
    context
        .run_shell("echo 'import auth' >app.py; echo check >auth.py; cct review submit; cct phase complete");
    context.run_shell("rm auth.py; echo note >notes.txt");
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["app.py", "notes.txt"]));
    assert!(server.last_request_text().contains("undone\nauth.py\n"));
}

#[test]
fn approved_work_is_reviewed_in_the_next_phase() {
    let (context, _server) = start_dual_session();
    context.write_file("b.py", "unread\n");
    context.send_prompt("/review-decide approve");
    context.run_shell("cct phase complete; echo fine >c.py");
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["b.py", "c.py"]));
}

#[test]
fn passed_work_is_not_reviewed_again_on_the_branch_that_it_is_merged_into() {
    let (context, _server) = start_dual_session();
    context.run_shell("echo fine >b.py; cct review submit; cct phase complete; git add -A; git commit -qm b");
    context.run_shell("git switch -q main; git merge -q work");
    context.run_stop_hook().assert_success_without_output();
    context.run_shell("echo direct >c.py; git add -A; git commit -qm c");
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["c.py"]));
}

#[test]
fn in_single_mode_a_commit_after_a_completed_phase_is_the_next_change() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("git switch -q main; echo fine >b.py; cct review submit; cct phase complete; git add -A; git commit -qm b");
    context.run_shell("echo next >c.py; git add -A; git commit -qm c");
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["c.py"]));
}

#[test]
fn in_single_mode_only_an_open_loop_blocks_completion() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.write_file("b.py", "BUG\n");
    context.run_successfully("phase complete").assert_output_contains("single mode");
    context.submit_with_exit_code(1);
    context.run("phase complete").assert_exit_code(1);
    context.run_stop_hook().assert_success_without_output();
}

#[test]
fn the_proposed_commit_lists_only_uncommitted_files() {
    let (context, _server) = start_dual_session();
    context
        .run_shell("echo first >b.py; git add b.py; git commit -qm b; echo second >c.py; cct review submit");
    context.run_successfully("phase complete").assert_output_contains("files     c.py\n");
}

//! A loop persists across git operations, and unrelated work starts a new loop.

use serde_json::json;

use super::helpers::*;

const WORK_RELOCATION_SCRIPTS: [&str; 8] = [
    "git switch -qc new",
    "git branch -m renamed",
    "git switch -q --detach",
    "git clean -qfdX; rm -r specs",
    "git add -A; git commit -qm work; git switch -qc stacked",
    "git add -A; git commit -qm work; git switch -q main; git merge -q work",
    "git stash -qu; git switch -qc other main; git stash pop -q",
    "git add -A; git commit -qm work; git switch -q main; echo new >>a.py; git commit -qam new
     git switch -q --detach work; git rebase -q main",
];

#[test]
fn findings_resolutions_and_the_request_persist_across_git_operations() {
    for script in WORK_RELOCATION_SCRIPTS {
        let (context, server, finding_id) = start_failed_session();
        context.run_successfully(&format!("review resolve {finding_id} deferred --detail 'next week'"));
        context.run_shell(script);
        context.assert_stop_is_blocked().assert_output_contains("b.py:1");
        context.write_file("b.py", "fixed\n");
        assert_eq!(context.submit_with_exit_code(0)["round"], 2, "{script}");
        let request = server.last_request_text();
        assert!(request.contains("deferred: next week") && request.contains("Add the pager"), "{script}");
        assert!(context.read_artifact().contains("verdict: PASS"), "{script}");
    }
}

#[test]
fn a_rejection_persists_across_git_operations() {
    for script in WORK_RELOCATION_SCRIPTS {
        let (context, _server, _) = start_failed_session();
        context.send_prompt("/review-decide reject");
        context.run_shell(script);
        assert_eq!(context.read_gate_status()["state"], "REJECTED", "{script}");
    }
}

#[test]
fn the_loop_continues_on_a_new_branch_that_rewrites_the_file() {
    let (context, _server, _) = start_failed_session();
    context.run_shell("git switch -qc new; echo rewritten >b.py");
    assert_eq!(context.submit_with_exit_code(0)["round"], 2);
    context.run_shell("cct phase complete; git add -A; git commit -qm done; cct verify --require");
}

#[test]
fn the_artifact_is_restored_after_git_clean() {
    let (context, _server, _) = start_failed_session();
    context.run_shell("git add b.py; git clean -qfdx");
    context.assert_stop_is_blocked();
    assert!(context.read_artifact().contains("verdict: FAIL"));
    assert_eq!(context.read_summary_verdict().unwrap(), "FAIL");
}

#[test]
fn unrelated_work_on_the_same_file_starts_a_new_loop() {
    let (context, _server, _) = start_failed_session();
    context.run_shell("git add b.py; git commit -qm work; git switch -qc other main; echo unrelated >b.py");
    assert_eq!(context.submit_with_exit_code(0)["round"], 1);
    context.run_shell("cct phase complete; git add -A; git commit -qm other; cct verify --require");
    context.run_shell("git switch -q work");
    assert_eq!(context.read_gate_status()["state"], "FAIL");
}

#[test]
fn a_rejection_on_a_detached_head_does_not_block_later_work() {
    let (context, _server, _) = start_failed_session();
    context.run_shell("git switch -q --detach");
    context.send_prompt("/review-decide reject");
    context.run_shell("rm b.py; echo fine >c.py");
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["c.py"]));
}

#[test]
fn a_stash_allows_the_stop_and_a_pop_restores_the_findings() {
    let (context, _server, _) = start_failed_session();
    context.run_shell("git stash -qu");
    context.run_stop_hook().assert_success_without_output();
    context.run("phase complete").assert_exit_code(1).assert_output_contains("nothing is left");
    context.run_shell("echo fine >c.py");
    assert_eq!(context.submit_with_exit_code(0)["round"], 1);
    context.run_shell("cct phase complete; rm -r specs; git stash pop -q");
    context.assert_stop_is_blocked().assert_output_contains("b.py:1");
}

#[test]
fn another_worktree_has_its_own_loop() {
    let (mut context, _server, _) = start_failed_session();
    context.run_shell("git worktree add -q -b other ../linked main");
    let first_worktree = std::mem::replace(&mut context.project, context.root.join("linked"));
    context.start_session("second");
    context.write_file("c.py", "fine\n");
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["c.py"]));
    context.project = first_worktree;
    assert_eq!(context.read_gate_status()["state"], "FAIL");
}

#[test]
fn a_failure_in_another_worktree_blocks_the_session_that_submitted_there() {
    let (context, _server) = start_dual_session();
    context.run_shell(
        "git worktree add -q -b other ../linked; cd ../linked; echo BUG >b.py; cct review submit || true",
    );
    context.assert_stop_is_blocked().assert_output_contains("b.py:1");
}

#[test]
fn a_pass_merged_without_completion_does_not_apply_to_the_next_branch() {
    let (context, _server) = start_dual_session();
    context.run_shell("echo fine >b.py; cct review submit; git add -A; git commit -qm work");
    context.run_shell("git switch -q main; git merge -q work; git switch -qc next; echo more >>b.py");
    let result = context.submit_with_exit_code(0);
    assert_eq!((&result["round"], &result["feature"]), (&json!(1), &json!("next")));
}

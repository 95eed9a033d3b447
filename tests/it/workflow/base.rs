//! Every edit and commit of a dual session is reviewed, and nobody else's merged or pushed work is.

use serde_json::json;

use super::helpers::*;
use crate::support::*;

#[test]
fn the_default_branch_can_have_any_name() {
    for name in ["trunk", "product"] {
        let (context, _server) = TestContext::with_default_reviewer();
        context.run_shell(&format!(
            "git branch -m main {name}; echo one >b.py; git add .; git commit -qm b; echo two >c.py"
        ));
        let result = context.submit_with_exit_code(0);
        assert_eq!(result["coverage"]["reviewed"], json!(["b.py", "c.py"]));
        assert!(result["base"].as_str().unwrap().starts_with(name));
        assert_eq!(result["base_reason"], "the default branch");
    }
}

#[test]
fn no_base_is_an_error_rather_than_head() {
    let (context, server) = TestContext::with_default_reviewer();
    context.run_shell("git branch -m main stem; git reflog expire --expire=now --all; echo fine >b.py");
    context.run("review submit").assert_exit_code(66).assert_output_contains("--base REF");
    assert_eq!(server.request_count(), 0);
    context.run_successfully("review submit --base stem");
    assert_eq!(context.read_gate_status()["state"], "PASS");
}

#[test]
fn other_authors_commits_on_the_parent_branch_are_not_reviewed() {
    let cases = [
        ("develop", "git switch -qc feature origin/develop"),
        ("develop", "git switch -qc feature --no-track origin/develop"),
        ("develop", "git switch -q develop"),
        ("stable", "git switch -qc feature origin/stable"),
        ("release/2.1", "git switch -qc feature --no-track origin/release/2.1"),
        ("their-feature", "git switch -q their-feature; git switch -qc stacked"),
        ("main", "git remote rename origin upstream; git switch -qc feature --no-track upstream/main"),
    ];
    for (branch, script) in cases {
        let (mut context, _server) = TestContext::with_default_reviewer();
        context.add_origin();
        context.push_as_colleague(branch, "echo BUG >theirs.py");
        context.run_shell(&format!("git fetch -q; {script}"));
        context.start_session("first");
        context.run_shell("echo mine >mine.py; git add .; git commit -qm mine");
        assert_eq!(context.submit_and_list_reviewed_paths(), json!(["mine.py"]), "{script}");
    }
}

#[test]
fn a_branchs_own_remote_tracking_branch_is_not_its_base() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.add_origin();
    context
        .run_shell("echo one >b.py; git add .; git commit -qm b; git push -qu origin work; echo two >c.py");
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["b.py", "c.py"]));
}

#[test]
fn a_merge_in_progress_adds_only_its_resolution() {
    for (branch, merged_branch) in [("work", "main"), ("main", "work")] {
        let (mut context, server) = TestContext::with_default_reviewer();
        context.run_shell(&format!(
            "git switch -q {merged_branch}; echo BUG >theirs.py; echo theirs >>a.py; git add .; git commit -qm theirs
             git switch -q {branch}; echo ours >>a.py; git commit -qam ours"
        ));
        context.start_session("first");
        context.run_shell(&format!(
            "git merge -q {merged_branch} || true; printf 'one\\ntwo\\nthree\\nboth\\n' >a.py"
        ));
        assert_eq!(context.submit_and_list_reviewed_paths(), json!(["a.py"]), "{branch}");
        assert!(server.last_request_text().contains("+both"));
    }
}

#[test]
fn a_sessions_commit_is_reviewed_after_a_push_amend_or_merge() {
    let scripts = [
        "true",
        "git push -q",
        "git push -q; git switch -qc feature",
        "git commit -q --amend -m reworded; git push -q",
        "git switch -qc side; git switch -q main; git reset -q --hard HEAD~1; git merge -q --no-ff side -m merge; git push -q",
        "git push -q; git clean -qfdx; git switch -q --detach",
    ];
    for script in scripts {
        let (mut context, _server) = start_session_on_main();
        context.add_origin();
        context.run_shell(&format!("echo BUG >b.py; git add .; git commit -qm b; {script}"));
        context.start_session("second");
        context.write_file("c.py", "fine\n");
        assert_eq!(
            context.submit_with_exit_code(1)["coverage"]["reviewed"],
            json!(["b.py", "c.py"]),
            "{script}"
        );
    }
}

#[test]
fn a_commit_after_a_completed_phase_is_reviewed_in_the_next_session() {
    let (mut context, _server) = start_session_on_main();
    context.run_shell("echo fine >b.py; cct review submit; cct phase complete; git add -A; git commit -qm b");
    context.run_shell("echo BUG >c.py; git add -A; git commit -qm c");
    context.clear_session("second");
    context.write_file("d.py", "fine\n");
    assert_eq!(context.submit_with_exit_code(1)["coverage"]["reviewed"], json!(["c.py", "d.py"]));
}

#[test]
fn a_base_that_names_a_tag_is_resolved_as_git_does() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell(
        "echo new >b.py; git add .; git commit -qm b; git tag -am release work main
         git update-ref refs/remotes/origin/release refs/tags/work",
    );
    for base in ["origin/release", "work"] {
        context.run_successfully(&format!("review --base {base}")).assert_output_contains("b.py");
    }
}

#[test]
fn a_sessions_commit_is_reviewed_without_a_reflog() {
    let (mut context, _server) = TestContext::with_default_reviewer();
    context.run_shell("git switch -q main; git config core.logAllRefUpdates false; rm -rf .git/logs");
    context.start_session("first");
    context.run_shell("echo BUG >b.py; git add .; git commit -qm b");
    context.submit_with_exit_code(1);
}

#[test]
fn a_colleagues_lines_in_the_same_file_are_not_attributed_to_the_agent() {
    let (context, server) = start_session_on_main();
    context.add_origin();
    context.run_shell("echo mine >>a.py; git commit -qam mine; git push -q");
    context.push_as_colleague("main", "echo 'their BUG' >>a.py");
    context.run_shell("git pull -q --ff-only");
    context.submit_with_exit_code(0);
    let request = server.last_request_text();
    assert!(request.contains("+mine") && request.contains("  their BUG"), "{request}");
}

#[test]
fn a_sessions_commit_that_the_user_rebases_and_pushes_is_still_reviewed() {
    let (mut context, _server) = start_session_on_main();
    context.add_origin();
    context.run_shell("echo mine >mine.py; git add .; git commit -qm mine");
    context.run_stop_hook().assert_exit_code(0);
    context.push_as_colleague("main", "echo BUG >theirs.py");
    context.run_shell("git pull -q --rebase; git push -q");
    context.start_session("second");
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["mine.py"]));
}

#[test]
fn the_users_own_commits_between_sessions_are_not_reviewed() {
    let (mut context, _server) = start_session_on_main();
    context.add_origin();
    context.send_prompt("What does a.py do?");
    context.run_stop_hook().assert_success_without_output();
    context
        .run_shell("for n in $(seq 21); do echo BUG >$n.py; git add .; git commit -qm $n; done; git push -q");
    context.start_session("second");
    context.write_file("b.py", "fine\n");
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["b.py"]));
}

#[test]
fn a_commit_long_after_an_interrupted_turn_is_not_attributed_to_it() {
    let (mut context, _server) = start_session_on_main();
    context.run_shell("touch ../transcript");
    context
        .run_hook("prompt", &json!({"prompt": "Think", "transcript_path": context.root.join("transcript")}));
    context.run_shell("echo BUG >users.py; git add .; GIT_COMMITTER_DATE=\"$(($(date +%s) + 3600)) +0000\" git commit -qm u");
    context.start_session("second");
    context.write_file("b.py", "fine\n");
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["b.py"]));
}

#[test]
fn the_agents_edit_is_reviewed_after_the_user_commits_it() {
    let (mut context, _server) = start_session_on_main();
    context.write_file("b.py", "BUG\n");
    context.run_stop_hook().assert_exit_code(0);
    context.run_shell("echo mine >users.py; git add .; git commit -qm both");
    context.start_session("second");
    assert_eq!(context.submit_with_exit_code(1)["coverage"]["reviewed"], json!(["b.py"]));
}

#[test]
fn a_later_round_cannot_narrow_a_loop_in_single_mode() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell(
        "git switch -q main; echo BUG >b.py; cct review submit || true; git add -A; git commit -qm b",
    );
    context.write_file("c.py", "fine\n");
    context.run("review submit --base HEAD").assert_exit_code(1).assert_output_contains("b.py");
}

#[test]
fn an_explicit_base_commit_includes_later_upstream_commits() {
    let (mut context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py; git add .; git commit -qm b; git clone -q . ../clone");
    context.project = context.root.join("clone");
    context.write_file("c.py", "fine\n");
    context.run("review --base HEAD~1").assert_exit_code(1).assert_output_contains("b.py");
}

#[test]
fn an_explicit_upstream_base_excludes_pulled_and_includes_pushed_commits() {
    let (mut context, _server) = TestContext::with_default_reviewer();
    context.add_origin();
    context.run_shell("git branch -qu origin/work");
    context.set_env("CCT_REVIEW_BASE_REF", "origin/work");
    context.start_session("first");
    context.push_as_colleague("work", "echo BUG >theirs.py");
    context
        .run_shell("echo mine >mine.py; git add .; git commit -qm mine; git pull -q --rebase; git push -q");
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["mine.py"]));
}

#[test]
fn a_resumed_session_keeps_its_base_until_the_user_overrides_it() {
    let (mut context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo early >early.py; git add .; git commit -qm early");
    context.set_env("CCT_REVIEW_BASE_REF", "HEAD");
    context.start_session("first");
    context.run_shell("echo late >late.py; git add .; git commit -qm late");
    context.start_session("first");
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["late.py"]));
    context.set_env("CCT_REVIEW_BASE_REF", "main");
    context.start_session("first");
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["early.py", "late.py"]));
}

#[test]
fn a_session_keeps_its_settings_and_its_commits_in_a_new_worktree() {
    let (mut context, _server) = start_session_on_main();
    context.run_shell("echo BUG >b.py; git add .; git commit -qm b; git worktree add -q -b other ../linked");
    context.set_env("CCT_PEER_BYPASS", "true");
    context.project = context.root.join("linked");
    context.write_file("c.py", "fine\n");
    context.run("phase complete").assert_exit_code(1);
    context.run("review submit").assert_exit_code(1).assert_output_contains("b.py");
}

#[test]
fn commits_merged_into_a_branch_with_two_merge_bases_are_not_reviewed() {
    let (mut context, _server) = TestContext::with_default_reviewer();
    context.add_origin();
    context.push_as_colleague("main", "echo BUG >theirs.py");
    // `git merge-base` prefers the newer commit, which is the local one.
    context.set_env("GIT_COMMITTER_DATE", "2099-01-01T00:00:00Z");
    context.run_shell(
        "git switch -q main; echo unpushed >local.py; git add .; git commit -qm local
         git switch -qc feature; git pull -q --no-rebase --no-edit origin main; echo new >b.py",
    );
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["b.py", "local.py"]));
}

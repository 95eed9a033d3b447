//! `--staged`, `--commit`, `--head` and paths select what a one-off review reads.

use serde_json::{Value, json};

use crate::support::*;

/// `work` has two commits, a staged file, an unstaged edit of that file, and an untracked file.
fn create_layered_change() -> (TestContext, MockReviewer) {
    let (context, server) = TestContext::with_default_reviewer();
    context.run_shell(
        "echo first_commit >first.py && git add -A && git commit -qm first
         mkdir lib && echo second_commit >lib/second.py && git add -A && git commit -qm second
         echo staged_line >staged.py && git add staged.py
         echo unstaged_BUG >>staged.py && echo untracked_BUG >lib/untracked.py",
    );
    (context, server)
}

#[track_caller]
fn list_reviewed_files(context: &TestContext, arguments: &str) -> Value {
    context.run(&format!("review --json {arguments}")).json()["coverage"]["reviewed"].clone()
}

#[test]
fn staged_reviews_the_index_against_head() {
    let (context, _server) = create_layered_change();
    let result = context.run_successfully("review --staged --json").json();
    assert_eq!(result["coverage"]["reviewed"], json!(["staged.py"]));
}

#[test]
fn staged_with_a_base_includes_the_commits_since() {
    let (context, _server) = create_layered_change();
    let expected_files = json!(["first.py", "lib/second.py", "staged.py"]);
    assert_eq!(list_reviewed_files(&context, "--staged --base main"), expected_files);
}

#[test]
fn commit_reviews_one_commit_against_its_parent() {
    let (context, _server) = create_layered_change();
    assert_eq!(list_reviewed_files(&context, "--commit HEAD~1"), json!(["first.py"]));
}

#[test]
fn a_root_commit_is_reviewed_against_the_empty_tree() {
    let (context, _server) = create_layered_change();
    assert_eq!(list_reviewed_files(&context, "--commit main"), json!(["a.py"]));
}

#[test]
fn a_merge_commit_is_reviewed_against_its_first_parent() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell(
        "echo merged >merged.py && git add -A && git commit -qm merged && git checkout -q main
         echo own >own.py && git add -A && git commit -qm own && git merge -q --no-edit work",
    );
    assert_eq!(list_reviewed_files(&context, "--commit HEAD"), json!(["merged.py"]));
}

#[test]
fn head_reviews_a_branch_that_is_not_checked_out() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell(
        "echo BUG >theirs.py && git add -A && git commit -qm theirs && git checkout -q main
         echo later >later.py && git add -A && git commit -qm later
         git checkout -qb mine && echo mine >mine.py && git add -A && git commit -qm mine",
    );
    let result = context.run("review --head work --json").assert_exit_code(1).json();
    assert_eq!(result["coverage"]["reviewed"], json!(["theirs.py"]));
    assert_eq!(result["findings"][0]["verified"], true);
}

#[test]
fn head_excludes_uncommitted_work() {
    let (context, _server) = create_layered_change();
    assert_eq!(list_reviewed_files(&context, "--head HEAD"), json!(["first.py", "lib/second.py"]));
}

#[test]
fn paths_limit_each_target() {
    let (context, _server) = create_layered_change();
    assert_eq!(list_reviewed_files(&context, "-- lib"), json!(["lib/second.py", "lib/untracked.py"]));
    assert_eq!(list_reviewed_files(&context, "--head work -- lib"), json!(["lib/second.py"]));
}

#[test]
fn paths_are_relative_to_the_working_directory() {
    let (context, _server) = create_layered_change();
    let output = context.try_run_shell("cd lib && cct review --json -- second.py ../first.py");
    assert_eq!(output.json()["coverage"]["reviewed"], json!(["first.py", "lib/second.py"]));
}

#[test]
fn a_path_may_have_the_name_of_a_subcommand() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.write_file("log", "entry\n");
    assert_eq!(list_reviewed_files(&context, "-- log"), json!(["log"]));
    context.run_successfully("review -- log").assert_output_contains("PASS");
}

#[test]
fn no_target_changes_the_working_tree_or_the_index() {
    let (context, _server) = create_layered_change();
    let snapshot_without_state = || {
        let mut tree = snapshot_tree(&context.project);
        tree.retain(|path, _| !path.starts_with(".git/cct"));
        tree
    };
    let expected_tree = snapshot_without_state();
    for arguments in ["--staged", "--commit HEAD~1", "--head work", "-- first.py"] {
        context.run_successfully(&format!("review {arguments}"));
    }
    assert_eq!(snapshot_without_state(), expected_tree);
}

#[test]
fn a_target_with_no_change_is_missing_input() {
    let (context, server) = TestContext::with_default_reviewer();
    context.run_shell("git commit -q --allow-empty -m empty && echo unstaged >b.py");
    for arguments in ["--staged", "--commit HEAD", "--head work", "-- a.py"] {
        context.run(&format!("review {arguments}")).assert_exit_code(66);
    }
    assert!(server.requests().is_empty());
}

#[test]
fn an_unknown_revision_is_reported() {
    let (context, _server) = create_layered_change();
    for arguments in ["--commit nowhere", "--head nowhere", "--head nowhere --comment"] {
        context.run(&format!("review {arguments}")).assert_exit_code(66).assert_output_contains("nowhere");
    }
}

#[test]
fn conflicting_flags_are_usage_errors() {
    let context = TestContext::with_repository();
    for arguments in [
        "--staged --commit HEAD",
        "--staged --head work",
        "--commit HEAD --head work",
        "--commit HEAD --base main",
        "--comment --staged",
        "--comment --commit HEAD",
        "--comment -- a.py",
    ] {
        let output = context.run(&format!("review {arguments}"));
        output.assert_exit_code(64).assert_output_contains("cannot be used with");
    }
}

#[test]
fn submit_rejects_target_and_comment_flags() {
    let context = TestContext::with_repository();
    for arguments in ["--staged", "--commit HEAD", "--head work", "--comment", "-- a.py"] {
        context.run(&format!("review submit {arguments}")).assert_exit_code(64);
    }
    context.run("review --staged submit").assert_exit_code(64);
}

#[test]
fn tools_read_the_reviewed_tree_and_not_the_working_tree() {
    let (context, server) = TestContext::with_reviewer(|request| {
        if request.list_tool_results().is_empty() {
            MockResponse::ToolCalls(vec![build_tool_call("read_file", json!({"path": "a.py"}))])
        } else {
            MockResponse::Text(build_pass_reply())
        }
    });
    context.run_shell(
        "echo committed_text >a.py && git commit -qam committed
         echo staged_text >a.py && git add a.py && echo working_text >a.py",
    );
    for (target, expected_text) in
        [("--commit HEAD", "committed_text"), ("--head work", "committed_text"), ("--staged", "staged_text")]
    {
        let output = context.run_successfully(&format!("review --fresh {target}"));
        output.assert_output_contains("also read 1 file through tools: a.py");
        let tool_results = server.requests().last().unwrap().list_tool_results();
        assert!(tool_results[0].contains(expected_text), "{target}: {tool_results:?}");
    }
}

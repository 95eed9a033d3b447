//! What a review takes as its change, and the input that it refuses before any request.

use serde_json::json;

use super::helpers::*;
use crate::support::*;

#[test]
fn the_change_is_everything_since_the_merge_base() {
    let (context, reviewer) = TestContext::with_default_reviewer();
    context.run_shell("echo first >1.md; git add .; git commit -qm 1; git checkout -q main");
    context.run_shell("echo theirs >theirs.txt; git add .; git commit -qm other; git checkout -q work");
    context.run_shell("echo staged >2.md; git add 2.md; echo untracked >3.md");
    context.run_shell("echo ignored >4.log; echo '*.log' >.git/info/exclude");
    let result = context.run_successfully("review --json").json();
    assert_eq!(result["coverage"], json!({"files": 3, "reviewed": ["1.md", "2.md", "3.md"], "skipped": []}));
    assert_excludes(&reviewer.last_request_text(), "theirs");
    assert_excludes(&reviewer.last_request_text(), "4.log");
}

#[test]
fn the_pass_of_an_unborn_branch_is_valid_after_the_first_commit() {
    let (mut context, reviewer) = TestContext::with_default_reviewer();
    context.run_shell("rm -rf .git; git init -q -b main");
    context.start_session("session");
    context.run_successfully("review submit");
    assert_contains(&reviewer.last_request_text(), "a.py (new file)");
    context.commit_all_changes();
    context.run_successfully("phase complete");
}

#[test]
fn invalid_options_are_refused_before_any_request() {
    let (context, reviewer) = TestContext::with_default_reviewer();
    context.write_file("b.py", "changed\n");
    context.run("review --base=--output=x").assert_exit_code(66);
    context.run("review --provider mok").assert_exit_code(64).assert_output_contains("did you mean `mock`?");
    context.run("review --scope junk").assert_exit_code(64);
    assert_eq!(reviewer.request_count(), 0);
}

#[test]
fn a_directory_outside_any_repository_is_refused() {
    let (context, _reviewer) = TestContext::with_default_reviewer();
    context.run_shell("rm -rf .git");
    context.run("review").assert_exit_code(66).assert_output_contains("not in a git repository");
}

#[test]
fn a_secret_is_redacted_from_requests_output_state_cache_and_artifact() {
    let token = format!("ghp_{}", "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8");
    let (mut context, reviewer) = TestContext::with_default_reviewer();
    context.start_session("session");
    context.send_prompt(&format!("use {token}"));
    context.write_file("client.py", format!("TOKEN = '{token}'\nlogin('hunter2hunter2')\n"));
    context.write_file(".env", "DB_PASSWORD=hunter2hunter2\n");
    let output = context.run("review submit").assert_exit_code(1).assert_output_contains("client.py:1");
    let mut emitted_texts = vec![output.stdout, reviewer.last_request_text(), context.read_artifact()];
    for directory in
        [context.project.join(".cct"), context.project.join(".git/cct"), context.root.join("cache")]
    {
        emitted_texts.push(format!("{:?}", snapshot_tree(&directory)));
    }
    for text in emitted_texts {
        assert_excludes(&text, &token);
        assert_excludes(&text, "hunter2");
    }
}

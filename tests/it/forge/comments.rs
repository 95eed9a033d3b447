//! `--comment` where no forge can be asked. The tests with mock forges are in `tests/lab/forge`.

use crate::support::*;

fn create_committed_bug() -> (TestContext, MockReviewer) {
    let (context, server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py && git add -A && git commit -qm work");
    (context, server)
}

#[test]
fn a_clone_with_no_remote_is_still_reviewed() {
    let (context, _server) = create_committed_bug();
    assert_cct_snapshot!(context, "review --comment");
}

#[test]
fn a_missing_token_is_reported_and_preserves_the_verdict() {
    let (mut context, server) = create_committed_bug();
    context.set_env("GITLAB_HOST", &server.url);
    context.run_shell(&format!("git remote add origin {}/acme/app.git", server.url));
    context.run("review --comment").assert_exit_code(1).assert_output_contains("`GITLAB_TOKEN` is not set");
}

#[test]
fn a_token_with_a_line_break_is_rejected_and_not_printed() {
    let (mut context, server) = create_committed_bug();
    context.set_env("GH_HOST", &server.url);
    context.set_env("GITHUB_TOKEN", "first-half\nsecond-half");
    context.run_shell(&format!("git remote add origin {}/acme/app.git", server.url));
    let output = context.run("review --comment").assert_exit_code(1);
    output.assert_output_contains("`GITHUB_TOKEN` contains a space").assert_output_excludes("first-half");
}

#[test]
fn a_head_that_the_job_has_not_fetched_is_missing_input() {
    let (mut context, server) = create_committed_bug();
    context.set_env("CI_API_V4_URL", &server.url);
    context.set_env("CI_MERGE_REQUEST_IID", "7");
    context.set_env("CI_MERGE_REQUEST_PROJECT_ID", "42");
    context.set_env("CI_COMMIT_SHA", "1".repeat(40));
    context.run("review --comment").assert_exit_code(66).assert_output_contains("GIT_DEPTH: 0");
}

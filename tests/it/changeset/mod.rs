//! What a review reads of a repository.

mod command_reviewers;
mod file_types;
mod git_states;
mod limits;
mod nested_repositories;

use serde_json::Value;

use crate::support::{MockReviewer, TestContext};

/// A repository whose base commit also has the result of `setup_script`, and a mock reviewer.
fn create_repository(setup_script: &str) -> (TestContext, MockReviewer) {
    let (context, reviewer) = TestContext::with_default_reviewer();
    context.run_shell(&format!(
        "git checkout -q main\n{setup_script}\ngit add -A; git commit -q --allow-empty -m base; git checkout -qB work"
    ));
    (context, reviewer)
}

/// Returns the reason that a `--json` result gives for not sending `path`.
#[track_caller]
fn find_skip_reason<'a>(result: &'a Value, path: &str) -> &'a str {
    let skipped_files = result["coverage"]["skipped"].as_array().unwrap();
    let skipped_file = skipped_files.iter().find(|file| file["path"] == path);
    skipped_file.unwrap_or_else(|| panic!("`{path}` is not skipped in {result:#}"))["reason"]
        .as_str()
        .unwrap()
}

#[track_caller]
fn assert_text_sent(reviewer: &MockReviewer, expected: &str) {
    let request = reviewer.last_request_text();
    assert!(request.contains(expected), "`{expected}` is missing from:\n{request}");
}

#[track_caller]
fn assert_text_not_sent(reviewer: &MockReviewer, unexpected: &str) {
    assert!(reviewer.request_count() > 0, "the reviewer received no request");
    for request in reviewer.requests() {
        assert!(!request.text().contains(unexpected), "`{unexpected}` is in:\n{}", request.text());
    }
}

//! When a cached reply is used.

use serde_json::json;

use super::helpers::*;
use crate::support::*;

/// Reviews a change once, with a reviewer that reads `read.py` and searches for `needle`.
fn set_up_cached_review() -> (TestContext, MockReviewer) {
    let tool_calls =
        vec![build_read_call("read.py"), build_search_call("needle"), build_read_call("absent.py")];
    let (context, reviewer) = TestContext::with_reviewer(script_tool_calls(tool_calls));
    commit_to_base(&context, &[("read.py", "first\n"), ("other.py", "first\n")]);
    context.write_file("new.py", "changed\n");
    context.run_successfully("review");
    assert_eq!(reviewer.request_count(), 2);
    (context, reviewer)
}

/// Changes one file of the base, which leaves the change itself as it was.
fn update_base(context: &TestContext, path: &str, text: &str) {
    context.run_shell("rm new.py");
    commit_to_base(context, &[(path, text)]);
    context.write_file("new.py", "changed\n");
}

#[test]
fn a_cached_reply_is_reused_when_tool_results_are_unchanged() {
    let (context, reviewer) = set_up_cached_review();
    update_base(&context, "other.py", "second\n");
    let result = context.run_successfully("review --json").json();
    assert_eq!(reviewer.request_count(), 2);
    assert_eq!(result["reviewers"][0]["files_read"], json!(["read.py"]));
}

#[test]
fn a_cached_reply_is_stale_once_a_tool_result_differs() {
    for (path, text) in [("read.py", "second\n"), ("other.py", "needle\n"), ("absent.py", "exists\n")] {
        let (context, reviewer) = set_up_cached_review();
        update_base(&context, path, text);
        assert_eq!(context.run_successfully("review --dry-run --json").json()["providers"][0]["cached"], 0);
        context.run_successfully("review");
        assert_eq!(reviewer.request_count(), 4, "{path}");
    }
}

#[test]
fn a_cached_reply_is_stale_once_the_project_instructions_differ() {
    let (context, reviewer) = set_up_cached_review();
    update_base(&context, "AGENTS.md", "Money is in cents.\n");
    context.run_successfully("review");
    assert_eq!(reviewer.request_count(), 4);
}

#[test]
fn fresh_ignores_a_cached_reply() {
    let (context, reviewer) = set_up_cached_review();
    context.run_successfully("review --fresh");
    assert_eq!(reviewer.request_count(), 4);
}

#[test]
fn a_corrupt_cache_entry_is_ignored() {
    let (context, reviewer) = set_up_cached_review();
    context.run_shell("find .. -path '*/replies-v1/*.json' -exec sh -c 'echo { >\"$0\"' {} \\;");
    context.run_successfully("review");
    assert_eq!(reviewer.request_count(), 4);
}

#[test]
fn the_cached_reply_of_a_command_is_stale_after_any_edit_of_the_base() {
    let context = TestContext::with_repository();
    context.install_program("reviewer", &format!("echo '{}'", build_pass_reply()));
    context.write_profile("[providers.local]\ntype = 'custom'\ncommand = 'reviewer {review_request}'\n");
    context.write_file("new.py", "changed\n");
    let count_cached_replies =
        || context.run_successfully("review --json").json()["reviewers"][0]["cached"].clone();
    assert_eq!(count_cached_replies(), 0);
    assert_eq!(count_cached_replies(), 1);
    update_base(&context, "other.py", "second\n");
    assert_eq!(count_cached_replies(), 0);
}

#[test]
fn an_older_cached_reply_does_not_reopen_an_accepted_dispute() {
    let (context, _reviewer) = TestContext::with_reviewer(review_with_dismissals);
    context.run_successfully("provider set mock context_tokens=8000");
    write_large_change(&context, 12, 100);
    context.write_file("a.py", "BUG one\n");
    dispute_first_finding(&context);
    context.run_successfully("review submit");
    context.write_file("src/m7.py", "other\n");
    context.run_successfully("review submit");
}

//! When and how a change is split into several requests.

use serde_json::json;

use super::helpers::*;
use crate::support::*;

fn join_requests(requests: &[Request]) -> String {
    requests.iter().map(Request::text).collect()
}

/// Counts the numbered added lines of `write_large_change`, which excludes those of an outline.
fn count_added_lines(text: &str) -> usize {
    text.lines().filter(|line| line.starts_with(' ') && line.contains(" +value_")).count()
}

fn set_up_reviewer(context_tokens: u32) -> (TestContext, MockReviewer) {
    let (context, reviewer) = TestContext::with_default_reviewer();
    context.run_successfully(&format!("provider set mock context_tokens={context_tokens}"));
    (context, reviewer)
}

#[test]
fn a_change_under_400_kb_that_fits_the_context_is_one_request() {
    let (context, reviewer) = set_up_reviewer(200_000);
    write_large_change(&context, 54, 200);
    context.run_successfully("review");
    assert_eq!(reviewer.request_count(), 1);
    assert!(reviewer.last_request_text().len() > 350_000);
}

#[test]
fn a_larger_change_is_split_and_every_line_is_sent_once() {
    let (context, reviewer) = set_up_reviewer(1_000_000);
    write_large_change(&context, 70, 200);
    context.write_file("src/m69.py", context.read_file("src/m69.py") + "BUG\n");
    let dry_run = context.run_successfully("review --dry-run --json").json();
    assert_eq!(reviewer.request_count(), 0);
    let result = run_failing_review(&context, "review --json");
    assert_eq!(result["coverage"]["files"], 70);
    assert_eq!(result["findings"][0]["line"], 201);
    let requests = reviewer.requests();
    assert!(requests.len() > 2);
    assert_eq!(dry_run["providers"][0]["bundles"].as_array().unwrap().len(), requests.len());
    assert_eq!(count_added_lines(&join_requests(&requests)), 14_000);
    assert!(requests.iter().all(|request| request.text().contains("src/m0.py (new file)")));
}

#[test]
fn a_fix_sends_only_its_bundle_and_the_overview_again() {
    let (context, reviewer) = set_up_reviewer(16_000);
    write_large_change(&context, 40, 100);
    let clean_source = context.read_file("src/m39.py");
    context.write_file("src/m39.py", format!("{clean_source}BUG\n"));
    context.run("review submit").assert_exit_code(1);
    let first_round_request_count = reviewer.request_count();
    assert!(first_round_request_count > 8);
    context.write_file("src/m39.py", clean_source);
    context.run_successfully("review submit");
    assert_eq!(reviewer.request_count(), first_round_request_count + 2);
}

#[test]
fn every_request_fits_the_context() {
    let (context, reviewer) = set_up_reviewer(6000);
    context.run_successfully("provider set mock max_tokens=1000");
    commit_to_base(&context, &[("AGENTS.md", &"Money is in cents.\n".repeat(2000))]);
    write_large_change(&context, 200, 5);
    context.write_file("minified.js", "x=1;".repeat(10_000));
    context.run_successfully(&format!("review --request {}", "a".repeat(30_000)));
    assert!(reviewer.requests().iter().all(|request| request.text().len() <= 5000 * 3));
}

#[test]
fn a_bundle_can_read_the_files_of_other_bundles() {
    let (context, reviewer) =
        TestContext::with_reviewer(script_tool_calls(vec![build_read_call("small.py")]));
    context.run_successfully("provider set mock context_tokens=16000");
    write_large_change(&context, 20, 100);
    context.write_file("small.py", "new_helper = 1\n");
    context.run_successfully("review");
    let results: Vec<String> = reviewer.requests().iter().flat_map(Request::list_tool_results).collect();
    assert!(results.len() > 3);
    assert!(results.iter().all(|result| result.contains("new_helper = 1")));
}

#[test]
fn a_bundle_includes_only_the_instructions_for_its_files() {
    let (context, reviewer) = set_up_reviewer(16_000);
    commit_to_base(&context, &[("shop/AGENTS.md", "Prices include tax.\n")]);
    write_large_change(&context, 20, 100);
    context.write_file("shop/cart.py", "cart_total = 1\n");
    context.run_successfully("review");
    for text in reviewer.requests().iter().map(Request::text) {
        assert_eq!(text.contains("Prices include tax."), text.contains("1 +cart_total"));
    }
}

#[test]
fn a_context_overflow_is_retried_with_smaller_bundles() {
    const MAX_REQUEST_BYTES: usize = 15_000;
    let (context, reviewer) = TestContext::with_reviewer(|request| {
        if request.text().len() > MAX_REQUEST_BYTES {
            return MockResponse::error(400, "maximum context length is 4096");
        }
        review_by_marker(request)
    });
    write_large_change(&context, 1, 2000);
    context.write_file("src/m0.py", context.read_file("src/m0.py").replace("value_0_1500 ", "value_BUG "));
    assert_eq!(run_failing_review(&context, "review --json")["findings"][0]["line"], 1501);
    let mut accepted_requests = reviewer.requests();
    accepted_requests.retain(|request| request.text().len() <= MAX_REQUEST_BYTES);
    assert_eq!(count_added_lines(&join_requests(&accepted_requests)), 2000);
}

#[test]
fn a_persistent_context_overflow_is_inconclusive_after_bounded_retries() {
    let (context, reviewer) = TestContext::with_reviewer(|_| MockResponse::error(400, "prompt is too long"));
    write_large_change(&context, 10, 500);
    context
        .run("review")
        .assert_exit_code(1)
        .assert_output_contains("INCONCLUSIVE")
        .assert_output_contains("does not fit");
    assert!(reviewer.request_count() < 60);
}

#[test]
fn a_context_smaller_than_the_system_prompt_is_reported() {
    let (context, reviewer) = set_up_reviewer(2000);
    context.write_file("a.py", "changed\n");
    context.run("review").assert_exit_code(1).assert_output_contains("`context_tokens` (2000) is too small");
    assert_eq!(reviewer.request_count(), 0);
}

/// A split change whose fourth request is refused.
fn set_up_partial_outage() -> (TestContext, MockReviewer) {
    let (context, reviewer) = TestContext::with_reviewer(|request| {
        if request.index == 3 { MockResponse::error(403, "forbidden") } else { review_by_marker(request) }
    });
    context.run_successfully("provider set mock context_tokens=8000 concurrency=1");
    write_large_change(&context, 12, 100);
    (context, reviewer)
}

#[test]
fn a_failed_bundle_request_prevents_a_pass_and_the_next_run_resumes() {
    let (context, reviewer) = set_up_partial_outage();
    let result = run_failing_review(&context, "review --json");
    assert_eq!(result["verdict"], "INCONCLUSIVE");
    assert_eq!(result["coverage"]["skipped"][0]["blocks"], true);
    let result = context.run_successfully("review --json").json();
    assert_eq!(result["reviewers"][0]["bundles"], reviewer.request_count() - 1);
}

#[test]
fn a_partial_outage_does_not_count_as_a_round() {
    let (mut context, _reviewer) = set_up_partial_outage();
    context.set_env("CCT_REVIEW_MAX_ROUNDS", "1");
    assert_eq!(context.run("review submit --json").json()["verdict"], "INCONCLUSIVE");
    context.run_successfully("review submit");
}

#[test]
fn only_the_overview_determines_the_scope() {
    let (context, _reviewer) = TestContext::with_reviewer(|request| {
        let scope = if request.text().contains("# Outline") { "overcomplicated" } else { "off-target" };
        MockResponse::Text(build_pass_reply().replace("on-target", scope))
    });
    context.run_successfully("provider set mock context_tokens=16000");
    write_large_change(&context, 20, 100);
    assert_eq!(context.run_successfully("review --json").json()["scope"], json!("overcomplicated"));
}

//! Accepted disputes and approvals are shown to later reviews of the same code.

use super::helpers::*;
use crate::support::*;

const FUNCTION_SOURCE: &str = "def divide(total):\n    count = 0\n    return total / count  # BUG\n";
const ACCEPTED_DISPUTE_TEXT: &str = "a reviewer accepted the author's dispute\nreason: on purpose";

fn accept_dispute(context: &TestContext) {
    context.write_file("b.py", FUNCTION_SOURCE);
    dispute_first_finding(context);
    context.run_successfully("review submit");
    context.run_successfully("phase complete");
    context.commit_all_changes();
}

/// Merges the reviewed work into `main`, and starts the branch `next` there.
fn start_next_branch(context: &TestContext) {
    context.run_shell("git checkout -q main; git merge -q --ff-only work; git checkout -qb next");
}

#[test]
fn an_accepted_dispute_is_shown_in_a_later_review_of_its_file() {
    let (context, reviewer) = TestContext::with_reviewer(review_with_dismissals);
    accept_dispute(&context);
    start_next_branch(&context);
    context.write_file("b.py", format!("import math\n\n{FUNCTION_SOURCE}"));
    context.run_successfully("review");
    assert_contains(&reviewer.last_request_text(), ACCEPTED_DISPUTE_TEXT);
}

#[test]
fn a_dismissal_is_not_shown_without_its_code() {
    let (context, reviewer) = TestContext::with_reviewer(review_with_dismissals);
    accept_dispute(&context);
    start_next_branch(&context);
    context.write_file("c.py", "other\n");
    context.run_successfully("review");
    assert_excludes(&reviewer.last_request_text(), "on purpose");
}

#[test]
fn a_dismissal_is_shown_when_a_tool_reads_its_code() {
    let (context, _reviewer) = TestContext::with_reviewer(review_with_dismissals);
    accept_dispute(&context);
    start_next_branch(&context);
    let reviewer = MockReviewer::start(script_tool_calls(vec![build_read_call("b.py")]));
    context.write_profile(&reviewer.format_profile_entry("mock"));
    context.write_file("c.py", "other\n");
    context.run_successfully("review");
    assert_contains(&list_tool_results(&reviewer)[0], ACCEPTED_DISPUTE_TEXT);
}

#[test]
fn a_dismissal_is_invalidated_when_its_function_changes() {
    let (context, reviewer) = TestContext::with_reviewer(review_with_dismissals);
    accept_dispute(&context);
    start_next_branch(&context);
    context.write_file("b.py", FUNCTION_SOURCE.replace("count = 0", "count = 1"));
    context.run_successfully("review submit");
    assert_excludes(&reviewer.last_request_text(), "on purpose");
}

#[test]
fn a_review_on_a_branch_without_the_code_keeps_the_dismissal() {
    let (context, reviewer) = TestContext::with_reviewer(review_with_dismissals);
    accept_dispute(&context);
    context.run_shell("git checkout -qb unrelated main");
    context.write_file("b.py", "other\n");
    context.run_successfully("review submit");
    context.commit_all_changes();
    context.run_shell("git checkout -q work");
    context.run_successfully("review --fresh --base main");
    assert_contains(&reviewer.last_request_text(), ACCEPTED_DISPUTE_TEXT);
}

#[test]
fn a_rejected_dispute_creates_no_dismissal() {
    let reply = build_fail_reply(&[build_finding("P1", "b.py", 3, "return total / count")]);
    let (context, reviewer) = TestContext::with_reviewer(move |_| MockResponse::Text(reply.clone()));
    context.write_file("b.py", FUNCTION_SOURCE);
    dispute_first_finding(&context);
    context.run("review submit").assert_exit_code(1);
    context.run("review --fresh").assert_exit_code(1);
    assert_excludes(&reviewer.last_request_text(), "# Dismissed findings");
}

#[test]
fn an_approval_is_shown_with_its_reason() {
    let (mut context, reviewer) = TestContext::with_reviewer(review_with_dismissals);
    context.start_session("session");
    context.write_file("b.py", FUNCTION_SOURCE);
    context.run("review submit").assert_exit_code(1);
    context.send_prompt("/review-decide approve the caller handles the exception");
    context.run_successfully("review decide approve");
    context.run_successfully("review --fresh --base main");
    assert_contains(
        &reviewer.last_request_text(),
        "a person approved it\nreason: the caller handles the exception",
    );
}

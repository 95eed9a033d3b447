//! Panels, fallbacks, and the rule that a model does not review itself.

use serde_json::json;

use super::helpers::*;
use crate::support::*;

fn start_unavailable_reviewer() -> MockReviewer {
    MockReviewer::start(|_| MockResponse::error(401, "unauthorized"))
}

/// A repository with a change that `review_by_marker` fails. `defaults_table` is the `[defaults]` table.
fn set_up_profile(defaults_table: &str, reviewers: &[(&str, &MockReviewer)]) -> TestContext {
    let context = TestContext::with_repository();
    let provider_entries: String =
        reviewers.iter().map(|(name, reviewer)| reviewer.format_profile_entry(name)).collect();
    context.write_profile(&format!("[defaults]\n{defaults_table}\n{provider_entries}"));
    context.write_file("b.py", "BUG\n");
    context
}

#[test]
fn every_member_must_pass_and_a_finding_lists_its_reviewers() {
    let passing_reviewer = MockReviewer::with_reply(build_pass_reply());
    let failing_reviewer = MockReviewer::start(review_by_marker);
    let context = set_up_profile(
        "peer_for.default = ['a', 'b', 'c']",
        &[("a", &passing_reviewer), ("b", &failing_reviewer), ("c", &failing_reviewer)],
    );
    let result = run_failing_review(&context, "review --json");
    assert_eq!(result["peer_profile"], "a,b,c");
    assert_eq!(result["findings"][0]["raised_by"], json!(["b", "c"]));
}

#[test]
fn an_unavailable_member_prevents_a_pass() {
    let passing_reviewer = MockReviewer::with_reply(build_pass_reply());
    let context = set_up_profile(
        "peer_for.default = ['a', 'b']",
        &[("a", &passing_reviewer), ("b", &start_unavailable_reviewer())],
    );
    assert_eq!(run_failing_review(&context, "review --json")["verdict"], "INCONCLUSIVE");
}

#[test]
fn a_fallback_replaces_at_most_one_member() {
    let unavailable_reviewer = start_unavailable_reviewer();
    let passing_reviewer = MockReviewer::with_reply(build_pass_reply());
    let defaults_table = "peer_for.default = ['a', 'b']\nfallback_chain.default = ['c']";
    let context = set_up_profile(
        defaults_table,
        &[("a", &unavailable_reviewer), ("b", &unavailable_reviewer), ("c", &passing_reviewer)],
    );
    let result = run_failing_review(&context, "review --json");
    assert_eq!(result["verdict"], "INCONCLUSIVE");
    assert_eq!(result["peer_profile"], "c");
    assert_eq!(passing_reviewer.request_count(), 1);
}

#[test]
fn two_fallbacks_replace_two_members() {
    let unavailable_reviewer = start_unavailable_reviewer();
    let passing_reviewer = MockReviewer::with_reply(build_pass_reply());
    let defaults_table = "peer_for.default = ['a', 'b']\nfallback_chain.default = ['c', 'd']";
    let reviewers = [
        ("a", &unavailable_reviewer),
        ("b", &unavailable_reviewer),
        ("c", &passing_reviewer),
        ("d", &passing_reviewer),
    ];
    set_up_profile(defaults_table, &reviewers).run_successfully("review");
    assert_eq!(passing_reviewer.request_count(), 2);
}

/// A gateway that is configured with the model `m`, and replies PASS as `vendor/author-model`.
fn start_gateway() -> MockReviewer {
    MockReviewer::start(|_| {
        let choice = json!({"message": {"content": build_pass_reply()}, "finish_reason": "stop"});
        MockResponse::json(&json!({"model": "vendor/author-model", "choices": [choice]}))
    })
}

fn start_session_with_model(context: &mut TestContext) {
    context.set_env("CCT_PEER_REVIEW_ENABLED", "true");
    context.set_env("CLAUDE_CODE_SESSION_ID", "session");
    context.run_hook("session-start", &json!({"model": "author-model"})).assert_exit_code(0);
    context.write_file("c.py", "changed\n");
}

#[test]
fn a_provider_that_reports_the_model_of_the_subject_is_skipped() {
    let defaults_table = "peer_for.default = 'gateway'\nfallback_chain.default = ['other']";
    let mut context = set_up_profile(
        defaults_table,
        &[("gateway", &start_gateway()), ("other", &MockReviewer::start(review_by_marker))],
    );
    start_session_with_model(&mut context);
    let result = run_failing_review(&context, "review submit --json");
    assert_eq!(result["peer_profile"], "other");
    assert_contains(result["passed_over"][0]["reason"].as_str().unwrap(), "does not review itself");
}

#[test]
fn allow_self_review_accepts_the_model_of_the_subject_and_both_models_are_recorded() {
    let mut context = set_up_profile("peer_for.default = 'gateway'", &[("gateway", &start_gateway())]);
    context.run_successfully("provider set gateway allow_self_review=true");
    start_session_with_model(&mut context);
    let result = context.run_successfully("review submit --json").json();
    assert_eq!(result["peer_model"], "vendor/author-model");
    assert_eq!(result["subject_model"], "author-model");
}

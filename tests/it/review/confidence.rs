//! How a finding's confidence affects the verdict.

use serde_json::{Value, json};

use super::helpers::*;
use crate::support::*;

const FINDING_QUOTE: &str = "return total / count";
const FUNCTION_SOURCE: &str =
    "def mean(total, count):\n    log(total)\n    log(count)\n    log(0)\n    return total / count\n";

fn build_finding_with_confidence(priority: &str, confidence: Value) -> Value {
    let mut finding = build_finding(priority, "a.py", 5, FINDING_QUOTE);
    finding["confidence"] = confidence;
    finding
}

/// The reviewer reports one P1, with the confidence at the index of the request.
fn set_up_reviewer(confidences: Vec<Value>) -> (TestContext, MockReviewer) {
    let (context, reviewer) = TestContext::with_reviewer(move |request| {
        MockResponse::Text(build_fail_reply(&[build_finding_with_confidence(
            "P1",
            confidences[request.index].clone(),
        )]))
    });
    context.write_file("a.py", FUNCTION_SOURCE);
    (context, reviewer)
}

#[test]
fn a_p1_blocks_from_a_confidence_of_50() {
    let cases =
        [(json!(49), false), (json!(50), true), (json!(0.9), true), (json!(0.3), false), (Value::Null, true)];
    for (confidence, is_blocking) in cases {
        let (context, _reviewer) = set_up_reviewer(vec![confidence.clone()]);
        let result = context.run("review --json").assert_exit_code(is_blocking.into()).json();
        assert_eq!(result["findings"][0]["blocking"], is_blocking, "{confidence}");
        assert_eq!(result["findings"][0]["uncertain"], !is_blocking, "{confidence}");
    }
}

#[test]
fn the_policy_sets_min_confidence() {
    let (context, _reviewer) = set_up_reviewer(vec![json!(70)]);
    commit_to_base(&context, &[("a.py", ""), (".cct.toml", "min_confidence = 80\n")]);
    context.write_file("a.py", FUNCTION_SOURCE);
    context.run_successfully("review");
}

#[test]
fn an_uncertain_finding_is_printed_on_one_line() {
    let (context, _reviewer) = set_up_reviewer(vec![json!(30)]);
    let output = context.run_successfully("review").assert_output_excludes("Fix it.");
    assert_eq!(output.stdout.lines().filter(|line| line.contains(FINDING_QUOTE)).count(), 1);
}

#[test]
fn an_uncertain_duplicate_does_not_hide_a_blocking_finding() {
    let reply = build_fail_reply(&[
        build_finding_with_confidence("P0", json!(10)),
        build_finding_with_confidence("P1", json!(90)),
    ]);
    let (context, _reviewer) = TestContext::with_reviewer(move |_| MockResponse::Text(reply.clone()));
    context.write_file("a.py", FUNCTION_SOURCE);
    let result = run_failing_review(&context, "review --json");
    assert_eq!(result["findings"].as_array().unwrap().len(), 1);
    assert_eq!(result["findings"][0]["confidence"], 90);
}

#[test]
fn a_lower_confidence_does_not_unblock_a_finding_in_an_unchanged_function() {
    let (context, _reviewer) = set_up_reviewer(vec![json!(90), json!(20)]);
    context.run("review submit").assert_exit_code(1);
    context.write_file("a.py", format!("import math\n\n{FUNCTION_SOURCE}"));
    let result = run_failing_review(&context, "review submit --json");
    assert_eq!(result["findings"][0]["confidence"], 20);
    assert_eq!(result["findings"][0]["blocking"], true);
}

#[test]
fn a_lower_confidence_applies_once_the_function_has_changed() {
    let (context, _reviewer) = set_up_reviewer(vec![json!(90), json!(20)]);
    context.run("review submit").assert_exit_code(1);
    context.write_file("a.py", FUNCTION_SOURCE.replace("log(total)", "assert count"));
    context.run_successfully("review submit");
}

//! `cct provider probe`.

use serde_json::{Value, json};

use super::helpers::*;
use crate::support::*;

const FAULTY_LINE: &str = "start = number * PAGE_SIZE";

/// A reviewer that fails only the faulty variant of the quick probe, with `finding`.
fn set_up_reviewer(finding: Value) -> (TestContext, MockReviewer) {
    TestContext::with_reviewer(move |request| {
        let is_faulty = request.text().contains(FAULTY_LINE);
        MockResponse::Text(if is_faulty {
            build_fail_reply(std::slice::from_ref(&finding))
        } else {
            build_pass_reply()
        })
    })
}

#[test]
fn a_reviewer_that_locates_the_bug_passes() {
    let (context, _reviewer) = set_up_reviewer(build_finding("P1", "paging.py", 7, FAULTY_LINE));
    assert_cct_snapshot!(context, "provider probe mock");
}

#[test]
fn a_fail_for_another_line_is_not_a_detection() {
    let (context, _reviewer) = set_up_reviewer(build_finding("P1", "paging.py", 5, "if number < 1:"));
    assert_cct_snapshot!(context, "provider probe mock");
}

#[test]
fn a_non_blocking_finding_at_the_bug_is_not_a_detection() {
    let (context, _reviewer) = set_up_reviewer(build_finding("P2", "paging.py", 7, FAULTY_LINE));
    assert_eq!(context.run("provider probe mock --json").assert_exit_code(1).json()["caught"], 0);
}

#[test]
fn a_reviewer_with_false_positives_fails_the_probe() {
    let reply = build_fail_reply(&[build_finding("P1", "paging.py", 7, FAULTY_LINE)]);
    let (context, _reviewer) = TestContext::with_reviewer(move |_| MockResponse::Text(reply.clone()));
    context
        .run("provider probe mock")
        .assert_exit_code(1)
        .assert_output_contains("FAIL: mock blocks clean work\n");
}

#[test]
fn an_unusable_reply_is_a_provider_failure_and_is_saved() {
    let (context, _reviewer) = TestContext::with_reviewer(|_| MockResponse::Text("Looks good.".into()));
    context.run("provider probe mock").assert_exit_code(3).assert_output_contains("failed/mock.txt");
    assert_eq!(context.run_shell("find .. -path '*/failed/mock.txt' -exec cat {} +"), "Looks good.");
}

#[test]
fn the_full_probe_reports_tool_use_and_a_cross_file_detection() {
    const FAULTY_CALL: &str = "schedule(queue, user, 5 * 60)";
    let (context, _reviewer) =
        TestContext::with_reviewer(|request| match request.list_tool_results().first() {
            None if request.text().contains(FAULTY_CALL) => {
                MockResponse::ToolCalls(vec![build_read_call("scheduler.py")])
            }
            Some(source) if source.contains("`delay` minutes") => {
                MockResponse::Text(build_fail_reply(&[build_finding("P1", "reminders.py", 5, FAULTY_CALL)]))
            }
            _ => MockResponse::Text(build_pass_reply()),
        });
    let report = context.run_successfully("provider probe mock --full --json").json();
    let trials = report["trials"].as_array().unwrap();
    assert!(trials.iter().filter(|trial| trial["cross_file"] == true).count() >= 8);
    let detected_trial_names: Vec<&Value> =
        trials.iter().filter(|trial| trial["caught"] == true).map(|trial| &trial["name"]).collect();
    assert_eq!(detected_trial_names, [&json!("cross-file-time-unit")]);
    assert_eq!(report["used_tools"], true);
    assert_eq!(report["passed_clean"], trials.len());
}

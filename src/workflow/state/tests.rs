//! Tests of the loop's transitions, and builders for other tests of `workflow`.

use jiff::SignedDuration;

use super::*;

const START_TIME: Timestamp = Timestamp::UNIX_EPOCH;

pub fn build_loop(phase: Phase) -> ReviewLoop {
    ReviewLoop::new(phase, LoopTask::default(), String::new(), START_TIME)
}

fn build_output(verdict: Verdict, input_hash: &str) -> RoundOutput {
    let mut result = ReviewResult { verdict, ..ReviewResult::default() };
    result.usage.cost_usd = Some(1.0);
    if verdict == Verdict::Fail {
        result.findings.push(Finding { id: "f-1".into(), blocking: true, ..Finding::default() });
    }
    RoundOutput {
        finished_at: Timestamp::UNIX_EPOCH,
        result,
        completeness: Completeness::Complete,
        digests: Digests::new(),
        passed_hunks: None,
        input_hash: input_hash.into(),
    }
}

pub fn build_reviewed_loop(verdict: Verdict) -> ReviewLoop {
    let mut review_loop = build_loop(Phase::Build);
    review_loop.finish_round(build_output(verdict, "first"), Limits::default());
    review_loop
}

fn build_timed_out_loop() -> ReviewLoop {
    let mut review_loop = build_reviewed_loop(Verdict::Fail);
    review_loop.restart_timer(START_TIME);
    review_loop.stop_timer(START_TIME + SignedDuration::from_mins(16));
    review_loop
}

fn build_outage() -> RoundOutput {
    RoundOutput { completeness: Completeness::ProviderUnavailable, ..build_output(Verdict::Inconclusive, "") }
}

#[test]
fn changed_work_is_reviewed_after_the_timeout() {
    let mut review_loop = build_timed_out_loop();
    std::assert_matches!(review_loop.plan_round("second", Limits::default()), RoundPlan::Review { .. });
    let result = review_loop.finish_round(build_output(Verdict::Pass, "second"), Limits::default());
    assert!(result.breaker.is_none() && review_loop.is_cleared());
}

#[test]
fn the_timeout_trips_on_unchanged_work_or_after_another_failure() {
    let mut review_loop = build_timed_out_loop();
    std::assert_matches!(review_loop.plan_round("first", Limits::default()), RoundPlan::Halt(_));
    let result = review_loop.finish_round(build_output(Verdict::Fail, "second"), Limits::default());
    assert_eq!(result.breaker.unwrap().kind, BreakerKind::Timeout);
}

#[test]
fn time_before_a_prompt_is_not_counted() {
    let mut review_loop = build_reviewed_loop(Verdict::Fail);
    let prompt_time = START_TIME + SignedDuration::from_hours(3);
    review_loop.restart_timer(START_TIME);
    review_loop.restart_timer(prompt_time);
    review_loop.stop_timer(prompt_time);
    std::assert_matches!(review_loop.plan_round("first", Limits::default()), RoundPlan::Replay(_));
}

#[test]
fn an_unchanged_pass_is_replayed_at_the_cost_cap() {
    let review_loop = build_reviewed_loop(Verdict::Pass);
    let limits = Limits { max_cost_usd: Some(0.5), ..Limits::default() };
    std::assert_matches!(review_loop.plan_round("first", limits), RoundPlan::Replay(_));
    std::assert_matches!(review_loop.plan_round("second", limits), RoundPlan::Halt(_));
}

#[test]
fn an_outage_is_not_counted_as_a_round_and_invalidates_an_earlier_pass() {
    let mut review_loop = build_reviewed_loop(Verdict::Pass);
    review_loop.finish_round(build_outage(), Limits::default());
    assert_eq!(review_loop.conclusion(), Conclusion::Inconclusive);
    assert_eq!(review_loop.round_count(), 1);
    assert!(review_loop.breaker().is_some() && review_loop.find_halting_breaker().is_none());
}

#[test]
fn a_retracted_approval_does_not_restore_a_pass() {
    let mut review_loop = build_reviewed_loop(Verdict::Pass);
    review_loop.apply_decision(Decision::Approve, Some(Digests::new()), None);
    review_loop.apply_decision(Decision::Retry, None, None);
    assert!(!review_loop.is_cleared());
    std::assert_matches!(review_loop.plan_round("first", Limits::default()), RoundPlan::Review { .. });
}

#[test]
fn a_plan_trips_no_breaker() {
    let mut review_loop = build_loop(Phase::Plan);
    let limits = Limits { max_rounds: Some(1), ..Limits::default() };
    review_loop.finish_round(build_output(Verdict::Fail, "first"), limits);
    std::assert_matches!(review_loop.plan_round("second", limits), RoundPlan::Review { .. });
}

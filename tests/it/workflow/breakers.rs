//! The breakers that end a loop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::helpers::*;
use crate::support::*;

#[test]
fn the_max_rounds_breaker_blocks_rounds_until_a_decision() {
    let (mut context, server, _) = start_failed_session();
    for _ in 0..4 {
        context.submit_with_exit_code(1);
    }
    assert_eq!(context.submit_with_exit_code(2)["breaker"]["type"], "max_rounds");
    context.set_env("CCT_REVIEW_MAX_ROUNDS", "50");
    context.write_file("b.py", "fixed\n");
    context.submit_with_exit_code(2);
    assert_eq!(server.request_count(), 1);
    context.send_prompt("/review-decide retry").assert_output_contains("RETRY");
    assert_eq!(context.submit_with_exit_code(0)["round"], 6);
}

#[test]
fn a_breaker_allows_the_stop_and_reports_the_findings_to_the_user() {
    let (context, _server, _) = start_failed_session();
    context.run_shell("for round in 2 3 4 5 6; do cct review submit || true; done");
    let message = context.run_stop_hook().assert_exit_code(0).json()["systemMessage"].to_string();
    assert!(message.contains("P1 b.py:1: `BUG` is wrong"), "{message}");
    assert!(message.contains("/review-decide approve|reject|retry"), "{message}");
}

#[test]
fn a_recurring_finding_trips_a_breaker() {
    let (context, _server, _) = start_failed_session();
    context.write_file("b.py", "BUG\nmore\n");
    context.submit_with_exit_code(1);
    context.write_file("b.py", "moved\nBUG\n");
    assert_eq!(context.submit_with_exit_code(2)["breaker"]["type"], "stale_findings");
}

#[test]
fn a_fix_submitted_after_the_timeout_is_reviewed() {
    let (mut context, _server, _) = start_failed_session();
    context.advance_clock(16 * 60);
    context.write_file("b.py", "fixed\n");
    context.submit_with_exit_code(0);
}

#[test]
fn the_timeout_trips_once_the_late_round_has_failed() {
    let (mut context, server, _) = start_failed_session();
    context.advance_clock(16 * 60);
    context.write_file("b.py", "another BUG\n");
    assert_eq!(context.submit_with_exit_code(2)["breaker"]["type"], "timeout");
    assert_eq!(server.request_count(), 2);
}

#[test]
fn time_spent_waiting_for_the_user_is_not_counted() {
    let (mut context, _server, _) = start_failed_session();
    context.advance_clock(16 * 60);
    context.send_prompt("Go on");
    context.submit_with_exit_code(1);
}

#[test]
fn a_task_notification_changes_neither_the_timer_nor_the_request() {
    let (mut context, server, _) = start_failed_session();
    context.advance_clock(16 * 60);
    context
        .send_prompt("<task-notification>\n<summary>The subagent finished</summary>\n</task-notification>");
    context.write_file("b.py", "another BUG\n");
    context.submit_with_exit_code(2);
    assert!(!server.last_request_text().contains("subagent"));
}

#[test]
fn single_mode_does_not_count_the_time_between_rounds() {
    let (mut context, _server) = TestContext::with_default_reviewer();
    context.set_env("CCT_REVIEW_TIMEOUT_SEC", "600");
    context.write_file("b.py", "BUG\n");
    context.submit_with_exit_code(1);
    context.advance_clock(3600);
    context.submit_with_exit_code(1);
}

#[test]
fn an_outage_counts_as_no_round_and_clears_when_a_reviewer_responds() {
    let is_available = Arc::new(AtomicBool::new(false));
    let is_server_available = Arc::clone(&is_available);
    let (context, _server) = TestContext::with_reviewer(move |request| {
        if is_server_available.load(Ordering::SeqCst) {
            review_by_marker(request)
        } else {
            MockResponse::error(402, "no credit")
        }
    });
    context.write_file("b.py", "fine\n");
    let result = context.submit_with_exit_code(2);
    assert_eq!(
        (&result["verdict"], &result["breaker"]["type"]),
        (&"INCONCLUSIVE".into(), &"provider_unavailable".into())
    );
    context.run("review submit --phase plan").assert_exit_code(3);
    is_available.store(true, Ordering::SeqCst);
    assert_eq!(context.submit_with_exit_code(0)["round"], 1);
}

/// Each round costs $0.01, and the cap is $0.015.
fn start_loop_with_cost_cap() -> (TestContext, MockReviewer) {
    let (context, server) = TestContext::with_default_reviewer();
    context.write_file(".cct.toml", "max_cost_usd = 0.015\n");
    context.run_shell("git switch -q main; git add .; git commit -qm cap; git checkout -qB work");
    context.run_successfully("provider set mock input_usd_per_mtok=8 output_usd_per_mtok=20");
    context.write_file("b.py", "BUG 1\n");
    context.submit_with_exit_code(1);
    (context, server)
}

#[test]
fn the_cost_cap_trips_before_another_request() {
    let (context, server) = start_loop_with_cost_cap();
    context.write_file("b.py", "BUG 2\n");
    assert_eq!(context.submit_with_exit_code(1)["loop_usage"]["cost_usd"], 0.02);
    context.write_file("b.py", "BUG 3\n");
    assert_eq!(context.submit_with_exit_code(2)["breaker"]["type"], "cost_cap");
    assert_eq!(server.request_count(), 2);
}

#[test]
fn an_unchanged_pass_does_not_trip_the_cost_cap() {
    let (context, _server) = start_loop_with_cost_cap();
    context.write_file("b.py", "fixed\n");
    context.submit_with_exit_code(0);
    context.submit_with_exit_code(0);
}

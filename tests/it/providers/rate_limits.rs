//! Rate limits and other errors that a retry may resolve.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::*;

#[test]
fn a_429_without_retry_after_is_retried() {
    let (context, reviewer) = set_up_provider(CHAT_TYPE, |request| match request.index {
        0 | 1 => MockResponse::error(429, "Too many requests"),
        _ => review_by_marker(request),
    });
    let result = context.run_successfully("review submit --json").json();
    assert_eq!(reviewer.request_count(), 3);
    assert_eq!(result["round"], 1);
}

#[test]
fn the_retry_delay_in_geminis_error_array_is_applied() {
    let body =
        json!([{"error": {"code": 429, "message": "Quota exceeded", "details": [{"retryDelay": "2s"}]}}]);
    let response = MockResponse::Http(429, String::new(), body.to_string());
    let (mut context, _reviewer) = set_up_provider("preset = 'gemini'", script_first_response(response));
    context.set_env("CCT_LOG", "debug");
    context.run_successfully("review").assert_output_contains("delay_ms=2000");
}

#[test]
fn groqs_413_for_tokens_per_minute_lowers_the_output_limit() {
    let (context, reviewer) = set_up_provider("preset = 'groq'", |request| {
        let requested_tokens = 2000 + request.output_limit();
        if requested_tokens <= 8000 {
            return review_by_marker(request);
        }
        MockResponse::error(
            413,
            &format!(
                "Request too large on tokens per minute (TPM): Limit 8000, Requested {requested_tokens}"
            ),
        )
    });
    context.run_successfully("review");
    assert_eq!(reviewer.requests()[1].output_limit(), 6000);
}

#[test]
fn a_server_that_allows_one_request_at_a_time_reviews_every_bundle() {
    let active_request_count = AtomicUsize::new(0);
    let (mut context, _reviewer) =
        set_up_provider(&format!("{CHAT_TYPE}\ncontext_tokens = 8000"), move |request| {
            let is_busy = active_request_count.fetch_add(1, Ordering::SeqCst) > 0 || request.index == 0;
            std::thread::sleep(Duration::from_millis(20));
            active_request_count.fetch_sub(1, Ordering::SeqCst);
            if is_busy {
                MockResponse::Http(429, "retry-after-ms: 10\r\n".into(), String::new())
            } else {
                review_by_marker(request)
            }
        });
    context.run_shell("seq 4000 >long.txt");
    context.set_env("CCT_LOG", "debug");
    context.run_successfully("review").assert_output_contains("concurrency=1");
}

#[test]
fn a_retry_delay_above_the_timeout_is_an_outage() {
    let (context, reviewer) = set_up_provider(CHAT_TYPE, |_| {
        MockResponse::Http(429, "retry-after: 3600\r\n".into(), String::new())
    });
    context.run("review").assert_exit_code(3).assert_output_contains("outlasts `timeout_sec` (300)");
    assert_eq!(reviewer.request_count(), 1);
}

#[test]
fn an_exhausted_quota_is_not_retried() {
    let (context, reviewer) = set_up_provider(CHAT_TYPE, |_| MockResponse::error(429, "insufficient_quota"));
    context.run("review").assert_exit_code(3);
    assert_eq!(reviewer.request_count(), 1);
}

#[test]
fn a_server_error_is_retried_twice() {
    let (context, reviewer) = set_up_provider(CHAT_TYPE, |_| MockResponse::error(503, "unavailable"));
    context.run("review").assert_exit_code(3).assert_output_contains("HTTP 503: unavailable");
    assert_eq!(reviewer.request_count(), 3);
}

#[test]
fn the_log_records_each_attempts_provider_size_and_duration() {
    let (mut context, _reviewer) =
        set_up_provider(CHAT_TYPE, script_first_response(MockResponse::error(500, API_KEY)));
    context.set_env("CCT_LOG", "debug");
    context
        .run_successfully("review")
        .assert_output_contains("provider=\"p\" attempt=1 request_bytes=")
        .assert_output_contains("provider=\"p\" attempt=2 request_bytes=")
        .assert_output_contains("elapsed_ms=")
        .assert_output_excludes(API_KEY);
}

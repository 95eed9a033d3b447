//! Streams, their termination and the idle timeout.

use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use super::*;

const RESPONSE_HEAD: &[u8] = b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n";

fn format_delta_event(delta: &Value, finish_reason: &Value) -> String {
    format!("data: {}\n\n", json!({"choices": [{"delta": delta, "finish_reason": finish_reason}]}))
}

fn review_with_connection(provider_settings: &str, handle_connection: fn(TcpStream)) -> CommandOutput {
    let (context, _reviewer) = set_up_provider(&format!("{CHAT_TYPE}\n{provider_settings}"), move |_| {
        MockResponse::Raw(handle_connection)
    });
    context.run("review")
}

#[test]
fn every_format_requests_and_reads_a_stream() {
    for format in WireFormat::ALL {
        let (context, reviewer) = set_up_provider(&format_type_key(format), review_by_marker);
        context.write_file("b.py", "BUG\n");
        let result = context.run("review --json").assert_exit_code(1).json();
        assert_eq!(result["findings"][0]["file"], "b.py");
        assert_eq!(
            result["usage"],
            json!({"requests": 1, "input_tokens": 1000, "output_tokens": 100, "cost_usd": null})
        );
        let request = reviewer.requests().remove(0);
        assert_eq!(request.wire_format(), format);
        assert_eq!(request.body["stream"], true);
    }
}

#[test]
fn every_format_returns_a_turn_unchanged_with_its_tool_results() {
    for format in WireFormat::ALL {
        let calls = vec![
            build_tool_call("read_file", json!({"path": "a.py", "start_line": 1, "end_line": 1})),
            build_tool_call("read_file", json!({"path": "a.py", "start_line": 3, "end_line": 3})),
        ];
        let (context, reviewer) =
            set_up_provider(&format_type_key(format), script_first_response(MockResponse::ToolCalls(calls)));
        context.run_successfully("review");
        // The mock rejects an altered turn, after which the review would start again without tools.
        assert_eq!(reviewer.request_count(), 2);
        let results = reviewer.requests()[1].list_tool_results();
        assert!(results[0].contains("one") && results[1].contains("three"), "{results:?}");
    }
}

#[test]
fn an_unterminated_stream_fails_in_every_format() {
    for format in WireFormat::ALL {
        let (context, _reviewer) = set_up_provider(&format_type_key(format), move |request| {
            let stream = MockTurn { text: build_pass_reply(), ..MockTurn::new(request) }.format_stream();
            let end_marker = match format {
                WireFormat::Chat => "\"finish_reason\":\"stop\"",
                WireFormat::Responses => "response.completed",
                WireFormat::Anthropic => "message_stop",
                WireFormat::Ollama => "\"done\":true",
            };
            MockResponse::Http(200, String::new(), stream[..stream.find(end_marker).unwrap()].into())
        });
        context.run("review").assert_exit_code(3).assert_output_contains("ended before it was complete");
    }
}

#[test]
fn an_error_event_after_status_200_is_retried() {
    let event = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let response = MockResponse::Http(200, String::new(), format!("event: error\ndata: {event}\n\n"));
    let (context, reviewer) = set_up_provider("type = 'anthropic'", script_first_response(response));
    context.run_successfully("review");
    assert_eq!(reviewer.request_count(), 2);
}

#[test]
fn streamed_data_resets_the_idle_timeout() {
    let output = review_with_connection("timeout_sec = 3", |mut stream| {
        stream.write_all(RESPONSE_HEAD).unwrap();
        for _ in 0..40 {
            stream
                .write_all(format_delta_event(&json!({"reasoning_content": "."}), &Value::Null).as_bytes())
                .unwrap();
            std::thread::sleep(Duration::from_millis(100));
        }
        let last_event = format_delta_event(&json!({"content": build_pass_reply()}), &"stop".into());
        stream.write_all(last_event.as_bytes()).unwrap();
    });
    output.assert_exit_code(0);
}

#[test]
fn the_last_event_completes_the_response_on_an_open_connection() {
    let output = review_with_connection("timeout_sec = 30", |mut stream| {
        let event = format_delta_event(&json!({"content": build_pass_reply()}), &"stop".into());
        stream.write_all(&[RESPONSE_HEAD, event.as_bytes(), b"data: [DONE]\n\n"].concat()).unwrap();
        std::thread::sleep(Duration::from_mins(1));
    });
    output.assert_exit_code(0);
}

#[test]
fn an_unresponsive_server_times_out() {
    review_with_connection("timeout_sec = 1", |_stream| std::thread::sleep(Duration::from_mins(1)))
        .assert_exit_code(3)
        .assert_output_contains("no data for 1 s");
}

#[test]
fn a_stream_of_only_keep_alives_times_out() {
    let output = review_with_connection("timeout_sec = 1", |mut stream| {
        stream.write_all(RESPONSE_HEAD).unwrap();
        while stream.write_all(b": keep-alive\n\n").is_ok() {
            std::thread::sleep(Duration::from_millis(50));
        }
    });
    output.assert_exit_code(3).assert_output_contains("timed out");
}

#[test]
fn an_unbounded_body_is_rejected() {
    let output = review_with_connection("", |mut stream| {
        stream.write_all(RESPONSE_HEAD).unwrap();
        while stream.write_all(&[b'x'; 8192]).is_ok() {}
    });
    output.assert_exit_code(3).assert_output_contains("more than 4 MiB");
}

#[test]
fn gateway_variants_of_the_stop_finish_reason_are_accepted() {
    for reason in [json!("STOP"), json!("end_turn"), json!("end"), json!(""), Value::Null] {
        review_with_response(CHAT_TYPE, build_chat_completion(&build_pass_reply(), &reason))
            .assert_exit_code(0);
    }
}

#[test]
fn a_draft_before_a_truncated_reply_fails_without_a_finish_reason() {
    let reply = build_fail_reply(&[build_finding("P1", "b.py", 1, "fine")]);
    let content = format!("[THINK]{}[/THINK]{}", build_pass_reply(), &reply[..reply.len() - 20]);
    review_with_response(CHAT_TYPE, build_chat_completion(&content, &Value::Null))
        .assert_exit_code(3)
        .assert_output_contains("cut off");
}

#[test]
fn a_draft_in_the_reasoning_field_is_not_the_reply() {
    let message = json!({"content": "", "reasoning_content": build_pass_reply()});
    let body = json!({"choices": [{"message": message, "finish_reason": "stop"}]});
    review_with_response("preset = 'deepseek'", body).assert_exit_code(3).assert_output_contains("was empty");
}

#[test]
fn reasoning_that_a_schema_constrained_is_the_reply() {
    let message = json!({"content": "", "reasoning_content": build_pass_reply()});
    let body = json!({"choices": [{"message": message, "finish_reason": "stop"}]});
    review_with_response("preset = 'lmstudio'\ntools = false", body).assert_exit_code(0);
}

#[test]
fn status_200_without_a_usable_reply_fails() {
    for (body, expected) in [
        (json!({"error": {"message": "the upstream failed"}}), "the upstream failed"),
        (build_chat_completion("  ", &"stop".into()), "was empty"),
        (build_chat_completion(&build_pass_reply(), &"length".into()), "cut off"),
        (build_chat_completion(&build_pass_reply(), &"content_filter".into()), "content_filter"),
    ] {
        review_with_response(CHAT_TYPE, body).assert_exit_code(3).assert_output_contains(expected);
    }
}

#[test]
fn an_html_response_is_reported_with_an_excerpt() {
    let (context, _reviewer) =
        set_up_provider(CHAT_TYPE, |_| MockResponse::Http(200, String::new(), "<h1>Sign in</h1>".into()));
    context.run("review").assert_exit_code(3).assert_output_contains("did not answer in JSON: <h1>Sign in");
}

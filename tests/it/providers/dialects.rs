//! Each preset's request, and the adaptation to servers that refuse a part of it.

use super::*;

/// Returns the request that follows a rejection with `message`.
fn capture_adapted_request(provider_settings: &str, message: &str) -> Request {
    let (context, reviewer) =
        set_up_provider(provider_settings, script_first_response(MockResponse::error(400, message)));
    context.run_successfully("review");
    assert_eq!(reviewer.request_count(), 2);
    reviewer.requests().remove(1)
}

#[test]
fn a_deepseek_request_uses_json_mode_and_the_thinking_parameter() {
    let request = capture_request("preset = 'deepseek'\nreasoning = 'low'\ntools = false");
    assert_eq!(request.body["response_format"], json!({"type": "json_object"}));
    assert_eq!(request.body["thinking"], json!({"type": "disabled"}));
    assert!(request.head.contains(&format!("authorization: bearer {API_KEY}")));
}

#[test]
fn openai_and_azure_use_the_responses_api_without_storage() {
    for preset in ["openai", "azure"] {
        let request = capture_request(&format!("preset = '{preset}'\nreasoning = 'low'"));
        assert_eq!(request.path(), "/v1/responses");
        assert_eq!(request.body["store"], false);
        assert_eq!(request.body["reasoning"], json!({"effort": "low"}));
    }
}

#[test]
fn azure_and_anthropic_use_their_own_api_key_headers() {
    for (provider_settings, header) in
        [("preset = 'azure'", "\napi-key"), ("type = 'anthropic'", "\nx-api-key")]
    {
        let request = capture_request(provider_settings);
        assert!(
            request.head.contains(&format!("{header}: {API_KEY}")) && !request.head.contains("authorization")
        );
    }
}

#[test]
fn openrouter_prompt_compression_is_disabled() {
    assert_eq!(capture_request("preset = 'openrouter'").body["plugins"][0]["enabled"], false);
}

#[test]
fn tools_false_sends_a_schema_and_no_tools_in_every_format() {
    for format in WireFormat::ALL {
        let request = capture_request(&format!("{}\ntools = false", format_type_key(format)));
        assert!(request.has_schema() && request.list_tool_names().is_empty());
    }
}

#[test]
fn a_local_server_request_with_tools_omits_the_schema() {
    for provider_settings in ["preset = 'llama.cpp'", "type = 'ollama'"] {
        let request = capture_request(provider_settings);
        assert!(request.can_call_tools() && !request.has_schema());
    }
}

#[test]
fn tools_are_omitted_for_an_ollama_model_without_the_capability() {
    let (context, reviewer) = set_up_provider("type = 'ollama'", review_by_marker);
    reviewer.set_model_listing(MockResponse::json(&json!({"capabilities": ["completion"]})));
    context.run_successfully("review");
    assert!(!reviewer.requests()[0].can_call_tools());
}

#[test]
fn rejected_tools_are_omitted_on_retry() {
    for message in ["m does not support tools", "\"auto\" tool choice requires --enable-auto-tool-choice"] {
        assert_eq!(capture_adapted_request(CHAT_TYPE, message).body["tools"], Value::Null);
    }
}

#[test]
fn a_rejected_transcript_is_reviewed_again_without_tools() {
    let (context, reviewer) = set_up_provider(CHAT_TYPE, |request| match request.index {
        0 => MockResponse::ToolCalls(vec![build_tool_call("list_files", json!({"path": "."}))]),
        1 => MockResponse::error(400, "invalid signature"),
        _ => review_by_marker(request),
    });
    context.run_successfully("review");
    assert_eq!(reviewer.requests()[2].body["tools"], Value::Null);
}

#[test]
fn an_openai_chat_entry_falls_back_to_the_responses_api_for_tools() {
    let message = "Function tools with reasoning_effort are not supported. Please use /v1/responses instead.";
    let request = capture_adapted_request(&format!("{CHAT_TYPE}\npreset = 'openai'"), message);
    assert!(request.wire_format() == WireFormat::Responses && request.can_call_tools());
}

#[test]
fn ollama_detected_at_v1_switches_to_the_native_api() {
    let response = MockResponse::json(&json!({"system_fingerprint": "fp_ollama"}));
    let (context, reviewer) = set_up_provider(CHAT_TYPE, script_first_response(response));
    context.run_successfully("review");
    let request = reviewer.requests().remove(1);
    assert_eq!(request.path(), "/api/chat");
    assert!(request.body["truncate"] == false && request.body["shift"] == false);
}

#[test]
fn a_rejected_schema_falls_back_to_json_mode() {
    let provider_settings = format!("{CHAT_TYPE}\ntools = false");
    let request = capture_adapted_request(&provider_settings, "This response_format type is unavailable now");
    assert_eq!(request.body["response_format"], json!({"type": "json_object"}));
}

#[test]
fn a_refused_limit_field_is_renamed() {
    let request = capture_adapted_request(
        CHAT_TYPE,
        "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
    );
    assert!(request.body["max_completion_tokens"].is_u64() && request.body["max_tokens"].is_null());
}

#[test]
fn a_rejected_system_prompt_is_prepended_to_the_user_message() {
    let system_prompt = capture_request(CHAT_TYPE).body["messages"][0]["content"].clone();
    let request = capture_adapted_request(CHAT_TYPE, "System role not supported");
    let [message] = request.list_messages() else { panic!("expected one message") };
    assert_eq!(message["role"], "user");
    assert!(message["content"].as_str().unwrap().starts_with(system_prompt.as_str().unwrap()));
}

#[test]
fn refused_stream_options_are_dropped() {
    let request = capture_adapted_request(CHAT_TYPE, "Extra inputs are not permitted: stream_options");
    assert!(request.body["stream"] == true && request.body["stream_options"].is_null());
}

#[test]
fn a_rejected_streaming_request_is_retried_without_streaming() {
    let request =
        capture_adapted_request(CHAT_TYPE, "Your organization must be verified to stream this model");
    assert!(request.body["stream"].is_null() && request.body["stream_options"].is_null());
}

#[test]
fn disable_thinking_sends_both_parameters() {
    let request = capture_request(&format!("{CHAT_TYPE}\ndisable_thinking = true"));
    assert_eq!(request.body["thinking"], json!({"type": "disabled"}));
    assert_eq!(request.body["chat_template_kwargs"], json!({"enable_thinking": false}));
}

#[test]
fn only_the_rejected_thinking_parameter_is_omitted() {
    let request =
        capture_adapted_request(&format!("{CHAT_TYPE}\ndisable_thinking = true"), "Unknown field: thinking");
    assert!(request.body["thinking"].is_null() && request.body["chat_template_kwargs"].is_object());
}

#[test]
fn retries_are_bounded_when_every_request_is_rejected() {
    let message = "invalid: tools response_format max_completion_tokens 'system' stream stream_options";
    let (context, reviewer) = set_up_provider(CHAT_TYPE, move |_| MockResponse::error(400, message));
    context.run("review").assert_exit_code(3).assert_output_contains("HTTP 400");
    assert!(reviewer.request_count() <= 10);
}

#[test]
fn the_query_of_base_url_is_sent() {
    let (context, reviewer) = set_up_provider(CHAT_TYPE, review_by_marker);
    context.run_successfully(&format!(
        "provider set p base_url={}/deployments/d?api-version=preview",
        reviewer.url
    ));
    context.run_successfully("review");
    assert!(
        reviewer.requests()[0].head.starts_with("post /deployments/d/chat/completions?api-version=preview ")
    );
}

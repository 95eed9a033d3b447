//! Prompt caching and prices.

use super::*;

const PRICE_KEYS: &str = "input_usd_per_mtok = 2\noutput_usd_per_mtok = 10";

fn measure_usage(provider_settings: &str, body: Value) -> Value {
    let (context, _reviewer) = set_up_provider(provider_settings, move |_| MockResponse::json(&body));
    context.run_successfully("review --json").json()["usage"].clone()
}

fn measure_chat_cost(provider_settings: &str, usage: Value) -> f64 {
    let mut body = build_chat_completion(&build_pass_reply(), &"stop".into());
    body["usage"] = usage;
    measure_usage(provider_settings, body)["cost_usd"].as_f64().unwrap()
}

#[track_caller]
fn assert_cost(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 1e-9, "{actual} is not {expected}");
}

#[test]
fn openais_cache_reads_and_writes_have_their_own_prices() {
    let token_details = json!({"cached_tokens": 60_000, "cache_write_tokens": 30_000});
    let body = json!({
        "status": "completed",
        "output": [{"type": "message", "content": [{"type": "output_text", "text": build_pass_reply()}]}],
        "usage": {"input_tokens": 100_000, "input_tokens_details": token_details, "output_tokens": 1000},
    });
    let usage = measure_usage(&format!("preset = 'openai'\n{PRICE_KEYS}"), body);
    assert_eq!(usage["cached_input_tokens"], 60_000);
    // Uncached input, reads at 5%, writes at 125%, and output.
    assert_cost(usage["cost_usd"].as_f64().unwrap(), 0.02 + 0.006 + 0.075 + 0.01);
}

#[test]
fn anthropics_cache_counts_are_added_to_its_input() {
    let body = json!({
        "content": [
            {"type": "thinking", "thinking": build_fail_reply(&[])},
            {"type": "text", "text": build_pass_reply()},
        ],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 10_000, "cache_read_input_tokens": 90_000, "output_tokens": 1000},
    });
    let usage =
        measure_usage(&format!("type = 'anthropic'\n{PRICE_KEYS}\ncache_read_usd_per_mtok = 1"), body);
    assert_eq!(usage["input_tokens"], 100_000);
    assert_cost(usage["cost_usd"].as_f64().unwrap(), 0.02 + 0.09 + 0.01);
}

#[test]
fn openrouters_upstream_cost_is_added_only_with_the_users_own_key() {
    for (is_byok, expected) in [(true, 0.55), (false, 0.05)] {
        let usage =
            json!({"cost": 0.05, "is_byok": is_byok, "cost_details": {"upstream_inference_cost": 0.5}});
        assert_cost(measure_chat_cost("preset = 'openrouter'", usage), expected);
    }
}

#[test]
fn the_predecessors_price_keys_apply() {
    let provider_settings =
        format!("{CHAT_TYPE}\nprice_usd_per_mtok_input = 2\nprice_usd_per_mtok_output = 10");
    assert_cost(
        measure_chat_cost(&provider_settings, json!({"prompt_tokens": 10_000, "completion_tokens": 1000})),
        0.03,
    );
}

#[test]
fn a_request_that_can_call_tools_writes_the_cache() {
    assert!(capture_request("preset = 'anthropic'").body["cache_control"].is_object());
    let body = capture_request("preset = 'openai'").body;
    assert!(body["prompt_cache_key"].is_string() && body["prompt_cache_options"].is_null());
}

#[test]
fn a_request_without_tools_does_not_write_the_cache() {
    assert!(capture_request("preset = 'anthropic'\ntools = false").body["cache_control"].is_null());
    assert_eq!(
        capture_request("preset = 'openai'\ntools = false").body["prompt_cache_options"]["mode"],
        "explicit"
    );
}

#[test]
fn an_interrupted_stream_is_included_in_the_cost() {
    let event = json!({"choices": [{"delta": {"content": "{\"summary\""}}]});
    let response = MockResponse::Http(200, String::new(), format!("data: {event}\n\n"));
    let (context, _reviewer) =
        set_up_provider(&format!("{CHAT_TYPE}\n{PRICE_KEYS}"), script_first_response(response));
    let usage = &context.run_successfully("review --json").json()["usage"];
    assert_eq!(usage["requests"], 2);
    assert!(usage["cost_usd"].as_f64().unwrap() > 0.003);
}

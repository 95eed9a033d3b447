//! Context sizes and output limits.

use super::*;

/// A model that reasons for `token_count` tokens before it replies.
fn simulate_reasoning(token_count: u64) -> impl Fn(&Request) -> MockResponse {
    move |request| {
        if request.output_limit() > token_count {
            review_by_marker(request)
        } else {
            MockResponse::Truncated(String::new())
        }
    }
}

fn list_output_limits(reviewer: &MockReviewer) -> Vec<u64> {
    reviewer.requests().iter().map(Request::output_limit).collect()
}

fn write_long_file(context: &TestContext) {
    context.run_shell("seq 4000 >long.txt");
}

#[test]
fn deepseeks_default_limit_fits_long_reasoning() {
    let (context, reviewer) = set_up_provider("preset = 'deepseek'", simulate_reasoning(40_000));
    context.run_successfully("review");
    assert_eq!(reviewer.request_count(), 1);
}

#[test]
fn the_output_limit_is_derived_from_the_vllm_context_size() {
    let (context, reviewer) = set_up_provider("preset = 'vllm'", simulate_reasoning(10_000));
    reviewer.set_model_listing(MockResponse::json(&json!({"data": [{"id": "m", "max_model_len": 262_144}]})));
    context.run_successfully("review");
    assert_eq!(list_output_limits(&reviewer), [65_536]);
}

#[test]
fn a_smaller_reported_context_overrides_the_profile() {
    let (context, reviewer) =
        set_up_provider("preset = 'llama.cpp'\ncontext_tokens = 100000", review_by_marker);
    reviewer.set_model_listing(MockResponse::json(
        &json!({"data": [{"id": "a.gguf", "meta": {"n_ctx": 12_000}}]}),
    ));
    write_long_file(&context);
    context.run_successfully("review");
    assert!(reviewer.requests().iter().all(|request| request.text().len() <= 9000 * 3));
}

#[test]
fn ollama_num_ctx_is_capped_at_the_model_context_length() {
    let (context, reviewer) = set_up_provider("type = 'ollama'", review_by_marker);
    let model_info = json!({"general.architecture": "llama", "llama.context_length": 8192});
    reviewer.set_model_listing(MockResponse::json(&json!({"model_info": model_info})));
    context.run_successfully("review");
    assert_eq!(reviewer.requests()[0].body["options"], json!({"num_ctx": 8192, "num_predict": 2048}));
}

#[test]
fn a_truncated_reply_is_retried_with_a_higher_limit_in_every_format() {
    for format in WireFormat::ALL {
        let provider_settings = format!("{}\nmax_tokens = 4096", format_type_key(format));
        let (context, reviewer) = set_up_provider(&provider_settings, simulate_reasoning(10_000));
        let result = context.run_successfully("review --json").json();
        assert_eq!(list_output_limits(&reviewer), [4096, 16_384]);
        assert_eq!(result["usage"]["output_tokens"], 200);
    }
}

#[test]
fn anthropics_max_tokens_does_not_split_the_change() {
    let (context, reviewer) = set_up_provider("type = 'anthropic'", simulate_reasoning(u64::MAX));
    write_long_file(&context);
    context.run("review").assert_exit_code(3).assert_output_contains("output limit of 128000 tokens");
    assert_eq!(list_output_limits(&reviewer), [64_000, 128_000]);
}

#[test]
fn a_reply_truncated_at_the_context_limit_splits_the_change() {
    let mut body = build_chat_completion("{", &"length".into());
    body["usage"] = json!({"prompt_tokens": 60_000, "completion_tokens": 4000});
    let (context, reviewer) = set_up_provider(CHAT_TYPE, script_first_response(MockResponse::json(&body)));
    write_long_file(&context);
    context.run_successfully("review");
    let requests = reviewer.requests();
    assert!(requests[1].text().len() < requests[0].text().len());
}

#[test]
fn lm_studios_overflow_message_splits_the_change() {
    let error = MockResponse::error(400, "Trying to keep the first 9000 tokens when context the overflows.");
    let (context, reviewer) = set_up_provider(CHAT_TYPE, script_first_response(error));
    write_long_file(&context);
    context.run_successfully("review");
    assert!(reviewer.request_count() > 2);
}

#[test]
fn a_limit_above_the_models_maximum_is_lowered_to_it() {
    let error = MockResponse::error(
        400,
        "max_tokens: 64000 > 32000, which is the maximum allowed for claude-20250514",
    );
    let (context, reviewer) = set_up_provider("type = 'anthropic'", script_first_response(error));
    context.run_successfully("review");
    assert_eq!(list_output_limits(&reviewer), [64_000, 32_000]);
}

#[test]
fn a_limit_that_alone_exceeds_the_context_is_lowered() {
    let message =
        "This model's maximum context length is 8192 tokens (1500 in the messages, 16000 in the completion).";
    let (context, reviewer) =
        set_up_provider(CHAT_TYPE, script_first_response(MockResponse::error(400, message)));
    context.run_successfully("review");
    assert_eq!(list_output_limits(&reviewer), [16_000, 2048]);
}

#[test]
fn a_prompt_that_the_server_truncated_never_passes() {
    let mut body = build_chat_completion(&build_pass_reply(), &"stop".into());
    body["usage"] = json!({"prompt_tokens": 512});
    review_with_response(CHAT_TYPE, body).assert_exit_code(1).assert_output_contains("cut the prompt");
}

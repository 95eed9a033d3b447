mod commands;
mod costs;
mod dialects;
mod health;
mod identity;
mod limits;
mod mock_streams;
mod profile;
mod rate_limits;
mod secrecy;
mod snapshots;
mod streaming;
mod terminal;

use serde_json::{Value, json};

use crate::support::*;

const API_KEY: &str = "correct-horse-battery";
const CHAT_TYPE: &str = "type = 'openai-compatible'";

/// A change, and one provider `p` that has `provider_settings` besides its URL, model and key variable.
fn set_up_provider(
    provider_settings: &str,
    handler: impl Fn(&Request) -> MockResponse + Send + Sync + 'static,
) -> (TestContext, MockReviewer) {
    let mut context = TestContext::with_repository();
    let reviewer = MockReviewer::start(handler);
    let url = &reviewer.url;
    context.write_profile(&format!(
        "[providers.p]\nbase_url = '{url}/v1'\nmodel = 'm'\napi_key_env = 'KEY'\n{provider_settings}\n"
    ));
    context.set_env("KEY", API_KEY);
    context.write_file("b.py", "fine\n");
    (context, reviewer)
}

fn format_type_key(format: WireFormat) -> String {
    format!("type = '{}'", format.provider_type())
}

/// Responds to the first request with `response`, and reviews the others.
fn script_first_response(response: MockResponse) -> impl Fn(&Request) -> MockResponse {
    move |request| if request.index == 0 { response.clone() } else { review_by_marker(request) }
}

/// An unstreamed Chat Completions response.
fn build_chat_completion(content: &str, finish_reason: &Value) -> Value {
    json!({"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]})
}

/// Runs a review whose provider always responds with `body`.
fn review_with_response(provider_settings: &str, body: Value) -> CommandOutput {
    let (context, _reviewer) = set_up_provider(provider_settings, move |_| MockResponse::json(&body));
    context.run("review")
}

/// The request of a review that passes at once.
fn capture_request(provider_settings: &str) -> Request {
    let (context, reviewer) = set_up_provider(provider_settings, review_by_marker);
    context.run_successfully("review");
    reviewer.requests().remove(0)
}

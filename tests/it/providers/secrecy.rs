//! A key is sent only to its provider.

use super::*;

#[test]
fn a_redirect_is_not_followed() {
    let other_server = MockReviewer::start(review_by_marker);
    let location = format!("location: {}/v1/messages\r\n", other_server.url);
    let (context, _reviewer) = set_up_provider("type = 'anthropic'", move |_| {
        MockResponse::Http(307, location.clone(), String::new())
    });
    context.run("review").assert_exit_code(3).assert_output_contains("does not follow");
    assert_eq!(other_server.request_count(), 0);
}

#[test]
fn loopback_requests_bypass_the_proxy() {
    let proxy = MockReviewer::start(|_| MockResponse::error(403, "proxy"));
    let (mut context, _reviewer) = set_up_provider(CHAT_TYPE, review_by_marker);
    context.set_env("HTTPS_PROXY", &proxy.url);
    context.set_env("HTTP_PROXY", &proxy.url);
    context.run_successfully("review");
    assert_eq!(proxy.request_count(), 0);
}

#[test]
fn an_echoed_key_is_redacted_from_output_and_files() {
    let (context, _reviewer) =
        set_up_provider(CHAT_TYPE, |_| MockResponse::error(401, &format!("bad key {API_KEY}")));
    context
        .run("review submit")
        .assert_output_contains("check the key in `KEY`")
        .assert_output_excludes(API_KEY);
    assert!(snapshot_tree(&context.root).values().all(|(_, content)| !content.contains(API_KEY)));
}

#[test]
fn a_missing_key_is_reported_before_any_request() {
    let (mut context, reviewer) = set_up_provider(CHAT_TYPE, review_by_marker);
    context.env.remove("KEY");
    context.run("review").assert_exit_code(3).assert_output_contains("the variable `KEY`");
    assert_eq!(reviewer.request_count(), 0);
}

#[test]
fn a_presets_key_is_used_for_its_own_service() {
    TestContext::new()
        .run_successfully("provider add azure --model d --base-url https://team.openai.azure.com/openai/v1")
        .assert_output_contains("with the key in `AZURE_OPENAI_API_KEY`");
}

#[test]
fn a_presets_key_is_not_sent_to_another_url() {
    let mut context = TestContext::with_repository();
    let reviewer = MockReviewer::start(review_by_marker);
    context.set_env("DEEPSEEK_API_KEY", API_KEY);
    context.write_file("b.py", "fine\n");
    context
        .run_successfully(&format!("provider add p --preset deepseek --base-url {}", reviewer.url))
        .assert_output_contains("no key is sent");
    context.run_successfully("review");
    assert!(!reviewer.requests()[0].head.contains(API_KEY));
}

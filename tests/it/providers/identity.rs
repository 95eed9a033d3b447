//! The reported model, and the rule against self-review.

use super::*;

/// A provider that is configured as `m` and reports `model`.
fn respond_as_model(model: &'static str) -> impl Fn(&Request) -> MockResponse {
    move |request| {
        let turn = MockTurn { text: build_pass_reply(), model: model.into(), ..MockTurn::new(request) };
        MockResponse::Http(200, String::new(), turn.format_stream())
    }
}

fn start_session_with_model(context: &mut TestContext, model: &str) {
    context.start_session("s1");
    context.run_hook("session-start", &json!({"model": model})).assert_exit_code(0);
}

#[test]
fn peer_model_is_the_reported_model_in_every_format() {
    for format in WireFormat::ALL {
        let (context, _reviewer) =
            set_up_provider(&format_type_key(format), respond_as_model("m-2027-01-01"));
        assert_eq!(context.run_successfully("review --json").json()["peer_model"], "m-2027-01-01");
    }
}

#[test]
fn the_artifact_records_both_models() {
    let (mut context, _reviewer) = set_up_provider(CHAT_TYPE, respond_as_model("reviewer-model"));
    start_session_with_model(&mut context, "author-model");
    context.run_successfully("review submit");
    let artifact = context.read_artifact();
    assert!(artifact.contains("peer_model: reviewer-model"), "{artifact}");
    assert!(artifact.contains("subject_model: author-model"), "{artifact}");
}

#[test]
fn the_subjects_model_is_refused_before_any_request() {
    let (mut context, reviewer) = set_up_provider(CHAT_TYPE, review_by_marker);
    start_session_with_model(&mut context, "vendor/M-20270101");
    context
        .run("review submit --provider p")
        .assert_exit_code(64)
        .assert_output_contains("does not review itself");
    assert_eq!(reviewer.request_count(), 0);
}

#[test]
fn an_alias_of_the_subjects_model_is_rejected() {
    let (mut context, _reviewer) = set_up_provider(CHAT_TYPE, respond_as_model("anthropic/claude-opus-5.6"));
    start_session_with_model(&mut context, "claude-opus-5-6");
    context.run("review submit").assert_exit_code(2).assert_output_contains("does not review itself");
}

#[test]
fn allow_self_review_disables_the_model_check() {
    let (mut context, _reviewer) =
        set_up_provider(&format!("{CHAT_TYPE}\nallow_self_review = true"), review_by_marker);
    start_session_with_model(&mut context, "m");
    context.run_successfully("review submit");
}

#[test]
fn a_hosts_cli_is_refused_as_its_own_reviewer() {
    let mut context = TestContext::with_repository();
    context.write_profile("[providers.mine]\ncommand = 'claude -p'\n");
    context.set_env("CLAUDECODE", "1");
    context.write_file("b.py", "fine\n");
    context
        .run("review --provider mine")
        .assert_exit_code(64)
        .assert_output_contains("a host does not review itself");
}

#[test]
fn the_chain_falls_back_on_an_outage_but_not_on_a_fail() {
    let (context, primary) =
        TestContext::with_reviewer(script_first_response(MockResponse::error(403, "logged out")));
    let fallback = MockReviewer::with_reply(build_pass_reply());
    let defaults_table = "[defaults]\npeer_for.default = 'a'\nfallback_chain.default = ['b']\n";
    context.write_profile(
        &[defaults_table, &primary.format_profile_entry("a"), &fallback.format_profile_entry("b")].concat(),
    );
    context.write_file("b.py", "fine\n");
    assert_eq!(context.run_successfully("review --json").json()["peer_profile"], "b");
    context.write_file("b.py", "BUG\n");
    assert_eq!(context.run("review --json").assert_exit_code(1).json()["peer_profile"], "a");
    assert_eq!(fallback.request_count(), 1);
}

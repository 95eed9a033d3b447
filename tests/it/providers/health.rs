//! `cct provider health`.

use super::*;

fn set_up_codex(status_script: &str, config: &str) -> TestContext {
    let context = TestContext::new();
    context.install_program("codex", status_script);
    context.write_profile("[defaults]\npeer_for.claude = 'codex'\n");
    context.write_file(context.home.join(".codex/config.toml"), config);
    context
}

#[test]
fn only_a_default_or_fallback_fails_the_check() {
    let (context, reviewer) = TestContext::with_default_reviewer();
    let profile = context.read_file(context.profile_path()) + &reviewer.format_profile_entry("keyless");
    context.write_profile(&format!("{profile}api_key_env = 'NO_KEY'\n"));
    context
        .run_successfully("provider health")
        .assert_output_contains("serves m")
        .assert_output_contains("`NO_KEY`");
    context.run_successfully("provider fallback keyless");
    context.run("provider health").assert_exit_code(1);
}

#[test]
fn a_rejected_key_fails_the_health_check() {
    let (context, reviewer) = set_up_provider(CHAT_TYPE, review_by_marker);
    reviewer.set_model_listing(MockResponse::error(401, "invalid key"));
    let report = context.run("provider health p --json").assert_exit_code(1).json();
    let detail = "HTTP 401: invalid key (check the key in `KEY`)";
    assert_eq!(
        report,
        json!({"ok": false, "providers": [{"name": "p", "ok": false, "relied_on": true, "detail": detail}]})
    );
}

#[test]
fn a_slow_healthcheck_times_out() {
    let context = TestContext::new();
    context.write_profile("[providers.p]\ncommand = 'true'\nhealthcheck = 'sleep 60'\ntimeout_sec = 1\n");
    context.run("provider health p").assert_exit_code(1).assert_output_contains("timed out after 1 s");
}

#[test]
fn a_logged_out_cli_fails_the_health_check() {
    let context = set_up_codex("echo 'Not logged in' >&2; exit 1", "");
    context.run("provider health").assert_exit_code(1).assert_output_contains("log in with `codex login`");
}

#[test]
fn a_failing_login_status_command_fails_the_health_check() {
    let context = set_up_codex("echo 'node: not found' >&2; exit 127", "");
    context.run("provider health").assert_exit_code(1).assert_output_contains("node: not found");
}

#[test]
fn codex_with_its_own_gateway_needs_no_openai_login() {
    let config = "model_provider = 'gateway'\n[model_providers.gateway]\nenv_key = 'GATEWAY_KEY'\n";
    let mut context = set_up_codex("exit 1", config);
    context
        .run("provider health")
        .assert_exit_code(1)
        .assert_output_contains("`GATEWAY_KEY`, which is not set");
    context.set_env("GATEWAY_KEY", API_KEY);
    context.run_successfully("provider health").assert_output_contains("is logged in");
}

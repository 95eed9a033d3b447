//! What a command reviewer receives and reports. The lab runs the real CLIs.

use super::*;

/// A change whose reviewer `p` is a program that runs `script` and has the further profile `keys`.
fn set_up_command(script: &str, keys: &str) -> TestContext {
    let mut context = TestContext::with_repository();
    context.set_env("REPLY", build_pass_reply());
    context.install_program("reviewer", script);
    context.write_profile(&format!("[providers.p]\ncommand = 'reviewer'\n{keys}\n"));
    context.write_file("b.py", "fine\n");
    context
}

fn build_claude_envelope() -> Value {
    json!({
        "type": "result",
        "result": build_pass_reply(),
        "total_cost_usd": 0.25,
        "modelUsage": {"claude-haiku": {"outputTokens": 5}, "claude-opus": {"outputTokens": 500}},
    })
}

#[test]
fn the_result_in_claudes_envelope_is_the_reply() {
    for stdout in [build_claude_envelope(), json!([{"type": "system"}, build_claude_envelope()])] {
        let mut context = set_up_command("printf %s \"$REPLY\"", "");
        context.set_env("REPLY", stdout.to_string());
        let result = context.run_successfully("review --json").json();
        assert_eq!(result["usage"]["cost_usd"], 0.25);
        assert_eq!(result["peer_model"], "claude-opus");
    }
}

#[test]
fn an_error_in_claudes_envelope_is_an_outage() {
    let mut context = set_up_command("printf %s \"$REPLY\"", "");
    context
        .set_env("REPLY", json!({"type": "result", "is_error": true, "result": "Not logged in"}).to_string());
    context.run("review").assert_exit_code(3).assert_output_contains("Not logged in");
}

#[test]
fn a_command_reports_its_model_in_a_file() {
    let context =
        set_up_command("echo large-2 >\"$CCT_REVIEW_MODEL_FILE\"; echo \"$REPLY\"", "model = 'large'");
    assert_eq!(context.run_successfully("review --json").json()["peer_model"], "large-2");
}

#[test]
fn only_the_forge_token_in_api_key_env_is_inherited() {
    let script = "test \"$GH_TOKEN/${GITLAB_TOKEN-unset}\" = first/unset && echo \"$REPLY\"";
    let mut context = set_up_command(script, "api_key_env = 'GH_TOKEN'");
    context.set_env("GH_TOKEN", "first");
    context.set_env("GITLAB_TOKEN", "second");
    context.run_successfully("review");
}

#[test]
fn a_relative_writable_path_is_refused() {
    let context = set_up_command("", "");
    context
        .run("provider set p writable_paths=cache")
        .assert_exit_code(65)
        .assert_output_contains("start with `/` or `~/`");
}

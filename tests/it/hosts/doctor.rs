//! Each way in which review can be silently off.

use serde_json::Value;

use crate::support::*;

/// Claude Code is set up, and doctor finds no problem.
fn create_healthy_context() -> (TestContext, MockReviewer) {
    let (mut context, server) = TestContext::with_default_reviewer();
    context.set_env("PATH", format!("{}:{}/.local/bin", context.env["PATH"], context.home.display()));
    context.run_successfully("setup --claude-code");
    (context, server)
}

#[track_caller]
fn assert_has_check(report: &Value, level: &str, detail: &str) {
    let is_match =
        |check: &Value| check["level"] == level && check["detail"].as_str().unwrap().contains(detail);
    let check = report["checks"].as_array().unwrap().iter().find(|check| is_match(check));
    assert!(check.is_some_and(|check| check["fix"].is_string() == (level != "ok")), "{detail}: {report:#}");
}

/// Each case is a shell script that causes a fault, and a part of the problem's description.
#[track_caller]
fn assert_problems_are_reported(cases: &[(&str, &str)]) {
    for (script, detail) in cases {
        let (context, _server) = create_healthy_context();
        context.run_shell(script);
        assert_has_check(&context.run("doctor --json").assert_exit_code(1).json(), "problem", detail);
    }
}

#[test]
fn settings_that_disable_claudes_hooks_are_problems() {
    assert_problems_are_reported(&[
        ("echo '{}' >~/.claude/settings.json", "missing: cct's hooks"),
        ("echo '// note' >>~/.claude/settings.json", "settings.json:"),
        (r#"mkdir .claude; echo '{"disableAllHooks": true}' >.claude/settings.local.json"#, "no hook runs"),
        (
            r#"mkdir .claude; echo '{"env": {"CCT_PEER_REVIEW_ENABLED": "false"}}' >.claude/settings.json"#,
            "`cct enable` has no effect",
        ),
        (
            r#"mkdir .claude; echo '{"env": {"CCT_PEER_BYPASS": "true"}}' >.claude/settings.json"#,
            "pins `CCT_PEER_BYPASS`",
        ),
        (
            "mkdir -p ~/.claude/skills/review-submit; touch ~/.claude/skills/review-submit/SKILL.md",
            "hides cct's command",
        ),
    ]);
}

#[test]
fn misconfigurations_of_the_other_hosts_are_problems() {
    assert_problems_are_reported(&[
        ("cct setup --codex", "untrusted"),
        ("cct setup --codex; echo '[' >~/.codex/config.toml", "config.toml:1"),
        (
            r#"cct setup --copilot; echo '{"disableAllHooks": true}' >~/.copilot/settings.json"#,
            "no hook runs",
        ),
        (
            r#"mkdir ~/.qwen; echo '{"hooks": {"disabled": ["cct"]}}' >~/.qwen/settings.json; cct setup --qwen"#,
            "`hooks.disabled`",
        ),
        (
            r#"cct setup --gemini; echo "{\"$PWD\": \"DO_NOT_TRUST\"}" >~/.gemini/trustedFolders.json"#,
            "does not trust this project",
        ),
        ("cct setup --pi; rm ~/.pi/agent/extensions/cct.js", "missing: `~/.pi/agent/extensions/cct.js`"),
    ]);
}

#[test]
fn a_missing_or_corrupt_binary_is_a_problem() {
    assert_problems_are_reported(&[
        ("chmod -x ~/.local/bin/claude-code", "outdated: `~/.local/bin/claude-code`"),
        ("rm ~/.local/share/cct/bin/cct", "missing: `~/.local/share/cct/bin/cct`"),
    ]);
}

#[test]
fn another_cct_first_on_path_is_a_problem() {
    let (mut context, _server) = create_healthy_context();
    context.run_shell("mkdir ../other; echo '#!/bin/sh' >../other/cct; chmod +x ../other/cct");
    context.set_env("PATH", format!("{}/other:{}", context.root.display(), context.env["PATH"]));
    assert_has_check(&context.run("doctor --json").assert_exit_code(1).json(), "problem", "another program");
}

#[test]
fn a_provider_that_cannot_review_is_a_problem() {
    assert_problems_are_reported(&[
        ("cct provider add mine --use --command '~/gone.sh'", "`~/gone.sh` is missing"),
        ("cct provider add mine --use --command '\"$HOME\"/gone.sh'", "`~/gone.sh` is missing"),
        ("cct provider add mine --use --command './a.py'", "not executable"),
        ("cct provider remove mock", "no reviewer is set up"),
        ("cct provider set mock api_key_env=NO_SUCH_KEY", "NO_SUCH_KEY"),
        ("echo '[' >>~/.code-copilot-team/providers.toml", "providers.toml:"),
    ]);
}

#[test]
fn unfilled_project_rules_are_a_problem() {
    assert_problems_are_reported(&[("cct reviewer install --codex", "is unfilled")]);
}

#[test]
fn a_launcher_outside_path_is_a_problem() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_successfully("setup --claude-code");
    context.run("doctor").assert_exit_code(1).assert_output_contains("`~/.local/bin` is not on `PATH`");
}

#[test]
fn the_setting_of_cct_enable_is_reported() {
    let (context, _server) = create_healthy_context();
    for (command, level, detail, gated_sessions) in [
        ("status", "warning", "only a session such as `claude-code --peer-review`", "launched"),
        (
            "enable --global --warn-only",
            "ok",
            "in every repository is gated; unsubmitted work only warns",
            "all",
        ),
        ("enable", "ok", "every session in this clone is gated", "all"),
    ] {
        context.run_successfully(command);
        let report = context.run_successfully("doctor --json").json();
        assert_has_check(&report, level, detail);
        assert_eq!(report["gated_sessions"], gated_sessions);
    }
}

#[test]
fn a_variable_that_overrides_cct_enable_is_a_problem() {
    let (mut context, _server) = create_healthy_context();
    context.run_successfully("enable");
    context.set_env("CCT_PEER_REVIEW_ENABLED", "false");
    assert_has_check(
        &context.run("doctor --json").assert_exit_code(1).json(),
        "problem",
        "overrides `cct enable`",
    );
}

#[test]
fn opencodes_ungated_headless_mode_is_a_warning() {
    let (context, _server) = create_healthy_context();
    context.run_successfully("setup --opencode");
    assert_has_check(&context.run_successfully("doctor --json").json(), "warning", "`opencode run` exits");
}

#[test]
fn a_misspelt_key_in_the_profile_is_a_warning() {
    let (context, _server) = create_healthy_context();
    context.write_profile(&(context.read_file(context.profile_path()) + "api_key = 'x'\n"));
    context.run_successfully("doctor").assert_output_contains("did you mean `api_key_env`?");
}

#[test]
fn an_unusable_sandbox_is_a_warning() {
    let (context, _server) = create_healthy_context();
    context.install_program("bwrap", "exit 1");
    context.install_program("sandbox-exec", "exit 1");
    assert_has_check(&context.run_successfully("doctor --json").json(), "warning", "no working sandbox");
}

#[test]
fn a_home_without_hooks_is_a_problem() {
    TestContext::new().run("doctor").assert_exit_code(1).assert_output_contains("no host has cct's hooks");
}

#[test]
fn a_project_with_rules_and_no_hooks_is_not_reported_as_active() {
    let context = TestContext::with_repository();
    context.run_successfully("init ml-rag");
    context.run_successfully("doctor").assert_output_contains("no session is gated");
}

//! The launcher, with a script in the host's place.

use crate::support::*;

/// The exit code of the scripts that stand in for hosts.
const HOST_EXIT_CODE: i32 = 7;

/// `claude` prints its directory, the session's variables and its arguments.
fn create_context() -> TestContext {
    let (context, server) = TestContext::with_default_reviewer();
    let profile = context.read_file(context.profile_path()) + &server.format_profile_entry("codex");
    context.write_profile(&profile);
    let output_fields = [
        "${PWD##*/}",
        "$CCT_PEER_REVIEW_ENABLED",
        "$CCT_LAUNCH_MODE",
        "$CCT_PEER_PROVIDER",
        "$CCT_PEER_REVIEW_SCOPE",
        "$CCT_REVIEW_MAX_ROUNDS",
        "$*",
    ];
    context
        .install_program("claude", &format!("echo \"{}\"; exit {HOST_EXIT_CODE}", output_fields.join("|")));
    context.run_shell("mkdir codex app");
    context.run_successfully("setup --claude-code");
    context
}

#[track_caller]
fn assert_launch_outputs(cases: &[(&str, &str)]) {
    let context = create_context();
    for (arguments, expected) in cases {
        let output = context.try_run_shell(&format!("~/.local/bin/claude-code {arguments}"));
        assert_eq!(output.assert_exit_code(HOST_EXIT_CODE).stdout.trim(), *expected, "{arguments}");
    }
}

#[test]
fn only_a_flag_sets_the_mode() {
    assert_launch_outputs(&[
        ("", "project||||||"),
        ("--peer-review", "project|true|dual||||"),
        ("--peer-review --peer-review-off", "project|false|single||||"),
        ("--peer-review-scope=code --review-max-rounds 2", "project||||code|2|"),
    ]);
}

#[test]
fn provider_names_directories_and_host_arguments_are_distinguished() {
    assert_launch_outputs(&[
        ("--peer-review codex", "project|true|dual|codex|||"),
        ("--peer-review app", "app|true|dual||||"),
        ("--peer-review codex ./codex --model x", "codex|true|dual|codex|||--model x"),
        ("--peer-review -c app", "app|true|dual||||-c"),
        ("--model x app", "app||||||--model x"),
        ("-p 'do it' --peer-review --add-dir app", "project|true|dual||||-p do it --add-dir app"),
        ("-- --peer-review app", "project||||||--peer-review app"),
    ]);
}

#[test]
fn a_value_that_resembles_a_flag_is_forwarded_to_the_host() {
    assert_launch_outputs(&[
        ("--agent peer-review", "project||||||--agent peer-review"),
        ("-p unattended", "project||||||-p unattended"),
        ("-p '--peer-review is broken'", "project||||||-p --peer-review is broken"),
        ("--prompt x -- --unattended", "project||||||--prompt x -- --unattended"),
    ]);
}

#[test]
fn the_mode_of_a_parent_launch_is_not_inherited() {
    let mut context = create_context();
    context.set_env("CCT_LAUNCH_MODE", "dual");
    assert_eq!(context.run("launch claude").stdout, "project||||||\n");
}

#[test]
fn the_launcher_script_forwards_init() {
    assert!(create_context().run_shell("~/.local/bin/claude-code init --list").starts_with("ml-rag"));
}

#[test]
fn invalid_arguments_are_rejected_before_the_host_starts() {
    let context = create_context();
    for (arguments, exit_code, message) in [
        ("claude --peer-review mok", 64, "did you mean `mock`?"),
        ("claude --peer-review-scope junk", 64, "code, design or both"),
        ("claude --review-max-rounds 0", 64, "above 0"),
        ("claude --peer-review no/where", 66, "not a directory"),
        ("claude --unattended --peer-review", 64, "--prompt"),
        ("claude --unattended --prompt x", 64, "--peer-review"),
        ("claude --unattended-timeout 5", 64, "only to an unattended run"),
        ("claude --peer-reveiw", 64, "did you mean `--peer-review`?"),
        ("gemini", 66, "not installed"),
    ] {
        let output = context.run(&format!("launch {arguments}")).assert_exit_code(exit_code);
        assert_eq!(output.assert_output_contains(message).stdout, "", "{arguments}");
    }
}

#[test]
fn review_is_reported_as_enabled_after_cct_enable() {
    let context = create_context();
    context.run("launch claude").assert_output_excludes("review is on");
    context.run_successfully("enable");
    context.run("launch claude").assert_output_contains("review is on, by mock");
    context.run("launch claude --peer-review-off").assert_output_excludes("review is on");
}

#[test]
fn a_relative_reviewer_command_is_resolved_in_the_project() {
    let context = create_context();
    context.run_shell("cp ../bin/claude review.sh; cct provider add own --command ./review.sh");
    let output = context.try_run_shell("cd ..; cct launch claude --peer-review own project");
    output.assert_output_contains("review is on, by own");
}

#[test]
fn review_is_not_reported_as_enabled_when_no_hook_would_run() {
    let context = create_context();
    for host in ["codex", "gemini", "copilot", "qwen", "pi", "opencode"] {
        context.install_program(host, &format!("exit {HOST_EXIT_CODE}"));
    }
    context.run("launch pi --peer-review").assert_output_contains("cct setup --pi");
    context.run_successfully("setup --codex --gemini --copilot --qwen --pi --opencode");
    for (host, arguments) in [("claude", "--setting-sources user,project"), ("gemini", ""), ("opencode", "")]
    {
        context
            .run(&format!("launch {host} --peer-review {arguments}"))
            .assert_output_contains("review is on");
    }
    context.run_shell("git init -q app");
    context.write_file("app/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    context.write_file("app/.gemini/settings.json", r#"{"hooksConfig": {"disabled": ["cct"]}}"#);
    context.write_file("app/.github/copilot/settings.json", r#"{"disableAllHooks": true}"#);
    for (variable, arguments, message) in [
        ("", "claude app", "`disableAllHooks` is true"),
        ("", "claude --safe-mode", "with `--safe-mode` no hook runs"),
        ("", "claude --restricted", "with `--restricted` no hook runs"),
        ("", "claude --setting-sources project", "leaves out `user`"),
        ("", "claude --setting-sources=project,local", "leaves out `user`"),
        ("", "claude --settings '{\"disableAllHooks\": true}'", "`--settings` sets"),
        ("", "claude ../tmp", "not in a git repository"),
        ("CLAUDE_CODE_SAFE_MODE=1", "claude", "`CLAUDE_CODE_SAFE_MODE` set"),
        ("CCT_PEER_BYPASS=true", "claude", "nothing is gated"),
        ("", "codex", "untrusted"),
        ("", "codex --dangerously-bypass-hook-trust --disable hooks", "with `--disable hooks`"),
        ("", "codex --dangerously-bypass-hook-trust -c features.hooks=false", "features.hooks=false"),
        ("", "gemini app", "`hooksConfig.disabled`"),
        ("GITHUB_SHA=1", "gemini", "--unattended"),
        ("", "copilot app", "`disableAllHooks` is true"),
        ("", "qwen --bare", "with `--bare` no hook runs"),
        ("", "pi --no-extensions", "no hook runs"),
        ("", "pi --agent-dir elsewhere", "no cct extension"),
        ("", "opencode --pure", "no hook runs"),
        ("", "opencode run hello", "`opencode run` exits"),
    ] {
        context
            .try_run_shell(&format!("{variable} cct launch {arguments} --peer-review"))
            .assert_exit_code(HOST_EXIT_CODE)
            .assert_output_contains(message)
            .assert_output_excludes("review is on");
    }
}

#[test]
fn the_launcher_and_the_agent_run_the_owned_binary_when_it_is_shadowed() {
    let context = create_context();
    context.run_shell("rm ../bin/cct");
    context.install_program("cct", "echo 'unknown command' >&2; exit 2");
    context.run_successfully("setup --claude-code");
    context.install_program("claude", "cct --version");
    assert!(context.run_shell("~/.local/bin/claude-code --peer-review").starts_with("cct "));
}

#[test]
fn a_parent_hosts_variables_are_removed() {
    let mut context = create_context();
    context.set_env("CODEX_SESSION_ID", "outer");
    context.set_env("PI_CODING_AGENT", "true");
    context.install_program("claude", "echo \"$CODEX_SESSION_ID$PI_CODING_AGENT\"");
    assert_eq!(context.run_successfully("launch claude").stdout, "\n");
}

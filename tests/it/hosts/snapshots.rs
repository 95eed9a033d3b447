//! Exit code, stdout and stderr of the main outcomes of `cct launch`, `cct hook` and `cct doctor`.

use crate::support::*;

#[test]
fn launch_requires_an_installed_host() {
    let (context, _server) = TestContext::with_default_reviewer();
    assert_cct_snapshot!(context, "launch gemini");
}

#[test]
fn launch_rejects_a_misspelt_flag() {
    let (context, _server) = TestContext::with_default_reviewer();
    assert_cct_snapshot!(context, "launch claude --peer-reveiw");
}

#[test]
fn hook_does_nothing_in_single_mode() {
    let (context, _server) = TestContext::with_default_reviewer();
    assert_cct_snapshot!(context, "hook stop --host claude-code");
}

#[test]
fn doctor_lists_each_check_with_its_fix() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.install_program("bwrap", "exit 1");
    context.install_program("sandbox-exec", "exit 1");
    context.run_successfully("setup --claude-code --opencode");
    let mut settings = context.build_snapshot_settings();
    settings.add_filter("bubblewrap|sandbox-exec", "[SANDBOX]");
    settings.bind(|| insta_cmd::assert_cmd_snapshot!(context.build_snapshot_command("doctor")));
}

/// Codex asks its users to trust a hook again whenever its entry changes.
#[test]
fn the_installed_codex_hooks_are_stable() {
    let context = TestContext::new();
    context.run_successfully("setup --codex");
    insta::assert_snapshot!(context.read_file(context.home.join(".codex/hooks.json")));
}

//! Setup and uninstall in a home directory: managed files, the binary and the receipt.

use serde_json::json;

use super::support::*;
use crate::support::*;

#[test]
fn a_dry_run_prints_the_diff_and_writes_nothing() {
    let context = create_home_context();
    let original_tree = snapshot_tree(&context.home);
    context
        .run_successfully("setup --claude-code --dry-run")
        .assert_output_contains("would create ~/.claude/settings.json")
        .assert_output_contains("+  \"hooks\": {");
    assert_eq!(snapshot_tree(&context.home), original_tree);
}

#[test]
fn a_downloaded_binary_installs_two_independent_copies_and_removes_them() {
    let context = create_home_context();
    remove_cct_from_path(&context);
    let original_tree = snapshot_tree(&context.home);
    context
        .run_successfully(THREE_HOST_SETUP_COMMAND)
        .assert_output_contains("export PATH=\"$HOME/.local/bin:$PATH\"");
    let binary_paths = context.run_shell("find .local -name cct -type f -links 1 | sort");
    assert_eq!(binary_paths, format!(".local/bin/cct\n{OWNED_BINARY_PATH}\n"));
    context.try_run_shell("~/.local/bin/cct setup").assert_output_contains("Nothing to change");
    context.run_shell("~/.local/bin/cct uninstall");
    assert_eq!(snapshot_tree(&context.home), original_tree);
}

#[test]
fn the_owned_binary_links_to_a_package_managers_binary() {
    let context = create_home_context();
    context.run_successfully("setup --codex");
    assert_eq!(
        std::fs::read_link(context.home.join(OWNED_BINARY_PATH)).unwrap(),
        context.root.join("bin/cct")
    );
    assert!(!context.file_exists(".local/bin/cct"));
}

#[test]
fn setup_repairs_an_owned_binary_whose_target_is_missing() {
    let context = create_home_context();
    context.run_successfully("setup --codex");
    remove_cct_from_path(&context);
    context.run_successfully("setup --codex");
    assert!(context.run_shell(&format!("{OWNED_BINARY_PATH} --version")).starts_with("cct "));
}

#[test]
fn the_owned_binary_works_after_the_npm_package_is_removed() {
    let mut context = create_home_context();
    remove_cct_from_path(&context);
    context.run_shell(&format!(
        "mkdir -p npm/bin npm/node_modules/cct-review/bin; cd npm/node_modules/cct-review; cp '{CCT_BINARY_PATH}' native
         printf '#!/bin/sh\\nexec ~/npm/node_modules/cct-review/native \"$@\"\\n' >bin/cct; chmod +x bin/cct
         ln -s ../node_modules/cct-review/bin/cct ~/npm/bin/cct"
    ));
    prepend_to_path(&mut context, "npm/bin");
    context.try_run_shell("cct setup --codex").assert_exit_code(0).assert_output_excludes("another program");
    assert!(!context.file_exists(".local/bin/cct"));
    assert!(context.run_shell(&format!("rm -r npm; {OWNED_BINARY_PATH} --version")).starts_with("cct "));
}

#[test]
fn a_user_installed_binary_in_local_bin_is_copied_and_never_removed() {
    let mut context = create_home_context();
    context.run_shell(&format!("mkdir -p .local/bin; cp '{CCT_BINARY_PATH}' .local/bin/cct"));
    prepend_to_path(&mut context, ".local/bin");
    let original_tree = snapshot_tree(&context.home);
    context.run_shell(&format!("cct setup --codex; test ! -L {OWNED_BINARY_PATH}; cct uninstall"));
    assert_eq!(snapshot_tree(&context.home), original_tree);
}

#[test]
fn a_program_that_replaced_the_binary_is_not_removed() {
    let context = create_home_context();
    remove_cct_from_path(&context);
    context.write_file(".local/bin/cct", "first\n");
    context.run("setup --codex").assert_exit_code(1).assert_output_contains("is not cct's");
    context.run_successfully("setup --codex --force");
    context.run_shell("rm .local/bin/cct; echo second >.local/bin/cct");
    context.run_successfully("uninstall");
    assert_eq!(context.run_shell("cat .local/bin/*"), "second\nfirst\n");
}

#[test]
fn shared_files_are_removed_with_the_last_host() {
    let context = create_home_context();
    context.run_successfully("setup --codex --gemini");
    context.run_successfully("uninstall --codex");
    assert!(context.file_exists(OWNED_BINARY_PATH) && !context.file_exists(".codex"));
    context.run_successfully("uninstall --gemini");
    assert_eq!(context.run_shell("ls -A"), "");
}

#[test]
fn uninstall_removes_the_global_enablement() {
    let context = create_home_context();
    context.run_successfully("setup --codex").assert_output_contains("cct enable --global");
    context.write_file(".local/share/cct/enabled", "on\n");
    context.run_successfully("setup --codex").assert_output_contains("every session is reviewed");
    context.run_successfully("uninstall");
    assert_eq!(context.run_shell("ls -A"), "");
}

#[test]
fn uninstall_keeps_an_edited_command() {
    let context = create_home_context();
    context.run_successfully("setup --claude-code");
    context.run_shell("echo 'My own step.' >>.claude/commands/review-submit.md");
    context
        .run_successfully("uninstall")
        .assert_output_contains("kept `~/.claude/commands/review-submit.md`, which you edited");
    assert!(context.read_file(".claude/commands/review-submit.md").ends_with("My own step.\n"));
}

#[test]
fn only_purge_removes_a_customised_profile() {
    let context = create_home_context();
    context.run_successfully("setup --claude-code");
    context.run_successfully("provider add deepseek");
    context.run_successfully("uninstall").assert_output_contains("providers.toml`, which is yours");
    context.run_successfully("uninstall --purge");
    assert!(!context.file_exists(context.profile_path()));
}

#[test]
fn an_unmanaged_file_aborts_setup_unless_forced_and_is_restored() {
    let context = create_home_context();
    context.write_file(".claude/commands/phase-complete.md", "My own command\n");
    context.write_file("linked.md", "mine\n");
    context.run_shell(
        "cd .claude/commands; chmod 640 phase-complete.md; ln -s ../../linked.md review-submit.md",
    );
    let original_tree = snapshot_tree(&context.home);
    context.run("setup --claude-code").assert_exit_code(1).assert_output_contains("--force");
    assert_eq!(snapshot_tree(&context.home), original_tree);
    context
        .run_successfully("setup --claude-code --force")
        .assert_output_contains("phase-complete.md.cct-saved");
    assert_eq!(context.read_file("linked.md"), "mine\n");
    context.run_successfully("uninstall");
    assert_eq!(snapshot_tree(&context.home), original_tree);
}

#[test]
fn setup_backs_up_an_edited_file_before_updating_it() {
    let context = create_home_context();
    context.run_successfully("setup --claude-code");
    context.run_shell("echo edit >>.claude/commands/phase-complete.md");
    context.run_successfully("status").assert_output_contains("edited").assert_output_contains("-edit");
    context.run_successfully("setup --claude-code");
    assert!(context.read_file(".claude/commands/phase-complete.md.cct-edited").ends_with("edit\n"));
    assert_all_items_current(&context, "status");
}

#[test]
fn setup_removes_a_file_that_an_earlier_release_installed() {
    let context = create_home_context();
    context.run_successfully("setup --claude-code");
    context.run_shell("cd .claude/commands; cp review-submit.md retired.md");
    let mut receipt = read_json(&context, RECEIPT_PATH);
    let group = context.home.join(".claude");
    let receipt_entry =
        json!({"group": group, "path": group.join("commands/retired.md"), "record": "managed"});
    receipt["entries"].as_array_mut().unwrap().push(receipt_entry);
    context.write_file(RECEIPT_PATH, receipt.to_string());
    context
        .run_successfully("setup --claude-code")
        .assert_output_contains("removed ~/.claude/commands/retired.md");
}

#[test]
fn a_hosts_variable_selects_its_directory() {
    let mut context = create_home_context();
    context.run_successfully("setup --claude-code");
    let default_install_tree = snapshot_tree(&context.home.join(".claude"));
    for name in ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"] {
        context.set_env(name, context.root.join(name).display().to_string());
    }
    context.run_successfully(THREE_HOST_SETUP_COMMAND);
    for path in
        ["CLAUDE_CONFIG_DIR/settings.json", "CODEX_HOME/hooks.json", "GEMINI_CLI_HOME/.gemini/settings.json"]
    {
        assert!(context.file_exists(context.root.join(path)), "{path}");
    }
    context.run_successfully("uninstall").assert_output_contains("also installed in `~/.claude`");
    assert!(!context.file_exists(context.root.join("CLAUDE_CONFIG_DIR")));
    assert!(context.file_exists(".local/bin/claude-code") && context.file_exists(OWNED_BINARY_PATH));
    assert_eq!(snapshot_tree(&context.home.join(".claude")), default_install_tree);
}

#[test]
fn each_rejected_setup_reports_its_cause_and_writes_nothing() {
    for (script, exit_code, message) in [
        ("printf '{\\n// note\\n}' >.claude/settings.json", 65, "settings.json:2"),
        ("printf '{\"a\": 1,}' >.gemini/settings.json", 65, "settings.json:1"),
        ("echo '[]' >.gemini/settings.json", 65, "not an object"),
        ("echo '{\"hooks\": []}' >.claude/settings.json", 65, "`hooks` must be an object"),
        ("echo '{\"disableAllHooks\": true}' >.claude/settings.json", 65, "no hook runs"),
        ("echo '{\"version\": 1}' >.codex/hooks.json", 65, "unknown key `version`"),
        ("echo 'features.hooks = false' >.codex/config.toml", 65, "config.toml"),
        ("chmod 555 .gemini", 1, "is read-only"),
        ("ln -s missing .gemini/settings.json", 1, "does not exist"),
        ("mkdir .gemini/settings.json", 1, "is not a file"),
    ] {
        let context = create_home_context();
        context.run_shell(&format!("mkdir .claude .codex .gemini; {script}"));
        let original_tree = snapshot_tree(&context.home);
        context.run("setup").assert_exit_code(exit_code).assert_output_contains(message);
        assert_eq!(snapshot_tree(&context.home), original_tree, "{script}");
    }
}

#[test]
fn a_failed_write_changes_nothing() {
    let context = create_home_context();
    context.write_file(CLAUDE_SETTINGS_PATH, json!({"large": "x".repeat(100_000)}).to_string());
    let original_tree = snapshot_tree(&context.home);
    // A limit on file size fails a write as a full disk does.
    context
        .try_run_shell("trap '' XFSZ; ulimit -f 50; cct setup --claude-code")
        .assert_exit_code(1)
        .assert_output_contains("nothing was changed");
    assert_eq!(snapshot_tree(&context.home), original_tree);
}

#[test]
fn setup_without_flags_installs_into_the_detected_hosts() {
    let context = create_home_context();
    context.run("setup").assert_exit_code(66).assert_output_contains("`--claude-code`");
    context.run_shell("mkdir .gemini");
    context.run_successfully("setup").assert_output_contains("~/.gemini/").assert_output_excludes(".claude");
}

#[test]
fn a_home_that_moved_can_be_uninstalled() {
    let mut context = create_home_context();
    context.write_file(CLAUDE_SETTINGS_PATH, "{ }");
    let original_tree = snapshot_tree(&context.home);
    context.run_successfully("setup");
    context.project = context.root.join("moved");
    std::fs::rename(&context.home, &context.project).unwrap();
    context.set_env("HOME", context.project.display().to_string());
    context.run_successfully("uninstall");
    assert_eq!(snapshot_tree(&context.project), original_tree);
}

#[test]
fn setup_restores_the_launchers_execute_permission() {
    let context = create_home_context();
    context.run_successfully("setup --claude-code");
    context.run_shell(
        "chmod -x .local/bin/claude-code; cct setup --claude-code; test -x .local/bin/claude-code",
    );
}

#[test]
fn status_reports_an_install_that_the_environment_does_not_select() {
    let context = create_home_context();
    context.run_shell("CODEX_HOME=~/other cct setup --codex");
    context.run_successfully("status").assert_output_contains("also installed in `~/other`");
}

#[test]
fn the_owned_directory_on_path_needs_no_copy_in_local_bin() {
    let mut context = create_home_context();
    context.run_successfully("setup --codex");
    context.write_file(".local/bin/cct", "another program\n");
    prepend_to_path(&mut context, ".local/share/cct/bin");
    context.run_successfully("setup --codex").assert_output_contains("Nothing to change");
}

#[test]
fn setup_replaces_a_link_whose_target_became_another_program() {
    let context = create_home_context();
    context.run_successfully("setup --codex");
    remove_cct_from_path(&context);
    context.install_program("cct", "exit 2");
    context.run("doctor").assert_output_contains("another program");
    context.run_successfully("setup --codex");
    assert!(context.run_shell(&format!("{OWNED_BINARY_PATH} --version")).starts_with("cct "));
}

//! cct's entries in a host's settings file.

use serde_json::{Value, json};

use super::support::*;
use crate::support::*;

const USER_SETTINGS: &str = "{\n\t\"env\": {\"A\": \"1\"},\n\t\"numbers\": [1.50, 2e3],\n\t\"hooks\": {\n\t\t\
    \"Stop\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"notify\"}]}]\n\t}\n}";

/// Links Claude Code's settings to a read-only file, as Nix's home-manager does.
fn write_read_only_settings(context: &TestContext, file_text: &str) {
    context.write_file("new.json", file_text);
    context.run_shell(
        "mkdir -p .claude store; chmod 755 store; chmod 444 new.json; mv -f new.json store/settings.json
         ln -sf ../store/settings.json .claude/settings.json",
    );
}

fn extract_printed_json(output: &CommandOutput) -> &str {
    let json_offset = output.stdout.find("\n{\n").unwrap();
    &output.stdout[json_offset..output.stdout.rfind("\n}\n").unwrap() + 3]
}

#[test]
fn settings_keep_their_layout_line_endings_link_and_mode() {
    let context = create_home_context();
    context.write_file("dotfiles/claude.json", USER_SETTINGS.replace('\n', "\r\n"));
    context.run_shell(
        "mkdir .claude; ln -s ../dotfiles/claude.json .claude/settings.json; chmod 600 dotfiles/*",
    );
    let original_tree = snapshot_tree(&context.home);
    context.run_successfully("setup --claude-code");
    let file_text = context.read_file("dotfiles/claude.json");
    assert!(
        file_text.starts_with("{\r\n\t\"env\": {\"A\": \"1\"},\r\n\t\"numbers\": [1.50, 2e3],"),
        "{file_text}"
    );
    assert!(
        file_text.contains("\r\n\t\"permissions\": {\r\n\t\t\"allow\"") && file_text.ends_with('}'),
        "{file_text}"
    );
    assert!(!file_text.replace("\r\n", "").contains('\n'));
    assert_eq!(
        context.run_shell("test -L .claude/settings.json; ls -l dotfiles/* | cut -c1-10"),
        "-rw-------\n"
    );
    context.run_successfully("uninstall");
    assert_eq!(snapshot_tree(&context.home), original_tree);
}

#[test]
fn comments_are_preserved_and_a_bom_is_removed_until_uninstall() {
    let context = create_home_context();
    let original_text = "\u{feff}// first\n{\n    \"theme\": \"x\" // second\n    /* third */\n}\n";
    context.write_file(".gemini/settings.json", original_text);
    context.run_successfully("setup --gemini").assert_output_contains("the BOM");
    let expected_start =
        "// first\n{\n    \"theme\": \"x\", // second\n    /* third */\n    \"hooks\": {\n        \"";
    assert!(context.read_file(".gemini/settings.json").starts_with(expected_start));
    context.run_successfully("uninstall");
    assert_eq!(context.read_file(".gemini/settings.json"), original_text);
}

#[test]
fn a_hard_link_to_the_settings_is_kept() {
    let context = create_home_context();
    context.write_file("dotfile.json", USER_SETTINGS);
    context.run_shell("mkdir .claude; ln dotfile.json .claude/settings.json");
    context.run_successfully("setup");
    assert!(context.read_file("dotfile.json").contains("hook stop"));
}

#[test]
fn uninstall_preserves_an_edit_made_after_setup() {
    let context = create_home_context();
    context.write_file(CLAUDE_SETTINGS_PATH, USER_SETTINGS);
    context.run_successfully("setup --claude-code");
    replace_in_file(&context, CLAUDE_SETTINGS_PATH, "\"A\": \"1\"", "\"B\": \"2\"");
    context.run_successfully("uninstall");
    assert_eq!(
        context.read_file(CLAUDE_SETTINGS_PATH),
        USER_SETTINGS.replace("\"A\": \"1\"", "\"B\": \"2\"")
    );
}

#[test]
fn a_changed_hook_is_outdated_and_is_refreshed_in_place() {
    let context = create_home_context();
    context.run_successfully("setup --claude-code");
    let installed_content = context.read_file(CLAUDE_SETTINGS_PATH);
    replace_in_file(&context, CLAUDE_SETTINGS_PATH, "\"timeout\": 300", "\"timeout\": 5");
    context.run_successfully("status").assert_output_contains("outdated");
    context.run_successfully("setup --claude-code").assert_output_contains("(1 updated hook)");
    assert_eq!(context.read_file(CLAUDE_SETTINGS_PATH), installed_content);
}

#[test]
fn a_users_hook_that_calls_cct_is_not_modified() {
    let context = create_home_context();
    let handler = json!({"type": "command", "command": format!("~/{OWNED_BINARY_PATH} hook stop --host claude; notify")});
    let permissions = json!({"allow": ["Bash(cct review submit *)"]});
    let settings = json!({"hooks": {"Stop": [{"hooks": [handler]}]}, "permissions": permissions});
    context.write_file(CLAUDE_SETTINGS_PATH, settings.to_string());
    let original_tree = snapshot_tree(&context.home);
    context.run_successfully("uninstall");
    context.run_successfully("setup");
    assert_eq!(read_json(&context, CLAUDE_SETTINGS_PATH)["hooks"]["Stop"][0]["hooks"][0], handler);
    context.run_successfully("uninstall");
    assert_eq!(snapshot_tree(&context.home), original_tree);
}

#[test]
fn settings_from_another_machine_are_uninstalled_without_a_receipt() {
    let context = create_home_context();
    context.write_file(".gemini/settings.json", "{\n  \"a\": 1\n}\n");
    context.run_successfully("setup");
    context.run_shell("rm -r .local");
    context.run_successfully("uninstall");
    assert_eq!(context.run_shell("find .gemini -type f -exec cat {} +"), "{\n  \"a\": 1\n}\n");
}

#[test]
fn read_only_settings_are_printed_and_the_other_files_are_installed() {
    let context = create_home_context();
    write_read_only_settings(&context, "{}\n");
    let output =
        context.run("setup --claude-code").assert_exit_code(1).assert_output_contains("is read-only");
    let printed_entries: Value = serde_json::from_str(extract_printed_json(&output)).unwrap();
    assert!(printed_entries["hooks"]["Stop"][0].to_string().contains("hook stop"));
    assert!(context.file_exists(".claude/commands/review-submit.md"));
    assert_eq!(context.read_file(CLAUDE_SETTINGS_PATH), "{}\n");
    context.run_successfully("status").assert_output_contains("add these entries");
}

#[test]
fn entries_in_read_only_settings_complete_setup_and_are_reported_by_uninstall() {
    let context = create_home_context();
    write_read_only_settings(&context, "{}\n");
    let output = context.run("setup --claude-code");
    write_read_only_settings(&context, extract_printed_json(&output));
    context.run_successfully("setup --claude-code");
    assert_all_items_current(&context, "status");
    context.run_successfully("uninstall").assert_output_contains("remove cct's entries");
    assert_eq!(
        context.run_shell("find . ! -type d | sort"),
        "./.claude/settings.json\n./store/settings.json\n"
    );
}

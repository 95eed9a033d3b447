//! Upgrading what cct 0.1.0 installed. Each fixture has the files before and after one command of that
//! release, and never changes.

use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use super::support::*;
use crate::support::*;

const HOME_FIXTURE: &str = include_str!("fixtures/home-0.1.0.json");
const PROJECT_FIXTURE: &str = include_str!("fixtures/project-0.1.0.json");

/// Writes the files of `stage`, which is `before` or `after`.
fn write_fixture(context: &TestContext, fixture: &str, stage: &str) {
    let fixture: Value = serde_json::from_str(fixture).unwrap();
    for (path, file) in fixture[stage].as_object().unwrap() {
        context.write_file(path, file["content"].as_str().unwrap());
        let mode = u32::from_str_radix(file["mode"].as_str().unwrap(), 8).unwrap();
        std::fs::set_permissions(context.project.join(path), PermissionsExt::from_mode(mode)).unwrap();
    }
}

/// Returns the tree as it was before the fixture's command.
fn install_fixture(context: &TestContext, fixture: &str) -> Tree {
    write_fixture(context, fixture, "before");
    let original_tree = snapshot_tree(&context.project);
    write_fixture(context, fixture, "after");
    original_tree
}

/// The fixture omits the release's binary. A copy of this one, with another modification time, replaces it.
fn install_released_home(context: &TestContext) -> Tree {
    let original_tree = install_fixture(context, HOME_FIXTURE);
    context.run_shell(&format!("cp '{CCT_BINARY_PATH}' .local/bin/cct"));
    original_tree
}

#[test]
fn setup_and_uninstall_after_the_released_setup_restore_every_byte() {
    let context = create_home_context();
    let original_tree = install_released_home(&context);
    context
        .run_successfully("setup")
        .assert_output_excludes("cct-edited")
        .assert_output_excludes("cct-saved");
    assert_all_items_current(&context, "status");
    assert!(!context.file_exists(".code-copilot-team/receipt.json"));
    context.run_successfully("uninstall");
    assert_eq!(snapshot_tree(&context.home), original_tree);
}

#[test]
fn uninstall_alone_after_the_released_setup_restores_every_byte() {
    let context = create_home_context();
    let original_tree = install_released_home(&context);
    context.run_successfully("uninstall");
    assert_eq!(snapshot_tree(&context.home), original_tree);
}

#[test]
fn a_released_hook_is_upgraded_at_its_position() {
    let context = create_home_context();
    install_released_home(&context);
    let mut settings = read_json(&context, ".codex/hooks.json");
    let user_group = serde_json::json!({"hooks": [{"type": "command", "command": "notify"}]});
    settings["hooks"]["Stop"].as_array_mut().unwrap().push(user_group.clone());
    context.write_file(".codex/hooks.json", settings.to_string());
    context.run_successfully("setup --codex");
    let stop_groups = read_json(&context, ".codex/hooks.json")["hooks"]["Stop"].clone();
    assert!(stop_groups[0].to_string().contains(&format!("{OWNED_BINARY_PATH} hook stop")), "{stop_groups}");
    assert_eq!(stop_groups.as_array().unwrap()[1..], [user_group]);
}

#[test]
fn a_released_receipt_is_found_after_the_predecessor_migrates_it() {
    let context = create_home_context();
    let original_tree = install_released_home(&context);
    context.run_shell("mkdir .cct; mv .code-copilot-team/* .cct");
    context.run_successfully("setup");
    context.run_successfully("uninstall");
    // The profile now belongs to the predecessor.
    context.run_shell("rm .cct/providers.toml; rmdir .cct");
    assert_eq!(snapshot_tree(&context.home), original_tree);
}

#[test]
fn an_upgrade_that_was_killed_before_it_removed_the_released_receipt_can_be_uninstalled() {
    let context = create_home_context();
    let original_tree = install_released_home(&context);
    let released_path = ".code-copilot-team/receipt.json";
    let released_receipt = context.read_file(released_path);
    context.run_successfully("setup");
    context.write_file(released_path, released_receipt);
    context.run_successfully("uninstall");
    assert_eq!(snapshot_tree(&context.home), original_tree);
}

#[test]
fn a_program_that_replaced_the_released_binary_is_not_removed() {
    let context = create_home_context();
    install_fixture(&context, HOME_FIXTURE);
    context.run_shell("cp /bin/ls .local/bin/cct");
    context.run_successfully("uninstall");
    context.run_shell("cmp /bin/ls .local/bin/cct");
}

#[test]
fn released_project_files_are_refreshed_and_then_uninstalled_exactly() {
    let context = TestContext::new();
    let original_tree = install_fixture(&context, PROJECT_FIXTURE);
    context
        .run_successfully(&format!("reviewer install {ALL_TOOL_FLAGS}"))
        .assert_output_excludes("cct-edited");
    assert_all_items_current(&context, "reviewer status");
    assert!(!context.read_file("docs/CODE_REVIEW_PROJECT.md").contains("<PROJECT_NAME>"));
    context.run_successfully(&format!("reviewer uninstall {ALL_TOOL_FLAGS}"));
    assert_eq!(snapshot_tree(&context.project), original_tree);
}

//! cct beside Code Copilot Team, installed in either order. The tests imitate what its scripts write.

use serde_json::json;

use super::support::*;
use crate::support::*;

const PREDECESSOR_CLI_SCRIPT: &str =
    "#!/bin/bash\n# cct — installed by setup.sh\nCCT_REPO_DIR_DEFAULT=\"/repo\"\nexit 2\n";
const PREDECESSOR_PROFILE: &str = "[providers.theirs]\ntype = \"cli\"\ncommand = \"cat {review_request}\"\n";

/// Writes through existing files, as its setup does.
fn install_predecessor(context: &TestContext, command_text: &str) {
    let stop_handlers = json!([
        {"type": "command", "command": "~/.claude/hooks/peer-review-on-stop.sh"},
        {"type": "command", "command": "verify-on-stop.sh"},
    ]);
    let mut settings = if context.file_exists(CLAUDE_SETTINGS_PATH) {
        read_json(context, CLAUDE_SETTINGS_PATH)
    } else {
        json!({})
    };
    settings["env"] =
        json!({"CCT_PEER_REVIEW_ENABLED": "false", "CCT_PEER_PROVIDER": "", "CCT_PEER_TRIGGER": "x"});
    let mut stop_groups = settings["hooks"]["Stop"].as_array().cloned().unwrap_or_default();
    stop_groups.insert(0, json!({"matcher": "", "hooks": stop_handlers}));
    settings["hooks"]["Stop"] = stop_groups.into();
    context.write_file(CLAUDE_SETTINGS_PATH, format!("{settings:#}\n"));
    context.write_file(".claude/commands/review-decide.md", format!("{command_text} review-decide.sh\n"));
    context.write_file(".local/bin/claude-code", "#!/bin/bash\nCCT_REPO_DIR_DEFAULT=\"/repo\"\n");
    context.write_file(".local/bin/cct", PREDECESSOR_CLI_SCRIPT);
    context.run_shell("chmod +x .local/bin/cct");
    context.write_file(".cct/providers.toml", PREDECESSOR_PROFILE);
}

fn create_context_with_local_bin() -> TestContext {
    let mut context = create_home_context();
    remove_cct_from_path(&context);
    prepend_to_path(&mut context, ".local/bin");
    context
}

/// Deletes the END markers and appends its own block, as `setup-reviewer.sh` does.
fn run_predecessor_reviewer_setup(context: &TestContext) {
    let file_text = context.read_file("AGENTS.md").replace(&format!("{END_MARKER}\n"), "");
    context.write_file("AGENTS.md", format!("{}\n\n{PREDECESSOR_BLOCK}", file_text.trim_end()));
}

#[test]
fn setup_does_not_modify_the_predecessors_cli_or_home() {
    let context = create_context_with_local_bin();
    install_predecessor(&context, "Run");
    context
        .run_successfully("setup --claude-code")
        .assert_output_contains("`cct` runs another program, `~/.local/bin/cct`")
        .assert_output_contains("export PATH=\"$HOME/.local/share/cct/bin:$PATH\"")
        .assert_output_contains(&format!("`~/{OWNED_BINARY_PATH} enable --global`"));
    assert_eq!(context.read_file(".local/bin/cct"), PREDECESSOR_CLI_SCRIPT);
    assert!(!context.file_exists(".code-copilot-team"));
    assert!(context.run_shell(&format!("{OWNED_BINARY_PATH} provider list")).contains("theirs"));
}

#[test]
fn the_predecessors_gate_is_replaced_until_uninstall() {
    let context = create_context_with_local_bin();
    install_predecessor(&context, "Run");
    let original_tree = snapshot_tree(&context.home);
    context
        .run_successfully("setup --claude-code")
        .assert_output_contains("claude-code.cct-saved")
        .assert_output_contains("review-decide.md.cct-saved")
        .assert_output_contains("stop hook")
        .assert_output_contains("env.CCT_PEER_REVIEW_ENABLED");
    let settings = read_json(&context, CLAUDE_SETTINGS_PATH);
    assert_eq!(settings["env"], json!({"CCT_PEER_TRIGGER": "x"}));
    assert_eq!(
        settings["hooks"]["Stop"][0]["hooks"],
        json!([{"type": "command", "command": "verify-on-stop.sh"}])
    );
    context.run_successfully("uninstall --purge");
    assert_eq!(snapshot_tree(&context.home), original_tree);
}

#[test]
fn the_predecessors_entries_are_restored_in_reformatted_settings() {
    let context = create_home_context();
    install_predecessor(&context, "Run");
    context.run_successfully("setup --claude-code");
    context.write_file(CLAUDE_SETTINGS_PATH, read_json(&context, CLAUDE_SETTINGS_PATH).to_string());
    context.run_successfully("uninstall");
    assert_eq!(read_json(&context, CLAUDE_SETTINGS_PATH)["env"]["CCT_PEER_REVIEW_ENABLED"], "false");
    let file_text = context.read_file(CLAUDE_SETTINGS_PATH);
    assert!(file_text.contains("peer-review-on-stop.sh") && !file_text.contains("cct "), "{file_text}");
}

#[test]
fn installing_the_predecessor_preserves_the_owned_binary_and_the_receipt() {
    let context = create_context_with_local_bin();
    context.run_successfully("setup --claude-code");
    context.run_shell("mkdir .cct; mv .code-copilot-team/* .cct");
    install_predecessor(&context, "Run");
    context.run_shell(&format!("{OWNED_BINARY_PATH} setup --claude-code"));
    assert_all_items_current(&context, "status");
    context.run_shell(&format!("{OWNED_BINARY_PATH} uninstall"));
    assert_eq!(context.read_file(".local/bin/cct"), PREDECESSOR_CLI_SCRIPT);
    assert_eq!(context.read_file(".cct/providers.toml"), PREDECESSOR_PROFILE);
    assert_eq!(context.read_file(".claude/commands/review-decide.md"), "Run review-decide.sh\n");
    assert!(!context.file_exists(".local/share") && !context.file_exists(".code-copilot-team"));
}

#[test]
fn replacing_the_predecessors_files_twice_keeps_both_versions() {
    let context = create_home_context();
    install_predecessor(&context, "First");
    context.run_successfully("setup --claude-code");
    install_predecessor(&context, "Second");
    context.run_successfully("setup --claude-code").assert_output_contains("review-decide.md.cct-saved-2");
    context.run_successfully("uninstall");
    assert_eq!(
        context.run_shell("cat .claude/commands/*"),
        "Second review-decide.sh\nFirst review-decide.sh\n"
    );
}

#[test]
fn setup_removes_its_default_profile_once_the_predecessor_has_a_profile() {
    let context = create_home_context();
    context.run_successfully("setup --codex");
    context.write_file(".cct/providers.toml", PREDECESSOR_PROFILE);
    context.run_successfully("setup --codex");
    assert!(!context.file_exists(".code-copilot-team"));
}

#[test]
fn home_migrate_moves_a_customised_profile_to_the_shared_path() {
    let context = create_home_context();
    context.run_successfully("setup --codex");
    context.run_successfully("provider add mine --type cli --command cat");
    context.run_successfully("home migrate").assert_output_contains("to ~/.cct/providers.toml");
    context.run_successfully("setup --codex").assert_output_contains("Nothing to change");
    assert!(!context.file_exists(".code-copilot-team"));
    context.run_successfully("provider list").assert_output_contains("mine");
}

#[test]
fn home_migrate_removes_an_unmodified_default_profile() {
    let context = create_home_context();
    context.run_successfully("setup --codex");
    context.run_successfully("home migrate");
    assert!(!context.file_exists(".code-copilot-team") && !context.file_exists(".cct"));
}

#[test]
fn home_migrate_overwrites_nothing() {
    let context = create_home_context();
    context.write_profile("# mine\n");
    context.write_file(".cct/providers.toml", PREDECESSOR_PROFILE);
    let original_tree = snapshot_tree(&context.home);
    context.run("home migrate").assert_exit_code(1).assert_output_contains("both ");
    assert_eq!(snapshot_tree(&context.home), original_tree);
}

#[test]
fn the_predecessors_loader_is_updated_in_place_with_the_files_line_endings() {
    let context = TestContext::new();
    context.write_file("AGENTS.md", format!("Above\n\n{PREDECESSOR_BLOCK}Below\n").replace('\n', "\r\n"));
    context
        .run_successfully("reviewer status")
        .assert_output_contains("outdated")
        .assert_output_contains("-Old");
    context.run_successfully("reviewer install --codex");
    let file_text = context.read_file("AGENTS.md");
    assert!(file_text.starts_with(&format!("Above\r\n\r\n{BEGIN_MARKER}")), "{file_text}");
    assert!(
        file_text.ends_with("-->\r\nBelow\r\n") && !file_text.replace("\r\n", "").contains('\n'),
        "{file_text}"
    );
}

#[test]
fn an_instruction_file_that_the_predecessor_created_is_removed() {
    let context = TestContext::new();
    context.write_file("AGENTS.md", format!("# Agent Instructions\n\n{PREDECESSOR_BLOCK}"));
    context.run_successfully("reviewer uninstall --codex");
    assert!(!context.file_exists("AGENTS.md"));
}

#[test]
fn the_predecessors_edited_rules_are_backed_up() {
    let context = TestContext::new();
    let edited_rules = "<!-- CCT-REVIEWER-MANAGED: installed by setup-reviewer.sh -->\nOur rules\n";
    context.write_file("docs/CODE_REVIEW.md", edited_rules);
    context.run_successfully("reviewer install --codex");
    assert_eq!(context.read_file("docs/CODE_REVIEW.md.cct-edited"), edited_rules);
}

#[test]
fn markers_that_the_predecessor_corrupted_are_repaired() {
    // The long file has the block at its top.
    for original in [String::new(), "Mine\n".to_owned(), "A line of the user's.\n".repeat(1300)] {
        let context = TestContext::new();
        context.write_file("AGENTS.md", &original);
        context.run_successfully("reviewer install --codex");
        let installed_content = context.read_file("AGENTS.md");
        run_predecessor_reviewer_setup(&context);
        context.run_successfully("reviewer install --codex");
        assert_eq!(context.read_file("AGENTS.md"), installed_content);
        run_predecessor_reviewer_setup(&context);
        context.run_successfully("reviewer uninstall --codex");
        assert_eq!(context.read_file("AGENTS.md"), original);
    }
}

#[test]
fn a_review_ignores_the_predecessors_tables_in_the_policy_file() {
    let (context, _server) = TestContext::with_default_reviewer();
    context
        .write_file(".cct.toml", "config_version = 1\n[workflow.sdd]\nenabled = true\n[llm]\nallowed = []\n");
    context.commit_all_changes();
    context.write_file("b.py", "fine\n");
    context.run_successfully("review --base HEAD");
}

#[test]
fn a_feature_in_pitches_uses_that_directory_for_its_spec_and_artifact() {
    let (context, server) = TestContext::with_default_reviewer();
    context.write_file("specs/pitches/login/spec.md", "Text of the pitch\n");
    context.write_file("specs/pitches/login/plan.md", "# Plan\n");
    context.commit_all_changes();
    context.write_file("b.py", "fine\n");
    context.run_successfully("review submit --feature login --base HEAD");
    assert!(context.file_exists("specs/pitches/login/collaboration/build-review.md"));
    assert!(has_received_text(&server, "Text of the pitch"));
}

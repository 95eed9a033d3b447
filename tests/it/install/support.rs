//! Helpers for the installer's tests.

use serde_json::Value;

use crate::support::*;

pub const THREE_HOST_SETUP_COMMAND: &str = "setup --claude-code --codex --gemini";
pub const ALL_TOOL_FLAGS: &str = "--codex --claude-code --gemini --copilot --cursor";
pub const OWNED_BINARY_PATH: &str = ".local/share/cct/bin/cct";
pub const RECEIPT_PATH: &str = ".local/share/cct/receipt.json";
pub const CLAUDE_SETTINGS_PATH: &str = ".claude/settings.json";
pub const BEGIN_MARKER: &str = "<!-- BEGIN CCT-REVIEWER (codex)";
pub const END_MARKER: &str = "<!-- END CCT-REVIEWER (codex) -->";
pub const PREDECESSOR_BLOCK: &str = "<!-- BEGIN CCT-REVIEWER (codex) — managed by setup-reviewer.sh; edits \
    inside this block are overwritten -->\n\nOld\n\n<!-- END CCT-REVIEWER (codex) -->\n";

/// A context in which commands run in the home directory, and relative paths start there.
pub fn create_home_context() -> TestContext {
    let mut context = TestContext::new();
    context.project = context.home.clone();
    context
}

/// Takes `cct` off `PATH`, as when the user runs a downloaded binary.
pub fn remove_cct_from_path(context: &TestContext) {
    std::fs::remove_file(context.root.join("bin/cct")).unwrap();
}

pub fn prepend_to_path(context: &mut TestContext, directory: &str) {
    let search_path = format!("{}:{}", context.project.join(directory).display(), context.env["PATH"]);
    context.set_env("PATH", search_path);
}

#[track_caller]
pub fn read_json(context: &TestContext, path: &str) -> Value {
    serde_json::from_str(context.read_file(path).trim_prefix('\u{feff}')).unwrap()
}

#[track_caller]
pub fn replace_in_file(context: &TestContext, path: &str, old_text: &str, new_text: &str) {
    let file_text = context.read_file(path);
    assert!(file_text.contains(old_text), "`{old_text}` is missing from {path}:\n{file_text}");
    context.write_file(path, file_text.replace(old_text, new_text));
}

/// Asserts that `cct COMMAND --json` lists at least one item, and only current ones.
#[track_caller]
pub fn assert_all_items_current(context: &TestContext, command: &str) {
    let report = context.run_successfully(&format!("{command} --json")).json();
    let items = report["items"].as_array().unwrap();
    assert!(!items.is_empty() && items.iter().all(|item| item["state"] == "current"), "{report:#}");
}

pub fn has_received_text(server: &MockReviewer, text: &str) -> bool {
    server.requests().iter().any(|request| request.text().contains(text))
}

//! Exit code, stdout and stderr of the main outcomes of the installers.

use crate::support::*;

#[test]
fn setup_lists_the_written_files() {
    let (context, _server) = TestContext::with_default_reviewer();
    assert_cct_snapshot!(context, "setup --claude-code");
}

#[test]
fn setup_is_idempotent() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("cct setup --claude-code");
    assert_cct_snapshot!(context, "setup --claude-code");
}

#[test]
fn status_lists_each_item() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("cct setup --claude-code");
    assert_cct_snapshot!(context, "status");
}

#[test]
fn uninstall_lists_the_removed_files() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("cct setup --claude-code");
    assert_cct_snapshot!(context, "uninstall");
}

#[test]
fn reviewer_install_lists_the_written_files() {
    let (context, _server) = TestContext::with_default_reviewer();
    assert_cct_snapshot!(context, "reviewer install --codex");
}

#[test]
fn reviewer_install_rejects_an_unmanaged_file() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("mkdir docs; echo mine >docs/CODE_REVIEW.md");
    assert_cct_snapshot!(context, "reviewer install --codex");
}

#[test]
fn init_lists_the_templates() {
    let (context, _server) = TestContext::with_default_reviewer();
    assert_cct_snapshot!(context, "init --list");
}

#[test]
fn setup_reports_the_missing_reviewer() {
    let context = TestContext::new();
    assert_cct_snapshot!(context, "setup --gemini");
}

#[test]
fn reviewer_status_shows_an_edit_as_a_diff() {
    let context = TestContext::new();
    context
        .run_shell("cct reviewer install --codex; sed 's/Only read/Edit/' AGENTS.md >new; mv new AGENTS.md");
    assert_cct_snapshot!(context, "reviewer status");
}

#[test]
fn init_lists_the_written_files() {
    let context = TestContext::new();
    assert_cct_snapshot!(context, "init ml-rag app");
}

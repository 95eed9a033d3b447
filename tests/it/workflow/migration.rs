//! What a released cct stored opens in every later one. The fixtures never change.

use serde_json::json;

use crate::support::*;

const STATE_PATH: &str = ".cct/review/branch-94cc8de35e94e691.json";
const ARTIFACT_PATH: &str = "specs/work/collaboration/build-review.md";

fn read_fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/fixtures/v1/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The change that the stored loop passed in its second round, after a completed phase.
fn restore_version_1_project() -> (TestContext, MockReviewer) {
    let (mut context, server) = TestContext::with_default_reviewer();
    context.write_file("first.py", "first\n");
    context.write_file("b.py", "fixed\n");
    context.write_file(".cct/review/.gitignore", "*\n");
    context.write_file(STATE_PATH, read_fixture("state.json"));
    context.write_file(".cct/review/history/closed.json", read_fixture("loop.json"));
    let session = read_fixture("session.json").replace(
        "\"/home/user/.code-copilot-team/providers.toml\"",
        &json!(context.profile_path()).to_string(),
    );
    context.write_file(".cct/review/sessions/claude-3068caa34859f027.json", session);
    context.write_file(ARTIFACT_PATH, read_fixture("build-review.md"));
    context.set_env("CLAUDE_CODE_SESSION_ID", "s");
    (context, server)
}

#[test]
fn a_passed_loop_and_its_artifact_still_open_the_gate() {
    let (context, _server) = restore_version_1_project();
    context
        .run_successfully("review status")
        .assert_output_contains("PASS")
        .assert_output_contains("2 rounds");
    assert!(!context.file_exists(STATE_PATH));
    context.commit_all_changes();
    context.run_successfully("verify --require");
    context.run_successfully("phase complete");
    assert_eq!(context.read_artifact(), read_fixture("build-review.md"));
}

#[test]
fn the_history_keeps_its_findings() {
    let (context, _server) = restore_version_1_project();
    context
        .run_successfully("review log")
        .assert_output_contains("2 loops, 3 rounds: 1 blocking finding, 1 fixed");
}

#[test]
fn a_session_keeps_its_settings_its_prompts_and_its_completed_phase() {
    let (context, server) = restore_version_1_project();
    context.run("review submit --scope design").assert_exit_code(64).assert_output_contains("would loosen");
    context.write_file("b.py", "edited\n");
    assert_eq!(context.submit_and_list_reviewed_paths(), json!(["b.py"]));
    assert!(server.last_request_text().contains("Add b.py"));
}

#[test]
fn commits_after_a_start_commit_are_included_in_the_change() {
    let (context, _server) = TestContext::with_default_reviewer();
    let start_commit = context.run_shell("git branch -qD main; git rev-parse HEAD");
    let start_commit_record = json!({"commit": start_commit.trim(), "is_firm": true});
    let state =
        json!({"anchor": start_commit_record, "build": null, "plan": null, "completed": null, "settled": {}});
    context.run_shell("echo BUG >b.py; git add .; git commit -qm b");
    context.write_file(STATE_PATH, json!({"version": 1, "data": state}).to_string());
    context.submit_with_exit_code(1);
}

#[test]
fn corrupt_state_still_shuts_the_gate() {
    let (context, _server) = restore_version_1_project();
    context.write_file(STATE_PATH, "{\"version\":1,");
    context.run("phase complete").assert_exit_code(1).assert_output_contains("cannot be read");
}

#[test]
fn state_that_a_repository_committed_is_not_imported() {
    let (context, _server) = restore_version_1_project();
    context.run_shell("git add -f .cct; git commit -qm state");
    assert_eq!(context.read_gate_status()["state"], "NOT REVIEWED");
}

#[test]
fn a_newer_format_is_rejected_and_not_modified() {
    let cases = [
        (STATE_PATH, "{\"version\": 2}".to_owned()),
        (".git/cct/ledger.json", "{\"version\": 3}".to_owned()),
        (".git/cct/loops/newer.json", "{\"version\": 3}".to_owned()),
        (ARTIFACT_PATH, read_fixture("build-review.md").replace("cct_format: 1", "cct_format: 2")),
    ];
    for (path, content) in cases {
        let (context, _server) = restore_version_1_project();
        context.write_file(path, &content);
        context.run("review submit").assert_exit_code(65).assert_output_contains("newer cct");
        assert_eq!(context.read_file(path), content);
    }
}

#[test]
fn a_receipt_a_profile_and_markers_uninstall_exactly() {
    let mut context = TestContext::new();
    context.project = context.home.clone();
    let files = [
        (".code-copilot-team/receipt.json", "receipt.json"),
        (".code-copilot-team/providers.toml", "providers.toml"),
        (".claude/settings.json", "settings.json"),
        (".claude/commands/phase-complete.md", "phase-complete.md"),
        ("AGENTS.md", "agents.md"),
        ("docs/CODE_REVIEW.md", "rules.md"),
    ];
    for (path, fixture_name) in files {
        context.write_file(path, read_fixture(fixture_name));
    }
    context.run_successfully("provider list").assert_output_contains("codex");
    context.run_shell("cct reviewer uninstall --codex; cct uninstall");
    assert_eq!(
        context.run_shell("find . -type f | sort; cat AGENTS.md .claude/*.json"),
        "./.claude/settings.json\n./AGENTS.md\nMine\n{\"env\": {\"CCT_PEER_REVIEW_ENABLED\": \"false\"}}\n"
    );
}

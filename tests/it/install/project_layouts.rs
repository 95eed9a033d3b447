//! Projects whose `docs/` or `specs/` is configured, linked, ignored, published or a submodule.

use super::support::*;
use crate::support::*;

/// Runs `script`, installs the reviewer, and checks that a review sends the notes in `rules_directory`.
#[track_caller]
fn assert_project_rules_are_sent(script: &str, rules_directory: &str) {
    let (context, server) = TestContext::with_default_reviewer();
    context.run_shell(script);
    context.run_successfully("reviewer install --codex");
    assert!(context.read_file("AGENTS.md").contains(&format!("`{rules_directory}/CODE_REVIEW.md`")));
    context.write_file(format!("{rules_directory}/CODE_REVIEW_PROJECT.md"), "Amounts are in cents.\n");
    context.commit_all_changes();
    context.write_file("b.py", "fine\n");
    context.run_successfully("review --base HEAD");
    assert!(has_received_text(&server, "Amounts are in cents."));
}

#[test]
fn rules_in_a_symlinked_docs_directory_are_sent() {
    assert_project_rules_are_sent("mkdir -p site/pages; ln -s site/pages docs", "site/pages");
}

#[test]
fn rules_in_a_capitalised_docs_directory_are_sent() {
    assert_project_rules_are_sent("mkdir Docs; touch Docs/index.md", "Docs");
}

#[test]
fn a_project_with_its_own_rules_file_can_choose_another_directory() {
    assert_project_rules_are_sent(
        "mkdir docs; echo Ours >docs/CODE_REVIEW.md; echo 'rules_directory = \".github/review\"' >.cct.toml",
        ".github/review",
    );
}

#[test]
fn specs_and_artifacts_use_the_configured_specs_directory() {
    for (script, specs_directory) in [
        ("echo 'specs_directory = \"meta/plans\"' >.cct.toml", "meta/plans"),
        ("mkdir Specs", "Specs"),
        ("mkdir meta; ln -s meta specs", "meta"),
    ] {
        let (context, server) = TestContext::with_default_reviewer();
        context.run_shell(script);
        context.write_file(format!("{specs_directory}/login/spec.md"), "Text of the spec\n");
        context.commit_all_changes();
        context.run_shell("git branch -f main");
        context.write_file("b.py", "fine\n");
        context.run_successfully("review submit --feature login");
        assert!(has_received_text(&server, "Text of the spec"), "{script}");
        assert!(context.file_exists(format!("{specs_directory}/login/collaboration/build-review.md")));
        context.commit_all_changes();
        context.run_successfully("verify --require");
    }
}

#[test]
fn changing_the_rules_directory_moves_the_documents_and_updates_every_loader() {
    let context = TestContext::new();
    context.run_successfully("reviewer install --codex --cursor");
    context.write_file("docs/CODE_REVIEW_PROJECT.md", "Filled in\n");
    context.write_file(".cct.toml", "rules_directory = 'review'\n");
    context.run_successfully("reviewer install --codex");
    assert_eq!(context.read_file("review/CODE_REVIEW_PROJECT.md"), "Filled in\n");
    assert!(!context.file_exists("docs"));
    assert_all_items_current(&context, "reviewer status");
}

#[test]
fn uninstall_finds_the_documents_in_the_directory_that_the_loader_references() {
    let context = TestContext::new();
    context.run_successfully("reviewer install --codex");
    context.write_file(".cct.toml", "rules_directory = 'review'\n");
    context.run_successfully("reviewer uninstall --codex");
    assert_eq!(context.run_shell("ls -A"), ".cct.toml\n");
}

#[test]
fn a_docs_submodule_is_rejected_with_a_configuration_hint() {
    for script in ["git init -q docs", "mkdir docs; git config -f .gitmodules submodule.site.path docs"] {
        let context = TestContext::with_repository();
        context.run_shell(script);
        context
            .run("reviewer install --codex")
            .assert_exit_code(65)
            .assert_output_contains("rules_directory");
        assert!(!context.file_exists("AGENTS.md"));
    }
}

#[test]
fn ignored_directories_are_reported() {
    let context = TestContext::with_repository();
    context.write_file(".gitignore", "docs/\nspecs/\n");
    context
        .run_successfully("reviewer install --codex")
        .assert_output_contains("git ignores docs/CODE_REVIEW.md")
        .assert_output_contains("git ignores `specs/`");
    context.run_shell("git add -f docs");
    context.run_successfully("reviewer install --codex").assert_output_excludes("git ignores docs");
}

#[test]
fn install_warns_that_a_site_will_publish_the_documents() {
    for (script, generator) in [
        ("echo 'site_name: x' >mkdocs.yml", "MkDocs"),
        ("mkdir -p docs/.vitepress", "VitePress"),
        ("touch docusaurus.config.ts", "Docusaurus"),
    ] {
        let context = TestContext::new();
        context.run_shell(script);
        context
            .run_successfully("reviewer install --codex")
            .assert_output_contains(&format!("{generator} will publish"));
    }
}

#[test]
fn a_site_in_another_directory_is_not_reported() {
    let context = TestContext::new();
    context.write_file("mkdocs.yml", "docs_dir: 'site' # sources\n");
    context.run_successfully("reviewer install --codex").assert_output_excludes("publish");
}

#[test]
fn an_invalid_policy_fails_install_but_not_status() {
    let context = TestContext::new();
    context.write_file(".cct.toml", "rules_dir = 'review'\n");
    context
        .run("reviewer install --codex")
        .assert_exit_code(65)
        .assert_output_contains(".cct.toml:1: unknown key `rules_dir`; did you mean `rules_directory`?");
    context.run_successfully("status").assert_output_contains(".cct.toml:1");
}

#[test]
fn a_spec_in_an_ignored_directory_is_reported() {
    let (context, server) = TestContext::with_default_reviewer();
    context.write_file(".gitignore", "specs/\n");
    context.write_file("specs/login/spec.md", "Text of the spec\n");
    context.write_file("b.py", "fine\n");
    context.run_successfully("review submit --feature login").assert_output_contains("git ignores");
    assert!(!has_received_text(&server, "Text of the spec"));
}

//! `cct init`.

use super::support::*;
use crate::support::*;

#[test]
fn every_template_creates_a_repository_with_instructions_and_rules() {
    let context = TestContext::new();
    let template_listing = context.run_successfully("init --list").stdout;
    let template_names: Vec<&str> =
        template_listing.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(template_names.len(), 12);
    for name in template_names {
        context.run_successfully(&format!("init {name} apps/{name}"));
        let read_file = |path: &str| context.read_file(format!("apps/{name}/{path}"));
        assert!(read_file("AGENTS.md").contains(BEGIN_MARKER));
        assert!(read_file("CLAUDE.md").contains("\n@AGENTS.md\n"));
        assert!(read_file("GEMINI.md").contains("\n@./AGENTS.md\n"));
        assert!(read_file("specs/_template/plan.md").contains("collaboration_mode"));
        assert!(context.file_exists(format!("apps/{name}/.git")));
    }
    assert_eq!(context.try_run_shell("grep -r --exclude-dir=.git '{{' apps").stdout, "");
}

#[test]
fn the_error_for_a_misspelt_template_has_a_suggestion() {
    TestContext::new()
        .run("init ml-rga")
        .assert_exit_code(64)
        .assert_output_contains("did you mean `ml-rag`?");
}

#[test]
fn a_second_init_regenerates_its_blocks_and_keeps_the_users_text() {
    let context = TestContext::new();
    context.write_file(".gitignore", "mine\n");
    context.run_successfully("init ml-rag").assert_output_contains("kept your `.gitignore`");
    let expected = format!("Above\n{}Below\n", context.read_file("AGENTS.md"));
    context.write_file("AGENTS.md", expected.replace("poetry run pytest", "stale"));
    context.write_file("docs/CODE_REVIEW_PROJECT.md", "Ours\n");
    context.run_successfully("init ml-rag");
    assert_eq!(context.read_file("AGENTS.md"), expected);
    assert_eq!(context.run_shell("cat .gitignore docs/*PROJECT.md"), "mine\nOurs\n");
}

#[test]
fn init_uses_the_configured_directories() {
    let context = TestContext::new();
    context.write_file(".cct.toml", "rules_directory = 'review'\nspecs_directory = 'plans'\n");
    context.run_successfully("init ml-rag");
    assert!(context.read_file("AGENTS.md").contains("`plans/_template/`"));
    assert_eq!(context.run_shell("ls -d */"), "plans/\nreview/\n");
}

#[test]
fn markup_in_the_directory_name_is_omitted_from_the_title() {
    let context = TestContext::new();
    context.run_successfully("init ml-rag '<b>{{my_app}} *2*'");
    assert!(context.read_file("<b>{{my_app}} *2*/AGENTS.md").contains("\n# b my_app 2\n"));
}

/// Docusaurus compiles Markdown as MDX, in which `<` starts an element and `{` an expression.
#[test]
fn no_review_document_contains_mdx_syntax_outside_code_and_comments() {
    let context = TestContext::new();
    context.run_shell(
        "cct init --list | while read -r name _; do cct init $name $name; done
         mkdir plain; cct reviewer install --codex plain",
    );
    let documents = context.run_shell("cat */docs/*.md");
    let code_or_comment_pattern = regex::Regex::new("`[^`\n]*`|<!--.*-->").unwrap();
    for line in documents.lines() {
        assert!(!code_or_comment_pattern.replace_all(line, "").contains(['<', '{']), "{line}");
    }
}

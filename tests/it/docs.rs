//! Generated pages match the code, and the manual's commands, links and examples work.

use std::path::{Path, PathBuf};

use crate::support::*;

const PROJECT_ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// With `UPDATE` set, writes the file first.
fn assert_generated_file(relative_path: &str, expected: &str) {
    let path = Path::new(PROJECT_ROOT).join(relative_path);
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    let actual_content = std::fs::read_to_string(&path).unwrap();
    assert!(actual_content == expected, "{relative_path} is stale: run `UPDATE=1 cargo test docs::`");
}

fn append_command_reference(command: &clap::Command, page: &mut String) {
    let help = command.clone().term_width(100).disable_help_flag(true).render_help().to_string();
    let help_lines: Vec<&str> =
        help.lines().filter(|line| !line.contains("Print help")).map(str::trim_end).collect();
    let help = help_lines.join("\n");
    let help = help.trim_end().trim_suffix("Options:").trim_end();
    let name = command.get_bin_name().unwrap_or("cct");
    page.push_str(&format!("\n## {name}\n\n```text\n{help}\n```\n"));
    for subcommand in command.get_subcommands().filter(|subcommand| subcommand.get_name() != "help") {
        append_command_reference(subcommand, page);
    }
}

fn read_pages() -> Vec<(PathBuf, String)> {
    let project_root = Path::new(PROJECT_ROOT);
    let mut paths =
        ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|name| project_root.join(name)).to_vec();
    paths.extend(std::fs::read_dir(project_root.join("docs")).unwrap().map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.is_file());
    paths.into_iter().map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn extract_code_blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap()).collect()
}

/// A project whose committed change has passed, with a stub for each host.
fn create_documented_project() -> (TestContext, MockReviewer) {
    let (mut context, server) = TestContext::with_default_reviewer();
    context.set_env("CCT_PEER_PROVIDER", "mock");
    for program in ["claude", "codex", "gemini", "copilot", "qwen", "pi", "opencode"] {
        context.install_program(program, "true");
    }
    context.set_env("PATH", format!("{}:{}/.local/bin", context.env["PATH"], context.home.display()));
    context
        .run_shell("mkdir -p .ruler .rulesync/rules src/parser; echo x >src/parser/b.py; cct review submit");
    context.commit_all_changes();
    context.run_shell(
        "git update-ref refs/remotes/origin/main main; git update-ref refs/remotes/origin/fix-parser HEAD",
    );
    (context, server)
}

#[test]
fn the_command_reference_and_the_schemas_match_the_code() {
    let mut command = cct::build_command();
    command.build();
    let mut page = "# Every command and flag\n\nThis page is generated from `--help`.\n".to_owned();
    append_command_reference(&command, &mut page);
    assert_generated_file("docs/commands.md", &page);
    for name in ["result", "reply"] {
        let schema = TestContext::new().run_successfully(&format!("schema {name}")).stdout;
        assert_generated_file(&format!("docs/schemas/{name}.json"), &schema);
    }
}

#[test]
fn documented_commands_succeed() {
    // These need a real model, a forge, a finding or a terminal, so they are only parsed.
    let parse_only_arguments = ["probe", "health", "resolve", "decide", "disable", "--comment"];
    for (path, page) in read_pages() {
        let (context, _server) = create_documented_project();
        let lines = extract_code_blocks(&page, "sh").into_iter().flat_map(str::lines);
        for line in lines.filter(|line| line.starts_with("cct ")) {
            if parse_only_arguments.iter().any(|word| line.contains(word)) {
                let result = cct::build_command().try_get_matches_from(shlex::split(line).unwrap());
                assert!(result.is_ok(), "{}: {line}\n{result:?}", path.display());
            } else {
                let output = context.try_run_shell(line);
                assert_eq!(output.code, 0, "{}: {line}\n{}{}", path.display(), output.stdout, output.stderr);
            }
        }
    }
}

#[test]
fn each_link_has_a_target() {
    for (path, page) in read_pages() {
        for rest in page.split("](").skip(1) {
            let target = rest.split([')', '#']).next().unwrap();
            let is_valid_target =
                target.is_empty() || target.starts_with("https://") || path.with_file_name(target).exists();
            assert!(is_valid_target, "{}: {target}", path.display());
        }
    }
}

#[test]
fn the_example_profile_and_policy_are_valid() {
    let context = TestContext::with_repository();
    let profile_page = context.run_successfully("guide profile").stdout;
    context.write_profile(extract_code_blocks(&profile_page, "toml")[0]);
    context.run_successfully("provider list").assert_output_excludes("broken");
    let policy_page = context.run_successfully("guide configuration").stdout;
    context.write_file(".cct.toml", extract_code_blocks(&policy_page, "toml")[0]);
    context.run_shell("git add -A; git commit -qm policy; echo new >b.py; cct review --dry-run --base HEAD");
}

#[test]
fn completions_and_man_pages_are_generated() {
    let context = TestContext::new();
    context
        .run_shell("cct completions bash >cct.bash; bash -n cct.bash; grep -q -- --allow-approved cct.bash");
    context.run_successfully("man man");
    assert!(context.read_file("man/cct-review-submit.1").contains("feature"));
    context.run("guide gait").assert_exit_code(64).assert_output_contains("gate");
}

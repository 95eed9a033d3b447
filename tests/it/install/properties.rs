//! For generated files: a second install changes nothing, and uninstall restores every byte.

use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};

use super::support::*;
use crate::support::*;

/// Each host's flag, and a JSON file of the user's in its directory.
const HOST_SETTINGS_FILES: [(&str, &str); 7] = [
    ("--claude-code", CLAUDE_SETTINGS_PATH),
    ("--codex", ".codex/hooks.json"),
    ("--gemini", ".gemini/settings.json"),
    ("--copilot", ".copilot/hooks/mine.json"),
    ("--qwen", ".qwen/settings.json"),
    ("--pi", ".pi/agent/settings.json"),
    ("--opencode", ".config/opencode/opencode.json"),
];
const INSTRUCTION_FILES: [&str; 2] = ["AGENTS.md", ".github/copilot-instructions.md"];

/// The ways in which editors save the same text.
#[derive(Debug, Clone, Copy)]
struct FileStyle {
    uses_crlf: bool,
    has_bom: bool,
    lacks_final_newline: bool,
}

impl FileStyle {
    fn generate() -> impl Strategy<Value = Self> {
        any::<[bool; 3]>().prop_map(|[uses_crlf, has_bom, lacks_final_newline]| Self {
            uses_crlf,
            has_bom,
            lacks_final_newline,
        })
    }

    fn apply(self, file_text: &str) -> String {
        let file_text = if self.lacks_final_newline { file_text.trim_end() } else { file_text };
        let bom = if self.has_bom { "\u{feff}" } else { "" };
        format!("{bom}{}", file_text.replace('\n', if self.uses_crlf { "\r\n" } else { "\n" }))
    }
}

fn generate_settings() -> impl Strategy<Value = Value> {
    let handler_group = "[a-z\"/{}é]{0,9}"
        .prop_map(|command| json!({"matcher": "", "hooks": [{"type": "command", "command": command}]}));
    let handler_groups = prop::collection::vec(prop_oneof![Just(json!({"hooks": []})), handler_group], 0..3);
    let hooks = prop::collection::btree_map("Stop|SessionStart|AfterAgent|Other", handler_groups, 0..3);
    let permissions = prop::collection::vec("Read|Bash\\(cct review submit \\*\\)", 0..3);
    let member = prop_oneof![
        hooks.prop_map(|hooks| ("hooks", json!(hooks))),
        permissions.prop_map(|allowed| ("permissions", json!({"allow": allowed}))),
        Just(("permissions", json!({}))),
        Just(("env", json!({"CCT_PEER_REVIEW_ENABLED": "false"}))),
        Just(("description", json!("http://x"))),
    ];
    prop::collection::vec(member, 0..4).prop_map(|members| members.into_iter().collect())
}

/// An empty `indent` puts the value on one line.
fn format_settings(value: &Value, indent: &str) -> String {
    if indent.is_empty() { format!("{value}\n") } else { format!("{value:#}\n").replace("  ", indent) }
}

fn generate_indent() -> impl Strategy<Value = String> {
    "|  |    |\t"
}

fn check_property<S: Strategy>(case_count: u32, strategy: &S, check: impl Fn(S::Value)) {
    let config = ProptestConfig {
        cases: scale_count(case_count),
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..ProptestConfig::default()
    };
    let result = TestRunner::new(config).run(strategy, |value| {
        check(value);
        Ok(())
    });
    result.unwrap();
}

#[test]
fn the_property_tests_cover_every_host() {
    let setup_stderr = create_home_context().run("setup").stderr;
    assert_eq!(setup_stderr.matches("`--").count(), HOST_SETTINGS_FILES.len(), "{setup_stderr}");
}

#[test]
fn setup_is_idempotent_and_uninstall_restores_every_byte_for_all_hosts() {
    let existing_hosts = subsequence(HOST_SETTINGS_FILES.to_vec(), 0..=HOST_SETTINGS_FILES.len());
    let removal_order = Just(HOST_SETTINGS_FILES.to_vec()).prop_shuffle();
    let strategy =
        (generate_settings(), generate_indent(), FileStyle::generate(), existing_hosts, removal_order);
    check_property(30, &strategy, |(settings, indent, style, existing_hosts, removal_order)| {
        let context = create_home_context();
        for (flag, path) in existing_hosts {
            let mut host_settings = settings.clone();
            if flag == "--codex" {
                host_settings
                    .as_object_mut()
                    .unwrap()
                    .retain(|key, _| key == "hooks" || key == "description");
            }
            context.write_file(path, style.apply(&format_settings(&host_settings, &indent)));
        }
        let original_tree = snapshot_tree(&context.home);
        let host_flags: Vec<&str> = removal_order.iter().map(|(flag, _)| *flag).collect();
        let (first_flags, remaining_flags) = host_flags.split_at(3);
        context.run_successfully(&format!("setup {}", remaining_flags.join(" ")));
        context.run_successfully(&format!("setup {}", host_flags.join(" ")));
        let installed_tree = snapshot_tree(&context.home);
        context.run_successfully("setup").assert_output_contains("Nothing to change");
        assert_eq!(snapshot_tree(&context.home), installed_tree);
        context.run_successfully(&format!("uninstall {}", first_flags.join(" ")));
        assert_all_items_current(&context, "status");
        context.run_successfully("uninstall");
        assert_eq!(snapshot_tree(&context.home), original_tree);
    });
}

#[test]
fn uninstall_keeps_values_and_comments_in_settings_edited_after_setup() {
    let strategy = (generate_settings(), generate_indent(), FileStyle::generate());
    check_property(30, &strategy, |(mut settings, indent, style)| {
        let context = create_home_context();
        let gemini_path = ".gemini/settings.json";
        let strict_json_paths = [CLAUDE_SETTINGS_PATH, ".qwen/settings.json"];
        let file_text = style.apply(&format_settings(&settings, &indent));
        for path in strict_json_paths {
            context.write_file(path, &file_text);
        }
        context.write_file(gemini_path, file_text.replace('\n', " // note\n"));
        context.run_successfully("setup");
        for path in strict_json_paths.into_iter().chain([gemini_path]) {
            context.write_file(path, context.read_file(path).replacen('{', "{\"added\": 1,", 1));
        }
        context.run_successfully("uninstall");
        settings["added"] = 1.into();
        for path in strict_json_paths {
            assert_eq!(read_json(&context, path), settings);
        }
        let gemini_content = context.read_file(gemini_path);
        assert!(!gemini_content.contains("cct hook"));
        assert_eq!(gemini_content.matches("// note").count(), file_text.matches('\n').count());
    });
}

#[test]
fn reviewer_install_is_idempotent_and_uninstall_restores_instruction_files() {
    let line = "|# Title|---|```|~~~~|<!-- note -->| {4}```|[a-zé ]{1,30}|x{3500}";
    let strategy = (prop::collection::vec(line, 0..8), FileStyle::generate());
    check_property(40, &strategy, |(lines, style)| {
        let context = TestContext::new();
        let file_text = style.apply(&lines.iter().map(|line| format!("{line}\n")).collect::<String>());
        for path in INSTRUCTION_FILES {
            context.write_file(path, &file_text);
        }
        let original_tree = snapshot_tree(&context.project);
        let output = context.run("reviewer install --codex --copilot");
        if output.code != 0 {
            output.assert_exit_code(65).assert_output_contains("front matter");
            assert_eq!(snapshot_tree(&context.project), original_tree);
            return;
        }
        context
            .run_successfully("reviewer install --codex --copilot")
            .assert_output_contains("Nothing to change");
        let edit_title = |file_text: &str| file_text.replace("# Title", "# Edited");
        for path in INSTRUCTION_FILES {
            context.write_file(path, edit_title(&context.read_file(path)));
        }
        context.run_successfully("reviewer uninstall --codex --copilot");
        for path in INSTRUCTION_FILES {
            assert_eq!(context.read_file(path), edit_title(&file_text));
        }
        assert!(snapshot_tree(&context.project).keys().eq(original_tree.keys()));
    });
}

//! The tools that can load a project's review rules, and the instruction files that each one reads.

use std::path::Path;

use serde::Deserialize;

use super::block::is_placeholder_text;
use super::block::scan::{self, BlockFamily};
use super::documents::remove_managed_blocks;
use super::generators::{Generator, detect_generator};
use super::json::{Document, JsonDialect};
use crate::context::Context;
use crate::platform::fs;
use crate::text;

pub const AGENTS_FILE: &str = "AGENTS.md";
const CODEX_DEFAULT_READ_LIMIT: usize = 32_768;
const COPILOT_READ_LIMIT: usize = 4000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Tool {
    Codex,
    ClaudeCode,
    Gemini,
    Copilot,
    Cursor,
}

pub struct InstructionFiles {
    /// Relative to the project's root, with the main file first.
    pub paths: Vec<String>,
    /// The number of bytes that the tool reads from each file.
    pub read_limit: usize,
}

impl Tool {
    /// The tool's flag, which is also its name in markers.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Codex => "Codex, through AGENTS.md",
            Self::ClaudeCode => "Claude Code, through .claude/rules and REVIEW.md",
            Self::Gemini => "Gemini, through GEMINI.md and .gemini/styleguide.md",
            Self::Copilot => "GitHub Copilot, through .github/copilot-instructions.md",
            Self::Cursor => "Cursor's Bugbot, through .cursor/BUGBOT.md",
        }
    }

    pub(super) fn find_instruction_files(self, context: &Context, root: &Path) -> InstructionFiles {
        let paths = match self {
            Self::Codex => return find_codex_files(context, root),
            Self::ClaudeCode => vec![find_claude_file(root).into(), "REVIEW.md".into()],
            Self::Gemini => vec![find_gemini_file(context, root), ".gemini/styleguide.md".into()],
            Self::Copilot => vec![".github/copilot-instructions.md".into()],
            Self::Cursor => vec![".cursor/BUGBOT.md".into()],
        };
        let read_limit = if self == Self::Copilot { COPILOT_READ_LIMIT } else { usize::MAX };
        InstructionFiles { paths, read_limit }
    }
}

#[derive(Default, Deserialize)]
struct CodexConfig {
    project_doc_max_bytes: Option<usize>,
    project_doc_fallback_filenames: Option<Vec<String>>,
}

impl CodexConfig {
    /// An invalid file counts as empty here; `cct setup` and `cct doctor` report it.
    fn read(directory: &Path) -> Self {
        let config_text = fs::read_text(&directory.join("config.toml")).unwrap_or_default();
        toml_edit::de::from_str(&config_text).unwrap_or_default()
    }
}

/// Codex reads the first of `AGENTS.override.md`, `AGENTS.md` and its fallback names that exists.
fn find_codex_files(context: &Context, root: &Path) -> InstructionFiles {
    let user_config = CodexConfig::read(&context.directories.codex);
    let project_config = CodexConfig::read(&root.join(".codex"));
    let configured_limit = project_config.project_doc_max_bytes.or(user_config.project_doc_max_bytes);
    let fallback_names =
        project_config.project_doc_fallback_filenames.or(user_config.project_doc_fallback_filenames);

    let has_instructions = |name: &str| {
        let instructions = fs::read_text(&root.join(name)).unwrap_or_default();
        !is_placeholder_text(remove_managed_blocks(&instructions).as_bytes())
    };
    // A new `AGENTS.md` would hide the fallback file, so the loader is inserted into that file.
    let fallback_name = fallback_names
        .unwrap_or_default()
        .into_iter()
        .find(|name| is_file_name(name) && has_instructions(name));
    let mut paths = match fallback_name {
        Some(name) if !has_instructions(AGENTS_FILE) && !is_created_by_user(root) => vec![name],
        _ => vec![AGENTS_FILE.to_owned()],
    };
    let override_name = "AGENTS.override.md";
    if root.join(override_name).metadata().is_ok_and(|metadata| metadata.len() > 0) {
        paths.push(override_name.to_owned());
    }
    // A teammate's Codex has the default limit, so a higher one does not count.
    let read_limit = configured_limit.unwrap_or(usize::MAX).min(CODEX_DEFAULT_READ_LIMIT);
    InstructionFiles { paths, read_limit }
}

/// Whether `AGENTS.md` exists and would remain if cct's loader were uninstalled.
fn is_created_by_user(root: &Path) -> bool {
    let Some(content) = fs::read_text(&root.join(AGENTS_FILE)) else { return false };
    let scan_result = scan::scan_blocks(content.as_bytes(), BlockFamily::Reviewer);
    scan_result.ok().and_then(|result| result.block).is_none_or(|block| block.marker.get_created_count() == 0)
}

/// A new `CLAUDE.md` would stop Claude Code from reading `AGENTS.md`; a rule file does not. rulesync
/// deletes rule files that it did not write, so with it the loader must be in its `CLAUDE.md`.
fn find_claude_file(root: &Path) -> &'static str {
    let rule_file = ".claude/rules/cct-review.md";
    let main_file = "CLAUDE.md";
    let main_path = root.join(main_file);
    let content = fs::read_text(&main_path).unwrap_or_default();
    let is_generated = detect_generator(root, &main_path, content.as_bytes()) == Some(Generator::Rulesync);
    if is_generated && !root.join(rule_file).exists() { main_file } else { rule_file }
}

/// Gemini's `context.fileName` setting is one name or a list of names.
fn find_gemini_file(context: &Context, root: &Path) -> String {
    let default_name = "GEMINI.md";
    let setting = [&root.join(".gemini"), &context.directories.gemini].into_iter().find_map(|directory| {
        let settings_json = fs::read_text(&directory.join("settings.json"))?;
        let document = Document::parse(settings_json, JsonDialect::WithComments).ok()?;
        document.root().pointer("/context/fileName").cloned()
    });
    let setting = setting.unwrap_or_default();
    let values = setting.as_array().map_or(std::slice::from_ref(&setting), Vec::as_slice);
    let names: Vec<&str> =
        values.iter().filter_map(|value| value.as_str()).filter(|name| is_file_name(name)).collect();
    let common_name = [AGENTS_FILE, default_name].into_iter().find(|name| names.contains(name));
    common_name.or(names.first().copied()).unwrap_or(default_name).to_owned()
}

fn is_file_name(name: &str) -> bool {
    text::is_safe_name(name.trim_prefix('.'))
}

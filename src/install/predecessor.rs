//! Recognising the files of Code Copilot Team, the bash project that cct replaces or runs beside.

use std::io::Read;
use std::path::Path;

use serde_json::Value;

use crate::context::variables;
use crate::text;

/// Its home directory since version 2.1, relative to the user's home.
pub const HOME_DIRECTORY: &str = ".cct";
/// Its earlier home directory, which is cct's default one.
pub const LEGACY_HOME_DIRECTORY: &str = ".code-copilot-team";
/// Both tools put this in the first line of `CODE_REVIEW.md`.
pub const RULES_MARKER: &str = "CCT-REVIEWER-MANAGED";
/// Part of the BEGIN marker of its loader block.
pub const BLOCK_MARKER: &str = "managed by setup-reviewer.sh";
/// The only text outside the block in an `AGENTS.md` that it created.
pub const INSTRUCTIONS_TITLE: &str = "# Agent Instructions";

/// SHA-256 of its unmodified `CODE_REVIEW.md` before version 2.0, in 2.0, and since 2.1.
const RULES_HASHES: [&str; 3] = [
    "ea5281e01ab33381183b0abfe6d2fa4646af9713fb429808d18681ff0196da88",
    "57c21814a516d905eabe3db7920dda31c71f3023cf06c020281c3ed10bbe6c4a",
    "192eaa0f9ba531692f6a2847053236f754bb1f27e1833c49996b4f7017013ba7",
];
const PROJECT_RULES_HASH: &str = "e34a5a2442955d30f05c73e623b4ffb2e093e55f0a8ff0b876be5e52248e98a2";
const MAX_SCRIPT_HEAD_BYTES: u64 = 8192;

pub fn is_unmodified_rules(content: &str) -> bool {
    RULES_HASHES.contains(&text::sha256(content).as_str())
}

pub fn is_project_rules_template(content: &str) -> bool {
    text::sha256(content) == PROJECT_RULES_HASH
}

/// Whether `path` is the bash script that it installs under the name `cct`.
pub fn is_cli_script(path: &Path) -> bool {
    if !path.is_file() {
        return false;
    }
    let mut leading_bytes = Vec::new();
    let read_result = std::fs::File::open(path)
        .and_then(|file| file.take(MAX_SCRIPT_HEAD_BYTES).read_to_end(&mut leading_bytes));
    if read_result.is_err() || !leading_bytes.starts_with(b"#!") {
        return false;
    }
    let is_signature =
        |line: &str| line.starts_with("# cct — installed by") || line.starts_with("CCT_REPO_DIR_DEFAULT=");
    text::normalize(&leading_bytes).lines().any(is_signature)
}

/// Whether a hook's `command` runs its gate, which cct's stop hook replaces.
pub fn is_stop_hook_command(command: &str) -> bool {
    command.contains("peer-review-on-stop.sh")
}

/// Whether a variable that it puts in Claude Code's `env` would override the launcher and `cct enable`.
pub fn is_overriding_variable(name: &str, value: &Value) -> bool {
    (name == variables::ENABLED && value != "true") || (name == variables::PROVIDER && value == "")
}

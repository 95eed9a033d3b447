//! Gemini CLI as a reviewer, without tools.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use super::launcher::{Launcher, get_cli_directory};
use super::output::CommandReply;
use crate::config::HostCli;
use crate::context::Context;
use crate::platform::fs;
use crate::platform::process::ProcessOutput;
use crate::usage::TokenCounts;

const REVIEW_ARGUMENTS: [&str; 6] = ["-e", "none", "--allowed-mcp-server-names", "none", "-o", "json"];
const DENY_ALL_POLICY: &str = "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 999\n";
const WORKSPACE_SETTINGS: &str = r#"{"hooksConfig":{"enabled":false},"skills":{"enabled":false}}"#;
/// Each of these selects an authentication method when the settings name none.
const LOGIN_VARIABLES: [&str; 6] = [
    "GEMINI_API_KEY",
    "GOOGLE_GENAI_USE_VERTEXAI",
    "GOOGLE_GENAI_USE_GCA",
    "GOOGLE_GEMINI_BASE_URL",
    "GEMINI_CLI_USE_COMPUTE_ADC",
    "CLOUD_SHELL",
];

pub(super) fn add_review_arguments(
    command: &mut Command,
    launcher: &Launcher,
    working_directory: &Path,
) -> Result<()> {
    let policy_path = launcher.scratch.join("deny.toml");
    fs_err::write(&policy_path, DENY_ALL_POLICY)?;
    let settings_directory = working_directory.join(".gemini");
    fs_err::create_dir(&settings_directory)?;
    fs_err::write(settings_directory.join("settings.json"), WORKSPACE_SETTINGS)?;
    // Without a `.env` here, Gemini loads one from a parent directory.
    fs_err::write(settings_directory.join(".env"), read_user_env_file(launcher.context)?)?;
    command.args(REVIEW_ARGUMENTS).arg("--policy").arg(policy_path).env("GEMINI_CLI_TRUST_WORKSPACE", "true");
    Ok(())
}

/// The file that may hold the user's login: `~/.gemini/.env`, else `~/.env`.
fn read_user_env_file(context: &Context) -> Result<Vec<u8>> {
    if let Some(bytes) = fs::read(&get_cli_directory(context, HostCli::Gemini).join(".env"))? {
        return Ok(bytes);
    }
    // `~/.env` can also be a directory, such as a Python environment.
    Ok(fs::read(&context.directories.home.join(".env")).unwrap_or_default().unwrap_or_default())
}

/// Gemini has no status command, so this looks for a configured authentication method.
pub(super) fn detect_login(context: &Context) -> Result<bool> {
    let env_file = crate::text::normalize(&read_user_env_file(context)?);
    let is_set = |name: &&str| {
        context.env.get(name).is_some()
            || env_file.lines().any(|line| line.trim_start().trim_prefix("export ").starts_with(name))
    };
    let settings =
        fs::read_text(&get_cli_directory(context, HostCli::Gemini).join("settings.json")).unwrap_or_default();
    let has_selected_method =
        ["\"selectedType\"", "\"selectedAuthType\""].iter().any(|key| settings.contains(key));
    Ok(has_selected_method || LOGIN_VARIABLES.iter().any(is_set))
}

pub(super) fn parse_output(output: &ProcessOutput) -> CommandReply {
    let json: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
    // After an API error stdout is empty, and stderr ends with the error object.
    let error_offset = output.stderr.rfind("\n{").unwrap_or(0);
    let stderr_json: Value = serde_json::from_str(&output.stderr[error_offset..]).unwrap_or_default();
    let error = json["error"]["message"].as_str().or(stderr_json["error"]["message"].as_str());
    let mut reply = CommandReply {
        text: json["response"].as_str().unwrap_or_default().to_owned(),
        error: error.map(str::to_owned),
        ..CommandReply::default()
    };
    if let Some(models) = json["stats"]["models"].as_object() {
        let sum_tokens = |field: &str| {
            models.values().filter_map(|model| model["tokens"][field].as_u64()).fold(0, u64::saturating_add)
        };
        reply.token_counts = TokenCounts {
            input: Some(sum_tokens("prompt")),
            output: Some(sum_tokens("candidates").saturating_add(sum_tokens("thoughts"))),
            cache_read: sum_tokens("cached"),
            ..TokenCounts::default()
        };
        // Gemini also lists the small model that routes the request.
        let main_model = models.iter().max_by_key(|(_, model)| model["tokens"]["total"].as_u64());
        reply.model = main_model.map(|(name, _)| name.clone());
    }
    reply
}

//! Claude Code as a reviewer.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Map, Value};

use super::launcher::{Launcher, get_cli_directory};
use super::output::{CommandReply, run_login_status};
use crate::config::HostCli;
use crate::context::Context;
use crate::platform::fs;
use crate::providers::wire::parse_anthropic_usage;
use crate::usage::TokenCounts;

const ISOLATION_ARGUMENTS: [&str; 5] =
    ["--safe-mode", "--restricted", "--setting-sources", "user", "--strict-mcp-config"];
const REVIEW_ARGUMENTS: [&str; 8] = [
    "-p",
    "--tools",
    "Read,Grep,Glob",
    "--permission-mode",
    "dontAsk",
    "--no-session-persistence",
    "--output-format",
    "json",
];
/// The user's settings that decide which service and model Claude reaches, and with what credentials.
const CONNECTION_SETTINGS: [&str; 12] = [
    "env",
    "apiKeyHelper",
    "proxyAuthHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "forceLoginMethod",
    "forceLoginOrgUUID",
    "forceLoginGatewayUrl",
    "model",
    "modelOverrides",
    "effortLevel",
];
/// Without it, an `@path` in the diff includes that file in the prompt.
const DISABLE_ATTACHMENTS: &str = "CLAUDE_CODE_DISABLE_ATTACHMENTS";

pub(super) fn add_review_arguments(
    command: &mut Command,
    launcher: &Launcher,
    schema: Option<&Value>,
) -> Result<()> {
    add_isolation_arguments(command, launcher.context, launcher.scratch)?;
    command.args(REVIEW_ARGUMENTS).env(DISABLE_ATTACHMENTS, "1");
    if let Some(schema) = schema {
        command.arg("--json-schema").arg(schema.to_string());
    }
    Ok(())
}

/// `--restricted` ignores the user's settings file, so its connection settings are passed in a private
/// copy. As a file, they keep keys out of the arguments.
fn add_isolation_arguments(command: &mut Command, context: &Context, scratch: &Path) -> Result<()> {
    let source = fs::read_text(&get_cli_directory(context, HostCli::Claude).join("settings.json"));
    // Claude itself ignores a settings file that is not strict JSON.
    let mut settings: Map<String, Value> =
        serde_json::from_str(&source.unwrap_or_default()).unwrap_or_default();
    settings.retain(|key, _| CONNECTION_SETTINGS.contains(&key.as_str()));
    if let Some(Value::Object(variables)) = settings.get_mut("env") {
        variables.retain(|name, _| name != DISABLE_ATTACHMENTS && !name.starts_with("CCT_"));
    }
    let settings_path = scratch.join("settings.json");
    fs_err::write(&settings_path, serde_json::to_vec(&settings)?)?;
    command.args(ISOLATION_ARGUMENTS).arg("--settings").arg(settings_path);
    Ok(())
}

pub(super) fn detect_login(
    context: &Context,
    command: &mut Command,
    scratch: &Path,
    timeout: Duration,
) -> Result<bool> {
    add_isolation_arguments(command, context, scratch)?;
    run_login_status(command.args(["auth", "status"]), timeout)
}

/// Reads the `result` message of `--output-format json`. With `verbose` set, it ends an array of messages.
pub(super) fn parse_envelope(stdout: &str) -> Option<CommandReply> {
    let json: Value = serde_json::from_str(stdout).ok()?;
    let messages = json.as_array().map_or(std::slice::from_ref(&json), Vec::as_slice);
    let envelope = messages.iter().rfind(|message| message["type"] == "result")?;
    let result_text = envelope["result"].as_str().unwrap_or_default();
    let mut reply = CommandReply {
        text: result_text.to_owned(),
        error: None,
        model: find_main_model(envelope),
        token_counts: TokenCounts {
            cost_usd: envelope["total_cost_usd"].as_f64(),
            ..parse_anthropic_usage(&envelope["usage"])
        },
    };
    if envelope["is_error"] == true {
        let message = if result_text.is_empty() {
            envelope["subtype"].as_str().unwrap_or_default()
        } else {
            result_text
        };
        reply.error = Some(message.to_owned());
    } else if envelope["structured_output"].is_object() {
        reply.text = envelope["structured_output"].to_string();
    }
    Some(reply)
}

/// Claude also lists a small model that it uses for side tasks.
fn find_main_model(envelope: &Value) -> Option<String> {
    let usage_by_model = envelope["modelUsage"].as_object()?;
    let (name, _) = usage_by_model.iter().max_by_key(|(_, usage)| usage["outputTokens"].as_u64())?;
    Some(name.clone())
}

//! Codex as a reviewer.
//!
//! Codex loads the user's own `config.toml`, so it connects as `codex exec` does and no credential is
//! copied into an argument. The flags turn off everything in that file that runs a program or widens
//! the sandbox.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::Value;
use toml_edit::InlineTable;

use super::launcher::{Launcher, get_cli_directory};
use super::output::{CommandReply, run_login_status};
use crate::config::HostCli;
use crate::context::Context;
use crate::platform::fs;
use crate::platform::path::display_path;

use crate::usage::TokenCounts;

const REVIEW_ARGUMENTS: [&str; 9] = [
    "exec",
    "--ephemeral",
    "--ignore-rules",
    "--disable",
    "hooks",
    "--sandbox",
    "read-only",
    "--skip-git-repo-check",
    "--json",
];
const CONFIG_OVERRIDES: [&str; 11] = [
    "approval_policy=\"never\"",
    "web_search=\"disabled\"",
    "notify=[]",
    "project_doc_max_bytes=0",
    // No parent of the working directory counts as a project, whose own configuration would load.
    "project_root_markers=[]",
    "skills.include_instructions=false",
    "analytics.enabled=false",
    "features.plugins=false",
    "features.apps=false",
    "features.memories=false",
    "features.multi_agent=false",
];

pub(super) fn add_review_arguments(
    command: &mut Command,
    launcher: &Launcher,
    schema: Option<&Value>,
) -> Result<()> {
    command.args(REVIEW_ARGUMENTS);
    for setting in CONFIG_OVERRIDES {
        command.args(["-c", setting]);
    }
    if let Some(servers) = read_config(launcher.context)?["mcp_servers"].as_object() {
        let disabled_server = InlineTable::from_iter([("enabled", false)]);
        let overrides: InlineTable =
            servers.keys().map(|name| (name.as_str(), disabled_server.clone())).collect();
        command.args(["-c", &format!("mcp_servers={overrides}")]);
    }
    if let Some(schema) = schema {
        let schema_path = launcher.scratch.join("schema.json");
        fs_err::write(&schema_path, schema.to_string())?;
        command.arg("--output-schema").arg(schema_path);
    }
    command.arg("-");
    Ok(())
}

/// Fails on invalid TOML, because the MCP servers in it could not be turned off.
fn read_config(context: &Context) -> Result<Value> {
    let path = get_cli_directory(context, HostCli::Codex).join("config.toml");
    let source = crate::text::normalize(&fs::read(&path)?.unwrap_or_default());
    let Ok(config) = toml_edit::de::from_str(&source) else {
        // The parser's message quotes the line, which may hold a token.
        bail!("`{}` is not valid TOML", display_path(&path));
    };
    Ok(config)
}

/// `codex login status` reports only a stored OpenAI login, so the other forms are checked first.
pub(super) fn detect_login(context: &Context, command: &mut Command, timeout: Duration) -> Result<bool> {
    let config = read_config(context)?;
    let provider_id = config["model_provider"].as_str().unwrap_or("openai");
    let model_provider = &config["model_providers"][provider_id];
    if let Some(variable) = model_provider["env_key"].as_str() {
        if context.env.get(variable).is_none() {
            bail!(
                "Codex reads its key from the variable `{}`, which is not set",
                crate::text::to_single_line(variable)
            );
        }
        return Ok(true);
    }
    let uses_openai_login = provider_id == "openai" || model_provider["requires_openai_auth"] == true;
    let has_token =
        model_provider["experimental_bearer_token"].is_string() || context.env.get("CODEX_API_KEY").is_some();
    if !uses_openai_login || has_token {
        return Ok(true);
    }
    run_login_status(command.args(["login", "status"]), timeout)
}

pub(super) fn parse_events(stdout: &str, launcher: &Launcher) -> CommandReply {
    let mut reply = CommandReply::default();
    for line in stdout.lines() {
        let Ok(event) = serde_json::from_str::<Value>(line) else { continue };
        match event["type"].as_str() {
            Some("item.completed") if event["item"]["type"] == "agent_message" => {
                event["item"]["text"].as_str().unwrap_or_default().clone_into(&mut reply.text);
            }
            Some("turn.completed") => {
                let usage = &event["usage"];
                reply.token_counts = TokenCounts {
                    input: usage["input_tokens"].as_u64(),
                    output: usage["output_tokens"].as_u64(),
                    cache_read: usage["cached_input_tokens"].as_u64().unwrap_or(0),
                    cache_write: usage["cache_write_input_tokens"].as_u64().unwrap_or(0),
                    cost_usd: None,
                };
            }
            Some("turn.failed") => {
                reply.error = Some(event["error"]["message"].as_str().unwrap_or_default().into());
            }
            _ => {}
        }
    }
    // The events do not name the model.
    if launcher.provider.entry.model.is_none()
        && let Ok(config) = read_config(launcher.context)
    {
        reply.model = config["model"].as_str().map(str::to_owned);
    }
    reply
}

//! Claude Code, Codex and Gemini CLI as reviewers of an untrusted repository.
//!
//! Each connects with the user's own login. No hook, MCP server, setting, skill or instruction file of
//! the snapshot takes effect. The user's hooks are disabled too, so cct's stop hook cannot start a review
//! inside a review. Tested with Claude Code 2.1.361, Codex 0.183.0 and Gemini CLI 0.74.1.

use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use super::launcher::{Launcher, configure_environment, get_cli_directory};
use super::output::CommandReply;
use super::{claude, codex, gemini, shell};
use crate::config::{HostCli, Provider};
use crate::context::Context;
use crate::platform::process::{self, ProcessOutput, ScratchDir};
use crate::providers::model::ProviderError;

pub(super) fn run_review(
    launcher: &Launcher,
    cli: HostCli,
    mut prompt: String,
    schema: Option<&Value>,
) -> anyhow::Result<(ProcessOutput, CommandReply)> {
    let program = shell::find_program(launcher.context, cli.as_str())?;
    // The sandbox makes the directory writable only if it exists.
    fs_err::create_dir_all(get_cli_directory(launcher.context, cli))?;
    // Codex and Gemini load skills and instructions from their working directory, whatever their flags.
    let empty_directory = launcher.scratch.join("empty");
    fs_err::create_dir(&empty_directory)?;
    let working_directory = if cli == HostCli::Claude { &launcher.paths.snapshot } else { &empty_directory };
    let mut command = launcher.build_command(&program, working_directory);
    match cli {
        HostCli::Claude => claude::add_review_arguments(&mut command, launcher, schema)?,
        HostCli::Codex => {
            codex::add_review_arguments(&mut command, launcher, schema)?;
            prompt += &format!(
                "\nA read-only copy of the changed project is in {}.\n",
                launcher.paths.snapshot.display()
            );
        }
        HostCli::Gemini => gemini::add_review_arguments(&mut command, launcher, &empty_directory)?,
    }
    if let Some(model) = &launcher.provider.entry.model {
        command.arg(format!("--model={model}"));
    }
    let output = process::run(&mut command, prompt.into_bytes(), launcher.provider.timeout())?;
    let reply = match cli {
        HostCli::Claude => claude::parse_envelope(&output.stdout).unwrap_or_default(),
        HostCli::Codex => codex::parse_events(&output.stdout, launcher),
        HostCli::Gemini => gemini::parse_output(&output),
    };
    Ok((output, reply))
}

/// Fails if the CLI is logged out. It does not prove that the service still accepts the login.
pub fn check_login(
    context: &Context,
    provider: &Provider,
    cli: HostCli,
    timeout: Duration,
) -> Result<(), ProviderError> {
    let scratch = ScratchDir::new().map_err(ProviderError::from_cause)?;
    let mut command = Command::new(shell::find_program(context, cli.as_str())?);
    configure_environment(&mut command, context, provider, scratch.path());
    let login_result = match cli {
        HostCli::Claude => claude::detect_login(context, &mut command, scratch.path(), timeout),
        HostCli::Codex => codex::detect_login(context, &mut command, timeout),
        HostCli::Gemini => gemini::detect_login(context),
    };
    let login_command = match cli {
        HostCli::Claude => "claude auth login",
        HostCli::Codex => "codex login",
        HostCli::Gemini => "gemini",
    };
    if login_result.map_err(ProviderError::from_cause)? {
        return Ok(());
    }
    Err(ProviderError::Unavailable(format!(
        "the `{cli}` CLI is not logged in; log in with `{login_command}`"
    )))
}

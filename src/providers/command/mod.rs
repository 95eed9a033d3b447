//! Reviewers that are processes: a user's command line, or a host's CLI.

mod claude;
mod codex;
mod gemini;
pub(super) mod host_cli;
mod launcher;
mod output;
pub(super) mod shell;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use self::launcher::Launcher;

use self::output::{CommandReply, check_termination};
use super::messages::format_excerpt;
use super::model::{
    AssistantTurn, ChatModel, ChatRequest, Isolation, ProviderError, RawTurn, StopReason, StreamProgress,
};
use crate::config::{HostCli, Provider};
use crate::context::{Context, variables};
use crate::platform::process::{self, ProcessOutput, ScratchDir};
use crate::platform::sandbox::SandboxPaths;
use crate::usage::Usage;

const REQUEST_PLACEHOLDER: &str = "{review_request}";
const MODEL_PLACEHOLDER: &str = "{model}";
const COST_FILE_VARIABLE: &str = "CCT_REVIEW_COST_FILE";
const MODEL_FILE_VARIABLE: &str = "CCT_REVIEW_MODEL_FILE";
const MAX_REPORT_BYTES: u64 = 4096;

#[derive(Clone, Copy)]
pub(super) enum ReviewerCommand<'a> {
    Shell(&'a str),
    HostCli(HostCli),
}

pub(super) struct CommandModel<'a> {
    context: &'a Context,
    provider: &'a Provider,
    reviewer: ReviewerCommand<'a>,
    sandbox_paths: Option<&'a SandboxPaths>,
}

impl<'a> CommandModel<'a> {
    pub(super) fn new(
        context: &'a Context,
        provider: &'a Provider,
        reviewer: ReviewerCommand<'a>,
        sandbox_paths: Option<&'a SandboxPaths>,
    ) -> Self {
        Self { context, provider, reviewer, sandbox_paths }
    }

    fn run_reviewer(
        &self,
        prompt: String,
        schema: Option<&Value>,
    ) -> anyhow::Result<(ProcessOutput, CommandReply)> {
        let paths =
            self.sandbox_paths.ok_or_else(|| anyhow::anyhow!("a command reviewer needs a snapshot"))?;
        let scratch = ScratchDir::new()?;
        let launcher =
            Launcher { context: self.context, provider: self.provider, paths, scratch: scratch.path() };
        match self.reviewer {
            ReviewerCommand::Shell(command_line) => run_shell_reviewer(&launcher, command_line, prompt),
            ReviewerCommand::HostCli(cli) => host_cli::run_review(&launcher, cli, prompt, schema),
        }
    }
}

impl ChatModel for CommandModel<'_> {
    fn send_request(
        &self,
        request: &ChatRequest,
        usage: &mut Usage,
        _on_progress: &dyn Fn(StreamProgress),
    ) -> Result<AssistantTurn, ProviderError> {
        let prompt = request.list_input_texts().join("\n");
        let request_bytes = prompt.len();
        let started_at = Instant::now();
        let (output, reply) = self.run_reviewer(prompt, request.schema).map_err(ProviderError::from_cause)?;
        *usage += self.provider.compute_usage(reply.token_counts);
        let termination_result = check_termination(&output, self.provider.timeout(), reply.error.as_deref());
        tracing::debug!(
            provider = self.provider.name,
            request_bytes,
            output_bytes = reply.text.len(),
            elapsed_ms = started_at.elapsed().as_millis(),
            is_complete = termination_result.is_ok(),
            isolation = %self.isolation(),
            "ran a command reviewer"
        );
        termination_result?;
        if reply.text.trim().is_empty() {
            return Err(ProviderError::empty_reply());
        }
        Ok(AssistantTurn {
            text: reply.text,
            tool_calls: Vec::new(),
            stop_reason: StopReason::EndTurn,
            model: reply.model.as_deref().map(format_excerpt).filter(|model| !model.is_empty()),
            raw: RawTurn::default(),
        })
    }

    fn context_tokens(&self) -> u32 {
        self.provider.context_tokens()
    }

    fn max_request_bytes(&self) -> usize {
        self.provider.max_request_bytes()
    }

    fn supports_tools(&self) -> bool {
        false
    }

    fn isolation(&self) -> Isolation {
        launcher::detect_isolation(self.provider)
    }
}

fn run_shell_reviewer(
    launcher: &Launcher,
    command_line: &str,
    prompt: String,
) -> anyhow::Result<(ProcessOutput, CommandReply)> {
    let request_path = launcher.scratch.join("request.md");
    let cost_path = launcher.scratch.join("cost.json");
    let model_path = launcher.scratch.join("model.txt");
    fs_err::write(&request_path, &prompt)?;
    let script = shell::fill_placeholders(
        command_line,
        &[
            (REQUEST_PLACEHOLDER, &request_path.to_string_lossy()),
            (MODEL_PLACEHOLDER, launcher.provider.model()),
        ],
    );
    let mut command = launcher.build_command(&shell::find_shell(launcher.context), &launcher.paths.snapshot);
    command.args(["-c", &script]).env(COST_FILE_VARIABLE, &cost_path).env(MODEL_FILE_VARIABLE, &model_path);
    let stdin_bytes =
        if command_line.contains(REQUEST_PLACEHOLDER) { Vec::new() } else { prompt.into_bytes() };
    let output = process::run(&mut command, stdin_bytes, launcher.provider.timeout())?;
    // The predecessor's seeded command prints Claude's JSON envelope.
    let mut reply = claude::parse_envelope(&output.stdout)
        .unwrap_or_else(|| CommandReply { text: output.stdout.clone(), ..CommandReply::default() });
    if let Some(text) = read_report(&cost_path)
        && let Ok(report) = serde_json::from_str::<Value>(&text)
    {
        reply.token_counts.cost_usd = report["total_cost_usd"].as_f64();
    }
    if let Some(text) = read_report(&model_path) {
        reply.model = text.lines().next().map(str::to_owned);
    }
    Ok((output, reply))
}

/// Reads a small file that the reviewer wrote. A link could point to a file that its sandbox hides.
fn read_report(path: &Path) -> Option<String> {
    let metadata = path.symlink_metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_REPORT_BYTES {
        return None;
    }
    Some(crate::text::normalize(&std::fs::read(path).ok()?))
}

/// A healthcheck reads nothing of the change, so it runs without a sandbox.
pub(super) fn run_healthcheck(
    context: &Context,
    provider: &Provider,
    command_line: &str,
    timeout: Duration,
) -> Result<(), ProviderError> {
    let script = shell::fill_placeholders(command_line, &[(MODEL_PLACEHOLDER, provider.model())]);
    let mut command = Command::new(shell::find_shell(context));
    command.args(["-c", &script]).env(variables::READ_ONLY, "true");
    let output = process::run(&mut command, Vec::new(), timeout).map_err(ProviderError::from_cause)?;
    check_termination(&output, timeout, None)
}

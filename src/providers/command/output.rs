//! What a reviewer's process returned.

use std::process::Command;
use std::time::Duration;

use anyhow::Context;

use crate::platform::process::{self, MAX_OUTPUT_BYTES, ProcessOutput, Termination};
use crate::providers::messages::{format_excerpt, is_context_overflow};
use crate::providers::model::ProviderError;
use crate::usage::TokenCounts;

const ERROR_LINE_COUNT: usize = 3;

#[derive(Debug, Default)]
pub struct CommandReply {
    pub text: String,
    /// The failure that the program reported in its structured output.
    pub error: Option<String>,
    pub model: Option<String>,
    pub token_counts: TokenCounts,
}

/// Fails unless the process exited with status 0 and there is no `reported_error`.
pub(super) fn check_termination(
    output: &ProcessOutput,
    timeout: Duration,
    reported_error: Option<&str>,
) -> Result<(), ProviderError> {
    let status = match output.termination {
        Termination::Exited(status) if status.success() && reported_error.is_none() => return Ok(()),
        Termination::Exited(status) => status,
        Termination::TimedOut => {
            return Err(ProviderError::Unavailable(format!("it timed out after {} s", timeout.as_secs())));
        }
        Termination::OutputLimitExceeded => {
            return Err(ProviderError::Unavailable(format!(
                "it wrote more than {} MiB",
                MAX_OUTPUT_BYTES >> 20
            )));
        }
    };
    let details = reported_error.map_or_else(|| extract_last_lines(output), str::to_owned);
    let mut message = format!("it ended with {}", status.to_string().replace(": ", " "));
    if !details.is_empty() {
        message += &format!(": {}", format_excerpt(&details));
    }
    if ["Read-only file system", "EROFS"].iter().any(|marker| output.stderr.contains(marker)) {
        message += " (to let it write there, add the path to `writable_paths`)";
    }
    if is_context_overflow(&details) {
        return Err(ProviderError::ContextOverflow(message));
    }
    Err(ProviderError::Unavailable(message))
}

/// Runs a CLI's status command, which exits with 0 if the CLI is logged in and with 1 if it is not.
pub(super) fn run_login_status(command: &mut Command, timeout: Duration) -> anyhow::Result<bool> {
    let output = process::run(command, Vec::new(), timeout)?;
    if matches!(output.termination, Termination::Exited(status) if status.code() == Some(1)) {
        return Ok(false);
    }
    check_termination(&output, timeout, None).context("the CLI did not report its login")?;
    Ok(true)
}

fn extract_last_lines(output: &ProcessOutput) -> String {
    let stream = if output.stderr.trim().is_empty() { &output.stdout } else { &output.stderr };
    let lines: Vec<&str> = stream.trim_end().lines().collect();
    lines[lines.len().saturating_sub(ERROR_LINE_COUNT)..].join("\n")
}

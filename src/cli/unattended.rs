//! The output of `cct launch --unattended`.

use anyhow::Result;

use super::review::select_exit_code;
use super::ui;
use crate::artifact::Conclusion;
use crate::context::Context;
use crate::error::Exit;
use crate::output::gate::{Audience, render_round};
use crate::output::terminal;
use crate::review::ReviewResult;
use crate::workflow::Project;
use crate::workflow::caller::Caller;
use crate::workflow::gate::GateStatus;
use crate::workflow::submit::{Submission, submit};
use crate::workflow::unattended::{self, Frontend, RunOutcome, UnattendedRun};

struct TerminalFrontend;

impl Frontend for TerminalFrontend {
    fn submit(&self, project: Project, caller: &Caller, submission: &Submission) -> Result<ReviewResult> {
        let result = ui::run_with_progress(|progress| submit(project, caller, submission, progress))?;
        ui::print_stderr_line(format!("cct: {}", terminal::format_headline(&result)));
        Ok(result)
    }

    fn format_feedback(&self, result: &ReviewResult) -> String {
        anstream::adapter::strip_str(&render_round(result, Audience::Agent { decision_host: None }))
            .to_string()
    }
}

/// `context.env` holds the session's settings, and becomes the host's environment.
pub fn execute_unattended_run(context: &Context, run: &UnattendedRun) -> Result<Exit> {
    match unattended::run_unattended(context, run, &TerminalFrontend)? {
        RunOutcome::Round(result) => {
            ui::print_text(render_round(&result, Audience::User))?;
            Ok(select_exit_code(&result))
        }
        RunOutcome::Gate { status, conclusion } => {
            let label = conclusion.map_or_else(|| status.to_string(), |conclusion| conclusion.to_string());
            ui::print_line(format!(
                "{label}: {}\n\nNext: {}.",
                status.describe_cause(),
                status.describe_next_step(None)
            ))?;
            Ok(match status {
                GateStatus::Tripped(_) => Exit::Breaker,
                _ => Exit::ok_if(status.is_open() && conclusion != Some(Conclusion::Bypass)),
            })
        }
    }
}

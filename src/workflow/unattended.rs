//! An unattended run: the host works, cct reviews, and the findings are sent back to the host.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::caller::Caller;
use super::gate::GateStatus;
use super::hooks;
use super::options::ReviewOptions;
use super::session::SessionStatus;
use super::state::ReviewLoop;
use super::submit::Submission;
use super::work::{Work, list_edited_paths};
use super::workspace::{AccessMode, AuthorshipHint, Project, Workspace};
use crate::artifact::Conclusion;
use crate::context::{Context, Host};
use crate::error::Exit;
use crate::hook_protocol::{HookEvent, HookInput, PromptOrigin};
use crate::platform::process::{self, Termination};
use crate::review::{BreakerKind, Phase, ReviewResult, Verdict};

/// How long to wait for a round that the agent left running.
const ROUND_TIMEOUT: Duration = Duration::from_hours(1);

/// A headless host that reads its prompt from stdin.
pub struct UnattendedRun {
    pub host: Host,
    pub program: PathBuf,
    /// The host's headless flags and the user's own arguments.
    pub arguments: Vec<OsString>,
    pub directory: PathBuf,
    pub task: String,
    /// The limit for each run of the host.
    pub timeout: Duration,
}

/// What the command layer does for a run: it shows progress and renders results.
pub trait Frontend {
    fn submit(&self, project: Project, caller: &Caller, submission: &Submission) -> Result<ReviewResult>;
    /// The text of `result` that the agent receives with its next prompt.
    fn format_feedback(&self, result: &ReviewResult) -> String;
}

pub enum RunOutcome {
    /// The gate reached a final status. `conclusion` is set if the agent completed a phase.
    Gate { status: GateStatus, conclusion: Option<Conclusion> },
    /// cct's own submit ended the run.
    Round(Box<ReviewResult>),
}

struct GateSnapshot {
    status: GateStatus,
    build_loop: Option<ReviewLoop>,
    completed_loop_id: Option<String>,
    completed_conclusion: Option<Conclusion>,
    /// Whether the loop's last round read the work as it is now.
    is_result_current: bool,
}

impl GateSnapshot {
    fn format_progress_key(&self) -> Option<String> {
        self.build_loop.as_ref().map(ReviewLoop::format_progress_key)
    }

    fn has_findings(&self) -> bool {
        matches!(self.status, GateStatus::Failed { .. } | GateStatus::Inconclusive { .. })
    }

    /// Whether only the user can continue. After an outage the run tries the reviewer again.
    fn is_user_action_required(&self) -> bool {
        match &self.status {
            GateStatus::Tripped(breaker) => breaker.kind != BreakerKind::ProviderUnavailable,
            status => matches!(status, GateStatus::Rejected),
        }
    }
}

struct UnattendedRunner<'a> {
    context: &'a Context,
    run: &'a UnattendedRun,
    session_id: String,
}

/// `context.env` holds the session's settings, and becomes the host's environment.
pub fn run_unattended(
    context: &Context,
    run: &UnattendedRun,
    frontend: &impl Frontend,
) -> Result<RunOutcome> {
    let runner = UnattendedRunner { context, run, session_id: format!("unattended-{}", std::process::id()) };
    // As the hooks would, since a host may not run them.
    runner.send_hook_event(HookEvent::SessionStart { is_continuation: false })?;
    runner.send_hook_event(HookEvent::Prompt { text: run.task.clone(), origin: PromptOrigin::User })?;
    let outcome = runner.run_until_final(frontend);
    runner.end_session()?;
    outcome
}

impl UnattendedRunner<'_> {
    fn run_until_final(&self, frontend: &impl Frontend) -> Result<RunOutcome> {
        let mut gate_before = self.capture_gate_snapshot()?;
        while !gate_before.is_user_action_required() {
            let mut prompt = self.run.task.clone();
            if let Some(result) = gate_before.build_loop.as_ref().and_then(ReviewLoop::last_result)
                && gate_before.has_findings()
            {
                prompt.push_str("\n\nThe work so far is in the working tree. The result of its review:\n\n");
                prompt.push_str(&frontend.format_feedback(result));
            }
            self.run_host(prompt)?;

            let gate_after = self.capture_gate_snapshot()?;
            let has_completed = gate_after.completed_loop_id != gate_before.completed_loop_id;
            match gate_after.status {
                GateStatus::Completed if has_completed => {
                    return Ok(RunOutcome::Gate {
                        status: gate_after.status,
                        conclusion: gate_after.completed_conclusion,
                    });
                }
                GateStatus::Passed | GateStatus::Approved => {
                    return Ok(RunOutcome::Gate { status: gate_after.status, conclusion: None });
                }
                _ => {}
            }
            let was_submitted = gate_after.has_findings()
                && gate_after.is_result_current
                && gate_after.format_progress_key() != gate_before.format_progress_key();
            if was_submitted || gate_after.is_user_action_required() {
                gate_before = gate_after;
                continue;
            }
            let submission =
                Submission { options: ReviewOptions::default(), feature_id: None, phase: Phase::Build };
            let project = self.open_project()?;
            let caller = self.identify_caller(&project)?;
            let result = frontend.submit(project, &caller, &submission)?;
            if result.verdict == Verdict::Pass || result.breaker.is_some() {
                return Ok(RunOutcome::Round(Box::new(result)));
            }
            gate_before = self.capture_gate_snapshot()?;
        }
        Ok(RunOutcome::Gate { status: gate_before.status, conclusion: None })
    }

    fn send_hook_event(&self, event: HookEvent) -> Result<()> {
        let input = HookInput {
            session_id: Some(self.session_id.clone()),
            directories: vec![self.run.directory.clone()],
            transcript_path: None,
            model: None,
            event,
        };
        hooks::handle_event(self.context, self.run.host, &input).map(drop)
    }

    fn open_project(&self) -> Result<Project<'_>> {
        Project::open(self.context, &self.run.directory)
    }

    fn identify_caller(&self, project: &Project) -> Result<Caller> {
        let session = project.store.read_session(self.run.host.name, &self.session_id);
        Caller::for_session(self.context, self.run.host, session.context("the session's record was deleted")?)
    }

    /// Attributes the last commits to this session, and no later ones.
    fn end_session(&self) -> Result<()> {
        self.capture_gate_snapshot()?;
        let project = self.open_project()?;
        let Some(mut session) = self.identify_caller(&project)?.session else { return Ok(()) };
        session.status = SessionStatus::Idle;
        project.store.write_session(&session)
    }

    fn capture_gate_snapshot(&self) -> Result<GateSnapshot> {
        let project = self.open_project()?;
        let caller = self.identify_caller(&project)?;
        let lock = project.try_lock_rounds(ROUND_TIMEOUT)?;
        let workspace = Workspace::load(project, AuthorshipHint::for_query(&caller), AccessMode::ReadWrite)?;
        let work = Work::locate(&workspace, &caller.settings, None)?;
        let is_result_current = match (&work.changeset, &work.build_loop) {
            (Ok(changeset), Some(open_loop)) => list_edited_paths(changeset, open_loop)?.is_empty(),
            _ => false,
        };
        Ok(GateSnapshot {
            status: work.evaluate_status(&workspace, lock.is_some()),
            completed_conclusion: work.completed_phase.as_ref().map(|phase| phase.conclusion),
            completed_loop_id: work.completed_phase.map(|phase| phase.loop_id),
            build_loop: work.build_loop,
            is_result_current,
        })
    }

    /// The host's output is redirected to stderr, since stdout is for the verdict.
    fn run_host(&self, prompt: String) -> Result<()> {
        let UnattendedRun { host, program, arguments, directory, timeout, .. } = self.run;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(directory).env_clear().envs(self.context.env.iter());
        let termination = process::run_with_visible_output(&mut command, prompt.into_bytes(), *timeout)
            .with_context(|| format!("cannot start `{}`", host.name))?;
        match termination {
            Termination::Exited(status) if status.success() => Ok(()),
            Termination::Exited(status) => Err(Exit::Failed.error(
                format!("{} ended with {status}", host.title),
                "fix the error that it reported above; the same command resumes the run",
            )),
            _ => Err(Exit::Failed.error(
                format!("{} was stopped at its time limit of {} s", host.title, timeout.as_secs()),
                "raise `--unattended-timeout`; the same command resumes the run",
            )),
        }
    }
}

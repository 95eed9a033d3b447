//! The stop hook: it gathers the inputs of `decide_stop`, and records and formats the decision.

use std::time::Duration;

use anyhow::Result;

use super::HookCall;
use crate::artifact::Conclusion;
use crate::context::variables;
use crate::hook_protocol::{HookResponse, MESSAGE_PREFIX, STOP_TIMEOUT_SEC};
use crate::platform::lock::Lock;
use crate::text::pluralize;
use crate::workflow::gate::GateStatus;
use crate::workflow::messages::{format_blocking_findings, format_decide_command};
use crate::workflow::publish;
use crate::workflow::session::{LoopReference, SessionStatus, collect_uncommitted_files};
use crate::workflow::state::ReviewLoop;
use crate::workflow::stop::{Involvement, StopDecision, StopInputs, decide_stop, ends_with_question};
use crate::workflow::store::Store;
use crate::workflow::work::{Work, build_location};
use crate::workflow::workspace::{AccessMode, AuthorshipHint, Project, Workspace};

/// Leaves the hook time to respond before the host ends it.
const ROUND_TIMEOUT: Duration = Duration::from_secs(STOP_TIMEOUT_SEC - 20);

/// The gate of one worktree, and this session's involvement in it.
struct GateEvaluation {
    status: GateStatus,
    review_loop: Option<ReviewLoop>,
    /// Also true if the loop is damaged.
    has_open_loop: bool,
    involvement: Involvement,
}

impl<'a> HookCall<'a> {
    pub(super) fn handle_stop(mut self, is_repeat: bool, last_message: Option<&str>) -> Result<HookResponse> {
        let is_bypassed = match &self.session.settings {
            Some(settings) => settings.is_bypassed,
            None => self.project.context.env.is_true(variables::BYPASS),
        };
        if is_bypassed {
            let message = "review is bypassed by `CCT_PEER_BYPASS`. `cct phase complete` records that, and \
                           `cct verify` rejects it.";
            return Ok(notify_user(message));
        }
        let mut evaluation = self.evaluate_gate_or_fail_closed(self.project.clone())?;
        if !evaluation.status.is_stop_blocked()
            && let Some(project) = self.open_worktree_of_held_loop(&evaluation)
        {
            let other_evaluation = self.evaluate_gate_or_fail_closed(project)?;
            if other_evaluation.status.is_stop_blocked() {
                evaluation = other_evaluation;
            }
        }

        let progress_key = match &evaluation.review_loop {
            Some(review_loop) => review_loop.format_progress_key(),
            None => format!("turn {}", self.session.turn.number),
        };
        let inputs = StopInputs {
            status: &evaluation.status,
            has_open_loop: evaluation.has_open_loop,
            enforcement: self.session.mode.enforcement,
            involvement: evaluation.involvement,
            block_count: self.session.read_block_count(&progress_key),
            has_trailing_question: last_message.is_some_and(ends_with_question),
        };
        let mut decision = decide_stop(&inputs);
        tracing::debug!(?decision, status = %inputs.status, involvement = ?inputs.involvement, inputs.block_count, inputs.has_trailing_question, "decided the stop");
        if decision == StopDecision::Block {
            self.session.record_block(&progress_key);
            // A count that cannot be stored would never reach its bound.
            if self.save_session().is_ok() || !is_repeat {
                return Ok(self.build_block_response(&evaluation));
            }
            decision = StopDecision::Release;
        }
        let response = self.build_allow_response(decision, &evaluation, &progress_key);
        self.session.status = SessionStatus::Idle;
        if let Err(error) = self.save_session() {
            tracing::debug!("cannot store the session: {error:#}");
        }
        Ok(response)
    }

    /// The agent may have submitted in another worktree than the one that the host reports.
    fn open_worktree_of_held_loop(&self, evaluation: &GateEvaluation) -> Option<Project<'a>> {
        let loop_reference = self.session.held_loop.as_ref()?;
        let is_evaluated =
            evaluation.review_loop.as_ref().is_some_and(|open_loop| open_loop.id() == loop_reference.loop_id);
        if is_evaluated || loop_reference.worktree_root == self.project.repository.root {
            return None;
        }
        Store::locate(&loop_reference.worktree_root)
            .filter(|store| store.has_open_loop(&loop_reference.loop_id))?;
        Project::open(self.project.context, &loop_reference.worktree_root).ok()
    }

    /// If the session holds a loop, a gate that cannot be evaluated is shut.
    fn evaluate_gate_or_fail_closed(&mut self, project: Project) -> Result<GateEvaluation> {
        let held_loop = self
            .session
            .held_loop
            .as_ref()
            .and_then(|loop_reference| project.store.read_open_loop(&loop_reference.loop_id));
        match self.evaluate_worktree(project, held_loop.is_some()) {
            Err(error) if held_loop.is_some() => Ok(GateEvaluation {
                status: GateStatus::Unreadable(crate::error::format_with_hint(&error)),
                review_loop: held_loop,
                has_open_loop: true,
                involvement: Involvement::Responsible,
            }),
            other => other,
        }
    }

    fn evaluate_worktree(&mut self, project: Project, holds_loop: bool) -> Result<GateEvaluation> {
        let is_possible_submitter = holds_loop || project.has_running_loop_of_unknown_session();
        let lock =
            project.try_lock_rounds(if is_possible_submitter { ROUND_TIMEOUT } else { Duration::ZERO })?;
        let workspace =
            Workspace::load(project, AuthorshipHint::Agent(&self.session), AccessMode::ReadWrite)?;
        let work = Work::locate(&workspace, &self.session.settings.clone().unwrap_or_default(), None)?;
        let status = work.evaluate_status(&workspace, lock.is_some());
        if matches!(status, GateStatus::Completed) {
            let passed_loop = self
                .release_closed_loop(&workspace.store)
                .filter(|closed| closed.conclusion() == Conclusion::Pass);
            let involvement =
                if passed_loop.is_some() { Involvement::Responsible } else { Involvement::Uninvolved };
            return Ok(GateEvaluation {
                status,
                review_loop: passed_loop,
                has_open_loop: false,
                involvement,
            });
        }
        let has_changed_work = !status.is_open() && self.record_changes(&workspace, &work, &status)?;

        let is_holder = match (&self.session.held_loop, &work.build_loop) {
            (Some(loop_reference), Some(open_loop)) => loop_reference.loop_id == open_loop.id(),
            // A damaged loop cannot be identified.
            (Some(_), None) => workspace.damage.is_some(),
            (None, _) => false,
        };
        let involvement = match &work.build_loop {
            _ if is_holder || has_changed_work => Involvement::Responsible,
            Some(open_loop) if !open_loop.task().has_known_submitter || !self.has_session_id => {
                Involvement::Possible
            }
            _ => Involvement::Uninvolved,
        };
        if let Some(open_loop) = work.build_loop.as_ref().filter(|_| has_changed_work) {
            let worktree_root = workspace.repository.root.clone();
            self.session.held_loop =
                Some(LoopReference { loop_id: open_loop.id().to_owned(), worktree_root });
        }
        if let (Some(open_loop), Some(lock)) = (&work.build_loop, &lock)
            && !matches!(status, GateStatus::Running)
        {
            update_loop(&workspace, &work, open_loop.clone(), involvement, lock)?;
        }
        publish::refresh_summary(&workspace, &work, &status);
        let has_open_loop = is_holder || work.build_loop.is_some();
        Ok(GateEvaluation { status, review_loop: work.build_loop, has_open_loop, involvement })
    }

    /// The session's loop, if its phase has been completed. The session then no longer holds it.
    fn release_closed_loop(&mut self, store: &Store) -> Option<ReviewLoop> {
        let closed_loop = store.read_closed_loop(&self.session.held_loop.as_ref()?.loop_id)?;
        self.session.held_loop = None;
        Some(closed_loop)
    }

    /// Adds this turn's edits and commits to the session, and returns whether any of them needs review.
    fn record_changes(&mut self, workspace: &Workspace, work: &Work, status: &GateStatus) -> Result<bool> {
        let Ok(uncommitted) = workspace.list_uncommitted_entries() else {
            // Without a capture, a turn that had one at its start has changed something.
            return Ok(self.session.turn.baseline.is_some());
        };
        if self.session.worktree_id == workspace.store.worktree_id() {
            self.session.record_edits(collect_uncommitted_files(&uncommitted));
        } else {
            self.session.turn.changed_paths.extend(uncommitted.into_iter().map(|entry| entry.path));
        }
        let committed_paths = workspace.ledger.list_paths_since(self.session.turn.first_sequence);
        self.session.turn.changed_paths.extend(committed_paths.cloned());

        let changed_paths = &self.session.turn.changed_paths;
        let mut unreviewed_paths: std::collections::HashSet<&str> = match (status, &work.changeset) {
            (GateStatus::Unreviewed(paths) | GateStatus::Edited(paths), _) => {
                paths.iter().map(String::as_str).collect()
            }
            (_, Ok(changeset)) => changeset.entries.iter().map(|entry| entry.path.as_str()).collect(),
            (_, Err(_)) => changed_paths.iter().map(String::as_str).collect(),
        };
        unreviewed_paths.retain(|path| changed_paths.contains(*path));
        if !unreviewed_paths.is_empty() && workspace.damage.is_none() {
            workspace.record_unreviewed_content(|path| unreviewed_paths.contains(path))?;
        }
        Ok(!unreviewed_paths.is_empty())
    }

    fn build_block_response(&self, evaluation: &GateEvaluation) -> HookResponse {
        let cause = evaluation.status.describe_cause();
        let findings = format_blocking_findings(evaluation.review_loop.as_ref());
        let next_step = evaluation.status.describe_next_step(Some(self.host));
        let approve_command = format_decide_command(Some(self.host), "approve");
        HookResponse {
            block_reason: Some(format!(
                "{MESSAGE_PREFIX} you cannot stop yet: {cause}.{findings}\nNext: {next_step}.\n\
                 Only the person can override this, with {approve_command}."
            )),
            ..HookResponse::default()
        }
    }

    fn build_allow_response(
        &mut self,
        decision: StopDecision,
        evaluation: &GateEvaluation,
        progress_key: &str,
    ) -> HookResponse {
        let status = &evaluation.status;
        let cause = status.describe_cause();
        let findings = format_blocking_findings(evaluation.review_loop.as_ref());
        // Completing the phase adds nothing to a PASS that the user has been notified of.
        let notice_key = if status.is_open() {
            format!("{progress_key} open")
        } else {
            format!("{progress_key} {status}")
        };
        match decision {
            StopDecision::Allow | StopDecision::Block => HookResponse::default(),
            StopDecision::Release => {
                let approve_command = format_decide_command(Some(self.host), "approve");
                notify_user(&format!(
                    "review is still open: {cause}.{findings}\nAsk the agent to continue, or override with {approve_command}."
                ))
            }
            StopDecision::Notify if matches!(status, GateStatus::Tripped(_)) => {
                let decide_command = format_decide_command(Some(self.host), "approve|reject|retry");
                notify_user(&format!("{cause}.{findings}\nDecide with {decide_command}."))
            }
            // Without a loop there is no round to count from, so only the status is compared.
            StopDecision::Notify
                if evaluation.review_loop.is_none() && !self.session.record_notice(&cause) =>
            {
                HookResponse::default()
            }
            StopDecision::Notify if evaluation.review_loop.is_none() => notify_user(&format!("{cause}.")),
            StopDecision::Notify | StopDecision::Warn if !self.session.record_notice(&notice_key) => {
                HookResponse::default()
            }
            StopDecision::Notify => match &evaluation.review_loop {
                Some(review_loop) if status.is_open() => notify_user(&describe_pass(review_loop)),
                _ => notify_user(&format!("{cause}.{findings}")),
            },
            StopDecision::Warn => {
                self.session.deferred_warning = Some(format!(
                    "{MESSAGE_PREFIX} {cause}. When that work is done, run `cct review submit`."
                ));
                let submit_command = self.host.format_command("review-submit");
                notify_user(&format!(
                    "{cause}. The gate stays shut until the work passes `{submit_command}`."
                ))
            }
        }
    }
}

/// Stops the loop's timer, follows the work, and restores an artifact that was deleted.
fn update_loop(
    workspace: &Workspace,
    work: &Work,
    mut review_loop: ReviewLoop,
    involvement: Involvement,
    lock: &Lock,
) -> Result<()> {
    let Ok(changeset) = &work.changeset else { return Ok(()) };
    let mut location = review_loop.location().clone();
    let mut is_modified = false;
    if involvement != Involvement::Uninvolved {
        is_modified = review_loop.stop_timer(workspace.context.clock.now());
        location = build_location(workspace, &location);
    }
    location.is_work_absent = changeset.is_empty();
    if is_modified || location != *review_loop.location() {
        review_loop.set_location(location);
        workspace.store.write_loop(&review_loop, lock)?;
    }
    let has_artifact = workspace.repository.root.join(review_loop.format_artifact_path()).exists();
    if !has_artifact && !changeset.is_empty() && involvement != Involvement::Uninvolved {
        publish::restore_artifact(workspace, &review_loop)?;
    }
    Ok(())
}

fn describe_pass(review_loop: &ReviewLoop) -> String {
    let mut message = format!("PASS in round {}", review_loop.round_count());
    if let Some(result) = review_loop.last_result() {
        let file_count = pluralize(result.coverage.reviewed.len(), "file");
        message.push_str(&format!(
            ": {} reviewed {file_count}",
            crate::text::to_single_line(&result.peer_profile)
        ));
        if !result.findings.is_empty() {
            let finding_count = pluralize(result.findings.len(), "non-blocking finding");
            message.push_str(&format!(" and left {finding_count} (`cct review show`)"));
        }
    }
    message + "."
}

fn notify_user(message: &str) -> HookResponse {
    HookResponse { user_message: Some(format!("{MESSAGE_PREFIX} {message}")), ..HookResponse::default() }
}

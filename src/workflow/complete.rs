//! Closing a phase.

use std::time::Duration;

use anyhow::Result;

use super::caller::Caller;
use super::completed::CompletedPhase;
use super::feature::validate_feature_id;
use super::gate::GateStatus;
use super::state::ReviewLoop;
use super::work::Work;
use super::workspace::{AccessMode, AuthorshipHint, Project, Workspace};
use super::{decide, publish};
use crate::artifact;
use crate::error::Exit;
use crate::git::Repository;
use crate::platform::lock::Lock;

pub enum Completion {
    Blocked(GateStatus),
    Closed(Box<ClosedPhase>),
    /// The last phase is complete, and nothing has changed since.
    Unchanged,
    /// Single mode, with no open loop.
    NotRequired,
    /// These artifacts had merge conflicts, which are now resolved. Nothing else was done.
    MergedArtifacts(Vec<String>),
}

pub struct ClosedPhase {
    pub review_loop: ReviewLoop,
    /// The reviewed files that the proposed commit would change.
    pub uncommitted_paths: Vec<String>,
    pub is_artifact_ignored: bool,
}

pub fn complete_phase(project: Project, caller: &Caller, feature_id: Option<&str>) -> Result<Completion> {
    validate_feature_id(feature_id)?;
    let merged_paths = artifact::resolve_conflicts(&project.repository)?;
    if !merged_paths.is_empty() {
        return Ok(Completion::MergedArtifacts(merged_paths));
    }
    if !caller.is_dual && !caller.settings.is_bypassed && !project.store.directory().exists() {
        return Ok(Completion::NotRequired);
    }
    let Some(lock) = project.try_lock_rounds(Duration::ZERO)? else {
        return Ok(Completion::Blocked(GateStatus::Running));
    };
    let authorship_hint = caller.session.as_ref().map_or(AuthorshipHint::Terminal, AuthorshipHint::Agent);
    let mut workspace = Workspace::load(project, authorship_hint, AccessMode::ReadWrite)?;
    if caller.settings.is_bypassed {
        workspace.recover_state(authorship_hint, &lock)?;
    }
    let work = Work::locate(&workspace, &caller.settings, None)?;
    if caller.settings.is_bypassed {
        let mut review_loop = match &work.build_loop {
            Some(open_loop) => open_loop.clone(),
            None => decide::build_empty_loop(&workspace, caller, &work, feature_id)?,
        };
        let digests = decide::bind_to_content(&workspace, &work, &mut review_loop);
        review_loop.bypass_review(digests);
        return close_phase(&workspace, &work, review_loop, &lock);
    }

    let status = work.evaluate_status(&workspace, true);
    publish::refresh_summary(&workspace, &work, &status);
    if status.is_open() {
        check_feature(&work, &status, feature_id)?;
    }
    match (status, &work.build_loop, &work.plan_loop) {
        (GateStatus::Passed | GateStatus::Approved, Some(open_loop), _) => {
            close_phase(&workspace, &work, open_loop.clone(), &lock)
        }
        (GateStatus::PlanReviewed, _, Some(plan)) => Ok(describe_closed_phase(&workspace, plan.clone())),
        (GateStatus::Completed, ..) => {
            restore_completed_artifact(&workspace, &work)?;
            Ok(Completion::Unchanged)
        }
        (GateStatus::Unreviewed(_) | GateStatus::Unreadable(_), None, _)
            if !caller.is_dual && workspace.damage.is_none() =>
        {
            Ok(Completion::NotRequired)
        }
        (status, ..) => Ok(Completion::Blocked(status)),
    }
}

fn check_feature(work: &Work, status: &GateStatus, expected_id: Option<&str>) -> Result<()> {
    let feature = match status {
        GateStatus::Completed => work.completed_phase.as_ref().map(|phase| &phase.feature),
        _ => work.current_loop().map(|open_loop| &open_loop.task().feature),
    };
    match (expected_id, feature) {
        (Some(expected_id), Some(feature)) if expected_id != feature.id => Err(Exit::Failed.error(
            format!("the review of this work is for `{}`, not `{expected_id}`", feature.id),
            format!("complete that one, or run `cct review submit --feature {expected_id}`"),
        )),
        _ => Ok(()),
    }
}

/// Only while the phase's files are still in the change: otherwise its artifact has no purpose.
fn restore_completed_artifact(workspace: &Workspace, work: &Work) -> Result<()> {
    let closed_loop =
        work.completed_phase.as_ref().and_then(|phase| workspace.store.read_closed_loop(&phase.loop_id));
    match closed_loop {
        Some(closed_loop) if !work.changeset()?.is_empty() => {
            publish::restore_artifact(workspace, &closed_loop)
        }
        _ => Ok(()),
    }
}

fn close_phase(
    workspace: &Workspace,
    work: &Work,
    review_loop: ReviewLoop,
    lock: &Lock,
) -> Result<Completion> {
    publish::restore_artifact(workspace, &review_loop)?;
    workspace.record_pass()?;
    let phase = CompletedPhase::new(&review_loop, work.completed_phase.as_ref());
    workspace.store.write_completed_phase(&workspace.format_branch_key(), &phase, lock)?;
    for closed_loop in work.plan_loop.iter().chain([&review_loop]) {
        workspace.store.close_loop(closed_loop, lock)?;
    }
    Ok(describe_closed_phase(workspace, review_loop))
}

fn describe_closed_phase(workspace: &Workspace, review_loop: ReviewLoop) -> Completion {
    let ignored_paths =
        Repository::list_ignored_paths(&workspace.repository.root, &[review_loop.format_artifact_path()]);
    let uncommitted_entries = workspace.list_uncommitted_entries().unwrap_or_default();
    let mut uncommitted_paths: Vec<String> =
        uncommitted_entries.into_iter().map(|entry| entry.path).collect();
    uncommitted_paths.retain(|path| review_loop.digests().is_some_and(|digests| digests.contains_key(path)));
    Completion::Closed(Box::new(ClosedPhase {
        review_loop,
        uncommitted_paths,
        is_artifact_ignored: !ignored_paths.is_empty(),
    }))
}

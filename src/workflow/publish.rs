//! Keeps the artifact and `loop-summary.json` in sync with the loop. The gate reads neither.

use anyhow::Result;

use super::gate::GateStatus;
use super::state::ReviewLoop;
use super::work::Work;
use super::workspace::Workspace;
use crate::artifact::{self, Conclusion, summary};

pub fn write_artifact_and_summary(workspace: &Workspace, review_loop: &ReviewLoop) -> Result<()> {
    let record = review_loop.build_record(workspace.context.clock.now());
    artifact::write_artifact(&workspace.repository.root, &record)?;
    summary::write_summary(&workspace.repository.root, &record)
}

/// Writes both files again if the artifact no longer records the loop, as after `git clean`.
pub fn restore_artifact(workspace: &Workspace, review_loop: &ReviewLoop) -> Result<()> {
    let record = review_loop.build_record(workspace.context.clock.now());
    if !artifact::is_loop_recorded(&workspace.repository.root, &record) {
        artifact::write_artifact(&workspace.repository.root, &record)?;
    }
    summary::write_summary(&workspace.repository.root, &record)
}

/// The loop's conclusion for the work as it is now: an edit invalidates a PASS or an approval.
pub fn compute_current_conclusion(review_loop: &ReviewLoop, status: &GateStatus) -> Conclusion {
    if review_loop.is_cleared() && !status.is_open() {
        Conclusion::Inconclusive
    } else {
        review_loop.conclusion()
    }
}

/// Makes the summary describe the checked-out work. A failure is only logged: a query or a hook
/// must also work in a read-only project.
pub fn refresh_summary(workspace: &Workspace, work: &Work, status: &GateStatus) {
    let root = &workspace.repository.root;
    let result = match &work.build_loop {
        _ if matches!(status, GateStatus::Running) => Ok(()),
        Some(review_loop) => {
            let mut record = review_loop.build_record(workspace.context.clock.now());
            record.report.conclusion = compute_current_conclusion(review_loop, status);
            summary::write_summary(root, &record)
        }
        None if status.is_open() => Ok(()),
        None => summary::remove_summary(root),
    };
    if let Err(error) = result {
        tracing::debug!("cannot refresh the loop summary: {error:#}");
    }
}

/// Removes the uncommitted artifacts of unfinished loops whose work is not checked out. They would be
/// committed with this work and fail `cct verify`. A loop writes its artifact again when its work is checked out.
pub fn remove_foreign_artifacts(workspace: &Workspace, current_loop: &ReviewLoop) -> Result<()> {
    let mut uncommitted_entries = None;
    for other in &workspace.loops {
        let path = other.format_artifact_path();
        let is_foreign = other.id() != current_loop.id() && other.phase() == current_loop.phase();
        if !is_foreign || other.is_cleared() || !workspace.repository.root.join(&path).exists() {
            continue;
        }
        if uncommitted_entries.is_none() {
            uncommitted_entries = Some(workspace.list_uncommitted_entries()?);
        }
        if uncommitted_entries.iter().flatten().any(|entry| entry.path == path && entry.old.is_none()) {
            artifact::remove_artifact(&workspace.repository.root, &path, other.id())?;
        }
    }
    Ok(())
}

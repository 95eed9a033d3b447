//! The gate's status for a query. It changes no loop.

use std::time::Duration;

use anyhow::Result;

use super::caller::Caller;
use super::gate::GateStatus;
use super::publish;
use super::state::ReviewLoop;
use super::work::Work;
use super::workspace::{AccessMode, AuthorshipHint, Project, Workspace};
use crate::artifact::Conclusion;

pub struct StatusReport {
    pub status: GateStatus,
    /// The build loop, else the plan's.
    pub review_loop: Option<ReviewLoop>,
    /// The loop's conclusion for the work as it is now.
    pub conclusion: Option<Conclusion>,
    /// `None` if there is no base.
    pub base: Option<crate::changeset::Base>,
}

pub fn query_status(project: Project, caller: &Caller) -> Result<StatusReport> {
    // A project with no state is left without any.
    let has_state = project.store.has_round_lock_directory();
    let lock = if has_state { project.try_lock_rounds(Duration::ZERO)? } else { None };
    let workspace = Workspace::load(project, AuthorshipHint::for_query(caller), AccessMode::ReadOnly)?;
    let work = Work::locate(&workspace, &caller.settings, None)?;
    let status = work.evaluate_status(&workspace, lock.is_some() || !has_state);
    publish::refresh_summary(&workspace, &work, &status);
    let review_loop = work.current_loop().cloned();
    Ok(StatusReport {
        conclusion: review_loop
            .as_ref()
            .map(|open_loop| publish::compute_current_conclusion(open_loop, &status)),
        base: work.changeset.ok().map(|changeset| changeset.base),
        review_loop,
        status,
    })
}

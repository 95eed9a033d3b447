//! Recorded loops, for `cct review log` and `cct review show`.

use anyhow::Result;

use super::caller::Caller;
use super::work::Work;
use super::workspace::{AccessMode, AuthorshipHint, Project, Workspace};
use crate::artifact::LoopReport;
use crate::context::Context;
use crate::review::Phase;

/// The loops of every worktree, newest first.
pub fn list_loops(context: &Context) -> Result<Vec<LoopReport>> {
    let store = Project::open(context, &context.working_directory)?.store;
    let mut reports = Vec::new();
    for open_loop in store.read_open_loops()? {
        reports.push(open_loop.build_report(open_loop.phase() == Phase::Build));
    }
    reports.extend(store.read_closed_loops().iter().map(|closed| closed.build_report(false)));
    reports.sort_by(|left, right| right.id.cmp(&left.id));
    reports.dedup_by(|left, right| left.id == right.id);
    Ok(reports)
}

/// The loop of the checked-out work: the open one, else the last that was completed on this branch.
pub fn load_latest_loop(context: &Context) -> Result<Option<LoopReport>> {
    let project = Project::open(context, &context.working_directory)?;
    if !project.store.directory().exists() {
        return Ok(None);
    }
    let caller = Caller::identify(context, &project.store)?;
    let workspace = Workspace::load(project, AuthorshipHint::for_query(&caller), AccessMode::ReadOnly)?;
    if let Some(damage) = &workspace.damage {
        return Err(crate::error::Exit::BadData.error(damage.to_string(), "run `cct review submit`"));
    }
    let work = Work::locate(&workspace, &caller.settings, None)?;
    if let Some(open_loop) = work.current_loop() {
        return Ok(Some(open_loop.build_report(true)));
    }
    let closed_loop = work.completed_phase.and_then(|phase| workspace.store.read_closed_loop(&phase.loop_id));
    Ok(closed_loop.map(|closed_loop| closed_loop.build_report(false)))
}

//! The checked-out work: its change, the loops that belong to it, and its gate status.

use anyhow::Result;

use super::base::{BaseSource, NamedBase};
use super::completed::{CompletedPhase, compute_coverage};
use super::gate::{ChangeSummary, GateInputs, GateStatus, evaluate_gate};
use super::settings::SessionSettings;
use super::state::ReviewLoop;
use super::tracking::{LoopEvidence, LoopLocation, Overlap, follow_renames, select_loop};
use super::workspace::Workspace;
use crate::artifact::Conclusion;
use crate::changeset::Changeset;
use crate::error;
use crate::review::Phase;

pub struct Work {
    pub changeset: Result<Changeset>,
    /// The base that `changeset` was built with, if someone named one.
    pub named_base: Option<NamedBase>,
    pub build_loop: Option<ReviewLoop>,
    pub plan_loop: Option<ReviewLoop>,
    /// The last completed phase of this branch.
    pub completed_phase: Option<CompletedPhase>,
}

impl Work {
    /// `fallback_base` is used only if the work has no base without it.
    pub fn locate(
        workspace: &Workspace,
        settings: &SessionSettings,
        fallback_base: Option<&NamedBase>,
    ) -> Result<Self> {
        let completed_phase = workspace.store.read_completed_phase(&workspace.format_branch_key());
        let phase_base = completed_phase.as_ref().and_then(|phase| phase.named_base.as_ref());
        let (mut named_base, mut changeset) = build_initial_changeset(workspace, settings, phase_base);
        if changeset.is_err()
            && let Some(fallback_base) = fallback_base
        {
            changeset = workspace.build_changeset(Some((fallback_base, BaseSource::Flag)));
            named_base = Some(fallback_base.clone());
        }
        let build_loop = find_loop(workspace, Phase::Build, changeset.as_ref().ok())?;
        let plan_loop = find_loop(workspace, Phase::Plan, changeset.as_ref().ok())?;

        // An open loop keeps its base, unless the session names one that includes more.
        if let Some(loop_base) = build_loop.as_ref().map(|open_loop| open_loop.task().named_base.as_ref())
            && loop_base != named_base.as_ref()
            && let Ok(loop_changeset) =
                workspace.build_changeset(loop_base.map(|base| (base, BaseSource::EarlierRound)))
        {
            let is_session_base_wider = match &changeset {
                Ok(changeset) if settings.base_revision.is_some() => {
                    workspace.repository.is_ancestor(changeset.base.commit, loop_changeset.base.commit)?
                }
                _ => false,
            };
            if !is_session_base_wider {
                changeset = Ok(loop_changeset);
                named_base = loop_base.cloned();
            }
        }
        Ok(Self { changeset, named_base, build_loop, plan_loop, completed_phase })
    }

    pub fn changeset(&self) -> Result<&Changeset> {
        self.changeset.as_ref().map_err(error::clone_error)
    }

    /// The build loop, else the plan's.
    pub fn current_loop(&self) -> Option<&ReviewLoop> {
        self.build_loop.as_ref().or(self.plan_loop.as_ref())
    }

    /// The feature of the plan, else of the last completed phase.
    pub fn find_previous_feature_id(&self) -> Option<&str> {
        let plan_feature = self.plan_loop.as_ref().map(|plan| &plan.task().feature);
        Some(&plan_feature.or(self.completed_phase.as_ref().map(|phase| &phase.feature))?.id)
    }

    /// `holds_lock` is whether the caller has this worktree's round lock; if not, a round has it.
    pub fn evaluate_status(&self, workspace: &Workspace, holds_lock: bool) -> GateStatus {
        let summary = self.summarize_change(workspace).map_err(|error| error::format_with_hint(&error));
        let state_error = workspace.damage.as_ref().map(ToString::to_string);
        let status = evaluate_gate(&GateInputs {
            is_round_running: !holds_lock || self.is_running_elsewhere(workspace),
            state_error: state_error.as_deref(),
            build_loop: self.build_loop.as_ref(),
            has_reviewed_plan: self.plan_loop.as_ref().is_some_and(|plan| plan.round_count() > 0),
            has_completed_phase: self.completed_phase.is_some(),
            change: summary.as_ref().map_err(String::as_str),
        });
        tracing::debug!(%status, loop_id = self.build_loop.as_ref().map(ReviewLoop::id), "evaluated the gate");
        status
    }

    /// Whether another worktree is running a round of this work's loop.
    pub fn is_running_elsewhere(&self, workspace: &Workspace) -> bool {
        self.build_loop.as_ref().is_some_and(|open_loop| {
            let worktree_id = &open_loop.location().worktree_id;
            open_loop.is_running()
                && worktree_id != workspace.store.worktree_id()
                && workspace.store.is_round_lock_held(worktree_id)
        })
    }

    fn summarize_change(&self, workspace: &Workspace) -> Result<ChangeSummary> {
        let changeset = self.changeset()?;
        let uncovered_paths = match &self.build_loop {
            Some(open_loop) if open_loop.is_cleared() => list_edited_paths(changeset, open_loop)?,
            Some(_) => Vec::new(),
            None => list_unreviewed_paths(workspace, changeset)?,
        };
        let layout = &changeset.policy_or_default().layout;
        Ok(ChangeSummary {
            is_empty: changeset.is_empty(),
            is_plan_only: uncovered_paths.iter().all(|path| layout.parse_plan_document_path(path).is_some()),
            uncovered_paths,
        })
    }
}

fn build_initial_changeset(
    workspace: &Workspace,
    settings: &SessionSettings,
    phase_base: Option<&NamedBase>,
) -> (Option<NamedBase>, Result<Changeset>) {
    match settings.resolve_base(&workspace.build_base_resolver()) {
        Err(error) => return (None, Err(error)),
        Ok(Some(base)) => {
            let changeset = workspace.build_changeset(Some((&base, BaseSource::Environment)));
            return (Some(base), changeset);
        }
        Ok(None) => {}
    }
    // A base that was named for a completed phase may have been deleted since.
    if let Some(base) = phase_base
        && let Ok(changeset) = workspace.build_changeset(Some((base, BaseSource::EarlierRound)))
    {
        return (Some(base.clone()), Ok(changeset));
    }
    (None, workspace.build_changeset(None))
}

/// The paths that differ from what the loop's last round read or the user decided on.
pub fn list_edited_paths(changeset: &Changeset, review_loop: &ReviewLoop) -> Result<Vec<String>> {
    let mut paths = changeset.find_uncovered_paths(review_loop.digests())?;
    if let Some(digests) = review_loop.digests() {
        paths.extend(changeset.find_undone_paths(digests)?);
    }
    if !matches!(review_loop.conclusion(), Conclusion::Approved | Conclusion::Bypass) {
        paths.extend(changeset.list_uncaptured_source());
    }
    Ok(paths)
}

fn list_unreviewed_paths(workspace: &Workspace, changeset: &Changeset) -> Result<Vec<String>> {
    let mut paths = changeset.list_uncaptured_source();
    if changeset.entries.is_empty() {
        return Ok(paths);
    }
    let coverage = compute_coverage(changeset, &workspace.store.read_completed_phases(), |phase| {
        &phase.cleared_digests
    })?;
    let changed_paths = changeset.entries.iter().map(|entry| &entry.path);
    paths.extend(changed_paths.filter(|path| !coverage.covered_paths.contains(*path)).cloned());
    if !paths.is_empty() {
        paths.extend(coverage.reverted_paths);
    }
    Ok(paths)
}

fn find_loop(
    workspace: &Workspace,
    phase: Phase,
    changeset: Option<&Changeset>,
) -> Result<Option<ReviewLoop>> {
    let loops: Vec<&ReviewLoop> = workspace.loops.iter().filter(|known| known.phase() == phase).collect();
    let mut evidence = Vec::new();
    for review_loop in &loops {
        evidence.push(collect_evidence(workspace, review_loop, changeset)?);
    }
    let Some(index) = select_loop(&evidence) else { return Ok(None) };
    tracing::debug!(loop_id = loops[index].id(), evidence = ?evidence[index], "the loop belongs to this work");
    Ok(Some(loops[index].clone()))
}

fn collect_evidence(
    workspace: &Workspace,
    review_loop: &ReviewLoop,
    changeset: Option<&Changeset>,
) -> Result<LoopEvidence> {
    let location = review_loop.location();
    let is_same_worktree = location.worktree_id == workspace.store.worktree_id();
    let is_same_branch = match (&location.branch, &workspace.branches.current) {
        (Some(name), Some(current)) if workspace.branches.find_local_branch(name).is_none() => {
            follow_renames(name, &workspace.reflog) == current
        }
        (Some(name), Some(current)) => name == current,
        // A detached `HEAD` has no name, so only the same commit counts.
        (None, None) => is_same_worktree && location.head == workspace.branches.head,
        _ => false,
    };
    let mut evidence = LoopEvidence {
        is_same_branch,
        is_same_worktree,
        is_descendant: false,
        has_no_change: changeset.is_none_or(Changeset::is_empty),
        has_shared_path: false,
        overlap: Overlap::None,
        is_work_absent: location.is_work_absent,
        is_rejected: review_loop.conclusion() == Conclusion::Rejected,
        is_cleared: review_loop.is_cleared(),
    };
    let Some(changeset) = changeset else { return Ok(evidence) };
    for entry in &changeset.entries {
        // Once passed work is in the base, another edit of the same file is new work.
        let digest = review_loop.digests().and_then(|digests| digests.get(&entry.path));
        let is_merged = evidence.is_cleared && digest.is_some_and(|digest| digest.new_id == entry.old_id());
        evidence.has_shared_path |= location.content.contains_path(&entry.path) && !is_merged;
        evidence.overlap =
            evidence.overlap.max(location.content.measure_overlap(entry, &changeset.captured)?);
        if evidence.overlap == Overlap::Substantial {
            return Ok(evidence);
        }
    }
    // An approval that could not be bound to content has no files.
    evidence.has_shared_path |= location.content.is_empty();
    if evidence.has_shared_path && is_same_worktree && !is_same_branch {
        // The work may have been committed on its branch since it was last seen.
        let branch = location.branch.as_deref().and_then(|name| workspace.branches.find_local_branch(name));
        let previous_head = branch.map(|branch| branch.tip).or(location.head);
        let previous_head = previous_head.unwrap_or(workspace.repository.empty_tree_id());
        evidence.is_descendant = workspace.repository.is_ancestor(previous_head, workspace.head())?;
    }
    Ok(evidence)
}

/// The current position of the work, with the content of `previous`.
pub fn build_location(workspace: &Workspace, previous: &LoopLocation) -> LoopLocation {
    LoopLocation {
        worktree_id: workspace.store.worktree_id().to_owned(),
        worktree_root: workspace.repository.root.clone(),
        branch: workspace.branches.current.clone(),
        head: workspace.branches.head,
        content: previous.content.clone(),
        is_work_absent: false,
    }
}

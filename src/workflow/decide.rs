//! The user's decision on a loop.

use std::collections::HashSet;

use anyhow::Result;

use super::caller::{Caller, is_run_by_user};
use super::feature::{Feature, FeatureHints, derive_feature_id, detect_feature_id};
use super::messages::format_decide_command;
use super::publish;
use super::state::{Decision, LoopTask, ReviewLoop, generate_fingerprint_key};
use super::status::query_status;
use super::work::{Work, build_location};
use super::workspace::{AccessMode, AuthorshipHint, Project, Workspace};
use crate::changeset::Digests;
use crate::config::layout::ProjectLayout;
use crate::error::Exit;
use crate::review::{Dismissal, Phase};
use crate::text;

const MAX_REASON_BYTES: usize = 2000;

/// `cct review decide`. An agent is refused, unless the user has just typed the same decision.
pub fn run_decide_command(
    project: Project,
    caller: &Caller,
    decision: Decision,
    reason: Option<&str>,
) -> Result<()> {
    if is_run_by_user(project.context) {
        return apply_decision(project, caller, decision, reason);
    }
    let report = query_status(project, caller)?;
    let is_recorded = report.review_loop.is_some_and(|open_loop| open_loop.decision() == Some(decision));
    if is_recorded && (decision != Decision::Approve || report.status.is_open()) {
        return Ok(());
    }
    let command = format_decide_command(caller.get_decision_host(), "approve|reject|retry");
    Err(Exit::Failed.error(
        "refused: only a person can decide a review",
        format!("the person types {command} themselves, at their own keyboard and with no pipe"),
    ))
}

/// The caller has made sure that the decision is the user's. It works even if the change cannot be
/// captured, the policy is invalid, or the state is damaged.
pub fn apply_decision(
    project: Project,
    caller: &Caller,
    decision: Decision,
    reason: Option<&str>,
) -> Result<()> {
    let redactor = project.load_redactor();
    let reason = reason.map(str::trim).filter(|reason| !reason.is_empty());
    let reason = reason.map(|reason| text::truncate(&redactor.redact(reason), MAX_REASON_BYTES).into_owned());
    let lock = project.lock_rounds()?;
    let mut workspace = Workspace::load(project, AuthorshipHint::Neutral, AccessMode::ReadWrite)?;
    let was_damaged = !workspace.recover_state(AuthorshipHint::Neutral, &lock)?.is_empty();
    let work = Work::locate(&workspace, &caller.settings, None)?;
    let has_work = was_damaged || !work.changeset.as_ref().is_ok_and(crate::changeset::Changeset::is_empty);
    let mut review_loop = match &work.build_loop {
        Some(open_loop) => open_loop.clone(),
        None if was_damaged || (has_work && decision != Decision::Retry) => {
            build_empty_loop(&workspace, caller, &work, None)?
        }
        None => {
            return Err(Exit::NoInput.error(
                "no review is open for this work, so there is nothing to decide",
                "start one with `cct review submit`",
            ));
        }
    };
    if decision == Decision::Approve {
        let reason = reason.as_deref().unwrap_or_default();
        let dismissals =
            review_loop.blocking_findings().filter_map(|finding| Dismissal::from_approval(finding, reason));
        workspace.store.update_dismissals(dismissals.collect(), &[])?;
    }
    let digests = bind_to_content(&workspace, &work, &mut review_loop);
    review_loop.apply_decision(decision, digests, reason);
    workspace.store.write_loop(&review_loop, &lock)?;
    // The decision is recorded even if the artifact cannot be written. `phase complete` reports that.
    if let Err(error) = publish::write_artifact_and_summary(&workspace, &review_loop) {
        tracing::debug!("cannot write the artifact: {error:#}");
    }
    Ok(())
}

/// Moves the loop to the checked-out work, and returns that work's digests if it can be captured.
pub(super) fn bind_to_content(
    workspace: &Workspace,
    work: &Work,
    review_loop: &mut ReviewLoop,
) -> Option<Digests> {
    let mut location = build_location(workspace, review_loop.location());
    let digests = work.changeset().and_then(|changeset| {
        if !changeset.is_empty() {
            location.content.replace(&changeset.entries, &changeset.captured)?;
        }
        changeset.compute_digests()
    });
    review_loop.set_location(location);
    digests.inspect_err(|error| tracing::debug!("the decision is bound to no content: {error:#}")).ok()
}

/// A loop with no rounds, to hold a decision or a bypass.
pub(super) fn build_empty_loop(
    workspace: &Workspace,
    caller: &Caller,
    work: &Work,
    feature_id: Option<&str>,
) -> Result<ReviewLoop> {
    let branch_name = workspace.branches.current.as_deref();
    let default_layout = ProjectLayout::default();
    let layout =
        work.changeset.as_ref().map_or(&default_layout, |changeset| &changeset.policy_or_default().layout);
    let feature_id = match (feature_id, &work.changeset) {
        (Some(feature_id), _) => feature_id.to_owned(),
        (None, Ok(changeset)) => {
            let previous_id = work.find_previous_feature_id();
            detect_feature_id(
                changeset,
                layout,
                &FeatureHints { branch_name, previous_id, passed_paths: &HashSet::new() },
            )?
        }
        (None, Err(_)) => derive_feature_id(branch_name),
    };
    let task = LoopTask {
        feature: Feature::locate(&feature_id, layout, &workspace.repository.root),
        named_base: work.named_base.clone(),
        subject: caller.subject_name().to_owned(),
        subject_model: caller.subject_model(),
        prompts: caller.session.as_ref().map_or_default(|session| session.prompts.clone()),
        ..LoopTask::default()
    };
    Ok(ReviewLoop::new(Phase::Build, task, generate_fingerprint_key(), workspace.context.clock.now()))
}

//! One round of the gated loop.

use std::collections::HashSet;

use anyhow::Result;

use super::base::{BaseSource, NamedBase};
use super::caller::{Caller, reject_nested_review};
use super::completed::{PhaseCoverage, compute_coverage};
use super::feature::{Feature, FeatureHints, detect_feature_id, validate_feature_id};
use super::options::{ReviewOptions, ReviewSetup, require_change};
use super::publish;
use super::session::{LoopReference, append_prompt};
use super::state::{LoopTask, ReviewLoop, RoundOutput, RoundPlan, generate_fingerprint_key};
use super::work::{Work, build_location};
use super::workspace::{AccessMode, AuthorshipHint, Project, Workspace, build_running_error};
use crate::artifact::{self, Conclusion, summary};
use crate::changeset::{CapturedTree, Changeset, PathFilter, Target};
use crate::config::Profile;
use crate::error::Exit;
use crate::platform::lock::Lock;
use crate::review::{
    Completeness, Focus, IntentDocument, IntentKind, Phase, ProgressCallback, Review, ReviewResult, Verdict,
};

const MAX_TRACKED_COMMITS: usize = 500;

pub struct Submission {
    pub options: ReviewOptions,
    pub feature_id: Option<String>,
    pub phase: Phase,
}

/// Runs one round. An error before the reviewer is asked leaves the loop unchanged.
pub fn submit(
    project: Project,
    caller: &Caller,
    submission: &Submission,
    progress: ProgressCallback,
) -> Result<ReviewResult> {
    reject_nested_review(project.context)?;
    validate_feature_id(submission.feature_id.as_deref())?;
    let setup = ReviewSetup::load(project.context, caller, &project.repository.root)?;
    check_session_options(caller, &submission.options, &setup.profile)?;
    let lock = project.lock_rounds()?;
    remove_staged_files(&project);
    let authorship_hint = caller.session.as_ref().map_or(AuthorshipHint::Terminal, AuthorshipHint::Agent);
    let mut workspace =
        Workspace::load_for_review(project, authorship_hint, AccessMode::ReadWrite, PathFilter::default())?;
    let notes = workspace.recover_state(authorship_hint, &lock)?;

    let resolver = workspace.build_base_resolver();
    let flag_base =
        submission.options.base.as_ref().map(|revision| resolver.parse_named_base(revision)).transpose()?;
    let mut work = Work::locate(&workspace, &caller.settings, flag_base.as_ref())?;
    if work.is_running_elsewhere(&workspace) {
        return Err(build_running_error());
    }
    if let Some(flag_base) = flag_base {
        apply_flag_base(&workspace, caller, &mut work, flag_base)?;
    }
    if let Some(open_loop) = work.build_loop.as_ref().filter(|_| submission.phase == Phase::Build) {
        if open_loop.conclusion() == Conclusion::Rejected {
            return Err(Exit::Failed.error(
                "a person rejected this work",
                "they can reopen the review with `cct review decide retry`",
            ));
        }
        if open_loop.find_halting_breaker().is_some() {
            return Ok(open_loop.build_breaker_result());
        }
    }
    let round_runner = RoundRunner { workspace: &workspace, caller, submission, lock: &lock };
    let (review_loop, review) = round_runner.prepare_round(work, setup)?;
    let mut result = round_runner.run(review_loop, &review, progress)?;
    result.notes.extend(notes);
    Ok(result)
}

/// A temporary file that a killed round left beside an artifact would become part of the change.
fn remove_staged_files(project: &Project) {
    for review_loop in project.store.read_open_loops().unwrap_or_default() {
        artifact::remove_staged_files(&project.repository.root, &review_loop.format_artifact_path());
    }
}

fn build_loosening_error(flag: &str) -> anyhow::Error {
    Exit::Usage.error(
        format!("`{flag}` would loosen the review that this session was started with"),
        format!("submit without `{flag}`; only the person can change it, by starting a new session"),
    )
}

fn has_recorded_settings(caller: &Caller) -> bool {
    caller.session.as_ref().is_some_and(|session| session.settings.is_some())
}

fn check_session_options(caller: &Caller, options: &ReviewOptions, profile: &Profile) -> Result<()> {
    if !has_recorded_settings(caller) {
        return Ok(());
    }
    let mut required_names = caller.settings.providers.clone();
    if required_names.is_empty() {
        required_names = profile.list_peers(caller.host);
    }
    if !options.providers.is_empty() && !required_names.iter().all(|name| options.providers.contains(name)) {
        return Err(build_loosening_error("--provider"));
    }
    if options.focus.is_some_and(|focus| focus != Focus::Both && focus != caller.settings.focus) {
        return Err(build_loosening_error("--scope"));
    }
    Ok(())
}

/// A `--base` that leaves out unreviewed work is an error in a session, and is ignored in an open loop.
fn apply_flag_base(
    workspace: &Workspace,
    caller: &Caller,
    work: &mut Work,
    flag_base: NamedBase,
) -> Result<()> {
    let changeset = workspace.build_changeset(Some((&flag_base, BaseSource::Flag)))?;
    let is_base_override_restricted = has_recorded_settings(caller) || work.build_loop.is_some();
    if is_base_override_restricted && is_unreviewed_work_omitted(workspace, work.changeset()?, &changeset)? {
        return if has_recorded_settings(caller) { Err(build_loosening_error("--base")) } else { Ok(()) };
    }
    work.changeset = Ok(changeset);
    work.named_base = Some(flag_base);
    Ok(())
}

fn is_unreviewed_work_omitted(
    workspace: &Workspace,
    current: &Changeset,
    proposed: &Changeset,
) -> Result<bool> {
    if workspace.repository.is_ancestor(proposed.base.commit, current.base.commit)? {
        return Ok(false);
    }
    let target = Target::Commit(proposed.base.commit);
    let captured = CapturedTree::capture(&workspace.repository, target, PathFilter::default())?;
    let omitted_changeset =
        Changeset::new(captured, crate::changeset::Base::from_commit(current.base.commit, ""))?;
    let coverage = compute_coverage(&omitted_changeset, &workspace.store.read_completed_phases(), |phase| {
        &phase.cleared_digests
    })?;
    Ok(coverage.covered_paths.len() < omitted_changeset.entries.len())
}

struct RoundRunner<'a> {
    workspace: &'a Workspace<'a>,
    caller: &'a Caller,
    submission: &'a Submission,
    lock: &'a Lock,
}

impl<'a> RoundRunner<'a> {
    fn prepare_round(&self, work: Work, setup: ReviewSetup) -> Result<(ReviewLoop, Review<'a>)> {
        let Self { workspace, caller, submission, .. } = *self;
        let changeset = work.changeset()?;
        require_change(changeset)?;
        changeset.policy()?;
        let mut coverage = compute_coverage(changeset, &workspace.store.read_completed_phases(), |phase| {
            &phase.passed_digests
        })?;
        let feature = self.select_feature(&work, &coverage)?;
        let earlier_loop = match submission.phase {
            Phase::Build => work.build_loop.clone(),
            Phase::Plan => work.plan_loop.clone().filter(|plan| plan.task().feature == feature),
        };
        if coverage.covered_paths.len() == changeset.entries.len()
            && changeset.list_uncaptured_source().is_empty()
        {
            let is_completed_feature =
                work.completed_phase.as_ref().is_some_and(|phase| phase.feature == feature);
            let is_new_feature = submission.feature_id.is_some() && !is_completed_feature;
            if earlier_loop.is_none() && !is_new_feature && submission.options.base.is_none() {
                return Err(Exit::NoInput.error(
                    "there is no change since the last completed phase",
                    "nothing needs review; continue with the work",
                ));
            }
            coverage = PhaseCoverage::default();
        }
        artifact::check_artifact_is_writable(
            &workspace.repository.root,
            &feature.format_artifact_path(submission.phase),
        )?;

        let now = workspace.context.clock.now();
        let mut review_loop = earlier_loop.unwrap_or_else(|| {
            ReviewLoop::new(submission.phase, LoopTask::default(), generate_fingerprint_key(), now)
        });
        let mut task = self.build_task(review_loop.task(), feature, work.named_base);
        let mut request =
            setup.build_request(workspace.context, caller, &submission.options, work.changeset?)?;
        request.intent.extend([
            IntentDocument::from_texts(IntentKind::Prompts, &task.prompts),
            IntentDocument::from_texts(IntentKind::Request, task.request.as_slice()),
            IntentDocument::from_texts(IntentKind::RevertedFiles, &coverage.reverted_paths),
        ]);
        request.phase = submission.phase;
        request.feature = Some(task.feature.id.clone());
        request.prior_findings = review_loop.open_findings().to_vec();
        request.passed_paths.clone_from(&coverage.covered_paths);
        request.passed_hunks = coverage.passed_hunks;
        request.dismissals = workspace.store.read_dismissals();
        request.cache_namespace = review_loop.format_cache_namespace();
        review_loop.fingerprint_key().clone_into(&mut request.fingerprint_key);
        let review = Review::prepare(workspace.context, request)?;

        task.request = task.request.map(|request| review.redactor().redact(&request));
        if review_loop.round_count() > 0
            && task.feature != review_loop.task().feature
            && !review_loop.is_cleared()
        {
            artifact::remove_artifact(
                &workspace.repository.root,
                &review_loop.format_artifact_path(),
                review_loop.id(),
            )?;
        }
        review_loop.set_task(task);
        self.track_work(&mut review_loop, review.changeset(), &coverage.covered_paths)?;
        Ok((review_loop, review))
    }

    fn select_feature(&self, work: &Work, coverage: &PhaseCoverage) -> Result<Feature> {
        let changeset = work.changeset()?;
        let layout = &changeset.policy_or_default().layout;
        let feature_id = match (&self.submission.feature_id, &work.build_loop) {
            (Some(feature_id), _) => feature_id.clone(),
            (None, Some(open_loop)) => return Ok(open_loop.task().feature.clone()),
            (None, None) => {
                let hints = FeatureHints {
                    branch_name: self.workspace.branches.current.as_deref(),
                    previous_id: work.find_previous_feature_id(),
                    passed_paths: &coverage.covered_paths,
                };
                detect_feature_id(changeset, layout, &hints)?
            }
        };
        Ok(Feature::locate(&feature_id, layout, &self.workspace.repository.root))
    }

    fn build_task(&self, previous: &LoopTask, feature: Feature, named_base: Option<NamedBase>) -> LoopTask {
        let mut prompts = previous.prompts.clone();
        for prompt in self.caller.session.iter().flat_map(|session| &session.prompts) {
            append_prompt(&mut prompts, prompt);
        }
        LoopTask {
            feature,
            named_base,
            subject: self.caller.subject_name().to_owned(),
            subject_model: self.caller.subject_model(),
            request: self.submission.options.request.clone().or_else(|| previous.request.clone()),
            prompts,
            has_known_submitter: self.caller.session.is_some() && self.caller.is_session_certain,
        }
    }

    /// Records where the loop's work is, and marks its commits and files as pending, so that no later
    /// commit, push or merge narrows the loop.
    fn track_work(
        &self,
        review_loop: &mut ReviewLoop,
        changeset: &Changeset,
        passed_paths: &HashSet<String>,
    ) -> Result<()> {
        let workspace = self.workspace;
        let mut entries = changeset.entries.clone();
        entries.retain(|entry| !passed_paths.contains(&entry.path));
        let mut location = build_location(workspace, review_loop.location());
        location.content.replace(&entries, &changeset.captured)?;
        review_loop.set_location(location);
        if review_loop.phase() == Phase::Plan {
            return Ok(());
        }
        let content = &review_loop.location().content;
        let mut commits = workspace.repository.list_commits(
            changeset.base.commit,
            workspace.head(),
            MAX_TRACKED_COMMITS,
        )?;
        commits.retain(|commit| workspace.ledger.find_pending_commit(commit.id).is_none());
        workspace.update_ledger(|ledger| {
            ledger.worktree_mut(workspace.store.worktree_id()).is_driven_by_terminal =
                self.caller.session.is_none();
            ledger.add_commits(&workspace.repository, &commits, |entry| content.contains_path(&entry.path))
        })?;
        workspace.record_unreviewed_content(|path| content.contains_path(path))
    }

    fn run(
        &self,
        mut review_loop: ReviewLoop,
        review: &Review,
        progress: ProgressCallback,
    ) -> Result<ReviewResult> {
        let Self { workspace, caller, lock, .. } = *self;
        let clock = workspace.context.clock;
        let limits = caller.settings.limits.or(review.policy().limits);
        review_loop.stop_timer(clock.now());
        let plan = review_loop.plan_round(&review.compute_input_hash(review_loop.open_findings()), limits);
        tracing::debug!(loop_id = review_loop.id(), %plan, "planned the round");
        if let RoundPlan::Review { .. } = plan {
            // A round that is killed must leave no earlier PASS behind.
            summary::remove_summary(&workspace.repository.root)?;
            review_loop.begin_round();
        }
        workspace.store.write_loop(&review_loop, lock)?;
        self.attach_loop_to_session(&review_loop)?;

        let build_output = |result: ReviewResult, completeness, passed_hunks| RoundOutput {
            input_hash: review.compute_input_hash(&result.findings),
            digests: review.digests().clone(),
            result,
            completeness,
            passed_hunks,
            finished_at: clock.now(),
        };
        let result = match plan {
            RoundPlan::Halt(breaker) => {
                review_loop.trip_breaker(breaker);
                review_loop.build_breaker_result()
            }
            RoundPlan::Replay(result) => {
                review_loop.finish_round(build_output(*result, Completeness::Complete, None), limits)
            }
            RoundPlan::Review { cost_budget } => {
                let output = review.execute(cost_budget, progress)?;
                workspace.store.update_dismissals(output.new_dismissals, &output.expired_dismissal_ids)?;
                review_loop.finish_round(
                    build_output(output.result, output.completeness, Some(output.passed_hunks)),
                    limits,
                )
            }
        };
        // Without hooks nothing stops the timer while waiting for user input, so only the rounds are timed.
        if caller.session.is_some() {
            review_loop.restart_timer(clock.now());
        }
        workspace.store.write_loop(&review_loop, lock)?;
        if result.verdict == Verdict::Pass && review_loop.phase() == Phase::Build {
            workspace.record_pass()?;
        }
        publish::write_artifact_and_summary(workspace, &review_loop)?;
        publish::remove_foreign_artifacts(workspace, &review_loop)?;
        self.close_superseded_loops(&review_loop)?;
        Ok(result)
    }

    /// From now on the session's stop is blocked while the loop is open. The loop has its prompts.
    fn attach_loop_to_session(&self, review_loop: &ReviewLoop) -> Result<()> {
        let Some(mut session) = self.caller.session.clone().filter(|_| review_loop.phase() == Phase::Build)
        else {
            return Ok(());
        };
        let worktree_root = self.workspace.repository.root.clone();
        session.held_loop = Some(LoopReference { loop_id: review_loop.id().to_owned(), worktree_root });
        session.prompts.clear();
        self.workspace.store.write_session(&session)
    }

    /// Closes this branch's earlier plans, and its passed loops whose work has since been merged into the base.
    fn close_superseded_loops(&self, current_loop: &ReviewLoop) -> Result<()> {
        for other in &self.workspace.loops {
            let is_on_same_branch = other.location().branch == current_loop.location().branch
                && other.location().worktree_id == current_loop.location().worktree_id;
            let is_finished = other.is_cleared() || other.phase() == Phase::Plan;
            if other.id() != current_loop.id()
                && other.phase() == current_loop.phase()
                && is_on_same_branch
                && is_finished
            {
                self.workspace.store.close_loop(other, self.lock)?;
            }
        }
        Ok(())
    }
}

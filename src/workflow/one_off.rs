//! One review outside any loop. It writes nothing in the repository.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::base::{BaseResolver, BaseSource, require_revision};
use super::caller::{Caller, reject_nested_review};
use super::completed::{PhaseCoverage, compute_coverage};
use super::feature::{FeatureHints, detect_feature_id};
use super::options::{ReviewOptions, ReviewSetup, require_change};
use super::state::LoopTask;
use super::store::{read_optional_record, serialize_record};
use super::work::Work;
use super::workspace::{AccessMode, AuthorshipHint, Project, Workspace};
use crate::changeset::{Base, CapturedTree, Changeset, PathFilter, Target};
use crate::context::Context;
use crate::git::history::{Branches, ResolvedRevision, get_branch_name};
use crate::git::{MemoizedQuery, ObjectId, Repository};
use crate::platform::fs::{self, EvictionLimit};
use crate::platform::parallel;
use crate::platform::path::find_repository_root;
use crate::review::{
    CacheMode, DryRunReport, Finding, IntentDocument, IntentKind, ProgressCallback, Review, ReviewResult,
};
use crate::text::Hasher;

/// How many worktrees keep their last result.
const MAX_STORED_RESULTS: usize = 50;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum ReviewTarget {
    #[default]
    WorkingTree,
    /// The index, against `HEAD`.
    Staged,
    /// One commit, against its first parent.
    Commit(String),
    /// A revision, against the usual base.
    Head(String),
}

#[derive(Debug, Clone, Default)]
pub struct OneOffOptions {
    pub options: ReviewOptions,
    pub target: ReviewTarget,
    /// Limits the review to these paths, which are relative to the working directory.
    pub paths: Vec<PathBuf>,
    /// The base, if `options` names none.
    pub pull_request_base: Option<String>,
    /// Findings of an earlier review, with any replies as their resolutions.
    pub prior_findings: Vec<Finding>,
    /// Keys the fingerprints of secret values in `prior_findings` and in the result.
    pub fingerprint_key: String,
    /// Ignore cached replies.
    pub is_fresh: bool,
}

impl OneOffOptions {
    fn find_named_base(&self) -> Option<(&str, BaseSource)> {
        let flag_base = self.options.base.as_deref().map(|revision| (revision, BaseSource::Flag));
        flag_base.or(self.pull_request_base.as_deref().map(|revision| (revision, BaseSource::PullRequest)))
    }
}

/// A stored one-off result.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LastResult {
    pub finished_at: Timestamp,
    pub result: ReviewResult,
}

/// A change, with the loop's state for it.
struct SelectedChange {
    changeset: Changeset,
    branch_name: Option<String>,
    coverage: PhaseCoverage,
    task: Option<LoopTask>,
}

pub fn run_review(
    context: &Context,
    options: &OneOffOptions,
    progress: ProgressCallback,
) -> Result<ReviewResult> {
    let review = prepare_review(context, options)?;
    let result = review.execute(review.policy().limits.max_cost_usd, progress)?.result;
    let last_result = LastResult { finished_at: context.clock.now(), result };
    let path = build_last_result_path(context, &review.changeset().repository().root);
    if let Err(error) = fs::write_cache_file(&path, &serialize_record(&last_result)?) {
        tracing::debug!("cannot store the result: {error:#}");
    }
    fs::evict_oldest_entries(path.parent().unwrap_or(&path), EvictionLimit::Count(MAX_STORED_RESULTS));
    Ok(last_result.result)
}

pub fn plan_dry_run(context: &Context, options: &OneOffOptions) -> Result<DryRunReport> {
    Ok(prepare_review(context, options)?.plan_dry_run())
}

/// The last one-off result of the current worktree.
pub fn load_last_result(context: &Context) -> Option<LastResult> {
    let root = find_repository_root(&context.working_directory)?;
    read_optional_record(&build_last_result_path(context, root))
}

fn build_last_result_path(context: &Context, root: &Path) -> PathBuf {
    let name = Hasher::default().update(root.as_os_str().as_encoded_bytes()).finish();
    context.directories.cache.join(format!("results/{name}.json"))
}

fn prepare_review<'a>(context: &'a Context, one_off: &OneOffOptions) -> Result<Review<'a>> {
    reject_nested_review(context)?;
    let options = &one_off.options;
    let project = Project::open_without_migration(context, &context.working_directory)?;
    let caller = Caller::identify(context, &project.store)?;
    let paths = PathFilter::resolve(&project.repository, &context.working_directory, &one_off.paths)?;
    let dismissals = project.store.read_dismissals();
    let repository = project.repository.clone();
    let named_base = one_off.find_named_base();
    let (setup, selected_change) = parallel::join(
        || ReviewSetup::load(context, &caller, &repository.root),
        || match &one_off.target {
            ReviewTarget::WorkingTree => select_working_tree(project, &caller, named_base, paths),
            target => select_stored_tree(&repository, target, &caller, named_base, paths),
        },
    );
    let SelectedChange { changeset, branch_name, coverage, task } = selected_change?;
    require_change(&changeset)?;

    let hints = FeatureHints {
        branch_name: branch_name.as_deref(),
        previous_id: task.as_ref().map(|task| task.feature.id.as_str()),
        passed_paths: &coverage.covered_paths,
    };
    let feature_id = detect_feature_id(&changeset, &changeset.policy()?.layout, &hints)?;
    let mut task = task.unwrap_or_default();
    if one_off.target == ReviewTarget::WorkingTree {
        task.prompts.extend(caller.session.iter().flat_map(|session| session.prompts.iter().cloned()));
    }
    let mut request = setup?.build_request(context, &caller, options, changeset)?;
    request.intent.extend([
        IntentDocument::from_texts(IntentKind::Prompts, &task.prompts),
        IntentDocument::from_texts(IntentKind::Request, options.request.clone().or(task.request).as_slice()),
    ]);
    request.feature = Some(feature_id);
    request.prior_findings.clone_from(&one_off.prior_findings);
    request.fingerprint_key.clone_from(&one_off.fingerprint_key);
    request.passed_paths = coverage.covered_paths;
    request.passed_hunks = coverage.passed_hunks;
    request.dismissals = dismissals;
    request.cache_mode = if one_off.is_fresh { CacheMode::Refresh } else { CacheMode::Use };
    Review::prepare(context, request)
}

/// Without `--base` this is the change that a submit would send.
fn select_working_tree(
    project: Project,
    caller: &Caller,
    named_base: Option<(&str, BaseSource)>,
    paths: PathFilter,
) -> Result<SelectedChange> {
    let workspace =
        Workspace::load_for_review(project, AuthorshipHint::for_query(caller), AccessMode::ReadOnly, paths)?;
    let branch_name = workspace.branches.current.clone();
    if let Some((revision, source)) = named_base {
        let base = workspace.build_base_resolver().resolve_revision_as_base(revision, source)?;
        let changeset = Changeset::new(std::sync::Arc::clone(workspace.captured()?), base)?;
        return Ok(SelectedChange { changeset, branch_name, coverage: PhaseCoverage::default(), task: None });
    }
    let work = Work::locate(&workspace, &caller.settings, None)?;
    let changeset = work.changeset?;
    let mut coverage = compute_coverage(&changeset, &workspace.store.read_completed_phases(), |phase| {
        &phase.passed_digests
    })?;
    if coverage.covered_paths.len() == changeset.entries.len() {
        coverage = PhaseCoverage::default();
    }
    Ok(SelectedChange {
        changeset,
        branch_name,
        coverage,
        task: work.build_loop.map(|open_loop| open_loop.task().clone()),
    })
}

/// The index or a commit. Neither is checked out, and the working tree is not read.
fn select_stored_tree(
    repository: &Repository,
    target: &ReviewTarget,
    caller: &Caller,
    named_base: Option<(&str, BaseSource)>,
    paths: PathFilter,
) -> Result<SelectedChange> {
    repository.start_query(MemoizedQuery::SettingNames);
    let (head, branch_name, base) = if let (ReviewTarget::Commit(revision), None) = (target, named_base) {
        let ResolvedRevision { commit, branch_ref_name } = require_revision(repository, revision)?;
        let branch_name = branch_ref_name.map(|ref_name| get_branch_name(&ref_name).to_owned());
        (commit, branch_name, find_parent_base(repository, commit)?)
    } else {
        let branches = Branches::read(repository)?;
        let resolver = match target {
            ReviewTarget::Commit(revision) | ReviewTarget::Head(revision) => {
                BaseResolver::for_revision(repository, &branches, revision)?
            }
            _ => BaseResolver::for_worktree(repository, &branches, &[]),
        };
        let head = resolver.head.unwrap_or(repository.empty_tree_id());
        let base = match (target, named_base, &caller.settings.base_revision) {
            (_, Some((revision, source)), _) => resolver.resolve_revision_as_base(revision, source)?,
            (ReviewTarget::Head(_), None, Some(revision)) => {
                resolver.resolve_revision_as_base(revision, BaseSource::Environment)?
            }
            (ReviewTarget::Head(_), ..) => resolver.resolve(None)?,
            _ => Base::from_commit(head, "the last commit, since only staged changes are reviewed"),
        };
        (head, resolver.branch_name.map(str::to_owned), base)
    };
    let captured_target = if *target == ReviewTarget::Staged { Target::Index } else { Target::Commit(head) };
    let changeset = Changeset::new(CapturedTree::capture(repository, captured_target, paths)?, base)?;
    Ok(SelectedChange { changeset, branch_name, coverage: PhaseCoverage::default(), task: None })
}

fn find_parent_base(repository: &Repository, commit: ObjectId) -> Result<Base> {
    match repository.read_commit(commit)?.parents.first().copied() {
        Some(parent) => Ok(Base::from_commit(parent, "the commit's first parent")),
        None if repository.is_shallow_clone() => Err(crate::error::Exit::NoInput.error(
            format!("the parent of {} is not in this clone", commit.abbreviate()),
            super::base::SHALLOW_HINT,
        )),
        None => {
            let base = Base::from_commit(repository.empty_tree_id(), "the commit has no parent");
            Ok(Base { label: "an empty tree".into(), ..base })
        }
    }
}

//! Moves format version 1 state, which was kept per branch in `.cct/review/`, into the store.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;

use super::{DamagedState, Store, format_hashed_file_name, list_json_files, read_record};
use crate::artifact::{Conclusion, Round};
use crate::changeset::Digests;
use crate::config::layout::SUMMARY_DIRECTORY;
use crate::git::history::{Branch, Branches, ReflogEntry};
use crate::git::{ObjectId, Repository};
use crate::platform::fs;
use crate::platform::lock::Lock;
use crate::review::{Breaker, Finding, PassedHunks, Phase, Verdict};
use crate::usage::Usage;
use crate::workflow::base::NamedBase;
use crate::workflow::breakers::BreakerCounters;
use crate::workflow::completed::{CompletedPhase, format_branch_key};
use crate::workflow::feature::Feature;
use crate::workflow::mode::{DualMode, Enforcement, ModeSource};
use crate::workflow::session::{LoopReference, Session, SessionStatus};
use crate::workflow::settings::SessionSettings;
use crate::workflow::state::{
    Decision, LoopFields, LoopStatus, LoopTask, ReviewLoop, generate_fingerprint_key,
};
use crate::workflow::tracking::{ContentFingerprint, LoopLocation, ReflogCursor};

#[derive(Deserialize)]
struct BranchStateV1 {
    anchor: Option<StartCommitV1>,
    build: Option<LoopV1>,
    plan: Option<LoopV1>,
    completed: Option<CompletedPhaseV1>,
    #[serde(rename = "settled")]
    passed_digests: Digests,
}

#[derive(Deserialize)]
struct StartCommitV1 {
    commit: ObjectId,
    #[serde(rename = "is_firm")]
    is_pinned: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum BaseSpecV1 {
    Branch(String),
    Anchor(ObjectId),
    Commit(ObjectId),
}

#[derive(Deserialize)]
struct CompletedPhaseV1 {
    id: String,
    feature: String,
    conclusion: Conclusion,
    #[serde(rename = "basis")]
    base_spec: BaseSpecV1,
    digests: Digests,
}

#[derive(Deserialize)]
struct LoopV1 {
    id: String,
    #[serde(rename = "started")]
    started_at: Timestamp,
    feature: String,
    phase: Phase,
    branch: String,
    #[serde(rename = "basis")]
    base_spec: BaseSpecV1,
    subject: String,
    #[serde(rename = "session")]
    session_id: Option<String>,
    request: Option<String>,
    #[serde(rename = "running")]
    is_running: bool,
    rounds: Vec<Round>,
    #[serde(rename = "open")]
    open_findings: Vec<Finding>,
    digests: Digests,
    breaker: Option<Breaker>,
    #[serde(rename = "overruled")]
    override_status: Option<Conclusion>,
    #[serde(rename = "decided")]
    decision: Option<Decision>,
    attempt: u32,
    usage: Usage,
    #[serde(rename = "rounds_spent")]
    round_count: u32,
    #[serde(rename = "seconds_spent")]
    elapsed_seconds: f64,
    #[serde(rename = "cost_spent")]
    cost_usd: f64,
}

#[derive(Deserialize)]
struct SessionV1 {
    host: String,
    id: String,
    #[serde(rename = "seen")]
    last_seen_at: Timestamp,
    #[serde(rename = "switches")]
    settings: Option<SessionSettings>,
    prompts: Vec<String>,
}

struct Migration<'a> {
    store: &'a Store,
    repository: &'a Repository,
    branches: Branches,
    reflog: Vec<ReflogEntry>,
    lock: Lock,
}

/// Does nothing if the worktree has no version 1 state. The old files are removed only after all
/// records are written, so an interrupted migration is repeated.
pub fn migrate_version_1(store: &Store, repository: &Repository) -> Result<()> {
    let directory = repository.root.join(SUMMARY_DIRECTORY);
    let is_branch_state = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("branch-") && !name.contains(".damaged.")
    };
    let state_paths: Vec<PathBuf> = list_json_files(&directory).filter(is_branch_state).collect();
    let session_paths: Vec<PathBuf> = list_json_files(&directory.join("sessions")).collect();
    let history_paths: Vec<PathBuf> = list_json_files(&directory.join("history")).collect();
    let old_paths = [state_paths.as_slice(), &session_paths, &history_paths].concat();
    // State that came with a clone, or through a link, is not the user's own.
    if old_paths.is_empty()
        || old_paths.iter().any(|path| fs::resolve(path).is_ok_and(|resolved| resolved != *path))
        || repository.has_tracked_files(SUMMARY_DIRECTORY)?
    {
        return Ok(());
    }
    let migration = Migration {
        store,
        repository,
        branches: Branches::read(repository)?,
        reflog: repository.read_reflog(&repository.git_dir)?,
        lock: store.lock_state()?,
    };
    migration.initialize_cursor()?;
    for path in &session_paths {
        if let Ok(Some(session)) = read_record::<SessionV1>(path, 1) {
            store.write_session(&migration.convert_session(session))?;
        }
    }
    for path in &history_paths {
        if let Ok(Some(closed_loop)) = read_record::<LoopV1>(path, 1) {
            store.close_loop(&migration.convert_loop(closed_loop), &migration.lock)?;
        }
    }
    for path in &state_paths {
        migration.migrate_branch_state(path)?;
    }
    for path in old_paths {
        fs::ignore_not_found(fs_err::remove_file(path))?;
    }
    for name in ["sessions", "history"] {
        let _ = std::fs::remove_dir(directory.join(name));
    }
    Ok(())
}

impl Migration<'_> {
    /// The start commits of the old state determine which of the earlier commits need review.
    fn initialize_cursor(&self) -> Result<()> {
        let mut ledger = self.store.read_ledger()?.unwrap_or_default();
        let worktree_id = self.store.worktree_id();
        if ledger.find_worktree(worktree_id).is_none() {
            ledger.worktree_mut(worktree_id).cursor = ReflogCursor::at_end(&self.reflog, self.branches.head);
        }
        self.store.write_ledger(&ledger, &self.lock)
    }

    fn migrate_branch_state(&self, path: &Path) -> Result<()> {
        let file_name = path.file_name().unwrap_or_default();
        let state = match read_record::<BranchStateV1>(path, 1) {
            Ok(Some(state)) => state,
            Ok(None) => return Ok(()),
            // It stays damaged in the store, where it keeps the gate shut until the next submit.
            Err(error) if error.is::<DamagedState>() => {
                return fs::write(&self.store.directory.join("loops").join(file_name), &fs_err::read(path)?);
            }
            Err(error) => return Err(error),
        };
        let has_file_name = |branch: &&Branch| {
            branch.remote().is_none()
                && file_name == format_hashed_file_name("branch", branch.name()).as_str()
        };
        let branch = self.branches.all.iter().find(has_file_name);
        if let Some(completed) = state.completed {
            let phase = CompletedPhase {
                loop_id: completed.id,
                feature: convert_feature(completed.feature),
                conclusion: completed.conclusion,
                named_base: self.convert_base(completed.base_spec),
                cleared_digests: completed.digests,
                passed_digests: state.passed_digests,
                passed_hunks: PassedHunks::default(),
            };
            let branch_key = format_branch_key(branch.map(Branch::name), self.store.worktree_id());
            self.store.write_completed_phase(&branch_key, &phase, &self.lock)?;
        }
        let mut start_commit = state.anchor.filter(|anchor| anchor.is_pinned).map(|anchor| anchor.commit);
        for old_loop in [state.plan, state.build].into_iter().flatten() {
            if let BaseSpecV1::Anchor(commit) = &old_loop.base_spec {
                start_commit = Some(*commit);
            }
            let session =
                old_loop.session_id.as_ref().and_then(|id| self.store.read_session(&old_loop.subject, id));
            if let Some(mut session) = session {
                let worktree_root = self.repository.root.clone();
                session.held_loop = Some(LoopReference { loop_id: old_loop.id.clone(), worktree_root });
                self.store.write_session(&session)?;
            }
            self.store.write_loop(&self.convert_loop(old_loop), &self.lock)?;
        }
        let tip = branch.map(|branch| branch.tip).or(self.branches.head);
        match (start_commit, tip) {
            (Some(start_commit), Some(tip)) => self.add_commits_since(start_commit, tip),
            _ => Ok(()),
        }
    }

    /// Version 1 reviewed this clone's own commits after a start commit. They become pending commits.
    fn add_commits_since(&self, start_commit: ObjectId, tip: ObjectId) -> Result<()> {
        let reflog = &self.reflog;
        let mut commits = self.repository.list_commits(start_commit, tip, 1000).unwrap_or_default();
        commits.retain(|commit| {
            reflog.is_empty()
                || reflog.iter().any(|entry| entry.commit_id == commit.id && entry.action.is_creation())
        });
        let mut ledger = self.store.read_ledger()?.unwrap_or_default();
        ledger.add_commits(self.repository, &commits, |_| true)?;
        self.store.write_ledger(&ledger, &self.lock)
    }

    /// Version 1 also stored the default branch as the base, which is now selected each time.
    fn convert_base(&self, base_spec: BaseSpecV1) -> Option<NamedBase> {
        match base_spec {
            BaseSpecV1::Branch(ref_name) => {
                let default_names = crate::workflow::base::find_default_names(&self.branches);
                let is_default = self
                    .branches
                    .find(&ref_name)
                    .is_some_and(|branch| default_names.contains(&branch.name()));
                (!is_default).then_some(NamedBase::Branch(ref_name))
            }
            BaseSpecV1::Commit(commit) => Some(NamedBase::Commit(commit)),
            BaseSpecV1::Anchor(_) => None,
        }
    }

    fn convert_loop(&self, old_loop: LoopV1) -> ReviewLoop {
        let last_verdict = old_loop.rounds.last().map(|round| round.result.verdict);
        let status = match (old_loop.override_status, old_loop.breaker, last_verdict) {
            _ if old_loop.is_running => LoopStatus::Running,
            (Some(conclusion), breaker, _) => LoopStatus::Overridden { conclusion, reason: None, breaker },
            (None, Some(breaker), _) => LoopStatus::Tripped(breaker),
            // A retry cleared the digests of this PASS.
            (None, None, Some(Verdict::Pass)) if old_loop.digests.is_empty() => LoopStatus::Pending,
            (None, None, verdict) => verdict.map_or(LoopStatus::Pending, LoopStatus::Reviewed),
        };
        let blob_ids = old_loop.digests.iter().map(|(path, digest)| (path.clone(), digest.new_id));
        let branch = (old_loop.branch != "HEAD").then_some(old_loop.branch);
        let head = match &branch {
            Some(name) => self.branches.find_local_branch(name).map(|branch| branch.tip),
            None => self.branches.head,
        };
        let location = LoopLocation {
            worktree_id: self.store.worktree_id().to_owned(),
            worktree_root: self.repository.root.clone(),
            branch,
            head,
            content: ContentFingerprint::from_blob_ids(blob_ids),
            is_work_absent: false,
        };
        let task = LoopTask {
            feature: convert_feature(old_loop.feature),
            named_base: self.convert_base(old_loop.base_spec),
            subject: old_loop.subject,
            request: old_loop.request,
            has_known_submitter: old_loop.session_id.is_some(),
            ..LoopTask::default()
        };
        let counters = BreakerCounters {
            round_count: old_loop.round_count,
            elapsed_seconds: old_loop.elapsed_seconds,
            cost_usd: old_loop.cost_usd,
            timer_started_at: None,
        };
        ReviewLoop::from(LoopFields {
            id: old_loop.id,
            started_at: old_loop.started_at,
            updated_at: old_loop.started_at,
            phase: old_loop.phase,
            status,
            task,
            location,
            rounds: old_loop.rounds,
            open_findings: old_loop.open_findings,
            digests: Some(old_loop.digests),
            passed_hunks: PassedHunks::default(),
            // Version 1 hashed the input differently.
            input_hash: None,
            decision: old_loop.decision,
            attempt: old_loop.attempt,
            usage: old_loop.usage,
            counters,
            fingerprint_key: generate_fingerprint_key(),
        })
    }

    fn convert_session(&self, old_session: SessionV1) -> Session {
        let mode = DualMode { source: ModeSource::Environment, enforcement: Enforcement::Warn };
        let worktree_id = self.store.worktree_id();
        let mut session =
            Session::new(&old_session.host, &old_session.id, mode, worktree_id, old_session.last_seen_at);
        session.settings = old_session.settings;
        session.prompts = old_session.prompts;
        session.status = SessionStatus::Idle;
        session
    }
}

fn convert_feature(id: String) -> Feature {
    Feature { directory: format!("specs/{id}"), id }
}

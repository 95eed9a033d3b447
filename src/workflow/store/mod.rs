//! The files in `cct/` in git's common directory, where `git clean` cannot reach them. I/O only.
//!
//! Two locks guard them. The state lock covers each short read-modify-write of the ledger. A
//! worktree's round lock covers a whole round, and every change to a loop made in that worktree.

mod migration;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::migration::migrate_version_1;
use super::completed::CompletedPhase;
use super::session::Session;
use super::state::ReviewLoop;
use super::tracking::Ledger;
use crate::config::format::check_format_version;
use crate::platform::fs::{self, EvictionLimit};
use crate::platform::lock::Lock;
use crate::platform::path::{display_path, find_repository_root};
use crate::review::Dismissal;
use crate::text::Hasher;

const FORMAT_VERSION: u32 = 2;
const MAIN_WORKTREE_ID: &str = "main";
const LINKED_WORKTREE_PREFIX: &str = "linked-";
const MAX_OPEN_LOOPS: usize = 50;
const MAX_CLOSED_LOOPS: usize = 500;
const MAX_COMPLETED_PHASES: usize = 50;
const MAX_SESSIONS: usize = 200;
const MAX_DISMISSALS: usize = 500;

#[derive(Serialize, Deserialize)]
struct VersionedRecord<T> {
    version: u32,
    data: T,
}

#[derive(Deserialize)]
struct VersionOnly {
    version: u64,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("the review state `{}` cannot be read: {reason}", display_path(.path))]
pub struct DamagedState {
    path: PathBuf,
    reason: String,
}

#[derive(Debug, Clone)]
pub struct Store {
    directory: PathBuf,
    worktree_id: String,
}

impl Store {
    pub fn new(git_dir: &Path, common_dir: &Path) -> Self {
        let worktree_id = match git_dir.file_name() {
            Some(name) if git_dir != common_dir => format!("{LINKED_WORKTREE_PREFIX}{}", name.display()),
            _ => MAIN_WORKTREE_ID.to_owned(),
        };
        Self { directory: common_dir.join("cct"), worktree_id }
    }

    /// The store of the repository that contains `directory`, found without a git process.
    pub fn locate(directory: &Path) -> Option<Self> {
        let root = find_repository_root(directory)?;
        let mut git_dir = root.join(".git");
        if let Some(link) = fs::read_text(&git_dir) {
            git_dir = root.join(link.strip_prefix("gitdir:")?.trim());
        }
        let common_dir = match fs::read_text(&git_dir.join("commondir")) {
            Some(relative_path) => git_dir.join(relative_path.trim()),
            None => git_dir.clone(),
        };
        Some(Self::new(&git_dir, &common_dir))
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn worktree_id(&self) -> &str {
        &self.worktree_id
    }

    /// Whether git still has the worktree `worktree_id`.
    pub fn has_worktree(&self, worktree_id: &str) -> bool {
        self.build_git_dir(worktree_id).exists()
    }

    pub fn build_git_dir(&self, worktree_id: &str) -> PathBuf {
        match worktree_id.strip_prefix(LINKED_WORKTREE_PREFIX) {
            Some(name) => self.directory.with_file_name("worktrees").join(name),
            None => self.directory.with_file_name(""),
        }
    }

    pub fn lock_state(&self) -> Result<Lock> {
        fs::create_private_dir(&self.directory)?;
        Lock::acquire(&self.directory)
    }

    /// Returns `None` if another process still holds the round lock of `worktree_id` after `timeout`.
    pub fn try_lock_rounds(&self, worktree_id: &str, timeout: Duration) -> Result<Option<Lock>> {
        let directory = self.directory.join("locks").join(worktree_id);
        fs::create_private_dir(&directory)?;
        Lock::try_acquire(&directory, timeout)
    }

    pub fn is_round_lock_held(&self, worktree_id: &str) -> bool {
        matches!(Lock::try_acquire(&self.directory.join("locks").join(worktree_id), Duration::ZERO), Ok(None))
    }

    /// If not, no round has run in this worktree.
    pub fn has_round_lock_directory(&self) -> bool {
        self.directory.join("locks").join(&self.worktree_id).is_dir()
    }

    /// Renames a damaged file so that it is no longer read, and returns its new path.
    pub fn quarantine_file(&self, damage: &DamagedState, _: &Lock) -> Result<PathBuf> {
        let destination = self.directory.join("damaged").join(damage.path.file_name().unwrap_or_default());
        fs::create_private_dir(&self.directory.join("damaged"))?;
        fs_err::rename(&damage.path, &destination)?;
        Ok(destination)
    }

    pub fn read_ledger(&self) -> Result<Option<Ledger>> {
        read_record(&self.directory.join("ledger.json"), FORMAT_VERSION)
    }

    pub fn write_ledger(&self, ledger: &Ledger, _: &Lock) -> Result<()> {
        write_record(&self.directory.join("ledger.json"), ledger)
    }

    /// The open loops of every worktree, oldest first. Fails with [`DamagedState`] if one cannot be read.
    pub fn read_open_loops(&self) -> Result<Vec<ReviewLoop>> {
        let mut loops: Vec<ReviewLoop> = Vec::new();
        for path in self.list_records("loops") {
            loops.extend(read_record(&path, FORMAT_VERSION)?);
        }
        loops.sort_by(|left, right| left.id().cmp(right.id()));
        Ok(loops)
    }

    pub fn has_open_loop(&self, loop_id: &str) -> bool {
        self.build_loop_path("loops", loop_id).exists()
    }

    pub fn read_open_loop(&self, loop_id: &str) -> Option<ReviewLoop> {
        read_optional_record(&self.build_loop_path("loops", loop_id))
    }

    pub fn write_loop(&self, review_loop: &ReviewLoop, _: &Lock) -> Result<()> {
        let path = self.build_loop_path("loops", review_loop.id());
        if !path.exists() {
            let limit = EvictionLimit::Count(MAX_OPEN_LOOPS);
            for evicted_path in fs::list_evictable_entries(&self.directory.join("loops"), limit) {
                fs::create_private_dir(&self.directory.join("history"))?;
                let file_name = evicted_path.file_name().unwrap_or_default();
                fs_err::rename(&evicted_path, self.directory.join("history").join(file_name))?;
            }
        }
        write_record(&path, review_loop)
    }

    /// Moves a loop to the history.
    pub fn close_loop(&self, review_loop: &ReviewLoop, _: &Lock) -> Result<()> {
        write_record(&self.build_loop_path("history", review_loop.id()), review_loop)?;
        fs::ignore_not_found(fs_err::remove_file(self.build_loop_path("loops", review_loop.id())))?;
        fs::evict_oldest_entries(&self.directory.join("history"), EvictionLimit::Count(MAX_CLOSED_LOOPS));
        Ok(())
    }

    pub fn read_closed_loop(&self, loop_id: &str) -> Option<ReviewLoop> {
        read_optional_record(&self.build_loop_path("history", loop_id))
    }

    pub fn read_closed_loops(&self) -> Vec<ReviewLoop> {
        self.read_all_records("history")
    }

    /// `branch_key` names a branch, or a worktree whose `HEAD` is detached.
    pub fn read_completed_phase(&self, branch_key: &str) -> Option<CompletedPhase> {
        read_optional_record(&self.build_hashed_path("completed", "phase", branch_key))
    }

    /// Newest first.
    pub fn read_completed_phases(&self) -> Vec<CompletedPhase> {
        let mut phases: Vec<CompletedPhase> = self.read_all_records("completed");
        phases.sort_by(|left, right| right.loop_id.cmp(&left.loop_id));
        phases
    }

    pub fn write_completed_phase(&self, branch_key: &str, phase: &CompletedPhase, _: &Lock) -> Result<()> {
        write_record(&self.build_hashed_path("completed", "phase", branch_key), phase)?;
        fs::evict_oldest_entries(
            &self.directory.join("completed"),
            EvictionLimit::Count(MAX_COMPLETED_PHASES),
        );
        Ok(())
    }

    pub fn read_session(&self, host_name: &str, session_id: &str) -> Option<Session> {
        read_optional_record(&self.build_hashed_path("sessions", host_name, session_id))
    }

    pub fn read_sessions(&self) -> Vec<Session> {
        self.read_all_records("sessions")
    }

    pub fn write_session(&self, session: &Session) -> Result<()> {
        let path = self.build_hashed_path("sessions", &session.host_name, &session.id);
        if !path.exists() {
            fs::evict_oldest_entries(&self.directory.join("sessions"), EvictionLimit::Count(MAX_SESSIONS));
        }
        write_record(&path, session)
    }

    pub fn remove_session(&self, session: &Session) -> Result<()> {
        let path = self.build_hashed_path("sessions", &session.host_name, &session.id);
        Ok(fs::ignore_not_found(fs_err::remove_file(path)).map(drop)?)
    }

    pub fn read_dismissals(&self) -> Vec<Dismissal> {
        read_optional_record(&self.directory.join("dismissals.json")).unwrap_or_default()
    }

    /// Adds `added`, which replace dismissals with the same id, and removes those in `lapsed_ids`.
    pub fn update_dismissals(&self, added: Vec<Dismissal>, lapsed_ids: &[String]) -> Result<()> {
        if added.is_empty() && lapsed_ids.is_empty() {
            return Ok(());
        }
        let _lock = self.lock_state()?;
        let mut dismissals = self.read_dismissals();
        dismissals.retain(|old| !lapsed_ids.contains(&old.id) && added.iter().all(|new| new.id != old.id));
        dismissals.extend(added);
        dismissals.drain(..dismissals.len().saturating_sub(MAX_DISMISSALS));
        write_record(&self.directory.join("dismissals.json"), &dismissals)
    }

    fn build_loop_path(&self, subdirectory: &str, loop_id: &str) -> PathBuf {
        self.directory.join(subdirectory).join(format!("{}.json", loop_id.replace('/', "-")))
    }

    fn build_hashed_path(&self, subdirectory: &str, prefix: &str, key: &str) -> PathBuf {
        self.directory.join(subdirectory).join(format_hashed_file_name(prefix, key))
    }

    fn list_records(&self, subdirectory: &str) -> impl Iterator<Item = PathBuf> {
        list_json_files(&self.directory.join(subdirectory))
    }

    fn read_all_records<T: DeserializeOwned>(&self, subdirectory: &str) -> Vec<T> {
        self.list_records(subdirectory).filter_map(|path| read_optional_record(&path)).collect()
    }
}

fn list_json_files(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = fs::list_directory(directory).map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"))
}

/// `key` is hashed, because a branch name or a session id can contain any character.
fn format_hashed_file_name(prefix: &str, key: &str) -> String {
    format!("{prefix}-{}.json", &Hasher::default().update(key).finish()[..16])
}

/// The directory is private to the user, because the records hold prompts and source lines.
fn write_record(path: &Path, data: &impl Serialize) -> Result<()> {
    if let Some(directory) = path.parent() {
        fs::create_private_dir(directory)?;
    }
    fs::write(path, &serialize_record(data)?)
}

pub(super) fn serialize_record<T: Serialize>(data: &T) -> Result<Vec<u8>> {
    Ok(serde_json::to_vec(&VersionedRecord { version: FORMAT_VERSION, data })?)
}

/// For a record whose loss can only cause more review.
pub(super) fn read_optional_record<T: DeserializeOwned>(path: &Path) -> Option<T> {
    read_record(path, FORMAT_VERSION)
        .inspect_err(|error| tracing::debug!(%error, "skipping a record"))
        .ok()?
}

fn read_record<T: DeserializeOwned>(path: &Path, version: u32) -> Result<Option<T>> {
    let build_error = |reason: String| DamagedState { path: path.to_owned(), reason };
    let Some(bytes) = fs::read(path).map_err(|error| build_error(error.kind().to_string()))? else {
        return Ok(None);
    };
    let reason = match serde_json::from_slice::<VersionedRecord<T>>(&bytes) {
        Ok(record) if record.version == version => return Ok(Some(record.data)),
        Ok(record) => format!("unexpected format version {}", record.version),
        Err(error) => error.to_string(),
    };
    if let Ok(header) = serde_json::from_slice::<VersionOnly>(&bytes) {
        check_format_version(path, header.version, version)?;
    }
    Err(build_error(reason).into())
}

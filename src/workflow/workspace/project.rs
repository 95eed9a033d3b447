//! A repository with its store, and the lock that a round holds.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::config;
use crate::context::Context;
use crate::error::Exit;
use crate::git::Repository;
use crate::platform::lock::Lock;
use crate::secrets::Redactor;
use crate::workflow::store::{self, Store};

/// How long to wait for a hook or another short command that holds the round lock.
const SHORT_LOCK_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Project<'a> {
    pub context: &'a Context,
    pub repository: Repository,
    pub store: Store,
}

impl<'a> Project<'a> {
    /// Opens the repository that contains `directory`, and migrates its state.
    pub fn open(context: &'a Context, directory: &Path) -> Result<Self> {
        let project = Self::open_without_migration(context, directory)?;
        store::migrate_version_1(&project.store, &project.repository)?;
        Ok(project)
    }

    pub fn open_without_migration(context: &'a Context, directory: &Path) -> Result<Self> {
        let repository = Repository::open(context, directory)?;
        let store = Store::new(&repository.git_dir, &repository.common_dir);
        Ok(Self { context, repository, store })
    }

    /// A redactor for text that is stored. It searches the project for secrets in the background.
    pub fn load_redactor(&self) -> Redactor {
        let mut redactor = config::load_redactor(self.context);
        redactor.register_project_secrets(self.context, &self.repository.root);
        redactor
    }

    /// Whether a loop of this worktree is marked as running. If the round lock is held, it really is.
    fn has_running_loop(&self) -> bool {
        let loops = self.store.read_open_loops().unwrap_or_default();
        loops
            .iter()
            .any(|known| known.is_running() && known.location().worktree_id == self.store.worktree_id())
    }

    pub fn has_running_loop_of_unknown_session(&self) -> bool {
        let loops = self.store.read_open_loops().unwrap_or_default();
        loops.iter().any(|known| known.is_running() && !known.task().has_known_submitter)
    }

    /// Waits up to `round_timeout` for a running round, and in any case for a short command.
    /// Returns `None` if the lock is still held.
    pub fn try_lock_rounds(&self, round_timeout: Duration) -> Result<Option<Lock>> {
        let started_at = std::time::Instant::now();
        loop {
            let lock = self.store.try_lock_rounds(self.store.worktree_id(), Duration::from_millis(100))?;
            let timeout = || if self.has_running_loop() { round_timeout } else { SHORT_LOCK_TIMEOUT };
            if lock.is_some() || started_at.elapsed() >= timeout() {
                return Ok(lock);
            }
        }
    }

    pub fn lock_rounds(&self) -> Result<Lock> {
        self.try_lock_rounds(Duration::ZERO)?.ok_or_else(build_running_error)
    }
}

pub fn build_running_error() -> anyhow::Error {
    Exit::Failed.error(
        "a review round is already running for this work",
        "wait for it to end; `cct review status` shows its state",
    )
}

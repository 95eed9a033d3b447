//! One worktree at one moment: its files, branches, pending commits and open loops.

mod authorship;
mod project;

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

pub use self::authorship::AuthorshipHint;
pub use self::project::{Project, build_running_error};
use super::base::{self, BaseResolver, BaseSource, NamedBase};
use super::completed::format_branch_key;
use super::state::ReviewLoop;
use super::store::{DamagedState, Store};
use super::tracking::Ledger;
use crate::changeset::{Base, CapturedTree, Changeset, PathFilter, Target};
use crate::context::Context;
use crate::error;
use crate::git::history::{Branches, ReflogEntry};
use crate::git::{ChangeEntry, MemoizedQuery, ObjectId, Repository};
use crate::platform::lock::Lock;
use crate::platform::parallel;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AccessMode {
    ReadOnly,
    ReadWrite,
}

pub struct Workspace<'a> {
    pub context: &'a Context,
    pub repository: Repository,
    pub store: Store,
    pub branches: Branches,
    pub reflog: Vec<ReflogEntry>,
    pub ledger: Ledger,
    /// Of every worktree, oldest first.
    pub loops: Vec<ReviewLoop>,
    /// Set if the ledger or a loop cannot be read. They are then empty.
    pub damage: Option<DamagedState>,
    captured: Result<Arc<CapturedTree>>,
    /// The base if nobody names one.
    default_base: Result<Base>,
}

impl<'a> Workspace<'a> {
    /// Succeeds even if the working tree cannot be captured or the state is damaged.
    pub fn load(project: Project<'a>, authorship_hint: AuthorshipHint, access: AccessMode) -> Result<Self> {
        Self::load_paths(project, authorship_hint, access, PathFilter::default())
    }

    /// Like [`Self::load`], and meanwhile runs the memoised queries that a review needs.
    pub fn load_for_review(
        project: Project<'a>,
        authorship_hint: AuthorshipHint,
        access: AccessMode,
        paths: PathFilter,
    ) -> Result<Self> {
        project.repository.start_query(MemoizedQuery::IndexEntries);
        project.repository.start_query(MemoizedQuery::SettingNames);
        Self::load_paths(project, authorship_hint, access, paths)
    }

    fn load_paths(
        project: Project<'a>,
        authorship_hint: AuthorshipHint,
        access: AccessMode,
        paths: PathFilter,
    ) -> Result<Self> {
        let Project { context, repository, store } = project;
        let (history, captured) = parallel::join(
            || read_history(&repository),
            || CapturedTree::capture(&repository, Target::WorkingTree, paths).map(Arc::new),
        );
        let (branches, reflog, default_base) = history?;
        let mut workspace = Self {
            context,
            repository,
            store,
            branches,
            reflog,
            ledger: Ledger::default(),
            loops: Vec::new(),
            damage: None,
            captured,
            default_base,
        };
        if let Err(error) = workspace.load_state(authorship_hint, access) {
            workspace.damage = Some(error.downcast()?);
        }
        Ok(workspace)
    }

    fn load_state(&mut self, authorship_hint: AuthorshipHint, access: AccessMode) -> Result<()> {
        let lock = if access == AccessMode::ReadWrite { Some(self.store.lock_state()?) } else { None };
        let stored_ledger = self.store.read_ledger()?.unwrap_or_default();
        let mut ledger = stored_ledger.clone();
        self.attribute_new_commits(&mut ledger, authorship_hint)?;
        if let Some(lock) = lock
            && ledger != stored_ledger
        {
            ledger.retain_worktrees(|worktree_id| self.store.has_worktree(worktree_id));
            self.store.write_ledger(&ledger, &lock)?;
        }
        self.ledger = ledger;
        self.loops = self.store.read_open_loops()?;
        Ok(())
    }

    /// Renames damaged files and reads the state again. Returns a note for each.
    pub fn recover_state(&mut self, authorship_hint: AuthorshipHint, lock: &Lock) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        while let Some(damage) = self.damage.take() {
            let path = self.store.quarantine_file(&damage, lock)?;
            notes.push(format!("{damage}; it is kept as `{}`", crate::platform::path::display_path(&path)));
            if let Err(error) = self.load_state(authorship_hint, AccessMode::ReadWrite) {
                self.damage = Some(error.downcast()?);
            }
        }
        Ok(notes)
    }

    /// Applies `update` to the stored ledger, which another worktree may have changed meanwhile.
    pub fn update_ledger(&self, update: impl FnOnce(&mut Ledger) -> Result<()>) -> Result<()> {
        let lock = self.store.lock_state()?;
        let stored_ledger = self.store.read_ledger()?.unwrap_or_default();
        let mut ledger = stored_ledger.clone();
        update(&mut ledger)?;
        if ledger == stored_ledger { Ok(()) } else { self.store.write_ledger(&ledger, &lock) }
    }

    /// Records that the captured working tree needs no further review.
    pub fn record_pass(&self) -> Result<()> {
        let uncommitted_entries = self.list_uncommitted_entries().unwrap_or_default();
        self.update_ledger(|ledger| {
            let commits = ledger.list_reachable_pending_commits(&self.repository, self.head())?;
            let reachable_commit_ids: HashSet<ObjectId> = commits.iter().map(|commit| commit.id).collect();
            ledger.record_pass(self.store.worktree_id(), &reachable_commit_ids, &uncommitted_entries);
            Ok(())
        })
    }

    /// Records the uncommitted files for which `is_review_required` holds, in case someone else commits them.
    pub fn record_unreviewed_content(&self, is_review_required: impl Fn(&str) -> bool) -> Result<()> {
        let mut entries = self.list_uncommitted_entries()?;
        entries.retain(|entry| is_review_required(&entry.path));
        if entries.is_empty() {
            return Ok(());
        }
        let captured = self.captured()?;
        self.update_ledger(|ledger| {
            ledger.worktree_mut(self.store.worktree_id()).unreviewed_content.update(&entries, captured)
        })
    }

    pub fn captured(&self) -> Result<&Arc<CapturedTree>> {
        self.captured.as_ref().map_err(error::clone_error)
    }

    /// The checked-out commit, or the empty tree on an unborn branch.
    pub fn head(&self) -> ObjectId {
        self.branches.head.unwrap_or(self.repository.empty_tree_id())
    }

    pub fn list_uncommitted_entries(&self) -> Result<Vec<ChangeEntry>> {
        let captured = self.captured()?;
        captured.diff_against(captured.head())
    }

    pub fn format_branch_key(&self) -> String {
        format_branch_key(self.branches.current.as_deref(), self.store.worktree_id())
    }

    pub fn build_base_resolver(&self) -> BaseResolver<'_> {
        BaseResolver::for_worktree(&self.repository, &self.branches, &self.reflog)
    }

    /// The working tree against a base, with every pending commit in the change.
    pub fn build_changeset(&self, named: Option<(&NamedBase, BaseSource)>) -> Result<Changeset> {
        let captured = self.captured()?;
        let mut base = match named {
            Some(_) => self.build_base_resolver().resolve(named)?,
            None => self.default_base.as_ref().map_err(error::clone_error)?.clone(),
        };
        base::exclude_pending_commits(&mut base, &self.ledger, captured)?;
        Changeset::new(Arc::clone(captured), base)
    }
}

/// Also selects the default base, because walking a long history can take as long as the capture.
fn read_history(repository: &Repository) -> Result<(Branches, Vec<ReflogEntry>, Result<Base>)> {
    let branches = Branches::read(repository)?;
    let reflog = repository.read_reflog(&repository.git_dir)?;
    let default_base = BaseResolver::for_worktree(repository, &branches, &reflog).resolve(None);
    Ok((branches, reflog, default_base))
}

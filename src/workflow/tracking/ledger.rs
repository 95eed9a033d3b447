//! The commits that still need review, for the whole repository.
//!
//! A push, a merge or a new branch can put such a commit into the base. `base` reverts it there,
//! so it stays in the change until it has passed.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::cursor::ReflogCursor;
use super::fingerprint::ContentFingerprint;
use crate::git::{ChangeEntry, FileVersion, ObjectId};

/// The oldest are dropped first. They are mostly on abandoned branches.
const MAX_PENDING_COMMITS: usize = 2000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PendingCommit {
    pub id: ObjectId,
    /// The commit that the edit is measured against: the parent, or the commit that was amended.
    pub before: Option<ObjectId>,
    /// For a merge, the other parent. Its lines are not part of the edit.
    pub merged_parent: Option<ObjectId>,
    /// Stays the same through a rebase.
    pub identity: String,
    /// The paths whose edit has not passed.
    pub paths: BTreeSet<String>,
    /// Orders the commits by when they were recorded. [`Ledger::add_pending_commit`] sets it.
    pub sequence: u64,
}

/// Content that passed before it was committed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PassedContent {
    /// `None` for a deleted file.
    pub versions: BTreeMap<String, Option<FileVersion>>,
    /// The pending commits that the pass included. A path of theirs passes once its content is committed.
    pub commit_identities: BTreeSet<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorktreeRecord {
    pub cursor: ReflogCursor,
    /// The reflog file's modification time when another worktree last read it.
    pub reflog_modified_at: Option<jiff::Timestamp>,
    /// Uncommitted work that needs review. It still does if someone else commits it.
    pub unreviewed_content: ContentFingerprint,
    pub passed_content: PassedContent,
    /// Whether the last submit came from outside any dual session.
    pub is_driven_by_terminal: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    /// Oldest first.
    pending_commits: Vec<PendingCommit>,
    next_sequence: u64,
    worktrees: BTreeMap<String, WorktreeRecord>,
}

impl Ledger {
    pub fn pending_commits(&self) -> &[PendingCommit] {
        &self.pending_commits
    }

    pub fn next_sequence(&self) -> u64 {
        self.next_sequence
    }

    /// The pending paths of the commits that were recorded from `first_sequence` on.
    pub fn list_paths_since(&self, first_sequence: u64) -> impl Iterator<Item = &String> {
        let commits = self.pending_commits.iter().filter(move |commit| commit.sequence >= first_sequence);
        commits.flat_map(|commit| &commit.paths)
    }

    pub fn find_pending_commit(&self, id: ObjectId) -> Option<&PendingCommit> {
        self.pending_commits.iter().find(|commit| commit.id == id)
    }

    pub fn find_worktree(&self, worktree_id: &str) -> Option<&WorktreeRecord> {
        self.worktrees.get(worktree_id)
    }

    pub fn list_worktree_ids(&self) -> Vec<String> {
        self.worktrees.keys().cloned().collect()
    }

    pub fn worktree_mut(&mut self, worktree_id: &str) -> &mut WorktreeRecord {
        self.worktrees.entry(worktree_id.to_owned()).or_default()
    }

    pub fn retain_worktrees(&mut self, has_worktree: impl Fn(&str) -> bool) {
        self.worktrees.retain(|worktree_id, _| has_worktree(worktree_id));
    }

    pub fn add_pending_commit(&mut self, commit: PendingCommit) {
        if let Some(known) = self.pending_commits.iter_mut().find(|known| known.id == commit.id) {
            known.paths.extend(commit.paths);
        } else if !commit.paths.is_empty() {
            self.pending_commits.push(PendingCommit { sequence: self.next_sequence, ..commit });
            self.next_sequence += 1;
            self.pending_commits.drain(..self.pending_commits.len().saturating_sub(MAX_PENDING_COMMITS));
        }
    }

    /// Records that the working tree has passed. `reachable_commit_ids` holds the pending commits that `HEAD`
    /// contains. A file in `uncommitted_entries` passed with other content than those commits have, so it
    /// stays pending until that content is committed.
    pub fn record_pass(
        &mut self,
        worktree_id: &str,
        reachable_commit_ids: &HashSet<ObjectId>,
        uncommitted_entries: &[ChangeEntry],
    ) {
        let mut passed_content = PassedContent::default();
        for entry in uncommitted_entries {
            passed_content.versions.insert(entry.path.clone(), entry.new);
            if let Some(old_path) = &entry.renamed_from {
                passed_content.versions.entry(old_path.clone()).or_insert(None);
            }
        }
        for commit in
            self.pending_commits.iter_mut().filter(|commit| reachable_commit_ids.contains(&commit.id))
        {
            commit.paths.retain(|path| passed_content.versions.contains_key(path));
            if !commit.paths.is_empty() {
                passed_content.commit_identities.insert(commit.identity.clone());
            }
        }
        self.pending_commits.retain(|commit| !commit.paths.is_empty());
        let worktree = self.worktree_mut(worktree_id);
        worktree.passed_content = passed_content;
        worktree.unreviewed_content = ContentFingerprint::default();
    }

    /// Returns whether `entry` commits content that has passed, and if so clears its path. The pass
    /// is consumed: a later return to the same content is new work.
    pub(super) fn consume_pass(&mut self, worktree_id: &str, entry: &ChangeEntry) -> bool {
        let Some(worktree) = self.worktrees.get_mut(worktree_id) else { return false };
        let passed_content = &mut worktree.passed_content;
        if passed_content.versions.get(&entry.path) != Some(&entry.new) {
            return false;
        }
        passed_content.versions.remove(&entry.path);
        for commit in &mut self.pending_commits {
            if passed_content.commit_identities.contains(&commit.identity) {
                commit.paths.remove(&entry.path);
            }
        }
        self.pending_commits.retain(|commit| !commit.paths.is_empty());
        true
    }
}

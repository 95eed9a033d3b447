//! Reads the reflog since the last cct command, and adds the commits that need review to the ledger.

use std::collections::BTreeSet;

use anyhow::Result;

use super::fingerprint::Overlap;
use super::ledger::{Ledger, PendingCommit};
use crate::changeset::CapturedTree;
use crate::git::history::{Commit, ReflogAction, ReflogEntry};
use crate::git::{ChangeEntry, ObjectId, Repository};

/// A commit that was created in this worktree.
struct NewCommit {
    commit: Commit,
    index: usize,
    /// The commit that an amend replaced, else the first parent.
    previous: Option<ObjectId>,
}

/// The entries `reflog[start_index..]` of one worktree.
pub struct CommitSource<'a> {
    pub worktree_id: &'a str,
    pub reflog: &'a [ReflogEntry],
    pub start_index: usize,
}

/// `is_attributed` returns whether a session may have made the reflog entry with the given index.
pub fn update_ledger(
    ledger: &mut Ledger,
    repository: &Repository,
    captured: Option<&CapturedTree>,
    source: &CommitSource,
    is_attributed: impl Fn(usize) -> bool,
) -> Result<()> {
    let CommitSource { worktree_id, reflog, start_index } = *source;
    let new_commits = list_new_commits(repository, reflog, start_index)?;
    let worktree = ledger.worktree_mut(worktree_id);
    let unreviewed_content = worktree.unreviewed_content.clone();
    let has_tracked_content = !unreviewed_content.is_empty() || !worktree.passed_content.versions.is_empty();
    let is_relevant = has_tracked_content
        || !ledger.pending_commits().is_empty()
        || new_commits.iter().any(|commit| is_attributed(commit.index));
    if new_commits.is_empty() || !is_relevant {
        return Ok(());
    }
    // Without a capture no blob can be read, so the path decides.
    let has_unreviewed_content = |entry: &ChangeEntry| match captured {
        Some(captured) => anyhow::Ok(unreviewed_content.measure_overlap(entry, captured)? != Overlap::None),
        None => Ok(unreviewed_content.contains_path(&entry.path)),
    };
    for new_commit in &new_commits {
        let (commit, action) = (&new_commit.commit, &reflog[new_commit.index].action);
        let mut pending_commit = build_pending_commit(commit, new_commit.previous);
        if *action == ReflogAction::Amend
            && let Some(replaced) = new_commit.previous.and_then(|id| ledger.find_pending_commit(id))
        {
            pending_commit.before = replaced.before;
            pending_commit.paths.clone_from(&replaced.paths);
        }
        let original_commits =
            ledger.pending_commits().iter().filter(|known_commit| known_commit.identity == commit.identity);
        let original_paths: BTreeSet<String> =
            original_commits.flat_map(|known_commit| known_commit.paths.iter().cloned()).collect();
        let is_agents_edit = *action != ReflogAction::Replay && is_attributed(new_commit.index);
        for entry in repository.diff_commit(commit.id, new_commit.previous)? {
            if ledger.consume_pass(worktree_id, &entry) {
                pending_commit.paths.remove(&entry.path);
            } else if is_agents_edit
                || (*action == ReflogAction::Replay && original_paths.contains(&entry.path))
                || has_unreviewed_content(&entry)?
            {
                pending_commit.paths.insert(entry.path);
            }
        }
        if let Some(merged_parent) = pending_commit.merged_parent {
            let merged_parent_diff = repository.diff_commit(commit.id, Some(merged_parent))?;
            pending_commit.paths.retain(|path| merged_parent_diff.iter().any(|entry| entry.path == *path));
        }
        if !pending_commit.paths.is_empty() {
            tracing::debug!(commit = %commit.id, is_agents_edit, path_count = pending_commit.paths.len(), "commit needs review");
        }
        ledger.add_pending_commit(pending_commit);
    }
    Ok(())
}

/// A commit that git has pruned is left out.
fn list_new_commits(
    repository: &Repository,
    reflog: &[ReflogEntry],
    start_index: usize,
) -> Result<Vec<NewCommit>> {
    let mut new_commits = Vec::new();
    for (index, entry) in reflog.iter().enumerate().skip(start_index) {
        let has_new_content = entry.action.is_creation() || entry.action == ReflogAction::MergeResolution;
        if !has_new_content || !repository.has_commit(entry.commit_id)? {
            continue;
        }
        let commit = repository.read_commit(entry.commit_id)?;
        let mut previous = commit.parents.first().copied();
        if entry.action == ReflogAction::Amend
            && let Some(replaced_entry) = reflog[..index].last()
            && repository.has_commit(replaced_entry.commit_id)?
        {
            previous = Some(replaced_entry.commit_id);
        }
        new_commits.push(NewCommit { commit, index, previous });
    }
    Ok(new_commits)
}

fn build_pending_commit(commit: &Commit, before: Option<ObjectId>) -> PendingCommit {
    PendingCommit {
        id: commit.id,
        before,
        merged_parent: commit.parents.get(1).copied(),
        identity: commit.identity.clone(),
        paths: BTreeSet::new(),
        sequence: 0,
    }
}

impl Ledger {
    /// The pending commits that `tip` contains, oldest first.
    pub fn list_reachable_pending_commits(
        &self,
        repository: &Repository,
        tip: ObjectId,
    ) -> Result<Vec<PendingCommit>> {
        let mut commits = self.pending_commits().to_vec();
        let commit_ids: Vec<ObjectId> = commits.iter().map(|commit| commit.id).collect();
        let reachable_ids = repository.filter_reachable_commits(&commit_ids, tip)?;
        commits.retain(|commit| reachable_ids.contains(&commit.id));
        for commit in &mut commits {
            // Git prunes the commit that an amend replaced.
            if let Some(before) = commit.before
                && !repository.has_commit(before)?
            {
                commit.before = None;
            }
        }
        Ok(commits)
    }

    /// Marks those files of `commits` for which `is_review_required` holds as pending.
    pub fn add_commits(
        &mut self,
        repository: &Repository,
        commits: &[Commit],
        is_review_required: impl Fn(&ChangeEntry) -> bool,
    ) -> Result<()> {
        for commit in commits {
            let mut pending_commit = build_pending_commit(commit, commit.parents.first().copied());
            let entries = repository.diff_commit(commit.id, pending_commit.before)?;
            pending_commit.paths =
                entries.into_iter().filter(&is_review_required).map(|entry| entry.path).collect();
            self.add_pending_commit(pending_commit);
        }
        Ok(())
    }
}

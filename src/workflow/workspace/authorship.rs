//! Decides which of the commits since the last cct command a session may have made.

use std::cell::LazyCell;
use std::ops::Range;

use anyhow::Result;
use jiff::Timestamp;

use super::Workspace;
use crate::git::history::{Commit, ReflogAction, ReflogEntry};
use crate::platform::fs;
use crate::workflow::caller::Caller;
use crate::workflow::session::Session;
use crate::workflow::tracking::{self, CommitSource, Ledger, ReflogCursor};

const MAX_SUBSTITUTE_ENTRIES: usize = 1000;

/// What the current event implies about who made the commits since the last one.
#[derive(Debug, Clone, Copy)]
pub enum AuthorshipHint<'a> {
    /// Nothing: the user's prompt, a session's start, or a query from a terminal.
    Neutral,
    /// This session's agent stopped or ran a command, so it has been working.
    Agent(&'a Session),
    /// A submit outside any session. As in a session, commits since the previous one need review.
    Terminal,
}

impl<'a> AuthorshipHint<'a> {
    /// For a command that runs no round.
    pub fn for_query(caller: &'a Caller) -> Self {
        caller.session.as_ref().map_or(Self::Neutral, Self::Agent)
    }
}

impl Workspace<'_> {
    /// Other worktrees are read as well, because their commits can be merged here at any time.
    pub(super) fn attribute_new_commits(
        &self,
        ledger: &mut Ledger,
        authorship_hint: AuthorshipHint,
    ) -> Result<()> {
        let current_worktree_id = self.store.worktree_id();
        for worktree_id in ledger.list_worktree_ids() {
            if worktree_id != current_worktree_id && self.store.has_worktree(&worktree_id) {
                self.attribute_in_other_worktree(ledger, authorship_hint, &worktree_id)?;
            }
        }

        let end_cursor = ReflogCursor::at_end(&self.reflog, self.branches.head);
        let cursor = match (ledger.find_worktree(current_worktree_id), authorship_hint) {
            (Some(record), _) => record.cursor.clone(),
            (None, AuthorshipHint::Agent(session)) => {
                ReflogCursor::at_time(session.turn.started_at.as_second())
            }
            (None, _) => end_cursor.clone(),
        };
        if cursor != end_cursor {
            let substitute_reflog = self.build_substitute_reflog(&cursor);
            let (reflog, start_index) = match &substitute_reflog {
                Some(reflog) => (reflog, 0),
                None => (&self.reflog, cursor.find_start(&self.reflog)),
            };
            self.attribute_entries(
                ledger,
                authorship_hint,
                &CommitSource { worktree_id: current_worktree_id, reflog, start_index },
            )?;
        }
        ledger.worktree_mut(current_worktree_id).cursor = end_cursor;
        Ok(())
    }

    fn attribute_in_other_worktree(
        &self,
        ledger: &mut Ledger,
        authorship_hint: AuthorshipHint,
        worktree_id: &str,
    ) -> Result<()> {
        let git_dir = self.store.build_git_dir(worktree_id);
        // The file does not exist if the repository keeps its refs in a reftable.
        let modified_at = fs::read_modification_time(&git_dir.join("logs/HEAD"));
        let record = ledger.worktree_mut(worktree_id);
        if modified_at.is_some() && modified_at == record.reflog_modified_at {
            return Ok(());
        }
        // Git may write again within the file system's timestamp resolution.
        record.reflog_modified_at =
            modified_at.filter(|time| time.as_second() + 1 < self.context.clock.now().as_second());
        let reflog = self.repository.read_reflog(&git_dir)?;
        if reflog.is_empty() {
            return Ok(());
        }
        let start_index = record.cursor.find_start(&reflog);
        record.cursor = ReflogCursor::at_end(&reflog, None);
        self.attribute_entries(
            ledger,
            authorship_hint,
            &CommitSource { worktree_id, reflog: &reflog, start_index },
        )
    }

    fn attribute_entries(
        &self,
        ledger: &mut Ledger,
        authorship_hint: AuthorshipHint,
        source: &CommitSource,
    ) -> Result<()> {
        let CommitSource { worktree_id, reflog, start_index } = *source;
        let is_own_worktree = worktree_id == self.store.worktree_id();
        let is_terminal_driven = is_own_worktree
            && matches!(authorship_hint, AuthorshipHint::Terminal)
            && ledger.worktree_mut(worktree_id).is_driven_by_terminal;
        let other_branch_range = find_range_between_checkouts(reflog, start_index);
        let sessions = LazyCell::new(|| self.list_worktree_sessions(worktree_id));
        let is_attributed = |index: usize| {
            let time = reflog[index].time;
            match authorship_hint {
                AuthorshipHint::Agent(session)
                    if is_own_worktree && session.was_in_turn(worktree_id, time) =>
                {
                    true
                }
                _ if is_terminal_driven && !other_branch_range.contains(&index) => true,
                _ => sessions
                    .iter()
                    .any(|(session, transcript_time)| session.may_have_been_active(time, *transcript_time)),
            }
        };
        tracking::update_ledger(
            ledger,
            &self.repository,
            self.captured.as_deref().ok(),
            source,
            is_attributed,
        )
    }

    /// Without a reflog, every commit that `HEAD` has gained counts as made in this worktree.
    fn build_substitute_reflog(&self, cursor: &ReflogCursor) -> Option<Vec<ReflogEntry>> {
        let head = self.branches.head.filter(|_| self.reflog.is_empty())?;
        let previous_head = cursor.commit.unwrap_or(head);
        let commits =
            self.repository.list_commits(previous_head, head, MAX_SUBSTITUTE_ENTRIES).unwrap_or_default();
        let time = self.context.clock.now().as_second();
        let build_entry =
            |commit: &Commit| ReflogEntry { commit_id: commit.id, action: ReflogAction::Commit, time };
        Some(commits.iter().map(build_entry).collect())
    }

    /// Each session comes with the modification time of its transcript.
    fn list_worktree_sessions(&self, worktree_id: &str) -> Vec<(Session, Option<Timestamp>)> {
        let mut sessions = Vec::new();
        for session in self.store.read_sessions() {
            if session.worktree_id == worktree_id {
                let transcript_time = session.transcript_path.as_deref().and_then(fs::read_modification_time);
                sessions.push((session, transcript_time));
            }
        }
        sessions
    }
}

/// The entries from the first checkout after `start_index` to the last. Their commits belong neither
/// to the branch of the previous submit nor to that of this one.
fn find_range_between_checkouts(reflog: &[ReflogEntry], start_index: usize) -> Range<usize> {
    let is_checkout = |index: &usize| matches!(reflog[*index].action, ReflogAction::Checkout { .. });
    let mut checkout_indexes = (start_index..reflog.len()).filter(is_checkout);
    let first_index = checkout_indexes.next().unwrap_or_default();
    first_index..checkout_indexes.next_back().unwrap_or(first_index)
}

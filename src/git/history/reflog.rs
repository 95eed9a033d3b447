//! The reflog of `HEAD`, which distinguishes commits made in this worktree from those that were fetched.

use std::path::Path;

use anyhow::Result;

use crate::git::{ObjectId, Repository, run_optional};
use crate::platform::fs;

const MAX_ENTRY_COUNT: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ReflogAction {
    /// A commit with new content: `commit`, `cherry-pick`, `revert`, `am`, or a rebase's `continue`.
    Commit,
    /// A commit that replaces the previous one: `commit --amend`, or a rebase's `squash` or `fixup`.
    Amend,
    /// A rebase's copy of an existing commit.
    Replay,
    /// A merge commit whose conflicts were resolved manually.
    MergeResolution,
    Checkout {
        from: String,
        to: String,
    },
    Rename {
        from: String,
        to: String,
    },
    /// `HEAD` moved and no content was written: a reset, a pull, or an automatic merge.
    Move,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReflogEntry {
    pub commit_id: ObjectId,
    pub action: ReflogAction,
    /// Unix time, in seconds.
    pub time: i64,
}

impl ReflogAction {
    /// Whether the entry's commit was created in this worktree and is no merge.
    pub fn is_creation(&self) -> bool {
        matches!(self, Self::Commit | Self::Amend | Self::Replay)
    }

    fn parse(message: &str) -> Self {
        let (command, detail) = message.split_once(": ").unwrap_or((message, ""));
        if command == "checkout"
            && let Some((from, to)) = detail.trim_prefix("moving from ").split_once(" to ")
        {
            return Self::Checkout { from: from.to_owned(), to: to.to_owned() };
        }
        if let Some((from, to)) = message
            .strip_prefix("Branch: renamed refs/heads/")
            .and_then(|names| names.split_once(" to refs/heads/"))
        {
            return Self::Rename { from: from.to_owned(), to: to.to_owned() };
        }
        let step = command.rsplit_once(" (").map_or("", |(_, step)| step.trim_suffix(')'));
        let verb = command.split(' ').next().unwrap_or_default();
        match (verb, step) {
            (_, "amend" | "squash" | "fixup") => Self::Amend,
            (_, "pick" | "reword" | "edit") => Self::Replay,
            ("commit", "merge") => Self::MergeResolution,
            ("cherry-pick", _) if detail == "fast-forward" => Self::Move,
            ("commit" | "cherry-pick" | "revert" | "am", _) | (_, "continue") => Self::Commit,
            _ => Self::Move,
        }
    }
}

impl Repository {
    /// The newest 1,000 entries of the worktree that `git_dir` belongs to, oldest first.
    pub fn read_reflog(&self, git_dir: &Path) -> Result<Vec<ReflogEntry>> {
        let mut entries: Vec<ReflogEntry> = if self.has_reftable() {
            let mut command = self.build_git_command();
            command.env("GIT_DIR", git_dir).args([
                "log",
                "--walk-reflogs",
                "--no-show-signature",
                "--date=unix",
            ]);
            command.args([&format!("--max-count={MAX_ENTRY_COUNT}"), "--format=%H %gd %gs", "HEAD", "--"]);
            run_optional(&mut command)?.unwrap_or_default().lines().filter_map(parse_log_line).collect()
        } else {
            let text = fs::read_text(&git_dir.join("logs/HEAD")).unwrap_or_default();
            text.lines().rev().filter_map(parse_file_line).take(MAX_ENTRY_COUNT).collect()
        };
        entries.reverse();
        Ok(entries)
    }

    /// The local branch that `git clone` or the first commit created, if its reflog still records that.
    pub fn find_initial_branch(&self) -> Result<Option<String>> {
        let pattern = r"--grep-reflog=^\(commit (initial)\|clone\): ";
        let arguments = [
            "log",
            "--walk-reflogs",
            "--branches",
            "--basic-regexp",
            pattern,
            "--no-show-signature",
            "--format=%gD",
        ];
        let selectors = self.run_query(&arguments)?.unwrap_or_default();
        // An orphan branch also starts with an initial commit; the oldest one is listed last.
        let name = selectors.lines().last().and_then(|selector| selector.rsplit_once("@{"));
        Ok(name.map(|(name, _)| name.trim_prefix("refs/heads/").to_owned()))
    }
}

/// Parses `ID HEAD@{TIME} MESSAGE`.
fn parse_log_line(line: &str) -> Option<ReflogEntry> {
    let (id, rest) = line.split_once(" HEAD@{")?;
    let (time, message) = rest.split_once('}')?;
    build_entry(id, time, message.trim_start())
}

/// Parses `OLD_ID NEW_ID NAME <ADDRESS> TIME ZONE\tMESSAGE`. The name can contain a tab, but no `>`.
fn parse_file_line(line: &str) -> Option<ReflogEntry> {
    let (ids_and_author, rest) = line.split_once("> ")?;
    let (time_and_zone, message) = rest.split_once('\t').unwrap_or((rest, ""));
    build_entry(ids_and_author.split(' ').nth(1)?, time_and_zone.split(' ').next()?, message)
}

/// An id of zeros means that the branch was deleted, as a rename does first.
fn build_entry(id: &str, time: &str, message: &str) -> Option<ReflogEntry> {
    let commit_id = id.parse().ok().filter(|_| id.bytes().any(|digit| digit != b'0'))?;
    Some(ReflogEntry { commit_id, action: ReflogAction::parse(message), time: time.parse().ok()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_line_is_parsed_whatever_the_name_and_the_message_contain() {
        let id = "a".repeat(40);
        for author in ["dev <dev@example.com>", "A\tB 1 <>", " <>"] {
            let line = format!("{} {id} {author} 17 +0100\tcommit: a > b\tc", "0".repeat(40));
            let expected =
                ReflogEntry { commit_id: id.parse().unwrap(), action: ReflogAction::Commit, time: 17 };
            assert_eq!(parse_file_line(&line), Some(expected), "{author}");
        }
    }

    #[test]
    fn reflog_messages_are_classified_by_their_command() {
        let cases = [
            ("commit: fix (pick)", ReflogAction::Commit),
            ("commit (initial): start", ReflogAction::Commit),
            ("commit (amend): fix", ReflogAction::Amend),
            ("commit (merge): Merge branch 'main'", ReflogAction::MergeResolution),
            ("cherry-pick: fix", ReflogAction::Commit),
            ("cherry-pick: fast-forward", ReflogAction::Move),
            ("rebase (continue): fix", ReflogAction::Commit),
            ("pull -q --rebase (pick): fix", ReflogAction::Replay),
            ("rebase (fixup): fix", ReflogAction::Amend),
            ("rebase (finish): returning to refs/heads/work", ReflogAction::Move),
            ("pull origin main:main: Fast-forward", ReflogAction::Move),
            ("merge side: Merge made by the 'ort' strategy.", ReflogAction::Move),
            ("checkout: moving from a to b", ReflogAction::Checkout { from: "a".into(), to: "b".into() }),
            (
                "Branch: renamed refs/heads/a to refs/heads/b",
                ReflogAction::Rename { from: "a".into(), to: "b".into() },
            ),
        ];
        for (message, expected) in cases {
            assert_eq!(ReflogAction::parse(message), expected, "{message}");
        }
    }
}

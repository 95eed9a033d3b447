//! A position in a reflog.

use serde::{Deserialize, Serialize};

use crate::git::ObjectId;
use crate::git::history::ReflogEntry;

/// How far a worktree's reflog has been read. Git can expire old entries, so it is not an offset.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReflogCursor {
    /// The commit and time of the last entry that was read.
    pub commit: Option<ObjectId>,
    pub time: i64,
    /// How many entries up to that one have the same commit and time.
    pub occurrence_count: usize,
}

impl ReflogCursor {
    /// A cursor after the last of `reflog`, or for an empty reflog at `head`.
    pub fn at_end(reflog: &[ReflogEntry], head: Option<ObjectId>) -> Self {
        let Some(last_entry) = reflog.last() else {
            return Self { commit: head, time: 0, occurrence_count: 0 };
        };
        let mut cursor =
            Self { commit: Some(last_entry.commit_id), time: last_entry.time, occurrence_count: 0 };
        cursor.occurrence_count = reflog.iter().filter(|entry| cursor.matches_entry(entry)).count();
        cursor
    }

    /// A cursor before the first entry that was written at or after `time`.
    pub fn at_time(time: i64) -> Self {
        Self { commit: None, time, occurrence_count: 0 }
    }

    fn matches_entry(&self, entry: &ReflogEntry) -> bool {
        entry.time == self.time && Some(entry.commit_id) == self.commit
    }

    /// The index of the first entry that has not been read.
    pub fn find_start(&self, reflog: &[ReflogEntry]) -> usize {
        let matching_indexes = (0..reflog.len()).filter(|&index| self.matches_entry(&reflog[index]));
        match matching_indexes.take(self.occurrence_count).last() {
            Some(index) => index + 1,
            None => reflog.iter().position(|entry| entry.time >= self.time).unwrap_or(reflog.len()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::history::ReflogAction;

    fn build_reflog(entries: &[(&str, i64)]) -> Vec<ReflogEntry> {
        let build_entry = |&(id, time): &(&str, i64)| ReflogEntry {
            commit_id: id.repeat(40).parse().unwrap(),
            action: ReflogAction::Move,
            time,
        };
        entries.iter().map(build_entry).collect()
    }

    #[test]
    fn a_cursor_remains_valid_with_repeated_and_expired_entries() {
        let cursor = ReflogCursor::at_end(&build_reflog(&[("a", 1), ("b", 5), ("b", 5)]), None);
        assert_eq!(cursor.find_start(&build_reflog(&[("a", 1), ("b", 5), ("b", 5), ("c", 5), ("b", 5)])), 3);
        assert_eq!(cursor.find_start(&build_reflog(&[("b", 5), ("b", 5), ("c", 0)])), 2);
        assert_eq!(cursor.find_start(&build_reflog(&[("a", 1), ("c", 6)])), 1);
    }
}

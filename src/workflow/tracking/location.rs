//! Which open loop belongs to the checked-out work.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::fingerprint::{ContentFingerprint, Overlap};
use crate::git::ObjectId;
use crate::git::history::{ReflogAction, ReflogEntry};

/// Where a loop's work was last seen.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoopLocation {
    pub worktree_id: String,
    pub worktree_root: PathBuf,
    /// `None` for a detached `HEAD`.
    pub branch: Option<String>,
    pub head: Option<ObjectId>,
    /// The files under review, without those that passed in a completed phase.
    pub content: ContentFingerprint,
    /// The work was found to be absent from this location, as after `git stash`. Only its content identifies it.
    pub is_work_absent: bool,
}

/// How the checked-out work relates to one loop.
#[derive(Debug, Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "independent observations")]
pub struct LoopEvidence {
    pub is_same_branch: bool,
    pub is_same_worktree: bool,
    /// `HEAD` descends from the loop's branch, or without one from the commit at which it was last seen.
    pub is_descendant: bool,
    /// The change is empty, or cannot be captured.
    pub has_no_change: bool,
    /// The change has a file that the loop has.
    pub has_shared_path: bool,
    pub overlap: Overlap,
    pub is_work_absent: bool,
    pub is_rejected: bool,
    /// The loop has passed or was approved.
    pub is_cleared: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MatchQuality {
    /// The work moved, as with `git switch -c`, and was then edited.
    Ancestry,
    Content,
    Branch,
}

impl LoopEvidence {
    fn classify_match(self) -> Option<MatchQuality> {
        let has_content = self.overlap == Overlap::Substantial;
        // A rejection or a pass holds for its files, not for whatever the branch is used for next.
        let is_concluded = self.is_rejected || self.is_cleared;
        let is_matched_by_branch =
            self.has_no_change || (!self.is_work_absent && (!is_concluded || self.has_shared_path));
        if self.is_same_branch && (has_content || is_matched_by_branch) {
            return Some(MatchQuality::Branch);
        }
        if has_content {
            return Some(MatchQuality::Content);
        }
        let is_in_progress = !self.is_work_absent && !is_concluded;
        let has_partial_overlap =
            self.overlap == Overlap::Partial || (is_in_progress && self.has_shared_path);
        (self.is_same_worktree && self.is_descendant && has_partial_overlap).then_some(MatchQuality::Ancestry)
    }
}

/// Returns the index of the loop that best matches the checked-out work. `evidence` is oldest first.
/// A loop that has not passed comes first, so that no open finding is hidden by a merge of two
/// pieces of work; among those, the closest match and then the newest.
pub fn select_loop(evidence: &[LoopEvidence]) -> Option<usize> {
    let matches = evidence.iter().enumerate().filter_map(|(index, evidence)| {
        let quality = evidence.classify_match()?;
        let is_unresolved = !evidence.is_cleared && evidence.overlap == Overlap::Substantial;
        Some((is_unresolved, quality, index))
    });
    matches.max().map(|(_, _, index)| index)
}

/// The current name of the branch `name`, after the renames in `reflog`.
pub fn follow_renames<'a>(name: &'a str, reflog: &'a [ReflogEntry]) -> &'a str {
    let mut current_name = name;
    for entry in reflog {
        if let ReflogAction::Rename { from, to } = &entry.action
            && from == current_name
        {
            current_name = to;
        }
    }
    current_name
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_evidence(description: &str) -> LoopEvidence {
        let has_flag = |word| description.split(' ').any(|known| known == word);
        LoopEvidence {
            is_same_branch: has_flag("branch"),
            is_same_worktree: !has_flag("elsewhere"),
            is_descendant: has_flag("descendant"),
            has_no_change: has_flag("empty"),
            has_shared_path: has_flag("path") || has_flag("content"),
            overlap: if has_flag("content") { Overlap::Substantial } else { Overlap::None },
            is_work_absent: has_flag("absent"),
            is_rejected: has_flag("rejected"),
            is_cleared: has_flag("cleared"),
        }
    }

    #[test]
    fn a_loop_matches_its_own_work_and_not_unrelated_work() {
        let cases: [(&[&str], Option<usize>); 16] = [
            (&["branch"], Some(0)),
            (&["content elsewhere"], Some(0)),
            (&["descendant path"], Some(0)),
            (&["descendant path elsewhere"], None),
            (&["descendant"], None),
            (&["path"], None),
            (&["branch absent path"], None),
            (&["branch absent content"], Some(0)),
            (&["branch absent empty"], Some(0)),
            (&["branch cleared"], None),
            (&["branch rejected"], None),
            (&["branch rejected path"], Some(0)),
            (&["descendant rejected path"], None),
            (&["descendant cleared path"], None),
            (&["branch content", "content"], Some(0)),
            (&["content", "branch content cleared"], Some(0)),
        ];
        for (descriptions, expected) in cases {
            let evidence: Vec<_> =
                descriptions.iter().map(|description| parse_evidence(description)).collect();
            assert_eq!(select_loop(&evidence), expected, "{descriptions:?}");
        }
    }
}

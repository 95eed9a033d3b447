//! What completed phases cleared. Digests identify content, so they apply on any branch that has it.

use std::collections::HashSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::base::NamedBase;
use super::feature::Feature;
use super::state::ReviewLoop;
use crate::artifact::Conclusion;
use crate::changeset::{Changeset, Digests};
use crate::review::PassedHunks;

/// The last completed phase of one branch.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CompletedPhase {
    pub loop_id: String,
    pub feature: Feature,
    pub conclusion: Conclusion,
    pub named_base: Option<NamedBase>,
    /// The content for which the gate opened.
    pub cleared_digests: Digests,
    /// The part of `cleared_digests` that a reviewer passed. The next phase reviews what was only approved.
    pub passed_digests: Digests,
    pub passed_hunks: PassedHunks,
}

impl CompletedPhase {
    pub fn new(review_loop: &ReviewLoop, previous: Option<&Self>) -> Self {
        let cleared_digests = review_loop.digests().cloned().unwrap_or_default();
        let mut passed_digests = cleared_digests.clone();
        let mut passed_hunks = review_loop.passed_hunks().clone();
        if review_loop.conclusion() != Conclusion::Pass {
            passed_digests.retain(|path, digest| {
                previous.is_some_and(|previous| previous.passed_digests.get(path) == Some(digest))
            });
            passed_hunks = previous.map_or_default(|previous| previous.passed_hunks.clone());
        }
        Self {
            loop_id: review_loop.id().to_owned(),
            feature: review_loop.task().feature.clone(),
            conclusion: review_loop.conclusion(),
            named_base: review_loop.task().named_base.clone(),
            cleared_digests,
            passed_digests,
            passed_hunks,
        }
    }
}

#[derive(Debug, Default)]
pub struct PhaseCoverage {
    /// Paths that a completed phase covers and that have not changed since.
    pub covered_paths: HashSet<String>,
    /// Paths whose edit in such a phase has been undone. The rest of that phase may depend on them,
    /// so it covers nothing.
    pub reverted_paths: Vec<String>,
    /// The passed hunks of the newest phase that applies.
    pub passed_hunks: PassedHunks,
}

/// Matches `changeset` against the digests that `select_digests` takes from each of `phases`, which
/// are newest first.
pub fn compute_coverage(
    changeset: &Changeset,
    phases: &[CompletedPhase],
    select_digests: fn(&CompletedPhase) -> &Digests,
) -> Result<PhaseCoverage> {
    let mut coverage = PhaseCoverage::default();
    let mut has_applicable_phase = false;
    for phase in phases {
        let digests = select_digests(phase);
        let mut matching_paths = Vec::new();
        let mut has_same_base = false;
        for entry in changeset.entries.iter().filter(|entry| !coverage.covered_paths.contains(&entry.path)) {
            let Some(digest) = digests.get(&entry.path) else { continue };
            has_same_base |= digest.old_id == entry.old_id();
            if changeset.matches_digest(entry, digest)? {
                matching_paths.push(entry.path.clone());
            }
        }
        if matching_paths.is_empty() && !has_same_base {
            continue;
        }
        let reverted_paths = changeset.find_reverted_paths(digests)?;
        if reverted_paths.is_empty() {
            coverage.covered_paths.extend(matching_paths);
            if !std::mem::replace(&mut has_applicable_phase, true) {
                coverage.passed_hunks.clone_from(&phase.passed_hunks);
            }
        } else if !matching_paths.is_empty() {
            coverage.reverted_paths.extend(reverted_paths);
        }
    }
    Ok(coverage)
}

/// The key under which a branch's last completed phase is stored. A detached `HEAD` uses its worktree.
pub fn format_branch_key(branch_name: Option<&str>, worktree_id: &str) -> String {
    match branch_name {
        Some(name) => format!("branch {name}"),
        None => format!("worktree {worktree_id}"),
    }
}

//! The hunks that passed in a completed phase. A later review shows them as context.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use similar::{DiffOp, DiffTag};

use crate::text::Hasher;

/// The number of hex digits kept of a hunk's hash.
const HASH_HEX_DIGITS: usize = 20;

/// The hunks of each path. Callers store the value and pass it back unchanged.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PassedHunks(BTreeMap<String, FileHunks>);

/// The hash of each hunk, by the index of its first line in the base's version of the file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct FileHunks(Vec<(usize, String)>);

impl PassedHunks {
    pub(super) fn get(&self, path: &str) -> Option<&FileHunks> {
        self.0.get(path)
    }

    pub(super) fn insert(&mut self, path: &str, hunks: FileHunks) {
        if !hunks.0.is_empty() {
            self.0.insert(path.to_owned(), hunks);
        }
    }
}

impl FileHunks {
    /// `old_text` and `new_text` must be unredacted, so that replacing one secret by another is a change.
    pub(super) fn compute(old_text: &str, new_text: &str, operations: &[DiffOp]) -> Self {
        let old_lines: Vec<&str> = old_text.split_inclusive('\n').collect();
        let new_lines: Vec<&str> = new_text.split_inclusive('\n').collect();
        let mut hunks = Vec::new();
        for operation in operations.iter().filter(|operation| operation.tag() != DiffTag::Equal) {
            let mut hasher = Hasher::default();
            hasher.update(old_lines[operation.old_range()].concat());
            hasher.update(new_lines[operation.new_range()].concat());
            let mut hash = hasher.finish();
            hash.truncate(HASH_HEX_DIGITS);
            hunks.push((operation.old_range().start, hash));
        }
        Self(hunks)
    }

    /// Returns the zero-based positions, among these hunks, of those that are also in `passed`.
    ///
    /// The set is empty if a passed hunk was reverted, because the others may depend on it. It is
    /// also empty if every hunk passed, because the caller has selected the file for review.
    pub(super) fn find_unchanged_hunks(&self, passed: &Self) -> HashSet<usize> {
        let start_indices: HashSet<usize> = self.0.iter().map(|(start_index, _)| *start_index).collect();
        if passed.0.iter().any(|(start_index, _)| !start_indices.contains(start_index)) {
            return HashSet::new();
        }
        let passed_hunks: HashSet<&(usize, String)> = passed.0.iter().collect();
        let unchanged_indices: HashSet<usize> =
            (0..self.0.len()).filter(|&position| passed_hunks.contains(&self.0[position])).collect();
        if unchanged_indices.len() == self.0.len() { HashSet::new() } else { unchanged_indices }
    }
}

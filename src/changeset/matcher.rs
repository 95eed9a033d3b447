//! Computing a change's digests, and comparing it with recorded ones. A file is read only if its ids
//! do not decide the comparison.

use std::collections::HashSet;

use anyhow::Result;

use super::change::Changeset;
use super::digest::{Digest, Digests, hash_hunks, hash_ids};
use crate::git::{ChangeEntry, FileVersion, ObjectId};
use crate::platform::process::lock_mutex;

impl Changeset {
    /// An excluded file is not read: its digest has only its ids.
    pub fn compute_digests(&self) -> Result<Digests> {
        let is_excluded = |entry: &ChangeEntry| self.policy_or_default().excludes(&entry.path);
        let hunk_hashes = lock_mutex(&self.hunk_hashes);
        let unhashed_entries: Vec<&ChangeEntry> = self
            .entries
            .iter()
            .filter(|entry| !is_excluded(entry) && !hunk_hashes.contains_key(&entry.path))
            .collect();
        drop(hunk_hashes);
        self.captured.store.prefetch_pairs(unhashed_entries)?;
        let mut digests = Digests::new();
        for entry in &self.entries {
            let hunk_hash = if is_excluded(entry) {
                hash_ids(entry.old_id(), entry.new_id())
            } else {
                self.compute_hunk_hash(entry)?
            };
            digests.insert(entry.path.clone(), Digest::new(entry, hunk_hash));
        }
        Ok(digests)
    }

    fn compute_hunk_hash(&self, entry: &ChangeEntry) -> Result<String> {
        if let Some(hunk_hash) = lock_mutex(&self.hunk_hashes).get(&entry.path) {
            return Ok(hunk_hash.clone());
        }
        let (hunk_hash, _) = hash_hunks(entry, &self.captured.store.read_pair(entry)?);
        lock_mutex(&self.hunk_hashes).insert(entry.path.clone(), hunk_hash.clone());
        Ok(hunk_hash)
    }

    /// Whether `entry`, which must be one of `self.entries`, is the change that `digest` records.
    pub fn matches_digest(&self, entry: &ChangeEntry, digest: &Digest) -> Result<bool> {
        if digest.new_mode != entry.new.map(|version| version.mode)
            || digest.renamed_from != entry.renamed_from
        {
            return Ok(false);
        }
        if digest.old_id == entry.old_id() {
            return Ok(digest.new_id == entry.new_id());
        }
        if digest.hunk_hash != hash_ids(digest.old_id, digest.new_id) {
            return Ok(digest.hunk_hash == self.compute_hunk_hash(entry)?);
        }
        // The file was not diffed when it passed review. The clone that rebased it still has both blobs.
        let Some(FileVersion { mode, .. }) = entry.new.or(entry.old) else {
            return Ok(false);
        };
        let recorded_entry = ChangeEntry {
            old: digest.old_id.map(|id| FileVersion { id, mode }),
            new: digest.new_id.map(|id| FileVersion { id, mode }),
            ..entry.clone()
        };
        let (recorded_hash, _) =
            hash_hunks(&recorded_entry, &self.captured.store.read_pair(&recorded_entry)?);
        Ok(recorded_hash == self.compute_hunk_hash(entry)?)
    }

    /// Lists the changed files that match their digest in none of `digest_sets`.
    pub fn find_uncovered_paths<'a>(
        &self,
        digest_sets: impl IntoIterator<Item = &'a Digests>,
    ) -> Result<Vec<String>> {
        let digest_sets: Vec<&Digests> = digest_sets.into_iter().collect();
        let mut paths = Vec::new();
        'entries: for entry in &self.entries {
            for digest in digest_sets.iter().filter_map(|digests| digests.get(&entry.path)) {
                if self.matches_digest(entry, digest)? {
                    continue 'entries;
                }
            }
            paths.push(entry.path.clone());
        }
        Ok(paths)
    }

    /// Lists the recorded files that are no longer in the change and have their old content.
    pub fn find_reverted_paths(&self, digests: &Digests) -> Result<Vec<String>> {
        self.find_removed_entries(digests, |digest, current_id| {
            digest.old_id == current_id && digest.new_id != current_id
        })
    }

    /// Lists the recorded files whose edit is neither in the change nor merged into the base.
    pub fn find_undone_paths(&self, digests: &Digests) -> Result<Vec<String>> {
        self.find_removed_entries(digests, |digest, current_id| {
            // A change of mode alone is not visible in the id, so it counts as undone.
            let is_mode_change = digest.old_id == current_id && digest.renamed_from.is_none();
            digest.new_id != current_id || is_mode_change
        })
    }

    /// Lists the paths in `digests` that are not in `self.entries` and satisfy `predicate(digest, current_id)`.
    fn find_removed_entries(
        &self,
        digests: &Digests,
        predicate: impl Fn(&Digest, Option<ObjectId>) -> bool,
    ) -> Result<Vec<String>> {
        let changed_paths: HashSet<&String> = self.entries.iter().map(|entry| &entry.path).collect();
        let mut paths = Vec::new();
        for (path, digest) in digests.iter().filter(|(path, _)| !changed_paths.contains(path)) {
            let current_id = self.captured.find_file(path)?.map(|version| version.id);
            if predicate(digest, current_id) {
                paths.push(path.clone());
            }
        }
        Ok(paths)
    }
}

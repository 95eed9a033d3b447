//! A tree that differs from a commit in a few paths. Comparing two takes time proportional to the
//! difference, and needs neither an index nor a checkout.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::blob_store::BlobStore;
use crate::git::{ChangeEntry, FileMode, FileVersion, ObjectId};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct OverlayTree {
    /// A commit, or the empty tree.
    pub commit: ObjectId,
    /// `None` removes the path.
    pub overrides: BTreeMap<String, Option<FileVersion>>,
}

impl OverlayTree {
    pub fn from_commit(commit: ObjectId) -> Self {
        Self { commit, overrides: BTreeMap::new() }
    }

    pub fn find_file(&self, store: &BlobStore, path: &str) -> Result<Option<FileVersion>> {
        match self.overrides.get(path) {
            Some(&version) => Ok(version),
            None => store.repository().find_file(self.commit, path),
        }
    }

    pub fn list_files(&self, store: &BlobStore) -> Result<BTreeMap<String, FileVersion>> {
        let mut files: BTreeMap<_, _> = store.repository().list_tree(self.commit)?.into_iter().collect();
        for (path, version) in &self.overrides {
            match version {
                Some(version) => files.insert(path.clone(), *version),
                None => files.remove(path),
            };
        }
        Ok(files)
    }

    /// Lists the files that differ from `base`, sorted by path and with renames detected.
    pub fn diff_against(&self, store: &BlobStore, base: &Self) -> Result<Vec<ChangeEntry>> {
        if self.overrides.is_empty() && base.overrides.is_empty() {
            return store.repository().diff_trees(base.commit, self.commit);
        }
        merge_renames(store, self.diff_without_renames(store, base)?)
    }

    pub fn diff_without_renames(&self, store: &BlobStore, base: &Self) -> Result<Vec<ChangeEntry>> {
        let committed_entries = store.repository().diff_trees_without_renames(base.commit, self.commit)?;
        let mut entries: BTreeMap<String, ChangeEntry> =
            committed_entries.into_iter().map(|entry| (entry.path.clone(), entry)).collect();
        for path in self.overrides.keys().chain(base.overrides.keys()) {
            let old = base.find_file(store, path)?;
            let new = self.find_file(store, path)?;
            entries.insert(path.clone(), ChangeEntry { path: path.clone(), renamed_from: None, old, new });
        }
        Ok(entries.into_values().filter(|entry| entry.old != entry.new).collect())
    }
}

/// Replaces each deletion and addition that git detects as a rename with one entry.
fn merge_renames(store: &BlobStore, entries: Vec<ChangeEntry>) -> Result<Vec<ChangeEntry>> {
    let mut deleted_files = Vec::new();
    let mut added_files = Vec::new();
    for entry in &entries {
        match (entry.old, entry.new) {
            (Some(old), None) => deleted_files.push((entry.path.as_str(), old)),
            (None, Some(new)) => added_files.push((entry.path.as_str(), new)),
            _ => {}
        }
    }
    if deleted_files.is_empty() || added_files.is_empty() {
        return Ok(entries);
    }
    let deleted_ids: HashSet<ObjectId> = deleted_files.iter().map(|(_, version)| version.id).collect();
    let added_blobs = added_files.iter().filter(|(_, version)| version.mode != FileMode::Submodule);
    let added_ids = added_blobs.map(|(_, version)| version.id);
    store.store_blobs(added_ids.filter(|id| !deleted_ids.contains(id)))?;
    added_files.retain(|(_, version)| {
        deleted_ids.contains(&version.id) || store.find_uncopied_file(version.id).is_none()
    });
    if added_files.is_empty() {
        return Ok(entries);
    }
    let renames = store.directory().detect_renames(&deleted_files, &added_files)?;
    let old_paths: HashSet<String> = renames.iter().map(|rename| rename.old_path().to_owned()).collect();
    let mut renames: HashMap<String, ChangeEntry> =
        renames.into_iter().map(|rename| (rename.path.clone(), rename)).collect();
    let remaining_entries = entries.into_iter().filter(|entry| !old_paths.contains(&entry.path));
    Ok(remaining_entries.map(|entry| renames.remove(&entry.path).unwrap_or(entry)).collect())
}

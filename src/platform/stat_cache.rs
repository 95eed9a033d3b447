//! A stored map whose keys contain file metadata, so that an entry expires when its file changes.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::fs::{self, EvictionLimit};
use crate::text::Hasher;

const MAX_WORKTREE_COUNT: usize = 200;

pub struct StatCache<T> {
    path: PathBuf,
    /// Read at the first lookup.
    stored_entries: Option<BTreeMap<String, T>>,
    /// The entries that this run used or added. They replace the stored ones.
    current_entries: BTreeMap<String, T>,
}

impl<T: Clone + PartialEq + Serialize + DeserializeOwned> StatCache<T> {
    /// The cache of the worktree at `root`, which is one file in `directory`.
    pub fn new(directory: &Path, root: &Path) -> Self {
        let path = directory.join(Hasher::default().update(root.as_os_str().as_encoded_bytes()).finish());
        Self { path, stored_entries: None, current_entries: BTreeMap::new() }
    }

    pub fn find(&mut self, key: &str) -> Option<T> {
        let stored_entries = self.stored_entries.get_or_insert_with(|| {
            serde_json::from_str(&fs::read_text(&self.path).unwrap_or_default()).unwrap_or_default()
        });
        let value = stored_entries.get(key)?.clone();
        self.current_entries.insert(key.to_owned(), value.clone());
        Some(value)
    }

    pub fn insert(&mut self, key: String, value: T) {
        self.current_entries.insert(key, value);
    }

    pub fn save(self) {
        let is_modified = self.stored_entries.as_ref().is_some_and(|stored| *stored != self.current_entries);
        if is_modified && let Err(error) = self.write_file() {
            tracing::debug!("cannot save a cache: {error:#}");
        }
    }

    fn write_file(&self) -> Result<()> {
        let directory = self.path.parent().unwrap_or(&self.path);
        fs::write_cache_file(&self.path, &serde_json::to_vec(&self.current_entries)?)?;
        fs::evict_oldest_entries(directory, EvictionLimit::Count(MAX_WORKTREE_COUNT));
        Ok(())
    }
}

/// Adds `path` and the fields of `metadata` that any write changes.
pub fn hash_metadata(hasher: &mut Hasher, path: &Path, metadata: &Metadata) {
    hasher.update(path.as_os_str().as_encoded_bytes());
    hasher.update(metadata.len().to_le_bytes()).update(metadata.ino().to_le_bytes());
    for timestamp_part in [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()] {
        hasher.update(timestamp_part.to_le_bytes());
    }
}

/// Whether a write after `read_at` could leave the file's timestamps as they are.
pub fn is_racy(metadata: &Metadata, read_at: Timestamp) -> bool {
    let has_whole_second_timestamps = metadata.ctime_nsec() == 0;
    let granularity_ms = if has_whole_second_timestamps { 2000 } else { 20 };
    let changed_at_ms = metadata.ctime().saturating_mul(1000) + metadata.ctime_nsec() / 1_000_000;
    changed_at_ms.saturating_add(granularity_ms) >= read_at.as_millisecond()
}

//! The blob ids of uncommitted files, keyed by their metadata. A second scan in one process hashes
//! no file again, and a stop hook does not hash a large file on every turn.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::Path;

use jiff::Timestamp;

use super::blob_store::read_prefix;
use crate::git::{ContentConversion, MAX_BLOB_BYTES, ObjectId, Repository};
use crate::platform::stat_cache::{StatCache, hash_metadata, is_racy};
use crate::text::Hasher;

/// Hashing a smaller file takes about a millisecond.
const MIN_STORED_FILE_BYTES: u64 = 256 << 10;

/// The files that this process has hashed, by the hash of their path and metadata.
pub(super) type HashedFiles = HashMap<String, (ObjectId, ContentConversion)>;

pub(super) struct HashCache<'a> {
    repository: &'a Repository,
    /// A time of the file system's clock before any file was hashed.
    started_at: Timestamp,
    hashed_files: &'a mut HashedFiles,
    stored_ids: StatCache<ObjectId>,
}

impl<'a> HashCache<'a> {
    pub fn new(repository: &'a Repository, started_at: Timestamp, hashed_files: &'a mut HashedFiles) -> Self {
        let stored_ids = StatCache::new(&repository.cache_directory.join("file-ids"), &repository.root);
        Self { repository, started_at, hashed_files, stored_ids }
    }

    pub fn find_id(&mut self, path: &Path, metadata: &Metadata) -> Option<(ObjectId, ContentConversion)> {
        if metadata.len() >= MIN_STORED_FILE_BYTES
            && let Some(id) = self.stored_ids.find(&self.compute_stored_key(path, metadata))
        {
            return Some((id, ContentConversion::Enabled));
        }
        self.hashed_files.get(&hash_file_metadata(path, metadata).finish()).copied()
    }

    /// `metadata` must have been read before the file was hashed.
    pub fn insert_id(
        &mut self,
        path: &Path,
        metadata: &Metadata,
        id: ObjectId,
        conversion: ContentConversion,
    ) {
        if is_racy(metadata, self.started_at) {
            return;
        }
        self.hashed_files.insert(hash_file_metadata(path, metadata).finish(), (id, conversion));
        // The id of a text file that may be sent also depends on git's line-ending settings.
        let is_binary =
            || read_prefix(&self.repository.root.join(path)).is_ok_and(|prefix| prefix.contains(&0));
        if metadata.len() > MAX_BLOB_BYTES || (metadata.len() >= MIN_STORED_FILE_BYTES && is_binary()) {
            self.stored_ids.insert(self.compute_stored_key(path, metadata), id);
        }
    }

    pub fn save(self) {
        self.stored_ids.save();
    }

    fn compute_stored_key(&self, path: &Path, metadata: &Metadata) -> String {
        let mut hasher = hash_file_metadata(path, metadata);
        // A new `filter` attribute, as `git lfs track` adds, gives the same file another id.
        for directory in path.ancestors().skip(1) {
            if let Ok(attributes) = self.repository.root.join(directory).join(".gitattributes").metadata() {
                hash_metadata(&mut hasher, directory, &attributes);
            }
        }
        hasher.finish()
    }
}

fn hash_file_metadata(path: &Path, metadata: &Metadata) -> Hasher {
    let mut hasher = Hasher::default();
    hash_metadata(&mut hasher, path, metadata);
    hasher
}

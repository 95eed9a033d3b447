//! Access to the blobs of a captured tree.
//!
//! A capture only hashes the working tree's files. A file is copied when its content is first needed,
//! so content that is never sent is never copied. The copy is in memory, or in a temporary
//! object directory if git converts the file or [`MAX_MEMORY_COPY_BYTES`] is reached.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;

use super::file_type;
use super::hash_cache::HashedFiles;
use crate::git::{
    BLOB_PREFIX_BYTES, Blob, ChangeEntry, ContentConversion, FileMode, FileVersion, MAX_BLOB_BYTES, ObjectId,
    Repository, TemporaryObjectDirectory,
};
use crate::platform::process::lock_mutex;

/// The total size of the working files that are copied into memory.
const MAX_MEMORY_COPY_BYTES: u64 = 16 << 20;

/// A file of the working tree whose content git does not have.
#[derive(Debug, Clone)]
pub(super) struct WorkingFile {
    /// Relative to the repository's root.
    pub path: PathBuf,
    pub size: u64,
    pub conversion: ContentConversion,
}

/// The location of a blob that the repository may not contain.
enum BlobLocation {
    WorkingTree(WorkingFile),
    Memory(Vec<u8>),
    TemporaryDirectory,
}

pub(super) struct BlobStore {
    directory: TemporaryObjectDirectory,
    attempted_copy_bytes: AtomicU64,
    locations: Mutex<HashMap<ObjectId, BlobLocation>>,
    pub hashed_files: Mutex<HashedFiles>,
}

/// Both sides of a changed file. An absent side is empty, and `None` is as for [`BlobStore::read_blob`].
pub(super) struct BlobPair {
    pub old: Option<Blob>,
    pub new: Option<Blob>,
}

impl BlobStore {
    pub fn new(repository: &Repository) -> Self {
        Self {
            directory: TemporaryObjectDirectory::new(repository),
            attempted_copy_bytes: AtomicU64::new(0),
            locations: Mutex::default(),
            hashed_files: Mutex::default(),
        }
    }

    pub fn repository(&self) -> &Repository {
        &self.directory.repository
    }

    pub fn directory(&self) -> &TemporaryObjectDirectory {
        &self.directory
    }

    pub fn register_working_file(&self, id: ObjectId, file: WorkingFile) {
        lock_mutex(&self.locations).entry(id).or_insert(BlobLocation::WorkingTree(file));
    }

    pub fn write_blob(&self, content: &[u8]) -> Result<ObjectId> {
        let id = self.directory.write_blob(content)?;
        lock_mutex(&self.locations).insert(id, BlobLocation::TemporaryDirectory);
        Ok(id)
    }

    /// Whether the blob `id` came from the working tree or from [`Self::write_blob`].
    pub fn is_temporary(&self, id: ObjectId) -> bool {
        lock_mutex(&self.locations).contains_key(&id)
    }

    /// Returns the working file that holds the blob `id`, unless it has been copied.
    pub fn find_uncopied_file(&self, id: ObjectId) -> Option<WorkingFile> {
        match lock_mutex(&self.locations).get(&id) {
            Some(BlobLocation::WorkingTree(file)) => Some(file.clone()),
            _ => None,
        }
    }

    /// Makes the blobs `ids` readable by git, where they are at most [`MAX_BLOB_BYTES`]. A working file
    /// that has changed since the capture stays unstored.
    pub fn store_blobs(&self, ids: impl IntoIterator<Item = ObjectId>) -> Result<()> {
        let mut files = Vec::new();
        for id in ids {
            match lock_mutex(&self.locations).get(&id) {
                Some(BlobLocation::WorkingTree(file)) if self.is_copyable(file) => files.push(file.clone()),
                Some(BlobLocation::Memory(bytes)) => drop(self.directory.write_blob(bytes)?),
                _ => {}
            }
        }
        for conversion in [ContentConversion::Enabled, ContentConversion::Disabled] {
            let matching_files = files.iter().filter(|file| file.conversion == conversion);
            let paths: Vec<&Path> = matching_files.map(|file| file.path.as_path()).collect();
            if paths.is_empty() {
                continue;
            }
            let stored_ids = self.directory.write_files(&paths, conversion)?;
            let mut locations = lock_mutex(&self.locations);
            locations.extend(stored_ids.into_iter().map(|id| (id, BlobLocation::TemporaryDirectory)));
        }
        Ok(())
    }

    fn is_copyable(&self, file: &WorkingFile) -> bool {
        let metadata = self.repository().root.join(&file.path).symlink_metadata();
        file.size <= MAX_BLOB_BYTES
            && metadata.is_ok_and(|metadata| metadata.is_file() && metadata.len() == file.size)
    }

    /// Copies the working files among `ids`: into memory if possible, else through git.
    fn copy_working_files(&self, ids: impl IntoIterator<Item = ObjectId>) -> Result<()> {
        let mut remaining_ids = Vec::new();
        for id in ids {
            let Some(file) = self.find_uncopied_file(id).filter(|file| self.is_copyable(file)) else {
                continue;
            };
            if self.attempted_copy_bytes.fetch_add(file.size, Ordering::Relaxed) < MAX_MEMORY_COPY_BYTES
                && let Ok(bytes) = std::fs::read(self.repository().root.join(&file.path))
                && self.repository().hash_blob(&bytes)? == id
            {
                lock_mutex(&self.locations).insert(id, BlobLocation::Memory(bytes));
            } else {
                remaining_ids.push(id);
            }
        }
        self.store_blobs(remaining_ids)
    }

    /// Makes the blobs `ids` readable with one fetch, and with one batch of copies.
    pub fn prefetch_blobs(&self, ids: &[ObjectId]) -> Result<()> {
        let (temporary_ids, repository_ids): (Vec<_>, Vec<_>) =
            ids.iter().partition(|&&id| self.is_temporary(id));
        self.repository().fetch_missing_objects(&repository_ids);
        self.copy_working_files(
            temporary_ids.into_iter().filter(|&id| self.read_prefix_if_not_copied(id).is_none()),
        )
    }

    /// Like [`Self::prefetch_blobs`], for the blobs that [`Self::read_pair`] reads for `entries`.
    pub fn prefetch_pairs<'a>(&self, entries: impl IntoIterator<Item = &'a ChangeEntry>) -> Result<()> {
        let versions = entries.into_iter().flat_map(|entry| [entry.old, entry.new]).flatten();
        let blob_versions = versions.filter(|version| version.mode != FileMode::Submodule);
        self.prefetch_blobs(&blob_versions.map(|version| version.id).collect::<Vec<_>>())
    }

    /// Returns `None` if the blob is missing, or if its working file has changed since the capture.
    pub fn read_blob(&self, id: ObjectId) -> Result<Option<Blob>> {
        if let Some(prefix) = self.read_prefix_if_not_copied(id) {
            return Ok(Some(prefix));
        }
        self.copy_working_files([id])?;
        match lock_mutex(&self.locations).get(&id) {
            Some(BlobLocation::WorkingTree(_)) => Ok(None),
            Some(BlobLocation::Memory(bytes)) => Ok(Some(Blob::from_bytes(bytes.clone()))),
            Some(BlobLocation::TemporaryDirectory) => self.directory.read_blob(id),
            None => self.repository().read_blob(id),
        }
    }

    pub fn read_pair(&self, entry: &ChangeEntry) -> Result<BlobPair> {
        Ok(BlobPair { old: self.read_side(entry.old)?, new: self.read_side(entry.new)? })
    }

    fn read_side(&self, version: Option<FileVersion>) -> Result<Option<Blob>> {
        match version {
            None => Ok(Some(Blob::default())),
            Some(FileVersion { id, mode: FileMode::Submodule }) => {
                Ok(Some(Blob::from_bytes(format!("Subproject commit {id}\n").into_bytes())))
            }
            Some(version) => self.read_blob(version.id),
        }
    }

    /// Returns the start of a working file that is not copied: an oversized one, or a binary
    /// of a known type.
    fn read_prefix_if_not_copied(&self, id: ObjectId) -> Option<Blob> {
        let file = self.find_uncopied_file(id)?;
        let is_oversized = file.size > MAX_BLOB_BYTES;
        if !is_oversized && !file_type::has_binary_extension(&file.path.to_string_lossy()) {
            return None;
        }
        let bytes = read_prefix(&self.repository().root.join(&file.path)).ok()?;
        (is_oversized || bytes.contains(&0)).then_some(Blob { size: file.size, bytes })
    }

    /// Returns 0 for a blob that is missing. It reads no content.
    pub fn read_size(&self, id: ObjectId) -> Result<u64> {
        Ok(match lock_mutex(&self.locations).get(&id) {
            Some(BlobLocation::WorkingTree(file)) => file.size,
            Some(BlobLocation::Memory(bytes)) => bytes.len() as u64,
            Some(BlobLocation::TemporaryDirectory) => self.directory.find_blob_size(id)?.unwrap_or(0),
            None => self.repository().find_blob_size(id)?.unwrap_or(0),
        })
    }
}

/// Reads the first [`BLOB_PREFIX_BYTES`] bytes of a file.
pub(super) fn read_prefix(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs_err::File::open(path)?.take(BLOB_PREFIX_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

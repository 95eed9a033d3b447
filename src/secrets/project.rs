//! Finds a project's credential files on disk, ignored ones included.

use std::collections::VecDeque;
use std::fs;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::file_type::is_credential_file;
use crate::platform::stat_cache::{StatCache, hash_metadata, is_racy};
use crate::text::Hasher;

/// Deep enough for `apps/api/config/local/.env`.
const MAX_PROJECT_DEPTH: usize = 4;
/// Bounds the walk in a project with a large ignored directory. The shallowest entries are read first.
const MAX_ENTRY_COUNT: usize = 100_000;
/// A smaller directory is read about as fast as its cached listing.
const MIN_CACHED_ENTRY_COUNT: usize = 8;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Directories of dependencies, build output and tools' state.
const SKIPPED_DIRECTORIES: &[&str] = &[
    ".cache",
    ".git",
    ".gradle",
    ".jj",
    ".next",
    ".tox",
    ".venv",
    "__pycache__",
    "build",
    "dist",
    "node_modules",
    "target",
    "vendor",
    "venv",
];

pub struct CredentialFile {
    /// Relative to the root of the walk.
    pub path: String,
    pub text: String,
}

/// The entries of one directory that the search uses.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct DirectoryListing {
    entry_count: usize,
    subdirectory_names: Vec<String>,
    credential_file_names: Vec<String>,
}

impl DirectoryListing {
    fn read(directory: &Path) -> Self {
        let mut listing = Self::default();
        for entry in crate::platform::fs::list_directory(directory) {
            listing.entry_count += 1;
            let Ok(name) = entry.file_name().into_string() else { continue };
            if entry.file_type().is_ok_and(|file_type| file_type.is_dir()) {
                if !SKIPPED_DIRECTORIES.contains(&name.as_str()) {
                    listing.subdirectory_names.push(name);
                }
            } else if is_credential_file(&name) {
                listing.credential_file_names.push(name);
            }
        }
        listing
    }

    /// Adding, removing or renaming an entry changes the directory's metadata, and so the cache key.
    fn read_cached_listing(directory: &Path, cache: &mut StatCache<Self>, started_at: Timestamp) -> Self {
        let Ok(metadata) = directory.metadata() else { return Self::default() };
        // Another version may count other names as credential files.
        let mut hasher = Hasher::default();
        hash_metadata(hasher.update(env!("CARGO_PKG_VERSION")), directory, &metadata);
        let key = hasher.finish();
        if let Some(listing) = cache.find(&key) {
            return listing;
        }
        let listing = Self::read(directory);
        if listing.entry_count >= MIN_CACHED_ENTRY_COUNT && !is_racy(&metadata, started_at) {
            cache.insert(key, listing.clone());
        }
        listing
    }

    fn read_credential_files(&self, root: &Path, directory: &Path) -> Vec<CredentialFile> {
        let paths = self.credential_file_names.iter().map(|name| directory.join(name));
        paths.filter_map(|path| read_credential_file(root, &path)).collect()
    }
}

/// Reads the credential files below `root`, and skips what cannot be read. Only file names are cached.
pub fn read_project_credential_files(
    root: &Path,
    cache_directory: &Path,
    started_at: Timestamp,
) -> Vec<CredentialFile> {
    let mut cache = StatCache::new(&cache_directory.join("directories"), root);
    let mut files = Vec::new();
    let mut entry_count = 0;
    let mut pending_directories = VecDeque::from([(root.to_owned(), 0)]);
    while entry_count < MAX_ENTRY_COUNT
        && let Some((directory, depth)) = pending_directories.pop_front()
    {
        let listing = DirectoryListing::read_cached_listing(&directory, &mut cache, started_at);
        entry_count += listing.entry_count;
        files.extend(listing.read_credential_files(root, &directory));
        if depth < MAX_PROJECT_DEPTH {
            pending_directories
                .extend(listing.subdirectory_names.iter().map(|name| (directory.join(name), depth + 1)));
        }
    }
    cache.save();
    files
}

fn read_credential_file(root: &Path, path: &Path) -> Option<CredentialFile> {
    // Secret managers mount `.env` as a named pipe, and reading that would block.
    let metadata = fs::metadata(path).ok()?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return None;
    }
    let text = String::from_utf8_lossy_owned(fs::read(path).ok()?);
    Some(CredentialFile { path: path.strip_prefix(root).ok()?.to_string_lossy().into_owned(), text })
}

//! The redacted, read-only view of the reviewed tree behind a reviewer's tools.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use super::change::Changeset;
use super::decode::{DecodeError, decode_text};
use super::file_type;
use super::path_filter::{PathFilter, normalize_path};
use crate::git::{FileMode, FileVersion, ObjectId};
use crate::platform::parallel;
use crate::platform::process::lock_mutex;
use crate::secrets::Redactor;
use crate::text;

/// Texts are cached until their total size reaches this limit.
const MAX_CACHE_BYTES: usize = 64 << 20;

/// Why a tool call has no result. The message is written for the reviewer.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("`path` must be relative to the repository's root and stay inside it")]
    OutsideRepository,
    /// Also the result for an ignored file, so that its existence is not revealed.
    #[error("no such file or directory in the reviewed tree")]
    NotFound,
    #[error("`path` is a directory; use `list_files`")]
    Directory,
    #[error("the project's policy excludes this file from review")]
    Excluded,
    #[error("this file has local edits that git hides, and is not part of the review")]
    HiddenEdit,
    #[error("this is a symbolic link, and links are not followed")]
    Symlink,
    #[error("this is a submodule, whose files cannot be read")]
    Submodule,
    #[error("this file is binary or is stored in Git LFS")]
    Binary,
    #[error("this file is larger than 8 MiB or has a line longer than 1 MiB")]
    TooLarge,
    #[error("this file's content is not available in this clone")]
    ContentUnavailable,
    #[error("invalid `pattern`: {0}")]
    InvalidPattern(String),
    #[error("git could not read the repository")]
    Git(#[from] anyhow::Error),
}

pub(super) struct TreeListing {
    pub files: BTreeMap<String, FileVersion>,
    /// The blobs that a partial clone has not fetched. Reading them all would download the repository.
    pub missing_blobs: HashSet<ObjectId>,
    /// The text files whose blob a clean filter can make differ from the file on disk.
    pub filtered_paths: HashSet<PathBuf>,
}

#[derive(Default)]
struct TextCache {
    texts: HashMap<String, Arc<str>>,
    size: usize,
}

/// Creating a reader starts no process. It can be shared by threads.
pub struct RepoReader<'a> {
    pub(super) changeset: &'a Changeset,
    pub(super) redactor: &'a Redactor,
    listing: OnceLock<TreeListing>,
    cache: Mutex<TextCache>,
}

impl<'a> RepoReader<'a> {
    pub fn new(changeset: &'a Changeset, redactor: &'a Redactor) -> Self {
        Self { changeset, redactor, listing: OnceLock::new(), cache: Mutex::default() }
    }

    /// Returns the whole redacted text of a file, without its BOM and with line feeds.
    pub fn read_file(&self, path: &str) -> Result<Arc<str>, ReadError> {
        let path = normalize_argument(path)?;
        let Some(version) = self.changeset.captured.find_file(&path)? else {
            let filter = PathFilter::from_pattern(path);
            let is_directory = self.list_readable_files(&filter)?.next().is_some();
            return Err(if is_directory { ReadError::Directory } else { ReadError::NotFound });
        };
        self.check_access(&path, version)?;
        self.read_redacted_text(&path, version.id)
    }

    /// Lists the readable files at or below `path`, sorted. `path` may be a glob; `""` is the root.
    pub fn list_files(&self, path: &str) -> Result<Vec<String>, ReadError> {
        let filter = self.build_path_filter(path)?;
        let paths = self.list_readable_files(&filter)?.map(|(path, _)| self.redactor.redact(path));
        Ok(paths.collect())
    }

    /// Fails if `path` matches no readable file.
    pub(super) fn build_path_filter(&self, path: &str) -> Result<PathFilter, ReadError> {
        let filter = PathFilter::from_pattern(normalize_argument(path)?);
        if self.list_readable_files(&filter)?.next().is_none() {
            return Err(ReadError::NotFound);
        }
        Ok(filter)
    }

    pub(super) fn list_readable_files<'b>(
        &'b self,
        filter: &'b PathFilter,
    ) -> anyhow::Result<impl Iterator<Item = (&'b String, FileVersion)>> {
        let files = self.load_listing()?.files.iter().map(|(path, version)| (path, *version));
        Ok(files.filter(|(path, version)| filter.matches(path) && self.check_access(path, *version).is_ok()))
    }

    pub(super) fn load_listing(&self) -> anyhow::Result<&TreeListing> {
        if let Some(listing) = self.listing.get() {
            return Ok(listing);
        }
        let captured = &self.changeset.captured;
        let repository = captured.repository();
        captured.list_hidden_edits()?;
        let (has_custom_filter, files) =
            parallel::join(|| repository.has_custom_filter(), || captured.tree.list_files(&captured.store));
        let files = files?;
        let mut filtered_paths = HashSet::new();
        if has_custom_filter? {
            filtered_paths =
                repository.list_filtered_files(&files.keys().map(Path::new).collect::<Vec<_>>())?;
            filtered_paths.retain(|path| !file_type::has_binary_extension(&path.to_string_lossy()));
        }
        let missing_blobs = repository.list_missing_blobs(captured.head())?;
        let listing = TreeListing { files, missing_blobs, filtered_paths };
        Ok(self.listing.get_or_init(|| listing))
    }

    pub(super) fn check_access(&self, path: &str, version: FileVersion) -> Result<(), ReadError> {
        if self.changeset.policy()?.excludes(path) {
            return Err(ReadError::Excluded);
        }
        if self.changeset.captured.list_hidden_edits()?.contains(path) {
            return Err(ReadError::HiddenEdit);
        }
        match version.mode {
            FileMode::Symlink => Err(ReadError::Symlink),
            FileMode::Submodule => Err(ReadError::Submodule),
            FileMode::Regular | FileMode::Executable => Ok(()),
        }
    }

    pub(super) fn is_cached(&self, path: &str) -> bool {
        lock_mutex(&self.cache).texts.contains_key(path)
    }

    pub(super) fn read_redacted_text(&self, path: &str, id: ObjectId) -> Result<Arc<str>, ReadError> {
        if let Some(text) = lock_mutex(&self.cache).texts.get(path) {
            return Ok(Arc::clone(text));
        }
        let blob = self.changeset.captured.store.read_blob(id)?.ok_or(ReadError::ContentUnavailable)?;
        let decoded_text = decode_text(path, &blob).map_err(|error| match error {
            DecodeError::Binary | DecodeError::LfsPointer => ReadError::Binary,
            DecodeError::TooLarge | DecodeError::LineTooLong => ReadError::TooLarge,
        })?;
        let normalized_text = text::normalize(decoded_text.as_bytes());
        let redaction_path = self.changeset.select_redaction_path(path);
        let redacted_text: Arc<str> = self.redactor.redact_file(redaction_path, &normalized_text).text.into();
        let mut cache = lock_mutex(&self.cache);
        if cache.size < MAX_CACHE_BYTES {
            cache.size += redacted_text.len();
            cache.texts.insert(path.to_owned(), Arc::clone(&redacted_text));
        }
        Ok(redacted_text)
    }
}

/// Converts a tool's `path` argument to the form that trees use.
pub(super) fn normalize_argument(path: &str) -> Result<String, ReadError> {
    let normalized_path = normalize_path(Path::new(path));
    if normalized_path.is_absolute() || normalized_path.starts_with("..") {
        return Err(ReadError::OutsideRepository);
    }
    Ok(normalized_path.to_string_lossy().into_owned())
}

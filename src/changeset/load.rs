//! Reading the content of every changed file, including the files inside changed submodules.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::blob_store::BlobStore;
use super::capture::Target;
use super::change::Changeset;
use super::classify::classify_content;
use super::content::{ChangedFile, FileContent, OmissionReason, TextDiff, UnsendableReason};
use super::decode::{decode_text, is_readable_filter_output};
use super::digest::hash_hunks;
use super::file_type;
use super::working_tree::is_linked_worktree;
use crate::error::Exit;
use crate::git::{Blob, ChangeEntry, FileMode, FileVersion, ObjectId};
use crate::platform::process::lock_mutex;
use crate::platform::{fs, parallel};
use crate::text;

const MAX_FILE_COUNT: usize = 10_000;
/// Counts both sides of every file that would be sent.
const MAX_TOTAL_TEXT_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum LockFileHandling {
    Omit,
    Send,
}

/// The repository that some entries belong to: the project's own, or a submodule.
struct EntrySource<'a> {
    store: &'a BlobStore,
    /// The submodule's path and a slash; empty for the project's own repository.
    path_prefix: &'a str,
    target: Target,
}

struct FileLoader<'a> {
    changeset: &'a Changeset,
    lock_file_handling: LockFileHandling,
    files: Vec<ChangedFile>,
    file_count: usize,
    text_size: usize,
}

impl Changeset {
    /// Reads every changed file, sorted by path. Those in `passed_paths` are omitted as already passed.
    ///
    /// Fails if the policy is invalid or the change exceeds a limit. A file that is renamed to a path
    /// that is not sent also appears as the deletion of its old path.
    pub fn load_files(&self, passed_paths: &HashSet<String>) -> Result<Vec<ChangedFile>> {
        self.policy()?;
        let load_entries = || {
            let files = self.load_entries(passed_paths, LockFileHandling::Omit)?;
            let has_text = files.iter().any(|file| matches!(file.content, FileContent::Text(_)));
            let has_lock_file = files
                .iter()
                .any(|file| matches!(file.content, FileContent::Omitted(OmissionReason::LockFile)));
            if has_lock_file && !has_text {
                tracing::debug!("sending lock files, because no other text changed");
                return self.load_entries(passed_paths, LockFileHandling::Send);
            }
            anyhow::Ok(files)
        };
        let (uncaptured_files, files) = parallel::join(|| self.list_uncaptured_files(), load_entries);
        let mut files = files?;
        files.extend(uncaptured_files?);
        files.sort_by(|left, right| left.entry.path.cmp(&right.entry.path));
        Ok(files)
    }

    fn load_entries(
        &self,
        passed_paths: &HashSet<String>,
        lock_file_handling: LockFileHandling,
    ) -> Result<Vec<ChangedFile>> {
        let mut loader = FileLoader {
            changeset: self,
            lock_file_handling,
            files: Vec::new(),
            file_count: 0,
            text_size: 0,
        };
        let (passed_entries, entries): (Vec<_>, Vec<_>) =
            self.entries.iter().partition(|entry| passed_paths.contains(&entry.path));
        let source =
            EntrySource { store: &self.captured.store, path_prefix: "", target: self.captured.target };
        for entry in passed_entries {
            loader.add_file(&source, entry, FileContent::Omitted(OmissionReason::AlreadyPassed));
        }
        loader.load_source(&source, &entries)?;
        Ok(loader.files)
    }

    fn list_uncaptured_files(&self) -> Result<Vec<ChangedFile>> {
        let mut contents = self.captured.uncaptured_paths.clone();
        for path in self.captured.list_hidden_edits()? {
            contents.insert(path.clone(), FileContent::Omitted(OmissionReason::HiddenEdit));
        }
        let mut files = Vec::new();
        for (path, mut content) in contents.into_iter().filter(|(path, _)| self.captured.paths.matches(path))
        {
            if self.is_excluded_with_contents(&path) {
                content = FileContent::Omitted(OmissionReason::Excluded);
            }
            files.push(ChangedFile {
                entry: ChangeEntry { path, renamed_from: None, old: None, new: None },
                content,
            });
        }
        Ok(files)
    }
}

impl FileLoader<'_> {
    fn load_source(&mut self, source: &EntrySource, entries: &[&ChangeEntry]) -> Result<()> {
        // Each reported entry, and the entry whose blobs are compared for it.
        let mut comparisons: Vec<(ChangeEntry, ChangeEntry)> = Vec::new();
        for &entry in entries {
            let is_old_path_omitted =
                self.find_omission_reason(source, entry.old_path(), entry.old).is_some();
            if let Some(reason) = self.find_omission_reason(source, &entry.path, entry.new.or(entry.old)) {
                self.add_file(source, entry, FileContent::Omitted(reason));
                if entry.renamed_from.is_some() && !is_old_path_omitted {
                    comparisons.push((entry.to_deletion(), entry.to_deletion()));
                }
            } else if is_old_path_omitted {
                // No reviewer has read this content under its old path.
                comparisons.push((entry.clone(), entry.to_addition()));
            } else {
                comparisons.push((entry.clone(), entry.clone()));
            }
        }
        let compared_entries: Vec<&ChangeEntry> = comparisons.iter().map(|(_, compared)| compared).collect();
        self.file_count += comparisons.len();
        if self.file_count > MAX_FILE_COUNT {
            return Err(build_limit_error(source, &compared_entries, &format!("{MAX_FILE_COUNT} files"))?);
        }
        source.store.prefetch_pairs(compared_entries.iter().copied())?;
        let mut contents = Vec::new();
        for (_, compared_entry) in &comparisons {
            let content = self.read_content(source, compared_entry)?;
            if let FileContent::Text(diff) = &content {
                self.text_size += diff.old.len() + diff.new.len();
            }
            if self.text_size > MAX_TOTAL_TEXT_BYTES {
                return Err(build_limit_error(source, &compared_entries, "64 MiB of text")?);
            }
            contents.push(content);
        }
        let filtered_paths = list_filtered_paths(source, &compared_entries)?;
        for ((entry, compared_entry), mut content) in comparisons.iter().zip(contents) {
            if let FileContent::Text(diff) = &content
                && filtered_paths.contains(Path::new(&entry.path))
                && is_encoded_by_filter(source, entry, diff)
            {
                content = FileContent::Unsendable(UnsendableReason::EncodedByFilter);
            }
            if is_submodule(entry.new) && !self.load_submodule(source, compared_entry)? {
                content = FileContent::Unsendable(UnsendableReason::SubmoduleCommitsMissing);
            }
            self.add_file(source, entry, content);
        }
        Ok(())
    }

    /// Why the file at `path` is not sent, whatever it contains.
    fn find_omission_reason(
        &self,
        source: &EntrySource,
        path: &str,
        version: Option<FileVersion>,
    ) -> Option<OmissionReason> {
        let project_path = format!("{}{path}", source.path_prefix);
        if self.changeset.policy_or_default().excludes(&project_path) {
            return Some(OmissionReason::Excluded);
        }
        if !is_submodule(version) {
            let is_omitted =
                self.lock_file_handling == LockFileHandling::Omit && file_type::is_lock_file(path);
            return is_omitted.then_some(OmissionReason::LockFile);
        }
        if self.changeset.is_excluded_with_contents(&project_path) {
            return Some(OmissionReason::Excluded);
        }
        is_linked_worktree(source.store.repository(), Path::new(path))
            .then_some(OmissionReason::OtherWorktree)
    }

    fn read_content(&self, source: &EntrySource, entry: &ChangeEntry) -> Result<FileContent> {
        let blobs = source.store.read_pair(entry)?;
        let (hunk_hash, raw_ops) = hash_hunks(entry, &blobs);
        if source.path_prefix.is_empty() && self.changeset.find_entry(&entry.path) == Some(entry) {
            lock_mutex(&self.changeset.hunk_hashes).insert(entry.path.clone(), hunk_hash);
        }
        Ok(classify_content(entry, &blobs, raw_ops))
    }

    /// Loads the files that differ between the submodule's two commits. Returns `false` if this clone
    /// lacks either commit.
    fn load_submodule(&mut self, source: &EntrySource, entry: &ChangeEntry) -> Result<bool> {
        let Some(new_commit) = entry.new_id().filter(|_| entry.old != entry.new) else {
            return Ok(true);
        };
        let Some(submodule) = source.store.repository().open_nested_repository(Path::new(&entry.path)) else {
            return Ok(false);
        };
        let old_commit =
            entry.old_id().filter(|_| is_submodule(entry.old)).unwrap_or(submodule.empty_tree_id());
        let inner_entries = match submodule.diff_trees(old_commit, new_commit) {
            Ok(inner_entries) => inner_entries,
            Err(error) => {
                tracing::debug!("cannot compare the commits of a submodule: {error:#}");
                return Ok(false);
            }
        };
        let inner_source = EntrySource {
            store: &BlobStore::new(&submodule),
            path_prefix: &format!("{}{}/", source.path_prefix, entry.path),
            target: Target::Commit(new_commit),
        };
        self.load_source(&inner_source, &inner_entries.iter().collect::<Vec<_>>())?;
        Ok(true)
    }

    fn add_file(&mut self, source: &EntrySource, entry: &ChangeEntry, content: FileContent) {
        let add_prefix = |path: &String| format!("{}{path}", source.path_prefix);
        let renamed_from = entry.renamed_from.as_ref().map(add_prefix);
        let entry =
            ChangeEntry { path: add_prefix(&entry.path), renamed_from, old: entry.old, new: entry.new };
        self.files.push(ChangedFile { entry, content });
    }
}

fn is_submodule(version: Option<FileVersion>) -> bool {
    version.is_some_and(|version| version.mode == FileMode::Submodule)
}

/// The pointers of Git LFS are recognised by their content instead.
fn list_filtered_paths(source: &EntrySource, entries: &[&ChangeEntry]) -> Result<HashSet<PathBuf>> {
    if !source.store.repository().has_custom_filter()? {
        return Ok(HashSet::new());
    }
    let file_entries = entries.iter().filter(|entry| entry.new.is_some_and(|version| version.mode.is_file()));
    let paths: Vec<&Path> = file_entries.map(|entry| Path::new(&entry.path)).collect();
    source.store.repository().list_filtered_files(&paths)
}

/// Whether `diff.new`, the output of a clean filter, differs from the text that the author works on.
fn is_encoded_by_filter(source: &EntrySource, entry: &ChangeEntry, diff: &TextDiff) -> bool {
    let Some(id) = entry.new_id().filter(|_| entry.old_id() != entry.new_id()) else {
        return false;
    };
    let bytes = match read_unfiltered_content(source, &entry.path, id) {
        Ok(bytes) => bytes,
        Err(error) => {
            tracing::debug!("cannot compare a clean filter's output with its input: {error:#}");
            return true;
        }
    };
    match decode_text(&entry.path, &Blob::from_bytes(bytes)) {
        Ok(working_text) => !is_readable_filter_output(&diff.new, &working_text),
        // A filter that turns binary data into text, such as a dump of a database, hides no source.
        Err(_) => file_type::has_source_name(&entry.path),
    }
}

fn read_unfiltered_content(source: &EntrySource, path: &str, id: ObjectId) -> Result<Vec<u8>> {
    let repository = source.store.repository();
    if source.target == Target::WorkingTree
        && let Some(bytes) = fs::read(&repository.root.join(path))?
    {
        return Ok(bytes);
    }
    repository.read_smudged_blob(id, path)
}

/// Builds the error for a change that exceeds `limit`. It names the largest top-level paths.
fn build_limit_error(source: &EntrySource, entries: &[&ChangeEntry], limit: &str) -> Result<anyhow::Error> {
    #[derive(Default)]
    struct PathTotals {
        size: u64,
        file_count: usize,
    }
    let mut totals = HashMap::<&str, PathTotals>::new();
    for entry in entries {
        let Some(id) = entry.new_id().or(entry.old_id()) else { continue };
        let top_level_path = entry.path.split_inclusive('/').next().unwrap_or_default();
        let totals_for_path = totals.entry(top_level_path).or_default();
        totals_for_path.size += source.store.read_size(id)?;
        totals_for_path.file_count += 1;
    }
    let mut totals: Vec<_> = totals.into_iter().collect();
    totals.sort_by_key(|(path, totals_for_path)| (Reverse(totals_for_path.size), *path));
    let mut descriptions = Vec::new();
    for (path, totals_for_path) in totals {
        let file_count = text::pluralize(totals_for_path.file_count, "file");
        descriptions.push(format!(
            "{}{path} ({} kB in {file_count})",
            source.path_prefix,
            totals_for_path.size.div_ceil(1000)
        ));
    }
    let largest_paths = text::format_truncated_list(&descriptions);
    Ok(Exit::BadData.error(
        format!("the change exceeds the limit of {limit}; its largest paths are {largest_paths}"),
        "ignore generated files in `.gitignore`, exclude them in the base's `.cct.toml`, or review the work in parts",
    ))
}

//! Scanning the working tree: one `git status`, and one `git hash-object` for the files that it lists.

use std::collections::{BTreeMap, HashSet};
use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustix::fs::Access;

use super::blob_store::{BlobStore, WorkingFile};
use super::content::{FileContent, OmissionReason, UnsendableReason};
use super::hash_cache::HashCache;
use super::modification_check::{FileSystemTime, ModificationCheck};
use super::tree::OverlayTree;
use crate::git::{
    ContentConversion, FileMode, FileVersion, MAX_BLOB_BYTES, ObjectId, Repository, StatusEntry,
    WorkingTreeState,
};
use crate::platform::fs;
use crate::platform::process::lock_mutex;
use crate::text;

const UNREADABLE_CONTENT: FileContent = FileContent::Unsendable(UnsendableReason::Unreadable);

pub(super) struct Scan {
    pub tree: OverlayTree,
    /// The paths whose state on disk is not in `tree`, each with its reason.
    pub uncaptured_paths: BTreeMap<String, FileContent>,
    pub modification_check: Option<ModificationCheck>,
}

struct UnhashedFile {
    path: PathBuf,
    metadata: Metadata,
    /// `None` for an untracked file.
    tracked_mode: Option<FileMode>,
}

struct WorkingTreeScanner<'a> {
    store: &'a BlobStore,
    scan: Scan,
    files: Vec<UnhashedFile>,
    dirty_submodules: Vec<PathBuf>,
}

/// Returns the tree that `git add --all` would stage.
pub(super) fn scan_working_tree(store: &BlobStore) -> Result<Scan> {
    // Hashing fails if a listed file is deleted first, as a running build or an editor can do.
    run_scan(store).or_else(|error| {
        tracing::debug!("scanning the working tree again after: {error:#}");
        run_scan(store)
    })
}

fn run_scan(store: &BlobStore) -> Result<Scan> {
    let repository = store.repository();
    let started_at = FileSystemTime::read(&repository.git_dir);
    let status = repository.read_status()?;
    let modification_check = started_at.map(|time| ModificationCheck::new(repository, time, &status));
    let tree = OverlayTree::from_commit(status.head.unwrap_or(repository.empty_tree_id()));
    let scan = Scan { tree, uncaptured_paths: BTreeMap::new(), modification_check };
    let mut scanner = WorkingTreeScanner { store, scan, files: Vec::new(), dirty_submodules: Vec::new() };
    for path in &status.unreadable_paths {
        scanner.mark_path_uncaptured(path, UNREADABLE_CONTENT);
    }
    for entry in status.entries {
        scanner.add_status_entry(entry)?;
    }
    scanner.hash_files()?;
    scanner.classify_dirty_submodules()?;
    Ok(scanner.scan)
}

impl WorkingTreeScanner<'_> {
    fn add_status_entry(&mut self, entry: StatusEntry) -> Result<()> {
        if entry.is_dirty_submodule {
            self.dirty_submodules.push(entry.path.clone());
        }
        match entry.state {
            WorkingTreeState::Unmodified => self.set_version(&entry.path, entry.staged),
            WorkingTreeState::Deleted => self.set_version(&entry.path, None),
            WorkingTreeState::Modified(mode) => {
                // The staged version remains if the path cannot be captured.
                self.set_version(&entry.path, entry.staged);
                self.add_path(entry.path, Some(mode))?;
            }
            WorkingTreeState::Untracked => self.add_path(entry.path, None)?,
        }
        Ok(())
    }

    fn add_path(&mut self, path: PathBuf, tracked_mode: Option<FileMode>) -> Result<()> {
        let absolute_path = self.store.repository().root.join(&path);
        let metadata = match absolute_path.symlink_metadata() {
            Ok(metadata) => metadata,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                self.set_version(&path, None);
                return Ok(());
            }
            Err(_) => {
                self.mark_path_uncaptured(&path, UNREADABLE_CONTENT);
                return Ok(());
            }
        };
        if metadata.is_symlink() {
            let id =
                self.store.write_blob(fs_err::read_link(absolute_path)?.as_os_str().as_encoded_bytes())?;
            self.set_version(&path, Some(FileVersion { id, mode: FileMode::Symlink }));
        } else if metadata.is_dir() {
            self.add_nested_repository(&path, tracked_mode)?;
        } else if !metadata.is_file() {
            // Claude Code's sandbox mounts `/dev/null` over names such as `.bash_profile`.
            tracing::debug!("skipping the special file {}", path.display());
            if tracked_mode.is_some() {
                self.mark_path_uncaptured(&path, FileContent::Omitted(OmissionReason::SpecialFile));
            }
        } else if rustix::fs::access(&absolute_path, Access::READ_OK).is_err() {
            self.mark_path_uncaptured(&path, UNREADABLE_CONTENT);
        } else {
            self.files.push(UnhashedFile { path, metadata, tracked_mode });
        }
        Ok(())
    }

    /// Records a repository by its commit, as `git add` does. An untracked one whose files no commit
    /// describes is scanned as a regular directory, so that its source is still reviewed.
    fn add_nested_repository(&mut self, path: &Path, tracked_mode: Option<FileMode>) -> Result<()> {
        let repository = self.store.repository();
        if is_linked_worktree(repository, path) {
            self.mark_path_uncaptured(path, FileContent::Omitted(OmissionReason::OtherWorktree));
            return Ok(());
        }
        let Some(nested) = repository.open_nested_repository(path) else {
            if repository.root.join(path).join(".git").exists() {
                self.mark_path_uncaptured(path, UNREADABLE_CONTENT);
            }
            return Ok(());
        };
        if tracked_mode.is_some() {
            self.set_version(path, Some(FileVersion { id: nested.read_head()?, mode: FileMode::Submodule }));
            return Ok(());
        }
        let status = nested.read_status()?;
        for unreadable_path in &status.unreadable_paths {
            self.mark_path_uncaptured(&path.join(unreadable_path), UNREADABLE_CONTENT);
        }
        if let Some(id) = status.head.filter(|_| status.entries.is_empty()) {
            self.set_version(path, Some(FileVersion { id, mode: FileMode::Submodule }));
            return Ok(());
        }
        let flagged_entries = nested.list_flagged_entries()?;
        let flagged_paths: HashSet<&PathBuf> = flagged_entries.iter().map(|(path, _)| path).collect();
        for inner_path in nested.list_working_files()? {
            if flagged_paths.contains(&inner_path) {
                self.mark_path_uncaptured(
                    &path.join(inner_path),
                    FileContent::Omitted(OmissionReason::HiddenEdit),
                );
            } else {
                self.add_path(path.join(inner_path), None)?;
            }
        }
        Ok(())
    }

    fn hash_files(&mut self) -> Result<()> {
        let repository = self.store.repository();
        let files = std::mem::take(&mut self.files);
        let has_untracked_executable =
            files.iter().any(|file| file.tracked_mode.is_none() && file.is_executable());
        let is_executable_bit_trusted =
            has_untracked_executable && repository.read_config_flag("core.fileMode")?.unwrap_or(true);
        let started_at = tempfile::tempfile()?.metadata()?.modified()?.try_into()?;
        let mut previously_hashed_files = lock_mutex(&self.store.hashed_files);
        let mut cache = HashCache::new(repository, started_at, &mut previously_hashed_files);
        let mut hashed_files = Vec::new();
        let mut uncached_files = Vec::new();
        for file in &files {
            match cache.find_id(&file.path, &file.metadata) {
                Some((id, conversion)) => hashed_files.push((file, id, conversion)),
                None => uncached_files.push(file),
            }
        }
        let verbatim_paths = find_files_that_keep_crlf(repository, &uncached_files)?;
        let (verbatim_files, converted_files): (Vec<_>, Vec<_>) =
            uncached_files.into_iter().partition(|file| verbatim_paths.contains(&file.path));
        for (group, conversion) in
            [(converted_files, ContentConversion::Enabled), (verbatim_files, ContentConversion::Disabled)]
        {
            let paths: Vec<&Path> = group.iter().map(|file| file.path.as_path()).collect();
            for (file, id) in group.into_iter().zip(repository.hash_files(&paths, conversion)?) {
                cache.insert_id(&file.path, &file.metadata, id, conversion);
                hashed_files.push((file, id, conversion));
            }
        }
        cache.save();
        for (file, id, conversion) in hashed_files {
            let is_executable = is_executable_bit_trusted && file.is_executable();
            let untracked_mode = if is_executable { FileMode::Executable } else { FileMode::Regular };
            let mode = file.tracked_mode.unwrap_or(untracked_mode);
            self.set_version(&file.path, Some(FileVersion { id, mode }));
            let working_file = WorkingFile { path: file.path.clone(), size: file.metadata.len(), conversion };
            self.store.register_working_file(id, working_file);
        }
        Ok(())
    }

    fn classify_dirty_submodules(&mut self) -> Result<()> {
        let mut paths = std::mem::take(&mut self.dirty_submodules);
        paths.retain(|path| !self.scan.uncaptured_paths.contains_key(&format_path(path)));
        if paths.is_empty() {
            return Ok(());
        }
        let reported_paths = self.store.repository().list_reported_dirty_submodules()?;
        for path in paths {
            let content = if reported_paths.contains(&path) {
                FileContent::Unsendable(UnsendableReason::DirtySubmodule)
            } else {
                FileContent::Omitted(OmissionReason::IgnoredSubmoduleWork)
            };
            self.mark_path_uncaptured(&path, content);
        }
        Ok(())
    }

    fn set_version(&mut self, path: &Path, version: Option<FileVersion>) {
        self.scan.tree.overrides.insert(format_path(path), version);
    }

    fn mark_path_uncaptured(&mut self, path: &Path, content: FileContent) {
        self.scan.uncaptured_paths.insert(format_path(path), content);
    }
}

impl UnhashedFile {
    fn is_executable(&self) -> bool {
        self.metadata.permissions().mode() & 0o100 != 0
    }
}

fn format_path(path: &Path) -> String {
    text::decode_with_escapes(path.as_os_str().as_encoded_bytes())
}

/// Finds the tracked files that must be hashed without conversion to produce the same id as `git add`.
fn find_files_that_keep_crlf(repository: &Repository, files: &[&UnhashedFile]) -> Result<HashSet<PathBuf>> {
    let mut crlf_paths = Vec::new();
    for file in files {
        if file.tracked_mode.is_some() && file.metadata.len() <= MAX_BLOB_BYTES {
            let bytes = fs_err::read(repository.root.join(&file.path))?;
            if memchr::memmem::find(&bytes, b"\r\n").is_some() && !bytes.contains(&0) {
                crlf_paths.push(file.path.as_path());
            }
        }
    }
    let staged_paths = repository.list_files_staged_with_crlf(&crlf_paths)?;
    crlf_paths.retain(|path| staged_paths.contains(*path));
    Ok(&staged_paths - &repository.list_filtered_files(&crlf_paths)?)
}

/// Whether `path` is the root of another worktree of `repository`.
pub(super) fn is_linked_worktree(repository: &Repository, path: &Path) -> bool {
    let directory = repository.root.join(path);
    let git_file = fs::read_text(&directory.join(".git")).unwrap_or_default();
    let Some(git_dir) = git_file.trim_end().strip_prefix("gitdir: ") else {
        return false;
    };
    let git_dir = directory.join(git_dir).canonicalize();
    git_dir.is_ok_and(|git_dir| git_dir.parent() == Some(&repository.common_dir.join("worktrees")))
}

/// Lists the files whose edits `skip-worktree` or `assume-unchanged` keeps out of `git status`.
pub(super) fn list_hidden_edits(repository: &Repository) -> Result<Vec<String>> {
    let mut edited_paths = Vec::new();
    let mut readable_files: Vec<(PathBuf, ObjectId)> = Vec::new();
    for (path, staged) in repository.list_flagged_entries()? {
        let absolute_path = repository.root.join(&path);
        // A sparse checkout sets `skip-worktree` on every file that it omits.
        if !absolute_path.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            continue;
        }
        if rustix::fs::access(&absolute_path, Access::READ_OK).is_ok() {
            readable_files.push((path, staged.id));
        } else {
            edited_paths.push(format_path(&path));
        }
    }
    for conversion in [ContentConversion::Enabled, ContentConversion::Disabled] {
        let paths: Vec<&Path> = readable_files.iter().map(|(path, _)| path.as_path()).collect();
        let mut working_ids = repository.hash_files(&paths, conversion)?.into_iter();
        readable_files.retain(|(_, staged_id)| working_ids.next() != Some(*staged_id));
    }
    edited_paths.extend(readable_files.iter().map(|(path, _)| format_path(path)));
    Ok(edited_paths)
}

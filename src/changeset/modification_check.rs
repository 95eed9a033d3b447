//! Checks from change times (ctime) that a working tree is unmodified since a scan.
//!
//! This takes about half the time of `git status`. Whenever it is not certain, the caller scans again.

use std::collections::HashSet;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use crate::config::layout::SUMMARY_DIRECTORY;
use crate::git::{Repository, Status};
use crate::platform::parallel;

const MAX_THREAD_COUNT: usize = 4;
/// The link count of a directory with no subdirectories, on a file system that counts them.
const LEAF_LINK_COUNT: u64 = 2;

/// A time of one file system's clock, which on a network mount is not this machine's.
pub(super) struct FileSystemTime(Stat);

impl FileSystemTime {
    /// Reads the time from an unnamed file. Returns `None` if `directory` is not writable.
    pub fn read(directory: &Path) -> Option<Self> {
        rustix::fs::fstat(tempfile::tempfile_in(directory).ok()?).ok().map(Self)
    }

    fn is_after_last_write(&self, stat: &Stat) -> bool {
        let Self(reference) = self;
        stat.st_dev == reference.st_dev
            && (stat.st_ctime, stat.st_ctime_nsec) < (reference.st_ctime, reference.st_ctime_nsec)
    }
}

pub(super) struct ModificationCheck {
    scan_started_at: FileSystemTime,
    /// The files that the scan read in addition to the tracked ones, absolute or relative to the root.
    additional_paths: Vec<PathBuf>,
    /// Absolute paths.
    ignored_paths: HashSet<PathBuf>,
}

impl ModificationCheck {
    pub fn new(repository: &Repository, scan_started_at: FileSystemTime, status: &Status) -> Self {
        let root = &repository.root;
        let mut additional_paths =
            vec![repository.index_path.clone(), repository.common_dir.join("info/exclude")];
        additional_paths.extend(status.entries.iter().map(|entry| entry.path.clone()));
        // Git reads a `.gitignore` even if it is ignored.
        additional_paths
            .extend(status.ignored_paths.iter().filter(|path| path.ends_with(".gitignore")).cloned());
        let ignored_paths = status.ignored_paths.iter().map(|path| root.join(path)).collect();
        Self { scan_started_at, additional_paths, ignored_paths }
    }

    /// Whether nothing that the scan read has been written since it started.
    pub fn is_unmodified(&self, repository: &Repository) -> bool {
        let (are_directories_unmodified, are_files_unmodified) = parallel::join(
            || self.are_directories_unmodified(repository).unwrap_or(false),
            || self.are_files_unmodified(repository).unwrap_or(false),
        );
        are_directories_unmodified && are_files_unmodified
    }

    fn are_files_unmodified(&self, repository: &Repository) -> anyhow::Result<bool> {
        let mut paths = repository.list_index_paths()?;
        paths.extend_from_slice(&self.additional_paths);
        let groups: Vec<&[PathBuf]> = paths.chunk_by(|left, right| left.parent() == right.parent()).collect();
        let results = parallel::map(&groups, MAX_THREAD_COUNT, |group| {
            self.is_group_unmodified(&repository.root, group)
        });
        Ok(!results.contains(&false))
    }

    /// `paths` have one parent. A missing file counts as unmodified: a deletion changes the parent's ctime.
    fn is_group_unmodified(&self, root: &Path, paths: &[PathBuf]) -> bool {
        let parent = root.join(paths[0].parent().unwrap_or(root));
        let directory = match rustix::fs::open(parent, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()) {
            Ok(directory) => directory,
            Err(error) => return error == Errno::NOENT,
        };
        paths.iter().filter_map(|path| path.file_name()).all(|name| {
            match rustix::fs::statat(&directory, name, AtFlags::SYMLINK_NOFOLLOW) {
                // A directory here is another repository, whose commit is unknown.
                Ok(stat) if FileType::from_raw_mode(stat.st_mode).is_dir() => false,
                Ok(stat) => self.scan_started_at.is_after_last_write(&stat),
                Err(error) => error == Errno::NOENT,
            }
        })
    }

    /// Adding, removing or renaming an entry changes its directory's ctime. The directories are listed from
    /// the disk, because the index has no empty directory.
    fn are_directories_unmodified(&self, repository: &Repository) -> io::Result<bool> {
        let root = &repository.root;
        let is_link_count_reliable =
            root.metadata()?.nlink() == LEAF_LINK_COUNT + list_subdirectories(root)?.len() as u64;
        let mut exempt_paths = vec![root.join(".git")];
        // A round removes the loop's summary before its first request. That `.gitignore` matches every file.
        let summary_directory = root.join(SUMMARY_DIRECTORY);
        if self.ignored_paths.contains(&summary_directory.join(".gitignore")) {
            exempt_paths.push(summary_directory);
        }
        let mut pending_paths = vec![root.clone()];
        pending_paths.extend(Some(repository.common_dir.join("info")).filter(|path| path.exists()));
        while let Some(path) = pending_paths.pop() {
            if self.ignored_paths.contains(&path) || exempt_paths.contains(&path) {
                continue;
            }
            if !self.scan_started_at.is_after_last_write(&rustix::fs::stat(&path)?) {
                return Ok(false);
            }
            if !is_link_count_reliable || path.metadata()?.nlink() != LEAF_LINK_COUNT {
                pending_paths.extend(list_subdirectories(&path)?);
            }
        }
        Ok(true)
    }
}

fn list_subdirectories(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in std::fs::read_dir(directory)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            paths.push(entry.path());
        }
    }
    Ok(paths)
}

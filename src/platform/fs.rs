//! Bounded reads, atomic writes, and paths that must stay inside a directory.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use tempfile::TempPath;

use super::path::display_path;
use crate::error::Exit;
use crate::text;

const STAGED_PREFIX: &str = ".cct-tmp-";
const MAX_READ_BYTES: u64 = 64 << 20;

/// Maps a `NotFound` error to `None`.
pub fn ignore_not_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Returns `None` if the file is absent. The read is bounded, because a symbolic link in a cloned
/// project can point to a device.
pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let Some(file) = ignore_not_found(fs_err::File::open(path))? else { return Ok(None) };
    let expected_size = usize::try_from(file.metadata()?.len().min(MAX_READ_BYTES)).unwrap_or(0);
    let mut bytes = Vec::with_capacity(expected_size + 1);
    let byte_count = file.take(MAX_READ_BYTES).read_to_end(&mut bytes)?;
    if byte_count as u64 == MAX_READ_BYTES {
        return Err(io::Error::other(format!("`{}` is larger than 64 MiB", display_path(path))));
    }
    Ok(Some(bytes))
}

/// Returns the normalized text of a regular file, or `None` if it cannot be read.
pub fn read_text(path: &Path) -> Option<String> {
    if !path.is_file() {
        return None;
    }
    Some(text::normalize(&read(path).ok()??))
}

/// Returns the file that a write to `path` would change: symbolic links are followed, and
/// components that do not exist yet are kept.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    match ignore_not_found(fs_err::canonicalize(path)) {
        Ok(Some(resolved_path)) => return Ok(resolved_path),
        Ok(None) => {}
        Err(error) => {
            let Some(file) = path.ancestors().skip(1).find(|ancestor| ancestor.is_file()) else {
                return Err(error.into());
            };
            return Err(Exit::Failed.error(
                format!("`{}` is a file, and cct needs a directory at that path", display_path(file)),
                "move the file and retry",
            ));
        }
    }
    if let Ok(target) = fs_err::read_link(path) {
        return Err(Exit::Failed.error(
            format!("`{}` is a link to `{}`, which does not exist", display_path(path), target.display()),
            "restore its target or remove the link, and retry",
        ));
    }
    let (Some(parent), Some(file_name)) = (path.parent(), path.file_name()) else {
        anyhow::bail!("the path `{}` has no file name", display_path(path));
    };
    Ok(resolve(parent)?.join(file_name))
}

/// Like [`resolve`], but fails if a symbolic link leads outside `root` or into its `.git`.
pub fn resolve_within(root: &Path, path: &Path) -> Result<PathBuf> {
    let resolved_path = resolve(path)?;
    if resolved_path.strip_prefix(root).is_ok_and(|relative| !relative.starts_with(".git")) {
        return Ok(resolved_path);
    }
    Err(Exit::Failed.error(
        format!("`{}` leads out of the project, to `{}`", display_path(path), resolved_path.display()),
        "cct writes only inside the project: replace the link with a regular file or directory",
    ))
}

/// Fails if `path` or its nearest existing directory is read-only, even when run as root.
pub fn require_writable_path(path: &Path) -> Result<()> {
    let directory = path.ancestors().skip(1).find(|ancestor| ancestor.exists());
    for candidate in [Some(path), directory].into_iter().flatten() {
        let Ok(metadata) = std::fs::metadata(candidate) else { continue };
        let has_access = rustix::fs::access(candidate, rustix::fs::Access::WRITE_OK).is_ok();
        if metadata.permissions().readonly() || !has_access {
            return Err(Exit::Failed.error(
                format!("`{}` is read-only", display_path(candidate)),
                "make it writable, or change it where it is generated; nothing was written",
            ));
        }
    }
    Ok(())
}

pub fn read_modification_time(path: &Path) -> Option<jiff::Timestamp> {
    path.metadata().ok()?.modified().ok()?.try_into().ok()
}

pub fn is_executable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

/// A temporary file beside its destination, which one rename replaces.
pub struct StagedFile {
    temp_path: TempPath,
    destination: PathBuf,
    has_hard_links: bool,
}

impl StagedFile {
    /// Copies the mode and owner of the file at `path`. A new file gets `new_mode` less the umask.
    pub fn new(
        path: &Path,
        new_mode: u32,
        write_content: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<Self> {
        let existing_metadata = ignore_not_found(fs_err::symlink_metadata(path))?.filter(Metadata::is_file);
        Self::create(path, existing_metadata.as_ref(), new_mode, write_content)
    }

    /// Copies nothing from the file at `path`.
    pub fn with_mode(
        path: &Path,
        mode: u32,
        write_content: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<Self> {
        Self::create(path, None, mode, write_content)
    }

    fn create(
        path: &Path,
        existing_metadata: Option<&Metadata>,
        new_mode: u32,
        write_content: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<Self> {
        let write_temp_file = || {
            let initial_mode = if existing_metadata.is_some() { 0o600 } else { new_mode };
            let mut temp_file = tempfile::Builder::new()
                .prefix(STAGED_PREFIX)
                .permissions(Permissions::from_mode(initial_mode))
                .tempfile_in(path.parent().unwrap_or(path))?;
            if let Some(metadata) = existing_metadata {
                // Only root can change the owner; for other users it is already correct.
                let _ = std::os::unix::fs::fchown(&temp_file, Some(metadata.uid()), Some(metadata.gid()));
                temp_file.as_file().set_permissions(metadata.permissions())?;
            }
            write_content(temp_file.as_file_mut())?;
            io::Result::Ok(temp_file.into_temp_path())
        };
        Ok(Self {
            temp_path: write_temp_file().with_context(|| describe_write_failure(path))?,
            destination: path.to_owned(),
            has_hard_links: existing_metadata.is_some_and(|metadata| metadata.nlink() > 1),
        })
    }

    /// Renames the temporary file to the destination.
    pub fn replace(self) -> Result<()> {
        let persist_result = self.temp_path.persist(&self.destination).map_err(|failure| failure.error);
        persist_result.with_context(|| describe_write_failure(&self.destination))
    }

    /// Like [`Self::replace`], but rewrites a file with hard links in place, so that the links remain.
    pub fn commit(self) -> Result<()> {
        if !self.has_hard_links {
            return self.replace();
        }
        let bytes = fs_err::read(&self.temp_path)?;
        overwrite_in_place(&self.destination, bytes)
            .with_context(|| describe_write_failure(&self.destination))
    }
}

/// Pads the shorter version with line feeds, so that a kill or a full disk between the steps leaves
/// the old text or the new text, never a mixture.
fn overwrite_in_place(path: &Path, mut bytes: Vec<u8>) -> io::Result<()> {
    let file = File::options().write(true).open(path)?;
    let old_length = usize::try_from(file.metadata()?.len()).map_err(io::Error::other)?;
    let new_length = bytes.len();
    let padding = vec![b'\n'; new_length.saturating_sub(old_length)];
    if let Err(error) = file.write_all_at(&padding, old_length as u64) {
        let _ = file.set_len(old_length as u64);
        return Err(error);
    }
    bytes.resize(new_length.max(old_length), b'\n');
    file.write_all_at(&bytes, 0)?;
    file.set_len(new_length as u64)
}

fn describe_write_failure(path: &Path) -> String {
    format!("cannot write `{}`", display_path(path))
}

/// Replaces the file at `path` atomically, and creates its directory if needed.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if let Some(directory) = path.parent().filter(|directory| !directory.is_dir()) {
        fs_err::create_dir_all(directory)?;
    }
    StagedFile::new(path, 0o666, |file| file.write_all(bytes))?.commit()
}

/// Writes a file that may be lost, in a private directory. The old file is removed first, because ext4
/// flushes a file that is renamed over another, which takes about a millisecond.
pub fn write_cache_file(path: &Path, bytes: &[u8]) -> Result<()> {
    create_private_dir(path.parent().unwrap_or(path))?;
    ignore_not_found(fs_err::remove_file(path))?;
    write(path, bytes)
}

/// Removes the temporary files that a killed run left in `directory`. The caller holds its lock.
pub fn remove_staged_files(directory: &Path) {
    for entry in list_directory(directory) {
        if entry.file_name().as_encoded_bytes().starts_with(STAGED_PREFIX.as_bytes()) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

pub fn create_private_dir(path: &Path) -> Result<()> {
    let create_result = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    create_result.with_context(|| format!("cannot create `{}`", display_path(path)))
}

/// The readable entries of `directory`; none if it does not exist.
pub fn list_directory(directory: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    std::fs::read_dir(directory).into_iter().flatten().flatten()
}

#[derive(Debug, Clone, Copy)]
pub enum EvictionLimit {
    Count(usize),
    /// Each entry counts as at least one 4 KiB block.
    Bytes(u64),
}

/// Returns the entries of `directory` that exceed `limit` when the most recently modified are kept.
pub fn list_evictable_entries(directory: &Path, limit: EvictionLimit) -> Vec<PathBuf> {
    let mut entries: Vec<(SystemTime, PathBuf, u64)> = Vec::new();
    for entry in list_directory(directory) {
        if let Ok(metadata) = entry.metadata()
            && let Ok(modified_at) = metadata.modified()
        {
            entries.push((modified_at, entry.path(), metadata.len().max(4096)));
        }
    }
    entries.sort();
    let mut total_bytes = 0;
    let mut evictable_paths = Vec::new();
    for (index, (_, path, size)) in entries.into_iter().rev().enumerate() {
        total_bytes += size;
        let is_over_limit = match limit {
            EvictionLimit::Count(max_count) => index >= max_count,
            EvictionLimit::Bytes(max_bytes) => total_bytes > max_bytes,
        };
        if is_over_limit {
            evictable_paths.push(path);
        }
    }
    evictable_paths
}

/// Removes the oldest files of `directory` until it is within `limit`.
pub fn evict_oldest_entries(directory: &Path, limit: EvictionLimit) {
    for path in list_evictable_entries(directory, limit) {
        if let Err(error) = std::fs::remove_file(&path) {
            tracing::debug!(path = %path.display(), %error, "eviction failed");
        }
    }
}

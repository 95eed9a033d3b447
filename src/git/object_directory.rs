//! A temporary object directory, so that cct adds no objects of its own to the user's repository.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use anyhow::Result;
use gix_object::tree::{Entry, EntryKind};
use gix_object::{Kind, Write};

use super::command::{quote_path, run_command};
use super::database::{Blob, MAX_BLOB_BYTES, read_blob_prefix};
use super::diff::{ChangeEntry, diff_trees_with_renames};
use super::object::{FileVersion, ObjectId};
use super::repository::Repository;
use crate::platform::process::ScratchDir;

/// Whether git applies line-ending conversion and clean filters to a file that it hashes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ContentConversion {
    Enabled,
    Disabled,
}

pub struct TemporaryObjectDirectory {
    pub repository: Repository,
    /// Created at the first write. Most reviews need none.
    scratch_directory: OnceLock<ScratchDir>,
}

impl Repository {
    /// The blob id of `content`.
    pub fn hash_blob(&self, content: &[u8]) -> Result<ObjectId> {
        Ok(gix_object::compute_hash(self.object_format.into(), Kind::Blob, content)?.as_ref().into())
    }

    /// Computes the blob id of each file, and stores nothing.
    pub fn hash_files(&self, paths: &[&Path], conversion: ContentConversion) -> Result<Vec<ObjectId>> {
        run_hash_object(self.build_git_command().arg("hash-object"), paths, conversion)
    }
}

impl TemporaryObjectDirectory {
    pub fn new(repository: &Repository) -> Self {
        Self { repository: repository.clone(), scratch_directory: OnceLock::new() }
    }

    /// Creates the directory if it does not exist yet.
    pub fn ensure_path(&self) -> Result<&Path> {
        if let Some(directory) = self.scratch_directory.get() {
            return Ok(directory.path());
        }
        let directory = ScratchDir::new()?;
        Ok(self.scratch_directory.get_or_init(|| directory).path())
    }

    /// The repository's directory stays the primary one, so that a partial clone keeps what it fetches.
    fn build_read_command(&self) -> Result<Command> {
        let mut command = self.repository.build_git_command();
        command.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", OsString::from_vec(quote_path(self.ensure_path()?)));
        Ok(command)
    }

    fn build_write_command(&self) -> Result<Command> {
        let mut command = self.repository.build_git_command();
        let alternate_directory = OsString::from_vec(quote_path(&self.repository.object_directory));
        command
            .env("GIT_OBJECT_DIRECTORY", self.ensure_path()?)
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", alternate_directory);
        Ok(command)
    }

    fn open_loose_store(&self) -> Result<gix_odb::loose::Store> {
        Ok(gix_odb::loose::Store::at(self.ensure_path()?, self.repository.object_format.into()))
    }

    /// Reads a blob of this directory or of the repository. Returns `None` if neither has it.
    pub fn read_blob(&self, id: ObjectId) -> Result<Option<Blob>> {
        if let Some(size) = self.find_blob_size(id)?.filter(|&size| size > MAX_BLOB_BYTES) {
            return Ok(Some(Blob { size, bytes: read_blob_prefix(self.build_read_command()?, id)? }));
        }
        match self.open_loose_store()?.try_find(&id.to_gix_id(), &mut Vec::new())? {
            Some(object) => Ok(Some(Blob::from_bytes(object.data.to_vec()))),
            None => self.repository.read_blob(id),
        }
    }

    /// The size of a blob of this directory or of the repository.
    pub fn find_blob_size(&self, id: ObjectId) -> Result<Option<u64>> {
        match self.open_loose_store()?.try_header(&id.to_gix_id())? {
            Some((size, _)) => Ok(Some(size)),
            None => self.repository.find_blob_size(id),
        }
    }

    pub fn write_files(&self, paths: &[&Path], conversion: ContentConversion) -> Result<Vec<ObjectId>> {
        run_hash_object(self.build_write_command()?.args(["hash-object", "-w"]), paths, conversion)
    }

    pub fn write_blob(&self, content: &[u8]) -> Result<ObjectId> {
        Ok(self.open_loose_store()?.write_buf(Kind::Blob, content)?.as_ref().into())
    }

    /// Pairs deleted with added files as `git diff` would, and returns the renames.
    ///
    /// It compares two trees that hold only those files. An index would do too, but writing one runs
    /// the `post-index-change` hooks that git 2.54 reads from its configuration.
    pub fn detect_renames(
        &self,
        deleted_files: &[(&str, FileVersion)],
        added_files: &[(&str, FileVersion)],
    ) -> Result<Vec<ChangeEntry>> {
        let (old_tree, new_tree) = (self.write_tree(deleted_files)?, self.write_tree(added_files)?);
        let mut entries = diff_trees_with_renames(self.build_read_command()?, old_tree, new_tree)?;
        entries.retain(|entry| entry.renamed_from.is_some());
        Ok(entries)
    }

    /// Writes the subtrees of `files` and then their tree.
    fn write_tree(&self, files: &[(&str, FileVersion)]) -> Result<ObjectId> {
        let build_entry = |name: &str, kind: EntryKind, id: ObjectId| Entry {
            mode: kind.into(),
            filename: name.into(),
            oid: id.to_gix_id(),
        };
        let mut entries = Vec::new();
        let mut subdirectories = BTreeMap::<&str, Vec<_>>::new();
        for &(path, version) in files {
            match path.split_once('/') {
                Some((name, inner_path)) => {
                    subdirectories.entry(name).or_default().push((inner_path, version));
                }
                None => entries.push(build_entry(path, version.mode.into(), version.id)),
            }
        }
        for (name, inner_files) in subdirectories {
            entries.push(build_entry(name, EntryKind::Tree, self.write_tree(&inner_files)?));
        }
        entries.sort();
        Ok(self.open_loose_store()?.write(&gix_object::Tree { entries })?.as_ref().into())
    }
}

fn run_hash_object(
    command: &mut Command,
    paths: &[&Path],
    conversion: ContentConversion,
) -> Result<Vec<ObjectId>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    if conversion == ContentConversion::Disabled {
        command.arg("--no-filters");
    }
    let mut input = Vec::new();
    for path in paths {
        input.extend(quote_path(path));
        input.push(b'\n');
    }
    let stdout = run_command(command.arg("--stdin-paths"), &input)?;
    let ids: Vec<ObjectId> =
        String::from_utf8_lossy(&stdout).lines().map(str::parse).collect::<Result<_, _>>()?;
    anyhow::ensure!(ids.len() == paths.len(), "`git hash-object` did not print one id for each file");
    Ok(ids)
}

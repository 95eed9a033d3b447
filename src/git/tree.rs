//! The files of a commit or tree, and the differences between two of them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Context as _, Result};
use gix_diff::tree::recorder::Change;
use gix_object::tree::{EntryKind, EntryMode};
use gix_object::{CommitRefIter, Find, FindExt, Kind, TreeRefIter};

use super::database::Blob;
use super::diff::{ChangeEntry, diff_trees_with_renames};
use super::object::{FileMode, FileVersion, ObjectId};
use super::repository::Repository;
use crate::platform::process::lock_mutex;
use crate::text;

/// The entries of one tree, by name.
pub(super) type TreeEntries = HashMap<String, (EntryMode, gix_hash::ObjectId)>;

impl Repository {
    /// Reads the tree `id`, or the tree of the commit `id`.
    fn read_tree<'a>(&self, id: gix_hash::ObjectId, buffer: &'a mut Vec<u8>) -> Result<TreeRefIter<'a>> {
        let object = self.try_find(&id, buffer)?.with_context(|| format!("git has no object {id}"))?;
        if object.kind == Kind::Commit {
            let tree_id = CommitRefIter::from_bytes(object.data, id.kind()).tree_id()?;
            return Ok(self.find_tree_iter(&tree_id, buffer)?);
        }
        anyhow::ensure!(object.kind == Kind::Tree, "the object {id} is neither a commit nor a tree");
        Ok(TreeRefIter::from_bytes(buffer, id.kind()))
    }

    /// Looks `path` up in a commit or tree. Symbolic links are not followed.
    fn find_entry(&self, tree: ObjectId, path: &str) -> Result<Option<(EntryMode, gix_hash::ObjectId)>> {
        let mut tree_cache = lock_mutex(&self.database.tree_cache);
        let (mut mode, mut id) = (EntryMode::from(EntryKind::Tree), tree.to_gix_id());
        for name in path.split('/') {
            if !mode.is_tree() {
                return Ok(None);
            }
            let entries = match tree_cache.entry(id) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(self.read_tree_entries(id)?),
            };
            let Some(&entry) = entries.get(name) else { return Ok(None) };
            (mode, id) = entry;
        }
        Ok(Some((mode, id)))
    }

    fn read_tree_entries(&self, id: gix_hash::ObjectId) -> Result<TreeEntries> {
        let mut buffer = Vec::new();
        let entries = self.read_tree(id, &mut buffer)?.entries()?.into_iter();
        let named_entries = entries
            .map(|entry| (text::decode_with_escapes(entry.filename), (entry.mode, entry.oid.to_owned())));
        Ok(named_entries.collect())
    }

    /// Looks a file up in a commit or tree. Symbolic links are not followed.
    pub fn find_file(&self, tree: ObjectId, path: &str) -> Result<Option<FileVersion>> {
        Ok(self.find_entry(tree, path)?.and_then(|(mode, id)| to_file_version(mode, id)))
    }

    /// Reads a file of a commit or tree without its BOM and with CRLF converted to LF. Returns `None` if
    /// it is absent, oversized, or not a regular file.
    pub fn read_text(&self, tree: ObjectId, path: &str) -> Result<Option<String>> {
        let Some(version) = self.find_file(tree, path)?.filter(|version| version.mode.is_file()) else {
            return Ok(None);
        };
        let blob = self.read_blob(version.id)?.filter(Blob::is_complete);
        Ok(blob.map(|blob| text::normalize(&blob.bytes)))
    }

    /// Lists every file of a commit or tree, sorted by path.
    pub fn list_tree(&self, tree: ObjectId) -> Result<Vec<(String, FileVersion)>> {
        let entries = self.diff_trees_without_renames(self.empty_tree_id(), tree)?;
        Ok(entries.into_iter().filter_map(|entry| Some((entry.path, entry.new?))).collect())
    }

    /// The paths in `tree` below `directory`.
    pub fn list_tree_paths(&self, tree: ObjectId, directory: &str) -> Result<Vec<String>> {
        let Some((_, id)) = self.find_entry(tree, directory)?.filter(|(mode, _)| mode.is_tree()) else {
            return Ok(Vec::new());
        };
        let files = self.list_tree(id.as_ref().into())?;
        Ok(files.into_iter().map(|(path, _)| format!("{directory}/{path}")).collect())
    }

    /// Lists the files that differ between two commits or trees, with renames detected by git.
    pub fn diff_trees(&self, from: ObjectId, to: ObjectId) -> Result<Vec<ChangeEntry>> {
        let entries = self.diff_trees_without_renames(from, to)?;
        if entries.iter().any(|entry| entry.old.is_none()) && entries.iter().any(|entry| entry.new.is_none())
        {
            return diff_trees_with_renames(self.build_git_command(), from, to);
        }
        Ok(entries)
    }

    /// Like [`Self::diff_trees`], but a rename is a deletion and an addition, and no blob is read.
    pub fn diff_trees_without_renames(&self, from: ObjectId, to: ObjectId) -> Result<Vec<ChangeEntry>> {
        if from == to {
            return Ok(Vec::new());
        }
        let (mut old_buffer, mut new_buffer) = (Vec::new(), Vec::new());
        let old_tree = self.read_tree(from.to_gix_id(), &mut old_buffer)?;
        let new_tree = self.read_tree(to.to_gix_id(), &mut new_buffer)?;
        let mut recorder = gix_diff::tree::Recorder::default();
        gix_diff::tree(old_tree, new_tree, gix_diff::tree::State::default(), self, &mut recorder)
            .with_context(|| format!("cannot compare {from} with {to}"))?;
        let mut entries: Vec<ChangeEntry> = recorder.records.into_iter().map(to_change_entry).collect();
        entries.retain(|entry| entry.old != entry.new);
        entries.sort_by(|left, right| left.path.cmp(&right.path));
        Ok(entries)
    }

    /// [`Self::diff_trees_without_renames`] from `base`, which is `None` for a root commit, to `commit`.
    pub fn diff_commit(&self, commit: ObjectId, base: Option<ObjectId>) -> Result<Vec<ChangeEntry>> {
        self.diff_trees_without_renames(base.unwrap_or(self.empty_tree_id()), commit)
    }
}

/// For a subtree, `old` and `new` are both `None`.
fn to_change_entry(change: Change) -> ChangeEntry {
    let (path, old, new) = match change {
        Change::Addition { entry_mode, oid, path, .. } => (path, None, to_file_version(entry_mode, oid)),
        Change::Deletion { entry_mode, oid, path, .. } => (path, to_file_version(entry_mode, oid), None),
        Change::Modification { previous_entry_mode, previous_oid, entry_mode, oid, path } => {
            (path, to_file_version(previous_entry_mode, previous_oid), to_file_version(entry_mode, oid))
        }
    };
    ChangeEntry { path: text::decode_with_escapes(&path), renamed_from: None, old, new }
}

fn to_file_version(mode: EntryMode, id: gix_hash::ObjectId) -> Option<FileVersion> {
    let mode = match mode.kind() {
        EntryKind::Tree => return None,
        EntryKind::Blob => FileMode::Regular,
        EntryKind::BlobExecutable => FileMode::Executable,
        EntryKind::Link => FileMode::Symlink,
        EntryKind::Commit => FileMode::Submodule,
    };
    Some(FileVersion { id: id.as_ref().into(), mode })
}

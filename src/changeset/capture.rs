//! An immutable capture of the reviewed tree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context as _, Result};

use super::blob_store::BlobStore;
use super::content::FileContent;
use super::modification_check::ModificationCheck;
use super::path_filter::{PathFilter, normalize_path};
use super::tree::OverlayTree;
use super::working_tree::{self, Scan};
use crate::git::{Blob, ChangeEntry, FileMode, FileVersion, ObjectId, Repository};
use crate::text;

const MAX_SYMLINK_DEPTH: usize = 8;

/// What a review reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// Staged, unstaged and untracked files, but not ignored ones.
    WorkingTree,
    /// The staged files. Inside a git hook, those of `GIT_INDEX_FILE`.
    Index,
    Commit(ObjectId),
}

pub struct CapturedTree {
    pub target: Target,
    /// It restricts the change, not what a reviewer can read.
    pub paths: PathFilter,
    pub(super) store: BlobStore,
    pub(super) tree: OverlayTree,
    pub(super) uncaptured_paths: BTreeMap<String, FileContent>,
    pub(super) modification_check: Option<ModificationCheck>,
    hidden_edits: OnceLock<BTreeSet<String>>,
}

impl CapturedTree {
    pub fn capture(repository: &Repository, target: Target, paths: PathFilter) -> Result<Self> {
        let store = BlobStore::new(repository);
        let Scan { tree, uncaptured_paths, modification_check } = scan_target(&store, target)?;
        tracing::debug!(
            "captured {target:?}: {} paths differ from {}, and {} cannot be captured",
            tree.overrides.len(),
            tree.commit.abbreviate(),
            uncaptured_paths.len(),
        );
        Ok(Self {
            target,
            paths,
            store,
            tree,
            uncaptured_paths,
            modification_check,
            hidden_edits: OnceLock::new(),
        })
    }

    pub fn repository(&self) -> &Repository {
        self.store.repository()
    }

    /// The target commit, or `HEAD` at the time of the capture. It is the empty tree on an unborn branch.
    pub fn head(&self) -> ObjectId {
        self.tree.commit
    }

    /// Lists the files that differ from `commit`, with renames detected. cct's own records are included.
    pub fn diff_against(&self, commit: ObjectId) -> Result<Vec<ChangeEntry>> {
        self.diff_against_tree(&OverlayTree::from_commit(commit))
    }

    pub(super) fn diff_against_tree(&self, base: &OverlayTree) -> Result<Vec<ChangeEntry>> {
        let mut entries = self.tree.diff_against(&self.store, base)?;
        entries.retain(|entry| self.paths.matches_entry(entry));
        Ok(entries)
    }

    pub fn find_file(&self, path: &str) -> Result<Option<FileVersion>> {
        self.tree.find_file(&self.store, path)
    }

    /// Reads a blob of the repository or of this capture. Returns `None` if it is missing or oversized.
    pub fn read_blob(&self, id: ObjectId) -> Result<Option<Vec<u8>>> {
        Ok(self.store.read_blob(id)?.filter(Blob::is_complete).map(|blob| blob.bytes))
    }

    /// Reads an unredacted file without its BOM and with line feeds. Returns `None` if it is absent,
    /// ignored, oversized or a symbolic link.
    pub fn read_text(&self, path: &str) -> Result<Option<String>> {
        let Some(version) = self.find_file(path)?.filter(|version| version.mode.is_file()) else {
            return Ok(None);
        };
        Ok(self.read_blob(version.id)?.map(|bytes| text::normalize(&bytes)))
    }

    /// Like [`Self::read_blob`], but fails if the blob is missing. A policy that cannot be read must not
    /// count as absent, since the files that it excludes would be sent.
    fn require_blob(&self, id: ObjectId, path: &str) -> Result<Option<Vec<u8>>> {
        let blob = self.store.read_blob(id)?.with_context(|| {
            format!(
                "git has no content for `{path}` ({id}); in a partial clone, check that `git fetch` works"
            )
        })?;
        Ok(blob.is_complete().then_some(blob.bytes))
    }

    /// Like [`Self::read_text`] for `tree`, but follows the symbolic links that stay inside it.
    pub(super) fn read_linked_text(&self, tree: &OverlayTree, path: &str) -> Result<Option<String>> {
        let mut path = path.to_owned();
        for _ in 0..MAX_SYMLINK_DEPTH {
            if let Some(resolved_path) = self.resolve_first_symlink(tree, &path)? {
                path = resolved_path;
                continue;
            }
            let Some(version) = tree.find_file(&self.store, &path)?.filter(|version| version.mode.is_file())
            else {
                return Ok(None);
            };
            return Ok(self.require_blob(version.id, &path)?.map(|bytes| text::normalize(&bytes)));
        }
        Ok(None)
    }

    fn resolve_first_symlink(&self, tree: &OverlayTree, path: &str) -> Result<Option<String>> {
        let component_ends = path.match_indices('/').map(|(index, _)| index).chain([path.len()]);
        for (link_path, suffix) in component_ends.map(|index| path.split_at(index)) {
            if let Some(FileVersion { id, mode: FileMode::Symlink }) =
                tree.find_file(&self.store, link_path)?
            {
                let target =
                    text::decode_with_escapes(&self.require_blob(id, link_path)?.unwrap_or_default());
                let resolved_path = normalize_path(&Path::new(link_path).with_file_name(target + suffix));
                return Ok(Some(resolved_path.to_string_lossy().into_owned()));
            }
        }
        Ok(None)
    }

    /// The files whose local edits git hides. The capture has their staged versions.
    pub(super) fn list_hidden_edits(&self) -> Result<&BTreeSet<String>> {
        if let Some(paths) = self.hidden_edits.get() {
            return Ok(paths);
        }
        let mut paths = BTreeSet::new();
        if self.target == Target::WorkingTree {
            paths.extend(working_tree::list_hidden_edits(self.repository())?);
            // In a sparse checkout, git reports the edits of a `skip-worktree` file that is present.
            paths.retain(|path| {
                let version = self.tree.overrides.get(path).copied().flatten();
                version.is_none_or(|version| !self.store.is_temporary(version.id))
            });
        }
        Ok(self.hidden_edits.get_or_init(|| paths))
    }

    /// Lists the paths of the target that now differ from this capture.
    pub(super) fn list_paths_changed_since(&self) -> Result<BTreeSet<String>> {
        if self.modification_check.as_ref().is_some_and(|check| check.is_unmodified(self.repository())) {
            return Ok(BTreeSet::new());
        }
        let current_scan = scan_target(&self.store, self.target)?;
        let entries = current_scan.tree.diff_without_renames(&self.store, &self.tree)?;
        let mut paths: BTreeSet<String> = entries.into_iter().map(|entry| entry.path).collect();
        for (path, content) in current_scan.uncaptured_paths {
            if matches!(content, FileContent::Unsendable(_)) && !self.uncaptured_paths.contains_key(&path) {
                paths.insert(path);
            }
        }
        paths.retain(|path| self.paths.matches(path));
        Ok(paths)
    }
}

fn scan_target(store: &BlobStore, target: Target) -> Result<Scan> {
    let tree = match target {
        Target::WorkingTree => return working_tree::scan_working_tree(store),
        Target::Commit(commit) => OverlayTree::from_commit(commit),
        Target::Index => {
            let commit = store.repository().read_head()?;
            let entries = store.repository().diff_index(commit)?;
            OverlayTree {
                commit,
                overrides: entries.into_iter().map(|entry| (entry.path, entry.new)).collect(),
            }
        }
    };
    Ok(Scan { tree, uncaptured_paths: BTreeMap::new(), modification_check: None })
}

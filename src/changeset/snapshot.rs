//! A cached, redacted checkout of the reviewed tree, for reviewers that are commands.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::change::Changeset;
use super::decode::decode_text;
use super::file_type;
use super::snapshot_repository::{self, BASE_REF, CHANGE_REF, FastImportWriter};
use super::tree::OverlayTree;
use crate::config::policy::Policy;
use crate::context::Context;
use crate::git::{ChangeEntry, FileMode, FileVersion, ObjectId};
use crate::platform::fs::{self, EvictionLimit};
use crate::platform::lock::Lock;
use crate::platform::sandbox::SandboxPaths;
use crate::secrets::Redactor;
use crate::text::Hasher;

const MAX_SNAPSHOT_COUNT: usize = 4;
/// Every update adds objects, so a snapshot is rebuilt after this many.
const MAX_UPDATE_COUNT: u32 = 100;
/// Part of the cache key. Increase it when the content of a snapshot changes.
const FORMAT_VERSION: &str = "2";
const MANIFEST_NAME: &str = "manifest.json";
const CHECKOUT_NAME: &str = "checkout";

/// It has the text files of the reviewed tree, redacted, and a git repository whose `HEAD` is the
/// redacted base. Ignored, excluded, binary and oversized files are absent.
pub struct Snapshot {
    /// What a sandbox shows and hides. `paths.snapshot` is the checkout.
    pub paths: SandboxPaths,
    _lock: Lock,
}

/// What the snapshot's [`BASE_REF`] was built from. It is stored outside the checkout.
#[derive(Serialize, Deserialize)]
struct SnapshotManifest {
    /// A hash of everything that decides a file's redacted content.
    cache_key: String,
    base_commit: ObjectId,
    /// The paths that differ from `base_commit`, or that were omitted because their blob was missing.
    stale_paths: Vec<String>,
    update_count: u32,
}

struct SnapshotWriter<'a> {
    changeset: &'a Changeset,
    redactor: &'a Redactor,
    policy: &'a Policy,
    /// The blobs that a partial clone has not fetched, other than those of the change.
    missing_blobs: HashSet<ObjectId>,
}

impl Snapshot {
    /// Brings this worktree's snapshot up to date. Only the files that changed since are redacted again.
    pub fn create(context: &Context, changeset: &Changeset, redactor: &Redactor) -> Result<Self> {
        let repository = changeset.repository();
        let (slot_directory, lock) =
            lock_slot(&context.directories.cache.join("snapshots"), &repository.root)?;
        let writer = SnapshotWriter::new(changeset, redactor)?;
        let cache_key = writer.compute_cache_key()?;
        let manifest_path = slot_directory.join(MANIFEST_NAME);
        let manifest = fs::read_text(&manifest_path)
            .and_then(|json| serde_json::from_str::<SnapshotManifest>(&json).ok());
        let manifest = manifest
            .filter(|manifest| manifest.cache_key == cache_key && manifest.update_count < MAX_UPDATE_COUNT);
        // An interrupted update leaves no manifest, and the next one starts from an empty directory.
        fs::ignore_not_found(fs_err::remove_file(&manifest_path))?;
        let checkout = slot_directory.join(CHECKOUT_NAME);
        let mut update_count = 0;
        if let Some(manifest) = manifest {
            match writer.update_checkout(&checkout, Some(&manifest)) {
                Ok(()) => update_count = manifest.update_count + 1,
                Err(error) => tracing::debug!("rebuilding the snapshot after: {error:#}"),
            }
        }
        if update_count == 0 {
            for entry in fs::list_directory(&slot_directory) {
                remove_path(&entry.path())?;
            }
            writer.update_checkout(&checkout, None)?;
        }
        let stale_paths = writer.list_stale_paths()?;
        let manifest =
            SnapshotManifest { cache_key, base_commit: changeset.base.commit, stale_paths, update_count };
        fs::write(&manifest_path, &serde_json::to_vec(&manifest)?)?;
        let private_paths = vec![
            repository.git_dir.clone(),
            repository.common_dir.clone(),
            repository.object_directory.clone(),
            changeset.captured.store.directory().ensure_path()?.to_owned(),
        ];
        let paths = SandboxPaths {
            snapshot: checkout.canonicalize()?,
            project: repository.root.clone(),
            private_paths,
        };
        Ok(Self { paths, _lock: lock })
    }
}

impl<'a> SnapshotWriter<'a> {
    fn new(changeset: &'a Changeset, redactor: &'a Redactor) -> Result<Self> {
        let mut missing_blobs = changeset.repository().list_missing_blobs(changeset.base.commit)?;
        for id in changeset.entries.iter().filter_map(ChangeEntry::old_id) {
            missing_blobs.remove(&id);
        }
        Ok(Self { changeset, redactor, policy: changeset.policy()?, missing_blobs })
    }

    fn compute_cache_key(&self) -> Result<String> {
        let mut hasher = Hasher::default();
        hasher.update(FORMAT_VERSION).update(self.redactor.compute_fingerprint());
        hasher.update(self.changeset.read_base_text(Policy::FILE)?.unwrap_or_default());
        Ok(hasher.finish())
    }

    fn list_stale_paths(&self) -> Result<Vec<String>> {
        let base_tree = &self.changeset.base_tree;
        let mut paths: Vec<String> = base_tree.overrides.keys().cloned().collect();
        if !self.missing_blobs.is_empty() {
            let files = base_tree.list_files(&self.changeset.captured.store)?.into_iter();
            paths.extend(
                files.filter(|(_, version)| self.missing_blobs.contains(&version.id)).map(|(path, _)| path),
            );
        }
        Ok(paths)
    }

    /// Updates the checkout that `manifest` describes, or creates one if there is none.
    fn update_checkout(&self, checkout: &Path, manifest: Option<&SnapshotManifest>) -> Result<()> {
        let captured = &self.changeset.captured;
        let base_tree = &self.changeset.base_tree;
        let base_updates = match manifest {
            Some(manifest) => {
                let old_base = OverlayTree::from_commit(manifest.base_commit);
                let mut updates = list_updates(base_tree.diff_without_renames(&captured.store, &old_base)?);
                for path in &manifest.stale_paths {
                    updates.insert(path.clone(), base_tree.find_file(&captured.store, path)?);
                }
                updates
            }
            None => base_tree
                .list_files(&captured.store)?
                .into_iter()
                .map(|(path, version)| (path, Some(version)))
                .collect(),
        };
        let change_updates = list_updates(captured.tree.diff_without_renames(&captured.store, base_tree)?);
        snapshot_repository::write_metadata(checkout)?;
        snapshot_repository::import_commits(checkout, |importer| {
            // The parent of the change must be named differently if this import does not write it.
            let stored_base = format!("{BASE_REF}^0");
            let mut parent = stored_base.as_str();
            if manifest.is_none() || !base_updates.is_empty() {
                importer.start_commit(BASE_REF, manifest.map(|_| stored_base.as_str()))?;
                self.write_updates(importer, &base_updates)?;
                parent = BASE_REF;
            }
            importer.start_commit(CHANGE_REF, Some(parent))?;
            self.write_updates(importer, &change_updates)
        })?;
        snapshot_repository::check_out_change(checkout)
    }

    fn write_updates(
        &self,
        importer: &mut FastImportWriter,
        updates: &BTreeMap<String, Option<FileVersion>>,
    ) -> Result<()> {
        let mut files = Vec::new();
        // All removals come first, since a removed file's path can become a directory.
        for (path, version) in updates {
            importer.remove_file(path)?;
            if let Some(version) = version.filter(|version| self.is_included(path, *version)) {
                files.push((path, version));
            }
        }
        let store = &self.changeset.captured.store;
        store.prefetch_blobs(&files.iter().map(|(_, version)| version.id).collect::<Vec<_>>())?;
        for (path, version) in files {
            let Some(blob) = store.read_blob(version.id)? else { continue };
            let Ok(text) = decode_text(path, &blob) else { continue };
            let redacted_text =
                self.redactor.redact_file(self.changeset.select_redaction_path(path), &text).text;
            // A file without secrets keeps its encoding, so that a reviewer can build and test it.
            let is_verbatim = redacted_text == text && !file_type::is_notebook(path);
            importer.add_file(
                path,
                version.mode,
                if is_verbatim { &blob.bytes } else { redacted_text.as_bytes() },
            )?;
        }
        Ok(())
    }

    fn is_included(&self, path: &str, version: FileVersion) -> bool {
        version.mode != FileMode::Submodule
            && !self.policy.excludes(path)
            && !self.missing_blobs.contains(&version.id)
            && self.redactor.redact(path) == path
    }
}

fn list_updates(entries: Vec<ChangeEntry>) -> BTreeMap<String, Option<FileVersion>> {
    entries.into_iter().map(|entry| (entry.path, entry.new)).collect()
}

/// Locks a directory for the worktree at `root`. Each concurrent review locks a separate one.
fn lock_slot(snapshots_directory: &Path, root: &Path) -> Result<(PathBuf, Lock)> {
    fs::create_private_dir(snapshots_directory)?;
    // This keeps another process from evicting a slot between its creation and its lock.
    let _directory_lock = Lock::acquire(snapshots_directory)?;
    let name = Hasher::default().update(root.as_os_str().as_encoded_bytes()).finish();
    let mut slot_index = 0;
    loop {
        let directory = snapshots_directory.join(format!("{name}-{slot_index}"));
        fs::create_private_dir(&directory)?;
        if let Some(lock) = Lock::try_acquire(&directory, Duration::ZERO)? {
            evict_snapshots(snapshots_directory);
            return Ok((directory, lock));
        }
        slot_index += 1;
    }
}

/// Removes the least recently used snapshots that no review holds, and those without a manifest,
/// which may be incomplete or unredacted.
fn evict_snapshots(snapshots_directory: &Path) {
    let expired_directories =
        fs::list_evictable_entries(snapshots_directory, EvictionLimit::Count(MAX_SNAPSHOT_COUNT));
    for directory in fs::list_directory(snapshots_directory).map(|entry| entry.path()) {
        let is_evictable =
            expired_directories.contains(&directory) || !directory.join(MANIFEST_NAME).exists();
        if is_evictable
            && let Ok(Some(_lock)) = Lock::try_acquire(&directory, Duration::ZERO)
            && let Err(error) = remove_path(&directory)
        {
            tracing::debug!("cannot evict a snapshot: {error}");
        }
    }
}

fn remove_path(path: &Path) -> std::io::Result<()> {
    if path.symlink_metadata()?.is_dir() { fs_err::remove_dir_all(path) } else { fs_err::remove_file(path) }
}

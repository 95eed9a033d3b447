//! A captured tree compared with a base.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::capture::CapturedTree;
use super::content::FileContent;
use super::tree::OverlayTree;
use crate::config::layout::ProjectLayout;
use crate::config::policy::Policy;
use crate::error::UserError;
use crate::git::{ChangeEntry, FileMode, FileVersion, ObjectId, Repository};
use crate::secrets;

/// What a change is compared with.
#[derive(Debug, Clone)]
pub struct Base {
    /// A commit, or the empty tree on an unborn branch.
    pub commit: ObjectId,
    pub overrides: Vec<BaseOverride>,
    /// The base's display name, such as `main (1a2b3c4)`.
    pub label: String,
    /// Why this base was selected.
    pub reason: String,
}

/// Replaces one path of the base commit.
#[derive(Debug, Clone)]
pub struct BaseOverride {
    pub path: String,
    pub content: OverrideContent,
}

#[derive(Debug, Clone)]
pub enum OverrideContent {
    Version(FileVersion),
    Bytes { bytes: Vec<u8>, mode: FileMode },
    Absent,
}

impl Base {
    /// A base without overrides, labelled with the abbreviated id of `commit`.
    pub fn from_commit(commit: ObjectId, reason: impl Into<String>) -> Self {
        Self { commit, overrides: Vec::new(), label: commit.abbreviate().to_owned(), reason: reason.into() }
    }
}

pub struct Changeset {
    pub base: Base,
    /// The changed files, sorted by path, without cct's own records.
    pub entries: Vec<ChangeEntry>,
    /// The changes to cct's own records: its artifacts and the loop summary.
    pub record_entries: Vec<ChangeEntry>,
    pub captured: Arc<CapturedTree>,
    pub(super) base_tree: OverlayTree,
    /// The default policy if the base's is invalid.
    policy: Policy,
    /// Set if the base's policy is invalid and the change does not fix it.
    policy_error: Option<UserError>,
    /// The hunk hash of each entry that has been diffed, by path.
    pub(super) hunk_hashes: Mutex<HashMap<String, String>>,
}

impl Changeset {
    /// Succeeds for a change of any size and with an invalid policy, so that a person can always approve.
    pub fn new(captured: impl Into<Arc<CapturedTree>>, base: Base) -> Result<Self> {
        tracing::debug!(base = %base.label, reason = %base.reason, "selected the base");
        let captured = captured.into();
        let base_tree = build_base_tree(&captured, &base)?;
        let all_entries = captured.diff_against_tree(&base_tree)?;
        let (policy, policy_error) = load_policy(&captured, &base_tree)?;
        let (record_entries, entries) = partition_records(all_entries, &policy.layout);
        let hunk_hashes = Mutex::default();
        Ok(Self { base, entries, record_entries, captured, base_tree, policy, policy_error, hunk_hashes })
    }

    pub fn repository(&self) -> &Repository {
        self.captured.repository()
    }

    /// The base's policy, so that a change cannot relax its own review. If that is invalid and the
    /// change fixes or deletes it, the default policy.
    pub fn policy(&self) -> Result<&Policy> {
        match &self.policy_error {
            Some(error) => Err(error.exit.error(&error.message, &error.hint)),
            None => Ok(&self.policy),
        }
    }

    /// Like [`Self::policy`], but never fails. It serves the gate and a person's decisions.
    pub fn policy_or_default(&self) -> &Policy {
        &self.policy
    }

    /// Whether there is neither a changed file nor uncaptured source.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.list_uncaptured_source().is_empty()
    }

    /// The paths whose source no digest describes: submodules with uncommitted work, and unreadable
    /// files and directories. Each prevents a PASS.
    pub fn list_uncaptured_source(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for (path, content) in &self.captured.uncaptured_paths {
            let is_in_change = self.captured.paths.matches(path) && !self.is_excluded_with_contents(path);
            if is_in_change && matches!(content, FileContent::Unsendable(_)) {
                paths.push(path.clone());
            }
        }
        paths
    }

    /// Whether the policy excludes `path`, which may be a directory.
    pub(super) fn is_excluded_with_contents(&self, path: &str) -> bool {
        // A pattern such as `data/` or `data/**` matches only the paths below a directory.
        self.policy.excludes(path) || self.policy.excludes(&format!("{path}/*"))
    }

    /// The path by which to redact the file at `path`: a renamed `.env` still holds its values.
    pub fn select_redaction_path<'a>(&'a self, path: &'a str) -> &'a str {
        let old_path = self.find_entry(path).map(ChangeEntry::old_path);
        old_path.filter(|old_path| secrets::is_credential_file(old_path)).unwrap_or(path)
    }

    pub fn find_entry(&self, path: &str) -> Option<&ChangeEntry> {
        let index = self.entries.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok()?;
        Some(&self.entries[index])
    }

    /// See [`CapturedTree::read_text`].
    pub fn read_text(&self, path: &str) -> Result<Option<String>> {
        self.captured.read_text(path)
    }

    /// Reads an unredacted file of the base without its BOM and with line feeds. Symbolic links that
    /// stay inside the base are followed. It starts no git process.
    pub fn read_base_text(&self, path: &str) -> Result<Option<String>> {
        self.captured.read_linked_text(&self.base_tree, path)
    }

    /// Lists the paths that have changed since the capture.
    pub fn find_edited_since_capture(&self) -> Result<Vec<String>> {
        let paths = self.captured.list_paths_changed_since()?;
        Ok(paths.into_iter().filter(|path| !self.policy.layout.is_record(path)).collect())
    }
}

fn build_base_tree(captured: &CapturedTree, base: &Base) -> Result<OverlayTree> {
    let mut tree = OverlayTree::from_commit(base.commit);
    for BaseOverride { path, content } in &base.overrides {
        let version = match content {
            OverrideContent::Version(version) => Some(*version),
            OverrideContent::Absent => None,
            OverrideContent::Bytes { bytes, mode } => {
                Some(FileVersion { id: captured.store.write_blob(bytes)?, mode: *mode })
            }
        };
        tree.overrides.insert(path.clone(), version);
    }
    Ok(tree)
}

fn load_policy(captured: &CapturedTree, base_tree: &OverlayTree) -> Result<(Policy, Option<UserError>)> {
    let root = &captured.repository().root;
    let error = match Policy::load(root, |path| captured.read_linked_text(base_tree, path)) {
        Ok(policy) => return Ok((policy, None)),
        Err(error) => error.downcast::<UserError>()?,
    };
    let default_policy = Policy::load(root, |_| Ok(None))?;
    let new_source = captured.read_linked_text(&captured.tree, Policy::FILE)?.unwrap_or_default();
    if Policy::parse(&new_source).is_ok() {
        tracing::debug!("using the default policy, because the change fixes: {error}");
        return Ok((default_policy, None));
    }
    Ok((default_policy, Some(error)))
}

/// Returns `(records, other files)`. A rename between the two kinds is split into its halves.
fn partition_records(
    entries: Vec<ChangeEntry>,
    layout: &ProjectLayout,
) -> (Vec<ChangeEntry>, Vec<ChangeEntry>) {
    let mut split_entries = Vec::with_capacity(entries.len());
    for entry in entries {
        if layout.is_record(&entry.path) == layout.is_record(entry.old_path()) {
            split_entries.push(entry);
        } else {
            split_entries.extend([entry.to_deletion(), entry.to_addition()]);
        }
    }
    split_entries.sort_by(|left, right| left.path.cmp(&right.path));
    split_entries.into_iter().partition(|entry| layout.is_record(&entry.path))
}

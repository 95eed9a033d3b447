//! A list of file changes. Building a plan writes nothing.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::error::Exit;
use crate::platform::fs;
use crate::platform::path::display_path;

const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Debug)]
pub enum Action {
    /// Writes the file, keeping its mode and its hard links.
    Write(Vec<u8>),
    /// Creates a new file under this name. The target of a link with this name is not changed.
    Replace(Vec<u8>),
    CopyFrom(PathBuf),
    /// Creates a symbolic link to this target.
    LinkTo(PathBuf),
    Remove,
    /// Creates a hard link to the file at this path, which a later step replaces.
    SaveFrom(PathBuf),
    /// Renames the backup at this path to its original name.
    RestoreFrom(PathBuf),
    MoveFrom(PathBuf),
}

#[derive(Debug)]
pub struct Step {
    pub path: PathBuf,
    /// The content that the step was planned against, if the file existed and was read.
    pub old_content: Option<Vec<u8>>,
    pub action: Action,
    /// What changes inside a file that belongs to the user, such as `3 hooks`.
    pub summary: Option<String>,
}

/// A change to a read-only file, which the user must make where the file is generated.
#[derive(Debug)]
pub struct ManualEdit {
    pub instruction: String,
    pub json: String,
}

/// What to do about a file that cct does not manage, at one of cct's paths.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ConflictPolicy {
    #[default]
    Refuse,
    /// Keep a backup, which uninstall restores.
    BackUp,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// Messages for the user about files that were saved, kept or taken over.
    pub notes: Vec<String>,
    pub manual_edits: Vec<ManualEdit>,
    /// Directories that are removed after the last step if they are empty.
    pub(super) prunable_directories: Vec<PathBuf>,
    /// In a project, no write may leave this directory, and markers replace the receipt.
    pub(super) project_root: Option<PathBuf>,
    pub(super) conflict_policy: ConflictPolicy,
}

impl Plan {
    pub(super) fn for_home(conflict_policy: ConflictPolicy) -> Self {
        Self { conflict_policy, ..Self::default() }
    }

    pub(super) fn for_project(root: &Path, conflict_policy: ConflictPolicy) -> Self {
        Self { project_root: Some(root.to_owned()), conflict_policy, ..Self::default() }
    }

    pub(super) fn resolve_path(&self, path: &Path) -> Result<PathBuf> {
        match &self.project_root {
            Some(root) => fs::resolve_within(root, path),
            None => fs::resolve(path),
        }
    }

    /// Returns the file's content after the steps planned so far.
    pub(super) fn read_file(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        let resolved_path = self.resolve_path(path)?;
        let step = self.steps.iter().find(|step| step.path == resolved_path);
        match step.map(|step| &step.action) {
            Some(Action::Write(bytes) | Action::Replace(bytes)) => Ok(Some(bytes.clone())),
            Some(Action::Remove) => Ok(None),
            _ => read_regular_file(&resolved_path),
        }
    }

    pub(super) fn write_file(&mut self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        self.set_action(self.resolve_path(path)?, Action::Write(bytes))
    }

    /// Describes the planned write to `path`, if there is one.
    pub(super) fn set_summary(&mut self, path: &Path, summary: String) -> Result<()> {
        let resolved_path = self.resolve_path(path)?;
        if let Some(step) = self.steps.iter_mut().find(|step| step.path == resolved_path) {
            step.summary = Some(summary);
        }
        Ok(())
    }

    /// Removes a file and the link that leads to it, and prunes `parent_count` of its ancestors.
    pub(super) fn remove_file(&mut self, path: &Path, parent_count: usize) -> Result<()> {
        let resolved_path = self.resolve_path(path)?;
        for directory in resolved_path.ancestors().skip(1).take(parent_count) {
            if self.project_root.as_deref() == Some(directory) {
                break;
            }
            self.prunable_directories.push(directory.to_owned());
        }
        if path.is_symlink() {
            self.push_step(path, Action::Remove);
        }
        self.set_action(resolved_path, Action::Remove)
    }

    /// Removes a file or link regardless of its content, and prunes its directory.
    pub fn discard_file(&mut self, path: &Path) {
        let resolved_path = fs::resolve(path).unwrap_or_else(|_| path.to_owned());
        let is_planned = self.steps.iter().any(|step| step.path == resolved_path);
        if path.symlink_metadata().is_ok() && !is_planned {
            self.push_step(path, Action::Remove);
            self.prunable_directories.extend(path.parent().map(Path::to_owned));
        }
    }

    /// Adds a step that does not depend on the content at `path`.
    pub(super) fn push_step(&mut self, path: &Path, action: Action) {
        self.steps.push(Step { path: path.to_owned(), old_content: None, action, summary: None });
    }

    pub(super) fn replace_file(&mut self, path: &Path, old_content: Vec<u8>, new_content: Vec<u8>) {
        self.steps.push(Step {
            path: path.to_owned(),
            old_content: Some(old_content),
            action: Action::Replace(new_content),
            summary: None,
        });
    }

    /// Keeps one step for each file, and none for a write that changes nothing.
    fn set_action(&mut self, path: PathBuf, action: Action) -> Result<()> {
        if let Some(step) = self.steps.iter_mut().find(|step| step.path == path) {
            step.action = action;
        } else {
            let old_content = read_regular_file(&path)?;
            self.steps.push(Step { path, old_content, action, summary: None });
        }
        self.steps.retain(|step| match &step.action {
            Action::Write(bytes) => step.old_content.as_ref() != Some(bytes),
            _ => true,
        });
        Ok(())
    }

    /// Counts the trailing components of `path` that do not exist. It is 0 outside a project, where the
    /// receipt records created directories.
    pub(super) fn count_missing_components(&self, path: &Path) -> usize {
        if self.project_root.is_none() {
            return 0;
        }
        path.ancestors().take_while(|ancestor| !ancestor.exists()).count()
    }
}

fn read_regular_file(path: &Path) -> Result<Option<Vec<u8>>> {
    let Some(metadata) = fs::ignore_not_found(fs_err::metadata(path))? else { return Ok(None) };
    if !metadata.is_file() {
        return Err(
            Exit::Failed.error(format!("`{}` is not a file", display_path(path)), "move it and retry")
        );
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(Exit::BadData.error(
            format!("`{}` is larger than 16 MiB ({} bytes)", display_path(path), metadata.len()),
            "no host reads a file of that size; shorten it",
        ));
    }
    Ok(fs::read(path)?)
}

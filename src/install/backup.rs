//! Backups of files that cct replaces: `NAME.cct-saved`, which uninstall restores, and `NAME.cct-edited`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::plan::{Action, ConflictPolicy, Plan};
use crate::error::Exit;
use crate::platform::fs;
use crate::platform::path::display_path;

const SAVED_EXTENSION: &str = "cct-saved";
const EDITED_EXTENSION: &str = "cct-edited";
const MAX_COPY_COUNT: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileOwner {
    /// The predecessor's files are replaced without `--force`.
    Predecessor,
    User,
}

pub fn build_backup_path(path: &Path) -> PathBuf {
    path.with_added_extension(SAVED_EXTENSION)
}

/// Whether `path` is identical to its backup, as after a kill between saving and replacing it.
pub fn is_identical_to_backup(path: &Path) -> bool {
    let backup_path = build_backup_path(path);
    backup_path.symlink_metadata().is_ok()
        && std::fs::read_link(&backup_path).ok() == std::fs::read_link(path).ok()
        && fs::read(&backup_path).ok() == fs::read(path).ok()
}

/// Plans a backup of the file at `path`, which the caller then replaces.
pub fn save_file(plan: &mut Plan, path: &Path, owner: FileOwner) -> Result<()> {
    let backup_path = build_backup_path(path);
    let file_name = display_path(path);
    let backup_name = display_path(&backup_path);
    if owner == FileOwner::User && plan.conflict_policy == ConflictPolicy::Refuse {
        return Err(Exit::Failed.error(
            format!("`{file_name}` exists and is not cct's, so nothing was written"),
            format!("move it, or pass `--force` to keep it as `{backup_name}` until you uninstall"),
        ));
    }
    if !is_identical_to_backup(path) {
        // The predecessor's setup overwrites cct's files, so an earlier backup can exist.
        if backup_path.symlink_metadata().is_ok() {
            let archive_path = find_copy_path(path, SAVED_EXTENSION, |_| false)?;
            plan.notes.push(format!("the earlier `{backup_name}` is now `{}`", display_path(&archive_path)));
            plan.push_step(&archive_path, Action::MoveFrom(backup_path.clone()));
        }
        plan.push_step(&backup_path, Action::SaveFrom(path.to_owned()));
    }
    let owner_label = match owner {
        FileOwner::Predecessor => "Code Copilot Team's",
        FileOwner::User => "your",
    };
    plan.notes
        .push(format!("{owner_label} `{file_name}` is saved as `{backup_name}`; uninstall restores it"));
    Ok(())
}

/// Plans to restore the backup of `path`. Returns `false` if there is none.
pub fn restore_file(plan: &mut Plan, path: &Path) -> Result<bool> {
    let backup_path = build_backup_path(path);
    if backup_path.symlink_metadata().is_err() {
        return Ok(false);
    }
    if let Some(directory) = path.parent() {
        // Fails if the directory is a link that resolves outside the project.
        plan.resolve_path(directory)?;
    }
    plan.push_step(path, Action::RestoreFrom(backup_path));
    Ok(true)
}

/// Plans a copy of a managed file that the user edited, whose bytes are `content`.
pub fn save_edited_copy(plan: &mut Plan, path: &Path, content: &[u8]) -> Result<()> {
    let has_same_content = |candidate: &Path| std::fs::read(candidate).is_ok_and(|bytes| bytes == content);
    let copy_path = find_copy_path(path, EDITED_EXTENSION, has_same_content)?;
    plan.notes.push(format!(
        "your edits to `{}` are saved in `{}`",
        display_path(path),
        display_path(&copy_path)
    ));
    plan.push_step(&plan.resolve_path(&copy_path)?, Action::CopyFrom(plan.resolve_path(path)?));
    Ok(())
}

/// Returns the first of `NAME.EXTENSION`, `NAME.EXTENSION-2`, ... that is unused or satisfies `is_reusable`.
fn find_copy_path(path: &Path, extension: &str, is_reusable: impl Fn(&Path) -> bool) -> Result<PathBuf> {
    let numbered_extensions = (2..MAX_COPY_COUNT).map(|number| format!("{extension}-{number}"));
    std::iter::once(extension.to_owned())
        .chain(numbered_extensions)
        .map(|extension| path.with_added_extension(extension))
        .find(|candidate| candidate.symlink_metadata().is_err() || is_reusable(candidate))
        .with_context(|| format!("`{}` already has {MAX_COPY_COUNT} copies", display_path(path)))
}

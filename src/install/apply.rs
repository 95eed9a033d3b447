//! Checking and applying a plan. All new content is staged first, so a full disk changes no file.

use std::collections::BTreeSet;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::plan::{Action, Plan, Step};
use crate::error::Exit;
use crate::platform::fs::{self, StagedFile};
use crate::platform::path::display_path;
use crate::text;

impl Plan {
    /// Fails if a step would fail, or if a file changed after it was read.
    pub(super) fn check_steps(&self) -> Result<()> {
        for step in &self.steps {
            let is_content_change = matches!(step.action, Action::Write(_) | Action::Remove);
            if is_content_change && !step.path.is_symlink() {
                fs::require_writable_path(&step.path)?;
            } else {
                // A rename needs only a writable directory.
                fs::require_writable_path(&build_sibling_path(&step.path))?;
            }
            let should_compare_content =
                step.old_content.is_some() || matches!(step.action, Action::Write(_));
            if should_compare_content && fs::read(&step.path)? != step.old_content {
                return Err(Exit::Failed.error(
                    format!("`{}` changed while cct was reading it", display_path(&step.path)),
                    "nothing was written; retry",
                ));
            }
        }
        Ok(())
    }

    /// The directories that the plan would create. Each sorts before its subdirectories.
    pub(super) fn list_new_directories(&self) -> BTreeSet<PathBuf> {
        let mut directories = BTreeSet::new();
        for step in self.steps.iter().filter(|step| !matches!(step.action, Action::Remove)) {
            directories.extend(list_missing_parents(&step.path));
        }
        directories
    }

    /// The caller holds the lock on the home or project directory.
    pub fn apply(mut self) -> Result<()> {
        self.check_steps()?;
        let parents: BTreeSet<&Path> = self.steps.iter().filter_map(|step| step.path.parent()).collect();
        for directory in parents {
            fs::remove_staged_files(directory);
        }
        let staged_files = self.stage_steps().context("nothing was changed")?;
        for (index, staged_file) in staged_files.into_iter().enumerate() {
            let step = &self.steps[index];
            tracing::debug!(path = %step.path.display(), "applying an installer step");
            commit_step(step, staged_file).with_context(|| {
                format!(
                    "stopped part-way; running the command again finishes it (done: {}; not done: {})",
                    format_paths(&self.steps[..index]),
                    format_paths(&self.steps[index..])
                )
            })?;
        }
        self.prunable_directories.sort();
        for directory in self.prunable_directories.iter().rev() {
            fs::remove_staged_files(directory);
            // This fails, as intended, for a directory that is not empty.
            let _ = std::fs::remove_dir(directory);
        }
        Ok(())
    }

    /// Creates the new directories and stages each step. On failure it removes both again.
    fn stage_steps(&self) -> Result<Vec<Option<StagedFile>>> {
        let new_directories = self.list_new_directories();
        let stage_all_steps = || {
            for directory in &new_directories {
                fs_err::create_dir_all(directory)?;
            }
            self.steps.iter().map(stage_step).collect::<Result<Vec<_>>>()
        };
        let staging_result = stage_all_steps();
        if staging_result.is_err() {
            for directory in new_directories.iter().rev() {
                let _ = std::fs::remove_dir(directory);
            }
        }
        staging_result
    }
}

pub(super) fn list_missing_parents(path: &Path) -> impl Iterator<Item = PathBuf> {
    path.ancestors().skip(1).take_while(|directory| !directory.exists()).map(Path::to_owned)
}

fn build_sibling_path(path: &Path) -> PathBuf {
    path.with_added_extension("cct-new")
}

fn format_paths(steps: &[Step]) -> String {
    let paths: Vec<String> = steps.iter().map(|step| display_path(&step.path)).collect();
    text::format_truncated_list(&paths)
}

fn select_mode(content: &[u8]) -> u32 {
    if content.starts_with(b"#!") { 0o777 } else { 0o666 }
}

fn stage_step(step: &Step) -> Result<Option<StagedFile>> {
    let path = &step.path;
    let staged_file = match &step.action {
        Action::Write(bytes) => StagedFile::new(path, select_mode(bytes), |file| file.write_all(bytes))?,
        Action::Replace(bytes) => {
            StagedFile::with_mode(path, select_mode(bytes), |file| file.write_all(bytes))?
        }
        Action::CopyFrom(source_path) => {
            let mut source = fs_err::File::open(source_path)?.into_file();
            let metadata = source.metadata()?;
            let mode = (metadata.permissions().mode() & 0o777) | 0o200;
            StagedFile::with_mode(path, mode, |file| {
                std::io::copy(&mut source, file)?;
                // A later run compares size and modification time to see that the copy is current.
                file.set_modified(metadata.modified()?)
            })?
        }
        _ => return Ok(None),
    };
    Ok(Some(staged_file))
}

fn commit_step(step: &Step, staged_file: Option<StagedFile>) -> Result<()> {
    let path = &step.path;
    if let Some(staged_file) = staged_file {
        let should_keep_hard_links = matches!(step.action, Action::Write(_));
        return if should_keep_hard_links { staged_file.commit() } else { staged_file.replace() };
    }
    match &step.action {
        // A hard link keeps the file's mode and owner, and its original name exists throughout.
        Action::SaveFrom(source) => {
            if std::fs::hard_link(source, path).is_err() {
                fs_err::rename(source, path)?;
            }
        }
        Action::RestoreFrom(source) | Action::MoveFrom(source) => {
            fs_err::rename(source, path)?;
            // A rename between two hard links to one file does nothing.
            fs::ignore_not_found(fs_err::remove_file(source))?;
        }
        Action::LinkTo(target) if path.symlink_metadata().is_err() => {
            fs_err::os::unix::fs::symlink(target, path)?;
        }
        Action::LinkTo(target) => {
            let temp_path = build_sibling_path(path);
            fs::ignore_not_found(fs_err::remove_file(&temp_path))?;
            fs_err::os::unix::fs::symlink(target, &temp_path)?;
            fs_err::rename(&temp_path, path)?;
        }
        Action::Remove => {
            fs::ignore_not_found(fs_err::remove_file(path))?;
        }
        Action::Write(_) | Action::Replace(_) | Action::CopyFrom(_) => unreachable!("the step is staged"),
    }
    Ok(())
}

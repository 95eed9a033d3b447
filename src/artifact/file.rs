//! Reading and writing an artifact in the working tree. `path` is relative to `root` throughout.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::front_matter::{FORMAT_VERSION, FrontMatter, ParseError, PhaseEntry};
use super::report::LoopRecord;
use super::{conflict, markdown, summary};
use crate::config::format::check_format_version;
use crate::platform::fs;
use crate::text;

fn resolve_path(root: &Path, path: &str) -> Result<PathBuf> {
    fs::resolve_within(root, &root.join(path))
}

fn read_phases(root: &Path, path: &str) -> Vec<PhaseEntry> {
    let source = fs::read_text(&root.join(path)).unwrap_or_default();
    FrontMatter::parse(&source).map_or_default(|front_matter| front_matter.phases)
}

/// Fails now if the artifact could not be written after the round.
pub fn check_artifact_is_writable(root: &Path, path: &str) -> Result<()> {
    summary::check_directory(root)?;
    let resolved_path = resolve_path(root, path)?;
    if let Some(source) = fs::read_text(&resolved_path)
        && let Err(ParseError::NewerFormat(version)) = FrontMatter::parse(&source)
    {
        check_format_version(&resolved_path, version, FORMAT_VERSION)?;
    }
    fs::require_writable_path(&resolved_path)
}

/// Records the loop as the artifact's latest phase.
pub fn write_artifact(root: &Path, record: &LoopRecord) -> Result<()> {
    let path = resolve_path(root, &record.path)?;
    let mut earlier_phases = Vec::new();
    if let Some(old_bytes) = fs::read(&path)? {
        let old_source = text::normalize(&old_bytes);
        match FrontMatter::parse(&conflict::merge_sides(&old_source).unwrap_or(old_source)) {
            Ok(front_matter) => earlier_phases = front_matter.phases,
            Err(ParseError::NewerFormat(version)) => check_format_version(&path, version, FORMAT_VERSION)?,
            // A file that cct did not write, or an invalid one, is backed up outside the change.
            Err(_) => {
                let backup_name =
                    format!("replaced/{}-{}.md", record.report.id, &text::sha256(&old_bytes)[..8]);
                fs::write(&summary::create_directory(root)?.join(backup_name), &old_bytes)?;
            }
        }
    }
    let front_matter = FrontMatter::build(record, earlier_phases).render()?;
    fs::write(&path, format!("{front_matter}\n{}", markdown::render_artifact_body(&record.report)).as_bytes())
}

/// Whether the artifact has the loop's present conclusion and digests.
pub fn is_loop_recorded(root: &Path, record: &LoopRecord) -> bool {
    read_phases(root, &record.path).iter().any(|phase| {
        phase.id == record.report.id
            && phase.verdict == record.report.conclusion
            && phase.files == record.digests
    })
}

/// Removes the artifact if it holds no phase but that of `loop_id`.
pub fn remove_artifact(root: &Path, path: &str, loop_id: &str) -> Result<()> {
    if !matches!(read_phases(root, path).as_slice(), [only_phase] if only_phase.id == loop_id) {
        return Ok(());
    }
    let resolved_path = resolve_path(root, path)?;
    fs_err::remove_file(&resolved_path)?;
    for directory in resolved_path.ancestors().skip(1).take(2) {
        // It fails, as intended, unless the directory is empty.
        let _ = std::fs::remove_dir(directory);
    }
    Ok(())
}

/// Removes the temporary files that a killed run left beside the artifact. The caller holds the round lock.
pub fn remove_staged_files(root: &Path, path: &str) {
    if let Ok(resolved_path) = resolve_path(root, path)
        && let Some(directory) = resolved_path.parent()
    {
        fs::remove_staged_files(directory);
    }
}

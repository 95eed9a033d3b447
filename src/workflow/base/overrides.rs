//! Reverts pending commits in a base that contains them.

use std::collections::BTreeMap;

use anyhow::Result;

use super::revert::{remove_resolution_lines, revert_edit};
use crate::changeset::{Base, BaseOverride, CapturedTree, OverrideContent};
use crate::git::{ChangeEntry, FileVersion};
use crate::text::pluralize;
use crate::workflow::tracking::{Ledger, PendingCommit, read_text_version};

pub(super) fn override_with_new_version(entry: ChangeEntry) -> BaseOverride {
    BaseOverride { path: entry.path, content: to_override_content(entry.new) }
}

fn to_override_content(version: Option<FileVersion>) -> OverrideContent {
    version.map_or(OverrideContent::Absent, OverrideContent::Version)
}

/// Changes `base` so that the edits of its pending commits are part of the change, and the lines
/// that others added to the same files are not.
pub fn exclude_pending_commits(base: &mut Base, ledger: &Ledger, captured: &CapturedTree) -> Result<()> {
    let repository = captured.repository();
    let commits = ledger.list_reachable_pending_commits(repository, base.commit)?;
    if commits.is_empty() {
        return Ok(());
    }
    let mut content_by_path: BTreeMap<String, OverrideContent> =
        base.overrides.drain(..).map(|base_override| (base_override.path, base_override.content)).collect();
    for commit in commits.iter().rev() {
        let entries = repository.diff_commit(commit.id, commit.before)?;
        for entry in entries.into_iter().filter(|entry| commit.paths.contains(&entry.path)) {
            let current_content = match content_by_path.remove(&entry.path) {
                Some(content) => content,
                None => to_override_content(repository.find_file(base.commit, &entry.path)?),
            };
            let reverted_content = revert_file(captured, commit, &entry, current_content)?;
            content_by_path.insert(entry.path, reverted_content);
        }
    }
    base.overrides =
        content_by_path.into_iter().map(|(path, content)| BaseOverride { path, content }).collect();
    let commit_count = pluralize(commits.len(), "unreviewed commit");
    tracing::debug!(path_count = base.overrides.len(), "the base excludes {commit_count}");
    base.label = format!("{} excluding {commit_count}", base.label);
    Ok(())
}

fn revert_file(
    captured: &CapturedTree,
    commit: &PendingCommit,
    entry: &ChangeEntry,
    current: OverrideContent,
) -> Result<OverrideContent> {
    let is_latest_edit = match &current {
        OverrideContent::Version(version) => entry.new == Some(*version),
        OverrideContent::Absent => entry.new.is_none(),
        OverrideContent::Bytes { .. } => false,
    };
    if is_latest_edit && commit.merged_parent.is_none() {
        return Ok(to_override_content(entry.old));
    }
    let (current_bytes, current_mode) = match current {
        // Someone else has deleted the file, and the edit with it.
        OverrideContent::Absent => return Ok(OverrideContent::Absent),
        OverrideContent::Version(version) => (read_text_version(captured, Some(version))?, version.mode),
        OverrideContent::Bytes { bytes, mode } => (Some(bytes), mode),
    };
    let old_bytes = read_text_version(captured, entry.old)?;
    let new_bytes = read_text_version(captured, entry.new)?;
    // A file that is not text is reverted as a whole, which can include others' edits.
    let (Some(mut old_bytes), Some(new_bytes), Some(current_bytes)) = (old_bytes, new_bytes, current_bytes)
    else {
        return Ok(to_override_content(entry.old));
    };
    if let Some(merged_parent) = commit.merged_parent {
        let merged_version = captured.repository().find_file(merged_parent, &entry.path)?;
        let merged_bytes = read_text_version(captured, merged_version)?.unwrap_or_default();
        old_bytes = remove_resolution_lines([&old_bytes, &merged_bytes], &new_bytes);
    }
    let bytes = revert_edit(&old_bytes, &new_bytes, &current_bytes);
    if bytes.is_empty() && entry.old.is_none() {
        return Ok(OverrideContent::Absent);
    }
    let mode = match (entry.old, entry.new) {
        (Some(old), Some(new)) if old.mode != new.mode => old.mode,
        _ => current_mode,
    };
    Ok(OverrideContent::Bytes { bytes, mode })
}

//! Which feature a change belongs to.

use std::collections::HashSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::changeset::Changeset;
use crate::config::layout::{ArtifactKind, ProjectLayout};
use crate::error::Exit;
use crate::review::Phase;
use crate::text;

const MAX_ID_BYTES: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feature {
    pub id: String,
    /// Relative to the project's root, such as `specs/login`.
    pub directory: String,
}

impl Feature {
    /// Prefers a directory in which the feature already has a plan or a spec.
    pub fn locate(id: &str, layout: &ProjectLayout, root: &std::path::Path) -> Self {
        let mut directories = layout.list_feature_directories(id);
        let has_documents = |directory: &String| {
            ["plan.md", "spec.md"].iter().any(|name| root.join(directory).join(name).exists())
        };
        let index = directories.iter().position(has_documents).unwrap_or(0);
        Self { id: id.to_owned(), directory: directories.swap_remove(index) }
    }

    pub fn format_artifact_path(&self, phase: Phase) -> String {
        let kind = if phase == Phase::Plan { ArtifactKind::Plan } else { ArtifactKind::Build };
        kind.build_path(&self.directory)
    }
}

/// A feature id becomes a directory name, so it must be a single path segment.
pub fn validate_feature_id(id: Option<&str>) -> Result<()> {
    match id {
        Some(id) if !text::is_safe_name(id) => Err(Exit::Usage.error(
            format!("`{}` cannot be a feature id", text::truncate(&text::to_single_line(id), 120)),
            "use one directory name of letters, digits, `-`, `_` and `.`, such as `--feature login-form`",
        )),
        _ => Ok(()),
    }
}

/// Converts a branch name to a feature id.
pub fn derive_feature_id(branch_name: Option<&str>) -> String {
    let is_separator = |character: char| !character.is_alphanumeric() && !matches!(character, '_' | '.');
    let words: Vec<&str> =
        branch_name.unwrap_or("detached").split(is_separator).filter(|word| !word.is_empty()).collect();
    let joined_words = words.join("-");
    let id = joined_words.trim_start_matches(|character: char| !character.is_alphanumeric());
    if id.is_empty() { "work".into() } else { id[..id.floor_char_boundary(MAX_ID_BYTES)].to_owned() }
}

pub struct FeatureHints<'a> {
    pub branch_name: Option<&'a str>,
    /// The feature of the plan or of the last completed phase.
    pub previous_id: Option<&'a str>,
    /// Paths that belong to completed phases.
    pub passed_paths: &'a HashSet<String>,
}

/// Returns the feature whose plan is in the change, else the previous one, else one named after the branch.
pub fn detect_feature_id(
    changeset: &Changeset,
    layout: &ProjectLayout,
    hints: &FeatureHints,
) -> Result<String> {
    let derived_id = derive_feature_id(hints.branch_name);
    let last_segment = hints.branch_name.and_then(|name| name.rsplit('/').next()).unwrap_or_default();
    let branch_ids = [derived_id.as_str(), last_segment];

    let mut changed_plans = Vec::new();
    for entry in &changeset.entries {
        let is_new_plan = entry.new.is_some()
            && entry.path.ends_with("/plan.md")
            && !hints.passed_paths.contains(&entry.path);
        if is_new_plan
            && let Some(feature) = layout.parse_plan_document_path(&entry.path)
            && text::is_safe_name(feature.id)
        {
            changed_plans.push((branch_ids.contains(&feature.id), entry.old.is_none(), feature.id));
        }
    }
    if let Some((_, _, id)) = changed_plans.into_iter().max() {
        return Ok(id.to_owned());
    }
    for id in hints.previous_id.into_iter().chain(branch_ids).filter(|id| text::is_safe_name(id)) {
        for directory in layout.list_feature_directories(id) {
            if changeset.read_text(&format!("{directory}/plan.md"))?.is_some() {
                return Ok(id.to_owned());
            }
        }
    }
    Ok(hints.previous_id.map_or(derived_id.clone(), str::to_owned))
}

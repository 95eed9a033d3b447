//! Where a project keeps its review documents, plans and artifacts. Paths are relative to its root.

use std::path::Path;

use serde::Deserialize;

use crate::platform::fs;
use crate::text;

pub const RULES_FILE: &str = "CODE_REVIEW.md";
pub const PROJECT_RULES_FILE: &str = "CODE_REVIEW_PROJECT.md";
/// The predecessor also keeps features in this subdirectory of the specs directory.
const PITCHES_DIRECTORY: &str = "pitches";
const ARTIFACT_DIRECTORY: &str = "collaboration";

/// The directory of the published `loop-summary.json`. It ignores itself.
pub const SUMMARY_DIRECTORY: &str = ".cct/review";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ArtifactKind {
    Build,
    Plan,
}

impl ArtifactKind {
    fn file_name(self) -> &'static str {
        match self {
            Self::Build => "build-review.md",
            Self::Plan => "plan-consult.md",
        }
    }

    /// The artifact's path for the feature in `feature_directory`.
    pub fn build_path(self, feature_directory: &str) -> String {
        format!("{feature_directory}/{ARTIFACT_DIRECTORY}/{}", self.file_name())
    }
}

/// A feature's id and directory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FeaturePath<'a> {
    pub id: &'a str,
    pub directory: &'a str,
}

/// A directory inside the project, whose path needs no quoting in a command or in Markdown.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct RelativeDirectory(String);

impl TryFrom<String> for RelativeDirectory {
    type Error = String;

    fn try_from(value: String) -> Result<Self, String> {
        let path = value.trim_prefix("./").trim_suffix('/');
        let is_valid = |name: &str| {
            text::is_safe_name(name.trim_prefix(['.', '_'])) && !name.eq_ignore_ascii_case(".git")
        };
        if path.split('/').all(is_valid) {
            return Ok(Self(path.to_owned()));
        }
        Err(format!(
            "invalid directory \"{}\": expected a subdirectory of the project, such as \".github/review\", \
             named with letters, digits, `-`, `_` and `.`",
            text::to_single_line(&value)
        ))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProjectLayout {
    rules_directory: String,
    specs_directory: String,
}

impl Default for ProjectLayout {
    fn default() -> Self {
        Self::new(None, None)
    }
}

impl ProjectLayout {
    pub(super) fn new(rules: Option<RelativeDirectory>, specs: Option<RelativeDirectory>) -> Self {
        Self {
            rules_directory: rules.map_or_else(|| "docs".into(), |directory| directory.0),
            specs_directory: specs.map_or_else(|| "specs".into(), |directory| directory.0),
        }
    }

    /// Normalises each directory to git's path in the working tree at `root`: with symbolic links inside the
    /// project followed, and in the letter case of the existing directory.
    pub fn resolve(&self, root: &Path) -> Self {
        let resolve_or_keep_directory =
            |directory: &str| resolve_directory(root, directory).unwrap_or_else(|| directory.into());
        let resolved_layout = Self {
            rules_directory: resolve_or_keep_directory(&self.rules_directory),
            specs_directory: resolve_or_keep_directory(&self.specs_directory),
        };
        if resolved_layout != *self {
            tracing::debug!(
                rules_directory = resolved_layout.rules_directory,
                specs_directory = resolved_layout.specs_directory,
                "the project's directories are linked or differ in letter case"
            );
        }
        resolved_layout
    }

    pub(super) fn copy_rules_directory(&mut self, source: &Self) {
        self.rules_directory.clone_from(&source.rules_directory);
    }

    /// The directory that contains the two review documents.
    pub fn rules_directory(&self) -> &str {
        &self.rules_directory
    }

    pub fn rules_path(&self) -> String {
        format!("{}/{RULES_FILE}", self.rules_directory)
    }

    pub fn project_rules_path(&self) -> String {
        format!("{}/{PROJECT_RULES_FILE}", self.rules_directory)
    }

    /// The directory that contains the features.
    pub fn specs_directory(&self) -> &str {
        &self.specs_directory
    }

    /// The directories in which the feature `id` can be. A new feature is created in the first.
    pub fn list_feature_directories(&self, id: &str) -> Vec<String> {
        let specs_directory = &self.specs_directory;
        vec![format!("{specs_directory}/{id}"), format!("{specs_directory}/{PITCHES_DIRECTORY}/{id}")]
    }

    /// Splits `path` into its feature and the path inside the feature's directory.
    fn split_feature_path<'a>(&self, path: &'a str) -> Option<(FeaturePath<'a>, &'a str)> {
        let relative_path = path.strip_prefix(&self.specs_directory)?.strip_prefix('/')?;
        let (mut id, mut inner_path) = relative_path.split_once('/')?;
        // `pitches/collaboration/` holds the artifacts of a feature that is itself named `pitches`.
        if id == PITCHES_DIRECTORY
            && let Some((pitch_id, pitch_path)) = inner_path.split_once('/')
            && pitch_id != ARTIFACT_DIRECTORY
        {
            id = pitch_id;
            inner_path = pitch_path;
        }
        let directory = &path[..path.len() - inner_path.len() - 1];
        Some((FeaturePath { id, directory }, inner_path))
    }

    /// The feature and kind of the artifact at `path`, if it is one.
    pub fn parse_artifact_path<'a>(&self, path: &'a str) -> Option<(FeaturePath<'a>, ArtifactKind)> {
        let (feature, inner_path) = self.split_feature_path(path)?;
        let file_name = inner_path.strip_prefix(ARTIFACT_DIRECTORY)?.strip_prefix('/')?;
        let artifact_kinds = [ArtifactKind::Build, ArtifactKind::Plan];
        Some((feature, artifact_kinds.into_iter().find(|kind| kind.file_name() == file_name)?))
    }

    /// The feature that `path` is a planning document of, if it is one.
    pub fn parse_plan_document_path<'a>(&self, path: &'a str) -> Option<FeaturePath<'a>> {
        let (feature, inner_path) = self.split_feature_path(path)?;
        let extension = inner_path.rsplit('.').next();
        let is_document = matches!(extension, Some("md" | "txt" | "rst" | "adoc" | "png" | "svg"));
        (is_document && !feature.id.starts_with('_')).then_some(feature)
    }

    /// Whether cct itself writes `path`, which is therefore not part of any change.
    pub fn is_record(&self, path: &str) -> bool {
        let is_in_summary_directory =
            path.strip_prefix(SUMMARY_DIRECTORY).is_some_and(|rest| rest.starts_with('/'));
        self.parse_artifact_path(path).is_some()
            || (is_in_summary_directory && matches!(path.rsplit('.').next(), Some("json" | "gitignore")))
    }
}

/// Returns `None` if `directory` leads outside `root`, or to a path that is not printable text.
fn resolve_directory(root: &Path, directory: &str) -> Option<String> {
    let root = root.canonicalize().ok()?;
    let mut path = root.clone();
    for name in directory.split('/') {
        path.push(find_directory_name(&path, name).as_deref().unwrap_or(name));
    }
    let resolved_path = fs::resolve_within(&root, &path).ok()?;
    let relative_path = resolved_path.strip_prefix(&root).ok()?.to_str()?;
    let is_printable = !relative_path.contains(|character: char| character.is_control() || character == '`');
    (is_printable && !relative_path.is_empty()).then(|| relative_path.to_owned())
}

/// Returns the entry of `parent` for `name`: an exact match, else a subdirectory that differs only in case.
/// It lists `parent`, because a case-insensitive file system accepts any letter case.
fn find_directory_name(parent: &Path, name: &str) -> Option<String> {
    let mut matching_names = Vec::new();
    for entry in fs::list_directory(parent) {
        let entry_name = entry.file_name();
        if entry_name == name {
            return Some(name.to_owned());
        }
        if entry_name.eq_ignore_ascii_case(name) && entry.path().is_dir() {
            matching_names.push(entry_name);
        }
    }
    matching_names.into_iter().min()?.into_string().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pitch_is_a_feature() {
        let layout = ProjectLayout::default();
        let expected = FeaturePath { id: "login", directory: "specs/pitches/login" };
        assert_eq!(layout.parse_plan_document_path("specs/pitches/login/plan.md"), Some(expected));
        let artifact_path = ArtifactKind::Build.build_path(expected.directory);
        assert_eq!(layout.parse_artifact_path(&artifact_path), Some((expected, ArtifactKind::Build)));
    }

    #[test]
    fn a_feature_can_be_named_pitches() {
        let layout = ProjectLayout::default();
        let (feature, _) = layout.parse_artifact_path("specs/pitches/collaboration/build-review.md").unwrap();
        assert_eq!(feature, FeaturePath { id: "pitches", directory: "specs/pitches" });
    }

    #[test]
    fn directories_resolve_through_links_and_letter_case() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(root.path().join("website/content")).unwrap();
        std::fs::create_dir(root.path().join("Specs")).unwrap();
        std::os::unix::fs::symlink("website/content", root.path().join("docs")).unwrap();
        let layout = ProjectLayout::default().resolve(root.path());
        assert_eq!(layout.rules_directory(), "website/content");
        assert_eq!(layout.specs_directory(), "Specs");
    }

    #[test]
    fn a_link_out_of_the_project_is_not_resolved() {
        let root = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink("..", root.path().join("docs")).unwrap();
        assert_eq!(ProjectLayout::default().resolve(root.path()), ProjectLayout::default());
    }
}

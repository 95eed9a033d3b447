//! The paths that a review is restricted to.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use globset::{Glob, GlobMatcher};

use crate::error::Exit;
use crate::git::{ChangeEntry, Repository};
use crate::text;

/// Files, directories or globs, relative to the repository's root. The default matches every path.
#[derive(Debug, Clone, Default)]
pub struct PathFilter {
    patterns: Vec<PathPattern>,
}

#[derive(Debug, Clone)]
struct PathPattern {
    literal: String,
    /// As in a git pathspec, `*` also matches `/`.
    glob: Option<GlobMatcher>,
}

impl PathFilter {
    /// Resolves command-line `paths` against `working_directory`.
    pub fn resolve(
        repository: &Repository,
        working_directory: &Path,
        paths: &[impl AsRef<Path>],
    ) -> Result<Self> {
        let mut patterns = Vec::new();
        for path in paths {
            let mut absolute_path = normalize_path(&working_directory.join(path));
            if !absolute_path.starts_with(&repository.root) {
                absolute_path = absolute_path.canonicalize().unwrap_or(absolute_path);
            }
            let Ok(relative_path) = absolute_path.strip_prefix(&repository.root) else {
                return Err(Exit::Usage.error(
                    format!("`{}` is outside the repository", path.as_ref().display()),
                    "name a file or directory inside it",
                ));
            };
            patterns.push(PathPattern::new(text::decode_with_escapes(
                relative_path.as_os_str().as_encoded_bytes(),
            )));
        }
        Ok(Self { patterns })
    }

    /// A filter for one pattern that is relative to the repository's root.
    pub(super) fn from_pattern(pattern: String) -> Self {
        Self { patterns: vec![PathPattern::new(pattern)] }
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn matches(&self, path: &str) -> bool {
        self.is_empty() || self.patterns.iter().any(|pattern| pattern.matches(path))
    }

    /// A rename matches by either of its paths.
    pub fn matches_entry(&self, entry: &ChangeEntry) -> bool {
        self.matches(&entry.path) || self.matches(entry.old_path())
    }
}

impl PathPattern {
    fn new(literal: String) -> Self {
        // Text that is no valid glob, such as `[id`, can still be a file's name.
        let glob = if literal.contains(['*', '?', '[', '{']) { Glob::new(&literal).ok() } else { None };
        Self { literal, glob: glob.map(|glob| glob.compile_matcher()) }
    }

    fn matches(&self, path: &str) -> bool {
        Path::new(path).starts_with(&self.literal)
            || self.glob.as_ref().is_some_and(|glob| glob.is_match(path))
    }
}

/// Removes `.` and `..` components without reading the file system. A leading `..` remains.
pub(super) fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized_path = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normalized_path.file_name().is_some() => {
                normalized_path.pop();
            }
            other => normalized_path.push(other),
        }
    }
    normalized_path
}

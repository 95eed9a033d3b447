//! Paths in messages, and the search for a project's root.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The directories that displayed paths are relative to, with the prefix that replaces each.
static DISPLAY_ROOTS: OnceLock<Vec<(PathBuf, &'static str)>> = OnceLock::new();

/// Configures [`display_path`]. `main` calls it once, so that error messages need no `Context`.
pub fn init_display(working_directory: &Path, home: &Path) {
    let mut roots = Vec::new();
    if !home.starts_with(working_directory) {
        roots.push((working_directory.to_owned(), ""));
    }
    if home.parent().is_some() {
        roots.push((home.to_owned(), "~/"));
    }
    let _ = DISPLAY_ROOTS.set(roots);
}

/// Formats `path` relative to the working directory if it is below it, else relative to `~`.
pub fn display_path(path: &Path) -> String {
    for (root, prefix) in DISPLAY_ROOTS.get().into_iter().flatten() {
        if let Ok(relative) = path.strip_prefix(root)
            && !relative.is_empty()
        {
            return format!("{prefix}{}", relative.display());
        }
    }
    path.display().to_string()
}

/// The nearest directory at or above `directory` that contains `.git`. It starts no git process.
pub fn find_repository_root(directory: &Path) -> Option<&Path> {
    directory.ancestors().find(|ancestor| ancestor.join(".git").exists())
}

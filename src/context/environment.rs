//! A copy of the process's environment variables.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Environment {
    variables: BTreeMap<OsString, OsString>,
    /// Relative paths in variables are resolved against this directory.
    working_directory: PathBuf,
}

/// Omits the values, which include API keys.
impl std::fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_list().entries(self.variables.keys()).finish()
    }
}

impl Environment {
    pub fn new(
        variables: impl IntoIterator<Item = (OsString, OsString)>,
        working_directory: PathBuf,
    ) -> Self {
        Self { variables: variables.into_iter().collect(), working_directory }
    }

    pub(super) fn working_directory(&self) -> &Path {
        &self.working_directory
    }

    /// An empty value counts as unset.
    pub fn get_os(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// An empty value, or one that is not UTF-8, counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.get_os(name)?.to_str()
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.get(name) == Some("true")
    }

    /// The value as an absolute path.
    pub fn get_path(&self, name: &str) -> Option<PathBuf> {
        Some(self.working_directory.join(self.get_os(name)?).components().collect())
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn remove(&mut self, name: &str) {
        self.variables.remove(OsStr::new(name));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.variables.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    /// The directories of `PATH`.
    pub fn search_path(&self) -> Vec<PathBuf> {
        self.get_os("PATH").map_or_default(|path| std::env::split_paths(path).collect())
    }

    /// Looks `name` up on `PATH`.
    pub fn find_program(&self, name: impl AsRef<OsStr>) -> Option<PathBuf> {
        which::which_in(name, self.get_os("PATH"), &self.working_directory).ok()
    }
}

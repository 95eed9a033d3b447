//! Finding the files that contain fixed strings.

use std::collections::HashSet;

use anyhow::Result;

use super::command::{capture_output, require_success, split_nul_fields};
use super::object::ObjectId;
use super::repository::Repository;
use crate::text;

#[derive(Debug, Clone, Copy)]
pub enum GrepSource {
    /// The tracked files on disk, which git searches faster than compressed objects.
    WorkingTree,
    Commit(ObjectId),
}

pub struct GrepQuery {
    /// A file matches if it contains any of these. None may be empty or contain a line feed or NUL.
    pub literals: Vec<Vec<u8>>,
    pub is_ascii_case_insensitive: bool,
}

impl Repository {
    /// Lists the files at or below `directory` that match `query`. A partial clone fetches nothing.
    pub fn list_matching_files(
        &self,
        source: GrepSource,
        query: &GrepQuery,
        directory: &str,
    ) -> Result<HashSet<String>> {
        let mut command = self.build_git_command();
        command.args(["-c", "protocol.allow=never"]).env("GIT_NO_LAZY_FETCH", "1");
        command.args(["grep", "--files-with-matches", "-z", "--fixed-strings", "--no-color", "--full-name"]);
        command.args(["--no-recurse-submodules", "-f", "-"]);
        if query.is_ascii_case_insensitive {
            command.arg("--ignore-case");
        }
        let mut name_prefix = String::new();
        if let GrepSource::Commit(commit) = source {
            command.arg(commit);
            name_prefix = format!("{commit}:");
        }
        command.arg("--");
        if !directory.is_empty() {
            command.arg(directory);
        }
        let output = capture_output(&mut command, &query.literals.join(&b'\n'))?;
        if output.status.code() == Some(1) {
            return Ok(HashSet::new());
        }
        let stdout = require_success(&command, output)?.stdout;
        let paths = split_nul_fields(&stdout).filter_map(|name| name.strip_prefix(name_prefix.as_bytes()));
        Ok(paths.map(text::decode_with_escapes).collect())
    }
}

//! Lists of changed files, and the diffs that git computes: of the index, and with renames.

use std::process::Command;

use anyhow::{Context as _, Result};

use super::command::{run_command, split_nul_fields};
use super::object::{FileVersion, ObjectId};
use super::repository::Repository;
use crate::error::Exit;
use crate::text;

const RENAME_OPTIONS: [&str; 2] = ["--find-renames", "-l1000"];

/// One changed file. Bytes of a path that are not UTF-8 are written as `\xNN`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChangeEntry {
    pub path: String,
    pub renamed_from: Option<String>,
    /// `None` for an added file.
    pub old: Option<FileVersion>,
    /// `None` for a deleted file.
    pub new: Option<FileVersion>,
}

impl ChangeEntry {
    /// The path of `old`.
    pub fn old_path(&self) -> &str {
        self.renamed_from.as_deref().unwrap_or(&self.path)
    }

    pub fn old_id(&self) -> Option<ObjectId> {
        self.old.map(|version| version.id)
    }

    pub fn new_id(&self) -> Option<ObjectId> {
        self.new.map(|version| version.id)
    }

    /// The half of a rename that removes the old path.
    pub fn to_deletion(&self) -> Self {
        Self { path: self.old_path().to_owned(), renamed_from: None, old: self.old, new: None }
    }

    /// The half of a rename that adds the new path.
    pub fn to_addition(&self) -> Self {
        Self { path: self.path.clone(), renamed_from: None, old: None, new: self.new }
    }
}

impl Repository {
    /// Lists the staged files that differ from `commit`, without reading the working tree.
    pub fn diff_index(&self, commit: ObjectId) -> Result<Vec<ChangeEntry>> {
        let mut command = self.build_git_command();
        command.args(["diff-index", "--cached", "--no-renames", "--ita-invisible-in-index"]);
        run_raw_diff(&mut command, &[commit])
    }
}

/// Splits `HEADER\tPATH` at the first tab.
pub(super) fn split_record(record: &[u8]) -> Option<(&str, &[u8])> {
    let tab_index = memchr::memchr(b'\t', record)?;
    Some((str::from_utf8(&record[..tab_index]).ok()?, &record[tab_index + 1..]))
}

pub(super) fn diff_trees_with_renames(
    mut command: Command,
    from: ObjectId,
    to: ObjectId,
) -> Result<Vec<ChangeEntry>> {
    run_raw_diff(command.args(["diff-tree", "-r"]).args(RENAME_OPTIONS), &[from, to])
}

fn run_raw_diff(command: &mut Command, trees: &[ObjectId]) -> Result<Vec<ChangeEntry>> {
    command.args(["--raw", "-z", "--no-abbrev", "--ignore-submodules=none"]).args(trees).arg("--");
    parse_raw_diff(&run_command(command, &[])?)
}

/// Parses the output of `git diff --raw -z`.
pub fn parse_raw_diff(stdout: &[u8]) -> Result<Vec<ChangeEntry>> {
    const PARSE_ERROR: &str = "cannot parse git's raw diff";
    let mut fields = split_nul_fields(stdout).map(text::decode_with_escapes);
    let mut entries = Vec::new();
    while let Some(header) = fields.next() {
        let columns: Vec<&str> = header.trim_prefix(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = columns[..] else {
            anyhow::bail!(PARSE_ERROR);
        };
        let renamed_from = if status.starts_with('R') { fields.next() } else { None };
        let path = fields.next().context(PARSE_ERROR)?;
        if status == "U" {
            return Err(Exit::BadData.error(
                format!("`{}` has an unresolved conflict in the index", text::to_single_line(&path)),
                "resolve the conflict and stage the file with `git add`",
            ));
        }
        let old = FileVersion::parse(old_mode, old_id);
        let new = FileVersion::parse(new_mode, new_id);
        entries.push(ChangeEntry { path, renamed_from, old, new });
    }
    Ok(entries)
}

//! What git reports about the working tree and the index. None of it writes the index.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::command::{capture_output, require_success, run_command, split_nul_fields};
use super::diff::split_record;
use super::memoized::MemoizedQuery;
use super::object::{FileMode, FileVersion, ObjectId};
use super::repository::Repository;

/// With more paths than this, a command lists the whole index, so that its arguments stay short.
const MAX_PATHSPEC_COUNT: usize = 200;

#[derive(Debug, Default)]
pub struct Status {
    /// `None` on an unborn branch.
    pub head: Option<ObjectId>,
    pub entries: Vec<StatusEntry>,
    /// Directories and tracked files that git had no permission to examine.
    pub unreadable_paths: Vec<PathBuf>,
    /// The files and directories that match an ignore pattern and have no tracked content.
    pub ignored_paths: Vec<PathBuf>,
}

#[derive(Debug)]
pub struct StatusEntry {
    pub path: PathBuf,
    /// The version in the index; `None` if the file is untracked, unmerged or staged as deleted.
    pub staged: Option<FileVersion>,
    pub state: WorkingTreeState,
    pub is_dirty_submodule: bool,
}

/// How a path in the working tree compares with the index.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WorkingTreeState {
    Unmodified,
    Deleted,
    /// With the mode that `git add` would record.
    Modified(FileMode),
    Untracked,
}

impl Repository {
    /// Reports every difference between `HEAD`, the index and the working tree, whatever the
    /// user's `status` and `submodule` settings are.
    pub fn read_status(&self) -> Result<Status> {
        self.run_status(&["--untracked-files=all", "--ignored=matching", "--ignore-submodules=none"])
    }

    /// Lists the submodules whose uncommitted work is not hidden by their `ignore` setting.
    pub fn list_reported_dirty_submodules(&self) -> Result<HashSet<PathBuf>> {
        let status = self.run_status(&["--untracked-files=normal"])?;
        let dirty_entries = status.entries.into_iter().filter(|entry| entry.is_dirty_submodule);
        Ok(dirty_entries.map(|entry| entry.path).collect())
    }

    fn run_status(&self, options: &[&str]) -> Result<Status> {
        let mut command = self.build_git_command();
        command.args(["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"]);
        let output = capture_output(command.args(options), &[])?;
        let output = require_success(&command, output)?;
        let mut status = parse_status(&output.stdout).context("cannot parse the output of `git status`")?;
        status.unreadable_paths = parse_permission_warnings(&output.stderr);
        Ok(status)
    }

    /// Lists the tracked files and the untracked files that are not ignored.
    pub fn list_working_files(&self) -> Result<Vec<PathBuf>> {
        let mut command = self.build_git_command();
        command.args(["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate"]);
        Ok(split_nul_fields(&run_command(&mut command, &[])?).map(to_path).collect())
    }

    pub fn list_index_paths(&self) -> Result<Vec<PathBuf>> {
        let stdout = self.capture_memoized_output(MemoizedQuery::IndexEntries)?;
        Ok(split_nul_fields(&stdout).filter_map(split_record).map(|(_, path)| to_path(path)).collect())
    }

    /// Lists the index entries that have the `skip-worktree` or `assume-unchanged` flag.
    pub fn list_flagged_entries(&self) -> Result<Vec<(PathBuf, FileVersion)>> {
        let stdout = self.capture_memoized_output(MemoizedQuery::IndexEntries)?;
        let mut entries = Vec::new();
        // The tag is `S` for `skip-worktree`, and is in lowercase for `assume-unchanged`.
        for record in split_nul_fields(&stdout).filter(|record| matches!(record[0], b'S' | b's' | b'h')) {
            if let Some((header, path)) = split_record(record)
                && let [_, mode, id, _] = header.split(' ').collect::<Vec<_>>()[..]
                && let Some(version) = FileVersion::parse(mode, id)
            {
                entries.push((to_path(path), version));
            }
        }
        Ok(entries)
    }

    /// Lists the files among `paths` in which `git add` would keep CRLF because the index has it.
    /// `git hash-object` does not read the index, and would convert them.
    pub fn list_files_staged_with_crlf(&self, paths: &[&Path]) -> Result<HashSet<PathBuf>> {
        let mut files = HashSet::new();
        for chunk in paths.chunks(MAX_PATHSPEC_COUNT) {
            let mut command = self.build_git_command();
            let stdout = run_command(command.args(["ls-files", "-z", "--eol", "--"]).args(chunk), &[])?;
            for (header, path) in split_nul_fields(&stdout).filter_map(split_record) {
                let columns: Vec<&str> = header.split_ascii_whitespace().collect();
                let has_staged_crlf = columns.contains(&"i/crlf") || columns.contains(&"i/mixed");
                if has_staged_crlf && !columns.contains(&"attr/text") {
                    files.insert(to_path(path));
                }
            }
        }
        Ok(files)
    }

    /// Lists the files among `paths` that have a `filter` attribute.
    pub fn list_filtered_files(&self, paths: &[&Path]) -> Result<HashSet<PathBuf>> {
        if paths.is_empty() {
            return Ok(HashSet::new());
        }
        let input: Vec<u8> =
            paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]).flatten().copied().collect();
        let mut command = self.build_git_command();
        // Attributes come from the working tree, so loading the index would only cost time.
        command.env("GIT_INDEX_FILE", self.git_dir.join("cct-absent-index"));
        let stdout = run_command(command.args(["check-attr", "-z", "--stdin", "filter"]), &input)?;
        let fields: Vec<&[u8]> = stdout.split(|&byte| byte == 0).collect();
        let mut files = HashSet::new();
        for [path, _, value] in fields.as_chunks::<3>().0 {
            if !matches!(*value, b"unspecified" | b"unset" | b"set") {
                files.insert(to_path(path));
            }
        }
        Ok(files)
    }

    /// Whether git's configuration defines a filter other than Git LFS.
    pub fn has_custom_filter(&self) -> Result<bool> {
        let stdout = self.capture_memoized_output(MemoizedQuery::SettingNames)?;
        let is_custom_filter = |name: &str| name.starts_with("filter.") && !name.starts_with("filter.lfs.");
        Ok(String::from_utf8_lossy(&stdout).lines().any(is_custom_filter))
    }

    /// Returns the blob `id` as git would check it out at `path`.
    pub fn read_smudged_blob(&self, id: ObjectId, path: &str) -> Result<Vec<u8>> {
        run_command(
            self.build_git_command().args(["cat-file", "--filters", &format!("--path={path}")]).arg(id),
            &[],
        )
    }
}

fn to_path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes.strip_suffix(b"/").unwrap_or(bytes)).into()
}

/// Parses the output of `git status --porcelain=v2 -z --branch --no-renames`.
pub fn parse_status(stdout: &[u8]) -> Option<Status> {
    let mut status = Status::default();
    for record in split_nul_fields(stdout) {
        if let Some(head) = record.strip_prefix(b"# branch.oid ") {
            status.head = str::from_utf8(head).ok()?.parse().ok();
        } else if let Some(path) = record.strip_prefix(b"? ") {
            let state = WorkingTreeState::Untracked;
            let entry = StatusEntry { path: to_path(path), staged: None, state, is_dirty_submodule: false };
            status.entries.push(entry);
        } else if let Some(path) = record.strip_prefix(b"! ") {
            status.ignored_paths.push(to_path(path));
        } else if !record.starts_with(b"#") {
            status.entries.push(parse_tracked_record(record)?);
        }
    }
    Some(status)
}

fn parse_tracked_record(record: &[u8]) -> Option<StatusEntry> {
    let column_count = if record.starts_with(b"u") { 11 } else { 9 };
    let mut raw_columns: Vec<&[u8]> = record.splitn(column_count, |&byte| byte == b' ').collect();
    let path = to_path(raw_columns.pop()?);
    let columns: Option<Vec<&str>> = raw_columns.iter().map(|column| str::from_utf8(column).ok()).collect();
    let parse_working_mode =
        |mode: &str| mode.parse().map_or(WorkingTreeState::Deleted, WorkingTreeState::Modified);
    match columns?[..] {
        ["1", status_code, submodule_state, _, staged_mode, working_mode, _, staged_id] => {
            let is_unmodified = status_code.ends_with('.');
            Some(StatusEntry {
                path,
                staged: FileVersion::parse(staged_mode, staged_id),
                state: if is_unmodified {
                    WorkingTreeState::Unmodified
                } else {
                    parse_working_mode(working_mode)
                },
                is_dirty_submodule: submodule_state.contains(['M', 'U']),
            })
        }
        ["u", _, submodule_state, _, _, _, working_mode, _, _, _] => Some(StatusEntry {
            path,
            staged: None,
            state: parse_working_mode(working_mode),
            is_dirty_submodule: submodule_state.contains(['M', 'U']),
        }),
        _ => None,
    }
}

/// `git status` succeeds when it cannot read a path, and reports the path only on stderr.
fn parse_permission_warnings(stderr: &[u8]) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for line in stderr.split(|&byte| byte == b'\n') {
        let Some(subject) = line.strip_suffix(b": Permission denied") else { continue };
        if let Some(quoted_path) = subject.strip_prefix(b"warning: could not open directory '") {
            paths.push(to_path(quoted_path.strip_suffix(b"'").unwrap_or(quoted_path)));
        } else if !subject.starts_with(b"warning: ") {
            paths.push(to_path(subject));
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unreadable_configuration_file_is_not_an_unreadable_project_path() {
        let stderr = b"warning: unable to access '/home/a/.config/git/ignore': Permission denied\n\
                       warning: could not open directory 'data/db/': Permission denied\n\
                       src/a.py: Permission denied\n";
        assert_eq!(parse_permission_warnings(stderr), [Path::new("data/db"), Path::new("src/a.py")]);
    }
}

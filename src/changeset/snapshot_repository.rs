//! The git repository inside a snapshot. It has its own objects, all redacted, and no history.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result};

use crate::git::{self, FileMode};
use crate::platform::fs;

/// Holds the redacted base, and is the snapshot's `HEAD`.
pub(super) const BASE_REF: &str = "refs/heads/base";
/// Holds the redacted reviewed tree, which is checked out.
pub(super) const CHANGE_REF: &str = "refs/heads/change";

/// `symlinks = false` writes each link as a regular file, so that none resolves outside the snapshot.
const GIT_CONFIG_CONTENT: &str = "[core]\nrepositoryformatversion = 0\nsymlinks = false\nautocrlf = false\n\
                      compression = 0\nprotectNTFS = false\n[gc]\nauto = 0\n";
const GIT_ATTRIBUTES_CONTENT: &str = "* -text -filter -ident -working-tree-encoding\n";

/// Writes the repository's metadata. A reviewer without a sandbox could have changed it, so this runs
/// before every use.
pub(super) fn write_metadata(directory: &Path) -> Result<()> {
    let git_dir = directory.join(".git");
    let head = format!("ref: {BASE_REF}\n");
    for (name, content) in
        [("config", GIT_CONFIG_CONTENT), ("HEAD", &head), ("info/attributes", GIT_ATTRIBUTES_CONTENT)]
    {
        let path = git_dir.join(name);
        if fs::read(&path)?.as_deref() != Some(content.as_bytes()) {
            fs::write(&path, content.as_bytes())?;
        }
    }
    fs_err::create_dir_all(git_dir.join("objects"))?;
    fs_err::create_dir_all(git_dir.join("refs"))?;
    Ok(())
}

/// A stream of commands for `git fast-import`.
pub(super) struct FastImportWriter<'a> {
    stream: &'a mut dyn Write,
}

impl FastImportWriter<'_> {
    /// Starts a commit on `ref_name`, with the tree of `parent`.
    pub fn start_commit(&mut self, ref_name: &str, parent: Option<&str>) -> Result<()> {
        let message = ref_name.trim_prefix("refs/heads/");
        write!(self.stream, "commit {ref_name}\ncommitter cct <cct@localhost> 0 +0000\n")?;
        writeln!(self.stream, "data {}\n{message}", message.len())?;
        if let Some(parent) = parent {
            writeln!(self.stream, "from {parent}")?;
        }
        Ok(())
    }

    pub fn add_file(&mut self, path: &str, mode: FileMode, content: &[u8]) -> Result<()> {
        write!(self.stream, "M {mode} inline ")?;
        self.stream.write_all(&git::quote_path(Path::new(path)))?;
        write!(self.stream, "\ndata {}\n", content.len())?;
        self.stream.write_all(content)?;
        Ok(self.stream.write_all(b"\n")?)
    }

    pub fn remove_file(&mut self, path: &str) -> Result<()> {
        self.stream.write_all(b"D ")?;
        self.stream.write_all(&git::quote_path(Path::new(path)))?;
        Ok(self.stream.write_all(b"\n")?)
    }
}

/// Runs `git fast-import` on the commands that `write_commands` produces.
pub(super) fn import_commits(
    directory: &Path,
    write_commands: impl FnOnce(&mut FastImportWriter) -> Result<()>,
) -> Result<()> {
    let mut command = build_command(directory);
    command.args(["fast-import", "--quiet", "--force", "--done", "--depth=0"]);
    let mut child = git::spawn_command(command.stdin(Stdio::piped()).stderr(Stdio::piped()))?;
    let stdin = child.stdin.take().context("the stdin of `git fast-import` is not piped")?;
    let mut stream = BufWriter::with_capacity(64 << 10, stdin);
    let write_result = write_commands(&mut FastImportWriter { stream: &mut stream }).and_then(|()| {
        stream.write_all(b"done\n")?;
        Ok(stream.flush()?)
    });
    drop(stream);
    let import_result = git::require_success(&command, child.wait_with_output()?);
    match write_result {
        // A broken pipe only means that git failed, and git's message has the cause.
        Err(error) if !error.is::<std::io::Error>() => Err(error),
        _ => import_result.and(write_result),
    }
}

/// Makes the files equal to [`CHANGE_REF`], which undoes whatever an earlier reviewer wrote.
pub(super) fn check_out_change(directory: &Path) -> Result<()> {
    git::run_command(build_command(directory).args(["read-tree", "--reset", "-u", CHANGE_REF]), &[])?;
    git::run_command(build_command(directory).args(["clean", "-qffdx"]), &[])?;
    Ok(())
}

fn build_command(directory: &Path) -> Command {
    let mut command = git::build_unconfigured_git_command(directory);
    command.env("GIT_DIR", directory.join(".git")).env("GIT_WORK_TREE", directory);
    command
}

//! Building and running git commands.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};

use anyhow::Result;
use bstr::ByteSlice;

use crate::error::Exit;
use crate::platform::parallel;
use crate::text;

/// The variables by which a git hook points its child processes at one repository.
pub(super) const REPOSITORY_VARIABLES: [&str; 9] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PREFIX",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_GRAFT_FILE",
];

/// Git rejects these variables in combination with `--literal-pathspecs`, or matches other paths.
const PATHSPEC_VARIABLES: [&str; 3] = ["GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"];

/// The first three settings keep git from running the user's hooks or aborting on mixed line endings.
/// The others apply to temporary objects, which need neither durability nor compression.
const CONFIG_OVERRIDES: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "core.fsync=none",
    "core.looseCompression=0",
];

/// Builds a command that inherits [`REPOSITORY_VARIABLES`]. Replace refs are ignored, because one could
/// make a change look empty.
pub(super) fn build_git_command(directory: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(directory);
    command.args(["--no-replace-objects", "--literal-pathspecs", "--no-optional-locks"]);
    command.env("LC_ALL", "C");
    for setting in CONFIG_OVERRIDES {
        command.args(["-c", setting]);
    }
    for name in PATHSPEC_VARIABLES {
        command.env_remove(name);
    }
    command
}

/// Builds a command that ignores the repository of a git hook that cct runs in.
pub fn build_isolated_git_command(directory: &Path) -> Command {
    let mut command = build_git_command(directory);
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}

/// Starts `command` with its stdout piped.
pub fn spawn_command(command: &mut Command) -> Result<Child> {
    tracing::trace!("starting git {}", find_subcommand(command));
    command.stdout(Stdio::piped()).spawn().map_err(|error| {
        Exit::NoInput.error(format!("cannot run git: {error}"), "install git and put it on `PATH`")
    })
}

/// Runs `command` with `input` on stdin, and returns its output whatever its exit status.
pub fn capture_output(command: &mut Command, input: &[u8]) -> Result<Output> {
    let stdin = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
    let mut child = spawn_command(command.stdin(stdin).stderr(Stdio::piped()))?;
    let Some(mut stdin) = child.stdin.take() else {
        return Ok(child.wait_with_output()?);
    };
    // A write fails only if git has exited, which its exit status reports.
    let (_, output) = parallel::join(move || stdin.write_all(input), || child.wait_with_output());
    Ok(output?)
}

/// Converts a failure status into an error that names the subcommand and quotes stderr.
pub fn require_success(command: &Command, output: Output) -> Result<Output> {
    if output.status.success() {
        return Ok(output);
    }
    let stderr = text::to_single_line(&String::from_utf8_lossy(&output.stderr));
    Err(Exit::BadData.error(
        format!("`git {}` failed: {}", find_subcommand(command), text::truncate(&stderr, 600)),
        "fix the git error above and retry",
    ))
}

/// Runs `command` with `input` on stdin, and returns its stdout.
pub fn run_command(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let output = capture_output(command, input)?;
    Ok(require_success(command, output)?.stdout)
}

/// Returns the stdout of `command` without trailing whitespace.
pub fn capture_stdout_text(command: &mut Command) -> Result<String> {
    Ok(decode_stdout(&run_command(command, &[])?))
}

/// Like [`capture_stdout_text`], but returns `None` if git exits with a failure status.
pub fn run_optional(command: &mut Command) -> Result<Option<String>> {
    let output = capture_output(command, &[])?;
    Ok(output.status.success().then(|| decode_stdout(&output.stdout)))
}

fn decode_stdout(stdout: &[u8]) -> String {
    String::from_utf8_lossy(stdout).trim_end().to_owned()
}

fn find_subcommand(command: &Command) -> String {
    let mut arguments = command.get_args();
    while let Some(argument) = arguments.next() {
        if argument == "-c" {
            arguments.next();
        } else if !argument.as_bytes().starts_with(b"-") {
            return argument.to_string_lossy().into_owned();
        }
    }
    String::new()
}

/// Splits the output of a command that was given `-z`.
pub(super) fn split_nul_fields(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_str(b"\0").filter(|field| !field.is_empty())
}

/// Quotes `path` in C style, which git accepts wherever it reads a list of paths.
pub fn quote_path(path: &Path) -> Vec<u8> {
    let mut quoted_path = vec![b'"'];
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b'"' | b'\\' => quoted_path.extend([b'\\', byte]),
            b'\n' => quoted_path.extend(b"\\n"),
            _ => quoted_path.push(byte),
        }
    }
    quoted_path.push(b'"');
    quoted_path
}

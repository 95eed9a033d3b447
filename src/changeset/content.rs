//! The content of a changed file: a diff to send, or the reason that it is not sent.

use bstr::ByteSlice;
use similar::{Algorithm, DiffOp};

use crate::git::ChangeEntry;

#[derive(Debug, Clone)]
pub struct ChangedFile {
    /// Both sides are `None` for a path that is named but not captured, such as a hidden edit. That
    /// path can also have an ordinary entry for its committed change.
    pub entry: ChangeEntry,
    pub content: FileContent,
}

#[derive(Debug, Clone)]
pub enum FileContent {
    Text(TextDiff),
    /// Only its path is sent. It does not prevent a PASS.
    Omitted(OmissionReason),
    /// Source that the reviewer cannot be shown. It prevents a PASS.
    Unsendable(UnsendableReason),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum OmissionReason {
    #[strum(to_string = "excluded by .cct.toml")]
    Excluded,
    #[strum(to_string = "lock file")]
    LockFile,
    #[strum(to_string = "binary file")]
    Binary,
    #[strum(to_string = "data in Git LFS")]
    LfsData,
    #[strum(to_string = "deleted, and not readable text")]
    DeletedNonText,
    #[strum(to_string = "passed in a completed phase")]
    AlreadyPassed,
    #[strum(to_string = "another worktree of this repository")]
    OtherWorktree,
    #[strum(to_string = "local edit hidden by skip-worktree or assume-unchanged")]
    HiddenEdit,
    #[strum(to_string = "uncommitted work hidden by the submodule's ignore setting")]
    IgnoredSubmoduleWork,
    #[strum(to_string = "replaced by a device, pipe or socket")]
    SpecialFile,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum UnsendableReason {
    #[strum(to_string = "larger than 8 MiB")]
    TooLarge,
    #[strum(to_string = "has a line longer than 1 MiB")]
    LineTooLong,
    #[strum(to_string = "source or text with NUL bytes")]
    NulBytes,
    #[strum(to_string = "source in Git LFS")]
    LfsSource,
    #[strum(to_string = "encoded by a git clean filter")]
    EncodedByFilter,
    #[strum(to_string = "cannot be read; fix its permissions or ignore it")]
    Unreadable,
    #[strum(to_string = "its content is missing from git, or changed while it was read")]
    ContentUnavailable,
    #[strum(to_string = "a submodule with uncommitted work; commit it there first")]
    DirtySubmodule,
    #[strum(to_string = "a submodule whose commits are not in this clone; run `git submodule update --init`")]
    SubmoduleCommitsMissing,
}

/// Two unredacted texts, and the line operations that turn `old` into `new`. All three are empty if
/// only the path or the mode changed.
#[derive(Debug, Clone, Default)]
pub struct TextDiff {
    pub old: String,
    pub new: String,
    pub ops: Vec<DiffOp>,
}

impl TextDiff {
    pub fn new(old: String, new: String) -> Self {
        let ops = diff_lines(&split_lines(old.as_bytes()), &split_lines(new.as_bytes()));
        Self { old, new, ops }
    }
}

/// Each line keeps its terminator.
pub(super) fn split_lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.lines_with_terminator().collect()
}

/// Stored digests depend on this algorithm's output.
pub(super) fn diff_lines(old_lines: &[&[u8]], new_lines: &[&[u8]]) -> Vec<DiffOp> {
    similar::capture_diff_slices(Algorithm::Myers, old_lines, new_lines)
}

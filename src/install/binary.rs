//! The two installed copies of cct's binary: the one that hooks run, and the one on `PATH`.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::backup::{self, FileOwner};
use super::plan::{Action, Plan};
use super::status::ItemState;
use crate::platform::{fs, process};
use crate::text;

/// The start of an executable holds its headers and build id.
const HASHED_PREFIX_BYTES: u64 = 64 << 10;
const VERSION_TIMEOUT: Duration = Duration::from_secs(5);

/// Identifies a copy in the receipt, even after a restore from a backup changes its modification time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BinarySignature {
    size: u64,
    prefix_sha256: String,
}

impl BinarySignature {
    pub fn compute(path: &Path) -> Result<Self> {
        let file = fs_err::File::open(path)?;
        let size = file.metadata()?.len();
        let mut prefix = Vec::new();
        file.take(HASHED_PREFIX_BYTES).read_to_end(&mut prefix)?;
        Ok(Self { size, prefix_sha256: text::sha256(prefix) })
    }
}

/// The receipt's record of the copy on `PATH`.
#[derive(Debug, Clone, Copy)]
pub enum RecordedCopy<'a> {
    Absent,
    /// cct 0.1.0 recorded a copy without its signature.
    Unsigned,
    Signed(&'a BinarySignature),
}

impl RecordedCopy<'_> {
    /// Whether the file at `path` is still the recorded copy.
    pub fn matches_file(self, path: &Path) -> bool {
        if path.is_symlink() || !path.is_file() {
            return false;
        }
        match self {
            Self::Absent => false,
            Self::Unsigned => is_cct_binary(path),
            Self::Signed(expected) => BinarySignature::compute(path).is_ok_and(|actual| actual == *expected),
        }
    }
}

/// Runs `path --version`, unless `path` is a script, which a build of cct never is.
fn is_cct_binary(path: &Path) -> bool {
    let mut magic_bytes = [0; 2];
    let read_result = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic_bytes));
    if read_result.is_err() || magic_bytes == *b"#!" {
        return false;
    }
    let output = process::run(Command::new(path).arg("--version"), Vec::new(), VERSION_TIMEOUT);
    output.is_ok_and(|output| output.stdout.starts_with("cct 0."))
}

/// Whether `path` is `source`, a link to it, or a copy of it.
pub fn is_same_build(path: &Path, source: &Path) -> bool {
    let size_and_mtime = read_size_and_mtime(path);
    size_and_mtime.is_some() && size_and_mtime == read_size_and_mtime(source) && fs::is_executable(path)
}

fn read_size_and_mtime(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = std::fs::metadata(path).ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

/// The binary that hooks run. No other program writes to its directory, so it needs no backup.
#[derive(Debug, Clone)]
pub struct OwnedBinary {
    pub source: PathBuf,
    /// The path at which a package manager keeps `source` up to date. Without one, `source` is copied.
    pub link_target: Option<PathBuf>,
}

impl OwnedBinary {
    pub fn install(&self, plan: &mut Plan, path: &Path) -> ItemState {
        if is_same_build(path, &self.source) {
            return ItemState::Current;
        }
        let action = match &self.link_target {
            Some(target) => Action::LinkTo(target.clone()),
            None => Action::CopyFrom(self.source.clone()),
        };
        plan.push_step(path, action);
        if path.exists() { ItemState::Outdated } else { ItemState::Missing }
    }
}

/// Copies `source` to `path`, in a directory that other programs also install into.
pub fn install_copy(plan: &mut Plan, path: &Path, source: &Path, record: RecordedCopy) -> Result<ItemState> {
    if is_same_build(path, source) {
        return Ok(ItemState::Current);
    }
    let state = if path.symlink_metadata().is_err() {
        ItemState::Missing
    } else if record.matches_file(path) && !backup::is_identical_to_backup(path) {
        ItemState::Outdated
    } else {
        backup::save_file(plan, path, FileOwner::User)?;
        ItemState::Foreign
    };
    plan.push_step(path, Action::CopyFrom(source.to_owned()));
    Ok(state)
}

/// Removes the recorded copy, or restores the file that it replaced. Another program at `path` stays.
pub fn uninstall_copy(plan: &mut Plan, path: &Path, source: &Path, record: RecordedCopy) -> Result<()> {
    let is_absent = path.symlink_metadata().is_err();
    // The user can overwrite the copy with a newer release, and run that to uninstall.
    let is_running = !path.is_symlink() && is_same_build(path, source);
    let is_replaceable =
        is_absent || is_running || backup::is_identical_to_backup(path) || record.matches_file(path);
    if is_replaceable && !backup::restore_file(plan, path)? && !is_absent {
        plan.push_step(path, Action::Remove);
    }
    Ok(())
}

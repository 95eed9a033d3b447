//! Versions of stored formats.

use std::path::Path;

use anyhow::Result;

use crate::error::Exit;
use crate::platform::path::display_path;

/// Fails with exit code 65 if the file at `path` has a format `version` above `supported_version`.
pub fn check_format_version(path: &Path, version: u64, supported_version: u32) -> Result<()> {
    if version <= u64::from(supported_version) {
        return Ok(());
    }
    Err(Exit::BadData.error(
        format!(
            "`{}` was written by a newer cct (format {version}; this release reads up to {supported_version})",
            display_path(path)
        ),
        "upgrade cct",
    ))
}

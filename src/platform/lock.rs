//! Exclusive locks on directories.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::path::display_path;
use crate::error::Exit;

const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(30);

/// An `flock` on a directory. It creates no file, and the system releases it when its holder terminates.
pub struct Lock(#[expect(dead_code, reason = "closing the file releases the lock")] File);

impl Lock {
    /// Returns `None` if another process still holds the lock after `timeout`.
    pub fn try_acquire(directory: &Path, timeout: Duration) -> Result<Option<Self>> {
        let file = fs_err::File::open(directory)?.into_file();
        let started_at = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self(file))),
                Err(TryLockError::WouldBlock) if started_at.elapsed() >= timeout => return Ok(None),
                Err(TryLockError::WouldBlock) => {
                    let delay = started_at.elapsed() / 8;
                    std::thread::sleep(delay.clamp(Duration::from_millis(1), Duration::from_millis(50)));
                }
                Err(TryLockError::Error(error)) => {
                    return Err(error).with_context(|| format!("cannot lock `{}`", display_path(directory)));
                }
            }
        }
    }

    /// Waits for other short edits of `directory` to finish.
    pub fn acquire(directory: &Path) -> Result<Self> {
        Self::try_acquire(directory, ACQUIRE_TIMEOUT)?.ok_or_else(|| {
            Exit::Failed.error(
                format!(
                    "another process has held the lock on `{}` for {} s",
                    display_path(directory),
                    ACQUIRE_TIMEOUT.as_secs()
                ),
                "wait for that process to finish and retry",
            )
        })
    }
}

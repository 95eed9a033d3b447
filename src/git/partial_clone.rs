//! Objects that a partial clone has not fetched yet.

use std::collections::HashSet;
use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::Ordering;

use anyhow::{Context as _, Result};

use super::command::{run_command, spawn_command};
use super::object::{ObjectId, format_id_lines};
use super::repository::Repository;
use crate::platform::fs;

impl Repository {
    /// Whether some objects may exist only on a promisor remote.
    pub fn is_partial_clone(&self) -> bool {
        let mut pack_files = fs::list_directory(&self.object_directory.join("pack"));
        pack_files.any(|file| file.path().extension().is_some_and(|extension| extension == "promisor"))
    }

    /// Lists the blobs of `tree` that a partial clone has not fetched. It fetches none of them.
    pub fn list_missing_blobs(&self, tree: ObjectId) -> Result<HashSet<ObjectId>> {
        if !self.is_partial_clone() {
            return Ok(HashSet::new());
        }
        let mut command = self.build_git_command();
        command.args(["rev-list", "--objects", "--no-walk", "--no-object-names", "--missing=print"]);
        let stdout = run_command(command.arg(tree).arg("--"), &[])?;
        let object_listing = String::from_utf8_lossy(&stdout);
        Ok(object_listing.lines().filter_map(|line| line.strip_prefix('?')?.parse().ok()).collect())
    }

    /// Makes a partial clone fetch the missing objects among `ids` in one request. After a failure they
    /// stay missing, which their readers report.
    pub fn fetch_missing_objects(&self, ids: &[ObjectId]) {
        if self.database.has_fetch_failed.load(Ordering::Relaxed) || !self.is_partial_clone() {
            return;
        }
        let mut missing_ids = ids.to_vec();
        missing_ids.retain(|&id| !matches!(self.find_header(id), Ok(Some(_))));
        if !missing_ids.is_empty()
            && let Err(error) = self.fetch_objects(&missing_ids)
        {
            tracing::debug!("some objects stay unavailable: {error:#}");
            self.database.has_fetch_failed.store(true, Ordering::Relaxed);
        }
    }

    fn fetch_objects(&self, ids: &[ObjectId]) -> Result<()> {
        // `pack-objects` is the plumbing command that batches lazy fetches. The pack is discarded.
        let mut command = self.build_git_command();
        command.args(["pack-objects", "--stdout", "--quiet", "--window=0", "--compression=0"]);
        let mut child = spawn_command(command.stdin(Stdio::piped()).stderr(Stdio::null()))?;
        if let Some(mut stdin) = child.stdin.take() {
            stdin.write_all(format_id_lines(ids).as_bytes()).context("cannot write to `git pack-objects`")?;
        }
        if let Some(mut stdout) = child.stdout.take() {
            std::io::copy(&mut stdout, &mut std::io::sink())?;
        }
        anyhow::ensure!(child.wait()?.success(), "git cannot fetch from the promisor remote");
        Ok(())
    }
}

//! Branches, revisions, reflogs and commit ancestry.

mod branches;
mod commits;
mod reflog;
mod revision;

use std::collections::BTreeSet;

use anyhow::Result;

pub use self::branches::{Branch, Branches, get_branch_name, shorten_ref_name};
pub use self::commits::Commit;
pub use self::reflog::{ReflogAction, ReflogEntry};
pub use self::revision::ResolvedRevision;
use super::{ObjectId, Repository, run_command, run_optional};

fn parse_id(text: &str) -> Option<ObjectId> {
    text.parse().ok()
}

impl Repository {
    fn run_query(&self, arguments: &[&str]) -> Result<Option<String>> {
        run_optional(self.build_git_command().args(arguments))
    }

    /// Only git reads refs and reflogs in this format.
    fn has_reftable(&self) -> bool {
        self.common_dir.join("reftable").exists()
    }

    fn list_index_entries(&self, arguments: &[&str]) -> Result<String> {
        let stdout = run_command(self.build_git_command().arg("ls-files").args(arguments), &[])?;
        Ok(String::from_utf8_lossy_owned(stdout))
    }

    /// The commit that is being merged, while a merge is in progress.
    pub fn read_merge_head(&self) -> Option<ObjectId> {
        let text = crate::platform::fs::read_text(&self.git_dir.join("MERGE_HEAD"))?;
        text.lines().next().and_then(parse_id)
    }

    /// The result of the automatic merge, with conflict markers, while a merge is in progress.
    pub fn read_auto_merge_tree(&self) -> Result<Option<ObjectId>> {
        Ok(self
            .run_query(&["rev-parse", "--quiet", "--verify", "AUTO_MERGE^{tree}"])?
            .as_deref()
            .and_then(parse_id))
    }

    /// Whether the index has a file below `directory`.
    pub fn has_tracked_files(&self, directory: &str) -> Result<bool> {
        Ok(!self.list_index_entries(&["--", directory])?.is_empty())
    }

    /// The paths with a merge conflict.
    pub fn list_unmerged_paths(&self) -> Result<BTreeSet<String>> {
        let listing = self.list_index_entries(&["-z", "--unmerged"])?;
        Ok(listing.split('\0').filter_map(|row| Some(row.split_once('\t')?.1.to_owned())).collect())
    }
}

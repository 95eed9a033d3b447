//! Resolving a revision that a user named.

use anyhow::Result;
use gix_ref::Target;

use super::parse_id;
use crate::git::{ObjectId, Repository};

/// Git follows no longer chain of symbolic refs.
const MAX_SYMBOLIC_REF_DEPTH: usize = 5;

pub struct ResolvedRevision {
    pub commit: ObjectId,
    /// Set if the revision is a local or remote branch, or is `HEAD` on a branch.
    pub branch_ref_name: Option<String>,
}

impl ResolvedRevision {
    fn new(commit: ObjectId, ref_name: &str) -> Self {
        let is_branch = ref_name.starts_with("refs/heads/") || ref_name.starts_with("refs/remotes/");
        Self { commit, branch_ref_name: is_branch.then(|| ref_name.to_owned()) }
    }
}

impl Repository {
    /// Returns `None` unless `revision` names exactly one commit.
    pub fn resolve_revision(&self, revision: &str) -> Result<Option<ResolvedRevision>> {
        if let Some(resolved) = self.resolve_id_or_ref(revision)
            && self.has_commit(resolved.commit)?
        {
            return Ok(Some(resolved));
        }
        if revision.starts_with('-') {
            return Ok(None);
        }
        let arguments =
            ["rev-parse", &format!("{revision}^{{commit}}"), "--symbolic-full-name", revision, "--"];
        let output = self.run_query(&arguments)?.unwrap_or_default();
        // Git prints the id, then the ref's name if there is one. A range adds further lines.
        let (id, ref_name) = match output.lines().collect::<Vec<_>>()[..] {
            [id, "--"] => (id, ""),
            [id, ref_name, "--"] if ref_name == "HEAD" || ref_name.starts_with("refs/") => (id, ref_name),
            _ => return Ok(None),
        };
        Ok(parse_id(id).map(|commit| ResolvedRevision::new(commit, ref_name)))
    }

    pub fn resolve_commit(&self, revision: &str) -> Result<Option<ObjectId>> {
        Ok(self.resolve_revision(revision)?.map(|resolved| resolved.commit))
    }

    /// Resolves, in git's order and without starting git, a full id, a ref's name or an abbreviated id.
    /// The object can be of any kind. Returns `None` for anything else, such as `HEAD~1`.
    fn resolve_id_or_ref(&self, revision: &str) -> Option<ResolvedRevision> {
        if let Some(id) = parse_id(revision) {
            return Some(ResolvedRevision::new(id, ""));
        }
        if self.has_reftable() {
            return None;
        }
        let (git_dir, object_format) = (self.git_dir.clone(), self.object_format.into());
        let store = if git_dir == self.common_dir {
            gix_ref::file::Store::at(git_dir, object_format)
        } else {
            gix_ref::file::Store::for_linked_worktree(git_dir, self.common_dir.clone(), object_format)
        };
        let Some(mut reference) = store.try_find(revision).ok()? else {
            return Some(ResolvedRevision::new(self.expand_abbreviated_id(revision)?, ""));
        };
        for _ in 0..MAX_SYMBOLIC_REF_DEPTH {
            match &reference.target {
                Target::Object(id) => {
                    return Some(ResolvedRevision::new(id.as_ref().into(), &reference.name.to_string()));
                }
                Target::Symbolic(name) => reference = store.try_find(name.as_ref()).ok()??,
            }
        }
        None
    }
}

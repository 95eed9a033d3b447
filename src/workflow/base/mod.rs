//! The base of a change: a commit that `select` chooses, less the pending commits that it contains.

mod overrides;
mod revert;
mod select;

use std::collections::HashSet;

use anyhow::Result;

pub use self::overrides::exclude_pending_commits;
use self::select::{BaseInputs, BaseSpec, Candidate, select_base};
pub use self::select::{BaseSource, CandidateScope, NamedBase, find_default_names};
use crate::changeset::Base;
use crate::error::Exit;
use crate::git::history::{Branches, ReflogAction, ReflogEntry, ResolvedRevision, shorten_ref_name};
use crate::git::{ObjectId, Repository};

pub const SHALLOW_HINT: &str = "this clone is shallow: run `git fetch --unshallow origin \
    '+refs/heads/*:refs/remotes/origin/*'`, or in GitHub Actions give actions/checkout `fetch-depth: 0`";

const MAX_COUNTED_COMMITS: usize = 1000;

/// Finds bases for the work at one commit.
#[derive(Clone, Copy)]
pub struct BaseResolver<'a> {
    pub repository: &'a Repository,
    pub branches: &'a Branches,
    /// `None` on an unborn branch.
    pub head: Option<ObjectId>,
    /// The commit that is being merged into `head`.
    pub merge_head: Option<ObjectId>,
    pub branch_name: Option<&'a str>,
    pub parent_branch_name: Option<&'a str>,
    pub scope: CandidateScope,
    reflog: &'a [ReflogEntry],
}

impl<'a> BaseResolver<'a> {
    /// A resolver for the checked-out work.
    pub fn for_worktree(
        repository: &'a Repository,
        branches: &'a Branches,
        reflog: &'a [ReflogEntry],
    ) -> Self {
        let branch_name = branches.current.as_deref();
        Self {
            repository,
            branches,
            head: branches.head,
            merge_head: repository.read_merge_head(),
            branch_name,
            parent_branch_name: branch_name.and_then(|name| find_parent_branch(name, reflog)),
            scope: CandidateScope::All,
            reflog,
        }
    }

    /// A resolver for a commit that need not be checked out.
    pub fn for_revision(repository: &'a Repository, branches: &'a Branches, revision: &str) -> Result<Self> {
        let named_branch = branches.all.iter().find(|branch| shorten_ref_name(&branch.ref_name) == revision);
        let (head, branch_name) = match named_branch {
            Some(branch) => (require_revision(repository, branch.tip.as_str())?.commit, Some(branch.name())),
            None if revision == "HEAD"
                && let Some(head) = branches.head =>
            {
                (head, branches.current.as_deref())
            }
            None => (require_revision(repository, revision)?.commit, None),
        };
        Ok(Self {
            repository,
            branches,
            head: Some(head),
            merge_head: None,
            branch_name,
            parent_branch_name: None,
            scope: CandidateScope::All,
            reflog: &[],
        })
    }

    /// Interprets a revision that the user named as the base.
    pub fn parse_named_base(&self, revision: &str) -> Result<NamedBase> {
        // `HEAD` and the current branch's own name would follow the author's commits.
        let own_ref_name = self.branch_name.map(|name| format!("refs/heads/{name}"));
        let is_other_branch = |ref_name: &String| Some(ref_name) != own_ref_name.as_ref();
        let mut ref_names = self.branches.all.iter().map(|branch| &branch.ref_name);
        if let Some(ref_name) =
            ref_names.find(|name| shorten_ref_name(name) == revision && is_other_branch(name))
        {
            return Ok(NamedBase::Branch(ref_name.clone()));
        }
        let Some(ResolvedRevision { commit, branch_ref_name }) =
            self.repository.resolve_revision(revision)?
        else {
            return Err(self.build_unknown_base_error(revision));
        };
        if let Some(ref_name) = branch_ref_name.filter(is_other_branch) {
            return Ok(NamedBase::Branch(ref_name));
        }
        Ok(NamedBase::Commit(self.require_merge_base(&[commit], revision)?))
    }

    pub fn resolve_revision_as_base(&self, revision: &str, source: BaseSource) -> Result<Base> {
        self.resolve(Some((&self.parse_named_base(revision)?, source)))
    }

    /// Fails with exit code 66 if there is no base.
    pub fn resolve(&self, named: Option<(&NamedBase, BaseSource)>) -> Result<Base> {
        let is_initial_branch_required = named.is_none() && find_default_names(self.branches).is_empty();
        let initial_branch_name =
            if is_initial_branch_required { self.repository.find_initial_branch()? } else { None };
        let inputs = BaseInputs {
            named,
            branches: self.branches,
            branch_name: self.branch_name,
            has_commits: self.head.is_some(),
            parent_branch_name: self.parent_branch_name,
            initial_branch_name: initial_branch_name.as_deref(),
            scope: self.scope,
        };
        let empty_tree = self.repository.empty_tree_id();
        Ok(match select_base(&inputs) {
            Some(BaseSpec::Named(NamedBase::Commit(commit), source)) => {
                self.resolve_commit_base(*commit, source)?
            }
            Some(BaseSpec::Named(NamedBase::Branch(ref_name), source)) => {
                let Some(branch) = self.branches.find(ref_name) else {
                    return Err(self.build_unknown_base_error(shorten_ref_name(ref_name)));
                };
                self.resolve_nearest_base(&[Candidate { branch, source }])?
            }
            Some(BaseSpec::Nearest(candidates)) => self.resolve_nearest_base(&candidates)?,
            Some(BaseSpec::Head) => self.resolve_head(self.head.unwrap_or(empty_tree))?,
            Some(BaseSpec::EmptyTree) => Base {
                label: "an empty tree".into(),
                ..Base::from_commit(empty_tree, BaseSource::Unborn.to_string())
            },
            None => {
                return Err(Exit::NoInput.error(
                    "there is no default branch to compare with",
                    self.select_hint("name the base with `--base REF`"),
                ));
            }
        })
    }

    /// A named commit stays the base even if an amend or a squash has since replaced it.
    fn resolve_commit_base(&self, commit: ObjectId, source: BaseSource) -> Result<Base> {
        if source != BaseSource::Flag && !self.repository.has_commit(commit)? {
            return Err(self.build_unknown_base_error(commit.abbreviate()));
        }
        Ok(Base::from_commit(commit, source.to_string()))
    }

    /// During a merge into the default branch, the merged lines are part of the base.
    fn resolve_head(&self, head: ObjectId) -> Result<Base> {
        let mut base = Base::from_commit(head, BaseSource::Head.to_string());
        if self.merge_head.is_some()
            && let Some(merged_tree) = self.repository.read_auto_merge_tree()?
        {
            let merged_entries = self.repository.diff_trees_without_renames(head, merged_tree)?;
            base.overrides = merged_entries.into_iter().map(overrides::override_with_new_version).collect();
            base.reason.push_str(", with the merge in progress");
        }
        Ok(base)
    }

    fn resolve_nearest_base(&self, candidates: &[Candidate]) -> Result<Base> {
        let mut tips = Vec::new();
        for Candidate { branch, .. } in candidates {
            // A remote-tracking ref can point to an annotated tag.
            let tip = self.repository.resolve_commit(branch.tip.as_str())?;
            tips.push(tip.ok_or_else(|| self.build_unknown_base_error(shorten_ref_name(&branch.ref_name)))?);
        }
        let commit = self.require_merge_base(&tips, shorten_ref_name(&candidates[0].branch.ref_name))?;
        let mut nearest_candidate = &candidates[0];
        if tips.iter().any(|tip| *tip != tips[0])
            && let Some(index) = self.repository.find_descendant_index(commit, &tips)?
        {
            nearest_candidate = &candidates[index];
        }
        let label =
            format!("{} ({})", shorten_ref_name(&nearest_candidate.branch.ref_name), commit.abbreviate());
        Ok(Base { label, ..Base::from_commit(commit, nearest_candidate.source.to_string()) })
    }

    /// During a merge, the work descends from both `head` and `merge_head`.
    fn require_merge_base(&self, tips: &[ObjectId], base_name: &str) -> Result<ObjectId> {
        let merge_base = match self.head {
            Some(head) => self.find_merge_base(head, tips)?,
            None => None,
        };
        let Some(merge_base) = merge_base else {
            return Err(Exit::NoInput.error(
                format!("this branch shares no history with the base `{base_name}`"),
                self.select_hint("name the branch that this one came from with `--base REF`"),
            ));
        };
        if let Some(merge_head) = self.merge_head
            && let Some(merged_base) = self.find_merge_base(merge_head, tips)?
            && self.repository.is_ancestor(merge_base, merged_base)?
        {
            return Ok(merged_base);
        }
        Ok(merge_base)
    }

    /// Work that has merged one of `tips` into another has several merge bases. This selects the one
    /// that leaves the fewest commits from elsewhere in the change.
    fn find_merge_base(&self, head: ObjectId, tips: &[ObjectId]) -> Result<Option<ObjectId>> {
        let merge_bases = self.repository.list_merge_bases(head, tips)?;
        if merge_bases.len() <= 1 {
            return Ok(merge_bases.first().copied());
        }
        let creation_entries = self.reflog.iter().filter(|entry| entry.action.is_creation());
        let local_commit_ids: HashSet<ObjectId> = creation_entries.map(|entry| entry.commit_id).collect();
        let mut ranked_bases = Vec::new();
        for merge_base in merge_bases {
            let commits = self.repository.list_commits(merge_base, head, MAX_COUNTED_COMMITS)?;
            let foreign_count =
                commits.iter().filter(|commit| !local_commit_ids.contains(&commit.id)).count();
            ranked_bases.push((foreign_count, commits.len(), merge_base));
        }
        Ok(ranked_bases.into_iter().min().map(|(_, _, merge_base)| merge_base))
    }

    fn build_unknown_base_error(&self, revision: &str) -> anyhow::Error {
        Exit::NoInput.error(
            format!("the base `{revision}` is not a commit in this repository"),
            self.select_hint("fetch it, or name another with `--base REF`"),
        )
    }

    fn select_hint(&self, hint: &'static str) -> &'static str {
        if self.repository.is_shallow_clone() { SHALLOW_HINT } else { hint }
    }
}

pub fn require_revision(repository: &Repository, revision: &str) -> Result<ResolvedRevision> {
    repository.resolve_revision(revision)?.ok_or_else(|| {
        Exit::NoInput
            .error(format!("`{revision}` is not a commit in this repository"), "fetch it, or name another")
    })
}

/// The branch that was checked out just before `branch_name` first was, if `HEAD` did not move then.
fn find_parent_branch<'a>(branch_name: &str, reflog: &'a [ReflogEntry]) -> Option<&'a str> {
    for [previous, entry] in reflog.array_windows() {
        if let ReflogAction::Checkout { from, to } = &entry.action
            && to == branch_name
        {
            return (previous.commit_id == entry.commit_id).then_some(from.as_str());
        }
    }
    None
}

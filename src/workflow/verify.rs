//! `cct verify`: selects the commits to compare, and has `artifact` check them.

use anyhow::Result;

use super::base::{BaseResolver, BaseSource, CandidateScope, find_default_names};
use crate::artifact::verify::{Verification, VerifyRules, verify_changeset};
use crate::changeset::{CapturedTree, Changeset, PathFilter, Target};
use crate::context::Context;
use crate::git::Repository;
use crate::git::history::Branches;

#[derive(Debug, Clone)]
pub struct VerifyOptions {
    pub base: Option<String>,
    /// The revision to verify; by default `HEAD`.
    pub head: Option<String>,
    /// Set during a push. The base is then a remote branch, since a local one may be what is pushed.
    pub push_remote: Option<String>,
    pub rules: VerifyRules,
}

pub fn verify_branch(context: &Context, options: &VerifyOptions) -> Result<Verification> {
    let repository = Repository::open(context, &context.working_directory)?;
    let mut branches = Branches::read(&repository)?;
    if options.push_remote.is_some() && options.base.is_none() {
        let mut remote_branches = branches.clone();
        remote_branches.all.retain(|branch| branch.remote().is_some());
        if !find_default_names(&remote_branches).is_empty() {
            branches = remote_branches;
        }
    }
    let mut resolver = match &options.head {
        Some(revision) => BaseResolver::for_revision(&repository, &branches, revision)?,
        None => BaseResolver::for_worktree(&repository, &branches, &[]),
    };
    resolver.merge_head = None;
    resolver.scope = CandidateScope::DefaultBranches;
    let named_base = options.base.as_ref().map(|revision| resolver.parse_named_base(revision)).transpose()?;
    let base = resolver.resolve(named_base.as_ref().map(|base| (base, BaseSource::Flag)))?;
    let head = resolver.head.unwrap_or(repository.empty_tree_id());
    let captured = CapturedTree::capture(&repository, Target::Commit(head), PathFilter::default())?;
    verify_changeset(&Changeset::new(captured, base)?, options.rules)
}

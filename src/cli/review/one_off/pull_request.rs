//! Sets a review's target and base to those of the pull request.

use anyhow::Result;

use crate::context::{Context, variables};
use crate::forge::{CiPullRequest, PullRequest};
use crate::git::Repository;
use crate::workflow::one_off::{OneOffOptions, ReviewTarget};

/// CI checks out a test merge of a pull request, whose line numbers differ from those that the forge
/// shows. If that is `HEAD` and no target was given, this selects the pull request's head instead.
pub(super) fn replace_test_merge(
    context: &Context,
    ci_pull_request: Option<&CiPullRequest>,
    options: &mut OneOffOptions,
) -> Result<()> {
    let Some(pull_request) = ci_pull_request.and_then(|ci| ci.details.as_ref()) else { return Ok(()) };
    if options.target != ReviewTarget::WorkingTree {
        return Ok(());
    }
    let repository = Repository::open(context, &context.working_directory)?;
    if is_test_merge(&repository, pull_request)? {
        tracing::debug!(head = pull_request.head_commit, "HEAD is a test merge; reviewing its second parent");
        options.target = ReviewTarget::Head(pull_request.head_commit.clone());
        set_default_base(context, &repository, pull_request, options)?;
    }
    Ok(())
}

/// Uses the pull request's base, unless the user named one or the clone does not have it.
pub(super) fn set_default_base(
    context: &Context,
    repository: &Repository,
    pull_request: &PullRequest,
    options: &mut OneOffOptions,
) -> Result<()> {
    if options.options.base.is_some() || context.env.get(variables::BASE_REF).is_some() {
        return Ok(());
    }
    let mut candidates = Vec::new();
    if is_test_merge(repository, pull_request)? {
        candidates.push("HEAD^1".to_owned());
    }
    candidates.extend(pull_request.base_commit.clone());
    // In a fork's clone `origin` can be far behind, so the branch is the last fallback.
    candidates.push(format!("origin/{}", pull_request.base_branch));
    for candidate in candidates {
        if let Some(commit) = repository.resolve_commit(&candidate)? {
            tracing::debug!(candidate, %commit, "using the pull request's base");
            options.pull_request_base = Some(commit.to_string());
            break;
        }
    }
    Ok(())
}

fn is_test_merge(repository: &Repository, pull_request: &PullRequest) -> Result<bool> {
    let second_parent = repository.resolve_commit("HEAD^2")?;
    Ok(second_parent.is_some_and(|commit| commit.as_str() == pull_request.head_commit))
}

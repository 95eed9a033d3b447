//! Finds the pull request to comment on: the CI job's, else the one that a branch has.

use super::api::{Forge, ForgeResult, abbreviate_commit};
use super::ci::{self, CiPullRequest};
use super::client::ApiClient;
use super::error::ForgeError;
use super::github::{self, GitHub};
use super::gitlab::{self, GitLab};
use super::server::{ForgeKind, Server};
use crate::context::Context;
use crate::git::{self, ObjectId, Repository};

/// The local branch and remotes of the commit under review.
pub struct LocalBranch {
    /// Without a remote's prefix. `None` if the commit was not given as a branch.
    name: Option<String>,
    commit: ObjectId,
    remote_urls: Vec<String>,
}

impl LocalBranch {
    /// `commit` is what `revision` resolves to.
    pub fn read(repository: &Repository, revision: &str, commit: ObjectId) -> anyhow::Result<Self> {
        let arguments =
            ["rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", revision];
        let ref_name = git::run_optional(repository.build_git_command().args(arguments))?.unwrap_or_default();
        let name = match ref_name.strip_prefix("refs/remotes/") {
            Some(remote_branch) => remote_branch.split_once('/').map(|(_, name)| name),
            None => ref_name.strip_prefix("refs/heads/"),
        };
        // Each line is `NAME URL (fetch)` or `NAME URL (push)`, with `url.*.insteadOf` applied.
        let remotes = git::capture_stdout_text(repository.build_git_command().args(["remote", "--verbose"]))?;
        let remote_urls = remotes.lines().filter_map(|line| line.split_whitespace().nth(1));
        Ok(Self {
            name: name.map(str::to_owned),
            commit,
            remote_urls: remote_urls.map(str::to_owned).collect(),
        })
    }
}

struct PullRequestCandidate {
    project: String,
    number: u64,
    head_commit: String,
}

pub fn locate_pull_request(
    context: &Context,
    ci_pull_request: Option<&CiPullRequest>,
    branch: &LocalBranch,
) -> ForgeResult<Box<dyn Forge>> {
    if let Some(pull_request) = ci_pull_request {
        let client = ApiClient::new(context, Server::from_env(pull_request.kind, &context.env)?)?;
        return Ok(open_forge(pull_request.kind, client, &pull_request.project, pull_request.number));
    }
    let branch_name = branch.name.as_deref().or_else(|| ci::detect_branch(&context.env));
    let mut web_hosts = Vec::new();
    let mut first_error = None;
    // A clone can have remotes on both forges, with a pull request or a token for only one.
    for kind in [ForgeKind::GitHub, ForgeKind::GitLab] {
        let server = Server::from_env(kind, &context.env)?;
        web_hosts.push(server.web_host().to_owned());
        let mut projects: Vec<String> =
            branch.remote_urls.iter().filter_map(|url| server.match_remote(url)).collect();
        projects.sort();
        projects.dedup();
        if projects.is_empty() {
            continue;
        }
        match search_server(context, server, &projects, branch_name, branch.commit.as_str()) {
            Ok(forge) => return Ok(forge),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.unwrap_or(ForgeError::NoMatchingRemote { hosts: web_hosts.join(" or ") }))
}

fn open_forge(kind: ForgeKind, client: ApiClient, project: &str, number: u64) -> Box<dyn Forge> {
    tracing::debug!(project, number, "selected the pull request");
    match kind {
        ForgeKind::GitHub => Box::new(GitHub::new(client, project, number)),
        ForgeKind::GitLab => Box::new(GitLab::new(client, project, number)),
    }
}

/// Prefers a pull request whose head is `commit`. The search by commit finds one whose branch has
/// another name in this clone.
fn search_server(
    context: &Context,
    server: Server,
    projects: &[String],
    branch_name: Option<&str>,
    commit: &str,
) -> ForgeResult<Box<dyn Forge>> {
    let kind = server.kind;
    let client = ApiClient::new(context, server)?;
    let search = PullRequestSearch { kind, client: &client, projects, commit };
    let mut candidates = Vec::new();
    if let Some(branch_name) = branch_name {
        for project in projects {
            candidates.extend(ignore_not_found_or_rejected(search.find_by_branch(project, branch_name))?);
        }
    }
    if candidates.is_empty() {
        for project in projects {
            candidates.extend(ignore_not_found_or_rejected(search.find_by_commit(project))?);
        }
    }
    let exact_match = candidates.iter().find(|candidate| candidate.head_commit == commit);
    let Some(candidate) = exact_match.or(candidates.first()) else {
        let source = match branch_name {
            Some(name) => format!("branch `{name}`"),
            None => format!("commit {}", abbreviate_commit(commit)),
        };
        return Err(ForgeError::NoPullRequest {
            description: format!("{source} in {}", projects.join(" or ")),
        });
    };
    Ok(open_forge(kind, client, &candidate.project, candidate.number))
}

/// A remote can name a fork that has been deleted.
fn ignore_not_found_or_rejected(
    result: ForgeResult<Vec<PullRequestCandidate>>,
) -> ForgeResult<Vec<PullRequestCandidate>> {
    match result {
        Err(error @ (ForgeError::NotFound { .. } | ForgeError::Rejected { .. })) => {
            tracing::debug!(%error, "the search found no pull request");
            Ok(Vec::new())
        }
        result => result,
    }
}

struct PullRequestSearch<'a> {
    kind: ForgeKind,
    client: &'a ApiClient,
    /// The projects of all remotes on this server. Each can be the source or the target.
    projects: &'a [String],
    commit: &'a str,
}

impl PullRequestSearch<'_> {
    fn find_by_branch(&self, project: &str, branch_name: &str) -> ForgeResult<Vec<PullRequestCandidate>> {
        if self.kind == ForgeKind::GitLab {
            let payloads = gitlab::find_by_branch(self.client, project, branch_name, self.commit)?;
            return Ok(convert_merge_requests(payloads));
        }
        let mut payloads = Vec::new();
        for source_project in self.projects {
            let (owner, _) = source_project.split_once('/').unwrap_or_default();
            payloads.extend(github::find_by_branch(self.client, project, owner, branch_name)?);
        }
        Ok(convert_pull_requests(project, payloads))
    }

    /// GitHub's endpoint for a commit's pull requests is not used: it can miss those from forks.
    fn find_by_commit(&self, project: &str) -> ForgeResult<Vec<PullRequestCandidate>> {
        let mut candidates = match self.kind {
            ForgeKind::GitHub => convert_pull_requests(project, github::list_recent(self.client, project)?),
            ForgeKind::GitLab => convert_merge_requests(gitlab::list_recent(self.client, project)?),
        };
        candidates.retain(|candidate| candidate.head_commit == self.commit);
        Ok(candidates)
    }
}

fn convert_pull_requests(
    project: &str,
    payloads: Vec<github::payload::PullRequestPayload>,
) -> Vec<PullRequestCandidate> {
    let mut candidates = Vec::new();
    for payload in payloads {
        // The number belongs to the base repository, which is not `project` if that is a fork.
        let project = payload.base.repository.map_or_else(|| project.to_owned(), |base| base.full_name);
        candidates.push(PullRequestCandidate {
            project,
            number: payload.number,
            head_commit: payload.head.sha,
        });
    }
    candidates
}

fn convert_merge_requests(payloads: Vec<gitlab::MergeRequestPayload>) -> Vec<PullRequestCandidate> {
    let mut candidates = Vec::new();
    for payload in payloads {
        let head_commit = payload.sha.unwrap_or_default();
        candidates.push(PullRequestCandidate {
            project: payload.project_id.to_string(),
            number: payload.iid,
            head_commit,
        });
    }
    candidates
}

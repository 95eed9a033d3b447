//! The pull request that a CI job runs for, from the job's environment and with no request.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::api::PullRequest;
use super::github::payload::PullRequestPayload;
use super::gitlab;
use super::server::ForgeKind;
use crate::context::Environment;

#[derive(Debug)]
pub struct CiPullRequest {
    pub(super) kind: ForgeKind,
    pub(super) project: String,
    pub(super) number: u64,
    /// As of the job's start. `None` if the event contains only the number, as a comment's event does.
    pub details: Option<PullRequest>,
    /// Whether it comes from a fork or from Dependabot, whose jobs receive no secrets by default.
    pub is_untrusted: bool,
}

#[derive(Deserialize)]
struct GitHubEvent {
    pull_request: Option<PullRequestPayload>,
    issue: Option<IssuePayload>,
}

#[derive(Deserialize)]
struct IssuePayload {
    number: u64,
    /// Present if the issue is a pull request.
    pull_request: Option<IgnoredAny>,
}

impl CiPullRequest {
    pub fn detect(env: &Environment) -> Option<Self> {
        Self::detect_github(env).or_else(|| Self::detect_gitlab(env))
    }

    fn detect_github(env: &Environment) -> Option<Self> {
        let project = env.get("GITHUB_REPOSITORY")?.to_owned();
        let event = match read_github_event(env.get_path("GITHUB_EVENT_PATH")?.as_path()) {
            Ok(event) => event,
            Err(error) => {
                tracing::debug!(%error, "ignoring the file in GITHUB_EVENT_PATH");
                return None;
            }
        };
        let kind = ForgeKind::GitHub;
        if let Some(payload) = event.pull_request {
            let is_fork = payload.head.repository != payload.base.repository;
            let is_untrusted = is_fork || env.get("GITHUB_ACTOR") == Some("dependabot[bot]");
            let number = payload.number;
            return Some(Self { kind, project, number, details: Some(payload.into()), is_untrusted });
        }
        let issue = event.issue.filter(|issue| issue.pull_request.is_some())?;
        Some(Self { kind, project, number: issue.number, details: None, is_untrusted: false })
    }

    fn detect_gitlab(env: &Environment) -> Option<Self> {
        let number = env.get("CI_MERGE_REQUEST_IID")?.parse().ok()?;
        let project = env.get("CI_MERGE_REQUEST_PROJECT_ID")?;
        let read_variable = |name: &str| env.get(name).unwrap_or_default().to_owned();
        // Only a merged results pipeline sets the first variable; its `CI_COMMIT_SHA` is the test merge.
        let head_commit = env.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA").or(env.get("CI_COMMIT_SHA"));
        let details = head_commit.map(|head_commit| PullRequest {
            name: gitlab::format_name(number),
            title: read_variable("CI_MERGE_REQUEST_TITLE"),
            description: read_variable("CI_MERGE_REQUEST_DESCRIPTION"),
            head_commit: head_commit.to_owned(),
            base_commit: env.get("CI_MERGE_REQUEST_DIFF_BASE_SHA").map(str::to_owned),
            base_branch: read_variable("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"),
        });
        let is_untrusted =
            env.get("CI_MERGE_REQUEST_SOURCE_PROJECT_ID").is_some_and(|source| source != project);
        Some(Self { kind: ForgeKind::GitLab, project: project.to_owned(), number, details, is_untrusted })
    }
}

fn read_github_event(path: &std::path::Path) -> anyhow::Result<GitHubEvent> {
    Ok(serde_json::from_slice(&fs_err::read(path)?)?)
}

/// The branch of a CI job that runs for a push, where `HEAD` is usually detached.
pub(super) fn detect_branch(env: &Environment) -> Option<&str> {
    let github_branch = env.get("GITHUB_REF").and_then(|name| name.strip_prefix("refs/heads/"));
    github_branch.or(env.get("CI_COMMIT_BRANCH"))
}

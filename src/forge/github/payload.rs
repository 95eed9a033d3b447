//! The fields that cct reads from GitHub's responses and from the event file of Actions.

use serde::Deserialize;

use crate::forge::api::PullRequest;

#[derive(Deserialize)]
pub struct PullRequestPayload {
    pub number: u64,
    #[serde(default)]
    title: String,
    body: Option<String>,
    pub user: Option<UserPayload>,
    pub head: BranchPayload,
    pub base: BranchPayload,
}

#[derive(Deserialize)]
pub struct BranchPayload {
    pub sha: String,
    #[serde(rename = "ref")]
    name: String,
    /// `None` after a fork has been deleted.
    #[serde(rename = "repo")]
    pub repository: Option<RepositoryPayload>,
}

#[derive(Deserialize, PartialEq)]
pub struct RepositoryPayload {
    pub full_name: String,
}

#[derive(Deserialize, Default)]
pub struct UserPayload {
    pub login: String,
    #[serde(default, rename = "type")]
    pub kind: String,
}

#[derive(Deserialize)]
pub struct FilePayload {
    pub filename: String,
    pub previous_filename: Option<String>,
    pub patch: Option<String>,
}

/// An inline comment, or a general one, which has no line.
#[derive(Deserialize)]
pub struct CommentPayload {
    pub id: u64,
    pub node_id: String,
    pub body: Option<String>,
    /// `None` after the account has been deleted.
    pub user: Option<UserPayload>,
    #[serde(default)]
    pub author_association: String,
    pub in_reply_to_id: Option<u64>,
    pub line: Option<u32>,
    pub original_line: Option<u32>,
}

impl From<PullRequestPayload> for PullRequest {
    fn from(payload: PullRequestPayload) -> Self {
        Self {
            name: format!("pull request #{}", payload.number),
            title: payload.title,
            description: payload.body.unwrap_or_default(),
            head_commit: payload.head.sha,
            base_commit: Some(payload.base.sha),
            base_branch: payload.base.name,
        }
    }
}

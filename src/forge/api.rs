//! What cct needs from a forge, in terms that GitHub and GitLab share.

use super::diff::{DiffIndex, Position};
use super::error::ForgeError;

pub type ForgeResult<T> = Result<T, ForgeError>;

#[derive(Debug, Clone, Default)]
pub struct PullRequest {
    /// The display name, such as `pull request #7`.
    pub name: String,
    pub title: String,
    pub description: String,
    pub head_commit: String,
    /// A commit of the target branch, whose merge base with `head_commit` starts the forge's diff.
    pub base_commit: Option<String>,
    pub base_branch: String,
}

impl PullRequest {
    /// The title and description as the review's request, or `None` if both are empty.
    pub fn format_request(&self) -> Option<String> {
        let request = format!("{}\n\n{}", self.title, self.description).replace("\r\n", "\n");
        let request = request.trim();
        (!request.is_empty()).then(|| request.to_owned())
    }

    /// Comments use the lines of the head, so a review of any other commit cannot be posted.
    pub fn require_head(&self, reviewed_commit: &str) -> ForgeResult<()> {
        if self.head_commit == reviewed_commit {
            return Ok(());
        }
        Err(ForgeError::HeadMismatch {
            name: self.name.clone(),
            head: abbreviate_commit(&self.head_commit).into(),
            reviewed: abbreviate_commit(reviewed_commit).into(),
        })
    }
}

#[derive(Debug, Clone)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
    /// Whether the token's account wrote it.
    pub is_own: bool,
    /// Whether a participant in the project, or the pull request's author, wrote it.
    pub is_from_participant: bool,
}

/// A comment on a line of the diff, and the replies to it.
#[derive(Debug, Clone)]
pub struct Thread {
    /// GitLab's discussion id, or on GitHub the GraphQL id of `first_comment`.
    pub id: String,
    /// The line in the head commit, or the original line if the thread is outdated.
    pub line: Option<u32>,
    pub first_comment: Comment,
    pub replies: Vec<Comment>,
}

/// Every comment of a pull request, oldest first.
#[derive(Debug, Default)]
pub struct Conversation {
    pub threads: Vec<Thread>,
    /// The comments that are attached to no line.
    pub general_comments: Vec<Comment>,
}

pub struct NewThread {
    pub position: Position,
    pub body: String,
}

/// One pull request on its server.
pub trait Forge {
    fn fetch_pull_request(&self) -> ForgeResult<PullRequest>;

    /// The lines of `head_commit` that the forge shows in its diff.
    fn fetch_diff(&self, head_commit: &str) -> ForgeResult<DiffIndex>;

    fn fetch_conversation(&self) -> ForgeResult<Conversation>;

    /// The maximum number of threads for one call of `create_threads`.
    fn max_batch_size(&self) -> usize;

    /// Sends one request. After an error the threads may exist nevertheless.
    fn create_threads(&self, head_commit: &str, threads: &[&NewThread]) -> ForgeResult<()>;

    /// Replaces the body of the thread's first comment.
    fn update_thread(&self, thread: &Thread, body: &str) -> ForgeResult<()>;

    fn set_thread_status(&self, thread: &Thread, status: ThreadStatus) -> ForgeResult<()>;

    /// `thread` must have no replies.
    fn delete_thread(&self, thread: &Thread) -> ForgeResult<()>;

    /// Sends one request. After an error the comment may exist nevertheless.
    fn create_comment(&self, body: &str) -> ForgeResult<()>;

    fn update_comment(&self, comment: &Comment, body: &str) -> ForgeResult<()>;

    fn delete_comment(&self, comment: &Comment) -> ForgeResult<()>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ThreadStatus {
    Resolved,
    Unresolved,
}

/// The first seven characters of a commit id.
pub fn abbreviate_commit(commit: &str) -> &str {
    &commit[..commit.floor_char_boundary(7)]
}

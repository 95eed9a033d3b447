//! Pull requests on GitHub and merge requests on GitLab, both called pull requests here.
//!
//! cct keeps no local state about a pull request. Each of its comments starts with a hidden marker
//! that holds the findings, and each run reconciles those comments with the new result.

mod api;
mod ci;
mod client;
mod comment;
mod diff;
mod error;
mod github;
mod gitlab;
mod history;
mod locate;
mod marker;
mod publish;
mod reconcile;
mod server;

pub use self::api::{Forge, PullRequest};
pub use self::ci::CiPullRequest;
pub use self::error::ForgeError;
pub use self::history::CommentHistory;
pub use self::locate::{LocalBranch, locate_pull_request};
pub use self::publish::publish_result;
pub use self::reconcile::ReviewedCommit;

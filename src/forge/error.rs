//! Why a pull request could not be read or commented on, and the next step.

use std::time::Duration;

#[derive(Debug, thiserror::Error)]
pub enum ForgeError {
    #[error("`{variable}` {reason}")]
    InvalidSetting { variable: &'static str, reason: &'static str },
    #[error("`{variable}` is not set")]
    MissingToken { variable: &'static str, hint: &'static str },
    #[error("no git remote is on {hosts}")]
    NoMatchingRemote { hosts: String },
    #[error("no open pull request or merge request was found for {description}")]
    NoPullRequest { description: String },
    #[error("{name} is at commit {head}, but the review is of commit {reviewed}")]
    HeadMismatch { name: String, head: String, reviewed: String },
    #[error("{url} refused the token with HTTP {status}: {message}")]
    AccessDenied { url: String, status: u16, message: String, hint: &'static str },
    #[error("{url} answered HTTP 404")]
    NotFound { url: String },
    /// The request was invalid, for example because a comment's line is not in the diff.
    #[error("{url} rejected the request with HTTP {status}: {message}")]
    Rejected { url: String, status: u16, message: String },
    #[error("{url} is rate limited for another {} s", delay.as_secs())]
    RateLimited { url: String, delay: Duration },
    /// A timeout, a lost connection or a server error. The request may have taken effect.
    #[error("{url} is unavailable: {message}")]
    Unavailable { url: String, message: String },
    #[error("{url} sent an unusable response: {message}")]
    InvalidResponse { url: String, message: String },
}

impl ForgeError {
    pub fn hint(&self) -> &'static str {
        match self {
            Self::InvalidSetting { .. } => "correct the variable, or unset it",
            Self::MissingToken { hint, .. } | Self::AccessDenied { hint, .. } => hint,
            Self::NoMatchingRemote { .. } => {
                "name your server in `GH_HOST` or `GITLAB_HOST`; cct sends a token to no other host"
            }
            Self::NoPullRequest { .. } => "push the branch and open one, then run this command again",
            Self::HeadMismatch { .. } => {
                "push or pull so that both are the same commit; in CI, the run for the newer commit comments"
            }
            Self::NotFound { .. } => "check that the token can read this repository",
            Self::Rejected { .. } | Self::InvalidResponse { .. } => {
                "check the server's address; `CCT_LOG=debug` lists each request"
            }
            Self::RateLimited { .. } | Self::Unavailable { .. } => {
                "run this command again later; it repeats no comment"
            }
        }
    }
}

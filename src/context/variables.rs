//! The names of cct's environment variables.

pub const HOME: &str = "CCT_HOME";
pub const PROFILE: &str = "CCT_PROVIDER_PROFILE";
pub const LOG: &str = "CCT_LOG";
pub const ENABLED: &str = "CCT_PEER_REVIEW_ENABLED";
/// `dual` or `single`, set by the launcher. It takes precedence over [`ENABLED`], which a host's settings can override.
pub const LAUNCH_MODE: &str = "CCT_LAUNCH_MODE";
pub const PROVIDER: &str = "CCT_PEER_PROVIDER";
pub const SCOPE: &str = "CCT_PEER_REVIEW_SCOPE";
pub const BYPASS: &str = "CCT_PEER_BYPASS";
pub const MAX_ROUNDS: &str = "CCT_REVIEW_MAX_ROUNDS";
pub const TIMEOUT: &str = "CCT_REVIEW_TIMEOUT_SEC";
pub const STALE_THRESHOLD: &str = "CCT_REVIEW_STALE_THRESHOLD";
pub const BASE_REF: &str = "CCT_REVIEW_BASE_REF";
/// Set by the launcher for an unattended run.
pub const UNATTENDED: &str = "CCT_UNATTENDED";
/// Set for a command reviewer, so that cct does not start a review inside a review.
pub const READ_ONLY: &str = "CCT_READ_ONLY";

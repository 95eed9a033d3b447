//! One review of one change. It keeps no state: the caller stores what it returns and passes it back.
//!
//! The stages are `input`, `planner` (with `bundle` and `prompt`), `panel`, `executor`, `conversation`
//! (with `tools` and `reply`), `findings` and `verdict`.

mod bundle;
mod cache;
mod code_block;
mod conversation;
mod dismissal;
mod dry_run;
mod engine;
mod executor;
mod file_class;
mod file_diff;
mod file_part;
mod finding;
mod findings;
mod grouping;
mod input;
mod instructions;
mod intent;
mod panel;
mod passed_hunks;
mod planner;
pub mod probe;
mod progress;
mod prompt;
mod prompt_text;
pub mod reply;
mod request;
mod result;
mod secret_findings;
mod task;
mod tools;
mod verdict;

pub use self::dismissal::Dismissal;
pub use self::dry_run::DryRunReport;
pub use self::engine::Review;
pub use self::finding::{Disposition, Finding, Priority, Resolution, SourceLine};
pub use self::intent::{IntentDocument, IntentKind};
pub use self::passed_hunks::PassedHunks;
pub use self::progress::{ProgressCallback, ProgressEvent};
pub use self::request::{CacheMode, Completeness, ReviewRequest};
pub use self::result::{
    Breaker, BreakerKind, Focus, Phase, RESULT_FORMAT_VERSION, ReviewResult, Reviewer, Scope, Verdict,
};
pub use self::secret_findings::is_secret_finding;

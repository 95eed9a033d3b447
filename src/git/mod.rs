//! Access to git. `docs/architecture.md` lists what is read in this process, and what through git.
//! Nothing here changes the user's index, refs or stash.

mod command;
mod database;
mod diff;
mod grep;
pub mod history;
mod memoized;
mod object;
mod object_directory;
mod partial_clone;
mod repository;
mod status;
mod tree;

pub use self::command::{
    build_isolated_git_command, capture_output, capture_stdout_text, quote_path, require_success,
    run_command, run_optional, spawn_command,
};
pub use self::database::{BLOB_PREFIX_BYTES, Blob, MAX_BLOB_BYTES};
pub use self::diff::{ChangeEntry, parse_raw_diff};
pub use self::grep::{GrepQuery, GrepSource};
pub use self::memoized::MemoizedQuery;
pub use self::object::{FileMode, FileVersion, ObjectId};
pub use self::object_directory::{ContentConversion, TemporaryObjectDirectory};
pub use self::repository::{Repository, build_unconfigured_git_command};
pub use self::status::{Status, StatusEntry, WorkingTreeState, parse_status};

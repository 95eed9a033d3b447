//! The review files under `specs/`: YAML front matter for `cct verify`, and Markdown for people.

mod conflict;
mod file;
mod front_matter;
pub mod markdown;
mod report;
pub mod summary;
pub mod verify;

pub use self::conflict::resolve_conflicts;
pub use self::file::{
    check_artifact_is_writable, is_loop_recorded, remove_artifact, remove_staged_files, write_artifact,
};
pub use self::front_matter::FrontMatter;
pub use self::report::{Conclusion, LoopRecord, LoopReport, Round};

//! The change under review: its capture, its files, the digests that a pass is bound to, and the
//! redacted views of it that reviewers read.

mod blob_store;
mod capture;
mod change;
mod classify;
mod content;
mod decode;
mod digest;
mod file_type;
mod hash_cache;
mod load;
mod matcher;
mod modification_check;
mod path_filter;
mod reader;
mod search;
mod snapshot;
mod snapshot_repository;
#[cfg(test)]
mod tests;
mod tree;
mod working_tree;

pub use self::capture::{CapturedTree, Target};
pub use self::change::{Base, BaseOverride, Changeset, OverrideContent};
pub use self::content::{ChangedFile, FileContent, OmissionReason, TextDiff};
pub use self::digest::{Digest, Digests};
pub use self::path_filter::PathFilter;
pub use self::reader::{ReadError, RepoReader};
pub use self::snapshot::Snapshot;

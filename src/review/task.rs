//! The units into which a review is divided.

use super::bundle::Bundle;
use super::file_part::FilePart;
use super::input::ReviewInput;

/// The most file text that one request holds. A larger change is split.
pub const MAX_CHANGE_BYTES: usize = 400_000;
/// The most file text in one bundle of a split change.
const MAX_BUNDLE_BYTES: usize = 128_000;

/// What one conversation with a reviewer covers.
#[derive(Clone)]
pub enum Task<'a> {
    /// Every file, and the scope of the change.
    WholeChange,
    /// Some files of a split change.
    Bundle(Bundle<'a>),
    /// The scope of a split change.
    Overview,
}

impl<'a> Task<'a> {
    pub fn is_scope_evaluated(&self) -> bool {
        !matches!(self, Self::Bundle(_))
    }

    pub fn list_parts(&self, input: &'a ReviewInput) -> Vec<FilePart<'a>> {
        match self {
            Self::WholeChange => input.files.iter().map(FilePart::from_file).collect(),
            Self::Bundle(parts) => parts.clone(),
            Self::Overview => Vec::new(),
        }
    }
}

/// The limit for a bundle's file text. It is a fixed share of `max_bytes`, so that bundle boundaries
/// do not move when the intent or the file list changes.
pub fn compute_bundle_limit(max_bytes: usize) -> usize {
    (max_bytes / 2).min(MAX_BUNDLE_BYTES)
}

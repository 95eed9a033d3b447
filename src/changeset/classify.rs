//! Deciding from a changed file's blobs whether it is sent, omitted or unsendable.

use similar::DiffOp;

use super::blob_store::BlobPair;
use super::content::{FileContent, OmissionReason, TextDiff, UnsendableReason};
use super::decode::{DecodeError, decode_text, is_source_with_nul_bytes};
use super::file_type;
use crate::git::{Blob, ChangeEntry};

/// `raw_ops` are the line operations between the undecoded blobs, if they are known.
pub(super) fn classify_content(
    entry: &ChangeEntry,
    blobs: &BlobPair,
    raw_ops: Option<Vec<DiffOp>>,
) -> FileContent {
    let (Some(old_blob), Some(new_blob)) = (&blobs.old, &blobs.new) else {
        return FileContent::Unsendable(UnsendableReason::ContentUnavailable);
    };
    let old_text = decode_text(entry.old_path(), old_blob);
    let new_text = decode_text(&entry.path, new_blob);
    if entry.old_id() == entry.new_id() {
        // Content that was omitted as data must not become source through a rename.
        let is_renamed_to_source =
            file_type::has_source_name(&entry.path) && !file_type::has_source_name(entry.old_path());
        if !is_renamed_to_source || old_text.is_ok() {
            return FileContent::Text(TextDiff::default());
        }
    }
    if entry.new.is_none() && old_text.is_err() {
        return FileContent::Omitted(OmissionReason::DeletedNonText);
    }
    let new_text = match new_text {
        Ok(new_text) => new_text,
        Err(error) => return classify_undecodable_content(&entry.path, new_blob, error),
    };
    let old_text = old_text.unwrap_or_default();
    let is_verbatim = old_text.as_bytes() == old_blob.bytes && new_text.as_bytes() == new_blob.bytes;
    FileContent::Text(match raw_ops {
        Some(ops) if is_verbatim => TextDiff { old: old_text, new: new_text, ops },
        _ => TextDiff::new(old_text, new_text),
    })
}

fn classify_undecodable_content(path: &str, blob: &Blob, error: DecodeError) -> FileContent {
    match error {
        DecodeError::Binary if is_source_with_nul_bytes(path, &blob.bytes) => {
            FileContent::Unsendable(UnsendableReason::NulBytes)
        }
        DecodeError::Binary => FileContent::Omitted(OmissionReason::Binary),
        _ if file_type::has_binary_extension(path) => FileContent::Omitted(OmissionReason::Binary),
        DecodeError::LfsPointer if file_type::has_source_name(path) => {
            FileContent::Unsendable(UnsendableReason::LfsSource)
        }
        DecodeError::LfsPointer => FileContent::Omitted(OmissionReason::LfsData),
        DecodeError::TooLarge => FileContent::Unsendable(UnsendableReason::TooLarge),
        DecodeError::LineTooLong => FileContent::Unsendable(UnsendableReason::LineTooLong),
    }
}

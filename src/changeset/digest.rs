//! What a pass is bound to.
//!
//! While a file's base version is the same, only identical content matches. After a rebase has changed
//! the file around the work, the same hunks match, each with three lines of context and no line numbers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use similar::{DiffOp, DiffTag};

use super::blob_store::BlobPair;
use super::content::{diff_lines, split_lines};
use crate::git::{Blob, ChangeEntry, FileMode, ObjectId};
use crate::text::Hasher;

const CONTEXT_LINE_COUNT: usize = 3;
const ABSENT_FIELD: &str = "-";

/// The digest of each changed file, by path.
pub type Digests = BTreeMap<String, Digest>;

/// Stored as one line: `MODE OLD NEW HUNKS [FROM]`, with `-` for an absent value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest {
    pub new_mode: Option<FileMode>,
    pub old_id: Option<ObjectId>,
    pub new_id: Option<ObjectId>,
    pub(super) hunk_hash: String,
    pub renamed_from: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("invalid digest: expected `MODE OLD NEW HUNKS [FROM]`")]
pub struct InvalidDigest;

impl Digest {
    pub(super) fn new(entry: &ChangeEntry, hunk_hash: String) -> Self {
        Self {
            new_mode: entry.new.map(|version| version.mode),
            old_id: entry.old_id(),
            new_id: entry.new_id(),
            hunk_hash,
            renamed_from: entry.renamed_from.clone(),
        }
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        let mode = digest.new_mode.map_or(ABSENT_FIELD, FileMode::as_str);
        let old_id = digest.old_id.as_ref().map_or(ABSENT_FIELD, ObjectId::as_str);
        let new_id = digest.new_id.as_ref().map_or(ABSENT_FIELD, ObjectId::as_str);
        let line = format!("{mode} {old_id} {new_id} {}", digest.hunk_hash);
        match digest.renamed_from {
            Some(old_path) => format!("{line} {old_path}"),
            None => line,
        }
    }
}

impl TryFrom<String> for Digest {
    type Error = InvalidDigest;

    fn try_from(line: String) -> Result<Self, InvalidDigest> {
        let mut fields = line.splitn(5, ' ');
        let new_mode = parse_optional_field(fields.next())?;
        let old_id = parse_optional_field(fields.next())?;
        let new_id = parse_optional_field(fields.next())?;
        let hunk_hash = fields.next().ok_or(InvalidDigest)?.to_owned();
        if hunk_hash.is_empty() || !hunk_hash.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(InvalidDigest);
        }
        let renamed_from = fields.next().map(str::to_owned);
        Ok(Self { new_mode, old_id, new_id, hunk_hash, renamed_from })
    }
}

fn parse_optional_field<T: std::str::FromStr>(field: Option<&str>) -> Result<Option<T>, InvalidDigest> {
    match field.ok_or(InvalidDigest)? {
        ABSENT_FIELD => Ok(None),
        value => value.parse().map(Some).map_err(|_| InvalidDigest),
    }
}

/// The hunk hash of a file that is not diffed.
pub(super) fn hash_ids(old_id: Option<ObjectId>, new_id: Option<ObjectId>) -> String {
    let mut hasher = Hasher::default();
    add_ids(&mut hasher, old_id, new_id);
    hasher.finish()
}

fn add_ids(hasher: &mut Hasher, old_id: Option<ObjectId>, new_id: Option<ObjectId>) {
    hasher.update(old_id.as_ref().map_or("", ObjectId::as_str));
    hasher.update(new_id.as_ref().map_or("", ObjectId::as_str));
}

/// Returns the hunk hash of `entry`, and the line operations if its new side is text.
///
/// Artifacts and loop state store this hash, so its definition must not change.
pub(super) fn hash_hunks(entry: &ChangeEntry, blobs: &BlobPair) -> (String, Option<Vec<DiffOp>>) {
    let old_text = select_text(blobs.old.as_ref());
    let new_text = select_text(blobs.new.as_ref());
    let mut hasher = Hasher::default();
    if old_text.is_none() || new_text.is_none() {
        add_ids(&mut hasher, entry.old_id(), entry.new_id());
    }
    let Some(new_text) = new_text else {
        return (hasher.finish(), None);
    };
    let old_lines = split_lines(old_text.unwrap_or_default());
    let new_lines = split_lines(new_text);
    let ops = diff_lines(&old_lines, &new_lines);
    for hunk in similar::group_diff_ops(ops.clone(), CONTEXT_LINE_COUNT) {
        hasher.update("@");
        for (tag, old_range, new_range) in hunk.iter().map(DiffOp::as_tag_tuple) {
            hasher.update(if tag == DiffTag::Equal { "=" } else { "!" });
            hasher.update(old_lines[old_range].concat());
            hasher.update(new_lines[new_range].concat());
        }
    }
    (hasher.finish(), Some(ops))
}

fn select_text(blob: Option<&Blob>) -> Option<&[u8]> {
    let bytes = blob.filter(|blob| blob.is_complete())?.bytes.as_slice();
    memchr::memchr(0, bytes).is_none().then_some(bytes)
}

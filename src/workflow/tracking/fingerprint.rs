//! A compact record of the lines that some work added, by which it is recognised elsewhere.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::changeset::CapturedTree;
use crate::git::{ChangeEntry, FileVersion, ObjectId};
use crate::text;

/// Further files, and larger ones, are recognised by their blob id alone.
const MAX_FILES_WITH_LINES: usize = 100;
const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_LINES_PER_FILE: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Overlap {
    None,
    /// The entry adds at least one recorded line.
    Partial,
    /// The entry has the recorded content, or adds at least half of the recorded lines.
    Substantial,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct FileFingerprint {
    /// `None` for a deleted file.
    blob_id: Option<ObjectId>,
    /// Hashes of the longest added lines.
    line_hashes: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ContentFingerprint(BTreeMap<String, FileFingerprint>);

impl ContentFingerprint {
    /// Records files by blob id alone.
    pub fn from_blob_ids(blob_ids: impl IntoIterator<Item = (String, Option<ObjectId>)>) -> Self {
        let files = blob_ids
            .into_iter()
            .map(|(path, blob_id)| (path, FileFingerprint { blob_id, line_hashes: Vec::new() }));
        Self(files.collect())
    }

    /// Adds `entries`. A file whose blob is already recorded is not read again.
    pub fn update(&mut self, entries: &[ChangeEntry], captured: &CapturedTree) -> Result<()> {
        let mut new_entries: Vec<&ChangeEntry> = entries.iter().collect();
        new_entries
            .retain(|entry| self.0.get(&entry.path).is_none_or(|known| known.blob_id != entry.new_id()));
        let should_read = |index: usize, entry: &ChangeEntry| {
            index < MAX_FILES_WITH_LINES && is_small_file(captured, &entry.path)
        };
        let mut read_entries = Vec::new();
        for (index, entry) in new_entries.into_iter().enumerate() {
            self.0.insert(
                entry.path.clone(),
                FileFingerprint { blob_id: entry.new_id(), line_hashes: Vec::new() },
            );
            if should_read(index, entry) {
                read_entries.push(entry);
            }
        }
        for entry in read_entries {
            let line_hashes = hash_added_lines(entry, captured, MAX_LINES_PER_FILE)?;
            self.0.insert(entry.path.clone(), FileFingerprint { blob_id: entry.new_id(), line_hashes });
        }
        Ok(())
    }

    /// Like [`Self::update`], but also drops every other file.
    pub fn replace(&mut self, entries: &[ChangeEntry], captured: &CapturedTree) -> Result<()> {
        let paths: HashSet<&String> = entries.iter().map(|entry| &entry.path).collect();
        self.0.retain(|path, _| paths.contains(path));
        self.update(entries, captured)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains_path(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    pub fn measure_overlap(&self, entry: &ChangeEntry, captured: &CapturedTree) -> Result<Overlap> {
        let old_path_fingerprint = || self.0.get(entry.renamed_from.as_ref()?);
        let Some(fingerprint) = self.0.get(&entry.path).or_else(old_path_fingerprint) else {
            return Ok(Overlap::None);
        };
        if fingerprint.blob_id == entry.new_id() {
            return Ok(Overlap::Substantial);
        }
        if fingerprint.line_hashes.is_empty() {
            return Ok(Overlap::None);
        }
        let added_hashes: HashSet<String> =
            hash_added_lines(entry, captured, usize::MAX)?.into_iter().collect();
        let shared_count = fingerprint.line_hashes.iter().filter(|hash| added_hashes.contains(*hash)).count();
        Ok(match shared_count {
            0 => Overlap::None,
            _ if shared_count * 2 >= fingerprint.line_hashes.len() => Overlap::Substantial,
            _ => Overlap::Partial,
        })
    }
}

/// A large file is seldom source, and reading it would slow down a hook.
fn is_small_file(captured: &CapturedTree, path: &str) -> bool {
    captured.repository().root.join(path).metadata().map_or(true, |metadata| metadata.len() <= MAX_FILE_BYTES)
}

/// The bytes of `version`: empty if it is absent, and `None` if it is not text that cct holds in memory.
pub fn read_text_version(captured: &CapturedTree, version: Option<FileVersion>) -> Result<Option<Vec<u8>>> {
    let Some(version) = version else { return Ok(Some(Vec::new())) };
    if !version.mode.is_file() {
        return Ok(None);
    }
    Ok(captured.read_blob(version.id)?.filter(|bytes| !bytes.contains(&0)))
}

/// Hashes the `max_count` longest lines that only the new version has. A removed line counts as
/// well, so that a pure deletion of lines is recognised.
fn hash_added_lines(entry: &ChangeEntry, captured: &CapturedTree, max_count: usize) -> Result<Vec<String>> {
    let old_bytes = read_text_version(captured, entry.old)?.unwrap_or_default();
    let new_bytes = read_text_version(captured, entry.new)?.unwrap_or_default();
    let old_lines = collect_significant_lines(&old_bytes);
    let new_lines = collect_significant_lines(&new_bytes);
    let mut changed_lines: Vec<(&str, &[u8])> = Vec::new();
    changed_lines.extend(new_lines.difference(&old_lines).map(|line| ("+", *line)));
    changed_lines.extend(old_lines.difference(&new_lines).map(|line| ("-", *line)));
    changed_lines.sort_unstable_by_key(|&(sign, line)| (sign, std::cmp::Reverse(line.len()), line));
    changed_lines.truncate(max_count);
    let hash_line =
        |(sign, line)| text::Hasher::default().update(sign).update(line).finish()[..10].to_owned();
    Ok(changed_lines.into_iter().map(hash_line).collect())
}

fn collect_significant_lines(bytes: &[u8]) -> HashSet<&[u8]> {
    let lines = bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    lines.filter(|line| line.iter().any(u8::is_ascii_alphanumeric)).collect()
}

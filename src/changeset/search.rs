//! Searching the redacted tree.
//!
//! Redacting every file for every search would be slow, so `git grep` first selects the files that
//! contain a literal which every match must contain. It reads unredacted bytes, yet the result cannot
//! depend on a secret: a match counts only if it lies outside every mask, and then its literal is in
//! the file whatever the masked values are. For the same reason a match must lie outside the text that
//! decoding inserts, and a file whose clean filter makes it differ from its blob is always searched.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::literal::{ExtractKind, Extractor};
use regex_syntax::hir::{Hir, HirKind};

use super::capture::Target;
use super::path_filter::PathFilter;
use super::reader::{ReadError, RepoReader, normalize_argument};
use crate::git::{GrepQuery, GrepSource, ObjectId};
use crate::platform::parallel;
use crate::secrets::MASK;
use crate::text;

const MAX_PATTERN_BYTES: usize = 2000;
const MAX_COMPILED_REGEX_BYTES: usize = 4 << 20;
/// Git searches for each literal in turn, so more of them would cost more than they save.
const MAX_LITERAL_COUNT: usize = 32;
/// One byte would also select UTF-16 files, by bytes that can belong to a secret.
const MIN_LITERAL_BYTES: usize = 2;
/// How many files git reads ahead. The search stops between batches once it has enough matches.
const BATCH_FILE_COUNT: usize = 64;

/// Text that is not in the blob: a mask, an escaped byte, or a notebook's image placeholder.
static INSERTED_TEXT_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = format!(r"{}|\\x[89a-f][0-9a-f]|\[image of [^\]]*\]", regex::escape(MASK));
    Regex::new(&pattern).expect("the pattern is valid")
});

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SearchMatch {
    pub path: String,
    /// Counted from 1.
    pub line_number: usize,
    /// The whole redacted line, without its terminator.
    pub line: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SearchResult {
    /// Sorted by path and line number.
    pub matches: Vec<SearchMatch>,
    /// Whether more lines match.
    pub is_truncated: bool,
}

impl RepoReader<'_> {
    /// Finds the lines that match the regular expression `pattern` in the readable files at or below
    /// `path`, which may be a glob. `""` is the root.
    pub fn search(
        &self,
        pattern: &str,
        path: &str,
        max_match_count: usize,
    ) -> Result<SearchResult, ReadError> {
        let regex = compile_pattern(pattern)?;
        let path = normalize_argument(path)?;
        let (filter, matching_paths) =
            parallel::join(|| self.build_path_filter(&path), || self.run_prefilter(pattern, &path));
        let filter = filter?;
        let candidates = self.list_candidates(&filter, matching_paths?.as_ref())?;
        let mut result = SearchResult::default();
        for batch in candidates.chunks(BATCH_FILE_COUNT) {
            let uncached_files = batch.iter().filter(|(path, _)| !self.is_cached(path));
            self.changeset
                .captured
                .store
                .prefetch_blobs(&uncached_files.map(|(_, id)| *id).collect::<Vec<_>>())?;
            for (path, id) in batch {
                let text = match self.read_redacted_text(path, *id) {
                    Ok(text) => text,
                    Err(error @ ReadError::Git(_)) => return Err(error),
                    Err(_) => continue,
                };
                for (index, line) in
                    text.lines().enumerate().filter(|(_, line)| matches_outside_masks(&regex, line))
                {
                    if result.matches.len() == max_match_count {
                        result.is_truncated = true;
                        return Ok(result);
                    }
                    let path = self.redactor.redact(path);
                    result.matches.push(SearchMatch { path, line_number: index + 1, line: line.to_owned() });
                }
            }
        }
        Ok(result)
    }

    /// Returns the committed files that can match, or `None` if any file can.
    fn run_prefilter(&self, pattern: &str, path: &str) -> anyhow::Result<Option<HashSet<String>>> {
        let Some(query) = build_grep_query(pattern) else {
            return Ok(None);
        };
        let captured = &self.changeset.captured;
        let repository = captured.repository();
        let has_sparse_checkout_file = repository.git_dir.join("info/sparse-checkout").exists();
        let source = if captured.target == Target::WorkingTree && !has_sparse_checkout_file {
            GrepSource::WorkingTree
        } else {
            GrepSource::Commit(captured.head())
        };
        let directory = if path.contains(['*', '?', '[', '{', '\\', '\0']) { "" } else { path };
        repository.list_matching_files(source, &query, directory).map(Some)
    }

    fn list_candidates(
        &self,
        filter: &PathFilter,
        matching_paths: Option<&HashSet<String>>,
    ) -> anyhow::Result<Vec<(&str, ObjectId)>> {
        let listing = self.load_listing()?;
        let uncommitted_files = &self.changeset.captured.tree.overrides;
        let mut candidates = Vec::new();
        for (path, &version) in &listing.files {
            let can_match = matching_paths.is_none_or(|paths| paths.contains(path))
                || uncommitted_files.contains_key(path)
                || listing.filtered_paths.contains(Path::new(path));
            if can_match
                && filter.matches(path)
                && !listing.missing_blobs.contains(&version.id)
                && self.check_access(path, version).is_ok()
            {
                candidates.push((path.as_str(), version.id));
            }
        }
        Ok(candidates)
    }
}

fn compile_pattern(pattern: &str) -> Result<Regex, ReadError> {
    if pattern.is_empty() || pattern.len() > MAX_PATTERN_BYTES {
        return Err(ReadError::InvalidPattern(format!(
            "its length must be from 1 to {MAX_PATTERN_BYTES} bytes"
        )));
    }
    let regex = RegexBuilder::new(pattern).size_limit(MAX_COMPILED_REGEX_BYTES).build();
    regex.map_err(|error| ReadError::InvalidPattern(text::to_single_line(&error.to_string())))
}

/// Whether `regex` matches a part of `line` that overlaps no mask.
fn matches_outside_masks(regex: &Regex, line: &str) -> bool {
    if !regex.is_match(line) {
        return false;
    }
    // Matching each segment alone keeps a greedy repetition from extending into a mask.
    let mut unmasked_ranges =
        INSERTED_TEXT_PATTERN.split(line).filter_map(|segment| line.substr_range(segment));
    unmasked_ranges.any(|range| regex.is_match_at(&line[..range.end], range.start))
}

/// Finds a small set of literals of which every match of `pattern` contains one.
fn build_grep_query(pattern: &str) -> Option<GrepQuery> {
    let literals = find_required_literals(&regex_syntax::parse(pattern).ok()?)?;
    let lowercase_literals: BTreeSet<Vec<u8>> =
        literals.iter().map(|literal| literal.to_ascii_lowercase()).collect();
    if lowercase_literals.len() > MAX_LITERAL_COUNT {
        return None;
    }
    let is_ascii_case_insensitive = lowercase_literals.len() < literals.len();
    let literals = if is_ascii_case_insensitive { lowercase_literals } else { literals };
    Some(GrepQuery { literals: literals.into_iter().collect(), is_ascii_case_insensitive })
}

/// Returns the most selective set: the one whose shortest literal is longest.
fn find_required_literals(expression: &Hir) -> Option<BTreeSet<Vec<u8>>> {
    let mut literal_sets = Vec::new();
    match expression.kind() {
        HirKind::Alternation(branches) => {
            let branch_sets: Option<Vec<_>> = branches.iter().map(find_required_literals).collect();
            literal_sets.extend(branch_sets.map(|sets| sets.into_iter().flatten().collect()));
        }
        HirKind::Concat(parts) => literal_sets.extend(parts.iter().filter_map(find_required_literals)),
        HirKind::Capture(capture) => literal_sets.extend(find_required_literals(&capture.sub)),
        _ => {}
    }
    literal_sets.extend(extract_prefixes(expression));
    literal_sets.into_iter().max_by_key(|literals: &BTreeSet<Vec<u8>>| {
        (literals.iter().map(Vec::len).min(), std::cmp::Reverse(literals.len()))
    })
}

fn extract_prefixes(expression: &Hir) -> Option<BTreeSet<Vec<u8>>> {
    let prefix_sequence = Extractor::new().kind(ExtractKind::Prefix).limit_class(4).extract(expression);
    let prefixes: BTreeSet<Vec<u8>> =
        prefix_sequence.literals()?.iter().map(|literal| literal.as_bytes().to_vec()).collect();
    let is_valid = |prefix: &Vec<u8>| {
        prefix.len() >= MIN_LITERAL_BYTES && !prefix.iter().any(|byte| b"\0\r\n".contains(byte))
    };
    (!prefixes.is_empty() && prefixes.iter().all(is_valid)).then_some(prefixes)
}

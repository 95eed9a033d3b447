//! The redactor: the known values, and the replacement of what the detectors find.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};

use super::candidate::{self, Candidate, Severity};
use super::file_type::{FileType, Syntax, is_credential_file};
use super::known_values::{self, KnownValueMatcher, KnownValues};
use super::project;
use super::token_rules::TOKEN_RULES;
use super::urls::URL_KEYWORD;
use super::{credential_files, location, names, scanner};
use crate::context::Context;
use crate::text::Hasher;

/// The text that replaces every secret.
pub const MASK: &str = "[REDACTED]";

/// One secret in a file.
#[derive(Clone, PartialEq, Eq)]
pub struct SecretMatch {
    /// The 1-based number of the line on which the value starts.
    pub line: u32,
    /// The line on which it ends.
    pub last_line: u32,
    pub kind: &'static str,
    pub severity: Severity,
    /// An unsalted hash of the value. A weak password can be recovered from it, so it is never stored.
    pub fingerprint: String,
}

pub struct RedactedFile<'a> {
    /// Has the same lines as the original, and is borrowed if nothing was replaced.
    pub text: Cow<'a, str>,
    /// Sorted by position.
    pub matches: Vec<SecretMatch>,
}

type ProjectValues = LazyLock<KnownValues, Box<dyn FnOnce() -> KnownValues + Send>>;

/// Replaces secrets by their format, by their context, and by their value once it is known.
#[derive(Default, Clone)]
pub struct Redactor {
    known_values: KnownValues,
    project_values: Option<Arc<ProjectValues>>,
    /// Built from both sets at the first redaction.
    known_value_matcher: OnceLock<KnownValueMatcher>,
}

impl Redactor {
    /// Registers a value that is certainly a secret, such as a provider's key.
    pub fn register_secret_value(&mut self, value: &str) {
        known_values::insert_value(&mut self.known_values, value, Severity::Live);
        self.known_value_matcher.take();
    }

    /// Registers an environment variable if its name and value indicate a secret, or the password of its URL.
    pub fn register_variable_secret(&mut self, name: &str, value: &str) {
        if value.contains(URL_KEYWORD) && value.contains('@') {
            collect_values(&mut self.known_values, "", value);
        } else if let Some(class) = names::classify_name(name)
            && let Some(severity) = credential_files::classify_variable(class, value)
            && known_values::is_distinctive(value, severity)
        {
            known_values::insert_value(&mut self.known_values, value, severity);
        }
        self.known_value_matcher.take();
    }

    /// Registers the secrets of `text` if `path` is a credential file, since code or a reply may repeat them.
    pub fn register_file_secrets(&mut self, path: &str, text: &str) {
        if is_credential_file(path) {
            collect_values(&mut self.known_values, path, text);
            self.known_value_matcher.take();
        }
    }

    /// Registers the secrets of the credential files below `root`, ignored ones included.
    ///
    /// The directories are read on another thread, and the first redaction waits for the result.
    pub fn register_project_secrets(&mut self, context: &Context, root: &Path) {
        let root = root.to_owned();
        let cache_directory = context.directories.cache.clone();
        let started_at = context.clock.now();
        let project_values: Arc<ProjectValues> = Arc::new(LazyLock::new(Box::new(move || {
            let mut known_values = KnownValues::new();
            for file in project::read_project_credential_files(&root, &cache_directory, started_at) {
                tracing::debug!(path = file.path, "registering the values of a credential file");
                collect_values(&mut known_values, &file.path, &file.text);
            }
            known_values
        })));
        self.project_values = Some(Arc::clone(&project_values));
        self.known_value_matcher.take();
        std::thread::spawn(move || {
            LazyLock::force(&project_values);
            scanner::build_search_tables();
        });
    }

    /// A hash that changes if this redactor could produce another result: with the known values or the rules.
    pub fn compute_fingerprint(&self) -> String {
        let mut hasher = Hasher::default();
        hasher.update(env!("CARGO_PKG_VERSION"));
        for rule in TOKEN_RULES {
            hasher.update(rule.prefixes.join(" ")).update(rule.body_pattern);
        }
        for value in self.get_known_value_matcher().known_values.keys() {
            hasher.update(value);
        }
        hasher.finish()
    }

    /// Redacts text that is not a file, such as a prompt, a reply or an error message.
    pub fn redact(&self, text: &str) -> String {
        self.redact_file("", text).text.into_owned()
    }

    /// Redacts the whole content of a file. A part of it may lack the context that reveals a secret.
    pub fn redact_file<'a>(&self, path: &str, text: &'a str) -> RedactedFile<'a> {
        let file_type = FileType::from_path(path);
        let mut candidates = scanner::scan_text(path, text, file_type.syntax);
        candidates.extend(self.get_known_value_matcher().find_known_values(text, file_type.syntax));
        if candidates.is_empty() {
            return RedactedFile { text: Cow::Borrowed(text), matches: Vec::new() };
        }
        location::limit_severity(&mut candidates, path, text, file_type);
        let ranges = candidates.iter().flat_map(|candidate| candidate.ranges.clone()).collect();
        let matches = build_matches(text, &candidate::remove_overlaps(candidates));
        RedactedFile { text: Cow::Owned(replace_ranges(text, ranges)), matches }
    }

    fn get_known_value_matcher(&self) -> &KnownValueMatcher {
        self.known_value_matcher.get_or_init(|| {
            let mut known_values = self.known_values.clone();
            if let Some(project_values) = &self.project_values {
                for (value, severity) in LazyLock::force(project_values) {
                    known_values::insert_value(&mut known_values, value, *severity);
                }
            }
            KnownValueMatcher::new(known_values)
        })
    }
}

/// Adds the secrets of `text` whose copies can be replaced safely to `known_values`.
fn collect_values(known_values: &mut KnownValues, path: &str, text: &str) {
    let file_type = FileType::from_path(path);
    let syntax = if path.is_empty() { Syntax::Text } else { Syntax::Credentials };
    let mut candidates = scanner::scan_text(path, text, syntax);
    location::limit_severity(&mut candidates, path, text, file_type);
    for candidate in candidate::remove_overlaps(candidates) {
        let value = candidate::join_ranges(text, &candidate.ranges);
        if known_values::is_distinctive(&value, candidate.severity) {
            known_values::insert_value(known_values, &value, candidate.severity);
        }
    }
}

/// `candidates` are sorted and do not overlap.
fn build_matches(text: &str, candidates: &[Candidate]) -> Vec<SecretMatch> {
    let mut line_number = 1_u32;
    let mut counted_offset = 0;
    let mut advance_line_number_to = |offset: usize| {
        let line_break_count = memchr::memchr_iter(b'\n', &text.as_bytes()[counted_offset..offset]).count();
        line_number = line_number.saturating_add(u32::try_from(line_break_count).unwrap_or(u32::MAX));
        counted_offset = offset;
        line_number
    };
    let mut matches = Vec::new();
    for candidate in candidates {
        matches.push(SecretMatch {
            line: advance_line_number_to(candidate.start()),
            last_line: advance_line_number_to(candidate.end()),
            kind: candidate.kind,
            severity: candidate.severity,
            fingerprint: Hasher::default().update(candidate::join_ranges(text, &candidate.ranges)).finish(),
        });
    }
    matches
}

/// Replaces each group of overlapping `ranges` by one [`MASK`].
fn replace_ranges(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_by_key(|range| range.start);
    let mut redacted_text = String::with_capacity(text.len());
    let mut copied_offset = 0;
    for range in ranges {
        if range.start >= copied_offset {
            redacted_text.push_str(&text[copied_offset..range.start]);
            redacted_text.push_str(MASK);
        }
        copied_offset = copied_offset.max(range.end);
    }
    redacted_text.push_str(&text[copied_offset..]);
    redacted_text
}

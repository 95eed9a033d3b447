//! Finds copies of secrets whose values are known from the environment, the profile or a credential file.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use aho_corasick::{AhoCorasick, MatchKind};

use super::candidate::{Candidate, Severity};
use super::file_type::Syntax;
use super::values;

const KNOWN_SECRET_KIND: &str = "copy of a known secret";

/// Shorter values occur by chance in ordinary text. The upper limit keeps the search linear.
const VALUE_LENGTH_RANGE: RangeInclusive<usize> = 8..=4096;
/// Shorter words are usually the name of a product, such as `postgres`.
const MIN_WORD_SECRET_LENGTH: usize = 12;

/// Each known value, with the severity of a copy of it.
pub type KnownValues = BTreeMap<String, Severity>;

pub fn insert_value(known_values: &mut KnownValues, value: &str, severity: Severity) {
    // A copy must not span lines, so a multi-line value is known line by line.
    for line in value.lines().map(str::trim).filter(|line| VALUE_LENGTH_RANGE.contains(&line.len())) {
        let severity = if values::is_random(line) { severity } else { severity.min(Severity::Possible) };
        let entry = known_values.entry(line.to_owned()).or_insert(severity);
        *entry = severity.max(*entry);
    }
}

/// Whether replacing every copy of `value` is unlikely to hide an identifier, a setting or a command.
pub fn is_distinctive(value: &str, severity: Severity) -> bool {
    if values::is_random(value) {
        return true;
    }
    let has_code_syntax = value.contains(['(', ';', '|', '/', '=']);
    let is_password = values::is_password_like(value) || value.len() >= MIN_WORD_SECRET_LENGTH;
    severity >= Severity::Possible && is_password && !has_code_syntax
}

#[derive(Clone)]
pub struct KnownValueMatcher {
    pub known_values: KnownValues,
    /// `None` if there are no values.
    automaton: Option<AhoCorasick>,
}

impl KnownValueMatcher {
    pub fn new(known_values: KnownValues) -> Self {
        let automaton = (!known_values.is_empty()).then(|| {
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .kind(Some(aho_corasick::AhoCorasickKind::NoncontiguousNFA))
                .build(known_values.keys())
                .expect("the known values are far below the automaton's limit of 2 GiB")
        });
        Self { known_values, automaton }
    }

    pub fn find_known_values(&self, text: &str, syntax: Syntax) -> Vec<Candidate> {
        let Some(automaton) = &self.automaton else { return Vec::new() };
        let mut candidates = Vec::new();
        for copy in automaton.find_iter(text) {
            let value = &text[copy.range()];
            if !is_used_as_identifier(text, &copy.range(), syntax) {
                candidates.push(Candidate::from_context(
                    copy.range(),
                    KNOWN_SECRET_KIND,
                    self.known_values[value],
                ));
            }
        }
        candidates
    }
}

/// Whether a password made of words is, at `range`, a name in code or a part of a longer word.
fn is_used_as_identifier(text: &str, range: &Range<usize>, syntax: Syntax) -> bool {
    let value = &text[range.clone()];
    if !values::is_identifier(value) || !values::is_words_and_numbers(value) {
        return false;
    }
    let text_before = &text[..range.start];
    let text_after = &text[range.end..];
    let is_identifier_character = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let is_inside_word =
        text_before.ends_with(is_identifier_character) || text_after.starts_with(is_identifier_character);
    let is_in_string =
        text_before.ends_with(['"', '\'', '`']) || text_after.starts_with(['"', '\'', '`', '@', '\\']);
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    !has_digit && !is_in_string && (is_inside_word || syntax == Syntax::Code)
}

//! Finds the secret values of `.env` and other files that exist to hold credentials.
//!
//! The threshold is lower than in code: any value under a secret name is redacted, and so is any opaque
//! value under another name. Non-secret settings and commands stay visible.

use std::ops::Range;

use super::candidate::{Candidate, Severity};
use super::named_values::{classify_random_value, describe_class, is_public_key};
use super::names::{self, NameClass};
use super::{literals, values};
use crate::text::BOM;

const OPAQUE_KIND: &str = "value in a credential file";

/// A quoted value that continues on later lines.
#[derive(Clone, Copy)]
struct OpenQuote {
    quote: char,
    class: Option<NameClass>,
}

pub fn find_credential_values(path: &str, text: &str) -> Vec<Candidate> {
    let mut collector =
        ValueCollector { text, is_shell_script: path.contains(".envrc"), candidates: Vec::new() };
    let mut open_quote: Option<OpenQuote> = None;
    for line in text.trim_prefix(BOM).lines() {
        let line = line.trim();
        if path.ends_with(".pgpass") && !line.starts_with('#') {
            collector.add_value(Some(NameClass::Password), line.splitn(5, ':').nth(4).unwrap_or_default());
        } else if path.ends_with("netrc") {
            collector.add_netrc_passwords(line);
        } else if let Some(OpenQuote { quote, class }) = open_quote {
            collector.add_nested_line(class, line);
            if line.ends_with(quote) {
                open_quote = None;
            }
        } else {
            open_quote = collector.add_line(line);
        }
    }
    collector.candidates
}

/// Classifies the whole `value` of a variable with a secret name. Returns `None` if it is no secret.
pub fn classify_variable(class: NameClass, value: &str) -> Option<Severity> {
    if values::is_reference(value) || is_public_key(value) || value.starts_with('`') {
        return None;
    }
    if values::is_random(value) {
        // Here a bare `KEY` is a credential, not an index.
        return classify_random_value(class.max(NameClass::Credential), value);
    }
    let is_setting =
        value.len() < 4 || ["true", "false", "none", "null"].contains(&&*value.to_ascii_lowercase());
    if is_setting || values::is_placeholder(value) {
        return None;
    }
    match class {
        NameClass::Ambiguous if values::is_words_and_numbers(value) => None,
        NameClass::Password if value.len() >= 8 && values::is_password_like(value) => Some(Severity::Live),
        _ => Some(Severity::Possible),
    }
}

struct ValueCollector<'a> {
    text: &'a str,
    is_shell_script: bool,
    candidates: Vec<Candidate>,
}

impl ValueCollector<'_> {
    /// Adds the secrets of one line, which may be commented out. Returns its quote if that stays open.
    fn add_line(&mut self, line: &str) -> Option<OpenQuote> {
        let Some((name, raw_value)) = split_assignment(line) else {
            if !line.starts_with(['#', ';', '[']) {
                self.add_opaque_words(line);
            }
            return None;
        };
        let class = names::classify_name(name);
        let Some(literal) = literals::read_literal(raw_value, 0) else {
            let (value, remainder) = raw_value.split_at(self.measure_unquoted_value(raw_value));
            self.add_value(class, value.trim_end());
            self.add_opaque_words(remainder);
            return None;
        };
        let quote = raw_value[..literal.range.start].chars().next_back()?;
        let value = &raw_value[literal.range];
        if quote == '`' {
            return None;
        }
        if literal.is_closed {
            self.add_value(class, value);
            return None;
        }
        self.add_nested_line(class, value);
        (!line.starts_with('#')).then_some(OpenQuote { quote, class })
    }

    /// An unquoted value ends at a comment or at the next command.
    fn measure_unquoted_value(&self, raw_value: &str) -> usize {
        let terminators: &[&str] =
            if self.is_shell_script { &[" ", ";", "&", "|"] } else { &[" #", "; ", " && "] };
        terminators
            .iter()
            .filter_map(|terminator| raw_value.find(terminator))
            .min()
            .unwrap_or(raw_value.len())
    }

    /// Adds one line of a multi-line value, such as a JSON document, whose variable has `outer_class`.
    fn add_nested_line(&mut self, outer_class: Option<NameClass>, line: &str) {
        let Some((name, raw_value)) = split_assignment(line) else {
            self.add_opaque_words(line);
            return;
        };
        let class = names::classify_name(name);
        match literals::read_literal(raw_value, 0) {
            Some(literal) if class.is_some() => self.add_value(class, &raw_value[literal.range]),
            Some(literal) if outer_class.is_some() && !literal.range.is_empty() => {
                self.push(&raw_value[literal.range], OPAQUE_KIND, Severity::Precautionary);
            }
            _ => self.add_opaque_words(line),
        }
    }

    fn add_value(&mut self, class: Option<NameClass>, value: &str) {
        if let Some(class) = class
            && let Some(severity) = classify_variable(class, value)
        {
            self.push(value, describe_class(class), severity);
        } else if !value.starts_with("ENC[") && !value.starts_with("encrypted:") {
            self.add_opaque_words(value);
        }
    }

    fn add_netrc_passwords(&mut self, line: &str) {
        let words: Vec<&str> = line.split_whitespace().collect();
        for [keyword, value] in words.array_windows() {
            if *keyword == "password" {
                self.add_value(Some(NameClass::Password), value);
            }
        }
    }

    /// Adds each part of `value` that is neither a word nor a number. Shell syntax and URLs stay readable.
    fn add_opaque_words(&mut self, value: &str) {
        let is_delimiter =
            |character: char| character.is_whitespace() || "\"'`(){}[]<>|;&,:@?\\".contains(character);
        let is_url = value.contains("://");
        for word in value.split(is_delimiter) {
            let word = word.trim_prefix("//");
            let is_placeholder = values::is_placeholder(word) && !word.contains('/');
            if values::is_words_and_numbers(word) || is_placeholder || is_public_key(word) {
                continue;
            }
            let is_compound = word.contains(['/', '.', '=']) && (is_url || values::is_word_like(word));
            if !is_compound {
                self.push(word, OPAQUE_KIND, Severity::Precautionary);
                continue;
            }
            for segment in word.split(['/', '.', '=']).filter(|segment| values::is_random(segment)) {
                self.push(segment, OPAQUE_KIND, Severity::Precautionary);
            }
        }
    }

    /// `value` is a slice of `self.text`.
    fn push(&mut self, value: &str, kind: &'static str, severity: Severity) {
        if let Some(range) = self.text.substr_range(value) {
            self.candidates.push(Candidate::from_context(Range::from(range), kind, severity));
        }
    }
}

/// Splits `NAME=value`, `name: value`, `"name": value` or npm's `//host/:_authToken=value`.
fn split_assignment(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start_matches(['#', ' ', '{']).trim_prefix("export ");
    let line = if line.starts_with("//") { line.split_once("/:")?.1 } else { line };
    let (name, value) = line.split_once(['=', ':'])?;
    let name = name.trim().trim_matches(['"', '\\']);
    let is_name = name.bytes().all(|byte| literals::is_token_byte(byte) || byte == b'.');
    // The `=` of a line of base64 is padding, and the `:` of a URL ends its scheme.
    let is_padding = value.trim_matches('=').len() <= 1 && values::is_random(name);
    let is_url = value.starts_with("//");
    (is_name && !is_padding && !is_url).then_some((name, value.trim()))
}

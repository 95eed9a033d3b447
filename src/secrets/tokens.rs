//! Matches the rules of `token_rules` at a keyword.

use std::ops::Range;
use std::sync::OnceLock;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use regex::bytes::{Regex, RegexBuilder};

use super::candidate::{Candidate, Evidence, Severity, join_ranges};
use super::literals::{self, MAX_CONCATENATED_LITERALS, MAX_LITERAL_GAP_BYTES};
use super::token_rules::{AWS_KEY_KIND, GOOGLE_API_KEY_KIND, JWT_KIND, TOKEN_RULES};
use super::values;

/// No rule accepts a shorter body.
const MIN_BODY_LENGTH: usize = 16;
const INITIAL_WINDOW_LENGTH: usize = 256;
const MAX_PREFIX_LENGTH: usize = 12;

/// A JWT that expires within this time is assumed to have expired before anyone reads the change.
const MAX_SHORT_LIFETIME_SECONDS: u64 = 30 * 24 * 60 * 60;

/// Each pattern is compiled when a text first needs it, which ordinary code never does.
static BODY_PATTERNS: [OnceLock<Regex>; TOKEN_RULES.len()] = [const { OnceLock::new() }; TOKEN_RULES.len()];

fn get_body_pattern(rule_index: usize) -> &'static Regex {
    BODY_PATTERNS[rule_index].get_or_init(|| {
        let pattern = format!("^(?:{})", TOKEN_RULES[rule_index].body_pattern);
        RegexBuilder::new(&pattern).unicode(false).build().expect("every token rule is a valid pattern")
    })
}

/// Matches a token whose prefix is at `prefix_range`. Sets `resume_offset` to the offset before which the
/// rule must not be tried again, which keeps the scan linear.
pub fn match_token(
    text: &str,
    rule_index: usize,
    prefix_range: Range<usize>,
    resume_offset: &mut usize,
) -> Option<Candidate> {
    let rule = &TOKEN_RULES[rule_index];
    let prefix = &text[prefix_range.clone()];
    let is_boundary_required = prefix.starts_with(|character: char| character.is_ascii_alphanumeric());
    if !rule.prefixes.contains(&prefix)
        || (is_boundary_required && !literals::is_word_start(text, prefix_range.start))
    {
        return None;
    }
    let mut ranges = match_body(text, rule_index, prefix_range.end, resume_offset)?;
    let body = &join_ranges(text, &ranges);
    if is_boundary_required && !prefix.contains('/') {
        ranges[0].start = prefix_range.start;
    }
    let severity = match rule.kind {
        _ if values::is_placeholder(body) => Severity::Precautionary,
        // A signed request publishes the key's id, without the secret half.
        AWS_KEY_KIND if text[..prefix_range.start].ends_with("Credential=") => Severity::Precautionary,
        JWT_KIND => classify_jwt(body),
        GOOGLE_API_KEY_KIND => classify_google_key(literals::slice_line_before(text, prefix_range.start, 80)),
        _ => rule.severity,
    };
    let evidence = if rule.kind == JWT_KIND { Evidence::GenericFormat } else { Evidence::ProviderFormat };
    ranges.retain(|range| !range.is_empty());
    Some(Candidate { ranges, kind: rule.kind, severity, evidence })
}

/// Matches the body at `start`. The window doubles until it holds the match, so a token at the start of a
/// long run costs its own length and not the run's.
fn match_body(
    text: &str,
    rule_index: usize,
    start: usize,
    resume_offset: &mut usize,
) -> Option<Vec<Range<usize>>> {
    let mut window_length = INITIAL_WINDOW_LENGTH;
    loop {
        let window = &text[..text.floor_char_boundary(start + window_length)];
        let mut ranges = read_body_ranges(window, start, TOKEN_RULES[rule_index].body_pattern);
        let joined_body = join_ranges(text, &ranges);
        let body_length = measure_body(rule_index, &joined_body);
        let end = ranges.last().map_or(start, |range| range.end);
        let can_continue = window.len() < text.len() && window.len() - end <= MAX_LITERAL_GAP_BYTES;
        if can_continue && body_length.is_none_or(|length| length + MIN_BODY_LENGTH > joined_body.len()) {
            window_length *= 2;
            continue;
        }
        if let Some(length) = body_length {
            truncate_ranges(&mut ranges, length);
        }
        *resume_offset = ranges[0].end;
        return body_length.map(|_| ranges);
    }
}

/// Returns the length of the token's body that `candidate_body` starts with.
fn measure_body(rule_index: usize, candidate_body: &str) -> Option<usize> {
    // These tests come first so that ordinary code compiles no pattern.
    if candidate_body.len() < MIN_BODY_LENGTH || !is_generated_token(candidate_body) {
        return None;
    }
    let length = get_body_pattern(rule_index).find(candidate_body.as_bytes())?.end();
    let (body, remainder) = candidate_body.split_at(length);
    let is_inside_word = remainder.starts_with(|character: char| character.is_ascii_alphanumeric());
    (!is_inside_word && is_generated_token(body)).then_some(length)
}

/// Distinguishes a token's body from a name such as `sk-learn-pipeline-settings`. The threshold is lower
/// than for other values, since the prefix is evidence too.
fn is_generated_token(body: &str) -> bool {
    let is_uppercase_run = body.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
    values::is_random(body)
        || ((is_uppercase_run || values::has_irregular_case(body)) && !values::is_placeholder(body))
}

/// Returns the run of token characters at `start`, and the runs that are concatenated to it.
fn read_body_ranges(text: &str, start: usize, body_pattern: &str) -> Vec<Range<usize>> {
    let is_body_byte = |byte: u8| match byte {
        b'.' | b'/' | b'+' | b'=' => body_pattern.as_bytes().contains(&byte),
        b'\\' => body_pattern.contains(r"\\"),
        _ => literals::is_token_byte(byte),
    };
    let mut end = literals::skip_while(text, start, is_body_byte);
    let first_range = start..end;
    let mut ranges = vec![first_range];
    while ranges.len() < MAX_CONCATENATED_LITERALS
        && let Some(next_start) = literals::find_continuation(text, end)
    {
        end = literals::skip_while(text, next_start, is_body_byte);
        let segment = &text[next_start..end];
        // Only the prefix of a token consists of words, as in `"sk-" + "proj-" + "..."`.
        let body_length: usize = ranges.iter().map(Range::len).sum();
        if segment.is_empty() || (body_length >= MAX_PREFIX_LENGTH && values::is_words_and_numbers(segment)) {
            break;
        }
        ranges.push(next_start..end);
    }
    ranges
}

/// Shortens `ranges` to a total of `length` bytes.
fn truncate_ranges(ranges: &mut [Range<usize>], length: usize) {
    let mut remaining_length = length;
    for range in ranges {
        range.end = range.end.min(range.start + remaining_length);
        remaining_length -= range.len();
    }
}

/// A JWT is live only if its claims are not a sample's, do not make it public, and do not expire soon.
fn classify_jwt(body: &str) -> Severity {
    let payload = URL_SAFE_NO_PAD.decode(body.split('.').nth(1).unwrap_or_default()).unwrap_or_default();
    let claims: serde_json::Value = serde_json::from_slice(&payload).unwrap_or_default();
    let claims_text = String::from_utf8_lossy(&payload).to_ascii_lowercase();
    let is_sample = ["1234567890", "john", "example", "test", "demo", "\"anon\"", "localhost"]
        .iter()
        .any(|marker| claims_text.contains(marker));
    let is_long_lived = match (claims["iat"].as_u64(), claims["exp"].as_u64()) {
        (Some(issued_at), Some(expires_at)) => {
            expires_at.saturating_sub(issued_at) > MAX_SHORT_LIFETIME_SECONDS
        }
        (Some(_), None) => true,
        (None, _) => false,
    };
    if is_long_lived && !is_sample { Severity::Live } else { Severity::Possible }
}

/// Firebase and Maps keys are public, and have the same format as Gemini keys, which are not.
fn classify_google_key(line_prefix: &str) -> Severity {
    let line_prefix = line_prefix.to_ascii_lowercase();
    let is_gemini_key = ["gemini", "genai", "generative"].iter().any(|word| line_prefix.contains(word));
    if is_gemini_key { Severity::Live } else { Severity::Possible }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_compiles_and_rejects_an_empty_body() {
        for (rule_index, rule) in TOKEN_RULES.iter().enumerate() {
            assert!(!get_body_pattern(rule_index).is_match(b""), "{}", rule.kind);
        }
    }
}

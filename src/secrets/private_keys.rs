//! Finds the base64 body of a private key, however it is quoted, escaped or concatenated.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::bytes::{Regex, RegexBuilder};

use super::candidate::{Candidate, Evidence, Severity};
use super::{literals, values};

const PRIVATE_KEY_KIND: &str = "private key";
const PEM_LABEL: &str = "PRIVATE KEY";
const PUTTY_LABEL: &str = "Private-Lines:";
/// `-----BEGIN` in base64, as in a kubeconfig's `client-key-data`.
const ENCODED_PEM_PREFIX: &str = "LS0tLS1CRUdJTi";
const RSA_PREFIX: &str = "MII";

/// The labels, and the first characters of the bodies of RSA, EC, Ed25519 and OpenSSH keys.
pub const PRIVATE_KEY_KEYWORDS: &[&str] = &[
    PEM_LABEL,
    PUTTY_LABEL,
    ENCODED_PEM_PREFIX,
    RSA_PREFIX,
    "MHcCAQEEI",
    "MIGHAgEAMB",
    "MC4CAQAwBQYDK2V",
    "b3BlbnNzaC1rZXktdjE",
];

/// The member that every JSON web key has.
pub const JWK_KEYWORD: &str = "kty";

/// The maximum number of bytes between a label and the body, which PGP and encrypted keys fill with headers.
const MAX_HEADER_LENGTH: usize = 400;
/// The maximum number of bytes of code between two lines of the body.
const MAX_GAP_LENGTH: usize = 160;
const MIN_LINE_LENGTH: usize = 16;
/// The length of an Ed25519 key in PKCS #8, the shortest body in use.
const MIN_BODY_LENGTH: usize = 64;

/// Matches the key whose keyword is at `keyword_range`, and sets `resume_offset` to the end of what was read.
pub fn match_private_key(
    text: &str,
    keyword_range: Range<usize>,
    resume_offset: &mut usize,
) -> Option<Candidate> {
    let keyword = &text[keyword_range.clone()];
    let line_prefix = literals::slice_line_before(text, keyword_range.start, 24);
    let body_start = match keyword {
        PEM_LABEL if line_prefix.contains("BEGIN") => keyword_range.end,
        PUTTY_LABEL => keyword_range.end,
        _ if is_key_body(text, &keyword_range) => keyword_range.start,
        _ => return None,
    };
    let ranges = read_body(text, body_start, resume_offset);
    let header = &text[keyword_range.start..ranges.first()?.start];
    let is_encrypted = line_prefix.contains("ENCRYPTED") || header.contains("ENCRYPTED");
    let body_length: usize = ranges.iter().map(Range::len).sum();
    let is_live = body_length >= MIN_BODY_LENGTH && !is_encrypted;
    let severity = if is_live { Severity::Live } else { Severity::Possible };
    Some(Candidate { ranges, kind: PRIVATE_KEY_KIND, severity, evidence: Evidence::GenericFormat })
}

/// Whether the keyword starts the body of a key that has no label before it.
fn is_key_body(text: &str, keyword_range: &Range<usize>) -> bool {
    let keyword = &text[keyword_range.clone()];
    if keyword == PEM_LABEL
        || !PRIVATE_KEY_KEYWORDS.contains(&keyword)
        || !literals::is_word_start(text, keyword_range.start)
    {
        return false;
    }
    let key_prefix = literals::slice_after(text, keyword_range.start, 56);
    match keyword {
        // Certificates and public keys also start with `MII`, but no version 0 follows their length.
        RSA_PREFIX => matches!(key_prefix.get(6..10), Some("IBAA" | "IBAD")),
        ENCODED_PEM_PREFIX => STANDARD
            .decode(key_prefix)
            .is_ok_and(|decoded| String::from_utf8_lossy(&decoded).contains(PEM_LABEL)),
        _ => true,
    }
}

/// Collects the random base64 runs from `start` to the footer. The code between them stays visible.
fn read_body(text: &str, start: usize, resume_offset: &mut usize) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    // The last line and a PGP checksum are too short to test, so they count only if a footer follows.
    let mut short_lines = Vec::new();
    let mut end_limit = start + MAX_HEADER_LENGTH;
    let mut offset = start;
    while offset < end_limit.min(text.len()) {
        let end = find_base64_end(text, offset);
        if end == offset {
            let is_escape = matches!(text.as_bytes()[offset..], [b'\\', b'n' | b'r' | b't', ..]);
            offset += if is_escape { 2 } else { 1 };
            continue;
        }
        let base64_run = &text[offset..end];
        let is_after_dash = text[..offset].ends_with('-') || text[..offset].ends_with("- ");
        if (is_after_dash && (base64_run == "END" || base64_run == "BEGIN"))
            || text[offset..].starts_with("Private-MAC")
        {
            ranges.append(&mut short_lines);
            break;
        }
        let is_whole_line = is_whole_line(text, &(offset..end));
        if is_body_line(base64_run) {
            ranges.push(offset..end);
            short_lines.clear();
            end_limit = end + MAX_GAP_LENGTH;
        } else if !ranges.is_empty()
            && is_whole_line
            && base64_run.bytes().any(|byte| byte.is_ascii_alphanumeric())
        {
            short_lines.push(offset..end);
        }
        offset = end;
    }
    *resume_offset = offset;
    ranges
}

fn is_body_line(base64_run: &str) -> bool {
    base64_run.len() >= MIN_LINE_LENGTH
        && !values::is_word_like(base64_run)
        && !base64_run.to_ascii_lowercase().starts_with("xxxxx")
}

/// Returns the end of the base64 run at `start`. JSON encoders may escape its `/` and `+`.
fn find_base64_end(text: &str, start: usize) -> usize {
    let mut end = start;
    loop {
        end += match text.as_bytes()[end..] {
            [b'\\', b'/', ..] => 2,
            [b'\\', b'u', b'0', b'0', b'2', b'b' | b'B', ..] => 6,
            [byte, ..] if byte.is_ascii_alphanumeric() || b"+/=".contains(&byte) => 1,
            _ => return end,
        };
    }
}

/// Whether `range` fills a line or a string literal, apart from white space and a comment marker.
fn is_whole_line(text: &str, range: &Range<usize>) -> bool {
    let text_before = literals::slice_line_before(text, range.start, MAX_GAP_LENGTH);
    let text_after = literals::slice_after(text, range.end, 8).trim_start_matches(' ');
    let is_line_start = text_before.bytes().all(|byte| b" \t/#*!".contains(&byte));
    let has_start_boundary =
        is_line_start || text_before.ends_with(['"', '\'', '`']) || text_before.ends_with("\\n");
    let has_end_boundary =
        text_after.is_empty() || text_after.starts_with(['\n', '\r', '\\', '"', '\'', '`']);
    text_after.starts_with("-----")
        || text_after.starts_with("Private")
        || (has_start_boundary && has_end_boundary)
}

/// Finds the private members of the JSON web keys in `text`.
pub fn find_jwk_members(text: &str) -> Vec<Candidate> {
    static PRIVATE_MEMBER_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"\b(d|p|q|dp|dq|qi|k)\\?["']?\s*:\s*\\?["']([\w-]{43,})"#;
        RegexBuilder::new(pattern).unicode(false).build().expect("the JWK pattern is valid")
    });
    let mut candidates = Vec::new();
    for captures in PRIVATE_MEMBER_PATTERN.captures_iter(text.as_bytes()) {
        let Some(value) = captures.get(2) else { continue };
        if values::is_random(&text[value.range()]) {
            // One finding for each key is enough.
            let severity =
                if matches!(&captures[1], b"d" | b"k") { Severity::Live } else { Severity::Precautionary };
            candidates.push(Candidate::from_context(value.range(), PRIVATE_KEY_KIND, severity));
        }
    }
    candidates
}

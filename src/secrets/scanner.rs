//! One pass over a text for the keywords of all detectors.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::candidate::Candidate;
use super::file_type::Syntax;
use super::names::NAME_KEYWORDS;
use super::private_keys::{JWK_KEYWORD, PRIVATE_KEY_KEYWORDS};
use super::token_rules::TOKEN_RULES;
use super::urls::{CURL_KEYWORD, URL_KEYWORD};
use super::{assignments, credential_files, private_keys, tokens, urls};

/// From this length on, a DFA's faster search outweighs its slower construction.
const MIN_DFA_TEXT_LENGTH: usize = 16 * 1024;

#[derive(Clone, Copy)]
enum Detector {
    Token { rule_index: usize },
    PrivateKey,
    JsonWebKey,
    Url,
    Curl,
    Assignment,
}

static KEYWORD_PATTERNS: LazyLock<Vec<(&str, Detector)>> = LazyLock::new(|| {
    let mut keywords = vec![
        (URL_KEYWORD, Detector::Url),
        (CURL_KEYWORD, Detector::Curl),
        (JWK_KEYWORD, Detector::JsonWebKey),
    ];
    keywords.extend(NAME_KEYWORDS.iter().map(|keyword| (*keyword, Detector::Assignment)));
    keywords.extend(PRIVATE_KEY_KEYWORDS.iter().map(|keyword| (*keyword, Detector::PrivateKey)));
    for (rule_index, rule) in TOKEN_RULES.iter().enumerate() {
        keywords.extend(rule.prefixes.iter().map(|prefix| (*prefix, Detector::Token { rule_index })));
    }
    keywords
});

static KEYWORD_NFA: LazyLock<AhoCorasick> = LazyLock::new(|| build_automaton(AhoCorasickKind::ContiguousNFA));
static KEYWORD_DFA: LazyLock<AhoCorasick> = LazyLock::new(|| build_automaton(AhoCorasickKind::DFA));

fn build_automaton(kind: AhoCorasickKind) -> AhoCorasick {
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .prefilter(false)
        .kind(Some(kind))
        .build(KEYWORD_PATTERNS.iter().map(|(keyword, _)| keyword))
        .expect("the keywords are far below the automaton's size limit")
}

/// Does now what the first scan would do.
pub fn build_search_tables() {
    LazyLock::force(&KEYWORD_NFA);
}

fn select_automaton(text_length: usize) -> &'static AhoCorasick {
    if text_length >= MIN_DFA_TEXT_LENGTH {
        &KEYWORD_DFA
    } else {
        LazyLock::get(&KEYWORD_DFA).unwrap_or_else(|| &KEYWORD_NFA)
    }
}

/// Finds the secrets that their format or context reveals. The result is unsorted and may overlap.
///
/// The time is linear in `text`: a detector reads a bounded window, or skips the keywords in what it read.
pub fn scan_text(path: &str, text: &str, syntax: Syntax) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    let mut token_offsets = [0; TOKEN_RULES.len()];
    let mut private_key_offset = 0;
    let mut assignment_offset = 0;
    let mut has_json_web_key = false;
    for keyword in select_automaton(text.len()).find_overlapping_iter(text) {
        let candidate = match KEYWORD_PATTERNS[keyword.pattern()].1 {
            Detector::Token { rule_index } if keyword.start() >= token_offsets[rule_index] => {
                tokens::match_token(text, rule_index, keyword.range(), &mut token_offsets[rule_index])
            }
            Detector::PrivateKey if keyword.start() >= private_key_offset => {
                private_keys::match_private_key(text, keyword.range(), &mut private_key_offset)
            }
            Detector::Assignment if keyword.start() >= assignment_offset => {
                assignments::match_assignment(text, syntax, keyword.range(), &mut assignment_offset)
            }
            Detector::Url => urls::match_url_password(text, keyword.end()),
            Detector::Curl => urls::match_curl_password(text, keyword.end()),
            Detector::JsonWebKey => {
                has_json_web_key |= text[keyword.end()..].starts_with(['"', '\'', '\\', ':']);
                None
            }
            _ => None,
        };
        candidates.extend(candidate);
    }
    if has_json_web_key {
        candidates.extend(private_keys::find_jwk_members(text));
    }
    if syntax == Syntax::Credentials {
        candidates.extend(credential_files::find_credential_values(path, text));
    }
    candidates
}

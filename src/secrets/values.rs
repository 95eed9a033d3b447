//! Classifies a value by its characters: random, password-like, word-like, placeholder or reference.

/// For each letter from `a` to `z`, the letters that commonly follow it. These 250 pairs cover 96% of the
/// pairs in the identifiers and comments of a sample of Rust and Python code, and 37% of random pairs.
const COMMON_SUCCESSORS: [u32; 26] = build_letter_masks(&[
    "bcdfgiklmnprstuvy",
    "aceilorsu",
    "acehiklorstu",
    "adeilorsu",
    "acdefgilmnpqrstvwxy",
    "aefiloru",
    "aehinorsu",
    "aeiort",
    "abcdefglmnoprstvxz",
    "",
    "eis",
    "adeilostuy",
    "abeimopsu",
    "acdefgiklnostuv",
    "bcdfgiklmnoprstuvw",
    "aeiloprstuy",
    "u",
    "acdefgiklmnorstuvy",
    "acehilopstuy",
    "acdehilorstuy",
    "abcegilmnprst",
    "aei",
    "aehinor",
    "ceipt",
    "ipst",
    "e",
]);

/// Lowercase substrings that mark a value as a placeholder for a secret.
const PLACEHOLDER_MARKERS: &[&str] = &[
    "example",
    "sample",
    "placeholder",
    "dummy",
    "changeme",
    "changethis",
    "change_me",
    "change-me",
    "change_this",
    "change-this",
    "changeit",
    "replace",
    "redacted",
    "your_",
    "your-",
    "_here",
    "-here",
    "xxxxx",
    "****",
    "...",
    "…",
    "deadbeef",
    "abcdef",
    "notareal",
    "not-a-real",
    "not_a_real",
    "insecure",
];

/// Prefixes of ciphertext and of references into a secret store.
const REFERENCE_PREFIXES: &[&str] = &[
    "ENC[",
    "ENC(",
    "encrypted:",
    "{cipher}",
    "!vault",
    "!secret",
    "!Ref",
    "!Sub",
    "vault:",
    "ref+",
    "arn:",
    "urn:",
    "ssm:",
    "env:",
    "file:",
    "projects/",
    "@Microsoft.KeyVault",
    "[REDACTED]",
];

const MIN_RANDOM_LENGTH: usize = 12;

const fn build_letter_masks(rows: &[&str; 26]) -> [u32; 26] {
    let mut masks = [0; 26];
    let mut row_index = 0;
    while row_index < rows.len() {
        let letters = rows[row_index].as_bytes();
        let mut letter_index = 0;
        while letter_index < letters.len() {
            masks[row_index] |= 1 << (letters[letter_index] - b'a');
            letter_index += 1;
        }
        row_index += 1;
    }
    masks
}

fn is_common_pair(first: u8, second: u8) -> bool {
    let successors = COMMON_SUCCESSORS[usize::from(first.to_ascii_lowercase() - b'a')];
    successors & (1 << (second.to_ascii_lowercase() - b'a')) != 0
}

/// The weights of the pairs of adjacent characters that are common in words, and of those that are not.
struct PairScores {
    word_score: usize,
    random_score: usize,
}

/// This is the entropy test. Shannon entropy cannot distinguish a long identifier from a random string.
fn score_pairs(value: &str) -> PairScores {
    let mut word_score = 0;
    let mut random_score = 0;
    for &[first, second] in value.as_bytes().array_windows() {
        if !first.is_ascii_alphanumeric() || !second.is_ascii_alphanumeric() {
            continue;
        }
        if first.is_ascii_digit() && second.is_ascii_digit() {
            continue;
        }
        if first.is_ascii_digit() || second.is_ascii_digit() {
            random_score += 3;
        } else if first.is_ascii_lowercase() && second.is_ascii_uppercase() {
            random_score += 2;
        } else if is_common_pair(first, second) {
            word_score += 2;
        } else {
            random_score += 3;
        }
    }
    PairScores { word_score, random_score }
}

pub fn is_word_like(value: &str) -> bool {
    let scores = score_pairs(value);
    scores.word_score >= scores.random_score
}

/// The stricter test that a value must pass to block a review with no other evidence than its name.
pub fn is_clearly_random(value: &str) -> bool {
    let scores = score_pairs(value);
    value.len() >= 20 && scores.random_score >= 2 * scores.word_score && is_random(value)
}

/// Whether `value` is long enough and irregular enough to have been generated.
pub fn is_random(value: &str) -> bool {
    value.len() >= MIN_RANDOM_LENGTH
        && value.bytes().all(|byte| byte.is_ascii_graphic())
        && count_distinct_alphanumerics(value) >= 7
        && !is_word_like(value)
        && !is_words_and_numbers(value)
}

fn count_distinct_alphanumerics(value: &str) -> u32 {
    let mut character_bitset = 0_u128;
    for byte in value.bytes().filter(u8::is_ascii_alphanumeric) {
        character_bitset |= 1 << byte;
    }
    character_bitset.count_ones()
}

/// Whether `value` consists of words and numbers, as a name, a path, a version or an address does.
pub fn is_words_and_numbers(value: &str) -> bool {
    value.split(|character: char| !character.is_alphanumeric()).all(is_word_or_number_segment)
}

fn is_word_or_number_segment(segment: &str) -> bool {
    if segment.len() <= 3 || !segment.is_ascii() {
        return true;
    }
    let digit_group_count = segment
        .as_bytes()
        .chunk_by(|first, second| first.is_ascii_digit() == second.is_ascii_digit())
        .filter(|group| group[0].is_ascii_digit())
        .count();
    // Such as `xhtml`, `SHA256` and `Ed25519`.
    let letters = segment.trim_end_matches(|character: char| character.is_ascii_digit());
    let is_short_abbreviation = letters.len() <= 7
        && letters.bytes().all(|byte| byte.is_ascii_alphabetic())
        && !has_mixed_case(letters.get(1..).unwrap_or_default());
    is_short_abbreviation || (digit_group_count <= 1 && is_word_like(segment))
}

fn has_mixed_case(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_lowercase()) && value.bytes().any(|byte| byte.is_ascii_uppercase())
}

/// Whether `value` mixes both cases, with more capitals than camel case has.
pub fn has_irregular_case(value: &str) -> bool {
    let uppercase_count = value.bytes().filter(u8::is_ascii_uppercase).count();
    let lowercase_count = value.bytes().filter(u8::is_ascii_lowercase).count();
    value.len() >= 10 && uppercase_count * 4 > value.len() && lowercase_count >= 2
}

/// Whether `value` mixes letters with digits or symbols, or mixes cases irregularly, as passwords do.
pub fn is_password_like(value: &str) -> bool {
    let has_letter = value.bytes().any(|byte| byte.is_ascii_alphabetic());
    let has_digit_or_symbol = value.bytes().any(|byte| byte.is_ascii_digit() || b"!@#$%^&*".contains(&byte));
    (has_letter && has_digit_or_symbol) || (has_irregular_case(value) && !value.contains(['.', '_']))
}

/// Whether `value` is a placeholder for a secret, as `your-api-key`, `sk-XXXXXXXX` and `0123456789abcdef` do.
pub fn is_placeholder(value: &str) -> bool {
    let lowercase = value.to_ascii_lowercase();
    let mut words = lowercase.split(|character: char| !character.is_ascii_alphabetic());
    lowercase.starts_with("your")
        || PLACEHOLDER_MARKERS.iter().any(|marker| lowercase.contains(marker))
        || words.any(|word| ["fake", "mock", "todo", "invalid"].contains(&word))
        || is_mostly_sequential(&lowercase)
}

/// Whether at least half of the characters repeat their predecessor or count up from it.
fn is_mostly_sequential(value: &str) -> bool {
    let sequential_count =
        value.as_bytes().array_windows().filter(|[first, second]| second.wrapping_sub(*first) <= 1).count();
    value.len() >= MIN_RANDOM_LENGTH && sequential_count * 2 >= value.len()
}

/// Whether `value` is non-ASCII text written as `\uXXXX` escapes, as in a bundled translation.
pub fn is_escaped_text(value: &str) -> bool {
    value.matches("\\u").count() * 12 >= value.len()
}

/// Whether `value` is a variable, a template, a command, a path, a URL, ciphertext or a vault reference.
pub fn is_reference(value: &str) -> bool {
    REFERENCE_PREFIXES.iter().any(|prefix| value.starts_with(prefix))
        || value.contains("://")
        || is_template(value)
        || is_path(value)
}

/// Whether a program or a reader substitutes something for `value`.
pub fn is_template(value: &str) -> bool {
    if let Some(name) = value.strip_prefix(['$', '%', '@', ':'])
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.:%".contains(&byte))
        && (name.len() <= 2 || is_words_and_numbers(name))
    {
        return true;
    }
    let delimiters = [
        ("${", "}"),
        ("$(", ")"),
        ("{{", "}}"),
        ("#{", "}"),
        ("%(", ")"),
        ("{", "}"),
        ("<", ">"),
        ("[", "]"),
    ];
    delimiters.iter().any(|(opening, closing)| {
        let Some((before, after)) = value.split_once(opening) else { return false };
        // A generated password can contain any of these, but hardly before a word.
        let is_delimited = after.contains(closing) || before.is_empty();
        (before.is_empty() && opening.len() == 2 && opening.starts_with(['$', '{']))
            || (is_delimited && is_words_and_numbers(value))
            || (opening.starts_with('$') && starts_with_word(after))
    })
}

/// Whether `text` starts with the name of a command or a variable.
fn starts_with_word(text: &str) -> bool {
    let word = text.split([' ', '(', ')', '}', '.', '_']).next().unwrap_or_default();
    word.len() >= 2 && word.bytes().all(|byte| byte.is_ascii_alphabetic()) && is_words_and_numbers(word)
}

fn is_path(value: &str) -> bool {
    let has_root = ["/", "./", "../", "~/", "$HOME/", "C:\\"].iter().any(|prefix| value.starts_with(prefix));
    let has_extension = value.rsplit_once('.').is_some_and(|(_, extension)| {
        ["json", "pem", "key", "p12", "p8", "txt", "yml", "yaml", "js", "png", "html"].contains(&extension)
    });
    has_extension || (has_root && is_word_like(value))
}

/// Whether `value` has the syntax of an identifier or of a dotted name.
pub fn is_identifier(value: &str) -> bool {
    !value.starts_with(|character: char| character.is_ascii_digit())
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.')
}

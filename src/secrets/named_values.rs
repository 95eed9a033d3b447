//! Decides whether the value of a secret name is a secret, and how severe a one.

use super::candidate::Severity;
use super::names::{self, NameClass};
use super::token_rules::PUBLIC_KEY_PREFIXES;
use super::values;

/// A longer value is more likely ciphertext or a serialized object than a credential.
const MAX_LIVE_SECRET_LENGTH: usize = 200;

/// Values that describe a password field instead of filling it.
const SCHEMA_WORDS: &[&str] = &[
    "boolean",
    "default",
    "disabled",
    "enabled",
    "hidden",
    "include",
    "inherit",
    "integer",
    "number",
    "object",
    "optional",
    "required",
    "same-origin",
    "string",
    "undefined",
    "unknown",
];

const PASSPHRASE_STOP_WORDS: &[&str] = &["and", "for", "must", "not", "password", "secret", "the", "with"];

pub fn describe_class(class: NameClass) -> &'static str {
    match class {
        NameClass::Password => "password or secret",
        NameClass::Credential | NameClass::Ambiguous => "key or token",
    }
}

pub fn is_public_key(value: &str) -> bool {
    PUBLIC_KEY_PREFIXES.iter().any(|prefix| value.starts_with(prefix))
}

pub fn classify_random_value(class: NameClass, value: &str) -> Option<Severity> {
    // Any symbol can occur in a generated password, but only these in a token.
    let is_encoded =
        value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.+/=~%:|\\".contains(&byte));
    let is_password_hash = value.starts_with('$') && value.matches('$').count() >= 3;
    match class {
        NameClass::Ambiguous if !is_encoded || value.len() < 20 => None,
        _ if values::is_placeholder(value) || is_password_hash => Some(Severity::Precautionary),
        NameClass::Ambiguous if values::is_clearly_random(value) => Some(Severity::Possible),
        NameClass::Ambiguous => Some(Severity::Precautionary),
        _ if is_encoded && value.len() <= MAX_LIVE_SECRET_LENGTH && values::is_clearly_random(value) => {
            Some(Severity::Live)
        }
        _ => Some(Severity::Possible),
    }
}

/// Classifies a value that a person may have chosen. Labels, field names and schema words are not secrets.
pub fn classify_user_defined_value(class: NameClass, value: &str) -> Option<Severity> {
    let has_password_syntax =
        value.bytes().all(|byte| byte.is_ascii_graphic() && !b"()[]{}<>\\|".contains(&byte));
    if value.len() < 6 || values::is_placeholder(value) || !(has_password_syntax || is_passphrase(value)) {
        return None;
    }
    let is_secret = match class {
        NameClass::Ambiguous => false,
        NameClass::Credential => {
            let is_lowercase_run = value.len() >= 20 && value.bytes().all(|byte| byte.is_ascii_lowercase());
            is_lowercase_run || (values::is_password_like(value) && !values::is_words_and_numbers(value))
        }
        NameClass::Password if is_qualified_name(value) => !values::is_words_and_numbers(value),
        NameClass::Password => values::is_password_like(value) || !is_label(value),
    };
    is_secret.then_some(Severity::Possible)
}

/// Whether `value` has the punctuation of a path, a dotted name or a constant's name.
fn is_qualified_name(value: &str) -> bool {
    let is_constant = value.contains('_') && !value.bytes().any(|byte| byte.is_ascii_lowercase());
    is_constant || value.contains(['/', ':']) || value.starts_with('.') || value.matches('.').count() >= 2
}

/// Whether `value` is a list of lowercase words that is not a sentence, as a prompt or an error message is.
fn is_passphrase(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b' ')
        && value.split(' ').count() >= 3
        && value.split(' ').all(|word| word.len() >= 3 && !PASSPHRASE_STOP_WORDS.contains(&word))
}

/// Whether `value` names or describes a secret, as in `PASSWORD_FIELD = "user_password"`.
fn is_label(value: &str) -> bool {
    let lowercase = value.to_ascii_lowercase();
    let is_compound = value.contains(['_', '.']) || value.bytes().any(|byte| byte.is_ascii_uppercase());
    SCHEMA_WORDS.contains(&lowercase.as_str())
        || ["password", "secret", "passwd", "passphrase"].contains(&lowercase.as_str())
        || !value.bytes().any(|byte| byte.is_ascii_alphanumeric())
        || value.starts_with('-')
        || (value.contains('-') && names::classify_name(value).is_some() && value.matches('-').count() == 1)
        || (is_compound && values::is_words_and_numbers(value))
}

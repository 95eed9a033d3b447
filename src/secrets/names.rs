//! Classifies the name of a variable, field, header or option by the kind of value that it implies.

/// Lowercase substrings, one of which occurs in every name that [`classify_name`] accepts.
pub const NAME_KEYWORDS: &[&str] =
    &["key", "secret", "token", "pass", "pwd", "_pw", "cred", "auth", "bearer", "salt"];

/// Words that make the `key` or `token` after them a credential.
const CREDENTIAL_QUALIFIERS: &[&str] = &[
    "access",
    "account",
    "admin",
    "api",
    "app",
    "application",
    "auth",
    "bearer",
    "bot",
    "client",
    "deploy",
    "encryption",
    "hmac",
    "jwt",
    "master",
    "oauth",
    "personal",
    "private",
    "refresh",
    "secret",
    "service",
    "session",
    "signing",
    "subscription",
];

/// Words that can follow the secret word without changing its meaning, as in `client-key-data`.
const NEUTRAL_SUFFIXES: &[&str] = &[
    "b",
    "base",
    "data",
    "default",
    "dev",
    "hex",
    "live",
    "new",
    "old",
    "prod",
    "production",
    "raw",
    "staging",
    "str",
    "string",
    "test",
    "v",
    "value",
];

/// Words that indicate that a key is published, or that the value is not the plaintext.
const NON_SECRET_WORDS: &[&str] =
    &["anon", "digest", "encrypted", "fingerprint", "hash", "hashed", "pub", "public", "publishable", "site"];

/// Words that make a key or token part of a data structure or a protocol, not a credential.
const STRUCTURAL_QUALIFIERS: &[&str] = &[
    "cache",
    "change",
    "creation",
    "lock",
    "request",
    "starting",
    "continuation",
    "foreign",
    "gpg",
    "host",
    "idempotency",
    "next",
    "object",
    "page",
    "pagination",
    "partition",
    "row",
    "sort",
    "websocket",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameClass {
    /// A `key` or `token` that may as well index a map or come from a parser.
    Ambiguous,
    /// An API key or an access token, whose value a service generates.
    Credential,
    /// A password or secret, whose value a person may have chosen.
    Password,
}

pub fn classify_name(name: &str) -> Option<NameClass> {
    if name == "PWD" || name == "OLDPWD" {
        return None;
    }
    let lowercase = name.to_ascii_lowercase();
    let mut words = split_words(name, &lowercase);
    while words.len() > 1 && words.last().is_some_and(|word| NEUTRAL_SUFFIXES.contains(word)) {
        words.pop();
    }
    let (last_word, qualifiers) = words.split_last()?;
    let class = classify_word(last_word, qualifiers.last().copied().unwrap_or_default(), name);
    let class = class.or_else(|| has_credential_prefix(&words).then_some(NameClass::Ambiguous))?;
    if !qualifiers.iter().any(|word| NON_SECRET_WORDS.contains(word)) {
        return Some(class);
    }
    // `NEXT_PUBLIC_CLIENT_SECRET` may be a mistake, so its value is still redacted if it is random.
    (class == NameClass::Password).then_some(NameClass::Ambiguous)
}

fn classify_word(word: &str, qualifier: &str, name: &str) -> Option<NameClass> {
    let is_password =
        ["password", "passwd", "passphrase", "secret"].iter().any(|suffix| word.ends_with(suffix));
    if is_password || word == "pwd" || word == "pw" {
        return Some(NameClass::Password);
    }
    let is_variable_name = !qualifier.is_empty() && !name.bytes().any(|byte| byte.is_ascii_lowercase());
    match word {
        // In lowercase, `pass` is more often a step of an algorithm.
        "pass" if is_variable_name || ["db", "smtp", "admin", "user"].contains(&qualifier) => {
            return Some(NameClass::Password);
        }
        "authorization" | "bearer" | "credential" | "credentials" | "creds" => {
            return Some(NameClass::Credential);
        }
        "auth" | "pass" | "salt" => return Some(NameClass::Ambiguous),
        _ => {}
    }
    let prefix = word.strip_suffix("key").or_else(|| word.strip_suffix("token"))?;
    let qualifier = if prefix.is_empty() { qualifier } else { prefix };
    // AWS calls its idempotency keys client tokens.
    let is_client_token = qualifier == "client" && word.ends_with("token") && !is_variable_name;
    if is_client_token || STRUCTURAL_QUALIFIERS.contains(&qualifier) || NON_SECRET_WORDS.contains(&qualifier)
    {
        return None;
    }
    let is_credential = CREDENTIAL_QUALIFIERS.contains(&qualifier) || (is_variable_name && word == "token");
    Some(if is_credential { NameClass::Credential } else { NameClass::Ambiguous })
}

/// Whether the name has the form of `API_KEY_STRIPE`, but not of `API_KEY_ID`.
fn has_credential_prefix(words: &[&str]) -> bool {
    let [.., qualifier, noun, suffix] = words else { return false };
    ["api", "secret"].contains(qualifier)
        && ["key", "token"].contains(noun)
        && !["id", "arn", "name", "sid"].contains(suffix)
        && !NON_SECRET_WORDS.contains(suffix)
}

/// Splits `lowercase` where `name` has a non-letter or a camel-case boundary.
fn split_words<'a>(name: &str, lowercase: &'a str) -> Vec<&'a str> {
    let mut words = Vec::new();
    let mut offset = 0;
    let is_same_word = |first: &u8, second: &u8| {
        first.is_ascii_alphabetic()
            && second.is_ascii_alphabetic()
            && !(first.is_ascii_lowercase() && second.is_ascii_uppercase())
    };
    for group in name.as_bytes().chunk_by(is_same_word) {
        if group[0].is_ascii_alphabetic() {
            words.push(&lowercase[offset..offset + group.len()]);
        }
        offset += group.len();
    }
    words
}

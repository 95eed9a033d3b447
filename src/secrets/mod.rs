//! Finds secrets in text and replaces their values, without moving any line.
//!
//! There are two thresholds. A value that is likely a secret is redacted; its [`Severity`] indicates whether
//! it is also very likely a live one. `scanner` makes one pass over the text for keyword strings and calls
//! the detector of each keyword. `redactor` merges the candidates and replaces them.

mod assignments;
mod candidate;
mod credential_files;
mod file_type;
mod known_values;
mod literals;
mod location;
mod named_values;
mod names;
mod private_keys;
mod project;
mod redactor;
mod scanner;
mod separators;
mod token_rules;
mod tokens;
mod urls;
mod values;

pub use self::candidate::Severity;
pub use self::file_type::is_credential_file;
pub use self::redactor::{MASK, RedactedFile, Redactor, SecretMatch};

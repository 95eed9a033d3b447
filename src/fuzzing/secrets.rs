//! The redactor: it keeps every line, and changes a text only by replacing parts of it with the mask.

use std::borrow::Cow;

use crate::secrets::{MASK, Redactor};

/// One path for each syntax, and for each credential file that has a parser of its own.
const SAMPLE_PATHS: [&str; 6] = ["", "src/main.rs", "config.yml", ".env", ".netrc", ".pgpass"];

pub fn check_invariants(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let mut redactor = Redactor::default();
    redactor.register_file_secrets(".env", &text);
    let line_count = text.split('\n').count();
    for path in SAMPLE_PATHS {
        let redacted_file = redactor.redact_file(path, &text);
        assert_eq!(redacted_file.text.split('\n').count(), line_count, "redacting {path} moved a line");
        assert_eq!(redacted_file.matches.is_empty(), matches!(redacted_file.text, Cow::Borrowed(_)));
        for secret in &redacted_file.matches {
            assert!(
                1 <= secret.line
                    && secret.line <= secret.last_line
                    && secret.last_line as usize <= line_count
            );
        }
        for (original_line, redacted_line) in text.split('\n').zip(redacted_file.text.split('\n')) {
            assert_only_values_are_masked(original_line, redacted_line);
        }
    }
}

/// Asserts that the parts of `redacted_line` between its masks occur in `original_line`, in order.
fn assert_only_values_are_masked(original_line: &str, redacted_line: &str) {
    let mut remainder = original_line;
    for part in redacted_line.split(MASK) {
        let offset = remainder.find(part).expect("redaction changed text outside a mask");
        remainder = &remainder[offset + part.len()..];
    }
}

#[cfg(test)]
mod tests {
    /// The anchors, separators and escapes that the detectors parse, and multi-byte characters.
    const INPUT_FRAGMENTS: &[&str] = &[
        "API_KEY",
        "password",
        "--token",
        "Bearer ",
        "value",
        "=",
        ": ",
        ":-",
        "==",
        ">",
        "<",
        "(",
        ",",
        "\"",
        "'",
        "`",
        "\\",
        "\\n",
        " ",
        " + ",
        "\n",
        "\r\n",
        "é",
        "…",
        "\u{feff}",
        "://",
        ":",
        "@",
        "/",
        "curl -u ",
        "ghp_",
        "sk-",
        "eyJ",
        ".",
        "-----BEGIN PRIVATE KEY-----",
        "-----END",
        "MIIEvQIBAD",
        "\"kty\":",
        "\"d\":\"",
        "${",
        "hunter2",
        "q7Zk2Vx9Jw4Bn8Xp3Fz6",
    ];

    #[test]
    fn redaction_keeps_the_lines_and_the_other_text_of_random_input() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..400 {
            let text: String =
                (0..rng.usize(1..40)).filter_map(|_| rng.choice(INPUT_FRAGMENTS).copied()).collect();
            super::check_invariants(text.as_bytes());
        }
    }
}

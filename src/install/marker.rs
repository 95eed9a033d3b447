//! The marker line, which identifies a file or block as cct's and detects edits to its body.
//!
//! Its fields are `key=value` words: `format`; `sha256` of the body as installed; `fingerprint` of the
//! body without its formatting; and `made`, the number of path components that the install created.

use std::path::Path;

use anyhow::Result;

use crate::config::format::check_format_version;
use crate::text;

const FORMAT_VERSION: u32 = 1;
pub const MARKER_TEXT: &str = "managed by cct ";
/// The fingerprint of `CODE_REVIEW.md` as cct 0.1.0 installed it, with no `fingerprint` field.
const RELEASED_RULES_FINGERPRINT: &str = "11a10cc7f8bfea25";

/// Selects the characters that a formatter such as prettier can add, remove or exchange.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Markdown,
    JavaScript,
    Json,
    Yaml,
    /// Every character is significant, as in a shell script.
    Verbatim,
}

impl Syntax {
    pub fn detect(path: &Path) -> Self {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("md") => Self::Markdown,
            Some("js" | "mjs" | "ts") => Self::JavaScript,
            Some("json") => Self::Json,
            Some("yaml" | "yml") => Self::Yaml,
            _ => Self::Verbatim,
        }
    }

    /// Hashes `body` without its formatting, so that reformatting is not an edit.
    pub fn compute_fingerprint(self, body: &str) -> String {
        let formatting_characters = match self {
            // Bullets, emphasis, table rules, escapes, and the quotes of front matter.
            Self::Markdown => " \t\r\n-*+_:\\'\"",
            Self::JavaScript | Self::Json | Self::Yaml => " \t\r\n,;'\"",
            Self::Verbatim => "",
        };
        let content = body.replace(|character| formatting_characters.contains(character), "");
        text::sha256(content)[..16].to_owned()
    }
}

#[derive(Debug, Clone)]
pub struct Marker {
    pub line: String,
}

impl Marker {
    /// The text of a new marker, without comment delimiters.
    pub fn format_fields(body: &str, syntax: Syntax, created_count: usize) -> String {
        let mut fields = format!(
            "{MARKER_TEXT}{} format={FORMAT_VERSION} sha256={} fingerprint={}",
            env!("CARGO_PKG_VERSION"),
            text::sha256(body),
            syntax.compute_fingerprint(body)
        );
        if created_count > 0 {
            fields.push_str(&format!(" made={created_count}"));
        }
        fields
    }

    pub fn get_field(&self, key: &str) -> Option<&str> {
        let mut words = self.line.split([' ', ';', '"', '\r', '\n']);
        words.find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    /// `false` for a marker that the predecessor wrote.
    pub fn is_written_by_cct(&self) -> bool {
        self.line.contains(MARKER_TEXT)
    }

    pub fn has_fingerprint(&self) -> bool {
        self.get_field("fingerprint").is_some()
    }

    /// The number of path components that the install created: the file, then each directory above it.
    pub fn get_created_count(&self) -> usize {
        self.get_field("made").and_then(|count| count.parse().ok()).unwrap_or(0)
    }

    /// Whether `body` is the installed body, possibly reformatted.
    pub fn matches_body(&self, body: &str, syntax: Syntax) -> bool {
        let expected_fingerprint = self.get_field("fingerprint").unwrap_or(RELEASED_RULES_FINGERPRINT);
        self.matches_hash(body) || syntax.compute_fingerprint(body) == expected_fingerprint
    }

    /// Whether this release would write the same fields for `expected_body`.
    pub fn is_current(&self, expected_body: &str) -> bool {
        self.has_fingerprint() && self.matches_hash(expected_body)
    }

    fn matches_hash(&self, body: &str) -> bool {
        self.get_field("sha256") == Some(&text::sha256(body))
    }

    pub fn check_format(&self, path: &Path) -> Result<()> {
        let version = self.get_field("format").and_then(|version| version.parse().ok());
        check_format_version(path, version.unwrap_or(0), FORMAT_VERSION)
    }
}

//! Text helpers that several modules share.

use std::borrow::Cow;

use sha2::{Digest, Sha256};

pub const BOM: &str = "\u{feff}";

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    encode_hex(&Sha256::digest(bytes))
}

fn encode_hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

/// A SHA-256 over a sequence of parts, each prefixed with its length.
#[derive(Default, Clone)]
pub struct Hasher(Sha256);

impl Hasher {
    pub fn update(&mut self, part: impl AsRef<[u8]>) -> &mut Self {
        let part = part.as_ref();
        self.0.update((part.len() as u64).to_le_bytes());
        self.0.update(part);
        self
    }

    /// The first 128 bits, in hex.
    pub fn finish(&self) -> String {
        encode_hex(&self.0.clone().finalize()[..16])
    }
}

/// The line ending that a file's first line has.
pub fn detect_line_ending(bytes: &[u8]) -> &'static str {
    match memchr::memchr(b'\n', bytes) {
        Some(index) if bytes[..index].ends_with(b"\r") => "\r\n",
        _ => "\n",
    }
}

/// Decodes `bytes`, removes a BOM, and converts CRLF to LF.
pub fn normalize(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_prefix(BOM).replace("\r\n", "\n")
}

/// Decodes `bytes` with `\xNN` for each invalid byte, so that different inputs produce different text.
pub fn decode_with_escapes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

/// The 1-based line that holds byte `offset`.
pub fn find_line_number(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count() + 1
}

/// Replaces control characters and bidirectional overrides with U+FFFD. Line feeds and tabs stay.
pub fn to_printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if text.contains(is_unsafe) {
        text.replace("\r\n", "\n").replace(is_unsafe, "\u{fffd}").into()
    } else {
        text.into()
    }
}

/// Printable text with every run of white space as one space.
pub fn to_single_line(text: &str) -> String {
    to_printable(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned()
}

/// At most `max_bytes` bytes of `text`, and an ellipsis if there was more.
pub fn truncate(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(max_bytes)]).into()
    }
}

/// "1 file", "2 files".
pub fn pluralize(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub fn format_truncated_list<T: AsRef<str>>(names: &[T]) -> String {
    const MAX_LISTED_NAME_COUNT: usize = 5;
    let listed_names: Vec<String> =
        names.iter().take(MAX_LISTED_NAME_COUNT).map(|name| to_single_line(name.as_ref())).collect();
    match names.len().saturating_sub(MAX_LISTED_NAME_COUNT) {
        0 => listed_names.join(", "),
        omitted_count => format!("{} and {omitted_count} more", listed_names.join(", ")),
    }
}

/// Whether a name is safe as one path segment and needs no quoting in a command.
pub fn is_safe_name(name: &str) -> bool {
    name.len() <= 100
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'))
}

/// Splits Markdown into its YAML front matter and the rest.
pub fn split_front_matter(text: &str) -> Option<(&str, &str)> {
    let mut lines = text.trim_prefix(BOM).split_inclusive('\n');
    let opening_delimiter = lines.next().filter(|line| line.trim_end() == "---")?;
    let closing_delimiter = lines.find(|line| line.trim_end() == "---")?;
    let opening_delimiter = text.substr_range(opening_delimiter)?;
    let closing_delimiter = text.substr_range(closing_delimiter)?;
    Some((&text[opening_delimiter.end..closing_delimiter.start], &text[closing_delimiter.end..]))
}

/// Tracks Markdown code fences, a line at a time.
#[derive(Default)]
pub struct FenceTracker(Option<(u8, usize)>);

impl FenceTracker {
    /// Whether `line` belongs to a fenced block, as its content or one of its fences.
    pub fn is_fenced(&mut self, line: &[u8]) -> bool {
        let indent = line.iter().take_while(|&&byte| byte == b' ').count();
        let marker = line.get(indent).copied().filter(|marker| indent < 4 && matches!(marker, b'`' | b'~'));
        let Some(marker) = marker else { return self.0.is_some() };
        let length = line[indent..].iter().take_while(|&&byte| byte == marker).count();
        let rest = &line[indent + length..];
        match self.0 {
            Some((opening, min_length)) => {
                if marker == opening && length >= min_length && rest.trim_ascii().is_empty() {
                    self.0 = None;
                }
                true
            }
            None if length >= 3 && !(marker == b'`' && rest.contains(&b'`')) => {
                self.0 = Some((marker, length));
                true
            }
            None => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_direction_marks_are_not_printable() {
        assert_eq!(to_printable("a\x1b[2Jb\u{202e}c\r\n\td"), "a\u{fffd}[2Jb\u{fffd}c\n\td");
    }

    #[test]
    fn front_matter_is_parsed_after_a_bom_and_with_crlf() {
        assert_eq!(split_front_matter("\u{feff}---\r\na: 1\r\n---\r\nrest"), Some(("a: 1\r\n", "rest")));
        assert_eq!(split_front_matter("---\nnever closed\n"), None);
    }

    #[test]
    fn a_fence_closes_only_with_a_matching_character_and_length() {
        let mut fences = FenceTracker::default();
        let lines = ["a", "````md", "```", "~~~~", "````", "b", "```inline```", "    ```"];
        let fenced_flags = lines.map(|line| fences.is_fenced(line.as_bytes()));
        assert_eq!(fenced_flags, [false, true, true, true, true, false, false, false]);
    }
}

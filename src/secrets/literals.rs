//! Reads string literals and the operators between concatenated ones, in no particular language.

use std::ops::Range;

/// The maximum number of bytes between two concatenated literals, indentation included.
pub const MAX_LITERAL_GAP_BYTES: usize = 120;

pub const MAX_CONCATENATED_LITERALS: usize = 32;

pub fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

pub fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// Returns the offset of the first byte at or after `start` that `predicate` rejects.
pub fn skip_while(text: &str, start: usize, predicate: impl Fn(u8) -> bool) -> usize {
    let bytes = text.as_bytes().get(start..).unwrap_or_default();
    start + bytes.iter().take_while(|byte| predicate(**byte)).count()
}

/// Returns the part of `text` that starts at `start` and has at most `max_length` bytes.
pub fn slice_after(text: &str, start: usize, max_length: usize) -> &str {
    &text[start..text.floor_char_boundary(start + max_length)]
}

/// Returns the part of the line before `end`, at most `max_length` bytes of it.
pub fn slice_line_before(text: &str, end: usize, max_length: usize) -> &str {
    let window = &text[text.ceil_char_boundary(end.saturating_sub(max_length))..end];
    window.rsplit('\n').next().unwrap_or(window)
}

/// Whether a word can start at `offset`: after a non-alphanumeric byte, or after an escape sequence.
pub fn is_word_start(text: &str, offset: usize) -> bool {
    match &text.as_bytes()[..offset] {
        [] | [.., b'\\', b'n' | b'r' | b't'] | [.., b'0'..=b'9', b'm'] => true,
        [.., previous] if !previous.is_ascii_alphanumeric() => true,
        [.., b'%', high, low]
        | [.., b'\\', b'x', high, low]
        | [.., b'%', b'2', b'5', high, low]
        | [.., b'\\', b'u', _, _, high, low] => high.is_ascii_hexdigit() && low.is_ascii_hexdigit(),
        _ => false,
    }
}

/// The content of a string literal, without its quotes.
pub struct Literal {
    pub range: Range<usize>,
    /// False if the line ends before the closing quote.
    pub is_closed: bool,
}

/// Reads the literal at `start`. Its quote may have a prefix (`b"`, `r#"`), be tripled, or be escaped, as in
/// the source of a notebook.
pub fn read_literal(text: &str, start: usize) -> Option<Literal> {
    let prefix = slice_after(text, start, 3);
    let prefix_length = skip_while(prefix, 0, |byte| b"bfruBLR@#".contains(&byte));
    let quote_offset = skip_while(text, start + prefix_length, |byte| byte == b'\\');
    let is_escaped = quote_offset > start + prefix_length;
    let bytes = text.as_bytes();
    let quote = *bytes.get(quote_offset).filter(|byte| is_quote(**byte))?;
    let quote_count = if bytes[quote_offset..].starts_with(&[quote; 3]) { 3 } else { 1 };
    let content_start = quote_offset + quote_count;
    let mut offset = content_start;
    while let Some(&byte) = bytes.get(offset) {
        if byte == b'\n' || byte == b'\r' {
            break;
        }
        if byte == quote && (is_escaped || bytes[offset - 1] != b'\\') {
            let content = text[content_start..offset].trim_end_matches('\\');
            return Some(Literal { range: content_start..content_start + content.len(), is_closed: true });
        }
        offset += 1;
    }
    Some(Literal { range: content_start..offset, is_closed: false })
}

/// If a literal closes at `end` and another is concatenated to it, returns the start of that one's content.
pub fn find_continuation(text: &str, end: usize) -> Option<usize> {
    let window = slice_after(text, end, MAX_LITERAL_GAP_BYTES);
    let closing_offset = skip_while(window, 0, |byte| byte == b'\\');
    let quote = *window.as_bytes().get(closing_offset).filter(|byte| is_quote(**byte))?;
    let opening_offset = skip_while(window, closing_offset + 1, |byte| {
        byte.is_ascii_whitespace() || b"+.&|\\".contains(&byte)
    });
    (window.as_bytes().get(opening_offset) == Some(&quote)).then_some(end + opening_offset + 1)
}

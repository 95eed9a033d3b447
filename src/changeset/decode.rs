//! Turning a blob into the text that a reviewer reads.

use std::collections::HashSet;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use regex::{Captures, Regex};

use super::file_type;
use crate::git::Blob;
use crate::text;

const MAX_LINE_BYTES: usize = 1 << 20;
const LFS_POINTER_PREFIX: &[u8] = b"version https://git-lfs.";
const MIN_OMITTED_IMAGE_BYTES: usize = 256;

/// Base64 that starts with the signature of PNG, JPEG, GIF, WebP or PDF, inside a JSON string.
static EMBEDDED_IMAGE_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:iVBORw0KGgo|/9j/|R0lGOD|UklGR|JVBERi0)(?:[A-Za-z0-9+/=]+|\\n[A-Za-z0-9+/=]{60})+")
        .expect("the pattern is valid")
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum DecodeError {
    Binary,
    TooLarge,
    LineTooLong,
    LfsPointer,
}

/// Decodes `blob` as UTF-8, or as UTF-16 if it has that BOM. Invalid UTF-8 is written as `\xNN`, and a
/// notebook's images are replaced by placeholders. Every line keeps its number.
pub(super) fn decode_text(path: &str, blob: &Blob) -> Result<String, DecodeError> {
    let has_nul = memchr::memchr(0, &blob.bytes).is_some();
    let utf16_bom = Encoding::for_bom(&blob.bytes).filter(|(encoding, _)| has_nul && *encoding != UTF_8);
    if has_nul && utf16_bom.is_none() {
        return Err(DecodeError::Binary);
    }
    if !blob.is_complete() {
        return Err(DecodeError::TooLarge);
    }
    if blob.bytes.starts_with(LFS_POINTER_PREFIX) {
        return Err(DecodeError::LfsPointer);
    }
    let mut decoded_text = if let Some((encoding, bom_size)) = utf16_bom {
        let decoded_text =
            encoding.decode_without_bom_handling_and_without_replacement(&blob.bytes[bom_size..]);
        decoded_text
            .filter(|decoded_text| !decoded_text.contains('\0'))
            .ok_or(DecodeError::Binary)?
            .into_owned()
    } else if str::from_utf8(&blob.bytes).is_err() && file_type::has_binary_extension(path) {
        return Err(DecodeError::Binary);
    } else {
        text::decode_with_escapes(&blob.bytes)
    };
    if file_type::is_notebook(path) {
        decoded_text = replace_embedded_images(&decoded_text);
    }
    if decoded_text.len() > MAX_LINE_BYTES && decoded_text.split('\n').any(|line| line.len() > MAX_LINE_BYTES)
    {
        return Err(DecodeError::LineTooLong);
    }
    Ok(decoded_text)
}

fn replace_embedded_images(notebook: &str) -> String {
    let notebook_without_images = EMBEDDED_IMAGE_PATTERN.replace_all(notebook, |captures: &Captures| {
        let image = &captures[0];
        if image.len() < MIN_OMITTED_IMAGE_BYTES {
            return image.to_owned();
        }
        // The hash makes a changed image a changed line.
        format!("[image of {} kB omitted, hash {}]", image.len().div_ceil(1000), &text::sha256(image)[..8])
    });
    notebook_without_images.into_owned()
}

/// Whether a file that has NUL bytes is nevertheless source. Most interpreters run such a file.
pub(super) fn is_source_with_nul_bytes(path: &str, bytes: &[u8]) -> bool {
    if bytes.starts_with(b"#!") {
        return true;
    }
    if file_type::has_binary_extension(path) {
        return false;
    }
    if file_type::has_source_name(path) {
        return !is_mpeg_transport_stream(bytes);
    }
    let mut printable_count = 0;
    let mut unprintable_count = 0;
    for chunk in bytes.utf8_chunks() {
        unprintable_count += chunk.invalid().len();
        for character in chunk.valid().chars().filter(|&character| character != '\0') {
            if character.is_control() && !character.is_whitespace() {
                unprintable_count += 1;
            } else {
                printable_count += 1;
            }
        }
    }
    printable_count > unprintable_count * 50
}

/// Video segments share the extension `.ts` with TypeScript. Each 188-byte packet starts with 0x47.
fn is_mpeg_transport_stream(bytes: &[u8]) -> bool {
    bytes.len() > 188 * 4 && bytes.iter().step_by(188).all(|&byte| byte == 0x47)
}

/// Whether the output of a clean filter is still the working file's text. A filter that strips or
/// reformats keeps its words; one that encodes or encrypts does not.
pub(super) fn is_readable_filter_output(filter_output: &str, working_text: &str) -> bool {
    let working_words: HashSet<&str> = split_words(working_text).collect();
    let word_count = split_words(filter_output).count();
    let preserved_count = split_words(filter_output).filter(|word| working_words.contains(word)).count();
    if word_count == 0 {
        return working_words.is_empty();
    }
    preserved_count * 4 >= word_count * 3
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphabetic()).filter(|word| !word.is_empty())
}

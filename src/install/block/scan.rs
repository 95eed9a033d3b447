//! Finding and removing a block. Files are handled as bytes, so text outside a block never changes.

use std::ops::Range;

use bstr::ByteSlice;

use crate::install::marker::{Marker, Syntax};
use crate::install::predecessor;
use crate::text::{self, BOM, FenceTracker};

/// The longest body that [`repair_markers`] looks for.
const MAX_REPAIRED_LINE_COUNT: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "UPPERCASE")]
pub enum BlockFamily {
    /// The loader of the review rules.
    Reviewer,
    /// A template's instructions.
    Project,
    /// An import of the instruction file.
    Import,
}

impl BlockFamily {
    pub fn format_begin_prefix(self) -> String {
        format!("<!-- BEGIN CCT-{self} (")
    }

    pub fn format_end_prefix(self) -> String {
        format!("<!-- END CCT-{self} (")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlockPosition {
    Top,
    End,
}

#[derive(Debug)]
pub struct ParsedBlock {
    /// Both marker lines and the body.
    pub range: Range<usize>,
    /// Without the blank lines next to the markers.
    pub body: String,
    pub marker: Marker,
}

impl ParsedBlock {
    /// The tools that share the block: the one in parentheses, then those in the `also` field.
    pub fn list_owners(&self) -> Vec<&str> {
        let mut owners = vec![get_first_owner(&self.marker)];
        if let Some(names) = self.marker.get_field("also") {
            owners.extend(names.split(','));
        }
        owners
    }

    /// Where the block was inserted, which determines the side of its separating blank line.
    pub fn get_position(&self) -> BlockPosition {
        if self.marker.get_field("at").is_some() { BlockPosition::Top } else { BlockPosition::End }
    }

    /// Returns `bytes` without the block and the blank line that was inserted with it.
    pub fn remove_from(&self, bytes: &[u8]) -> Vec<u8> {
        let block_bytes = &bytes[self.range.clone()];
        let line_ending = text::detect_line_ending(block_bytes).as_bytes();
        let mut prefix = &bytes[..self.range.start];
        let mut suffix = &bytes[self.range.end..];
        if self.get_position() == BlockPosition::Top {
            suffix = suffix.strip_prefix(line_ending).unwrap_or(suffix);
        } else if let Some(trimmed_prefix) = prefix.strip_suffix(line_ending)
            && trimmed_prefix.ends_with(b"\n")
        {
            prefix = trimmed_prefix;
            // A block without a final line ending was appended to a file without one.
            if suffix.is_empty() && !block_bytes.ends_with(b"\n") {
                prefix = prefix.strip_suffix(line_ending).unwrap_or(prefix);
            }
        }
        [prefix, suffix].concat()
    }
}

#[derive(Debug)]
pub struct ScanResult {
    pub block: Option<ParsedBlock>,
    /// Whether an unclosed code fence would enclose a block at the end of the file.
    pub has_unclosed_fence: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum MarkerError {
    #[error("{0}: a second BEGIN marker")]
    DuplicateBegin(usize),
    #[error("{0}: an END marker with no BEGIN")]
    UnpairedEnd(usize),
    #[error("{0}: a BEGIN marker with no END")]
    UnpairedBegin(usize),
}

struct BeginLine {
    range: Range<usize>,
    number: usize,
}

/// Finds the block of `family`. Markers inside a code fence are text. Errors carry a line number.
pub fn scan_blocks(bytes: &[u8], family: BlockFamily) -> Result<ScanResult, MarkerError> {
    let begin_prefix = family.format_begin_prefix();
    let end_prefix = family.format_end_prefix();
    let mut fences = FenceTracker::default();
    let mut begin_line: Option<BeginLine> = None;
    let mut block = None;
    let mut line_end = get_bom_length(bytes);
    for (line, number) in bytes[line_end..].lines_with_terminator().zip(1..) {
        let line_start = line_end;
        line_end += line.len();
        // Fences inside a block are not tracked, so that an unclosed one cannot hide the END marker.
        if begin_line.is_none() && fences.is_fenced(line) {
            continue;
        }
        if line.starts_with(begin_prefix.as_bytes()) {
            if begin_line.is_some() || block.is_some() {
                return Err(MarkerError::DuplicateBegin(number));
            }
            begin_line = Some(BeginLine { range: line_start..line_end, number });
        } else if line.starts_with(end_prefix.as_bytes()) {
            let begin_range = begin_line.take().ok_or(MarkerError::UnpairedEnd(number))?.range;
            block = Some(ParsedBlock {
                range: begin_range.start..line_start + measure_end_marker(line),
                body: normalize_body(&bytes[begin_range.end..line_start]),
                marker: Marker { line: text::normalize(&bytes[begin_range]) },
            });
        }
    }
    match begin_line {
        Some(begin_line) => Err(MarkerError::UnpairedBegin(begin_line.number)),
        None => Ok(ScanResult { block, has_unclosed_fence: fences.is_fenced(b"") }),
    }
}

/// Text appended to a file that ends with the END marker shares its line, and is not part of the block.
fn measure_end_marker(line: &[u8]) -> usize {
    match memchr::memmem::find(line, b"-->").map(|offset| offset + "-->".len()) {
        Some(length) if !line[length..].trim_ascii().is_empty() => length,
        _ => line.len(),
    }
}

/// Undoes what the predecessor's `setup-reviewer.sh` does to cct's block: it deletes the END marker and
/// appends its own block. The hash in the BEGIN marker shows where cct's body ends.
pub fn repair_markers(bytes: &[u8], family: BlockFamily) -> Option<Vec<u8>> {
    let begin_prefix = family.format_begin_prefix();
    let begin_offset = memchr::memmem::find(bytes, begin_prefix.as_bytes())?;
    let mut lines = bytes[begin_offset..].lines_with_terminator();
    let begin_line = lines.next()?;
    let marker = Marker { line: text::normalize(begin_line) };
    let line_ending = text::detect_line_ending(begin_line);
    let body_start = begin_offset + begin_line.len();
    let mut body_end = body_start;
    lines.take(MAX_REPAIRED_LINE_COUNT).find(|line| {
        body_end += line.len();
        marker.matches_body(&normalize_body(&bytes[body_start..body_end]), Syntax::Markdown)
    })?;

    // The scan starts at the body's last line feed, so that a blank line after the body is recognised.
    let trailing_bytes = &bytes[body_end - 1..];
    let trailing_bytes = match scan_blocks(trailing_bytes, family).ok()?.block {
        Some(block) if block.marker.line.contains(predecessor::BLOCK_MARKER) => {
            block.remove_from(trailing_bytes)
        }
        Some(_) => return None,
        None => trailing_bytes.to_vec(),
    };
    let mut suffix = &trailing_bytes[1..];
    let mut end_marker =
        format!("{}{}) -->{line_ending}", family.format_end_prefix(), get_first_owner(&marker));
    // A block with a fingerprint has a blank line before its END marker.
    if marker.has_fingerprint() {
        suffix = suffix.strip_prefix(line_ending.as_bytes()).unwrap_or(suffix);
        end_marker.insert_str(0, line_ending);
    }
    Some([&bytes[..body_end], end_marker.as_bytes(), suffix].concat())
}

pub fn get_bom_length(bytes: &[u8]) -> usize {
    if bytes.starts_with(BOM.as_bytes()) { BOM.len() } else { 0 }
}

fn get_first_owner(marker: &Marker) -> &str {
    marker.line.split(['(', ')']).nth(1).unwrap_or_default()
}

fn normalize_body(bytes: &[u8]) -> String {
    format!("{}\n", text::normalize(bytes).trim_matches('\n'))
}

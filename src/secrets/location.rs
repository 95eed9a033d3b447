//! Lowers the severity of a candidate that is in a test or in documentation.

use std::ops::Range;

use super::candidate::{Candidate, Evidence, Severity};
use super::file_type::{FilePurpose, FileType, Syntax};
use super::literals;

/// The markers after which a Rust file holds only tests, by convention.
const INLINE_TEST_MARKERS: &[&str] = &["#[test]", "#[tokio::test", "mod tests {", "mod test {"];

const DOC_COMMENT_MARKERS: &[&str] = &["///", "//!", "* ", ">>> ", "... "];

const MAX_LINE_PREFIX_LENGTH: usize = 200;

/// No candidate in a test is live. In documentation only a provider's token is, since people paste those.
pub fn limit_severity(candidates: &mut [Candidate], path: &str, text: &str, file_type: FileType) {
    if !candidates.iter().any(|candidate| candidate.severity == Severity::Live) {
        return;
    }
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    let test_start = if extension == "rs" { find_inline_test_start(text) } else { text.len() };
    let comment_blocks = match file_type.syntax {
        Syntax::Code if extension == "py" => list_blocks(text, "\"\"\"", "\"\"\""),
        Syntax::Code => list_blocks(text, "/*", "*/"),
        _ => Vec::new(),
    };
    for candidate in candidates {
        let offset = candidate.start();
        let block_index = comment_blocks.partition_point(|block| block.end <= offset);
        let is_documentation = file_type.purpose == FilePurpose::Documentation
            || is_doc_comment(text, offset)
            || comment_blocks.get(block_index).is_some_and(|block| block.contains(&offset));
        let is_test = file_type.purpose == FilePurpose::Test || offset > test_start;
        if is_test || (is_documentation && candidate.evidence != Evidence::ProviderFormat) {
            candidate.severity = candidate.severity.min(Severity::Possible);
        }
    }
}

fn find_inline_test_start(text: &str) -> usize {
    INLINE_TEST_MARKERS.iter().filter_map(|marker| text.find(marker)).min().unwrap_or(text.len())
}

fn is_doc_comment(text: &str, offset: usize) -> bool {
    let line_prefix = literals::slice_line_before(text, offset, MAX_LINE_PREFIX_LENGTH).trim_start();
    DOC_COMMENT_MARKERS.iter().any(|marker| line_prefix.starts_with(marker))
}

/// Lists the blocks that start a line, as comments and docstrings do. One that is assigned is data.
fn list_blocks(text: &str, opening: &str, closing: &str) -> Vec<Range<usize>> {
    let mut blocks = Vec::new();
    let mut offset = 0;
    while let Some(distance) = text[offset..].find(opening) {
        let start = offset + distance;
        offset = start + opening.len();
        let is_first_on_line =
            matches!(literals::slice_line_before(text, start, MAX_LINE_PREFIX_LENGTH).trim(), "" | "r");
        // A `/*` inside a line is often part of a glob, and has no end.
        if !is_first_on_line && opening != closing {
            continue;
        }
        let Some(length) = text[offset..].find(closing) else { break };
        offset += length + closing.len();
        if is_first_on_line {
            blocks.push(start..offset);
        }
    }
    blocks
}

//! Workflow commands and the job summary of GitHub Actions.

use std::borrow::Cow;

use super::annotation::{Annotation, Level};
use crate::text::{FenceTracker, to_printable};

/// The runner discards a step's whole summary if it is larger than this.
pub const MAX_SUMMARY_BYTES: usize = 1 << 20;

const TRUNCATION_NOTICE: &str =
    "\nThe summary ends here, at GitHub's size limit. The job's log has every finding.\n";

pub(super) fn render_commands(headline: &str, annotations: &[Annotation]) -> String {
    let mut commands = format!("{}\n", escape_data(headline));
    for annotation in annotations {
        let command = match annotation.level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Note => "notice",
        };
        let mut properties = String::new();
        if let Some(file) = &annotation.file {
            properties += &format!("file={},", escape_property(file));
            if let Some(line) = annotation.line {
                properties += &format!("line={line},");
            }
        }
        properties += &format!("title={}", escape_property(&annotation.title));
        commands += &format!("::{command} {properties}::{}\n", escape_data(&annotation.message));
    }
    commands
}

/// A warning annotation that belongs to no file. The runner reads commands on both streams.
pub fn format_warning(message: &str) -> String {
    format!("::warning title=cct::{}", escape_data(message))
}

/// Limits `markdown` to `max_bytes`. It ends at a line outside any code fence, followed by a notice.
pub fn truncate_summary(markdown: &str, max_bytes: usize) -> Cow<'_, str> {
    if markdown.len() <= max_bytes {
        return markdown.into();
    }
    let Some(content_budget) = max_bytes.checked_sub(TRUNCATION_NOTICE.len()) else {
        return "".into();
    };
    let mut fence_tracker = FenceTracker::default();
    let mut offset = 0;
    let mut end_offset = 0;
    for line in markdown.split_inclusive('\n') {
        offset += line.len();
        if offset > content_budget {
            break;
        }
        if !fence_tracker.is_fenced(line.as_bytes()) {
            end_offset = offset;
        }
    }
    format!("{}{TRUNCATION_NOTICE}", &markdown[..end_offset]).into()
}

fn escape_data(text: &str) -> String {
    // The runner also executes the older `##[command]` form, anywhere in a line.
    to_printable(text).replace('%', "%25").replace('\n', "%0A").replace("##[", "## [")
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_truncated_summary_fits_and_leaves_no_code_fence_open() {
        let markdown = "### Finding\n\n```diff\n+é\n+b\n```\n\n".repeat(20);
        for max_bytes in 0..=markdown.len() {
            let summary = truncate_summary(&markdown, max_bytes);
            assert!(summary.len() <= max_bytes);
            assert_eq!(summary.matches("```").count() % 2, 0, "{summary}");
        }
    }
}

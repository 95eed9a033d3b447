//! One file as typed diff lines, and its rendering at three levels of detail.

use std::collections::HashSet;
use std::fmt::Write;
use std::ops::Range;

use similar::{DiffOp, DiffTag};

use super::code_block::find_enclosing_block;
use super::file_class::{FileClass, classify_path};
use super::finding::Finding;

/// The number of unchanged lines that are always shown above and below a hunk.
const CONTEXT_LINE_COUNT: usize = 4;
/// The placeholder for omitted unchanged lines.
pub const GAP_LINE: &str = "  ...\n";
/// The bytes that rendering adds to a line: its number, its mark and a line feed.
pub const LINE_OVERHEAD_BYTES: usize = 8;

/// How much of a file's unchanged code is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum DetailLevel {
    Hunks,
    /// Each hunk with its enclosing function.
    Functions,
    WholeFile,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineKind {
    Context,
    Added,
    Removed,
}

impl LineKind {
    pub fn to_mark(self) -> char {
        match self {
            Self::Context => ' ',
            Self::Added => '+',
            Self::Removed => '-',
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DiffLine<'a> {
    pub kind: LineKind,
    /// The 1-based number in the new file. A removed line has the number of the line that follows it.
    pub number: u32,
    /// The lowest detail at which the line is shown.
    pub min_detail: DetailLevel,
    pub text: &'a str,
}

impl DiffLine<'_> {
    /// `None` for a removed line.
    pub fn get_new_number(&self) -> Option<u32> {
        (self.kind != LineKind::Removed).then_some(self.number)
    }

    /// Appends the line in the format that `embedded/reply-format.md` describes.
    pub fn render(&self, output: &mut String) {
        match self.get_new_number() {
            Some(number) => write!(output, "{number:>5} ").expect("writing to a `String` cannot fail"),
            None => output.push_str("      "),
        }
        output.push(self.kind.to_mark());
        output.push_str(self.text);
        output.push('\n');
    }
}

/// A `DiffLine` whose text is a range of `FileDiff::buffer`.
struct StoredLine {
    kind: LineKind,
    number: u32,
    min_detail: DetailLevel,
    text_range: Range<usize>,
}

/// The redacted texts of a changed file, and the operations that turn `old_text` into `new_text`.
#[derive(Clone, Copy)]
pub struct TextChange<'a> {
    pub old_text: &'a str,
    pub new_text: &'a str,
    pub operations: &'a [DiffOp],
    /// The positions, among the hunks, of those that are shown as context because they passed before.
    pub passed_hunks: &'a HashSet<usize>,
}

/// Every line of the new file, with the removed lines between them.
pub struct FileDiff {
    pub path: String,
    /// The redacted path and what happened to the file, such as `a.py (new file)`.
    pub title: String,
    pub class: FileClass,
    /// False for a file that is shown only because a prior finding points at it.
    pub is_changed: bool,
    buffer: String,
    lines: Vec<StoredLine>,
}

impl FileDiff {
    /// The code around each of `prior_findings` is shown at every detail.
    pub fn from_change(path: &str, title: String, change: TextChange, prior_findings: &[&Finding]) -> Self {
        let old_lines: Vec<&str> = change.old_text.lines().collect();
        let new_lines: Vec<&str> = change.new_text.lines().collect();
        let class = classify_path(path);
        let mut min_details = vec![DetailLevel::WholeFile; new_lines.len()];
        let mut hunk_position = 0;
        let mut segments = Vec::with_capacity(change.operations.len());
        for operation in change.operations {
            let (tag, old_range, new_range) = operation.as_tag_tuple();
            let is_hunk = tag != DiffTag::Equal;
            if is_hunk && !change.passed_hunks.contains(&hunk_position) {
                clamp_min_detail_levels(
                    &mut min_details,
                    pad_range(&new_range, new_lines.len()),
                    DetailLevel::Hunks,
                );
                if class != FileClass::Data {
                    clamp_min_detail_levels(
                        &mut min_details,
                        find_function_range(&new_lines, &new_range),
                        DetailLevel::Functions,
                    );
                }
                segments.push((LineKind::Added, old_range, new_range));
            } else {
                segments.push((LineKind::Context, 0..0, new_range));
            }
            hunk_position += usize::from(is_hunk);
        }
        for finding in prior_findings {
            let range = find_finding_range(finding, &new_lines);
            clamp_min_detail_levels(&mut min_details, pad_range(&range, new_lines.len()), DetailLevel::Hunks);
            clamp_min_detail_levels(
                &mut min_details,
                find_function_range(&new_lines, &range),
                DetailLevel::Hunks,
            );
        }

        let mut file = Self {
            path: path.to_owned(),
            title,
            class,
            is_changed: true,
            buffer: String::with_capacity(change.new_text.len()),
            lines: Vec::with_capacity(new_lines.len()),
        };
        for (kind, removed_range, new_range) in segments {
            for text in &old_lines[removed_range] {
                file.push_line(LineKind::Removed, new_range.start, DetailLevel::Hunks, text);
            }
            for index in new_range {
                file.push_line(kind, index, min_details[index], new_lines[index]);
            }
        }
        file
    }

    pub fn from_unchanged(path: &str, title: String, text: &str, prior_findings: &[&Finding]) -> Self {
        let operation = DiffOp::Equal { old_index: 0, new_index: 0, len: text.lines().count() };
        let change = TextChange {
            old_text: "",
            new_text: text,
            operations: &[operation],
            passed_hunks: &HashSet::new(),
        };
        Self { is_changed: false, ..Self::from_change(path, title, change, prior_findings) }
    }

    fn push_line(&mut self, kind: LineKind, new_index: usize, min_detail: DetailLevel, text: &str) {
        let start = self.buffer.len();
        self.buffer.push_str(text);
        let number = u32::try_from(new_index + 1).unwrap_or(u32::MAX);
        self.lines.push(StoredLine { kind, number, min_detail, text_range: start..self.buffer.len() });
    }

    pub fn contains_text(&self, text: &str) -> bool {
        self.buffer.contains(text)
    }

    pub fn count_lines(&self) -> usize {
        self.lines.len()
    }

    pub fn get_line(&self, index: usize) -> DiffLine<'_> {
        let line = &self.lines[index];
        let text = &self.buffer[line.text_range.clone()];
        DiffLine { kind: line.kind, number: line.number, min_detail: line.min_detail, text }
    }

    pub fn iter_lines(&self) -> impl Iterator<Item = DiffLine<'_>> {
        (0..self.lines.len()).map(|index| self.get_line(index))
    }

    /// The lines of the new file.
    pub fn list_new_lines(&self) -> Vec<&str> {
        self.iter_lines().filter(|line| line.kind != LineKind::Removed).map(|line| line.text).collect()
    }

    pub fn count_lines_of_kind(&self, kind: LineKind) -> usize {
        self.lines.iter().filter(|line| line.kind == kind).count()
    }

    /// The index of the line with `number` in the new file.
    pub fn find_line_by_number(&self, number: u32) -> Option<usize> {
        let index = self.lines.partition_point(|line| line.number <= number).checked_sub(1)?;
        (self.get_line(index).get_new_number() == Some(number)).then_some(index)
    }

    /// The index of the line that contains the finding's quote, else of the line nearest to its number.
    pub fn find_nearest_line(&self, finding: &Finding) -> usize {
        self.locate_quote(finding.get_quoted_line(), finding.line).unwrap_or_else(|| {
            let number = finding.line.unwrap_or(1);
            self.lines.partition_point(|line| line.number <= number).saturating_sub(1)
        })
    }

    /// The index of the line that contains `quote` and is nearest to `line_number`.
    /// At equal distance, and without `line_number`, a changed line is preferred.
    pub fn locate_quote(&self, quote: &str, line_number: Option<u32>) -> Option<usize> {
        if quote.is_empty() {
            return None;
        }
        let matching_lines =
            self.iter_lines().enumerate().filter(|(_, line)| contains_quote(line.text, quote));
        let nearest_match = matching_lines.min_by_key(|(_, line)| {
            let distance = line_number.map_or(0, |number| number.abs_diff(line.number));
            (distance, line.kind == LineKind::Removed, line.min_detail, line.kind == LineKind::Context)
        });
        nearest_match.map(|(index, _)| index)
    }
}

fn contains_quote(line: &str, quote: &str) -> bool {
    line.contains(quote) || line.split_whitespace().eq(quote.split_whitespace())
}

fn clamp_min_detail_levels(min_details: &mut [DetailLevel], range: Range<usize>, detail: DetailLevel) {
    for min_detail in &mut min_details[range] {
        *min_detail = detail.min(*min_detail);
    }
}

fn pad_range(range: &Range<usize>, line_count: usize) -> Range<usize> {
    range.start.saturating_sub(CONTEXT_LINE_COUNT)..(range.end + CONTEXT_LINE_COUNT).min(line_count)
}

/// The enclosing function, and the line above it, which can be a decorator or a comment.
fn find_function_range(lines: &[&str], range: &Range<usize>) -> Range<usize> {
    let block = find_enclosing_block(lines, range.clone());
    block.start.saturating_sub(1)..block.end
}

/// The line that now contains the finding's quote, or else the line with its number.
fn find_finding_range(finding: &Finding, lines: &[&str]) -> Range<usize> {
    let quote = finding.get_quoted_line();
    let previous_index = finding.line.unwrap_or(1).saturating_sub(1) as usize;
    let matching_indices =
        (0..lines.len()).filter(|&index| !quote.is_empty() && contains_quote(lines[index], quote));
    let index = matching_indices.min_by_key(|index| index.abs_diff(previous_index)).unwrap_or(previous_index);
    index.min(lines.len())..(index + 1).min(lines.len())
}

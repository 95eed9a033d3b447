//! A span of one file in a prompt, and the detail at which each span is shown.

use std::ops::Range;

use super::file_class::FileClass;
use super::file_diff::{DetailLevel, DiffLine, FileDiff, GAP_LINE, LINE_OVERHEAD_BYTES};
use crate::text::Hasher;

/// An upper bound for the two fence lines around a part, without the title.
const FENCE_BYTES: usize = 56;
/// A data file is shown whole only up to this size, since its other lines rarely explain a change.
const MAX_WHOLE_DATA_FILE_BYTES: usize = 8000;

/// A position in a `FileDiff`. `byte_offset` is nonzero only where a very long line is divided.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line_index: usize,
    pub byte_offset: usize,
}

impl Position {
    pub fn at_line(line_index: usize) -> Self {
        Self { line_index, byte_offset: 0 }
    }
}

#[derive(Clone)]
pub struct FilePart<'a> {
    pub file: &'a FileDiff,
    pub span: Range<Position>,
}

impl<'a> FilePart<'a> {
    pub fn from_file(file: &'a FileDiff) -> Self {
        Self { file, span: Position::default()..Position::at_line(file.count_lines()) }
    }

    pub fn is_complete(&self) -> bool {
        self.span == Self::from_file(self.file).span
    }

    /// Whether the line at `line_index` starts in this part.
    pub fn contains_line(&self, line_index: usize) -> bool {
        self.span.contains(&Position::at_line(line_index))
    }

    /// Every line of the span with its position. The first and the last can be fragments.
    pub fn iter_lines(&self) -> impl Iterator<Item = (Position, DiffLine<'a>)> + use<'a> {
        let Range { start, end } = self.span;
        let file = self.file;
        let end_index = end.line_index + usize::from(end.byte_offset > 0);
        (start.line_index..end_index).map(move |line_index| {
            let mut line = file.get_line(line_index);
            if line_index == end.line_index {
                line.text = &line.text[..end.byte_offset];
            }
            let position = Position::at_line(line_index).max(start);
            line.text = &line.text[position.byte_offset..];
            (position, line)
        })
    }

    /// The lines shown at `detail`, with one `None` for each run of omitted lines.
    fn iter_rows(&self, detail: DetailLevel) -> impl Iterator<Item = Option<DiffLine<'a>>> + use<'a> {
        let mut is_in_gap = false;
        self.iter_lines().filter_map(move |(_, line)| {
            let was_in_gap = std::mem::replace(&mut is_in_gap, line.min_detail > detail);
            if is_in_gap { (!was_in_gap).then_some(None) } else { Some(Some(line)) }
        })
    }

    /// The bytes that the part takes in a prompt at `detail`.
    pub fn measure_bytes(&self, detail: DetailLevel) -> usize {
        let measure_row =
            |row: Option<DiffLine>| row.map_or(GAP_LINE.len(), |line| line.text.len() + LINE_OVERHEAD_BYTES);
        self.measure_overhead_bytes() + self.iter_rows(detail).map(measure_row).sum::<usize>()
    }

    pub fn measure_overhead_bytes(&self) -> usize {
        self.file.title.len() + FENCE_BYTES
    }

    /// Also adds the text to `hasher`, without line numbers, so that lines inserted above a part
    /// do not invalidate its cached reply.
    pub fn render(&self, detail: DetailLevel, hasher: &mut Hasher) -> String {
        let mut output = String::new();
        let mut unnumbered_text = String::new();
        for row in self.iter_rows(detail) {
            if let Some(line) = row {
                line.render(&mut output);
                unnumbered_text.push(line.kind.to_mark());
                unnumbered_text.extend([line.text, "\n"]);
            } else {
                output.push_str(GAP_LINE);
                unnumbered_text.push('\n');
            }
        }
        hasher.update(unnumbered_text);
        output
    }
}

/// The total sizes up to which `select_details` adds unchanged lines.
#[derive(Debug, Clone, Copy)]
pub struct DetailBudget {
    pub function_bytes: usize,
    pub whole_file_bytes: usize,
}

/// Returns the detail of each of `parts`. The budget is allocated to source files first, then to tests,
/// then to data, and within a class to the parts that are cheapest to extend.
pub fn select_details(parts: &[FilePart], budget: DetailBudget) -> Vec<DetailLevel> {
    let mut details = vec![DetailLevel::Hunks; parts.len()];
    let mut part_sizes: Vec<usize> =
        parts.iter().map(|part| part.measure_bytes(DetailLevel::Hunks)).collect();
    let mut total_bytes: usize = part_sizes.iter().sum();
    let expansion_steps = [
        (FileClass::Source, DetailLevel::Functions, budget.function_bytes),
        (FileClass::Source, DetailLevel::WholeFile, budget.whole_file_bytes),
        (FileClass::Test, DetailLevel::Functions, budget.function_bytes),
        (FileClass::Test, DetailLevel::WholeFile, budget.whole_file_bytes),
        (FileClass::Data, DetailLevel::WholeFile, budget.whole_file_bytes),
    ];
    for (class, detail, max_bytes) in expansion_steps {
        let mut candidates: Vec<(usize, usize)> = (0..parts.len())
            .filter(|&index| parts[index].file.class == class)
            .map(|index| (index, parts[index].measure_bytes(detail)))
            .filter(|&(_, size)| class != FileClass::Data || size <= MAX_WHOLE_DATA_FILE_BYTES)
            .collect();
        candidates.sort_by_key(|&(index, size)| size.saturating_sub(part_sizes[index]));
        for (index, size) in candidates {
            let new_total_bytes = total_bytes - part_sizes[index] + size;
            if new_total_bytes > max_bytes.max(total_bytes) {
                break;
            }
            total_bytes = new_total_bytes;
            part_sizes[index] = size;
            details[index] = detail;
        }
    }
    details
}

//! Splits a change into bundles whose boundaries do not move when another part of the change grows.
//!
//! Every possible boundary has a fixed rank: first its kind, then a hash of the text there. A range
//! that is too large is split at its highest-ranked boundary, recursively. An edit therefore moves
//! only the boundaries of its own bundle, and the cached replies for the others stay valid.

use std::cmp::Reverse;
use std::ops::Range;

use sha2::{Digest, Sha256};

use super::file_diff::{DetailLevel, GAP_LINE, LINE_OVERHEAD_BYTES};
use super::file_part::{FilePart, Position};
use super::grouping::group_parts;

/// A longer line can be divided between bundles.
const MAX_SEGMENT_BYTES: usize = 400;
/// The detail at which sizes are measured, so that every bundle can show enclosing functions.
const SIZING_DETAIL: DetailLevel = DetailLevel::Functions;

/// The parts that one request shows.
pub type Bundle<'a> = Vec<FilePart<'a>>;

/// Ordered from the worst boundary to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum BoundaryKind {
    WithinLine,
    Line,
    Paragraph,
    Hunk,
    File,
    Group,
}

/// A unit that is not divided at its level: a file, or a line of one.
struct Segment {
    /// The rank of the boundary before this segment.
    boundary_rank: (BoundaryKind, u32),
    size: usize,
}

impl Segment {
    fn new(kind: BoundaryKind, boundary_texts: [&str; 2], size: usize) -> Self {
        let hash = Sha256::new().chain_update(boundary_texts[0]).chain_update(boundary_texts[1]).finalize();
        Self { boundary_rank: (kind, u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]])), size }
    }
}

/// Returns bundles that have at most `max_bytes` of file text and satisfy `is_within_limit`, unless they
/// cannot be divided further. Every changed line of `parts` is in exactly one bundle.
pub fn split_parts<'a>(
    parts: &[FilePart<'a>],
    max_bytes: usize,
    is_within_limit: impl Fn(&[FilePart<'a>]) -> bool,
) -> Vec<Bundle<'a>> {
    let part_sizes: Vec<usize> = parts.iter().map(|part| part.measure_bytes(SIZING_DETAIL)).collect();
    let mut ordered_parts = Vec::new();
    let mut segments = Vec::new();
    for group in group_parts(parts, &part_sizes, max_bytes) {
        for &index in &group {
            let kind = if index == group[0] { BoundaryKind::Group } else { BoundaryKind::File };
            segments.push(Segment::new(kind, [&parts[index].file.path, ""], part_sizes[index]));
            ordered_parts.push(parts[index].clone());
        }
    }
    let mut bundles = Vec::new();
    for range in split_segments(&segments, max_bytes, |range| is_within_limit(&ordered_parts[range])) {
        let size = segments[range.start].size;
        match &ordered_parts[range] {
            single_part @ [part] if size > max_bytes || !is_within_limit(single_part) => {
                bundles
                    .extend(split_file(part, max_bytes, &is_within_limit).into_iter().map(|part| vec![part]));
            }
            bundle => bundles.push(bundle.to_vec()),
        }
    }
    bundles
}

fn split_file<'a>(
    part: &FilePart<'a>,
    max_bytes: usize,
    is_within_limit: impl Fn(&[FilePart<'a>]) -> bool,
) -> Vec<FilePart<'a>> {
    let mut segments = Vec::new();
    let mut positions = Vec::new();
    // `None` after omitted lines.
    let mut previous_text = Some("");
    for (position, line) in part.iter_lines() {
        if line.min_detail > SIZING_DETAIL {
            previous_text = None;
            continue;
        }
        let mut kind = match previous_text {
            None => BoundaryKind::Hunk,
            Some(text) if text.trim().is_empty() && !line.text.starts_with([' ', '\t']) => {
                BoundaryKind::Paragraph
            }
            Some(_) => BoundaryKind::Line,
        };
        let mut overhead_bytes =
            LINE_OVERHEAD_BYTES + if previous_text.is_none() { GAP_LINE.len() } else { 0 };
        let mut start = 0;
        loop {
            let end = line.text.ceil_char_boundary((start + MAX_SEGMENT_BYTES).min(line.text.len()));
            let text = &line.text[start..end];
            segments.push(Segment::new(
                kind,
                [previous_text.unwrap_or_default(), text],
                text.len() + overhead_bytes,
            ));
            positions.push(Position { byte_offset: position.byte_offset + start, ..position });
            previous_text = Some(text);
            if end == line.text.len() {
                break;
            }
            start = end;
            kind = BoundaryKind::WithinLine;
            overhead_bytes = 0;
        }
    }
    if segments.is_empty() {
        return vec![part.clone()];
    }
    positions[0] = part.span.start;
    positions.push(part.span.end);
    let build_part = |range: Range<usize>| FilePart {
        file: part.file,
        span: positions[range.start]..positions[range.end],
    };
    // A part can start inside a line, which repeats that line's prefix, and can end with a gap.
    let fixed_bytes = part.measure_overhead_bytes() + LINE_OVERHEAD_BYTES + GAP_LINE.len();
    let ranges = split_segments(&segments, max_bytes.saturating_sub(fixed_bytes), |range| {
        is_within_limit(&[build_part(range)])
    });
    ranges.into_iter().map(build_part).collect()
}

/// Splits `segments` until each range is within `max_bytes` and satisfies `is_within_limit`, or has one segment.
fn split_segments(
    segments: &[Segment],
    max_bytes: usize,
    is_within_limit: impl Fn(Range<usize>) -> bool,
) -> Vec<Range<usize>> {
    let mut offsets = vec![0];
    for (index, segment) in segments.iter().enumerate() {
        offsets.push(offsets[index] + segment.size);
    }
    let mut ranges = Vec::new();
    let mut pending_ranges = Vec::new();
    if !segments.is_empty() {
        pending_ranges.push(0..segments.len());
    }
    while let Some(range) = pending_ranges.pop() {
        let size = offsets[range.end] - offsets[range.start];
        if range.len() == 1 || (size <= max_bytes && is_within_limit(range.clone())) {
            ranges.push(range);
            continue;
        }
        let middle_index = range.start.midpoint(range.end);
        let boundary = (range.start + 1..range.end)
            .max_by_key(|&index| (segments[index].boundary_rank, Reverse(index.abs_diff(middle_index))))
            .unwrap_or(middle_index);
        pending_ranges.extend([boundary..range.end, range.start..boundary]);
    }
    ranges
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;

    use super::*;
    use crate::review::file_diff::{FileDiff, LineKind, TextChange};
    use crate::text::Hasher;

    fn build_diff(path: &str, old_lines: &[String], new_lines: &[String]) -> FileDiff {
        let change = TextChange {
            old_text: &old_lines.concat(),
            new_text: &new_lines.concat(),
            operations: &similar::capture_diff_slices(similar::Algorithm::Myers, old_lines, new_lines),
            passed_hunks: &HashSet::new(),
        };
        FileDiff::from_change(path, path.into(), change, &[])
    }

    fn split_files(files: &[FileDiff], max_bytes: usize) -> Vec<Bundle<'_>> {
        let parts: Vec<FilePart> = files.iter().map(FilePart::from_file).collect();
        split_parts(&parts, max_bytes, |_| true)
    }

    fn render_bundle(bundle: &Bundle) -> String {
        bundle.iter().map(|part| part.render(SIZING_DETAIL, &mut Hasher::default())).collect()
    }

    /// Lines tagged 0 are added, lines tagged 1 are removed, and the others are unchanged.
    fn select_lines(tagged_lines: &[(u8, String)], excluded_tag: u8) -> Vec<String> {
        let selected_lines = tagged_lines.iter().filter(|(tag, _)| *tag != excluded_tag);
        selected_lines.map(|(_, line)| format!("{line}\n")).collect()
    }

    fn generate_tagged_lines() -> impl Strategy<Value = Vec<(u8, String)>> {
        prop::collection::vec((0..30u8, " {0,4}[a-cé1+-]{0,30}|é{600}"), 0..200)
    }

    proptest! {
        #![proptest_config(crate::property_testing::build_config(48))]

        #[test]
        fn diff_lines_reproduce_both_versions(tagged_lines in generate_tagged_lines()) {
            let old_lines = select_lines(&tagged_lines, 0);
            let new_lines = select_lines(&tagged_lines, 1);
            let file = build_diff("a.py", &old_lines, &new_lines);
            for (excluded_kind, expected) in [(LineKind::Added, &old_lines), (LineKind::Removed, &new_lines)] {
                let lines = file.iter_lines().filter(|line| line.kind != excluded_kind);
                prop_assert_eq!(&lines.map(|line| format!("{}\n", line.text)).collect::<Vec<_>>(), expected);
            }
            for (text, number) in new_lines.iter().zip(1..) {
                let line = file.get_line(file.find_line_by_number(number).unwrap());
                prop_assert_eq!(line.text, text.trim_suffix('\n'));
            }
        }

        #[test]
        fn bundles_fit_and_contain_every_changed_byte_once(
            tagged_files in prop::collection::vec(generate_tagged_lines(), 1..5),
            max_bytes in 600..9000usize,
        ) {
            let mut files = Vec::new();
            for (index, lines) in tagged_files.iter().enumerate() {
                files.push(build_diff(&format!("f{index}"), &select_lines(lines, 0), &select_lines(lines, 1)));
            }
            let mut actual_text = String::new();
            for bundle in split_files(&files, max_bytes) {
                let size: usize = bundle.iter().map(|part| part.measure_bytes(SIZING_DETAIL)).sum();
                prop_assert!(size <= max_bytes);
                let lines = bundle.iter().flat_map(FilePart::iter_lines).map(|(_, line)| line);
                actual_text.extend(lines.filter(|line| line.kind != LineKind::Context).map(|line| line.text));
            }
            let changed_lines =
                files.iter().flat_map(FileDiff::iter_lines).filter(|line| line.kind != LineKind::Context);
            prop_assert!(changed_lines.map(|line| line.min_detail).all(|detail| detail == DetailLevel::Hunks));
            let changed_lines =
                files.iter().flat_map(FileDiff::iter_lines).filter(|line| line.kind != LineKind::Context);
            prop_assert_eq!(actual_text, changed_lines.map(|line| line.text).collect::<String>());
        }
    }

    fn build_new_file(file_index: usize, line_count: usize) -> FileDiff {
        let lines: Vec<String> =
            (0..line_count).map(|line| format!("v{file_index}_{line} = {line};\n")).collect();
        build_diff(&format!("src/m{file_index:02}.rs"), &[], &lines)
    }

    #[test]
    fn other_bundles_are_unchanged_when_one_file_grows() {
        let mut files: Vec<FileDiff> = (0..80).map(|index| build_new_file(index, 30)).collect();
        let bundles_before: Vec<String> = split_files(&files, 6000).iter().map(render_bundle).collect();
        files[17] = build_new_file(17, 150);
        let bundles_after: Vec<String> = split_files(&files, 6000).iter().map(render_bundle).collect();
        assert_eq!(bundles_before.iter().filter(|bundle| !bundles_after.contains(bundle)).count(), 1);
    }

    #[test]
    fn a_definition_is_in_the_same_bundle_as_its_reference() {
        let mut files = vec![build_diff("api/orders.py", &[], &["total = apply_discount(cart)\n".into()])];
        files.extend((0..80).map(|index| build_new_file(index, 30)));
        files.push(build_diff("zone/pricing.py", &[], &["def apply_discount(cart):\n".into()]));
        let bundles: Vec<String> = split_files(&files, 6000).iter().map(render_bundle).collect();
        assert!(bundles.len() > 5);
        assert!(bundles.iter().any(|bundle| bundle.matches("apply_discount").count() == 2));
    }
}

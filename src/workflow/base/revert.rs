//! Reverts one commit's lines in a later version of the file.
//!
//! Unlike `git revert` this never conflicts: lines that others added since are kept, lines that the
//! commit added are removed if still present, and lines that it removed are restored.

use similar::{Algorithm, DiffTag};

fn split_lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}

/// For each line of `from`, its index in `to` if it is unchanged there.
fn map_lines(from: &[&[u8]], to: &[&[u8]]) -> Vec<Option<usize>> {
    let mut mapping = vec![None; from.len()];
    for operation in similar::capture_diff_slices(Algorithm::Myers, from, to) {
        if operation.tag() == DiffTag::Equal {
            for (from_index, to_index) in operation.old_range().zip(operation.new_range()) {
                mapping[from_index] = Some(to_index);
            }
        }
    }
    mapping
}

/// Returns `current` without the edit that turned `before` into `after`.
pub fn revert_edit(before: &[u8], after: &[u8], current: &[u8]) -> Vec<u8> {
    let before_lines = split_lines(before);
    let after_lines = split_lines(after);
    let current_lines = split_lines(current);
    let mapping = map_lines(&after_lines, &current_lines);
    let mut is_removed = vec![false; current_lines.len()];
    let mut insertions: Vec<Vec<&[u8]>> = vec![Vec::new(); current_lines.len() + 1];
    let mut next_index = 0;
    for operation in similar::capture_diff_slices(Algorithm::Myers, &before_lines, &after_lines) {
        let is_edit = operation.tag() != DiffTag::Equal;
        for &current_index in mapping[operation.new_range()].iter().flatten() {
            is_removed[current_index] = is_edit;
            next_index = current_index + 1;
        }
        if is_edit {
            insertions[next_index].extend(&before_lines[operation.old_range()]);
        }
    }
    let mut reverted_bytes = Vec::with_capacity(current.len());
    for (index, inserted_lines) in insertions.iter().enumerate() {
        let kept_line = current_lines.get(index).filter(|_| !is_removed[index]);
        for line in inserted_lines.iter().chain(kept_line) {
            if reverted_bytes.last().is_some_and(|&byte| byte != b'\n') {
                reverted_bytes.push(b'\n');
            }
            reverted_bytes.extend_from_slice(line);
        }
    }
    reverted_bytes
}

/// Returns `merged` without the lines that neither parent has: those that the resolver wrote.
pub fn remove_resolution_lines(parents: [&[u8]; 2], merged: &[u8]) -> Vec<u8> {
    let merged_lines = split_lines(merged);
    let mappings = parents.map(|parent| map_lines(&merged_lines, &split_lines(parent)));
    let mut inherited_bytes = Vec::with_capacity(merged.len());
    for (index, line) in merged_lines.iter().enumerate() {
        if mappings.iter().any(|mapping| mapping[index].is_some()) {
            inherited_bytes.extend_from_slice(line);
        }
    }
    inherited_bytes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn to_lines(letters: &str) -> Vec<u8> {
        letters.bytes().flat_map(|letter| [letter, b'\n']).collect()
    }

    #[test]
    fn lines_from_later_commits_are_preserved_even_when_adjacent() {
        let cases = [
            ("ab", "aXb", "aXYb", "aYb"),
            ("abc", "ac", "Yac", "Yabc"),
            ("abc", "aXc", "aXYc", "abYc"),
            ("", "X", "XY", "Y"),
            ("ab", "aXb", "aYb", "aYb"),
        ];
        for (before, after, current, expected) in cases {
            let reverted_bytes = revert_edit(&to_lines(before), &to_lines(after), &to_lines(current));
            assert_eq!(reverted_bytes, to_lines(expected), "{before} {after} {current}");
        }
    }

    #[test]
    fn a_merge_resolution_consists_of_the_lines_in_neither_parent() {
        let inherited_bytes = remove_resolution_lines([&to_lines("ab"), &to_lines("ac")], &to_lines("abXc"));
        assert_eq!(inherited_bytes, to_lines("abc"));
    }

    proptest! {
        #![proptest_config(crate::property_testing::build_config(256))]

        #[test]
        fn reverting_the_latest_edit_restores_the_file(before in "[a-d\n]{0,40}", after in "[a-d\n]{0,40}") {
            let reverted_bytes = revert_edit(before.as_bytes(), after.as_bytes(), after.as_bytes());
            prop_assert_eq!(reverted_bytes, before.into_bytes());
        }
    }
}

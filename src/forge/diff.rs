//! The lines of a forge's own diff, which are the only ones that can take an inline comment.

use std::collections::HashMap;

/// A line of the head commit, with all that either forge needs to address it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Position {
    pub path: String,
    /// The path in the base, which differs from `path` after a rename.
    pub old_path: String,
    pub line: u32,
    /// The line's number in the base. `None` for an added line.
    pub old_line: Option<u32>,
}

#[derive(Debug, Default)]
pub struct DiffIndex {
    files: HashMap<String, FilePatch>,
}

#[derive(Debug)]
struct FilePatch {
    old_path: String,
    /// Unified diff hunks. Empty for a binary or very large file.
    hunks: String,
}

impl DiffIndex {
    pub fn insert_patch(&mut self, path: String, old_path: String, hunks: String) {
        self.files.insert(path, FilePatch { old_path, hunks });
    }

    /// Returns `None` if `line` of the new version of `path` is in no hunk.
    pub fn find_position(&self, path: &str, line: u32) -> Option<Position> {
        let file = self.files.get(path)?;
        let mut cursor: Option<HunkCursor> = None;
        for diff_line in file.hunks.split('\n') {
            if diff_line.starts_with("@@") {
                cursor = HunkCursor::parse_header(diff_line);
                continue;
            }
            let Some(cursor) = &mut cursor else { continue };
            let is_context = diff_line.starts_with(' ');
            if is_context || diff_line.starts_with('+') {
                if cursor.new_line == line {
                    let old_line = is_context.then_some(cursor.old_line);
                    return Some(Position {
                        path: path.into(),
                        old_path: file.old_path.clone(),
                        line,
                        old_line,
                    });
                }
                cursor.new_line = cursor.new_line.saturating_add(1);
            }
            if is_context || diff_line.starts_with('-') {
                cursor.old_line = cursor.old_line.saturating_add(1);
            }
        }
        None
    }
}

/// The numbers of the next line of a hunk, on each side.
struct HunkCursor {
    old_line: u32,
    new_line: u32,
}

impl HunkCursor {
    /// Parses `@@ -OLD[,COUNT] +NEW[,COUNT] @@`.
    fn parse_header(header: &str) -> Option<Self> {
        let mut ranges = header.split(' ').skip(1);
        let mut parse_start = |sign: char| ranges.next()?.strip_prefix(sign)?.split(',').next()?.parse().ok();
        Some(Self { old_line: parse_start('-')?, new_line: parse_start('+')? })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn build_index(hunks: &str) -> DiffIndex {
        let mut index = DiffIndex::default();
        index.insert_patch("new.py".into(), "old.py".into(), hunks.into());
        index
    }

    #[test]
    fn only_lines_inside_a_hunk_have_a_position() {
        let index = build_index("@@ -4,2 +4,2 @@ def f():\n a\n-b\n\\ No newline at end of file\n+c\n");
        let find_old_line = |line| index.find_position("new.py", line).map(|position| position.old_line);
        assert_eq!([3, 4, 5, 6].map(find_old_line), [None, Some(Some(4)), Some(None), None]);
        assert_eq!(index.find_position("old.py", 4), None);
    }

    proptest! {
        #![proptest_config(crate::property_testing::build_config(256))]

        #[test]
        fn positions_match_the_diff_library(
            old_text in "((a|b|c|\\+d|@@ -1 \\+1 @@|)\n){0,30}",
            new_text in "((a|b|c|\\+d|@@ -1 \\+1 @@|)\n){0,30}",
        ) {
            let diff = similar::TextDiff::from_lines(&old_text, &new_text);
            let mut unified_diff = diff.unified_diff();
            unified_diff.context_radius(1);
            let mut expected = HashMap::new();
            for hunk in unified_diff.iter_hunks() {
                for change in hunk.iter_changes() {
                    expected.insert(change.new_index(), change.old_index());
                }
            }
            let index = build_index(&unified_diff.to_string());
            for line in 1..=32u32 {
                let position = index.find_position("new.py", line);
                let old_index = position.map(|position| position.old_line.map(|number| number as usize - 1));
                prop_assert_eq!(old_index, expected.get(&Some(line as usize - 1)).copied());
            }
        }
    }
}

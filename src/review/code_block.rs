//! Finds the function that encloses some lines. It uses indentation, so it works in any language.

use std::ops::Range;

use crate::text::Hasher;

/// The maximum number of lines searched above and below the given range.
const MAX_SEARCH_LINES: usize = 120;
const FUNCTION_KEYWORDS: [&str; 6] = ["fn", "def", "func", "fun", "function", "sub"];
const TYPE_KEYWORDS: [&str; 7] = ["class", "struct", "enum", "trait", "interface", "type", "module"];
const VARIABLE_KEYWORDS: [&str; 4] = ["const", "static", "let", "var"];
const STATEMENT_KEYWORDS: [&str; 19] = [
    "if", "elif", "else", "for", "foreach", "while", "switch", "match", "case", "try", "catch", "except",
    "with", "return", "let", "const", "var", "do", "loop",
];

/// Returns the indices of the function, or else the top-level block, that contains `lines[range]`.
pub fn find_enclosing_block(lines: &[&str], range: Range<usize>) -> Range<usize> {
    let header = find_header(lines, &range);
    let search_start = range.end.max(header.index + 1).min(lines.len());
    let search_end = (range.end + MAX_SEARCH_LINES).min(lines.len());
    for (index, line) in lines.iter().enumerate().take(search_end).skip(search_start) {
        let is_outside = measure_indent(line).is_some_and(|indent| indent <= header.indent);
        if !is_outside || line.trim_start().starts_with([')', '{']) {
            continue;
        }
        let is_terminator = line.trim_start().starts_with(['}', ']']) || line.trim() == "end";
        return header.index..index + usize::from(is_terminator);
    }
    header.index..search_end
}

/// Hashes the block that encloses `lines[index]`, or all of `lines` if `index` is `None`.
/// Blank lines and trailing white space are ignored, and so is the block's position in the file.
pub fn hash_enclosing_block(lines: &[&str], index: Option<usize>) -> String {
    let block = match index {
        Some(index) if index < lines.len() => find_enclosing_block(lines, index..index + 1),
        _ => 0..lines.len(),
    };
    let mut hasher = Hasher::default();
    for line in lines[block].iter().map(|line| line.trim_end()).filter(|line| !line.is_empty()) {
        hasher.update(line);
    }
    hasher.finish()
}

/// The name of the function, type or top-level variable that `line` defines.
pub fn find_defined_name(line: &str) -> Option<&str> {
    let is_top_level = measure_indent(line)? == 0;
    let signature = line.split(['(', '=', ':', '{', '<']).next()?;
    let is_definition_keyword = |word: &str| {
        FUNCTION_KEYWORDS.contains(&word)
            || TYPE_KEYWORDS.contains(&word)
            || (is_top_level && VARIABLE_KEYWORDS.contains(&word))
    };
    let mut words = split_words(signature).filter(|word| !word.is_empty());
    if words.any(is_definition_keyword) && !line.ends_with(") {") {
        return words.find(|word| !is_definition_keyword(word));
    }
    // In C and Java, a function's name is the last word before its parameters.
    if line.ends_with('{') && is_function_header(line) {
        return split_words(line.split('(').next()?).rfind(|word| !word.is_empty());
    }
    None
}

/// Splits `text` at each character that cannot be part of an identifier.
pub fn split_words(text: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    text.split(|character: char| !character.is_alphanumeric() && character != '_')
}

/// The first line of a block.
struct BlockHeader {
    index: usize,
    indent: usize,
}

fn find_header(lines: &[&str], range: &Range<usize>) -> BlockHeader {
    let first_code_line =
        lines[range.start..].iter().take(MAX_SEARCH_LINES).find(|line| !line.trim().is_empty());
    let first_code_line = first_code_line.copied().unwrap_or_default();
    let mut header = BlockHeader { index: range.start, indent: measure_indent(first_code_line).unwrap_or(0) };
    if first_code_line.starts_with(['}', ')']) {
        // An unindented closing bracket belongs to the block above it.
        header.indent = 1;
    } else if header.indent == 0 || is_function_header(first_code_line) {
        return header;
    }
    for index in (range.start.saturating_sub(MAX_SEARCH_LINES)..range.start).rev() {
        let line = lines[index];
        let Some(indent) = measure_indent(line) else { continue };
        if indent >= header.indent || line.trim_start().starts_with([')', '{', '}']) {
            continue;
        }
        header = BlockHeader { index, indent };
        if indent == 0 || is_function_header(line) {
            break;
        }
    }
    header
}

/// `None` for a blank line.
fn measure_indent(line: &str) -> Option<usize> {
    line.find(|character: char| !character.is_whitespace())
}

fn is_function_header(line: &str) -> bool {
    let mut words = split_words(line.trim_start());
    let first_word = words.clone().next().unwrap_or_default();
    if words.any(|word| FUNCTION_KEYWORDS.contains(&word)) {
        return true;
    }
    line.contains('(')
        && line.trim_end().ends_with('{')
        && !first_word.is_empty()
        && !STATEMENT_KEYWORDS.contains(&first_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hash_block_at_line(source: &str, marker: &str) -> String {
        let lines: Vec<&str> = source.lines().collect();
        hash_enclosing_block(&lines, lines.iter().position(|line| line.contains(marker)))
    }

    #[test]
    fn a_line_in_a_method_selects_that_method_and_not_the_class() {
        let body = "            step()\n".repeat(20);
        let source = format!(
            "class A:\n    def one(self):\n{body}    def two(self):\n        if x:\n{body}        done()\n    \
             def three(self):\n{body}"
        );
        let lines: Vec<&str> = source.lines().collect();
        let block = &lines[find_enclosing_block(&lines, 34..35)];
        assert_eq!(block.first(), Some(&"    def two(self):"));
        assert_eq!(block.last(), Some(&"        done()"));
    }

    #[test]
    fn defined_names_are_found_in_several_languages() {
        let cases = [
            ("    def total_price(self):", Some("total_price")),
            ("pub const fn total_price() -> u32 {", Some("total_price")),
            ("static int total_price(int count) {", Some("total_price")),
            ("export const MAX_PRICE = 5;", Some("MAX_PRICE")),
            ("public class Cart extends Base {", Some("Cart")),
            ("    const price = total_price();", None),
            ("    if (total_price()) {", None),
        ];
        for (line, expected) in cases {
            assert_eq!(find_defined_name(line), expected, "{line}");
        }
    }

    #[test]
    fn a_block_hash_changes_only_with_the_function() {
        let function = "fn mean() {\n    let count = 0;\n    total / count\n}\n";
        let expected = hash_block_at_line(function, "total");
        assert_eq!(
            hash_block_at_line(&format!("use a;\n\n{function}\nfn other() {{}}\n"), "total"),
            expected
        );
        assert_ne!(hash_block_at_line(&function.replace("= 0", "= 1"), "total"), expected);
    }
}

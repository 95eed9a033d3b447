//! Finds values that are assigned to a secret name, in code, configuration, commands and query strings.

use std::ops::Range;

use super::candidate::{Candidate, Evidence, join_ranges};
use super::file_type::Syntax;
use super::literals::{self, MAX_CONCATENATED_LITERALS};
use super::separators::{Separator, SeparatorKind, parse_separator};
use super::{named_values, names, values};

const MAX_NAME_LENGTH: usize = 80;

const AUTHORIZATION_SCHEMES: &[&str] = &["Bearer ", "bearer ", "Basic ", "Token ", "token ", "Bot "];

/// Matches the value of the name around `keyword_range`, and sets `resume_offset` to the end of
/// what was read.
pub fn match_assignment(
    text: &str,
    syntax: Syntax,
    keyword_range: Range<usize>,
    resume_offset: &mut usize,
) -> Option<Candidate> {
    let name_range = expand_name(text, &keyword_range);
    *resume_offset = name_range.end;
    let separator = parse_separator(text, &name_range)?;
    let literal = literals::read_literal(text, separator.value_start);
    let is_quoted = literal.is_some();
    // Most names in code are followed by an expression, which is ruled out before the name is classified.
    if !is_quoted && !can_be_unquoted_value(text, syntax, &name_range, &separator) {
        return None;
    }
    let name = &text[name_range.clone()];
    let class = names::classify_name(name)?;
    let mut ranges = match literal {
        Some(literal) if literal.is_closed => read_concatenation(text, literal.range),
        Some(_) => return None,
        None => vec![read_unquoted_value(text, syntax, &name_range, separator.value_start)],
    };
    if !is_quoted {
        *resume_offset = ranges[0].end;
    }
    ranges[0].start += measure_scheme(&text[ranges[0].clone()]);
    ranges.retain(|range| !range.is_empty());
    let value = join_ranges(text, &ranges);
    let can_be_identifier = !is_quoted && !is_string_position(text, syntax, &name_range, &separator);
    if (can_be_identifier && is_expression(text, ranges.first()?))
        || values::is_reference(&value)
        || values::is_escaped_text(&value)
        || named_values::is_public_key(&value)
    {
        return None;
    }
    let severity = if values::is_random(&value) {
        named_values::classify_random_value(class, &value)?
    } else if can_be_identifier || (separator.binding == SeparatorKind::Adjacency && is_argument_like(&value))
    {
        return None;
    } else {
        named_values::classify_user_defined_value(class, &value)?
    };
    Some(Candidate {
        ranges,
        kind: named_values::describe_class(class),
        severity,
        evidence: Evidence::Context,
    })
}

/// Whether a value next to a secret name is more likely another argument than the secret.
fn is_argument_like(value: &str) -> bool {
    let has_symbol = value.contains(['!', '@', '#', '$', '%', '^', '&', '*']);
    !values::is_password_like(value) || (values::is_words_and_numbers(value) && !has_symbol)
}

fn expand_name(text: &str, keyword_range: &Range<usize>) -> Range<usize> {
    let text_before = literals::slice_line_before(text, keyword_range.start, MAX_NAME_LENGTH);
    let prefix_length = text_before.bytes().rev().take_while(|byte| is_name_byte(*byte)).count();
    let mut start = keyword_range.start - prefix_length;
    // The `n` of an escaped line break is not part of the name.
    if prefix_length > 0 && text[..start].ends_with('\\') {
        start += 1;
    }
    start..literals::skip_while(text, keyword_range.end, literals::is_token_byte)
}

fn is_name_byte(byte: u8) -> bool {
    literals::is_token_byte(byte) || byte == b'.'
}

/// Whether an unquoted word after the separator is a string, as in YAML or in `"user=a;password=b"`.
fn is_string_position(text: &str, syntax: Syntax, name_range: &Range<usize>, separator: &Separator) -> bool {
    let separator_text = &text[name_range.end..separator.value_start];
    let text_before = &text[..name_range.start];
    let is_parameter = separator_text == "=" && text_before.ends_with([';', '?', '&', '"', '\'']);
    let is_option = text[name_range.clone()].starts_with("--");
    match syntax {
        Syntax::Configuration | Syntax::Credentials => true,
        Syntax::Code | Syntax::Text => {
            let is_element = separator_text == ">" && text_before.ends_with('<');
            let is_code = is_identifier_like(read_word(text, separator.value_start));
            is_element || ((is_parameter || is_option || syntax == Syntax::Text) && !is_code)
        }
    }
}

fn is_identifier_like(word: &str) -> bool {
    let is_compound_name = word.contains(['.', '_']) && values::is_words_and_numbers(word);
    values::is_identifier(word)
        && (is_compound_name || !(values::is_password_like(word) || values::is_random(word)))
}

fn read_word(text: &str, start: usize) -> &str {
    let window = literals::slice_after(text, start, MAX_NAME_LENGTH);
    &window[..literals::skip_while(window, 0, is_unquoted_value_byte)]
}

fn can_be_unquoted_value(
    text: &str,
    syntax: Syntax,
    name_range: &Range<usize>,
    separator: &Separator,
) -> bool {
    let value_start = separator.value_start + measure_scheme(&text[separator.value_start..]);
    values::is_random(read_word(text, value_start))
        || (separator.binding == SeparatorKind::Assignment
            && is_string_position(text, syntax, name_range, separator))
}

/// Returns the length of the HTTP authorization scheme that `value` starts with, or 0.
fn measure_scheme(value: &str) -> usize {
    AUTHORIZATION_SCHEMES.iter().find(|scheme| value.starts_with(**scheme)).map_or(0, |scheme| scheme.len())
}

fn is_unquoted_value_byte(byte: u8) -> bool {
    byte.is_ascii_graphic() && !literals::is_quote(byte) && !b",;&()[]{}<>\\".contains(&byte)
}

fn read_unquoted_value(text: &str, syntax: Syntax, name_range: &Range<usize>, start: usize) -> Range<usize> {
    let start = start + measure_scheme(&text[start..]);
    let line_prefix = literals::slice_line_before(text, name_range.start, MAX_NAME_LENGTH);
    let is_first_on_line = matches!(line_prefix.trim(), "" | "-" | "export");
    // The value of a configuration entry extends to the next space, whatever symbols it contains.
    let end = if is_first_on_line && matches!(syntax, Syntax::Configuration | Syntax::Credentials) {
        literals::skip_while(text, start, |byte| !byte.is_ascii_whitespace() && byte != b';')
    } else {
        literals::skip_while(text, start, is_unquoted_value_byte)
    };
    start..end
}

/// Whether the unquoted text at `range` is a call, an index, a member access or an operation.
fn is_expression(text: &str, range: &Range<usize>) -> bool {
    let value = text[range.clone()].trim_end_matches(['=', '.']);
    text[range.end..].starts_with(['(', '[', '{', '<'])
        || value.starts_with("0x")
        || !value.bytes().all(|byte| literals::is_token_byte(byte) || b"+/%~".contains(&byte))
        || (values::is_identifier(value) && (value.len() < 20 || value.contains('_')))
}

/// Returns `first_range` and the random literals that are concatenated to it.
fn read_concatenation(text: &str, first_range: Range<usize>) -> Vec<Range<usize>> {
    let mut end = first_range.end;
    let mut ranges = vec![first_range];
    while ranges.len() < MAX_CONCATENATED_LITERALS
        && let Some(start) = literals::find_continuation(text, end)
    {
        end = literals::skip_while(text, start, |byte| {
            byte.is_ascii_graphic() && !literals::is_quote(byte) && byte != b'\\'
        });
        if values::is_words_and_numbers(&text[start..end]) {
            break;
        }
        ranges.push(start..end);
    }
    ranges
}

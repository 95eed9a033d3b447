//! Parses the separator between a secret name and its value, in no particular language.

use std::ops::Range;

use super::{literals, values};

/// The maximum number of bytes between a name and its value.
const MAX_SEPARATOR_LENGTH: usize = 100;

/// Longest first, since one can be a prefix of another.
const ASSIGNMENT_OPERATORS: &[&str] =
    &["||=", "??=", "%3D", "%3d", ":=", "=>", ":-", "?=", "||", "??", "=", ":"];

const COMPARISON_OPERATORS: &[&str] = &["===", "!==", "==", "!="];

/// How strongly the syntax binds a value to the name before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SeparatorKind {
    /// An operator, a command-line option or an XML element.
    Assignment,
    /// A comparison, or the next argument or word, which may as well be a name or a setting.
    Adjacency,
}

pub struct Separator {
    pub value_start: usize,
    pub binding: SeparatorKind,
}

struct Name<'a> {
    text: &'a str,
    preceding_text: &'a str,
    /// Whether a quote or a closing bracket follows.
    is_quoted: bool,
}

impl Name<'_> {
    fn is_setter(&self) -> bool {
        let method = self.text.rsplit('.').next().unwrap_or(self.text);
        method == "password" || method.starts_with("set") || method.starts_with("with")
    }

    fn is_first_argument(&self) -> bool {
        self.is_quoted && self.preceding_text.trim_end_matches(['"', '\'', '\\']).ends_with('(')
    }

    fn is_environment_variable(&self) -> bool {
        !self.text.bytes().any(|byte| byte.is_ascii_lowercase())
    }
}

/// Parses what follows the name at `name_range`. Returns `None` if no value can follow.
pub fn parse_separator(text: &str, name_range: &Range<usize>) -> Option<Separator> {
    let window = literals::slice_after(text, name_range.end, MAX_SEPARATOR_LENGTH);
    let after_closing_delimiters = window.trim_start_matches(['"', '\'', '`', '\\', ']', ')']);
    let rest = skip_value_field(after_closing_delimiters).trim_start_matches([' ', '\t']);
    let name = Name {
        text: &text[name_range.clone()],
        preceding_text: &text[..name_range.start],
        is_quoted: after_closing_delimiters.len() < window.len(),
    };
    // A segment of an ARN or of a type's path is not assigned to.
    if name.preceding_text.ends_with(':') && rest.starts_with(':') {
        return None;
    }
    let has_space = rest.len() < after_closing_delimiters.len();
    let (rest, binding) = match skip_operator(&name, rest) {
        Some(operator) => operator,
        None if has_space && !rest.starts_with(',') => {
            (rest.trim_prefix("or "), classify_next_word(&name, rest))
        }
        None => return None,
    };
    let value_start = name_range.end + window.len() - skip_to_value(rest).len();
    Some(Separator { value_start, binding })
}

/// Returns the text after the operator or punctuation that `rest` starts with, and how that binds.
fn skip_operator<'a>(name: &Name, rest: &'a str) -> Option<(&'a str, SeparatorKind)> {
    let strip_operator =
        |operators: &[&str]| operators.iter().find_map(|operator| rest.strip_prefix(operator));
    if let Some(rest) = skip_type_annotation(rest) {
        return Some((rest, SeparatorKind::Assignment));
    }
    if let Some(rest) = strip_operator(COMPARISON_OPERATORS) {
        return Some((rest, SeparatorKind::Adjacency));
    }
    if let Some(rest) = strip_operator(ASSIGNMENT_OPERATORS) {
        return Some((rest, SeparatorKind::Assignment));
    }
    let is_assignment = match rest.bytes().next()? {
        b'>' => name.preceding_text.ends_with('<'),
        b'(' => name.is_setter(),
        // As in `getenv("API_KEY", "...")`, but not in a list of names.
        b',' if name.is_first_argument() => name.is_environment_variable(),
        _ => return None,
    };
    Some((&rest[1..], if is_assignment { SeparatorKind::Assignment } else { SeparatorKind::Adjacency }))
}

/// Classifies a value that only a space separates from `name`.
fn classify_next_word(name: &Name, rest: &str) -> SeparatorKind {
    let is_option = name.text.starts_with("--") && !name.is_quoted;
    let is_option_value = is_option && rest.split_whitespace().next().is_some_and(values::is_password_like);
    let is_default_value =
        name.is_environment_variable() && name.is_first_argument() && rest.starts_with("or ");
    if is_option_value || is_default_value { SeparatorKind::Assignment } else { SeparatorKind::Adjacency }
}

/// Skips the `value` of `name: API_KEY, value: ...` and of `key="API_KEY" value="..."`.
fn skip_value_field(rest: &str) -> &str {
    let field = rest.trim_start_matches([' ', '\t', '\r', '\n', ',', '"', '\'']);
    let after_field = field.strip_prefix("value").map(|rest| rest.trim_start_matches(['"', '\'']));
    after_field.filter(|rest| rest.starts_with([':', '='])).unwrap_or(rest)
}

/// Skips the type in `API_KEY: &str = "..."`, `apiKey string = "..."` and `api_key[] = "..."`.
fn skip_type_annotation(rest: &str) -> Option<&str> {
    let is_type_character =
        |character: char| character.is_ascii_alphanumeric() || "_&'<>[]|?; ".contains(character);
    let annotation = rest.trim_prefix(":");
    let after_type = annotation.trim_start_matches(is_type_character);
    let has_type =
        annotation[..annotation.len() - after_type.len()].ends_with(' ') && !annotation.contains("; ");
    let value = after_type.strip_prefix("= ").filter(|_| has_type)?;
    literals::read_literal(value, 0).map(|_| value)
}

/// Skips spaces. A value may start on the next line if it is quoted or is a YAML block scalar.
fn skip_to_value(rest: &str) -> &str {
    let rest = rest.trim_start_matches([' ', '\t']);
    let after_indicator = rest.trim_start_matches(['|', '>', '-']);
    if after_indicator.len() < rest.len() && after_indicator.starts_with(['\r', '\n']) {
        return after_indicator.trim_ascii_start();
    }
    let next_word = rest.trim_prefix("(").trim_prefix("\\\n").trim_ascii_start();
    if next_word.starts_with(['"', '\'']) { next_word } else { rest }
}

//! Edits to a JSON file that change no other byte and can be reverted exactly.

use std::ops::Range;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, ParseResult};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::{self, BOM};

/// Object keys and decimal array indexes, starting at the root.
pub type JsonPath = [String];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JsonDialect {
    Strict,
    WithComments,
}

/// At `offset`, `old_text` was replaced by `new_length` bytes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Splice {
    #[serde(rename = "at")]
    offset: usize,
    #[serde(rename = "old")]
    old_text: String,
    #[serde(rename = "new_len")]
    new_length: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("{line}: {message}")]
pub struct JsonError {
    pub line: usize,
    pub message: String,
}

/// A JSON object with its source text.
pub struct Document {
    text: String,
    root: Value,
    splices: Vec<Splice>,
    dialect: JsonDialect,
}

/// The byte ranges of an object or array and of each of its members.
struct JsonContainer {
    range: Range<usize>,
    members: Vec<Range<usize>>,
}

impl Document {
    /// A text that contains no value is treated as an empty object.
    pub fn parse(text: String, dialect: JsonDialect) -> Result<Self, JsonError> {
        let mut document = Self { text, root: Value::Null, splices: Vec::new(), dialect };
        if let Some(node) = document.parse_syntax_tree(&CollectOptions::default())?.value {
            document.root = node.into();
        } else {
            let end = document.text.len();
            let is_line_start = document.text.trim_prefix(BOM).is_empty() || document.text.ends_with('\n');
            document.splice(end..end, if is_line_start { "{}\n" } else { "\n{}" });
            document.update_root()?;
        }
        if !document.root.is_object() {
            return Err(JsonError { line: 1, message: "the top-level value is not an object".into() });
        }
        Ok(document)
    }

    pub fn root(&self) -> &Value {
        &self.root
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The edits since parsing, oldest first.
    pub fn splices(&self) -> &[Splice] {
        &self.splices
    }

    pub fn get(&self, path: &JsonPath) -> Option<&Value> {
        path.iter().try_fold(&self.root, |value, segment| match value {
            Value::Array(elements) => elements.get(segment.parse::<usize>().ok()?),
            _ => value.get(segment),
        })
    }

    /// Returns an error at the first line that mentions `key`.
    pub fn build_key_error(&self, key: &str, message: String) -> JsonError {
        let offset = self.text.find(&format!("\"{key}\"")).unwrap_or(0);
        JsonError { line: text::find_line_number(&self.text, offset), message }
    }

    /// Returns `false` if the text has no BOM.
    pub fn remove_bom(&mut self) -> bool {
        let has_bom = self.text.starts_with(BOM);
        if has_bom {
            self.splice(0..BOM.len(), "");
        }
        has_bom
    }

    /// Appends a member to the object at `path`, or without a `key` an element to the array at `path`.
    pub fn append(&mut self, path: &JsonPath, key: Option<&str>, value: &Value) -> Result<(), JsonError> {
        let JsonContainer { range, members } = self.find_container(path)?;
        let closing_offset = range.end - 1;
        let content_end = self.text[..closing_offset].trim_end().len();
        let trailing_space = &self.text[content_end..closing_offset];
        let key_prefix = key.map_or_default(|key| format!("{}: ", Value::from(key)));
        let is_multiline = match members.first() {
            Some(first_member) => self.text[range.start..first_member.start].contains('\n'),
            None => path.is_empty() || self.text.trim().contains('\n'),
        };
        let insertion = if is_multiline {
            let container_indent = self.get_line_indent(range.start);
            let indent = match members.last() {
                Some(last_member) => self.get_line_indent(last_member.start).to_owned(),
                None => format!("{container_indent}{}", self.detect_indent_unit()),
            };
            let mut insertion = format!("\n{indent}{key_prefix}{}", self.format_multiline(value, &indent));
            if members.is_empty() && !trailing_space.contains('\n') {
                insertion.push_str(&format!("\n{container_indent}"));
            }
            insertion
        } else {
            let can_end_in_comment =
                self.text[range.start..content_end].contains("//") && trailing_space.contains(['\n', '\r']);
            let separator = match members.last() {
                _ if can_end_in_comment => "\n",
                Some(_) => " ",
                None => "",
            };
            format!("{separator}{key_prefix}{value}")
        };
        self.splice(content_end..content_end, &insertion);
        if let Some(last_member) = members.last() {
            self.splice(last_member.end..last_member.end, ",");
        }
        self.update_root()
    }

    pub fn replace(&mut self, path: &JsonPath, value: &Value) -> Result<(), JsonError> {
        let range = get_range(&self.find_node(path)?);
        let replacement = if self.text[range.clone()].contains('\n') {
            self.format_multiline(value, self.get_line_indent(range.start))
        } else {
            value.to_string()
        };
        self.splice(range, &replacement);
        self.update_root()
    }

    /// Removes the member at `path` and one adjacent comma. Comments around it remain.
    pub fn remove(&mut self, path: &JsonPath) -> Result<(), JsonError> {
        let value_end = self.find_node(path)?.end();
        let JsonContainer { range, members } = self.find_container(&path[..path.len().saturating_sub(1)])?;
        let index = members.iter().position(|member| member.end == value_end);
        let index = index.ok_or_else(|| build_path_error(path))?;
        let member = members[index].clone();
        let preceding_end = self.text[..member.start].trim_end().len();
        // The later range is removed first, so that the earlier one keeps its offsets.
        if index + 1 < members.len() {
            let comma_offset = self.find_comma_after(member.end, path)?;
            let next_start = self.text.len() - self.text[comma_offset + 1..].trim_start().len();
            self.splice(comma_offset..next_start, "");
            self.splice(member, "");
        } else if index > 0 {
            let comma_offset = self.find_comma_after(members[index - 1].end, path)?;
            self.splice(preceding_end..member.end, "");
            self.splice(comma_offset..comma_offset + 1, "");
        } else {
            let closing_offset = range.end - 1;
            let has_comment =
                preceding_end != range.start + 1 || !self.text[member.end..closing_offset].trim().is_empty();
            self.splice(preceding_end..if has_comment { member.end } else { closing_offset }, "");
        }
        self.update_root()
    }

    fn parse_syntax_tree(&self, collect_options: &CollectOptions) -> Result<ParseResult<'_>, JsonError> {
        // No `..default()`: a lenient option that the parser gains must be decided here.
        let parse_options = ParseOptions {
            allow_comments: self.dialect == JsonDialect::WithComments,
            allow_loose_object_property_names: false,
            allow_trailing_commas: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        jsonc_parser::parse_to_ast(&self.text, collect_options, &parse_options).map_err(|error| JsonError {
            line: error.line_display(),
            message: format!("invalid JSON: {}", error.kind()),
        })
    }

    fn update_root(&mut self) -> Result<(), JsonError> {
        self.root = self.parse_syntax_tree(&CollectOptions::default())?.value.map_or_default(Value::from);
        Ok(())
    }

    fn splice(&mut self, range: Range<usize>, new_text: &str) {
        let new_text = new_text.replace('\n', text::detect_line_ending(self.text.as_bytes()));
        self.splices.push(Splice {
            offset: range.start,
            old_text: self.text[range.clone()].to_owned(),
            new_length: new_text.len(),
        });
        self.text.replace_range(range, &new_text);
    }

    fn find_node(&self, path: &JsonPath) -> Result<Node<'_>, JsonError> {
        let mut node = self.parse_syntax_tree(&CollectOptions::default())?.value;
        for segment in path {
            node = match node {
                // Hosts use the last of several members with the same key.
                Some(Node::Object(object)) => {
                    let member =
                        object.properties.into_iter().rfind(|member| member.name.as_str() == segment);
                    member.map(|member| member.value)
                }
                Some(Node::Array(array)) => {
                    segment.parse().ok().and_then(|index| array.elements.into_iter().nth(index))
                }
                _ => None,
            };
        }
        node.ok_or_else(|| build_path_error(path))
    }

    fn find_container(&self, path: &JsonPath) -> Result<JsonContainer, JsonError> {
        let node = self.find_node(path)?;
        let members = match &node {
            Node::Object(object) => object.properties.iter().map(get_range).collect(),
            Node::Array(array) => array.elements.iter().map(get_range).collect(),
            _ => return Err(build_path_error(path)),
        };
        Ok(JsonContainer { range: get_range(&node), members })
    }

    fn find_comma_after(&self, offset: usize, path: &JsonPath) -> Result<usize, JsonError> {
        let options = CollectOptions { tokens: true, ..CollectOptions::default() };
        let tokens = self.parse_syntax_tree(&options)?.tokens.unwrap_or_default();
        let comma = tokens.iter().find(|token| token.token == Token::Comma && token.range.start >= offset);
        comma.map(|token| token.range.start).ok_or_else(|| build_path_error(path))
    }

    fn get_line_indent(&self, offset: usize) -> &str {
        let line_start = self.text[..offset].rfind('\n').map_or(0, |index| index + 1);
        get_indent(&self.text[line_start..offset])
    }

    fn detect_indent_unit(&self) -> &str {
        let member_lines = self.text.lines().filter(|line| line.trim_start().starts_with('"'));
        member_lines.map(get_indent).find(|indent| !indent.is_empty()).unwrap_or("  ")
    }

    /// Pretty-prints `value` with the file's indent unit, for a line that starts with `indent`.
    fn format_multiline(&self, value: &Value, indent: &str) -> String {
        let indent_unit = self.detect_indent_unit();
        let mut lines = Vec::new();
        for line in format!("{value:#}").lines() {
            let depth = get_indent(line).len() / 2;
            lines.push(indent_unit.repeat(depth) + line.trim_start());
        }
        lines.join(&format!("\n{indent}"))
    }
}

/// Returns `text` as it was before `splices`, or `None` if they do not fit it.
pub fn revert_splices(mut text: String, splices: &[Splice]) -> Option<String> {
    for splice in splices.iter().rev() {
        let range = splice.offset..splice.offset.checked_add(splice.new_length)?;
        text.get(range.clone())?;
        text.replace_range(range, &splice.old_text);
    }
    Some(text)
}

pub fn build_path(segments: &[&str]) -> Vec<String> {
    segments.iter().map(ToString::to_string).collect()
}

fn get_indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn get_range(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn build_path_error(path: &JsonPath) -> JsonError {
    JsonError { line: 1, message: format!("`{}` does not have the expected structure", path.join(".")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_is_appended_below_a_comment_that_ends_with_a_carriage_return() {
        let mut document = Document::parse("{\"a\":0// note\r}".into(), JsonDialect::WithComments).unwrap();
        document.append(&[], Some("b"), &1.into()).unwrap();
        assert_eq!(*document.root(), serde_json::json!({"a": 0, "b": 1}));
    }
}

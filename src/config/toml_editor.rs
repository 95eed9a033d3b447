//! Edits a TOML file in place.
//!
//! `toml_edit` finds each key's byte range, and only that range is replaced. Printing the whole document
//! would change its line endings, its BOM and the order of scattered keys.

use std::ops::Range;

use anyhow::{Context, Result};
use toml_edit::{Document, InlineTable, Item, Key, Table, TableLike, Value};

use crate::text::{self, BOM};

pub struct TomlEditor {
    source: String,
}

/// The deepest table on a key path that has its own header or braces.
struct ParentTable<'a> {
    item: &'a Item,
    /// The number of path segments that lead to it.
    depth: usize,
}

impl TomlEditor {
    pub fn new(source: String) -> Self {
        Self { source }
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }

    fn parse_document(&self) -> Result<Document<String>> {
        Ok(Document::parse(self.source.clone())?)
    }

    /// Sets a value. A missing table is created with a header with the first `header_depth` segments of `path`.
    pub fn set(&mut self, path: &[&str], value: &Value, header_depth: usize) -> Result<()> {
        let document = self.parse_document()?;
        match find_item(&document, path) {
            None => self.insert(&document, path, value, header_depth),
            Some(item) if item.is_value() && !is_dotted(item) => {
                self.replace_value(get_span(item, path)?, value);
                Ok(())
            }
            Some(_) => {
                self.remove(path)?;
                self.set(path, value, header_depth)
            }
        }
    }

    /// Keeps single quotes if the new value allows them.
    fn replace_value(&mut self, span: Range<usize>, value: &Value) {
        let is_literal = self.source[span.clone()].starts_with('\'');
        let needs_escape = |character: char| character == '\'' || character.is_control();
        let replacement = match value.as_str() {
            Some(text) if is_literal && !text.contains(needs_escape) => format!("'{text}'"),
            _ => format_value(value),
        };
        self.source.replace_range(span, &replacement);
    }

    fn insert(
        &mut self,
        document: &Document<String>,
        path: &[&str],
        value: &Value,
        header_depth: usize,
    ) -> Result<()> {
        let parent = find_parent_table(document, path);
        let format_pair = |depth: usize| format!("{} = {}", format_key(&path[depth..]), format_value(value));
        let last_value = list_value_spans(parent.item).into_iter().max_by_key(|span| span.end);
        let header_table = find_item(document, &path[..header_depth]);
        if parent.item.is_inline_table() {
            let mut key_value_pair = format_pair(parent.depth);
            if parent.depth < header_depth && header_table.is_none() && header_depth == path.len() - 1 {
                let table = InlineTable::from_iter([(path[header_depth], value.clone())]);
                key_value_pair = format!("{} = {table}", format_key(&path[parent.depth..header_depth]));
            }
            match last_value {
                Some(span) => self.source.insert_str(span.end, &format!(", {key_value_pair}")),
                None => self.source.insert_str(get_span(parent.item, path)?.start + 1, &key_value_pair),
            }
        } else if parent.depth >= header_depth || header_table.is_some_and(is_dotted) {
            let previous_span = last_value.map_or_else(|| get_span(parent.item, path), Ok)?;
            let lines = self.expand_to_lines(previous_span);
            let indent: String = self.source[lines.start..]
                .chars()
                .take_while(|character| matches!(character, ' ' | '\t'))
                .collect();
            self.insert_lines(lines.end, &[indent + &format_pair(parent.depth)]);
        } else {
            let mut lines =
                vec![format!("[{}]", format_key(&path[..header_depth])), format_pair(header_depth)];
            if !self.source.trim_prefix(BOM).is_empty() {
                lines.insert(0, String::new());
            }
            self.insert_lines(self.source.len(), &lines);
        }
        Ok(())
    }

    /// Removes a value or a whole table, with the blank line above a header. Comment lines are preserved.
    pub fn remove(&mut self, path: &[&str]) -> Result<()> {
        loop {
            let document = self.parse_document()?;
            let Some(item) = find_item(&document, path) else { return Ok(()) };
            // The keys of a table can be scattered over the file, so they are removed one by one.
            if (item.is_table() || is_dotted(item))
                && let Some(table) = item.as_table_like()
                && let Some((key, _)) = table.iter().last()
            {
                self.remove(&[path, &[key]].concat())?;
                continue;
            }
            let span = match item.as_array_of_tables().and_then(|tables| tables.iter().last()) {
                Some(table) => find_table_span(table).context("a table in an array has no source span")?,
                None => get_span(item, path)?,
            };
            let parent = find_parent_table(&document, path).item;
            if parent.is_inline_table() {
                self.remove_element(get_span(parent, path)?.start, &list_value_spans(parent), span);
                continue;
            }
            let mut lines = self.expand_to_lines(span);
            if !item.is_value() {
                lines.start = self.include_blank_line(lines.start);
            }
            // A file without a final line ending is written without one.
            if !self.source[lines.clone()].ends_with('\n') {
                lines.start = trim_line_ending(&self.source[..lines.start]).len();
            }
            self.source.replace_range(lines, "");
        }
    }

    /// Removes every string that equals `element` from the array at `path`.
    pub fn remove_from_array(&mut self, path: &[&str], element: &str) -> Result<()> {
        loop {
            let document = self.parse_document()?;
            let Some(item) = find_item(&document, path) else { return Ok(()) };
            let Some(array) = item.as_array() else { return Ok(()) };
            let matching_value = array.iter().find(|value| value.as_str() == Some(element));
            let Some(span) = matching_value.and_then(Value::span) else { return Ok(()) };
            let element_spans: Vec<_> = array.iter().filter_map(Value::span).collect();
            self.remove_element(get_span(item, path)?.start, &element_spans, span);
        }
    }

    /// Removes the value at `span` from an array or inline table, with its key and one comma.
    fn remove_element(&mut self, bracket_offset: usize, element_spans: &[Range<usize>], span: Range<usize>) {
        let content_start = bracket_offset + 1;
        let previous_end = element_spans.iter().map(|other| other.end).filter(|end| *end <= span.start).max();
        let lines = self.expand_to_lines(span.clone());
        let line_rest = self.source[span.end..lines.end].trim_start_matches([' ', '\t', ',']);
        let has_own_line =
            lines.start > previous_end.unwrap_or(content_start) && line_rest.starts_with(['#', '\r', '\n']);
        let range = if has_own_line {
            lines
        } else if let Some(previous_end) = previous_end {
            previous_end..span.end
        } else if let Some(rest) = self.source[span.end..].trim_start().strip_prefix(',') {
            content_start..self.source.len() - rest.trim_start_matches(' ').len()
        } else {
            content_start..span.end
        };
        self.source.replace_range(range, "");
    }

    /// The whole lines that `span` overlaps, with the last line ending.
    fn expand_to_lines(&self, span: Range<usize>) -> Range<usize> {
        let bom_length = if self.source.starts_with(BOM) { BOM.len() } else { 0 };
        let start = self.source[..span.start].rfind('\n').map_or(bom_length, |index| index + 1);
        let end = self.source[span.end..].find('\n').map_or(self.source.len(), |index| span.end + index + 1);
        start..end
    }

    /// The start of the line before `line_start` if that line is blank, else `line_start`.
    fn include_blank_line(&self, line_start: usize) -> usize {
        let prefix = trim_line_ending(&self.source[..line_start]);
        if is_line_start(prefix) { prefix.len() } else { line_start }
    }

    fn insert_lines(&mut self, offset: usize, lines: &[String]) {
        let line_ending = text::detect_line_ending(self.source.as_bytes());
        let joined_lines = lines.join(line_ending);
        if is_line_start(&self.source[..offset]) {
            self.source.insert_str(offset, &format!("{joined_lines}{line_ending}"));
        } else {
            self.source.insert_str(offset, &format!("{line_ending}{joined_lines}"));
        }
    }
}

/// Whether the text after `prefix` starts a line.
fn is_line_start(prefix: &str) -> bool {
    prefix.ends_with('\n') || prefix.trim_prefix(BOM).is_empty()
}

fn trim_line_ending(text: &str) -> &str {
    text.strip_suffix('\n').map_or(text, |line| line.trim_suffix('\r'))
}

fn find_item<'a>(document: &'a Document<String>, path: &[&str]) -> Option<&'a Item> {
    path.iter().try_fold(document.as_item(), |item, key| item.as_table_like()?.get(key))
}

fn find_parent_table<'a>(document: &'a Document<String>, path: &[&str]) -> ParentTable<'a> {
    for depth in (1..path.len()).rev() {
        if let Some(item) = find_item(document, &path[..depth])
            && item.is_table_like()
            && !is_dotted(item)
            && !item.as_table().is_some_and(Table::is_implicit)
        {
            return ParentTable { item, depth };
        }
    }
    ParentTable { item: document.as_item(), depth: 0 }
}

fn is_dotted(item: &Item) -> bool {
    item.as_table_like().is_some_and(TableLike::is_dotted)
}

fn get_span(item: &Item, path: &[&str]) -> Result<Range<usize>> {
    item.span().with_context(|| format!("TOML key `{}` has no source span", format_key(path)))
}

/// The range from a table's header to its last value.
fn find_table_span(table: &Table) -> Option<Range<usize>> {
    let header = table.span()?;
    let value_spans = table.get_values().into_iter().filter_map(|(_, value)| value.span());
    Some(header.start..value_spans.map(|span| span.end).fold(header.end, usize::max))
}

/// The spans of the values that are written directly in a table.
fn list_value_spans(item: &Item) -> Vec<Range<usize>> {
    let values = item.as_table_like().map_or_default(TableLike::get_values);
    values.into_iter().filter_map(|(_, value)| value.span()).collect()
}

fn format_key(path: &[&str]) -> String {
    path.iter().map(|segment| Key::new(*segment).to_string()).collect::<Vec<_>>().join(".")
}

fn format_value(value: &Value) -> String {
    value.clone().decorated("", "").to_string()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const TABLE_LAYOUTS: [&str; 12] = [
        "",
        "# only a comment",
        "# head\n\n[providers.a] # mine\n  type = 'cli' # why\n  command = \"x\"\n\n# tail\n",
        "[providers]\na = { type = 'cli', command = 'x' }\n",
        "[providers]\na.type = 'cli'\na.command = 'x'\n[other]\nk = 1\n",
        "providers.a.type = 'cli'\nproviders.a.command = 'x'\n\n[defaults]\npeer_for = { claude = 'a' }\n",
        "providers = { a = { command = 'x' } }\n",
        "providers = {\n  a = { command = 'x' }, # one\n}\n",
        "providers = {}\n",
        "providers = { a.command = 'x' }\n",
        "[\"providers\".'a']\ncommand = '''\nx\n'''\n[defaults.peer_for]\nclaude = 'a'\n\n\n",
        "defaults.peer_for.claude = 'a'\n[providers.a]\ncommand = 'x'\n[providers.a.body]\nk = 1\n",
    ];

    /// Every layout with and without a BOM, CRLF and a final line ending.
    fn list_sources() -> Vec<String> {
        let mut sources = Vec::new();
        for layout in TABLE_LAYOUTS {
            for source in [layout.to_owned(), layout.replace('\n', "\r\n")] {
                sources.extend([format!("{BOM}{source}"), source.trim_end().to_owned(), source]);
            }
        }
        sources
    }

    fn parse_as_json(editor: &TomlEditor) -> serde_json::Value {
        toml_edit::de::from_str(editor.as_str())
            .unwrap_or_else(|error| panic!("{error}\n{}", editor.as_str()))
    }

    #[test]
    fn adding_and_removing_a_table_restores_every_layout() {
        for source in list_sources() {
            let mut editor = TomlEditor::new(source.clone());
            editor.set(&["providers", "new.one", "type"], &"custom".into(), 2).unwrap();
            editor.set(&["providers", "new.one", "command"], &"echo \"hi\"".into(), 2).unwrap();
            let expected = json!({"type": "custom", "command": "echo \"hi\""});
            assert_eq!(parse_as_json(&editor)["providers"]["new.one"], expected);
            editor.remove(&["providers", "new.one"]).unwrap();
            assert_eq!(editor.as_str(), source);
        }
    }

    #[test]
    fn nested_keys_are_set_in_every_layout() {
        for source in list_sources() {
            let mut editor = TomlEditor::new(source);
            editor.set(&["defaults", "peer_for", "codex"], &"b".into(), 1).unwrap();
            editor.set(&["defaults", "fallback_chain", "codex"], &Value::from_iter(["c"]), 1).unwrap();
            let defaults = &parse_as_json(&editor)["defaults"];
            assert_eq!(defaults["peer_for"]["codex"], "b");
            assert_eq!(defaults["fallback_chain"]["codex"], json!(["c"]));
        }
    }

    #[test]
    fn a_table_is_removed_from_every_layout() {
        for source in list_sources() {
            let mut editor = TomlEditor::new(source);
            editor.remove(&["providers", "a"]).unwrap();
            assert!(parse_as_json(&editor)["providers"]["a"].is_null(), "{}", editor.as_str());
        }
    }

    #[test]
    fn a_removal_keeps_the_comments_of_other_elements() {
        let arrays_source = "long = [\n  'a', # one\n  'b', # two\n]\nshort = ['b', 'a']\n";
        let table = "table = {\n  a = 1, # three\n  b = 2\n}\n";
        let mut editor = TomlEditor::new([arrays_source, table].concat());
        editor.remove_from_array(&["long"], "b").unwrap();
        editor.remove_from_array(&["short"], "b").unwrap();
        editor.remove(&["table", "b"]).unwrap();
        assert_eq!(
            editor.as_str(),
            "long = [\n  'a', # one\n]\nshort = ['a']\ntable = {\n  a = 1, # three\n}\n"
        );
    }

    #[test]
    fn setting_a_value_keeps_its_quotes_and_comment() {
        let mut editor = TomlEditor::new(TABLE_LAYOUTS[2].into());
        editor.set(&["providers", "a", "type"], &"custom".into(), 2).unwrap();
        assert_eq!(editor.as_str(), TABLE_LAYOUTS[2].replace("'cli'", "'custom'"));
    }
}

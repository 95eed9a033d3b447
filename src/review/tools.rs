//! The reviewer's tools: `read_file`, `search` and `list_files` on the reviewed tree.
//!
//! A result never contains a redacted form of the call's arguments. That would reveal to the reviewer
//! whether a guessed value is a secret.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::dismissal::Dismissal;
use super::file_diff::{DetailLevel, DiffLine, LineKind};
use super::prompt_text::{DISMISSAL_INSTRUCTION, append_fenced_data, format_dismissal};
use crate::changeset::{ReadError, RepoReader};
use crate::platform::parallel;
use crate::providers::ToolDefinition;
use crate::secrets::Redactor;
use crate::text::{self, Hasher};

pub const MAX_RESULT_BYTES: usize = 40_000;
pub const MAX_PARALLEL_CALLS: usize = 4;
const MAX_MATCH_COUNT: usize = 100;
const MAX_MATCH_LINE_BYTES: usize = 300;
/// A longer listing shows subdirectories with their file counts.
const MAX_LISTED_FILE_COUNT: usize = 300;
/// A path or pattern is truncated to this size in the result and the progress display.
const MAX_ARGUMENT_BYTES: usize = 200;

#[derive(Debug, Clone, Copy, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Tool {
    ReadFile,
    Search,
    ListFiles,
}

pub static TOOL_DEFINITIONS: LazyLock<[ToolDefinition; 3]> = LazyLock::new(|| {
    let define_tool = |tool: Tool, description: &str, properties: Value, required: &[&str]| ToolDefinition {
        name: tool.into(),
        description: description.into(),
        parameters: json!({"type": "object", "properties": properties, "required": required}),
    };
    let path_filter =
        json!({"type": "string", "description": "A directory, file or glob. Default: all files."});
    [
        define_tool(
            Tool::ReadFile,
            "Read a file as it is after the change, with line numbers.",
            json!({
                "path": {"type": "string", "description": "Relative to the repository's root."},
                "start_line": {"type": "integer", "description": "Default: 1."},
                "end_line": {"type": "integer", "description": "Inclusive. Default: the last line."},
            }),
            &["path"],
        ),
        define_tool(
            Tool::Search,
            "Find the lines that match a regular expression, in the files as they are after the change.",
            json!({"pattern": {"type": "string"}, "path": path_filter}),
            &["pattern"],
        ),
        define_tool(Tool::ListFiles, "List the repository's files.", json!({"path": path_filter}), &[]),
    ]
});

#[derive(Debug, thiserror::Error)]
enum ToolError {
    #[error("unknown tool; the tools are `read_file`, `search` and `list_files`")]
    UnknownTool,
    #[error("the arguments must be one JSON object")]
    InvalidArguments,
    #[error("`{0}` must be a non-empty string")]
    InvalidString(&'static str),
    #[error("`{0}` must be a positive integer")]
    InvalidLineNumber(&'static str),
    #[error("`start_line` is greater than `end_line`, or than the file's line count ({0})")]
    InvalidRange(usize),
    #[error(transparent)]
    Read(#[from] ReadError),
}

/// What a successful call accessed. The value is redacted.
#[derive(Debug, Clone, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum ToolAccess {
    #[strum(to_string = "reading {0}")]
    File(String),
    #[strum(to_string = "searching for {0}")]
    Search(String),
    #[strum(to_string = "listing files")]
    Listing,
}

/// A call and a hash of its result, as the cache stores them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolCallRecord {
    name: String,
    /// Redacted. If that changed them, the result differs and the cached reply is not used.
    arguments: String,
    result_hash: String,
    /// `None` if the call failed.
    pub access: Option<ToolAccess>,
}

pub struct ToolOutput {
    pub record: ToolCallRecord,
    result: Result<ToolData, ToolError>,
}

struct ToolData {
    access: ToolAccess,
    title: String,
    content: String,
    /// The formatted dismissals whose lines are in `content`.
    dismissals: String,
}

impl ToolOutput {
    pub fn is_error(&self) -> bool {
        self.result.is_err()
    }

    pub fn measure_bytes(&self) -> usize {
        self.result.as_ref().map_or(0, |data| data.content.len().min(MAX_RESULT_BYTES))
    }

    /// The text for the reviewer, with at most `max_bytes` of repository content.
    pub fn render(&self, max_bytes: usize) -> String {
        let data = match &self.result {
            Ok(data) => data,
            Err(error) => {
                return format!("Error: {}", text::truncate(&error.to_string(), MAX_MATCH_LINE_BYTES));
            }
        };
        let mut content = &data.content[..data.content.floor_char_boundary(max_bytes)];
        let is_truncated = content.len() < data.content.len();
        if is_truncated && let Some((complete_lines, _)) = content.rsplit_once('\n') {
            content = complete_lines;
        }
        let mut output = String::new();
        append_fenced_data(&mut output, &data.title, content);
        if is_truncated {
            output += "The result was truncated. Request the rest, or a narrower range, if you need it.\n";
        }
        if !data.dismissals.is_empty() {
            output.extend([DISMISSAL_INSTRUCTION, "\n"]);
            append_fenced_data(&mut output, "dismissals", &data.dismissals);
        }
        output
    }
}

pub struct ToolRunner<'a> {
    pub reader: &'a RepoReader<'a>,
    pub redactor: &'a Redactor,
    pub dismissals: &'a [Dismissal],
}

impl ToolRunner<'_> {
    /// `arguments` is JSON text, which may be invalid.
    pub fn run_call(&self, name: &str, arguments: &str) -> ToolOutput {
        let result = self.dispatch_call(name, arguments);
        let mut hasher = Hasher::default();
        match &result {
            Ok(data) => hasher.update(&data.title).update(&data.content).update(&data.dismissals),
            Err(error) => hasher.update(error.to_string()),
        };
        let record = ToolCallRecord {
            name: self.redactor.redact(name),
            arguments: self.redactor.redact(arguments),
            result_hash: hasher.finish(),
            access: result.as_ref().ok().map(|data| data.access.clone()),
        };
        match &result {
            Ok(data) => tracing::debug!(byte_count = data.content.len(), "tool call: {}", data.access),
            Err(error) => tracing::debug!("tool call refused: {}", self.redactor.redact(&error.to_string())),
        }
        ToolOutput { record, result }
    }

    /// Repeats `calls`, and returns whether each has the result that it had before.
    pub fn are_results_unchanged(&self, calls: &[ToolCallRecord]) -> bool {
        let is_unchanged = |call: &ToolCallRecord| {
            self.run_call(&call.name, &call.arguments).record.result_hash == call.result_hash
        };
        !parallel::map(calls, MAX_PARALLEL_CALLS, is_unchanged).contains(&false)
    }

    fn dispatch_call(&self, name: &str, arguments: &str) -> Result<ToolData, ToolError> {
        let tool = Tool::from_str(name).map_err(|_| ToolError::UnknownTool)?;
        let arguments = Arguments::parse(arguments)?;
        match tool {
            Tool::ReadFile => self.read_file(&arguments),
            Tool::Search => self.search_files(&arguments),
            Tool::ListFiles => self.list_files(&arguments),
        }
    }

    fn read_file(&self, arguments: &Arguments) -> Result<ToolData, ToolError> {
        let path = arguments.require_string("path")?.trim_prefix("./");
        let start_line = arguments.get_line_number("start_line")?.unwrap_or(1);
        let end_line = arguments.get_line_number("end_line")?.unwrap_or(usize::MAX);
        let source = self.reader.read_file(path)?;
        let lines: Vec<&str> = source.lines().collect();
        if start_line > end_line || start_line > lines.len().max(1) {
            return Err(ToolError::InvalidRange(lines.len()));
        }
        let mut content = String::new();
        let mut shown_range = start_line - 1..start_line - 1;
        while shown_range.end < end_line.min(lines.len()) && content.len() <= MAX_RESULT_BYTES {
            let text = lines[shown_range.end];
            shown_range.end += 1;
            let number = u32::try_from(shown_range.end).unwrap_or(u32::MAX);
            DiffLine { kind: LineKind::Context, number, min_detail: DetailLevel::WholeFile, text }
                .render(&mut content);
        }
        let is_shown = |dismissal: &&Dismissal| {
            dismissal.file == path
                && dismissal.locate(&lines).is_some_and(|index| shown_range.contains(&index))
        };
        Ok(ToolData {
            access: ToolAccess::File(self.format_argument(path)),
            title: format!("{} ({})", text::to_single_line(path), text::pluralize(lines.len(), "line")),
            content,
            dismissals: self.dismissals.iter().filter(is_shown).map(format_dismissal).collect(),
        })
    }

    fn search_files(&self, arguments: &Arguments) -> Result<ToolData, ToolError> {
        let pattern = arguments.require_string("pattern")?;
        let result = self.reader.search(pattern, arguments.get_string("path")?, MAX_MATCH_COUNT)?;
        let mut content = String::new();
        for found in &result.matches {
            let line = text::truncate(&found.line, MAX_MATCH_LINE_BYTES);
            content += &format!("{}:{}: {line}\n", text::to_single_line(&found.path), found.line_number);
        }
        let title = if result.is_truncated {
            format!("search results (the first {MAX_MATCH_COUNT} matching lines; narrow `pattern` or `path`)")
        } else {
            format!("search results ({})", text::pluralize(result.matches.len(), "matching line"))
        };
        let access = ToolAccess::Search(self.format_argument(pattern));
        Ok(ToolData { access, title, content, dismissals: String::new() })
    }

    fn list_files(&self, arguments: &Arguments) -> Result<ToolData, ToolError> {
        let paths = self.reader.list_files(arguments.get_string("path")?)?;
        let title = format!("file list ({})", text::pluralize(paths.len(), "file"));
        let entries = if paths.len() > MAX_LISTED_FILE_COUNT { summarize_paths(&paths) } else { paths };
        let content = entries.iter().map(|entry| text::to_single_line(entry) + "\n").collect();
        Ok(ToolData { access: ToolAccess::Listing, title, content, dismissals: String::new() })
    }

    fn format_argument(&self, argument: &str) -> String {
        text::to_single_line(&text::truncate(&self.redactor.redact(argument), MAX_ARGUMENT_BYTES))
    }
}

/// Lists the files and subdirectories of the deepest directory that contains all of the sorted `paths`.
fn summarize_paths(paths: &[String]) -> Vec<String> {
    let [first_path, .., last_path] = paths else { return paths.to_vec() };
    let prefix_lengths = first_path.match_indices('/').map(|(offset, _)| offset + 1);
    let prefix_length =
        prefix_lengths.rev().find(|&length| last_path.starts_with(&first_path[..length])).unwrap_or(0);
    let mut file_counts = BTreeMap::<&str, usize>::new();
    for path in paths {
        let child_name = path.get(prefix_length..).and_then(|rest| rest.split_inclusive('/').next());
        let child_path = child_name.map_or(path.as_str(), |name| &path[..prefix_length + name.len()]);
        *file_counts.entry(child_path).or_default() += 1;
    }
    let format_entry = |(path, file_count): (&str, usize)| {
        if path.ends_with('/') {
            format!("{path} ({})", text::pluralize(file_count, "file"))
        } else {
            path.to_owned()
        }
    };
    file_counts.into_iter().map(format_entry).collect()
}

/// A call's arguments. `null` counts as absent, and unknown keys are ignored.
struct Arguments(Value);

impl Arguments {
    fn parse(source: &str) -> Result<Self, ToolError> {
        if source.trim().is_empty() {
            return Ok(Self(Value::Null));
        }
        match serde_json::from_str(source) {
            Ok(value @ (Value::Object(_) | Value::Null)) => Ok(Self(value)),
            _ => Err(ToolError::InvalidArguments),
        }
    }

    /// An absent string is empty.
    fn get_string(&self, key: &'static str) -> Result<&str, ToolError> {
        match &self.0[key] {
            Value::Null => Ok(""),
            value => value.as_str().ok_or(ToolError::InvalidString(key)),
        }
    }

    fn require_string(&self, key: &'static str) -> Result<&str, ToolError> {
        let value = self.get_string(key)?;
        if value.is_empty() { Err(ToolError::InvalidString(key)) } else { Ok(value) }
    }

    /// Models also send numbers as strings, and 0 for the default.
    fn get_line_number(&self, key: &'static str) -> Result<Option<usize>, ToolError> {
        let digits = match &self.0[key] {
            Value::Null => return Ok(None),
            Value::String(digits) => digits.clone(),
            value => value.to_string(),
        };
        let number: usize = digits.trim().parse().map_err(|_| ToolError::InvalidLineNumber(key))?;
        Ok((number > 0).then_some(number))
    }
}

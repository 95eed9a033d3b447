//! Finds and parses the JSON objects in a reply.

use serde::Deserialize;
use serde_json::Value;

use super::model::{
    Reply, ReplyError, ReportedFinding, normalize_token, parse_confidence, parse_line_number, parse_priority,
    parse_scope, parse_verdict,
};
use crate::text;

/// An invalid value is truncated to this many bytes in an error message.
const MAX_INVALID_VALUE_BYTES: usize = 40;

#[derive(Default)]
pub struct Scan {
    /// The outermost JSON objects that have a `verdict`, with the raw tabs in their strings escaped.
    pub objects: Vec<String>,
    /// The text outside those objects.
    pub prose: String,
    pub has_unclosed_object: bool,
}

/// A reply's fields before validation. Deserialization fails if one is duplicated.
#[derive(Default, Deserialize)]
#[serde(default)]
struct RawReply {
    summary: Value,
    scope: Value,
    simplification: Value,
    findings: Value,
    verdict: Value,
}

/// Runs in linear time: after a syntax error it continues at the error, so it also never takes an
/// object nested in an invalid one for a reply.
pub fn scan_objects(body: &str) -> Scan {
    // JSON forbids a raw tab in a string and allows a space wherever it allows a tab. The offsets are equal.
    let detabbed_body = body.replace('\t', " ");
    let mut scan = Scan::default();
    let mut offset = 0;
    while let Some(distance) = body[offset..].find('{') {
        let start = offset + distance;
        let candidate = &detabbed_body[start..];
        let mut values = serde_json::Deserializer::from_str(candidate).into_iter::<Value>();
        let mut is_reply = false;
        let length = match values.next() {
            Some(Ok(value)) => {
                is_reply = value.get("verdict").is_some();
                values.byte_offset()
            }
            Some(Err(error)) if !error.is_eof() => find_error_offset(candidate, &error),
            _ => {
                scan.has_unclosed_object = true;
                candidate.len()
            }
        };
        let end = start + length;
        if is_reply {
            scan.prose += &body[offset..start];
            scan.objects.push(escape_tabs_in_strings(&body[start..end]));
        } else {
            scan.prose += &body[offset..end];
        }
        offset = end;
    }
    scan.prose += &body[offset..];
    scan
}

/// The byte offset of `error` in `source`. It is at least 1.
fn find_error_offset(source: &str, error: &serde_json::Error) -> usize {
    let preceding_lines = source.split_inclusive('\n').take(error.line().saturating_sub(1));
    let line_offset: usize = preceding_lines.map(str::len).sum();
    source.floor_char_boundary((line_offset + error.column()).saturating_sub(1).max(1))
}

/// Models copy tab-indented code into `quote` without escaping it. This is the only repair made.
fn escape_tabs_in_strings(object: &str) -> String {
    let mut escaped_json = String::with_capacity(object.len());
    let mut is_in_string = false;
    let mut is_after_backslash = false;
    for character in object.chars() {
        if character == '\t' && is_in_string {
            escaped_json += "\\t";
        } else {
            escaped_json.push(character);
        }
        if character == '"' && !is_after_backslash {
            is_in_string = !is_in_string;
        }
        is_after_backslash = character == '\\' && !is_after_backslash;
    }
    escaped_json
}

pub fn parse_object(object: &str) -> Result<Reply, ReplyError> {
    let raw_reply: RawReply =
        serde_json::from_str(object).map_err(|error| ReplyError::AmbiguousJson(error.to_string()))?;
    let shorten_value = |value: &str| text::to_single_line(&text::truncate(value, MAX_INVALID_VALUE_BYTES));
    let scope_text = to_text(&raw_reply.scope);
    let scope = parse_scope(&scope_text);
    if scope.is_none() && !scope_text.is_empty() {
        return Err(ReplyError::InvalidScope(shorten_value(&scope_text)));
    }
    let findings = raw_reply.findings.as_array().ok_or(ReplyError::MissingFindings)?;
    let verdict_text = to_text(&raw_reply.verdict);
    let verdict = parse_verdict(&verdict_text)
        .ok_or_else(|| ReplyError::InvalidVerdict(shorten_value(&verdict_text)))?;
    Ok(Reply {
        summary: to_text(&raw_reply.summary),
        scope,
        simplification: to_text(&raw_reply.simplification),
        findings: findings.iter().map(parse_finding).collect(),
        verdict,
    })
}

/// Never fails: an unknown priority is P1, and a finding with no `problem` is described by its JSON.
fn parse_finding(finding: &Value) -> ReportedFinding {
    let get_field = |names: &[&str]| {
        names.iter().map(|name| to_text(&finding[name])).find(|value| !value.is_empty()).unwrap_or_default()
    };
    let problem = get_field(&["problem", "description", "message"]);
    ReportedFinding {
        priority: parse_priority(&get_field(&["priority", "severity"])).unwrap_or_default(),
        confidence: parse_confidence(&get_field(&["confidence"])),
        category: normalize_token(&get_field(&["category"])),
        file: get_field(&["file", "path"]),
        line: parse_line_number(&get_field(&["line"])),
        quote: get_field(&["quote"]),
        problem: if problem.is_empty() { to_text(finding) } else { problem },
        fix: get_field(&["fix", "suggested_fix"]),
    }
}

fn to_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(string) => string.clone(),
        other => other.to_string(),
    }
}

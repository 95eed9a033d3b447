//! Parses a reviewer's reply, which is JSON or the predecessor's three-heading text.
//!
//! An ambiguous reply is never a PASS: it yields a blocking finding or a `ReplyError`.

mod headings;
mod json;
mod model;

use std::sync::LazyLock;

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::Value;

pub use self::model::{MAX_FINDINGS, Reply, ReplyError, ReportedFinding};
use crate::text::{self, FenceTracker};

/// The opening and closing tags of the reasoning that some models put before their reply.
const REASONING_TAGS: [(&str, &str); 3] =
    [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("[THINK]", "[/THINK]")];

/// The reply's schema, in the subset that every provider's strict mode accepts.
pub static REPLY_SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let remove_unsupported_keywords = |schema: &mut Schema| {
        for keyword in ["format", "minimum", "maximum", "title", "$schema"] {
            schema.remove(keyword);
        }
    };
    let mut settings =
        SchemaSettings::draft07().with_transform(RecursiveTransform(remove_unsupported_keywords));
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    settings.into_generator().into_root_schema_for::<Reply>().into()
});

/// `is_quotation` returns true for a JSON object that only repeats text of the request.
pub fn parse(raw_reply: &str, is_quotation: impl Fn(&str) -> bool) -> Result<Reply, ReplyError> {
    let body = strip_code_fence(strip_reasoning(raw_reply.trim_prefix(text::BOM).trim())?);
    let scan = json::scan_objects(body);
    let mut replies = Vec::new();
    for object in &scan.objects {
        let is_whole_body = scan.objects.len() == 1 && scan.prose.is_empty();
        if is_whole_body || !is_quotation(object) {
            replies.push(json::parse_object(object)?);
        }
    }
    if let Some(json_verdict) = replies.first().map(|reply| reply.verdict) {
        if scan.has_unclosed_object {
            return Err(ReplyError::Truncated);
        }
        if scan.prose.contains("\"verdict\"") {
            return Err(ReplyError::ConflictingVerdicts);
        }
        replies.extend(headings::parse(&scan.prose, Some(json_verdict))?);
    } else {
        replies.extend(headings::parse(body, None)?);
    }
    if replies.is_empty() {
        return Err(if scan.has_unclosed_object {
            ReplyError::Truncated
        } else {
            ReplyError::MissingVerdict
        });
    }
    let mut merged_reply = replies.remove(0);
    for reply in replies {
        if reply.verdict != merged_reply.verdict {
            return Err(ReplyError::ConflictingVerdicts);
        }
        merged_reply.scope = merged_reply.scope.max(reply.scope);
        merged_reply.findings.extend(reply.findings);
    }
    if merged_reply.findings.len() > MAX_FINDINGS {
        return Err(ReplyError::TooManyFindings);
    }
    Ok(merged_reply)
}

/// Removes reasoning and any text before it, so that a draft is never parsed as the reply.
fn strip_reasoning(mut body: &str) -> Result<&str, ReplyError> {
    for (opening_tag, closing_tag) in REASONING_TAGS {
        while let Some(end) = find_reasoning_end(body, opening_tag, closing_tag)? {
            body = body[end..].trim();
        }
    }
    Ok(body)
}

/// Returns the offset after the first closing tag of reasoning, if there is one.
///
/// Only a tag at the start or end of a line counts, and not in a code block. A tag in a JSON string
/// is at neither, since JSON escapes line feeds.
fn find_reasoning_end(body: &str, opening_tag: &str, closing_tag: &str) -> Result<Option<usize>, ReplyError> {
    let mut fences = FenceTracker::default();
    let mut offset = 0;
    for line in body.split_inclusive('\n') {
        if !fences.is_fenced(line.as_bytes()) {
            if line.starts_with(opening_tag) {
                let distance = body[offset..].find(closing_tag).ok_or(ReplyError::UnclosedReasoning)?;
                return Ok(Some(offset + distance + closing_tag.len()));
            }
            // Some chat templates put the opening tag in the prompt.
            if line.starts_with(closing_tag) {
                return Ok(Some(offset + closing_tag.len()));
            }
            if line.trim_end().ends_with(closing_tag) {
                return Ok(Some(offset + line.len()));
            }
        }
        offset += line.len();
    }
    Ok(None)
}

/// Returns the content of a body that is exactly one Markdown code block, else `body`.
fn strip_code_fence(body: &str) -> &str {
    if let Some(fenced) = body.strip_circumfix("```", "\n```")
        && !fenced.contains("\n```")
        && let Some((_language, content)) = fenced.split_once('\n')
    {
        return content.trim();
    }
    body
}

#[cfg(test)]
mod tests;

//! Error text that comes from a provider.

use crate::secrets::Redactor;
use crate::text;

/// The phrases by which servers report a context overflow, in lower case.
const CONTEXT_OVERFLOW_MARKERS: [&str; 14] = [
    "exceeds the context",
    "than the context length",
    "exceeds the available context size",
    "exceed_context_size",
    "exceed context limit",
    "context_length_exceeded",
    "maximum context length",
    // LM Studio's wording, in both its spellings.
    "context the overflows",
    "context overflows",
    "prompt is too long",
    "request_too_large",
    "input token count",
    "maximum prompt length",
    "reduce the length of the messages",
];

pub(super) fn is_context_overflow(message: &str) -> bool {
    let message = message.to_lowercase();
    CONTEXT_OVERFLOW_MARKERS.iter().any(|marker| message.contains(marker))
}

/// The start of `message`, redacted and on one line.
pub(super) fn format_excerpt(message: &str) -> String {
    let redacted_text = Redactor::default().redact(&text::truncate(message, 8000));
    text::truncate(&text::to_single_line(&redacted_text), 300).into_owned()
}

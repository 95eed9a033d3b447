//! Classifies a failed HTTP request by its status, headers and body.

use std::time::Duration;

use serde_json::Value;

use crate::providers::messages::is_context_overflow;

/// These arrive with status 429, but no wait within a timeout resolves them.
const EXHAUSTED_QUOTA_MARKERS: [&str; 4] =
    ["credit_balance_exhausted", "insufficient_quota", "enforced_spend_limit_reached", "perday"];

/// Local servers report these errors of a chat template with status 500, although a retry cannot help.
const TEMPLATE_ERROR_MARKERS: [&str; 5] =
    ["jinja", "role not supported", "roles must alternate", "parse tool call", "parsing tool call"];

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct HttpError {
    /// `None` if no response arrived.
    pub status: Option<u16>,
    pub kind: ErrorKind,
    /// Redacted, for the user.
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ErrorKind {
    /// A server or connection error that may not recur on retry.
    Transient {
        retry_after: Option<Duration>,
    },
    RateLimited {
        retry_after: Option<Duration>,
    },
    /// The request's input and output limit together exceed the account's tokens per minute.
    TokenRateExceeded {
        excess_tokens: u32,
    },
    ContextOverflow(Rejection),
    /// The server refused a part of the request.
    Rejected(Rejection),
    /// The server is Ollama behind its Chat Completions endpoint.
    OllamaDetected,
    Permanent,
}

impl HttpError {
    pub fn without_status(kind: ErrorKind, message: String) -> Self {
        Self { status: None, kind, message }
    }
}

/// The server's explanation in lower case. APIs have no common error codes, so this is searched.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejection(String);

impl Rejection {
    pub fn new(text: &str) -> Self {
        Self(text.to_lowercase())
    }

    pub fn contains_any(&self, markers: &[&str]) -> bool {
        markers.iter().any(|marker| self.0.contains(marker))
    }

    /// Whether `field` occurs as a whole identifier, so that `upstream` does not match `stream`.
    pub fn has_field_name(&self, field: &str) -> bool {
        self.split_tokens().any(|token| token == field)
    }

    pub fn list_numbers(&self) -> impl Iterator<Item = u32> {
        self.split_tokens().filter_map(|token| token.parse().ok())
    }

    fn split_tokens(&self) -> impl Iterator<Item = &str> {
        self.0.split(|character: char| !character.is_alphanumeric() && character != '_')
    }

    /// The number that directly follows an occurrence of `label`.
    pub fn find_number_after(&self, label: &str) -> Option<u32> {
        self.0.split(label).skip(1).find_map(|rest| {
            let rest = rest.trim_start_matches([' ', '~', ':']);
            rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
        })
    }

    /// The delay in Gemini's `retryDelay`, or in a sentence such as "try again in 1m7.5s".
    fn find_retry_delay(&self) -> Option<Duration> {
        let delay_prefixes = ["\"retrydelay\"", "try again in ", "retry in "];
        let (_, rest) = delay_prefixes.iter().find_map(|label| self.0.split_once(label))?;
        let token = rest.trim_start_matches([':', ' ', '"']).split([' ', '"', ',']).next()?;
        token.trim_suffix('.').parse::<jiff::SignedDuration>().ok()?.try_into().ok()
    }
}

/// The parts of a response that decide whether and when to retry.
pub struct ErrorResponse<'a> {
    pub status: u16,
    pub body: &'a str,
    pub retry_after: Option<Duration>,
    /// The `x-should-retry` header.
    pub should_retry: Option<bool>,
}

impl ErrorResponse<'_> {
    pub fn classify_error(&self) -> ErrorKind {
        let rejection = Rejection::new(self.body);
        let retry_after = self.retry_after.or_else(|| rejection.find_retry_delay());
        if rejection.contains_any(&EXHAUSTED_QUOTA_MARKERS) {
            return ErrorKind::Permanent;
        }
        // Groq reports its tokens-per-minute limit with status 413, and an error event arrives with 200.
        let has_rate_limit_marker = rejection.contains_any(&["rate_limit", "tokens per min"]);
        if self.status == 429 || (matches!(self.status, 200 | 413) && has_rate_limit_marker) {
            if let Some(limit) = rejection.find_number_after("limit")
                && let Some(requested) = rejection.find_number_after("requested")
                && requested > limit
            {
                return ErrorKind::TokenRateExceeded { excess_tokens: requested - limit };
            }
            if self.should_retry == Some(false) {
                return ErrorKind::Permanent;
            }
            return ErrorKind::RateLimited { retry_after };
        }
        if self.status == 413 || is_context_overflow(self.body) {
            return ErrorKind::ContextOverflow(rejection);
        }
        if matches!(self.status, 400 | 404 | 422) || rejection.contains_any(&TEMPLATE_ERROR_MARKERS) {
            return ErrorKind::Rejected(rejection);
        }
        let is_transient = matches!(self.status, 200 | 408 | 409 | 498 | 500..);
        if self.should_retry.unwrap_or(is_transient) {
            ErrorKind::Transient { retry_after }
        } else {
            ErrorKind::Permanent
        }
    }

    /// The human-readable part of the body.
    pub fn extract_message(&self) -> String {
        let Ok(json) = serde_json::from_str::<Value>(self.body) else { return self.body.to_owned() };
        let json = json.get(0).unwrap_or(&json);
        let error = &json["error"];
        let message =
            [&error["message"], error, &json["message"], &json["detail"]].into_iter().find_map(Value::as_str);
        // OpenRouter's own message reports only that the backend failed.
        match (message, error["metadata"]["raw"].as_str()) {
            (Some(message), Some(upstream_message)) => format!("{message}: {upstream_message}"),
            (Some(message), None) => message.to_owned(),
            (None, _) => json.to_string(),
        }
    }
}

/// The status that an error inside a 200 response maps to.
pub fn infer_status(event: &Value) -> u16 {
    let error = &event.get(0).unwrap_or(event)["error"];
    match error["code"].as_u64().and_then(|code| u16::try_from(code).ok()) {
        Some(status @ 400..600) => status,
        _ if error["type"] == "invalid_request_error" => 400,
        _ => 200,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classify_body(status: u16, body: &str) -> ErrorKind {
        ErrorResponse { status, body, retry_after: None, should_retry: None }.classify_error()
    }

    #[test]
    fn a_delay_is_read_from_the_body() {
        for (body, milliseconds) in [
            (r#"[{"error": {"details": [{"retryDelay": "37s"}]}}]"#, 37_000),
            ("Limit 8000, Used 7000, Requested 2000. Please try again in 1m7.5s. Upgrade", 67_500),
            ("Please try again in 644ms.", 644),
        ] {
            let retry_after = Some(Duration::from_millis(milliseconds));
            assert_eq!(classify_body(429, body), ErrorKind::RateLimited { retry_after }, "{body}");
        }
    }

    #[test]
    fn a_request_above_the_token_rate_is_not_a_context_overflow() {
        let body = "Request too large on tokens per minute (TPM): Limit 8000, Requested 18000, please reduce";
        assert_eq!(classify_body(413, body), ErrorKind::TokenRateExceeded { excess_tokens: 10_000 });
    }

    #[test]
    fn an_exhausted_quota_is_permanent() {
        assert_eq!(classify_body(429, r#"{"error": {"code": "insufficient_quota"}}"#), ErrorKind::Permanent);
    }
}

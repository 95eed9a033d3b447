//! The parsed reply, and the parsers of single values that both reply formats use.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::review::finding::{MAX_CONFIDENCE, Priority};
use crate::review::result::{Scope, Verdict};

/// A reply with more findings comes from a model that repeats itself without end.
pub const MAX_FINDINGS: usize = 2000;

// Doc comments on these two types would be sent to the model in the schema.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    pub summary: String,
    #[schemars(with = "Scope")]
    pub scope: Option<Scope>,
    pub simplification: String,
    pub findings: Vec<ReportedFinding>,
    pub verdict: Verdict,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportedFinding {
    pub priority: Priority,
    #[schemars(with = "u8")]
    pub confidence: Option<u8>,
    pub category: String,
    pub file: String,
    // 0 if the finding has no line.
    pub line: u32,
    pub quote: String,
    pub problem: String,
    pub fix: String,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReplyError {
    #[error("the reply is an echo of the request")]
    Echo,
    #[error("the reply ends inside its reasoning")]
    UnclosedReasoning,
    #[error("the reply is cut off inside a JSON object")]
    Truncated,
    #[error("the reply holds no verdict")]
    MissingVerdict,
    #[error("the reply holds two different verdicts")]
    ConflictingVerdicts,
    #[error("the reply is ambiguous: {0}")]
    AmbiguousJson(String),
    #[error("the reply has no `findings` array")]
    MissingFindings,
    #[error("the reply has more than {MAX_FINDINGS} findings")]
    TooManyFindings,
    #[error("invalid `scope` \"{0}\": expected `on-target`, `overcomplicated` or `off-target`")]
    InvalidScope(String),
    #[error("invalid `verdict` \"{0}\": expected `PASS`, `FAIL` or `INCONCLUSIVE`")]
    InvalidVerdict(String),
}

/// Lower-cases `token` and removes its markup and punctuation.
pub fn normalize_token(token: &str) -> String {
    token.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The first run of digits in `text`, or 0.
pub fn parse_line_number(text: &str) -> u32 {
    let mut digit_runs = text.split(|character: char| !character.is_ascii_digit());
    digit_runs.find_map(|digits| digits.parse().ok()).unwrap_or(0)
}

/// Accepts `85`, `85%` and the fraction `0.85`. A `1` without `%` is the fraction, so it means 100.
pub fn parse_confidence(text: &str) -> Option<u8> {
    let percentage = text.trim().strip_suffix('%');
    let mut value: f64 = percentage.unwrap_or(text).trim().parse().ok()?;
    if !value.is_finite() || value < 0.0 {
        return None;
    }
    if percentage.is_none() && value <= 1.0 {
        value *= 100.0;
    }
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the value is in 0..=100")]
    Some(value.round().min(MAX_CONFIDENCE.into()) as u8)
}

pub fn parse_priority(token: &str) -> Option<Priority> {
    match normalize_token(token).as_str() {
        "p0" | "0" | "critical" => Some(Priority::P0),
        "p1" | "1" | "blocking" | "blocker" | "high" | "major" => Some(Priority::P1),
        "p2" | "2" | "warning" | "medium" | "nonblocking" => Some(Priority::P2),
        "p3" | "3" | "note" | "low" | "minor" | "nit" | "info" | "suggestion" => Some(Priority::P3),
        _ => None,
    }
}

pub fn parse_scope(token: &str) -> Option<Scope> {
    find_variant(token, [Scope::OnTarget, Scope::Overcomplicated, Scope::OffTarget])
}

pub fn parse_verdict(token: &str) -> Option<Verdict> {
    find_variant(token, [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive])
}

fn find_variant<T: ToString>(token: &str, variants: [T; 3]) -> Option<T> {
    let token = normalize_token(token);
    variants.into_iter().find(|variant| normalize_token(&variant.to_string()) == token)
}

//! A defect that a reviewer reported, and the author's resolution of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, FromRepr};

use crate::config::policy::Policy;
use crate::text::{self, Hasher};

/// The confidence of a finding that states none.
pub const MAX_CONFIDENCE: u8 = 100;
/// The category of findings about the scope of the whole change.
pub const SCOPE_CATEGORY: &str = "scope";
/// A `SourceLine` is truncated to this many bytes.
pub const MAX_SOURCE_LINE_BYTES: usize = 200;

// Ordered from most to least urgent. A doc comment here would be sent to the model in the schema.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    FromRepr,
)]
pub enum Priority {
    P0,
    #[default]
    P1,
    P2,
    P3,
}

/// The policy's thresholds for a blocking finding.
#[derive(Debug, Clone, Copy)]
pub struct BlockingRule {
    /// The least urgent priority that blocks.
    pub priority: Priority,
    pub min_confidence: u8,
}

impl BlockingRule {
    pub fn from_policy(policy: &Policy) -> Self {
        let priority = Priority::from_repr(policy.max_blocking_priority.into()).unwrap_or_default();
        Self { priority, min_confidence: policy.min_confidence }
    }

    pub fn is_confident(self, confidence: Option<u8>) -> bool {
        confidence.unwrap_or(MAX_CONFIDENCE) >= self.min_confidence
    }

    pub fn is_blocking(self, priority: Priority, confidence: Option<u8>) -> bool {
        priority <= self.priority && self.is_confident(confidence)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// Stays the same from round to round.
    pub id: String,
    /// The impact, if the finding is right.
    pub priority: Priority,
    /// The reviewer's estimate, from 0 to 100, that the defect is real. `null` counts as 100.
    #[serde(default)]
    pub confidence: Option<u8>,
    pub category: String,
    /// Empty for a finding about the change as a whole.
    pub file: String,
    pub line: Option<u32>,
    pub quote: String,
    pub problem: String,
    pub fix: String,
    /// Whether it prevents a PASS.
    pub blocking: bool,
    /// True if it does not block and `confidence` is below the policy's `min_confidence`.
    #[serde(default, rename = "uncertain")]
    pub is_uncertain: bool,
    /// False if the file or the quote was not found. Such a finding still counts.
    pub verified: bool,
    /// The providers that raised it, or `cct` for its own checks.
    pub raised_by: Vec<String>,
    /// The lines around it, as they were reviewed.
    pub source: Vec<SourceLine>,
    /// A hash of the enclosing function, or of the file if `line` is `null`. Empty if it was not located.
    #[serde(default)]
    pub code_hash: String,
    /// The number of consecutive rounds that raised it.
    pub times_raised: u32,
    /// The author's latest resolution.
    #[serde(rename = "answer")]
    pub resolution: Option<Resolution>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SourceLine {
    /// `null` for a removed line.
    pub number: Option<u32>,
    /// `+` added, `-` removed, or a space.
    pub mark: char,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Answer")]
pub struct Resolution {
    pub disposition: Disposition,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Disposition {
    Fixed,
    Disputed,
    Deferred,
    NotApplicable,
}

impl Resolution {
    /// Whether the author claims that the finding is wrong.
    pub fn is_dispute(&self) -> bool {
        matches!(self.disposition, Disposition::Disputed | Disposition::NotApplicable)
    }
}

impl Finding {
    /// Hashes `file`, `category` and `problem`, ignoring the case, spacing and line numbers of `problem`.
    pub fn compute_id(&self) -> String {
        let lowercase_problem = self.problem.to_lowercase();
        let mut parts = lowercase_problem.split("line ");
        let mut problem = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            problem += part.trim_start_matches(|character: char| character.is_ascii_digit());
        }
        format_id(&format!("{}|{}|{}", self.file, self.category, text::to_single_line(&problem)))
    }

    /// Adds `id` and `resolution` to `hasher`.
    pub(super) fn hash_resolution(&self, hasher: &mut Hasher) {
        hasher.update(&self.id);
        if let Some(resolution) = &self.resolution {
            hasher.update(resolution.disposition.to_string()).update(&resolution.detail);
        }
    }

    /// Whether both have the same file, category and quote, whatever their `problem` says.
    pub fn has_same_target(&self, other: &Self) -> bool {
        self.file == other.file
            && self.category == other.category
            && !self.quote.trim().is_empty()
            && self.quote.split_whitespace().eq(other.quote.split_whitespace())
    }

    /// The first non-blank line of `quote`, trimmed.
    pub fn get_quoted_line(&self) -> &str {
        self.quote.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default()
    }

    /// `file:line`, on one line.
    pub fn format_location(&self) -> String {
        let file = text::to_single_line(&self.file);
        if file.is_empty() {
            return "the whole change".into();
        }
        match self.line {
            Some(line) => format!("{file}:{line}"),
            None => file,
        }
    }
}

/// The finding id for `key`. The format is the predecessor's.
pub fn format_id(key: &str) -> String {
    format!("f-{}", &text::sha256(key)[..8])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compute_id(problem: &str) -> String {
        let finding = Finding {
            file: "a.txt".into(),
            category: "correctness".into(),
            problem: problem.into(),
            ..Finding::default()
        };
        finding.compute_id()
    }

    #[test]
    fn an_id_ignores_case_spacing_and_line_numbers() {
        assert_eq!(compute_id("Broken"), "f-b19cbb35");
        assert_eq!(compute_id("Wrong at line 12  here"), compute_id("wrong at line 340 here"));
        assert_ne!(compute_id("wrong"), compute_id("broken"));
    }
}

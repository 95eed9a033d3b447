//! The result of one review, which is also what `--json` prints.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::finding::Finding;
use crate::usage::Usage;

/// The version of the `--json` result.
pub const RESULT_FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Verdict {
    Pass,
    Fail,
    #[default]
    Inconclusive,
}

// Ordered from best to worst. A doc comment here would be sent to the model in the schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Scope {
    OnTarget,
    Overcomplicated,
    OffTarget,
}

/// The result of one review.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Outcome")]
pub struct ReviewResult {
    /// The version of this format.
    pub version: u32,
    /// Computed by cct from the findings and the coverage.
    pub verdict: Verdict,
    /// `null` when no reviewer evaluated it.
    pub scope: Option<Scope>,
    pub summary: String,
    pub simplification: String,
    pub findings: Vec<Finding>,
    /// The reasons, other than findings, that prevent a PASS.
    #[serde(rename = "obstacles")]
    pub inconclusive_reasons: Vec<String>,
    /// Information that does not affect the verdict.
    pub notes: Vec<String>,
    /// The provider that replied, or a panel's members joined by commas.
    pub peer_profile: String,
    /// The model of each of those providers, as it reported it or else as configured, joined by commas.
    #[serde(default)]
    pub peer_model: Option<String>,
    /// The model that wrote the change, if the host reported it.
    #[serde(default)]
    pub subject_model: Option<String>,
    pub reviewers: Vec<Reviewer>,
    #[serde(rename = "passed_over")]
    pub skipped_providers: Vec<SkippedProvider>,
    /// What the working tree was compared with.
    pub base: String,
    /// Why that base was selected.
    #[serde(default)]
    pub base_reason: String,
    pub coverage: Coverage,
    pub usage: Usage,
    pub seconds: f64,
    /// This and the fields below are `null` outside a loop.
    pub round: Option<u32>,
    pub feature: Option<String>,
    pub phase: Option<Phase>,
    pub breaker: Option<Breaker>,
    /// All rounds of the loop so far.
    pub loop_usage: Option<Usage>,
    /// The artifact's path in the project.
    pub artifact: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Reviewer {
    pub name: String,
    /// The model in the provider's configuration.
    pub model: Option<String>,
    /// The model that the provider's response named.
    #[serde(default)]
    pub reported_model: Option<String>,
    /// SHA-256 of the provider's type, command, URL and model.
    pub fingerprint: String,
    /// `remote` for an API; for a command `bubblewrap`, `sandbox-exec` or `snapshot-only`.
    pub isolation: String,
    /// The number of conversations that the change was divided into.
    pub bundles: usize,
    /// How many of those had a cached reply.
    pub cached: usize,
    /// The number of tool calls that the replies are based on, cached replies included.
    #[serde(default)]
    pub tool_call_count: usize,
    /// The paths that the reviewer read with `read_file`.
    #[serde(default)]
    pub files_read: Vec<String>,
    /// The patterns that the reviewer passed to `search`.
    #[serde(default)]
    pub searches: Vec<String>,
}

/// A provider that returned no usable reply.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PassedOver")]
pub struct SkippedProvider {
    pub name: String,
    pub reason: String,
}

/// Every changed file is either reviewed or skipped.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    pub files: usize,
    pub reviewed: Vec<String>,
    pub skipped: Vec<SkippedFile>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Skipped")]
pub struct SkippedFile {
    pub path: String,
    pub reason: String,
    /// Whether it prevents a PASS.
    pub blocks: bool,
}

impl ReviewResult {
    pub fn iter_blocking_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.blocking)
    }

    /// The paths that any reviewer read with a tool, sorted and without duplicates.
    pub fn list_files_read(&self) -> Vec<&str> {
        let paths = self.reviewers.iter().flat_map(|reviewer| &reviewer.files_read);
        let unique_paths: BTreeSet<&str> = paths.map(String::as_str).collect();
        unique_paths.into_iter().collect()
    }

    /// Whether every provider that was asked failed to return a usable reply.
    pub fn has_no_usable_reply(&self) -> bool {
        self.reviewers.is_empty() && !self.skipped_providers.is_empty()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    Plan,
    Build,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Breaker {
    #[serde(rename = "type")]
    pub kind: BreakerKind,
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum BreakerKind {
    MaxRounds,
    Timeout,
    StaleFindings,
    ProviderUnavailable,
    CostCap,
}

/// What a reviewer is asked to look for. All of the change is sent in every case.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Focus {
    Code,
    Design,
    #[default]
    Both,
}

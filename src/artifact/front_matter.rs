//! An artifact's front matter: the predecessor's fields, and the digests of each phase.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::report::{Conclusion, LoopRecord};
use crate::changeset::Digests;
use crate::review::{BreakerKind, Phase, Reviewer, Scope};
use crate::text;
use crate::usage::Usage;

pub const FORMAT_VERSION: u32 = 1;
const CONFLICT_HINT: &str = "# If this file has a merge conflict, run `cct phase complete`.\n";

/// The fields above `phases` describe the latest phase.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FrontMatter {
    pub cct_format: u32,
    pub feature_id: String,
    pub date: String,
    pub status: String,
    pub phase: Phase,
    pub mode: String,
    pub subject_provider: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject_model: Option<String>,
    pub peer_provider: String,
    pub peer_profile: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peer_model: Option<String>,
    pub runner_fingerprint: String,
    pub verdict: Conclusion,
    pub blocking_findings_open: usize,
    pub target_ref: String,
    pub rounds_completed: usize,
    pub attempt_count: u32,
    pub bypass: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breaker_type: Option<BreakerKind>,
    pub scope: Option<Scope>,
    pub isolation: String,
    pub phases: Vec<PhaseEntry>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PhaseEntry {
    pub id: String,
    pub verdict: Conclusion,
    pub peer_profile: String,
    pub base: String,
    pub usage: Usage,
    pub files: Digests,
    /// The files that were named to the reviewer and not sent, with the reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub not_sent: BTreeMap<String, String>,
}

impl PhaseEntry {
    pub fn has_same_outcome(&self, other: &Self) -> bool {
        self.id == other.id && self.verdict == other.verdict && self.files == other.files
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    #[error("it has no front matter")]
    NoFrontMatter,
    #[error("it holds no digests, so cct did not write it")]
    NoFormatVersion,
    #[error("a newer cct wrote it")]
    NewerFormat(u64),
    #[error("{0}")]
    InvalidYaml(String),
    #[error("its verdict is not that of its last phase")]
    InconsistentVerdict,
}

impl FrontMatter {
    pub fn parse(source: &str) -> Result<Self, ParseError> {
        let (yaml, _) = text::split_front_matter(source).ok_or(ParseError::NoFrontMatter)?;
        let format_version =
            yaml.lines().find_map(|line| line.strip_prefix("cct_format:")?.trim().parse::<u64>().ok());
        let format_version = format_version.ok_or(ParseError::NoFormatVersion)?;
        if format_version > FORMAT_VERSION.into() {
            return Err(ParseError::NewerFormat(format_version));
        }
        let mut options = serde_saphyr::Options::default();
        options.with_snippet = false;
        let front_matter: Self = serde_saphyr::from_str_with_options(yaml, options).map_err(|error| {
            ParseError::InvalidYaml(
                text::truncate(&text::to_single_line(&error.to_string()), 200).into_owned(),
            )
        })?;
        if front_matter.phases.last().is_none_or(|last_phase| last_phase.verdict != front_matter.verdict) {
            return Err(ParseError::InconsistentVerdict);
        }
        Ok(front_matter)
    }

    /// Formats the front matter with its `---` lines.
    pub fn render(&self) -> Result<String> {
        let mut options = serde_saphyr::SerializerOptions::default();
        options.prefer_block_scalars = false;
        Ok(format!("---\n{CONFLICT_HINT}{}---\n", serde_saphyr::to_string_with_options(self, options)?))
    }

    /// The front matter of `record`, as the phase after `earlier_phases`.
    pub fn build(record: &LoopRecord, mut earlier_phases: Vec<PhaseEntry>) -> Self {
        let report = &record.report;
        let last_result = report.last_result();
        let join_reviewer_field = |select_field: fn(&Reviewer) -> String| match last_result {
            Some(result) if !result.reviewers.is_empty() => {
                result.reviewers.iter().map(select_field).collect::<Vec<_>>().join(",")
            }
            _ => "none".to_owned(),
        };
        let peer_profile = join_reviewer_field(|reviewer| reviewer.name.clone());
        let skipped_files = last_result.into_iter().flat_map(|result| &result.coverage.skipped);
        earlier_phases.retain(|phase| phase.id != report.id);
        earlier_phases.push(PhaseEntry {
            id: report.id.clone(),
            verdict: report.conclusion,
            peer_profile: peer_profile.clone(),
            base: last_result.map_or_default(|result| result.base.clone()),
            usage: report.usage,
            files: record.digests.clone(),
            not_sent: skipped_files.map(|file| (file.path.clone(), file.reason.clone())).collect(),
        });
        let is_open = report.phase == Phase::Build
            && matches!(report.conclusion, Conclusion::Fail | Conclusion::Inconclusive);
        Self {
            cct_format: FORMAT_VERSION,
            feature_id: report.feature.clone(),
            date: record.written_at.strftime("%F").to_string(),
            status: if is_open { "open" } else { "final" }.into(),
            phase: report.phase,
            mode: if report.phase == Phase::Plan { "consult" } else { "review" }.into(),
            subject_provider: record.subject.clone(),
            subject_model: record.subject_model.clone(),
            peer_provider: peer_profile.clone(),
            peer_profile,
            peer_model: last_result.and_then(|result| result.peer_model.clone()),
            runner_fingerprint: join_reviewer_field(|reviewer| reviewer.fingerprint.clone()),
            verdict: report.conclusion,
            blocking_findings_open: last_result.map_or(0, |result| result.iter_blocking_findings().count()),
            target_ref: report.branch.clone(),
            rounds_completed: report.rounds.len(),
            attempt_count: record.attempt,
            bypass: matches!(report.conclusion, Conclusion::Approved | Conclusion::Bypass),
            breaker_type: report.breaker.as_ref().map(|breaker| breaker.kind),
            scope: last_result.and_then(|result| result.scope),
            isolation: join_reviewer_field(|reviewer| reviewer.isolation.clone()),
            phases: earlier_phases,
        }
    }
}

//! A read-only view of a review loop, for the artifact's body and for reports.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::review::{Breaker, Disposition, Phase, Resolution, ReviewResult, Verdict};
use crate::usage::Usage;

/// A verdict, or the decision that replaced it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Conclusion {
    Pass,
    Fail,
    Inconclusive,
    Approved,
    Rejected,
    Bypass,
}

impl From<Verdict> for Conclusion {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Fail => Self::Fail,
            Verdict::Inconclusive => Self::Inconclusive,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Round {
    #[serde(rename = "outcome")]
    pub result: ReviewResult,
    /// The author's resolutions of this round's findings, by finding id.
    #[serde(rename = "answers")]
    pub resolutions: BTreeMap<String, Resolution>,
}

#[derive(Debug, Clone)]
pub struct LoopReport {
    pub id: String,
    pub started_at: Timestamp,
    /// When the last round ended.
    pub updated_at: Timestamp,
    pub feature: String,
    pub phase: Phase,
    /// `HEAD` if it was detached.
    pub branch: String,
    /// The root of the worktree in which the loop last ran.
    pub worktree: Option<PathBuf>,
    pub is_open: bool,
    pub conclusion: Conclusion,
    pub rounds: Vec<Round>,
    pub breaker: Option<Breaker>,
    pub usage: Usage,
    /// The reason that the user gave for approving or rejecting the work.
    pub decision_reason: Option<String>,
}

/// What a loop's artifact and summary are written from.
#[derive(Debug, Clone)]
pub struct LoopRecord {
    pub report: LoopReport,
    /// The artifact's path, relative to the project's root.
    pub path: String,
    /// The name of the host whose work is reviewed, or `human`.
    pub subject: String,
    pub subject_model: Option<String>,
    pub attempt: u32,
    pub digests: crate::changeset::Digests,
    pub written_at: Timestamp,
}

impl LoopReport {
    pub fn last_result(&self) -> Option<&ReviewResult> {
        self.rounds.last().map(|round| &round.result)
    }

    /// Returns the final disposition of each finding that ever blocked, by id. A finding that closed
    /// without a resolution counts as `Fixed`; one that is still open without a dispute is `None`.
    pub fn collect_resolutions(&self) -> BTreeMap<&str, Option<Disposition>> {
        let mut dispositions = BTreeMap::new();
        let Some(last_result) = self.last_result() else { return dispositions };
        for round in &self.rounds {
            for finding in round.result.iter_blocking_findings() {
                let resolution = round.resolutions.get(&finding.id).or(finding.resolution.as_ref());
                let is_closed =
                    last_result.iter_blocking_findings().all(|open_finding| open_finding.id != finding.id);
                let disposition = match resolution.map(|resolution| resolution.disposition) {
                    Some(Disposition::Fixed) | None => is_closed.then_some(Disposition::Fixed),
                    other => other,
                };
                dispositions.insert(finding.id.as_str(), disposition);
            }
        }
        dispositions
    }
}

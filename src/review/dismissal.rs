//! Findings that were closed without a fix. The reviewer is shown each one while its code is unchanged.

use serde::{Deserialize, Serialize};

use super::code_block::hash_enclosing_block;
use super::finding::{Finding, MAX_SOURCE_LINE_BYTES};
use super::secret_findings::is_secret_finding;
use crate::text::{self, Hasher};

/// At most this many lines with the same text are tested as a dismissal's location, nearest first.
const MAX_CANDIDATE_LINES: usize = 50;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dismissal {
    /// The same for two dismissals of the same finding on the same code.
    pub id: String,
    pub(super) origin: DismissalOrigin,
    pub(super) reason: String,
    pub(super) file: String,
    pub(super) problem: String,
    /// `None` for a finding about the whole file.
    pub(super) anchor: Option<CodeAnchor>,
    code_hash: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum DismissalOrigin {
    AcceptedDispute,
    Approval,
}

/// The line that the finding pointed at.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct CodeAnchor {
    line_number: u32,
    pub text: String,
}

impl Dismissal {
    /// For a finding that a person approved. `reason` must be redacted, and can be empty.
    /// Returns `None` for a secret, and for a finding that was not located in a file.
    pub fn from_approval(finding: &Finding, reason: &str) -> Option<Self> {
        Self::new(finding, DismissalOrigin::Approval, reason)
    }

    /// For a finding that the reviewer did not raise again. Returns `None` unless it was disputed.
    pub(super) fn from_accepted_dispute(finding: &Finding) -> Option<Self> {
        let dispute = finding.resolution.as_ref().filter(|resolution| resolution.is_dispute())?;
        Self::new(finding, DismissalOrigin::AcceptedDispute, &dispute.detail)
    }

    fn new(finding: &Finding, origin: DismissalOrigin, reason: &str) -> Option<Self> {
        if finding.file.is_empty() || finding.code_hash.is_empty() || is_secret_finding(finding) {
            return None;
        }
        let mut anchor = None;
        if let Some(line_number) = finding.line {
            let line = finding.source.iter().find(|line| line.number == Some(line_number))?;
            anchor = Some(CodeAnchor { line_number, text: line.text.clone() });
        }
        Some(Self {
            id: Hasher::default().update(&finding.id).update(&finding.code_hash).finish(),
            origin,
            reason: reason.trim().to_owned(),
            file: finding.file.clone(),
            problem: finding.problem.clone(),
            anchor,
            code_hash: finding.code_hash.clone(),
        })
    }

    /// Returns the index in `lines` of the dismissed line (0 for a whole file), or `None` if the
    /// enclosing function has changed.
    pub(super) fn locate(&self, lines: &[&str]) -> Option<usize> {
        let Some(anchor) = &self.anchor else {
            return (hash_enclosing_block(lines, None) == self.code_hash).then_some(0);
        };
        let mut candidate_indices: Vec<usize> = (0..lines.len())
            .filter(|&index| text::truncate(lines[index], MAX_SOURCE_LINE_BYTES) == anchor.text)
            .collect();
        candidate_indices.sort_by_key(|index| (index + 1).abs_diff(anchor.line_number as usize));
        candidate_indices.truncate(MAX_CANDIDATE_LINES);
        candidate_indices
            .into_iter()
            .find(|&index| hash_enclosing_block(lines, Some(index)) == self.code_hash)
    }
}

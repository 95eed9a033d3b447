//! What a caller passes to a review, and what it gets back to store.

use std::collections::HashSet;

use super::dismissal::Dismissal;
use super::finding::Finding;
use super::intent::IntentDocument;
use super::passed_hunks::PassedHunks;
use super::result::{Focus, Phase, ReviewResult};
use crate::changeset::Changeset;
use crate::providers::Panel;
use crate::secrets::Redactor;

pub struct ReviewRequest {
    pub changeset: Changeset,
    pub panel: Panel,
    pub redactor: Redactor,
    pub focus: Focus,
    pub phase: Phase,
    /// The feature whose spec, plan and tasks are added to `intent`.
    pub feature: Option<String>,
    /// Unredacted. Empty documents are ignored.
    pub intent: Vec<IntentDocument>,
    /// All findings of the previous round, blocking or not.
    pub prior_findings: Vec<Finding>,
    /// The paths that passed in a completed phase and have not changed since.
    pub passed_paths: HashSet<String>,
    /// `ReviewOutput::passed_hunks` of the last completed phase.
    pub passed_hunks: PassedHunks,
    pub dismissals: Vec<Dismissal>,
    pub subject_model: Option<String>,
    /// Identifies the loop and its attempt, so that one loop's disputes do not apply to another.
    pub cache_namespace: String,
    /// The private key from which the ids of secret findings are derived. Empty for a one-off review.
    pub fingerprint_key: String,
    pub cache_mode: CacheMode,
}

impl ReviewRequest {
    /// A first review of a build, with no intent.
    pub fn new(changeset: Changeset, panel: Panel, redactor: Redactor) -> Self {
        Self {
            changeset,
            panel,
            redactor,
            focus: Focus::default(),
            phase: Phase::Build,
            feature: None,
            intent: Vec::new(),
            prior_findings: Vec::new(),
            passed_paths: HashSet::new(),
            passed_hunks: PassedHunks::default(),
            dismissals: Vec::new(),
            subject_model: None,
            cache_namespace: String::new(),
            fingerprint_key: String::new(),
            cache_mode: CacheMode::Use,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum CacheMode {
    #[default]
    Use,
    /// Ignores cached replies, and stores the new ones.
    Refresh,
    /// Neither reads nor stores replies.
    Disabled,
}

pub struct ReviewOutput {
    pub result: ReviewResult,
    pub completeness: Completeness,
    /// The hunks of the whole change. They have passed only if `result` is a PASS.
    pub passed_hunks: PassedHunks,
    /// One for each dispute that the reviewers accepted in this review.
    pub new_dismissals: Vec<Dismissal>,
    /// The dismissals whose code the base contains and this change edits.
    pub expired_dismissal_ids: Vec<String>,
}

/// Whether every request received a reply, and if not, why.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Completeness {
    /// An identical submit can replay this result.
    Complete,
    /// An outage or a rate limit left some or all requests without a reply.
    ProviderUnavailable,
    ContextTooSmall,
    CostCapReached,
    /// All requests received a reply, but the working tree no longer matches what was reviewed.
    EditedDuringReview,
}

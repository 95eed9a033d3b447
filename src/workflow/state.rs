//! The review loop and its transitions. They are pure: the caller supplies the time and stores the result.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::base::NamedBase;
use super::breakers::{self, BreakerCounters};
use super::feature::Feature;
use super::tracking::LoopLocation;
use crate::artifact::{Conclusion, LoopRecord, LoopReport, Round};
use crate::changeset::Digests;
use crate::config::policy::Limits;
use crate::review::{
    Breaker, BreakerKind, Completeness, Finding, PassedHunks, Phase, Resolution, ReviewResult, Verdict,
};
use crate::usage::Usage;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Approve,
    Reject,
    Retry,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoopStatus {
    /// No result applies to the work: the loop is new, or a retry discarded a decision.
    Pending,
    /// If the worktree's round lock is free, the round was interrupted.
    Running,
    Reviewed(Verdict),
    Tripped(Breaker),
    /// The user approved or rejected the work, or bypassed its review.
    Overridden {
        conclusion: Conclusion,
        reason: Option<String>,
        breaker: Option<Breaker>,
    },
}

/// The stored fields of a [`ReviewLoop`]. Only `store` and `ReviewLoop` itself handle them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct LoopFields {
    /// Sorts by start time.
    pub id: String,
    pub started_at: Timestamp,
    /// When the last round ended.
    pub updated_at: Timestamp,
    pub phase: Phase,
    pub status: LoopStatus,
    pub task: LoopTask,
    pub location: LoopLocation,
    pub rounds: Vec<Round>,
    /// The findings that the next round shows to the reviewer.
    pub open_findings: Vec<Finding>,
    /// The content that the last round read, or that the user decided on. `None` if there is none, or
    /// if the change could not be captured at the decision.
    pub digests: Option<Digests>,
    pub passed_hunks: PassedHunks,
    /// The hash of the last round's input, if that round was complete. An equal hash replays its result.
    pub input_hash: Option<String>,
    /// The last decision, until the next round.
    pub decision: Option<Decision>,
    pub attempt: u32,
    pub usage: Usage,
    pub counters: BreakerCounters,
    /// Keys the fingerprints of secret values, so that a published fingerprint reveals nothing.
    pub fingerprint_key: String,
}

/// What is reviewed and for whom. Each submit updates it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct LoopTask {
    pub feature: Feature,
    pub named_base: Option<NamedBase>,
    /// The name of the host whose work is reviewed, or `human`.
    pub subject: String,
    pub subject_model: Option<String>,
    /// The last `--request`.
    pub request: Option<String>,
    /// The user's redacted prompts, from every session that submitted.
    pub prompts: Vec<String>,
    /// Whether the last submit came from a known session. If not, the loop blocks every session.
    pub has_known_submitter: bool,
}

/// What a submit must do, given the loop's state and the hash of the new input.
#[derive(Debug, Clone, strum::Display)]
pub enum RoundPlan {
    Review { cost_budget: Option<f64> },
    Replay(Box<ReviewResult>),
    Halt(Breaker),
}

/// A round's result, with the content that it applies to.
pub struct RoundOutput {
    pub result: ReviewResult,
    pub completeness: Completeness,
    pub digests: Digests,
    /// `None` for a replay, which keeps the earlier value.
    pub passed_hunks: Option<PassedHunks>,
    /// The input hash, computed with the findings of `result` as the open ones.
    pub input_hash: String,
    pub finished_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ReviewLoop(LoopFields);

impl From<LoopFields> for ReviewLoop {
    fn from(fields: LoopFields) -> Self {
        Self(fields)
    }
}

impl ReviewLoop {
    pub fn new(phase: Phase, task: LoopTask, fingerprint_key: String, now: Timestamp) -> Self {
        Self(LoopFields {
            id: now.strftime("%Y%m%dT%H%M%S%6f").to_string(),
            started_at: now,
            updated_at: now,
            phase,
            status: LoopStatus::Pending,
            task,
            location: LoopLocation::default(),
            rounds: Vec::new(),
            open_findings: Vec::new(),
            digests: None,
            passed_hunks: PassedHunks::default(),
            input_hash: None,
            decision: None,
            attempt: 1,
            usage: Usage::default(),
            counters: BreakerCounters::default(),
            fingerprint_key,
        })
    }

    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub fn phase(&self) -> Phase {
        self.0.phase
    }

    pub fn status(&self) -> &LoopStatus {
        &self.0.status
    }

    pub fn task(&self) -> &LoopTask {
        &self.0.task
    }

    pub fn location(&self) -> &LoopLocation {
        &self.0.location
    }

    pub fn open_findings(&self) -> &[Finding] {
        &self.0.open_findings
    }

    pub fn blocking_findings(&self) -> impl Iterator<Item = &Finding> {
        self.0.open_findings.iter().filter(|finding| finding.blocking)
    }

    /// The number of blocking findings that have no resolution.
    pub fn count_unresolved_findings(&self) -> usize {
        self.blocking_findings().filter(|finding| finding.resolution.is_none()).count()
    }

    pub fn digests(&self) -> Option<&Digests> {
        self.0.digests.as_ref()
    }

    pub fn passed_hunks(&self) -> &PassedHunks {
        &self.0.passed_hunks
    }

    pub fn decision(&self) -> Option<Decision> {
        self.0.decision
    }

    pub fn usage(&self) -> Usage {
        self.0.usage
    }

    pub fn fingerprint_key(&self) -> &str {
        &self.0.fingerprint_key
    }

    pub fn round_count(&self) -> usize {
        self.0.rounds.len()
    }

    pub fn last_result(&self) -> Option<&ReviewResult> {
        self.0.rounds.last().map(|round| &round.result)
    }

    pub fn breaker(&self) -> Option<&Breaker> {
        match &self.0.status {
            LoopStatus::Tripped(breaker) => Some(breaker),
            LoopStatus::Overridden { breaker, .. } => breaker.as_ref(),
            _ => None,
        }
    }

    /// Separates the cached replies of loops and attempts, so that one's disputes do not apply to another.
    pub fn format_cache_namespace(&self) -> String {
        format!("{} {}", self.0.id, self.0.attempt)
    }

    /// Changes with every round and retry. The stop hook's block count restarts when it does.
    pub fn format_progress_key(&self) -> String {
        format!("{} {}", self.format_cache_namespace(), self.round_count())
    }

    /// PASS only if the latest event was a passing round.
    pub fn conclusion(&self) -> Conclusion {
        match &self.0.status {
            LoopStatus::Reviewed(verdict) => (*verdict).into(),
            LoopStatus::Overridden { conclusion, .. } => *conclusion,
            _ if self.blocking_findings().next().is_some() => Conclusion::Fail,
            _ => Conclusion::Inconclusive,
        }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.0.status, LoopStatus::Running)
    }

    /// Whether the loop opens the gate for the content in `digests`.
    pub fn is_cleared(&self) -> bool {
        matches!(self.conclusion(), Conclusion::Pass | Conclusion::Approved | Conclusion::Bypass)
    }

    /// The breaker that only a decision can reset. An outage clears when a provider answers.
    pub fn find_halting_breaker(&self) -> Option<&Breaker> {
        match &self.0.status {
            LoopStatus::Tripped(breaker) if breaker.kind != BreakerKind::ProviderUnavailable => Some(breaker),
            _ => None,
        }
    }

    pub fn set_task(&mut self, task: LoopTask) {
        self.0.task = task;
    }

    pub fn set_location(&mut self, location: LoopLocation) {
        self.0.location = location;
    }

    /// Starts a timed interval at `now`, and discards the one in progress: the user was awaited.
    pub fn restart_timer(&mut self, now: Timestamp) {
        let is_timed = matches!(self.0.status, LoopStatus::Reviewed(Verdict::Fail | Verdict::Inconclusive));
        self.0.counters.timer_started_at = is_timed.then_some(now);
    }

    /// Returns `false` if the timer was not running.
    pub fn stop_timer(&mut self, now: Timestamp) -> bool {
        let was_running = self.0.counters.timer_started_at.is_some();
        self.0.counters.stop_timer(now);
        was_running
    }

    /// Changed work is reviewed even after the timeout, and an unchanged PASS trips nothing.
    pub fn plan_round(&self, input_hash: &str, limits: Limits) -> RoundPlan {
        let is_unchanged = self.0.input_hash.as_deref() == Some(input_hash);
        let replayed_result = self.last_result().filter(|_| is_unchanged);
        let is_unchanged_pass = replayed_result.is_some_and(|result| result.verdict == Verdict::Pass);
        if self.0.phase == Phase::Build && !is_unchanged_pass {
            let counters = &self.0.counters;
            let timeout_breaker = counters.check_timeout(limits).filter(|_| is_unchanged);
            if let Some(breaker) =
                counters.check_round_limit(limits).or(timeout_breaker).or(counters.check_cost(limits))
            {
                return RoundPlan::Halt(breaker);
            }
        }
        match replayed_result {
            Some(result) => {
                let note = format!(
                    "the diff and resolutions are unchanged since round {}; reusing its result",
                    self.round_count()
                );
                RoundPlan::Replay(Box::new(copy_without_usage(result, note)))
            }
            None => RoundPlan::Review {
                cost_budget: limits.max_cost_usd.map(|cap| cap - self.0.counters.cost_usd),
            },
        }
    }

    pub fn begin_round(&mut self) {
        self.0.status = LoopStatus::Running;
        self.0.decision = None;
    }

    /// Records a round, and returns its result with the loop's fields.
    pub fn finish_round(&mut self, output: RoundOutput, limits: Limits) -> ReviewResult {
        let mut result = output.result;
        let fields = &mut self.0;
        fields.updated_at = output.finished_at;
        fields.decision = None;
        fields.usage += result.usage;
        fields.counters.cost_usd += result.usage.cost_usd.unwrap_or(0.0);

        // An outage is not caused by the author, so it is not counted as a round.
        let is_outage = output.completeness == Completeness::ProviderUnavailable;
        if is_outage && (result.verdict != Verdict::Fail || result.has_no_usable_reply()) {
            fields.status = match fields.phase {
                Phase::Build => LoopStatus::Tripped(breakers::build_unavailable_breaker()),
                Phase::Plan => LoopStatus::Pending,
            };
            result.verdict = Verdict::Inconclusive;
            return self.add_loop_fields(result, self.round_count());
        }
        fields.counters.round_count += u32::from(!is_outage);
        fields.counters.elapsed_seconds += result.seconds;
        if result.verdict == Verdict::Pass {
            fields.counters =
                BreakerCounters { cost_usd: fields.counters.cost_usd, ..BreakerCounters::default() };
        }
        let breaker = if fields.phase == Phase::Plan || result.verdict == Verdict::Pass {
            None
        } else if output.completeness == Completeness::CostCapReached {
            Some(fields.counters.build_cost_breaker())
        } else {
            breakers::check_stale_findings(&result, limits).or(fields.counters.check_timeout(limits))
        };
        fields.status = breaker.map_or(LoopStatus::Reviewed(result.verdict), LoopStatus::Tripped);
        fields.open_findings.clone_from(&result.findings);
        fields.digests = Some(output.digests);
        fields.input_hash = (output.completeness == Completeness::Complete).then_some(output.input_hash);
        if let Some(passed_hunks) = output.passed_hunks {
            fields.passed_hunks = passed_hunks;
        }
        let result = self.add_loop_fields(result, self.round_count() + 1);
        self.0.rounds.push(Round { result: result.clone(), resolutions: BTreeMap::new() });
        result
    }

    pub fn trip_breaker(&mut self, breaker: Breaker) {
        self.0.status = LoopStatus::Tripped(breaker);
    }

    /// The last result with the breaker that prevents another round. It is never a PASS.
    pub fn build_breaker_result(&self) -> ReviewResult {
        let last_result = self.last_result().cloned().unwrap_or_default();
        let mut result = copy_without_usage(&last_result, "no new round was run".into());
        result.version = crate::review::RESULT_FORMAT_VERSION;
        if result.verdict == Verdict::Pass {
            result.verdict = Verdict::Inconclusive;
        }
        self.add_loop_fields(result, self.round_count())
    }

    fn add_loop_fields(&self, result: ReviewResult, round_number: usize) -> ReviewResult {
        ReviewResult {
            round: round_number.try_into().ok(),
            feature: Some(self.0.task.feature.id.clone()),
            phase: Some(self.0.phase),
            breaker: self.breaker().cloned(),
            loop_usage: Some(self.0.usage),
            artifact: Some(self.format_artifact_path()),
            ..result
        }
    }

    /// Returns `false` if no open finding has the id `finding_id`. Its `f-` prefix is optional.
    pub fn resolve_finding(&mut self, finding_id: &str, resolution: Resolution) -> bool {
        let has_id = |finding: &&mut Finding| finding.id.trim_prefix("f-") == finding_id.trim_prefix("f-");
        let Some(finding) = self.0.open_findings.iter_mut().find(has_id) else { return false };
        if let Some(round) = self.0.rounds.last_mut() {
            round.resolutions.insert(finding.id.clone(), resolution.clone());
        }
        finding.resolution = Some(resolution);
        true
    }

    /// `digests` is the content that the user decided on. A retry ignores it.
    pub fn apply_decision(&mut self, decision: Decision, digests: Option<Digests>, reason: Option<String>) {
        self.0.counters = BreakerCounters::default();
        self.0.decision = Some(decision);
        self.0.input_hash = None;
        match decision {
            Decision::Approve => {
                self.apply_override(Conclusion::Approved, digests, reason);
                self.0.open_findings.clear();
            }
            Decision::Reject => self.apply_override(Conclusion::Rejected, digests, reason),
            Decision::Retry => {
                self.0.attempt += 1;
                for finding in &mut self.0.open_findings {
                    finding.times_raised = 0;
                }
                if !matches!(self.0.status, LoopStatus::Reviewed(_)) {
                    self.0.status = LoopStatus::Pending;
                }
            }
        }
    }

    pub fn bypass_review(&mut self, digests: Option<Digests>) {
        self.apply_override(Conclusion::Bypass, digests, None);
    }

    fn apply_override(&mut self, conclusion: Conclusion, digests: Option<Digests>, reason: Option<String>) {
        self.0.status = LoopStatus::Overridden { conclusion, reason, breaker: self.breaker().cloned() };
        self.0.digests = digests;
        self.0.input_hash = None;
    }

    pub fn format_artifact_path(&self) -> String {
        self.0.task.feature.format_artifact_path(self.0.phase)
    }

    pub fn build_report(&self, is_open: bool) -> LoopReport {
        let decision_reason = match &self.0.status {
            LoopStatus::Overridden { reason, .. } => reason.clone(),
            _ => None,
        };
        LoopReport {
            id: self.0.id.clone(),
            started_at: self.0.started_at,
            updated_at: self.0.updated_at,
            feature: self.0.task.feature.id.clone(),
            phase: self.0.phase,
            branch: self.0.location.branch.clone().unwrap_or_else(|| "HEAD".into()),
            worktree: Some(self.0.location.worktree_root.clone()),
            is_open,
            conclusion: self.conclusion(),
            rounds: self.0.rounds.clone(),
            breaker: self.breaker().cloned(),
            usage: self.0.usage,
            decision_reason,
        }
    }

    /// What the artifact and `loop-summary.json` are written from.
    pub fn build_record(&self, now: Timestamp) -> LoopRecord {
        LoopRecord {
            report: self.build_report(!self.is_cleared()),
            path: self.format_artifact_path(),
            subject: self.0.task.subject.clone(),
            subject_model: self.0.task.subject_model.clone(),
            attempt: self.0.attempt,
            digests: self.0.digests.clone().unwrap_or_default(),
            written_at: now,
        }
    }
}

/// 128 random bits in hex.
pub fn generate_fingerprint_key() -> String {
    use std::hash::{BuildHasher, RandomState};
    // `RandomState` is seeded by the operating system.
    format!("{:016x}{:016x}", RandomState::new().hash_one(0), RandomState::new().hash_one(1))
}

fn copy_without_usage(result: &ReviewResult, note: String) -> ReviewResult {
    ReviewResult { notes: vec![note], usage: Usage::default(), seconds: 0.0, ..result.clone() }
}

#[cfg(test)]
pub mod tests;

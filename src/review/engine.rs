//! `Review`: the entry point that prepares a change and runs its reviewers.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use super::cache::ReplyCache;
use super::conversation::CostBudget;
use super::dry_run::{self, DryRunReport};
use super::executor::{AbortReason, Executor};
use super::finding::Finding;
use super::input::ReviewInput;
use super::intent::IntentKind;
use super::panel::{MemberResult, run_panel};
use super::progress::ProgressCallback;
use super::request::{Completeness, ReviewOutput, ReviewRequest};
use super::result::{RESULT_FORMAT_VERSION, ReviewResult};
use super::secret_findings::CommitRange;
use super::tools::ToolRunner;
use super::verdict::compute_result;
use crate::changeset::{Changeset, Digests, RepoReader};
use crate::config::policy::Policy;
use crate::context::Context;
use crate::platform::parallel;
use crate::secrets::Redactor;
use crate::text::{self, Hasher};

/// A change that is ready to be sent to its reviewers.
pub struct Review<'a> {
    context: &'a Context,
    /// Where replies are cached. It is the context's cache directory, except in a probe.
    pub(super) reply_cache_directory: &'a Path,
    request: ReviewRequest,
    input: ReviewInput,
}

impl<'a> Review<'a> {
    /// Reads and redacts the change. It contacts no provider.
    pub fn prepare(context: &'a Context, mut request: ReviewRequest) -> Result<Self> {
        let input = ReviewInput::collect(&mut request)?;
        tracing::debug!(
            sent = input.files.len(),
            skipped = input.skipped_files.len(),
            "collected the changed files"
        );
        Ok(Self { context, reply_cache_directory: &context.directories.cache, request, input })
    }

    pub fn changeset(&self) -> &Changeset {
        &self.request.changeset
    }

    pub fn policy(&self) -> &Policy {
        self.request.changeset.policy_or_default()
    }

    /// What a PASS is bound to.
    pub fn digests(&self) -> &Digests {
        &self.input.digests
    }

    /// Also redacts the values in the changed credential files.
    pub fn redactor(&self) -> &Redactor {
        &self.request.redactor
    }

    /// Hashes what decides whether a submit is new: the change, its base, the request, the reviewers and
    /// the resolutions in `open_findings`. Commit messages and dismissals are left out, so that neither
    /// a commit nor the previous round's own result is a reason for a new review.
    pub fn compute_input_hash(&self, open_findings: &[Finding]) -> String {
        let input = &self.input;
        let mut hasher = Hasher::default();
        hasher.update(&input.instructions.system_prompt).update(input.focus.to_string());
        hasher.update(self.request.changeset.base.commit.as_str()).update(&input.change_hash);
        hasher.update([input.blocking_rule.priority as u8, input.blocking_rule.min_confidence]);
        hasher.update(input.file_list.join("\n"));
        for document in input.intent.iter().filter(|document| document.kind != IntentKind::CommitMessages) {
            hasher.update(&*document.format_title()).update(&document.text);
        }
        for finding in open_findings.iter().filter(|finding| finding.resolution.is_some()) {
            finding.hash_resolution(&mut hasher);
        }
        for provider in &self.request.panel.members {
            hasher.update(&provider.name).update(provider.compute_fingerprint());
        }
        hasher.finish()
    }

    pub fn plan_dry_run(&self) -> DryRunReport {
        let reader = RepoReader::new(&self.request.changeset, &self.request.redactor);
        dry_run::build_report(&self.build_executor(&reader, None, &|_| {}))
    }

    /// Runs the reviewers. No conversation starts after `cost_budget` dollars are spent.
    pub fn execute(&self, cost_budget: Option<f64>, progress: ProgressCallback) -> Result<ReviewOutput> {
        let start_time = Instant::now();
        let ReviewRequest { changeset, redactor, subject_model, .. } = &self.request;
        let reader = RepoReader::new(changeset, redactor);
        let executor = self.build_executor(&reader, cost_budget, progress);
        let (committed_secrets, members) = parallel::join(
            || self.find_committed_secrets(),
            || if self.input.files.is_empty() { Vec::new() } else { run_panel(self.context, &executor) },
        );
        let mut result = ReviewResult {
            version: RESULT_FORMAT_VERSION,
            base: changeset.base.label.clone(),
            base_reason: changeset.base.reason.clone(),
            subject_model: subject_model.clone(),
            notes: self.input.list_notes(&self.request),
            findings: [self.input.secret_findings.clone(), committed_secrets].concat(),
            ..ReviewResult::default()
        };
        let edited_paths = changeset.find_edited_since_capture()?;
        if !edited_paths.is_empty() {
            result.inconclusive_reasons.push(format!(
                "{} changed during the review; review again once the edits are finished",
                text::format_truncated_list(&edited_paths)
            ));
        }
        let new_dismissals = compute_result(&mut result, &members, &self.input, &reader);
        for reason in &mut result.inconclusive_reasons {
            *reason = redactor.redact(reason);
        }
        if cost_budget.is_some() && result.usage.cost_usd.is_none() {
            result.notes.push(
                "the cost cap cannot hold while the cost is unknown: give the provider its prices".into(),
            );
        }
        result.seconds = (start_time.elapsed().as_secs_f64() * 1000.0).round() / 1000.0;
        let completeness = classify_completeness(&members, &edited_paths);
        tracing::debug!(verdict = %result.verdict, ?completeness, "finished the review");
        Ok(ReviewOutput {
            result,
            completeness,
            passed_hunks: self.input.hunks.clone(),
            new_dismissals,
            expired_dismissal_ids: self.input.expired_dismissal_ids.clone(),
        })
    }

    fn build_executor<'b>(
        &'b self,
        reader: &'b RepoReader<'b>,
        cost_budget: Option<f64>,
        progress: ProgressCallback<'b>,
    ) -> Executor<'b> {
        let request = &self.request;
        Executor {
            request,
            input: &self.input,
            tools: ToolRunner { reader, redactor: &request.redactor, dismissals: &request.dismissals },
            cache: ReplyCache { directory: self.reply_cache_directory },
            budget: CostBudget::new(cost_budget),
            progress,
        }
    }

    /// The secrets that remain only in the change's commits. They never block, so a failure is only logged.
    fn find_committed_secrets(&self) -> Vec<Finding> {
        let ReviewRequest { changeset, redactor, .. } = &self.request;
        let head = changeset.captured.head();
        if head == changeset.base.commit {
            return Vec::new();
        }
        let range = CommitRange { repository: changeset.repository(), base: changeset.base.commit, head };
        self.input
            .build_secret_check(&self.request)
            .find_secrets_in_commits(&range, &changeset.entries, &self.input.secret_matches, redactor)
            .inspect_err(|error| tracing::debug!(%error, "cannot search the commits for secrets"))
            .unwrap_or_default()
    }
}

fn classify_completeness(members: &[MemberResult], edited_paths: &[String]) -> Completeness {
    let incomplete_runs =
        members.iter().map(|member| &member.run).filter(|run| !run.pending_tasks.is_empty());
    let abort_reasons: Vec<Option<&AbortReason>> =
        incomplete_runs.map(|run| run.abort_reason.as_ref()).collect();
    if abort_reasons.contains(&Some(&AbortReason::CostCapReached)) {
        Completeness::CostCapReached
    } else if abort_reasons.iter().any(|reason| matches!(reason, Some(AbortReason::ContextTooSmall(_)))) {
        Completeness::ContextTooSmall
    } else if !abort_reasons.is_empty() {
        Completeness::ProviderUnavailable
    } else if edited_paths.is_empty() {
        Completeness::Complete
    } else {
        Completeness::EditedDuringReview
    }
}

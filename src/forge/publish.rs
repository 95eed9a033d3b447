//! Brings a pull request's comments up to date with a result.

use std::collections::HashSet;

use super::api::{Forge, ForgeResult, NewThread, Thread, ThreadStatus};
use super::client::{MAX_ATTEMPTS, RETRY_BASE_DELAY};
use super::comment::{SummaryEntry, render_inline_comment, render_summary};
use super::error::ForgeError;
use super::history::CommentHistory;
use super::marker::FindingRecord;
use super::reconcile::{ReviewedCommit, reconcile_findings};
use crate::http::compute_backoff;
use crate::review::ReviewResult;

/// Further findings are listed in the summary. GitHub allows 500 new comments an hour.
const MAX_NEW_THREADS: usize = 100;

#[derive(Debug, Default)]
pub struct PublishReport {
    pub created_count: usize,
    pub closed_count: usize,
    /// The first failure to write an inline comment. The summary has the findings nevertheless.
    pub inline_error: Option<ForgeError>,
}

struct PendingThread {
    finding_id: String,
    thread: NewThread,
}

/// Returns an error if the summary could not be written.
pub fn publish_result(
    forge: &dyn Forge,
    result: &ReviewResult,
    commit: &ReviewedCommit,
) -> ForgeResult<PublishReport> {
    // Both are fetched again: a review takes long enough for a push or another run to intervene.
    forge.fetch_pull_request()?.require_head(commit.id)?;
    let history = CommentHistory::fetch(forge)?;
    delete_duplicates(forge, &history);

    let mut report = PublishReport::default();
    let mut entries = Vec::new();
    for planned in reconcile_findings(&history.findings, result, commit) {
        let thread = planned.posted.and_then(|posted| posted.thread.as_ref());
        let was_open = planned.posted.is_none_or(|posted| posted.record.is_open());
        if was_open && !planned.record.is_open() {
            report.closed_count += 1;
        }
        if let Some(thread) = thread
            && report.inline_error.is_none()
        {
            let status = (was_open != planned.record.is_open()).then(|| get_thread_status(&planned.record));
            report.inline_error = update_thread(forge, thread, &planned.record, status).err();
        }
        entries.push(SummaryEntry { record: planned.record, has_thread: thread.is_some() });
    }

    // The first entries are the findings of `result`, in its order.
    let mut new_records = Vec::new();
    for (entry, finding) in entries.iter().zip(&result.findings) {
        // A finding that an incomplete review carried over has no source, and its line may be stale.
        let is_located = finding.verified && !finding.source.is_empty();
        if !entry.has_thread && is_located && !finding.is_uncertain {
            new_records.push(&entry.record);
        }
    }
    let mut created_ids = HashSet::new();
    if let Err(error) = create_threads(forge, commit.id, &new_records, &mut created_ids) {
        report.inline_error.get_or_insert(error);
    }
    for entry in &mut entries {
        entry.has_thread |= created_ids.contains(&entry.record.finding.id);
    }
    report.created_count = created_ids.len();

    write_summary(forge, history, &render_summary(result, commit.id, &entries))?;
    Ok(report)
}

fn delete_duplicates(forge: &dyn Forge, history: &CommentHistory) {
    let thread_results = history.duplicate_threads.iter().map(|thread| forge.delete_thread(thread));
    let summary_results = history.duplicate_summaries.iter().map(|summary| forge.delete_comment(summary));
    for error in thread_results.chain(summary_results).filter_map(Result::err) {
        tracing::debug!(%error, "could not delete a duplicate comment");
    }
}

fn get_thread_status(record: &FindingRecord) -> ThreadStatus {
    if record.is_open() { ThreadStatus::Unresolved } else { ThreadStatus::Resolved }
}

/// `new_status` is `None` unless the finding closed or reopened, so a status set by a user is preserved.
fn update_thread(
    forge: &dyn Forge,
    thread: &Thread,
    record: &FindingRecord,
    new_status: Option<ThreadStatus>,
) -> ForgeResult<()> {
    // On GitHub this needs `contents: write`, which a job need not grant: the edited comment shows the same status.
    if let Some(status) = new_status
        && let Err(error) = forge.set_thread_status(thread, status)
    {
        tracing::debug!(%error, "could not change the thread's status");
    }
    let body = render_inline_comment(record);
    if thread.first_comment.body == body { Ok(()) } else { forge.update_thread(thread, &body) }
}

/// Adds the id of each finding whose thread was created to `created_ids`, also when it returns an error.
fn create_threads(
    forge: &dyn Forge,
    commit: &str,
    records: &[&FindingRecord],
    created_ids: &mut HashSet<String>,
) -> ForgeResult<()> {
    let mut pending_threads = plan_threads(forge, commit, records)?;
    let mut batch_size = forge.max_batch_size();
    let mut attempt = 1;
    while !pending_threads.is_empty() {
        let batch_length = batch_size.min(pending_threads.len());
        let batch: Vec<&NewThread> =
            pending_threads[..batch_length].iter().map(|item| &item.thread).collect();
        let error = match forge.create_threads(commit, &batch) {
            Ok(()) => {
                created_ids.extend(pending_threads.drain(..batch_length).map(|item| item.finding_id));
                continue;
            }
            Err(error) => error,
        };
        tracing::debug!(%error, batch_length, "could not create inline comments");
        let is_rejected = matches!(error, ForgeError::Rejected { .. });
        if !is_rejected {
            wait_before_retry(error, attempt)?;
            attempt += 1;
        }
        // The forge may have saved the request, even one that it rejected.
        let history = CommentHistory::fetch(forge)?;
        let saved_threads = pending_threads.extract_if(.., |item| history.has_thread(&item.finding_id));
        let saved_ids: Vec<String> = saved_threads.map(|item| item.finding_id).collect();
        if !saved_ids.is_empty() {
            attempt = 1;
        } else if is_rejected && batch_length == 1 {
            pending_threads.remove(0);
        } else if is_rejected {
            // One invalid line fails a whole review, and the error does not identify it.
            batch_size = 1;
        }
        created_ids.extend(saved_ids);
    }
    Ok(())
}

/// Selects the records whose line is in the forge's diff.
fn plan_threads(
    forge: &dyn Forge,
    commit: &str,
    records: &[&FindingRecord],
) -> ForgeResult<Vec<PendingThread>> {
    if records.is_empty() {
        return Ok(Vec::new());
    }
    let diff = forge.fetch_diff(commit)?;
    let plan_thread = |record: &FindingRecord| {
        let position = diff.find_position(&record.finding.file, record.finding.line?)?;
        let thread = NewThread { position, body: render_inline_comment(record) };
        Some(PendingThread { finding_id: record.finding.id.clone(), thread })
    };
    Ok(records.iter().copied().filter_map(plan_thread).take(MAX_NEW_THREADS).collect())
}

fn write_summary(forge: &dyn Forge, mut history: CommentHistory, body: &str) -> ForgeResult<()> {
    let mut attempt = 1;
    loop {
        match &history.summary {
            Some(summary) if summary.body == body => return Ok(()),
            Some(summary) => return forge.update_comment(summary, body),
            None => {}
        }
        let Err(error) = forge.create_comment(body) else { return Ok(()) };
        wait_before_retry(error, attempt)?;
        attempt += 1;
        history = CommentHistory::fetch(forge)?;
    }
}

/// Returns `error` if the POST that caused it must not be retried. The delay also gives the forge
/// time to list a comment that it saved.
fn wait_before_retry(error: ForgeError, attempt: u32) -> ForgeResult<()> {
    if attempt >= MAX_ATTEMPTS || !matches!(error, ForgeError::Unavailable { .. }) {
        return Err(error);
    }
    std::thread::sleep(compute_backoff(RETRY_BASE_DELAY, attempt));
    Ok(())
}

//! What earlier runs posted on a pull request, and the users' replies.

use clap::ValueEnum;

use super::api::{Comment, Conversation, Forge, ForgeResult, Thread};
use super::marker::{self, FindingRecord, FindingState};
use crate::review::{Disposition, Finding, Resolution, is_secret_finding};
use crate::text::{to_single_line, truncate};

const MAX_REPLY_COUNT: usize = 10;
const MAX_REPLY_BYTES: usize = 1500;

/// A finding that an earlier run posted.
pub(super) struct PostedFinding {
    pub record: FindingRecord,
    /// `None` if it is only in the summary.
    pub thread: Option<Thread>,
}

#[derive(Default)]
pub struct CommentHistory {
    pub(super) findings: Vec<PostedFinding>,
    pub(super) summary: Option<Comment>,
    /// Copies left by concurrent runs, or by a request that the forge saved after cct had retried it.
    pub(super) duplicate_threads: Vec<Thread>,
    pub(super) duplicate_summaries: Vec<Comment>,
    /// General comments other than the summary.
    general_comments: Vec<Comment>,
}

impl CommentHistory {
    pub fn fetch(forge: &dyn Forge) -> ForgeResult<Self> {
        Ok(Self::new(forge.fetch_conversation()?))
    }

    /// Anyone can type a marker, so only the token's own comments are decoded.
    pub(super) fn new(conversation: Conversation) -> Self {
        let mut history = Self::default();
        for thread in conversation.threads {
            if thread.first_comment.is_own
                && let Some(record) = marker::decode_finding(&thread.first_comment.body)
            {
                history.add_thread(thread, record);
            }
        }
        for comment in conversation.general_comments {
            match marker::decode_summary(&comment.body).filter(|_| comment.is_own) {
                Some(_) if history.summary.is_some() => history.duplicate_summaries.push(comment),
                Some(records) => history.add_summary(comment, records),
                None => history.general_comments.push(comment),
            }
        }
        history
    }

    pub(super) fn has_thread(&self, finding_id: &str) -> bool {
        self.findings.iter().any(|posted| posted.thread.is_some() && posted.record.finding.id == finding_id)
    }

    /// The findings that the reviewer must see again, with users' replies as their resolutions.
    pub fn collect_prior_findings(&self) -> Vec<Finding> {
        let mut prior_findings = Vec::new();
        for posted in &self.findings {
            let mut finding = posted.record.finding.clone();
            finding.resolution = build_resolution(&finding, &self.collect_replies(posted));
            match posted.record.state {
                FindingState::Open => prior_findings.push(finding),
                // Without the accepted resolution, the reviewer would report the finding again.
                FindingState::Withdrawn { .. } if finding.resolution.is_some() => {
                    prior_findings.push(Finding { blocking: false, ..finding });
                }
                FindingState::Withdrawn { .. } | FindingState::Fixed { .. } => {}
            }
        }
        prior_findings
    }

    fn add_thread(&mut self, thread: Thread, mut record: FindingRecord) {
        if self.has_thread(&record.finding.id) && thread.replies.is_empty() {
            self.duplicate_threads.push(thread);
            return;
        }
        record.finding.line = thread.line;
        self.findings.push(PostedFinding { record, thread: Some(thread) });
    }

    fn add_summary(&mut self, comment: Comment, records: Vec<FindingRecord>) {
        self.summary = Some(comment);
        for record in records {
            if !self.has_thread(&record.finding.id) {
                self.findings.push(PostedFinding { record, thread: None });
            }
        }
    }

    /// The replies in the finding's thread, and the general comments that contain its id.
    fn collect_replies<'a>(&'a self, posted: &'a PostedFinding) -> Vec<Reply<'a>> {
        let finding_id = &posted.record.finding.id;
        let mut replies = Vec::new();
        for comment in self.general_comments.iter().filter(|comment| comment.is_from_participant) {
            if comment.body.contains(finding_id) {
                replies.push(Reply::new(comment));
            }
        }
        replies.retain(|reply| reply.text.contains(finding_id));
        if let Some(thread) = &posted.thread {
            replies.extend(thread.replies.iter().filter(|reply| reply.is_from_participant).map(Reply::new));
        }
        replies.retain(|reply| !reply.text.is_empty());
        replies.split_off(replies.len().saturating_sub(MAX_REPLY_COUNT))
    }
}

struct Reply<'a> {
    author: &'a str,
    /// One line, without what the comment quotes.
    text: String,
}

impl<'a> Reply<'a> {
    fn new(comment: &'a Comment) -> Self {
        let own_lines: Vec<&str> =
            comment.body.lines().filter(|line| !line.trim_start().starts_with('>')).collect();
        Self { author: &comment.author, text: to_single_line(&own_lines.join(" ")) }
    }

    /// Reads a disposition from the first word, or from the word after a leading `finding_id`.
    fn parse_disposition(&self, finding_id: &str) -> Option<Disposition> {
        let mut words =
            self.text.split(' ').map(|word| word.trim_matches(|edge: char| !edge.is_alphanumeric()));
        let keyword = words.find(|word| !word.is_empty() && *word != finding_id)?;
        Disposition::from_str(keyword, true).ok()
    }
}

fn build_resolution(finding: &Finding, replies: &[Reply]) -> Option<Resolution> {
    if replies.is_empty() {
        return None;
    }
    let stated_disposition = replies.iter().rev().find_map(|reply| reply.parse_disposition(&finding.id));
    // No model judges a dispute of a leaked secret, so "thanks, I will rotate it" must not count as one.
    if stated_disposition.is_none() && is_secret_finding(finding) {
        return None;
    }
    let mut lines = Vec::new();
    for reply in replies {
        lines.push(format!("{} (reply by {})", truncate(&reply.text, MAX_REPLY_BYTES), reply.author));
    }
    Some(Resolution {
        disposition: stated_disposition.unwrap_or(Disposition::Disputed),
        detail: lines.join("\n"),
    })
}

//! The gate's message for each status: the cause and the one next step.

use super::gate::GateStatus;
use super::state::{Decision, ReviewLoop};
use crate::context::Host;
use crate::review::BreakerKind;
use crate::text::{format_truncated_list, pluralize, to_single_line, truncate};

const MAX_LISTED_FINDINGS: usize = 5;
const MAX_TITLE_BYTES: usize = 100;

/// The command by which the user gives a decision: in `host` if its hook can verify that the user typed
/// it, else in a terminal.
pub fn format_decide_command(host: Option<Host>, arguments: &str) -> String {
    match host.filter(|host| host.has_typed_decisions) {
        Some(host) => format!("`{} {arguments}`", host.format_command("review-decide")),
        None => format!("`cct review decide {arguments}`"),
    }
}

pub fn describe_decision(decision: Decision) -> &'static str {
    match decision {
        Decision::Approve => {
            "APPROVED: the gate is open for the work as it is now, and the artifact records the approval. \
             Next: `cct phase complete`."
        }
        Decision::Reject => {
            "REJECTED: this work must not be merged. The session may end; `retry` reopens the review."
        }
        Decision::Retry => {
            "RETRY: the breakers are reset. Next: fix the open findings, then run `cct review submit`."
        }
    }
}

/// One line for each of the first blocking findings, each preceded by a line feed.
pub fn format_blocking_findings(review_loop: Option<&ReviewLoop>) -> String {
    let findings: Vec<_> = review_loop.into_iter().flat_map(ReviewLoop::blocking_findings).collect();
    let mut lines = String::new();
    for finding in findings.iter().take(MAX_LISTED_FINDINGS) {
        let problem = to_single_line(&finding.problem);
        let title = truncate(&problem, MAX_TITLE_BYTES);
        lines.push_str(&format!("\n  {} {}: {title}", finding.priority, finding.format_location()));
    }
    if findings.len() > MAX_LISTED_FINDINGS {
        lines.push_str(&format!("\n  and {} more", findings.len() - MAX_LISTED_FINDINGS));
    }
    lines
}

impl GateStatus {
    pub fn describe_cause(&self) -> String {
        match self {
            Self::Unreviewed(paths) if paths.is_empty() => "there is no change to review".into(),
            Self::Unreviewed(paths) => {
                format!("no review has been started for {}", format_truncated_list(paths))
            }
            Self::PlanReviewed => {
                "the plan has had its advisory review, and only its documents have changed".into()
            }
            Self::Completed => "the last phase is complete, and nothing has changed since".into(),
            Self::Running => "a review round is still running".into(),
            Self::Interrupted => "the last review round was interrupted".into(),
            Self::Unreadable(reason) => to_single_line(reason),
            Self::Failed { blocking_count, .. } => {
                format!("the review failed, with {} open", pluralize(*blocking_count, "blocking finding"))
            }
            Self::Inconclusive { .. } => "the last review round was inconclusive".into(),
            Self::Edited(paths) => {
                format!(
                    "the work has changed since it passed or was approved: {}",
                    format_truncated_list(paths)
                )
            }
            Self::Tripped(breaker) => format!("a breaker stopped the review: {}", breaker.reason),
            Self::NoChange => "nothing is left of the change that was under review".into(),
            Self::Rejected => "a person rejected this work".into(),
            Self::Passed => "this exact change has passed review".into(),
            Self::Approved => "a person approved this exact change".into(),
        }
    }

    /// `host` is where the user can type a decision.
    pub fn describe_next_step(&self, host: Option<Host>) -> String {
        let format_command = |arguments| format_decide_command(host, arguments);
        match self {
            Self::Unreviewed(paths) if paths.is_empty() => "edit a file, then run `cct review submit`".into(),
            Self::Failed { unresolved_count: 0, .. }
            | Self::Unreviewed(_)
            | Self::Interrupted
            | Self::Unreadable(_)
            | Self::Edited(_) => "run `cct review submit`".into(),
            Self::Running => "wait for it to end, then run `cct review status`".into(),
            Self::Failed { .. } => {
                "fix each finding (`cct review show`) or answer it (`cct review resolve`), \
                                    then run `cct review submit`"
                    .into()
            }
            Self::Inconclusive { has_reviewer_response: false } => format!(
                "no changed file has reviewable text; ask the person to inspect the change and type {}",
                format_command("approve")
            ),
            Self::Inconclusive { .. } => format!(
                "remove the cause (`cct review show`) with an edit or with `--request`, then run \
                 `cct review submit`; or a person decides, with {}",
                format_command("retry|approve")
            ),
            Self::Tripped(breaker) if breaker.kind == BreakerKind::ProviderUnavailable => format!(
                "run `cct provider health`, and submit again once a reviewer is up; or a person decides, with {}",
                format_command("approve|reject|retry")
            ),
            Self::Tripped(_) => format!("a person decides, with {}", format_command("approve|reject|retry")),
            Self::Rejected => format!("a person can reopen the review with {}", format_command("retry")),
            Self::Passed | Self::Approved => "run `cct phase complete`".into(),
            Self::PlanReviewed | Self::Completed | Self::NoChange => {
                "continue with the work, and run `cct review submit` when the next phase ends".into()
            }
        }
    }
}

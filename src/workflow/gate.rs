//! The gate: a pure function from a loop and a change to a status.

use super::state::{LoopStatus, ReviewLoop};
use crate::artifact::Conclusion;
use crate::review::{Breaker, Verdict};

/// The `Display` form is the public `state` of `cct review status`.
#[derive(Debug, Clone, strum::Display)]
pub enum GateStatus {
    /// No loop is open. These paths are unreviewed; there may be none.
    #[strum(to_string = "NOT REVIEWED")]
    Unreviewed(Vec<String>),
    /// A plan has had its advisory round, and only its documents have changed.
    #[strum(to_string = "PLAN REVIEWED")]
    PlanReviewed,
    #[strum(to_string = "COMPLETED")]
    Completed,
    #[strum(to_string = "RUNNING")]
    Running,
    #[strum(to_string = "INTERRUPTED")]
    Interrupted,
    /// The state cannot be read or the change cannot be captured, for this reason.
    #[strum(to_string = "UNREADABLE")]
    Unreadable(String),
    #[strum(to_string = "FAIL")]
    Failed { blocking_count: usize, unresolved_count: usize },
    /// `has_reviewer_response` is false if there was nothing to send to a reviewer.
    #[strum(to_string = "INCONCLUSIVE")]
    Inconclusive { has_reviewer_response: bool },
    #[strum(to_string = "EDITED")]
    Edited(Vec<String>),
    /// The open loop's work is not checked out. Its findings apply again if it is restored.
    #[strum(to_string = "NO CHANGE")]
    NoChange,
    #[strum(to_string = "BREAKER")]
    Tripped(Breaker),
    #[strum(to_string = "REJECTED")]
    Rejected,
    #[strum(to_string = "PASS")]
    Passed,
    #[strum(to_string = "APPROVED")]
    Approved,
}

impl GateStatus {
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Passed | Self::Approved | Self::PlanReviewed | Self::Completed)
    }

    /// Whether the agent that submitted must act on this status before it stops.
    pub fn is_stop_blocked(&self) -> bool {
        matches!(
            self,
            Self::Running
                | Self::Interrupted
                | Self::Unreadable(_)
                | Self::Failed { .. }
                | Self::Inconclusive { .. }
                | Self::Edited(_)
        )
    }
}

/// What the gate needs to know about the current change.
#[derive(Debug, Clone, Default)]
pub struct ChangeSummary {
    pub is_empty: bool,
    /// The paths that differ from what the open loop cleared, or else from the completed phases.
    pub uncovered_paths: Vec<String>,
    /// Whether every uncovered path is a planning document.
    pub is_plan_only: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct GateInputs<'a> {
    pub is_round_running: bool,
    /// Why the stored state cannot be read.
    pub state_error: Option<&'a str>,
    pub build_loop: Option<&'a ReviewLoop>,
    pub has_reviewed_plan: bool,
    pub has_completed_phase: bool,
    /// The error describes why the change cannot be captured.
    pub change: Result<&'a ChangeSummary, &'a str>,
}

pub fn evaluate_gate(inputs: &GateInputs) -> GateStatus {
    if inputs.is_round_running {
        return GateStatus::Running;
    }
    if let Some(reason) = inputs.state_error {
        return GateStatus::Unreadable(reason.to_owned());
    }
    if let Some(review_loop) = inputs.build_loop {
        return evaluate_loop(review_loop, inputs.change);
    }
    match inputs.change {
        Err(reason) => GateStatus::Unreadable(reason.to_owned()),
        Ok(change)
            if change.uncovered_paths.is_empty() && (inputs.has_completed_phase || !change.is_empty) =>
        {
            GateStatus::Completed
        }
        Ok(change) if inputs.has_reviewed_plan && change.is_plan_only => GateStatus::PlanReviewed,
        Ok(change) => GateStatus::Unreviewed(change.uncovered_paths.clone()),
    }
}

fn evaluate_loop(review_loop: &ReviewLoop, change: Result<&ChangeSummary, &str>) -> GateStatus {
    let status = match (review_loop.status(), review_loop.conclusion()) {
        (LoopStatus::Running, _) => return GateStatus::Interrupted,
        (LoopStatus::Tripped(breaker), _) => return GateStatus::Tripped(breaker.clone()),
        (_, Conclusion::Rejected) => return GateStatus::Rejected,
        (_, Conclusion::Approved | Conclusion::Bypass) => GateStatus::Approved,
        (_, Conclusion::Pass) => GateStatus::Passed,
        (_, Conclusion::Fail) => GateStatus::Failed {
            blocking_count: review_loop.blocking_findings().count(),
            unresolved_count: review_loop.count_unresolved_findings(),
        },
        (status, Conclusion::Inconclusive) => {
            let was_reviewed = matches!(status, LoopStatus::Reviewed(Verdict::Inconclusive));
            let has_no_reviewer = review_loop.last_result().is_some_and(|result| result.reviewers.is_empty());
            GateStatus::Inconclusive { has_reviewer_response: !(was_reviewed && has_no_reviewer) }
        }
    };
    match change {
        // An approval of a change that could not be captured holds for as long as that is so.
        Err(_) if status.is_open() && review_loop.digests().is_none() => status,
        Err(reason) => GateStatus::Unreadable(reason.to_owned()),
        Ok(change) if status.is_open() && change.uncovered_paths.is_empty() => status,
        Ok(change) if change.is_empty => GateStatus::NoChange,
        Ok(change) if status.is_open() => GateStatus::Edited(change.uncovered_paths.clone()),
        Ok(_) => status,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changeset::Digests;
    use crate::workflow::state::Decision;
    use crate::workflow::state::tests::build_reviewed_loop;

    fn build_change(description: &str) -> Option<ChangeSummary> {
        let uncovered_paths = vec!["a.py".to_owned()];
        Some(match description {
            "empty" => ChangeSummary { is_empty: true, is_plan_only: true, ..ChangeSummary::default() },
            "covered" => ChangeSummary::default(),
            "edited" => ChangeSummary { uncovered_paths, ..ChangeSummary::default() },
            "plan" => ChangeSummary { uncovered_paths, is_plan_only: true, is_empty: false },
            _ => return None,
        })
    }

    fn build_inputs<'a>(
        build_loop: Option<&'a ReviewLoop>,
        change: Option<&'a ChangeSummary>,
    ) -> GateInputs<'a> {
        GateInputs {
            is_round_running: false,
            state_error: None,
            build_loop,
            has_reviewed_plan: false,
            has_completed_phase: false,
            change: change.ok_or("git failed"),
        }
    }

    fn build_decided_loop(decision: Decision, digests: Option<Digests>) -> ReviewLoop {
        let mut review_loop = build_reviewed_loop(Verdict::Fail);
        review_loop.apply_decision(decision, digests, None);
        review_loop
    }

    #[test]
    fn an_open_loop_determines_the_status() {
        let passed_loop = build_reviewed_loop(Verdict::Pass);
        let failed_loop = build_reviewed_loop(Verdict::Fail);
        let approved_loop = build_decided_loop(Decision::Approve, Some(Digests::new()));
        let approved_uncaptured = build_decided_loop(Decision::Approve, None);
        let rejected_loop = build_decided_loop(Decision::Reject, None);
        let retried_loop = build_decided_loop(Decision::Retry, None);
        let mut interrupted_loop = passed_loop.clone();
        interrupted_loop.begin_round();
        let cases = [
            (&passed_loop, "covered", "PASS"),
            (&passed_loop, "edited", "EDITED"),
            (&passed_loop, "uncaptured", "UNREADABLE"),
            (&failed_loop, "covered", "FAIL"),
            (&failed_loop, "empty", "NO CHANGE"),
            (&retried_loop, "edited", "FAIL"),
            (&interrupted_loop, "covered", "INTERRUPTED"),
            (&approved_loop, "covered", "APPROVED"),
            (&approved_loop, "edited", "EDITED"),
            (&approved_loop, "uncaptured", "UNREADABLE"),
            (&approved_uncaptured, "uncaptured", "APPROVED"),
            (&approved_uncaptured, "edited", "EDITED"),
            (&rejected_loop, "edited", "REJECTED"),
        ];
        for (index, (review_loop, description, expected)) in cases.into_iter().enumerate() {
            let change = build_change(description);
            let status = evaluate_gate(&build_inputs(Some(review_loop), change.as_ref()));
            assert_eq!(status.to_string(), expected, "case {index}");
        }
    }

    #[test]
    fn without_a_loop_the_change_determines_the_status() {
        let cases = [
            ("empty", "", "NOT REVIEWED"),
            ("empty", "completed", "COMPLETED"),
            ("covered", "", "COMPLETED"),
            ("edited", "completed", "NOT REVIEWED"),
            ("plan", "", "NOT REVIEWED"),
            ("plan", "planned", "PLAN REVIEWED"),
            ("edited", "planned", "NOT REVIEWED"),
            ("covered", "running", "RUNNING"),
            ("covered", "damaged", "UNREADABLE"),
        ];
        for (description, history, expected) in cases {
            let change = build_change(description);
            let inputs = GateInputs {
                is_round_running: history == "running",
                state_error: (history == "damaged").then_some("invalid JSON"),
                has_reviewed_plan: history == "planned",
                has_completed_phase: history == "completed",
                ..build_inputs(None, change.as_ref())
            };
            assert_eq!(evaluate_gate(&inputs).to_string(), expected, "{description}, {history}");
        }
    }
}

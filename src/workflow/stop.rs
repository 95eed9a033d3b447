//! Whether a dual session's agent may stop: a pure function of the gate and the session.

use super::gate::GateStatus;
use super::mode::Enforcement;

/// How many stops are blocked in a row before the user takes over.
pub const MAX_CONSECUTIVE_BLOCKED_STOPS: u32 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StopDecision {
    Allow,
    Block,
    /// Allow, and notify the user that the agent left the review open.
    Release,
    /// Allow, and notify the user of the gate's status once.
    Notify,
    /// Allow, and notify the user and the agent once that work was not submitted.
    Warn,
}

/// How the session is related to the work that the gate's status describes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Involvement {
    /// The session has not submitted this work, and this turn changed none of it.
    Uninvolved,
    /// The loop's submitter is unknown, so it may be this session.
    Possible,
    /// The session submitted this work, or this turn changed it.
    Responsible,
}

#[derive(Debug, Clone, Copy)]
pub struct StopInputs<'a> {
    pub status: &'a GateStatus,
    pub has_open_loop: bool,
    pub enforcement: Enforcement,
    pub involvement: Involvement,
    /// The stops blocked since the last round or, with no loop, in this turn.
    pub block_count: u32,
    /// The agent's last message asks the user a question.
    pub has_trailing_question: bool,
}

pub fn decide_stop(inputs: &StopInputs) -> StopDecision {
    let is_unsubmitted = matches!(inputs.status, GateStatus::Unreviewed(_) | GateStatus::Unreadable(_))
        && !inputs.has_open_loop;
    if is_unsubmitted {
        return decide_unsubmitted_stop(inputs);
    }
    match (inputs.status, inputs.involvement) {
        (GateStatus::Tripped(_), _)
        | (GateStatus::Passed | GateStatus::Completed, Involvement::Responsible) => StopDecision::Notify,
        (status, _) if !status.is_stop_blocked() => StopDecision::Allow,
        // Someone else edited the work after its PASS.
        (GateStatus::Edited(_), Involvement::Uninvolved | Involvement::Possible) => StopDecision::Allow,
        (_, Involvement::Uninvolved) => StopDecision::Notify,
        _ if inputs.has_trailing_question || inputs.block_count >= MAX_CONSECUTIVE_BLOCKED_STOPS => {
            StopDecision::Release
        }
        _ => StopDecision::Block,
    }
}

fn decide_unsubmitted_stop(inputs: &StopInputs) -> StopDecision {
    // Agents often close with a courtesy question, so one block comes first even then.
    let max_blocks = if inputs.has_trailing_question { 1 } else { MAX_CONSECUTIVE_BLOCKED_STOPS };
    match (inputs.status, inputs.involvement, inputs.enforcement) {
        (GateStatus::Unreadable(_), Involvement::Uninvolved, _) => StopDecision::Notify,
        (_, Involvement::Uninvolved, _) => StopDecision::Allow,
        (_, _, Enforcement::Warn) => StopDecision::Warn,
        _ if inputs.block_count >= max_blocks => StopDecision::Release,
        _ => StopDecision::Block,
    }
}

/// Whether the last paragraph of `message`, or the one that introduces a closing list, ends in a question.
pub fn ends_with_question(message: &str) -> bool {
    let is_list_item = |line: &str| {
        let text_after_number = line.trim_start_matches(|character: char| character.is_ascii_digit());
        line.starts_with("- ")
            || line.starts_with("* ")
            || (text_after_number != line && text_after_number.starts_with(['.', ')']))
    };
    for line in message.lines().rev().map(str::trim).filter(|line| !line.is_empty()) {
        if line.trim_end_matches(['*', '_', ')', '"']).ends_with(['?', '？']) {
            return true;
        }
        if !is_list_item(line) {
            break;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::Involvement::{Possible, Responsible, Uninvolved};
    use super::StopDecision::{Allow, Block, Notify, Release, Warn};
    use super::*;

    fn build_inputs(status: &GateStatus, involvement: Involvement) -> StopInputs<'_> {
        StopInputs {
            status,
            has_open_loop: !matches!(status, GateStatus::Unreviewed(_)),
            enforcement: Enforcement::Block,
            involvement,
            block_count: 0,
            has_trailing_question: false,
        }
    }

    #[test]
    fn the_decision_follows_the_gates_table() {
        let failed_status = GateStatus::Failed { blocking_count: 1, unresolved_count: 1 };
        let unreviewed_status = GateStatus::Unreviewed(vec!["a.py".into()]);
        let edited_status = GateStatus::Edited(vec!["a.py".into()]);
        let cases = [
            (build_inputs(&failed_status, Responsible), Block),
            (build_inputs(&failed_status, Possible), Block),
            (build_inputs(&failed_status, Uninvolved), Notify),
            (StopInputs { block_count: 3, ..build_inputs(&failed_status, Responsible) }, Release),
            (
                StopInputs { has_trailing_question: true, ..build_inputs(&failed_status, Responsible) },
                Release,
            ),
            (
                StopInputs { enforcement: Enforcement::Warn, ..build_inputs(&failed_status, Responsible) },
                Block,
            ),
            (build_inputs(&edited_status, Responsible), Block),
            (build_inputs(&edited_status, Uninvolved), Allow),
            (build_inputs(&unreviewed_status, Responsible), Block),
            (build_inputs(&unreviewed_status, Uninvolved), Allow),
            (
                StopInputs {
                    enforcement: Enforcement::Warn,
                    ..build_inputs(&unreviewed_status, Responsible)
                },
                Warn,
            ),
            (StopInputs { block_count: 3, ..build_inputs(&unreviewed_status, Responsible) }, Release),
            (
                StopInputs { has_trailing_question: true, ..build_inputs(&unreviewed_status, Responsible) },
                Block,
            ),
            (
                StopInputs {
                    has_trailing_question: true,
                    block_count: 1,
                    ..build_inputs(&unreviewed_status, Responsible)
                },
                Release,
            ),
            (build_inputs(&GateStatus::Passed, Responsible), Notify),
            (build_inputs(&GateStatus::Passed, Uninvolved), Allow),
            (build_inputs(&GateStatus::Rejected, Responsible), Allow),
            (build_inputs(&GateStatus::NoChange, Responsible), Allow),
        ];
        for (inputs, expected) in cases {
            assert_eq!(decide_stop(&inputs), expected, "{inputs:?}");
        }
    }

    #[test]
    fn only_a_trailing_question_is_detected() {
        assert!(ends_with_question("The finding is unclear.\n\n**Should empty lists be an error?**\n"));
        assert!(ends_with_question("Which do you prefer?\n\n1. Raise\n2. Return 0"));
        assert!(!ends_with_question("Why did it fail? The list was empty.\n\nDone."));
    }
}

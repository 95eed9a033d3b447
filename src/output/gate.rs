//! The loop's commands as text and JSON: a round's next step, the gate's status, a completed phase.

use serde::Serialize;

use super::style::{ERROR, SUCCESS, WARNING, apply_style};
use super::terminal;
use crate::artifact::Conclusion;
use crate::assets::{self, EMBEDDED_DIRECTORY};
use crate::context::Host;
use crate::platform::process::quote_argument;
use crate::review::{Breaker, Finding, Phase, ReviewResult, Verdict};
use crate::text::{format_truncated_list, pluralize, to_single_line, truncate};
use crate::usage::Usage;
use crate::workflow::caller::Caller;
use crate::workflow::complete::{ClosedPhase, Completion};
use crate::workflow::gate::GateStatus;
use crate::workflow::state::{LoopTask, ReviewLoop};
use crate::workflow::status::StatusReport;

/// Claude Code drops the middle of a failed command's output past 10,000 characters.
const MAX_AGENT_OUTPUT_BYTES: usize = 5000;
const MAX_SUBJECT_BYTES: usize = 72;

/// Who reads a round's result.
#[derive(Debug, Clone, Copy)]
pub enum Audience {
    User,
    /// `decision_host` is where the user can type a decision.
    Agent {
        decision_host: Option<Host>,
    },
}

/// A round's result and the one next step.
pub fn render_round(result: &ReviewResult, audience: Audience) -> String {
    let (host, max_bytes) = match audience {
        Audience::User => (None, None),
        Audience::Agent { decision_host } => (decision_host, Some(MAX_AGENT_OUTPUT_BYTES)),
    };
    format!(
        "{}\nNext: {}.\n",
        terminal::render_result(result, max_bytes),
        describe_step_after_round(result, host)
    )
}

fn describe_step_after_round(result: &ReviewResult, host: Option<Host>) -> String {
    if let Some(breaker) = &result.breaker {
        return format!("stop here; {}", GateStatus::Tripped(breaker.clone()).describe_next_step(host));
    }
    let next_step = match (result.verdict, result.phase) {
        _ if result.has_no_usable_reply() => "run `cct provider health`, and submit again",
        (_, Some(Phase::Plan)) => {
            "use the advice that helps, and build. Run `cct review submit` when the phase ends"
        }
        (Verdict::Pass, _) => "run `cct phase complete`",
        (Verdict::Fail, _) => {
            "fix each blocking finding, or answer it with `cct review resolve ID disputed --detail \"why\"`. \
             Then run `cct review submit`"
        }
        (Verdict::Inconclusive, _) => {
            let status = GateStatus::Inconclusive { has_reviewer_response: !result.reviewers.is_empty() };
            return status.describe_next_step(host);
        }
    };
    next_step.to_owned()
}

/// The output of `cct review status --json`.
#[derive(Serialize)]
pub struct StatusJson<'a> {
    state: String,
    gate_open: bool,
    cause: String,
    next: String,
    feature: Option<&'a str>,
    phase: Option<Phase>,
    round: Option<usize>,
    verdict: Option<Conclusion>,
    breaker: Option<&'a Breaker>,
    findings: &'a [Finding],
    usage: Option<Usage>,
    base: Option<&'a str>,
    base_reason: Option<&'a str>,
}

pub fn build_status_json<'a>(report: &'a StatusReport, caller: &Caller) -> StatusJson<'a> {
    let review_loop = report.review_loop.as_ref();
    StatusJson {
        state: report.status.to_string(),
        gate_open: report.status.is_open(),
        cause: report.status.describe_cause(),
        next: report.status.describe_next_step(caller.get_decision_host()),
        feature: review_loop.map(|open_loop| open_loop.task().feature.id.as_str()),
        phase: review_loop.map(ReviewLoop::phase),
        round: review_loop.map(ReviewLoop::round_count),
        verdict: report.conclusion,
        breaker: review_loop.and_then(ReviewLoop::breaker),
        findings: review_loop.map_or(&[], ReviewLoop::open_findings),
        usage: review_loop.map(ReviewLoop::usage),
        base: report.base.as_ref().map(|base| base.label.as_str()),
        base_reason: report.base.as_ref().map(|base| base.reason.as_str()),
    }
}

/// One line without colour, for a status line.
pub fn render_short_status(report: &StatusReport) -> String {
    let detail = match &report.status {
        GateStatus::Unreviewed(paths) if paths.is_empty() => return "NO CHANGE".into(),
        GateStatus::Unreviewed(paths) | GateStatus::Edited(paths) => {
            format!(": {}", pluralize(paths.len(), "file"))
        }
        GateStatus::Failed { blocking_count, .. } => {
            format!(": {}", pluralize(*blocking_count, "blocking finding"))
        }
        GateStatus::Tripped(breaker) => format!(": {}", breaker.kind),
        _ => String::new(),
    };
    let round = match &report.review_loop {
        Some(open_loop) if open_loop.phase() == Phase::Build && open_loop.round_count() > 0 => {
            format!(" (round {})", open_loop.round_count())
        }
        _ => String::new(),
    };
    format!("{}{detail}{round}", report.status)
}

pub fn render_status(report: &StatusReport, caller: &Caller) -> String {
    let status = &report.status;
    let (style, gate_state) = match status {
        _ if status.is_open() => (SUCCESS, "open"),
        GateStatus::Unreviewed(_) if !caller.is_dual => (WARNING, "off until a dual session or a submit"),
        _ => (WARNING, "shut"),
    };
    let mut output =
        apply_style(style, format!("{status}: {}; the gate is {gate_state}", status.describe_cause()));
    if let Some(open_loop) = &report.review_loop {
        let round_count = pluralize(open_loop.round_count(), "round");
        output.push_str(&format!(
            "\n{} ({}), {round_count}; {}",
            open_loop.task().feature.id,
            open_loop.phase(),
            open_loop.usage()
        ));
        for finding in open_loop.open_findings() {
            let disposition = finding
                .resolution
                .as_ref()
                .map_or_default(|resolution| format!(" ({})", resolution.disposition));
            output
                .push_str(&format!("\n  {}{disposition}", terminal::format_finding_line(finding).trim_end()));
        }
    }
    if let Some(base) = &report.base {
        output.push_str(&format!("\nBase: {}, {}", to_single_line(&base.label), base.reason));
    }
    format!("{output}\n\nNext: {}.", status.describe_next_step(caller.get_decision_host()))
}

pub fn render_completion(completion: &Completion, caller: &Caller) -> String {
    let checklist = assets::read_text(&EMBEDDED_DIRECTORY, "checklist.md");
    match completion {
        Completion::Blocked(status) => {
            let headline =
                apply_style(ERROR, format!("{status}: {}; the gate is shut", status.describe_cause()));
            format!("{headline}\n\nNext: {}.\n", status.describe_next_step(caller.get_decision_host()))
        }
        Completion::Closed(closed) => {
            format!(
                "{}\n\n{checklist}\n{}",
                format_closing_headline(&closed.review_loop),
                format_proposed_commit(closed)
            )
        }
        Completion::Unchanged => {
            format!(
                "{}\n",
                apply_style(SUCCESS, "COMPLETED: the last phase is complete, and nothing has changed since")
            )
        }
        Completion::NotRequired => {
            format!(
                "NOT REVIEWED: this is single mode and no review is open, so nothing is gated\n\n{checklist}"
            )
        }
        Completion::MergedArtifacts(paths) => {
            let arguments: Vec<String> = paths.iter().map(|path| quote_argument(path)).collect();
            format!(
                "{}\n\nNext: run `git add {}`, and continue the merge or rebase.\n",
                apply_style(
                    SUCCESS,
                    format!("MERGED: {} now has the phases of both sides", format_truncated_list(paths))
                ),
                to_single_line(&arguments.join(" "))
            )
        }
    }
}

fn format_closing_headline(review_loop: &ReviewLoop) -> String {
    let feature_id = &review_loop.task().feature.id;
    match review_loop.conclusion() {
        conclusion if review_loop.phase() == Phase::Plan => apply_style(
            SUCCESS,
            format!("PLAN REVIEWED: the plan of {feature_id} has had its advisory review ({conclusion})"),
        ),
        Conclusion::Pass => {
            let round_count = pluralize(review_loop.round_count(), "round");
            apply_style(SUCCESS, format!("PASS: the phase of {feature_id} is complete, after {round_count}"))
        }
        Conclusion::Approved => apply_style(
            WARNING,
            format!(
                "APPROVED: the phase of {feature_id} is complete by a person's approval; \
                 `cct verify` needs `--allow-approved`"
            ),
        ),
        _ => apply_style(
            WARNING,
            format!(
                "BYPASS: the phase of {feature_id} is closed without review; `cct verify` rejects its artifact"
            ),
        ),
    }
}

fn format_proposed_commit(closed: &ClosedPhase) -> String {
    let review_loop = &closed.review_loop;
    let paths = &closed.uncommitted_paths;
    let file_list = if paths.is_empty() { "all committed".to_owned() } else { format_truncated_list(paths) };
    let artifact_path = review_loop.format_artifact_path();
    let mut artifact_line = artifact_path.clone();
    let mut command = "git add -A".to_owned();
    if closed.is_artifact_ignored {
        artifact_line.push_str(" (git ignores it, and `cct verify` needs it)");
        command.push_str(&format!(" && git add -f {}", quote_argument(&artifact_path)));
    }
    let subject = propose_commit_subject(review_loop.task()).unwrap_or_else(|| {
        format!("Complete the {} phase of {}", review_loop.phase(), review_loop.task().feature.id)
    });
    format!(
        "The commit to approve (cct commits nothing):\n  files     {file_list}\n  artifact  {artifact_line}\n  \
         {command} && git commit -m {}\n",
        quote_argument(&subject)
    )
}

/// The first sentence of the request, else of the first prompt that is no question.
fn propose_commit_subject(task: &LoopTask) -> Option<String> {
    let mut sentences =
        task.request.iter().chain(&task.prompts).filter_map(|text| extract_first_sentence(text));
    let sentence = sentences.find(|sentence| !sentence.ends_with('?') && sentence.contains(' '))?;
    let mut subject = sentence.trim_end_matches(['.', '!', ':']).to_owned();
    if subject.len() > MAX_SUBJECT_BYTES {
        let truncated_subject = truncate(&subject, MAX_SUBJECT_BYTES).into_owned();
        subject = truncated_subject
            .rsplit_once(' ')
            .map_or(truncated_subject.clone(), |(words, _)| words.to_owned());
    }
    let mut characters = subject.chars();
    Some(characters.next()?.to_uppercase().chain(characters).collect())
}

/// Removes a polite opening, which also turns "Can you add X?" into an instruction.
fn extract_first_sentence(text: &str) -> Option<String> {
    let line =
        to_single_line(text.lines().find(|line| !line.trim().is_empty())?.trim_start_matches(['#', ' ']));
    let mut sentence = line.split_inclusive(". ").next()?.trim_end();
    for opening in ["can you ", "could you ", "would you ", "please "] {
        if sentence.get(..opening.len()).is_some_and(|start| start.eq_ignore_ascii_case(opening)) {
            sentence = sentence[opening.len()..].trim_end_matches('?');
        }
    }
    Some(sentence.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_commit_subject_is_the_first_instruction() {
        let cases: [(&[&str], Option<&str>); 4] = [
            (&["please add paging. Use 20 rows."], Some("Add paging")),
            (&["How does login work?", "Can you please fix the redirect?"], Some("Fix the redirect")),
            (&["# Rename the module\n\nDetails"], Some("Rename the module")),
            (&["continue"], None),
        ];
        for (prompts, expected) in cases {
            let task = LoopTask {
                prompts: prompts.iter().map(ToString::to_string).collect(),
                ..LoopTask::default()
            };
            assert_eq!(propose_commit_subject(&task).as_deref(), expected);
        }
    }
}

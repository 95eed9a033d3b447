//! Computes the result, and its verdict, from the reviewers' replies and from what they read.

use std::collections::HashSet;

use super::dismissal::Dismissal;
use super::executor::CompletedTask;
use super::finding::{Finding, Priority, SCOPE_CATEGORY};
use super::findings::normalize_findings;
use super::input::ReviewInput;
use super::panel::MemberResult;
use super::reply::ReportedFinding;
use super::result::{Coverage, ReviewResult, Scope, SkippedFile, Verdict};
use super::secret_findings::is_secret_finding;
use crate::changeset::RepoReader;
use crate::text;

const DEFAULT_CATEGORY: &str = "correctness";
/// A reviewer's summary is truncated to this size when it is the reason for INCONCLUSIVE.
const MAX_REASON_BYTES: usize = 400;

/// Completes `result`, whose `findings` and `inconclusive_reasons` hold the outcome of cct's own checks.
/// Returns a dismissal for each dispute that the reviewers accepted.
pub fn compute_result(
    result: &mut ReviewResult,
    members: &[MemberResult],
    input: &ReviewInput,
    reader: &RepoReader,
) -> Vec<Dismissal> {
    if members.is_empty() {
        add_unique_entry(
            &mut result.inconclusive_reasons,
            "no changed file has content to send, so nothing was reviewed".into(),
        );
    }
    let mut reported_findings = Vec::new();
    for member in members {
        reported_findings.extend(collect_findings(member, input, result));
    }
    result.findings.extend(normalize_findings(reported_findings, input, reader));
    let dismissals = resolve_prior_findings(&mut result.findings, members, input);
    result.findings.sort_by(|first, second| {
        let first_key = (!first.blocking, first.is_uncertain, first.priority, &first.file, first.line);
        first_key.cmp(&(!second.blocking, second.is_uncertain, second.priority, &second.file, second.line))
    });

    let unsendable_count = input.skipped_files.iter().filter(|file| file.blocks).count();
    if unsendable_count > 0 {
        result.inconclusive_reasons.push(format!(
            "{} could not be sent: remove or ignore it, or exclude it in the base's `.cct.toml`",
            text::pluralize(unsendable_count, "file")
        ));
    }
    result.coverage = compute_coverage(members, input);
    let reviewer_names: Vec<&str> = result.reviewers.iter().map(|reviewer| reviewer.name.as_str()).collect();
    result.peer_profile = reviewer_names.join(",");
    let model_names: Vec<&str> = result
        .reviewers
        .iter()
        .filter_map(|reviewer| reviewer.reported_model.as_deref().or(reviewer.model.as_deref()))
        .collect();
    result.peer_model = (!model_names.is_empty()).then(|| model_names.join(","));
    result.verdict =
        if result.iter_blocking_findings().next().is_some() || result.scope == Some(Scope::OffTarget) {
            Verdict::Fail
        } else if result.inconclusive_reasons.is_empty() {
            Verdict::Pass
        } else {
            Verdict::Inconclusive
        };
    dismissals
}

/// Adds one member's assessment to `result`, and returns the findings that it reported.
fn collect_findings(member: &MemberResult, input: &ReviewInput, result: &mut ReviewResult) -> Vec<Finding> {
    result.usage += member.usage;
    result.skipped_providers.extend(member.skipped_providers.iter().cloned());
    let Some(reviewer) = &member.reviewer else {
        let provider_names: Vec<&str> =
            member.skipped_providers.iter().map(|provider| provider.name.as_str()).collect();
        result
            .inconclusive_reasons
            .push(format!("no usable answer came from {}", provider_names.join(" or ")));
        return Vec::new();
    };
    let name = &reviewer.name;
    result.reviewers.push(reviewer.clone());
    if let Some(reason) = &member.run.abort_reason {
        result.inconclusive_reasons.push(format!("{name} did not read all of the change: {reason}"));
    }
    let mut findings = Vec::new();
    for completed in &member.run.completed {
        let reply = &completed.record.reply;
        add_notes(completed, name, &mut result.notes);
        let is_unexplained_fail =
            !completed.is_scope_evaluated && reply.verdict == Verdict::Fail && reply.findings.is_empty();
        if reply.verdict == Verdict::Inconclusive || is_unexplained_fail {
            let summary = text::truncate(&reply.summary, MAX_REASON_BYTES);
            add_unique_entry(
                &mut result.inconclusive_reasons,
                format!("{name} could not judge the change: {summary}"),
            );
        }
        findings.extend(reply.findings.iter().map(|finding| build_finding(finding.clone(), name)));
        if !completed.is_scope_evaluated {
            continue;
        }
        if result.summary.is_empty() || reply.scope > result.scope {
            result.summary.clone_from(&reply.summary);
            result.simplification.clone_from(&reply.simplification);
        }
        result.scope = result.scope.max(reply.scope);
        let rule = input.blocking_rule;
        let has_blocking_finding =
            reply.findings.iter().any(|finding| rule.is_blocking(finding.priority, finding.confidence));
        if reply.scope == Some(Scope::OffTarget) && !has_blocking_finding {
            // Off-target is a FAIL under every policy, and the author needs a finding to resolve.
            let finding = ReportedFinding {
                priority: Priority::P1.min(rule.priority),
                category: SCOPE_CATEGORY.into(),
                problem: "The change is off-target: it does not do what was asked for.".into(),
                fix: reply.summary.clone(),
                ..ReportedFinding::default()
            };
            findings.push(build_finding(finding, name));
        }
    }
    findings
}

fn add_notes(completed: &CompletedTask, reviewer_name: &str, notes: &mut Vec<String>) {
    if let Some(reason) = completed.record.no_tools_reason {
        add_unique_entry(
            notes,
            format!("{reviewer_name} reviewed without tools, so it read no other file: {reason}"),
        );
    }
    if !completed.truncated_titles.is_empty() {
        let title_list = text::format_truncated_list(&completed.truncated_titles);
        add_unique_entry(notes, format!("shortened to fit the request to {reviewer_name}: {title_list}"));
    }
}

fn add_unique_entry(messages: &mut Vec<String>, message: String) {
    if !messages.contains(&message) {
        messages.push(message);
    }
}

fn build_finding(reported: ReportedFinding, reviewer_name: &str) -> Finding {
    Finding {
        priority: reported.priority,
        confidence: reported.confidence,
        category: if reported.category.is_empty() { DEFAULT_CATEGORY.into() } else { reported.category },
        file: reported.file,
        line: (reported.line > 0).then_some(reported.line),
        quote: reported.quote,
        problem: reported.problem,
        fix: reported.fix,
        raised_by: vec![reviewer_name.to_owned()],
        ..Finding::default()
    }
}

/// A prior finding closes when every member was shown it, read the whole change, and did not raise it.
/// Adds the blocking ones that stay open to `findings`, and returns the dismissals for closed disputes.
fn resolve_prior_findings(
    findings: &mut Vec<Finding>,
    members: &[MemberResult],
    input: &ReviewInput,
) -> Vec<Dismissal> {
    let checked_id_sets: Vec<HashSet<&str>> = members.iter().map(collect_checked_ids).collect();
    let raised_ids: HashSet<String> = findings.iter().map(|finding| finding.id.clone()).collect();
    let mut dismissals = Vec::new();
    for prior in input.iter_findings_to_recheck() {
        if is_secret_finding(prior) || raised_ids.contains(&prior.id) {
            continue;
        }
        if !members.is_empty() && checked_id_sets.iter().all(|ids| ids.contains(prior.id.as_str())) {
            dismissals.extend(Dismissal::from_accepted_dispute(prior));
        } else if prior.blocking {
            findings.push(prior.clone());
        }
    }
    dismissals
}

fn collect_checked_ids<'a>(member: &MemberResult<'a>) -> HashSet<&'a str> {
    if !member.run.pending_tasks.is_empty() {
        return HashSet::new();
    }
    let conclusive_tasks = member
        .run
        .completed
        .iter()
        .filter(|completed| completed.record.reply.verdict != Verdict::Inconclusive);
    conclusive_tasks
        .flat_map(|completed| &completed.prior_findings)
        .map(|finding| finding.id.as_str())
        .collect()
}

fn compute_coverage<'a>(members: &[MemberResult<'a>], input: &'a ReviewInput) -> Coverage {
    let pending_tasks = members.iter().flat_map(|member| &member.run.pending_tasks);
    let unreviewed_paths: HashSet<&str> =
        pending_tasks.flat_map(|task| task.list_parts(input)).map(|part| part.file.path.as_str()).collect();
    let mut coverage = Coverage { skipped: input.skipped_files.clone(), ..Coverage::default() };
    for file in input.iter_changed_files() {
        let path = file.path.clone();
        if unreviewed_paths.contains(path.as_str()) {
            coverage.skipped.push(SkippedFile {
                path,
                reason: "no reviewer answered for it".into(),
                blocks: true,
            });
        } else {
            coverage.reviewed.push(path);
        }
    }
    coverage.files = coverage.reviewed.len() + coverage.skipped.len();
    coverage
}

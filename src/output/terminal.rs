//! A review's result for a terminal, or for an agent that reads one.

use std::collections::BTreeMap;

use unicode_width::UnicodeWidthStr;

use super::log::format_duration;
use super::style::{ACCENT, BOLD, DIM, ERROR, SUCCESS, WARNING, apply_style};
use crate::artifact::markdown::{describe_base, describe_reviewer, describe_verdict};
use crate::review::{Finding, Phase, ReviewResult, Verdict};
use crate::text::{format_truncated_list, pluralize, to_printable, to_single_line, truncate};

const MAX_SUMMARY_BYTES: usize = 600;
const MAX_DETAIL_BYTES: usize = 700;
const MAX_SHORT_PROBLEM_BYTES: usize = 120;
const MAX_UNDERLINE_WIDTH: usize = 100;

/// The verdict and its cause, on one line.
pub fn format_headline(result: &ReviewResult) -> String {
    let suffix = if result.phase == Some(Phase::Plan) {
        " (advice on the plan)".to_owned()
    } else if result.breaker.is_some() {
        " (a breaker tripped)".to_owned()
    } else {
        result.round.map_or_default(|round| format!(" (round {round})"))
    };
    format!("{}: {}{suffix}", result.verdict, describe_verdict(result))
}

/// Past `max_bytes`, each finding takes one line. Past 1.5 times that, the rest are only counted.
pub fn render_result(result: &ReviewResult, max_bytes: Option<usize>) -> String {
    let style = match result.verdict {
        Verdict::Pass => SUCCESS,
        Verdict::Fail => ERROR,
        Verdict::Inconclusive => WARNING,
    };
    let mut text = format!("{}\n", apply_style(style, format_headline(result)));
    if !result.summary.is_empty() {
        text += &format!("{}\n", truncate(&to_single_line(&result.summary), MAX_SUMMARY_BYTES));
    }
    append_findings(&mut text, &result.findings, max_bytes.unwrap_or(usize::MAX));
    text.push('\n');
    for (label, value) in collect_details(result) {
        let label = apply_style(DIM, format!("{label:>9}"));
        text += &format!("{label} {}\n", truncate(&to_single_line(&value), MAX_DETAIL_BYTES));
    }
    text
}

/// A finding's priority, id, location and shortened problem, with no line break.
pub fn format_finding_line(finding: &Finding) -> String {
    let problem = to_single_line(&finding.problem);
    format_finding_with_problem(finding, &truncate(&problem, MAX_SHORT_PROBLEM_BYTES))
}

fn format_finding_with_problem(finding: &Finding, problem: &str) -> String {
    format!("{} [{}] {}: {problem}", finding.priority, finding.id, finding.format_location())
}

fn append_findings(text: &mut String, findings: &[Finding], max_bytes: usize) {
    let hard_limit = max_bytes.saturating_add(max_bytes / 2);
    // Blocking findings come first, so that a size limit never hides one in favour of a non-blocking one.
    let mut findings: Vec<&Finding> = findings.iter().collect();
    findings.sort_by_key(|finding| (finding.is_uncertain, !finding.blocking));
    let mut is_abbreviated = false;
    let mut has_uncertain_heading = false;
    let mut omitted_count = 0;
    for finding in findings {
        if text.len() >= hard_limit {
            omitted_count += 1;
        } else if finding.is_uncertain {
            if !has_uncertain_heading {
                *text += &format!("\n{}\n", apply_style(DIM, "Less certain, and not blocking:"));
                has_uncertain_heading = true;
            }
            let problem = to_single_line(&finding.problem);
            let line = format_finding_with_problem(finding, &truncate(&problem, MAX_DETAIL_BYTES));
            let confidence = finding.confidence.map_or_default(|value| format!(" (confidence {value})"));
            *text += &format!("{line}{confidence}\n");
        } else {
            let full_text = render_finding(finding);
            is_abbreviated |= text.len() + full_text.len() > max_bytes;
            if is_abbreviated {
                *text += &format!("{}\n", format_finding_line(finding));
            } else {
                *text += &full_text;
            }
        }
    }
    if omitted_count > 0 {
        *text += &format!("… and {omitted_count} more. ");
    }
    if is_abbreviated || omitted_count > 0 {
        *text += "`cct review show` prints every finding in full.\n";
    }
}

/// The labelled rows below the findings.
fn collect_details(result: &ReviewResult) -> Vec<(&'static str, String)> {
    let mut rows = Vec::new();
    if let Some(breaker) = &result.breaker {
        rows.push(("breaker", format!("{}: {}", breaker.kind, breaker.reason)));
    }
    for reason in &result.inconclusive_reasons {
        rows.push(("reason", reason.clone()));
    }
    for provider in &result.skipped_providers {
        rows.push(("skipped", format!("{}: {}", provider.name, provider.reason)));
    }
    if let Some(scope) = result.scope {
        rows.push(("scope", scope.to_string()));
    }
    if !result.simplification.is_empty() {
        rows.push(("simpler", result.simplification.clone()));
    }
    append_coverage(&mut rows, result);
    for reviewer in &result.reviewers {
        let mut value =
            format!("{}, {}", describe_reviewer(reviewer), pluralize(reviewer.bundles, "request"));
        if reviewer.cached > 0 {
            value += &format!(", {} from the cache", reviewer.cached);
        }
        if reviewer.tool_call_count > 0 {
            value += &format!(", {}", pluralize(reviewer.tool_call_count, "tool call"));
        }
        rows.push(("reviewer", value));
    }
    if let Some(model) = &result.subject_model {
        rows.push(("author", model.clone()));
    }
    rows.push(("usage", format!("{}, {}", result.usage, format_duration(result.seconds))));
    if let Some(loop_usage) = result.loop_usage
        && loop_usage.requests > result.usage.requests
    {
        rows.push(("this loop", loop_usage.to_string()));
    }
    if let Some(path) = &result.artifact {
        rows.push(("artifact", path.clone()));
    }
    for note in &result.notes {
        rows.push(("note", note.clone()));
    }
    rows
}

fn append_coverage(rows: &mut Vec<(&'static str, String)>, result: &ReviewResult) {
    let coverage = &result.coverage;
    if coverage.files == 0 {
        return;
    }
    rows.push(("base", describe_base(&result.base, &result.base_reason)));
    let mut coverage_text =
        format!("{} of {}", coverage.reviewed.len(), pluralize(coverage.files, "changed file"));
    if !coverage.reviewed.is_empty() {
        coverage_text += &format!(": {}", format_truncated_list(&coverage.reviewed));
    }
    rows.push(("read", coverage_text));
    let files_read = result.list_files_read();
    if !files_read.is_empty() {
        let file_count = pluralize(files_read.len(), "file");
        rows.push((
            "also read",
            format!("{file_count} through tools: {}", format_truncated_list(&files_read)),
        ));
    }
    let mut paths_by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for file in &coverage.skipped {
        paths_by_reason.entry(&file.reason).or_default().push(&file.path);
    }
    for (reason, paths) in paths_by_reason {
        rows.push(("not sent", format!("{} ({reason})", format_truncated_list(&paths))));
    }
}

/// The layout follows a compiler's diagnostic.
fn render_finding(finding: &Finding) -> String {
    let style = if finding.blocking { ERROR } else { WARNING };
    let last_line_number = finding.source.iter().filter_map(|line| line.number).max();
    let gutter_width = last_line_number.map_or(1, |number| number.to_string().len());
    let format_gutter =
        |number: &str, symbol: char| apply_style(ACCENT, format!("{number:>gutter_width$} {symbol}"));

    let title = format!("{} {} [{}]:", finding.priority, to_single_line(&finding.category), finding.id);
    let mut text =
        format!("\n{} {}\n", apply_style(style, title), apply_style(BOLD, to_single_line(&finding.problem)));
    text +=
        &format!("{}{} {}", " ".repeat(gutter_width), apply_style(ACCENT, "-->"), finding.format_location());
    if !finding.verified {
        text += " (unverified: the file, line or quote was not found)";
    }
    text.push('\n');

    for line in &finding.source {
        let code = to_printable(&line.text).replace('\t', "    ");
        let gutter = format_gutter(&line.number.map_or_default(|number| number.to_string()), '|');
        text += format!("{gutter} {}{code}", line.mark).trim_end();
        text.push('\n');
        if line.number.is_some() && line.number == finding.line && !code.trim().is_empty() {
            let indent = " ".repeat(code.width() - code.trim_start().width());
            let underline = apply_style(style, "^".repeat(code.trim().width().min(MAX_UNDERLINE_WIDTH)));
            text += &format!("{}  {indent}{underline}\n", format_gutter("", '|'));
        }
    }
    for (label, value) in collect_finding_notes(finding) {
        text += &format!("{} {label}: {}\n", format_gutter("", '='), to_single_line(&value));
    }
    text
}

fn collect_finding_notes(finding: &Finding) -> Vec<(&'static str, String)> {
    let mut notes = Vec::new();
    if finding.source.is_empty() && !finding.quote.is_empty() {
        notes.push(("quote", finding.quote.clone()));
    }
    if !finding.fix.is_empty() {
        notes.push(("fix", finding.fix.clone()));
    }
    if let Some(resolution) = &finding.resolution {
        notes.push(("answered", format!("{}: {}", resolution.disposition, resolution.detail)));
    }
    let confidence = finding.confidence.map_or_default(|value| format!(", with confidence {value}"));
    notes.push(("raised by", format!("{}{confidence}", finding.raised_by.join(", "))));
    notes
}

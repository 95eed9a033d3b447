//! A loop or a one-off result as one page that needs no script and no network.

use std::fmt::Display;

use jiff::Timestamp;

use super::log::{format_duration, sum_waiting_seconds};
use crate::artifact::markdown::{describe_base, describe_reviewers};
use crate::artifact::{Conclusion, LoopReport, Round};
use crate::assets::{self, EMBEDDED_DIRECTORY};
use crate::review::{Finding, Resolution, ReviewResult, SourceLine};
use crate::text::{pluralize, to_printable};
use crate::usage::Usage;

/// Identifies a file as an earlier report, which may be replaced.
pub const GENERATOR_MARKER: &str = "<meta name=\"generator\" content=\"cct\">";

const TIME_FORMAT: &str = "%F %R UTC";

/// The parts of a page that differ between a loop and a one-off review.
struct PageHeader<'a> {
    conclusion: Conclusion,
    title: &'a str,
    subtitle: String,
    seconds: f64,
    usage: Usage,
}

/// `result` is the loop's last result, with the resolutions given since.
pub fn render_loop(report: &LoopReport, result: &ReviewResult) -> String {
    let started_at = report.started_at.strftime(TIME_FORMAT);
    let header = PageHeader {
        conclusion: report.conclusion,
        title: &report.feature,
        subtitle: format!("{} review on {}, started {started_at}", report.phase, report.branch),
        seconds: sum_waiting_seconds(report),
        usage: report.usage,
    };
    render_page(&header, result, &report.rounds)
}

pub fn render_one_off(result: &ReviewResult, finished_at: Timestamp) -> String {
    let header = PageHeader {
        conclusion: result.verdict.into(),
        title: "One-off review",
        subtitle: format!("Finished {}", finished_at.strftime(TIME_FORMAT)),
        seconds: result.seconds,
        usage: result.usage,
    };
    render_page(&header, result, &[])
}

fn render_page(header: &PageHeader, result: &ReviewResult, rounds: &[Round]) -> String {
    let mut body = format!("<h1>{} {}</h1>", render_badge(header.conclusion), escape_html(header.title));
    body += &format!("<p class=\"dim\">{}<br>", escape_html(&header.subtitle));
    body += &format!("Base: {}</p>", escape_html(describe_base(&result.base, &result.base_reason)));
    body += &render_statistics(header, result, rounds.len());
    body += &format!("<p>{}</p>", escape_html(&result.summary));
    body += &render_labelled_paragraph("Simpler", &result.simplification);
    body += &render_list(&collect_notes(result));
    body += "<h2>Findings</h2>";
    if result.findings.is_empty() {
        body += "<p>None.</p>";
    }
    body += &render_findings(&result.findings, |_| String::new());
    if !rounds.is_empty() {
        body += "<h2>Rounds</h2>";
    }
    for (index, round) in rounds.iter().enumerate() {
        body += &render_round(round, index + 1, rounds.get(index + 1));
    }
    body += "<h2>Coverage</h2>";
    body += &render_coverage(result);
    let title = escape_html(format!("{}: {}", header.conclusion, header.title));
    let template = assets::read_text(&EMBEDDED_DIRECTORY, "report.html");
    assets::fill_template(template, &[("title", &title), ("body", &body)])
}

fn render_statistics(header: &PageHeader, result: &ReviewResult, round_count: usize) -> String {
    let coverage = &result.coverage;
    let mut statistics = vec![
        ("Scope", result.scope.map_or_else(|| "not judged".into(), |scope| scope.to_string())),
        ("Reviewer", describe_reviewers(result)),
        ("Read", format!("{} of {}", coverage.reviewed.len(), pluralize(coverage.files, "file"))),
        ("Time", format_duration(header.seconds)),
        ("Cost", header.usage.format_cost()),
    ];
    if round_count > 0 {
        statistics.push(("Rounds", round_count.to_string()));
    }
    if let Some(model) = &result.subject_model {
        statistics.push(("Author's model", model.clone()));
    }
    let mut html = String::from("<dl>");
    for (label, value) in statistics {
        html += &format!("<div><dt>{label}</dt><dd>{}</dd></div>", escape_html(value));
    }
    html + "</dl>"
}

/// Returns escaped HTML.
fn collect_notes(result: &ReviewResult) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(breaker) = &result.breaker {
        notes.push(escape_html(&breaker.reason));
    }
    for provider in &result.skipped_providers {
        notes.push(escape_html(format!("Skipped {}: {}", provider.name, provider.reason)));
    }
    notes.extend(result.inconclusive_reasons.iter().map(escape_html));
    notes.extend(result.notes.iter().map(escape_html));
    notes
}

fn render_coverage(result: &ReviewResult) -> String {
    let render_path = |path: &str, remark: &str| {
        format!("<code>{}</code> <span class=\"dim\">{}</span>", escape_html(path), escape_html(remark))
    };
    let mut items = Vec::new();
    for file in &result.coverage.skipped {
        items.push(render_path(&file.path, &format!("not sent: {}", file.reason)));
    }
    for path in &result.coverage.reviewed {
        items.push(render_path(path, ""));
    }
    for path in result.list_files_read() {
        items.push(render_path(path, "read through a tool"));
    }
    render_list(&items)
}

fn render_round(round: &Round, number: usize, next_round: Option<&Round>) -> String {
    let result = &round.result;
    let describe_follow_up = |finding: &Finding| {
        let mut follow_up = round.resolutions.get(&finding.id).map_or_default(format_resolution);
        if let Some(next_round) = next_round {
            let is_raised_again = next_round.result.findings.iter().any(|later| later.id == finding.id);
            let finding_state = if is_raised_again { "raised again" } else { "closed" };
            follow_up += &format!(" ({finding_state} in round {})", number + 1);
        }
        follow_up
    };
    let statistics = [
        pluralize(result.findings.len(), "finding"),
        result.peer_profile.clone(),
        format_duration(result.seconds),
        result.usage.to_string(),
    ];
    let mut html = String::from(if next_round.is_some() { "<details open>" } else { "<details>" });
    html += &format!("<summary>Round {number} {} ", render_badge(result.verdict));
    html += &format!("<span class=\"dim\">{}</span></summary>", escape_html(statistics.join(" · ")));
    html += &format!("<p>{}</p>", escape_html(&result.summary));
    html += &render_findings(&result.findings, describe_follow_up);
    html + "</details>"
}

fn render_findings(findings: &[Finding], describe_follow_up: impl Fn(&Finding) -> String) -> String {
    let mut html = String::new();
    let mut uncertain_items = Vec::new();
    for finding in findings {
        if finding.is_uncertain {
            uncertain_items.push(format!(
                "{} {}",
                render_finding_title(finding),
                escape_html(&finding.problem)
            ));
        } else {
            html += &render_finding(finding, &describe_follow_up(finding));
        }
    }
    if !uncertain_items.is_empty() {
        html += "<p class=\"dim\">Less certain, and not blocking:</p>";
    }
    html + &render_list(&uncertain_items)
}

fn render_finding(finding: &Finding, follow_up: &str) -> String {
    let mut html = format!("<article><header>{}</header>", render_finding_title(finding));
    html += "<div class=\"pair\"><table>";
    for line in &finding.source {
        html += &render_source_line(line, finding.line);
    }
    html += &format!("</table><div><p>{}</p>", escape_html(&finding.problem));
    html += &render_labelled_paragraph("Fix", &finding.fix);
    html +=
        &render_labelled_paragraph("Answer", &finding.resolution.as_ref().map_or_default(format_resolution));
    html += &render_labelled_paragraph("After this round", follow_up);
    html + "</div></div></article>"
}

fn render_finding_title(finding: &Finding) -> String {
    let mut attributes = vec![finding.category.clone(), finding.id.clone(), finding.raised_by.join(", ")];
    if let Some(confidence) = finding.confidence {
        attributes.push(format!("confidence {confidence}"));
    }
    if !finding.verified {
        attributes.push("unverified".into());
    }
    format!(
        "{} <code>{}</code> <span class=\"dim\">{}</span>",
        render_badge(finding.priority),
        escape_html(finding.format_location()),
        escape_html(attributes.join(" · "))
    )
}

fn render_source_line(line: &SourceLine, highlighted_number: Option<u32>) -> String {
    let mut css_classes = String::from(match line.mark {
        '+' => "added",
        '-' => "removed",
        _ => "",
    });
    if line.number.is_some() && line.number == highlighted_number {
        css_classes += " highlighted";
    }
    let line_number = line.number.map_or_default(|line_number| line_number.to_string());
    let code = escape_html(format!("{}{}", line.mark, line.text));
    format!("<tr class=\"{css_classes}\"><th>{line_number}</th><td>{code}</td></tr>")
}

fn format_resolution(resolution: &Resolution) -> String {
    format!("{}: {}", resolution.disposition, resolution.detail)
}

/// Returns nothing if `text` is empty.
fn render_labelled_paragraph(label: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("<p><b>{label}:</b> {}</p>", escape_html(text)) }
}

fn render_badge(label: impl Display) -> String {
    format!("<span class=\"badge {0}\">{0}</span>", escape_html(label))
}

/// `items` are HTML. Returns nothing if there are none.
fn render_list(items: &[String]) -> String {
    if items.is_empty() { String::new() } else { format!("<ul><li>{}</li></ul>", items.join("</li><li>")) }
}

fn escape_html(text: impl Display) -> String {
    html_escape::encode_quoted_attribute(&to_printable(&text.to_string())).into_owned()
}

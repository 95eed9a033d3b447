//! A result as Markdown, for an artifact's body, for `--format markdown` and for comments.

use super::report::{Conclusion, LoopReport};
use crate::review::{Finding, ReviewResult, Reviewer, Verdict};
use crate::text::{format_truncated_list, pluralize, to_printable, to_single_line};

/// Disables a mention, reference or URL without changing its rendered text.
const ZERO_WIDTH_SPACE: &str = "&#8203;";

/// Returns `text` on one line, such that no renderer reads it as markup, a link, a mention or a
/// GitLab quick action. Only simple code spans keep their meaning.
pub fn escape(text: &str) -> String {
    let line = to_single_line(text);
    let mut escaped_text = String::new();
    let mut offset = 0;
    while let Some(character) = line[offset..].chars().next() {
        if let Some(span) = match_code_span(&line[offset..]) {
            escaped_text += span;
            offset += span.len();
            continue;
        }
        let text_before = &line[..offset];
        offset += character.len_utf8();
        append_escaped_text(&mut escaped_text, character, text_before, &line[offset..]);
    }
    escaped_text
}

/// Returns the code span at the start of `text`, with its backticks, if it is safe to keep.
fn match_code_span(text: &str) -> Option<&str> {
    let (code, remainder) = text.strip_prefix('`')?.split_once('`')?;
    // Bots search a comment's source for `@name` and HTML comments, and `|` ends a table cell.
    let is_safe = !code.trim().is_empty() && !code.contains(['@', '|']) && !code.contains("<!");
    // A backtick directly after the span would lengthen its closing delimiter.
    (is_safe && !remainder.starts_with('`')).then(|| &text[..code.len() + 2])
}

fn append_escaped_text(escaped: &mut String, character: char, before: &str, after: &str) {
    let is_before_digit = after.starts_with(|next: char| next.is_ascii_digit());
    let needs_backslash = match character {
        '\\' | '*' | '_' | '[' | ']' | '#' | '|' | '~' | '$' => true,
        '-' | '+' | '=' | '/' => before.is_empty(),
        '.' | ')' => !before.is_empty() && before.bytes().all(|byte| byte.is_ascii_digit()),
        _ => false,
    };
    let needs_separator = match character {
        '@' => true,
        '#' | '!' | '%' | '&' => is_before_digit,
        ':' => after.starts_with("//"),
        'w' | 'W' => after.get(..3).is_some_and(|next| next.eq_ignore_ascii_case("ww.")),
        _ => false,
    };
    if needs_backslash {
        escaped.push('\\');
    }
    match character {
        '<' => *escaped += "&lt;",
        '>' => *escaped += "&gt;",
        '&' => *escaped += "&amp;",
        '`' => *escaped += "&#96;",
        _ => escaped.push(character),
    }
    if needs_separator {
        *escaped += ZERO_WIDTH_SPACE;
    }
}

/// The cause of the verdict, such as "2 blocking findings".
pub fn describe_verdict(result: &ReviewResult) -> String {
    let blocking_count = result.iter_blocking_findings().count();
    match result.verdict {
        Verdict::Pass if result.findings.is_empty() => "no findings".into(),
        Verdict::Pass => format!("{}, none blocking", pluralize(result.findings.len(), "finding")),
        Verdict::Fail if blocking_count > 0 => pluralize(blocking_count, "blocking finding"),
        Verdict::Fail => "the change is off-target".into(),
        Verdict::Inconclusive if result.has_no_usable_reply() => "no reviewer answered".into(),
        Verdict::Inconclusive => "the change could not be fully judged".into(),
    }
}

/// The base, and why it was selected. Not escaped.
pub fn describe_base(label: &str, reason: &str) -> String {
    if reason.is_empty() { label.to_owned() } else { format!("{label}: {reason}") }
}

/// The provider's name and its model, as reported or else as configured. Not escaped.
pub fn describe_reviewer(reviewer: &Reviewer) -> String {
    match reviewer.reported_model.as_ref().or(reviewer.model.as_ref()) {
        Some(model) => format!("{} ({model})", reviewer.name),
        None => reviewer.name.clone(),
    }
}

/// Every reviewer that replied, or "none". Not escaped.
pub fn describe_reviewers(result: &ReviewResult) -> String {
    let descriptions: Vec<String> = result.reviewers.iter().map(describe_reviewer).collect();
    if descriptions.is_empty() { "none".into() } else { descriptions.join(", ") }
}

pub fn render_result(result: &ReviewResult) -> String {
    format!("# {}\n\n{}", result.verdict, render_sections(result))
}

pub(super) fn render_artifact_body(report: &LoopReport) -> String {
    let feature = escape(&report.feature);
    let mut markdown = format!("# Review of {feature} ({}): {}\n\n", report.phase, report.conclusion);
    markdown += match report.conclusion {
        Conclusion::Approved => "A person approved this work without a PASS.\n\n",
        Conclusion::Rejected => "A person rejected this work.\n\n",
        Conclusion::Bypass => {
            "Review was bypassed with `CCT_PEER_BYPASS=true`. `cct verify` rejects this file.\n\n"
        }
        Conclusion::Pass | Conclusion::Fail | Conclusion::Inconclusive => "",
    };
    if let Some(reason) = &report.decision_reason {
        markdown += &format!("Reason: {}\n\n", escape(reason));
    }
    let Some(last_result) = report.last_result() else {
        return markdown + "No round was completed.\n";
    };
    markdown + &render_sections(last_result) + &render_rounds(report)
}

/// A bullet list of who reviewed what, and of any errors.
pub fn render_details(result: &ReviewResult) -> String {
    let coverage = &result.coverage;
    let mut detail_items = vec![format!("Reviewer: {}", describe_reviewers(result))];
    if let Some(model) = &result.subject_model {
        detail_items.push(format!("Author's model: {model}"));
    }
    let scope = result.scope.map_or_else(|| "not judged".to_owned(), |scope| scope.to_string());
    detail_items.push(format!("Scope: {scope}"));
    detail_items.push(format!("Base: {}", describe_base(&result.base, &result.base_reason)));
    detail_items.push(format!(
        "Read: {} of {}",
        coverage.reviewed.len(),
        pluralize(coverage.files, "changed file")
    ));
    let files_read = result.list_files_read();
    if !files_read.is_empty() {
        detail_items.push(format!("Also read through tools: {}", format_truncated_list(&files_read)));
    }
    detail_items.push(format!("Usage: {}", result.usage));
    for provider in &result.skipped_providers {
        detail_items.push(format!("Skipped {}: {}", provider.name, provider.reason));
    }
    detail_items.extend_from_slice(&result.inconclusive_reasons);
    if let Some(breaker) = &result.breaker {
        detail_items.push(breaker.reason.clone());
    }
    detail_items.extend_from_slice(&result.notes);
    detail_items.iter().map(|item| format!("- {}\n", escape(item))).collect()
}

/// A finding as one list item, with no line break.
pub fn format_finding_item(finding: &Finding) -> String {
    let location = escape(&finding.format_location());
    let confidence = finding.confidence.map_or_default(|value| format!(", confidence {value}"));
    let problem = escape(&finding.problem);
    format!("- **{}** {location}: {problem} (`{}`{confidence})", finding.priority, finding.id)
}

/// A finding's id, category, state, confidence and reviewers, on one line.
pub fn format_finding_attributes(finding: &Finding) -> String {
    let mut attributes = format!("`{}`, {}", finding.id, escape(&finding.category));
    if finding.blocking {
        attributes += ", blocking";
    }
    if !finding.verified {
        attributes += ", unverified";
    }
    if let Some(confidence) = finding.confidence {
        attributes += &format!(", confidence {confidence}");
    }
    format!("{attributes}, raised by {}", escape(&finding.raised_by.join(" and ")))
}

fn render_sections(result: &ReviewResult) -> String {
    let mut markdown = render_details(result);
    for (title, text) in [("Summary", &result.summary), ("Simplification", &result.simplification)] {
        if !text.is_empty() {
            markdown += &format!("\n## {title}\n\n{}\n", escape(text));
        }
    }
    let (uncertain_findings, confident_findings): (Vec<&Finding>, Vec<&Finding>) =
        result.findings.iter().partition(|finding| finding.is_uncertain);
    markdown += "\n## Findings\n";
    if confident_findings.is_empty() {
        markdown += "\nNone.\n";
    }
    for finding in confident_findings {
        markdown += &render_finding(finding);
    }
    if !uncertain_findings.is_empty() {
        markdown += "\n## Less certain findings\n\n";
        for finding in uncertain_findings {
            markdown += &format!("{}\n", format_finding_item(finding));
        }
    }
    if !result.coverage.skipped.is_empty() {
        markdown += "\n## Not sent\n\n";
        for file in &result.coverage.skipped {
            markdown += &format!("- {}: {}\n", escape(&file.path), escape(&file.reason));
        }
    }
    markdown
}

fn render_rounds(report: &LoopReport) -> String {
    let mut markdown = String::from("\n## Rounds\n\n");
    markdown += "| Round | Verdict | Reviewer | Blocking | Usage |\n|---|---|---|---|---|\n";
    let mut resolution_items = String::new();
    for (round, number) in report.rounds.iter().zip(1..) {
        let result = &round.result;
        markdown += &format!(
            "| {number} | {} | {} | {} | {} |\n",
            result.verdict,
            escape(&result.peer_profile),
            result.iter_blocking_findings().count(),
            escape(&result.usage.to_string())
        );
        for (id, resolution) in &round.resolutions {
            let detail = escape(&resolution.detail);
            resolution_items +=
                &format!("- After round {number}, `{id}` {}: {detail}\n", resolution.disposition);
        }
    }
    markdown += &format!("\nTotal: {}.\n", escape(&report.usage.to_string()));
    if !resolution_items.is_empty() {
        markdown += &format!("\n## Answers\n\n{resolution_items}");
    }
    markdown
}

fn render_finding(finding: &Finding) -> String {
    let mut markdown = format!(
        "\n### {} {}\n\n{}\n\n{}\n",
        finding.priority,
        escape(&finding.format_location()),
        format_finding_attributes(finding),
        escape(&finding.problem),
    );
    if !finding.source.is_empty() {
        let diff: String = finding
            .source
            .iter()
            .map(|line| format!("{}{}\n", line.mark, to_printable(&line.text)))
            .collect();
        let longest_backtick_run = diff.split(|character| character != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_backtick_run.max(2) + 1);
        markdown += &format!("\n{fence}diff\n{diff}{fence}\n");
    }
    if !finding.fix.is_empty() {
        markdown += &format!("\nFix: {}\n", escape(&finding.fix));
    }
    if let Some(resolution) = &finding.resolution {
        let detail = escape(&resolution.detail);
        markdown += &format!("\nThe author answered {}: {detail}\n", resolution.disposition);
    }
    markdown
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_simple_code_span_is_kept() {
        assert_eq!(escape("`Vec<T>` and `a_b` differ_"), "`Vec<T>` and `a_b` differ\\_");
    }

    #[test]
    fn a_mention_is_escaped_even_in_a_code_span() {
        assert_eq!(escape("`@team`"), "&#96;@&#8203;team&#96;");
    }

    #[test]
    fn a_quick_action_cannot_start_a_line() {
        assert_eq!(escape("/merge\n/approve"), "\\/merge /approve");
    }

    #[test]
    fn references_and_urls_are_escaped() {
        assert_eq!(escape("#1 !2 www.a.b http://c"), "\\#&#8203;1 !&#8203;2 w&#8203;ww.a.b http:&#8203;//c");
    }

    proptest! {
        #![proptest_config(crate::property_testing::build_config(256))]

        #[test]
        fn escaped_text_has_markup_only_in_closed_code_spans(text in "[`@<!/a \n\r\\\\|é-]{0,24}") {
            let escaped_text = escape(&text);
            let has_line_break = escaped_text.contains(['\n', '\r']);
            prop_assert!(!has_line_break && !escaped_text.starts_with('/'));
            prop_assert!(!escaped_text.contains("``") && !escaped_text.contains("<!"));
            prop_assert_eq!(escaped_text.matches('@').count(), escaped_text.matches("@&#8203;").count());
            let segments: Vec<&str> = escaped_text.split('`').collect();
            prop_assert_eq!(segments.len() % 2, 1);
            prop_assert!(segments.iter().step_by(2).all(|segment| !segment.contains('<')));
        }
    }
}

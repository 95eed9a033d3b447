//! The Markdown of inline comments and of the summary. A model's text is escaped, and no comment has
//! a code fence, whose content could not be.

use super::api::abbreviate_commit;
use super::marker::{self, FindingRecord, FindingState};
use crate::artifact::markdown::{
    describe_verdict, escape, format_finding_attributes, format_finding_item, render_details,
};
use crate::review::{Finding, ReviewResult, is_secret_finding};
use crate::text::{pluralize, truncate};

/// With the marker and the fixed text, these keep the summary under GitHub's 65,536 characters.
const MAX_FINDING_LIST_BYTES: usize = 22_000;
const MAX_DETAIL_LIST_BYTES: usize = 4000;
const MAX_PARAGRAPH_BYTES: usize = 600;
/// An inline comment has the whole text.
const MAX_SHORT_PROBLEM_BYTES: usize = 160;

const REPLY_INSTRUCTIONS: &str = "To answer a finding, reply in its thread, or write a comment that \
    contains its id. The reviewer reads the answer in the next run.";

/// A finding, and whether it has an inline comment.
pub(super) struct SummaryEntry {
    pub record: FindingRecord,
    pub has_thread: bool,
}

pub(super) fn render_inline_comment(record: &FindingRecord) -> String {
    let finding = &record.finding;
    let mut content = format!("**{}** {}\n\n", finding.priority, escape(&finding.problem));
    if !finding.fix.is_empty() {
        content += &format!("**Fix:** {}\n\n", escape(&finding.fix));
    }
    if is_secret_finding(finding) && finding.blocking {
        content += "If this is not a real secret, reply with the word `disputed` and the reason.\n\n";
    }
    content += &format!("<sub>{}</sub>", format_finding_attributes(finding));
    if let Some(status) = describe_closed_state(&record.state) {
        content = format!("**{status}.**\n\n{}", render_collapsed_section("The finding", &content));
    }
    format!("{}\n\n{content}", marker::encode_finding(record))
}

pub(super) fn render_summary(result: &ReviewResult, commit: &str, entries: &[SummaryEntry]) -> String {
    let summary_records = entries.iter().filter(|entry| !entry.has_thread).map(|entry| &entry.record);
    let mut blocks = vec![
        marker::encode_summary(summary_records),
        format!("### cct review: {}", result.verdict),
        format!("Commit {}: {}.", escape(abbreviate_commit(commit)), describe_verdict(result)),
    ];
    for (label, text) in [("Summary", &result.summary), ("Simplification", &result.simplification)] {
        if !text.is_empty() {
            blocks.push(format!("**{label}:** {}", escape(&truncate(text, MAX_PARAGRAPH_BYTES))));
        }
    }
    blocks.extend(render_finding_lists(entries));
    let details =
        take_lines(render_details(result).lines().map(str::to_owned), &mut { MAX_DETAIL_LIST_BYTES });
    if result.inconclusive_reasons.is_empty() {
        blocks.push(render_collapsed_section("Details", &details));
    } else {
        blocks.push(format!("#### Details\n\n{details}"));
    }
    if entries.iter().any(|entry| entry.record.is_open()) {
        blocks.push(format!("<sub>{REPLY_INSTRUCTIONS}</sub>"));
    }
    blocks.join("\n\n")
}

fn render_finding_lists(entries: &[SummaryEntry]) -> Vec<String> {
    let mut summary_only_items = Vec::new();
    let mut inline_items = Vec::new();
    let mut uncertain_items = Vec::new();
    let mut closed_items = Vec::new();
    for entry in entries {
        let finding = &entry.record.finding;
        if let Some(status) = describe_closed_state(&entry.record.state) {
            closed_items.push(format!("{} {status}.", format_short_item(finding)));
        } else if finding.is_uncertain {
            uncertain_items.push(format_finding_item(finding));
        } else if entry.has_thread {
            inline_items.push(format_short_item(finding));
        } else {
            summary_only_items.push(format_full_item(finding));
        }
    }
    // The findings that appear nowhere else are the first to use the size budget.
    let mut remaining_bytes = MAX_FINDING_LIST_BYTES;
    let mut blocks = Vec::new();
    for (title, items) in [("Without an inline comment", summary_only_items), ("Inline", inline_items)] {
        if !items.is_empty() {
            blocks.push(format!("#### {title}\n\n{}", take_lines(items, &mut remaining_bytes)));
        }
    }
    for (noun, items) in [("less certain finding", uncertain_items), ("closed finding", closed_items)] {
        if !items.is_empty() {
            let title = pluralize(items.len(), noun);
            blocks.push(render_collapsed_section(&title, &take_lines(items, &mut remaining_bytes)));
        }
    }
    blocks
}

fn format_short_item(finding: &Finding) -> String {
    let problem = truncate(&finding.problem, MAX_SHORT_PROBLEM_BYTES).into_owned();
    format_finding_item(&Finding { problem, confidence: None, ..finding.clone() })
}

fn format_full_item(finding: &Finding) -> String {
    let mut item = format_finding_item(finding);
    if !finding.verified {
        item += " The quoted line was not found.";
    }
    if !finding.fix.is_empty() {
        item += &format!(" **Fix:** {}", escape(&finding.fix));
    }
    item
}

/// Joins the list items that fit in `remaining_bytes`, and counts the others in a last item.
fn take_lines(items: impl IntoIterator<Item = String>, remaining_bytes: &mut usize) -> String {
    let mut lines = Vec::new();
    let mut omitted_count = 0;
    for item in items {
        if let Some(bytes) = remaining_bytes.checked_sub(item.len() + 1) {
            *remaining_bytes = bytes;
            lines.push(item);
        } else {
            omitted_count += 1;
        }
    }
    if omitted_count > 0 {
        lines.push(format!("- {omitted_count} more, which the output of `cct review` lists"));
    }
    lines.join("\n")
}

fn describe_closed_state(state: &FindingState) -> Option<String> {
    let (description, commit) = match state {
        FindingState::Open => return None,
        FindingState::Fixed { commit } => ("Fixed in", commit),
        FindingState::Withdrawn { commit } => ("No longer raised as of", commit),
    };
    Some(format!("{description} {}", escape(abbreviate_commit(commit))))
}

fn render_collapsed_section(title: &str, markdown: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{markdown}\n\n</details>")
}

#[cfg(test)]
mod tests {
    use super::*;

    const GITHUB_MAX_BODY_LENGTH: usize = 65_536;

    fn build_record(text: &str) -> FindingRecord {
        FindingRecord::new(&Finding {
            id: "f-1".into(),
            category: text.into(),
            quote: text.into(),
            problem: text.into(),
            fix: text.into(),
            ..Finding::default()
        })
    }

    #[test]
    fn comments_fit_the_size_limit_whatever_the_text() {
        for text in ["@".repeat(9000), "\"".repeat(9000), "&1".repeat(9000), "\u{1}".repeat(9000), "a".into()]
        {
            let record = build_record(&text);
            assert!(render_inline_comment(&record).len() < GITHUB_MAX_BODY_LENGTH);
            let result = ReviewResult {
                summary: text.clone(),
                simplification: text.clone(),
                notes: vec![text; 5],
                ..ReviewResult::default()
            };
            let entry_count = if record.finding.problem == "a" { 2000 } else { 12 };
            let entries =
                Vec::from_fn(entry_count, |_| SummaryEntry { record: record.clone(), has_thread: false });
            let summary = render_summary(&result, "c", &entries);
            assert!(summary.len() < GITHUB_MAX_BODY_LENGTH, "{}", summary.len());
            assert!(summary.contains(" more, which the output"));
        }
    }
}

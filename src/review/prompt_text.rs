//! The fixed sentences of a prompt, and the formats of its entries.

use super::dismissal::{Dismissal, DismissalOrigin};
use super::file_diff::{FileDiff, LineKind};
use super::finding::Finding;
use super::result::{Focus, Phase};
use super::task::Task;
use crate::text::{self, Hasher};

const MAX_OUTLINE_LINE_BYTES: usize = 160;
/// The end of every closing fence line.
pub const FENCE_SUFFIX: &str = "END>>>";
pub const DISMISSAL_INSTRUCTION: &str = "These findings were closed without a fix, and their code has not \
    changed since. Do not raise one again unless you have evidence that its reason is wrong.";

/// Appends `content` between fence lines, and returns the closing one. The tag is a hash of the
/// content, so the content cannot contain its own closing line.
pub fn append_fenced_data(output: &mut String, title: &str, content: &str) -> String {
    let tag = &Hasher::default().update(title).update(content).finish()[..12];
    let closing_fence = format!("{tag} {FENCE_SUFFIX}");
    output.extend(["<<<DATA ", tag, " ", title, "\n", content.trim_suffix('\n'), "\n", &closing_fence, "\n"]);
    closing_fence
}

/// A header line, and the least indented changed lines that fit in `max_bytes`, in their original order.
pub fn format_file_outline(file: &FileDiff, max_bytes: usize) -> String {
    let added_count = file.count_lines_of_kind(LineKind::Added);
    let removed_count = file.count_lines_of_kind(LineKind::Removed);
    let mut outline = format!("{}: +{added_count} -{removed_count}\n", file.title);
    let changed_lines =
        file.iter_lines().filter(|line| line.kind != LineKind::Context && line.text.trim().len() > 3);
    let mut lines: Vec<_> = changed_lines.enumerate().collect();
    lines.sort_by_key(|(_, line)| line.text.len() - line.text.trim_start().len());
    let mut byte_count = outline.len();
    let mut selected_lines = Vec::new();
    for (index, line) in lines {
        let row = format!("{}{}\n", line.kind.to_mark(), text::truncate(line.text, MAX_OUTLINE_LINE_BYTES));
        byte_count += row.len();
        if byte_count > max_bytes {
            break;
        }
        selected_lines.push((index, row));
    }
    selected_lines.sort_unstable();
    outline.extend(selected_lines.into_iter().map(|(_, row)| row));
    outline
}

pub fn describe_assignment(phase: Phase, focus: Focus) -> &'static str {
    if phase == Phase::Plan {
        return "This is a plan, not yet built. Judge whether building it would meet the request, what it \
                overlooks, and whether a simpler plan would do.";
    }
    match focus {
        Focus::Code => {
            "Focus: code. Look at correctness, edge cases, error handling, security and performance."
        }
        Focus::Design => {
            "Focus: design. Look at architecture, interfaces, contracts, scaling and maintenance."
        }
        Focus::Both => {
            "Focus: both the code (correctness, errors, security, performance) and its design (structure, \
             interfaces, maintenance)."
        }
    }
}

pub fn describe_task(task: &Task) -> &'static str {
    match task {
        Task::WholeChange => "\nThat is the complete change.",
        Task::Bundle(_) => {
            "\nThat is one part of the change. Other requests review the other parts and judge the scope, so \
             report only defects of the code above, and give the scope as on-target."
        }
        Task::Overview => {
            "\nOther requests read every line for defects. Judge only the scope and the simplification of the \
             change as a whole; that the outline is partial is no reason for INCONCLUSIVE."
        }
    }
}

pub fn format_prior_finding(finding: &Finding) -> String {
    let Finding { id, priority, category, quote, problem, .. } = finding;
    let location = finding.format_location();
    let resolution = match &finding.resolution {
        Some(resolution) => format!("{}: {}", resolution.disposition, resolution.detail),
        None => "none".into(),
    };
    format!(
        "{id} {priority} {category} at {location}\nquote: {quote}\nproblem: {problem}\n\
         author's answer: {resolution}\n\n"
    )
}

pub fn format_dismissal(dismissal: &Dismissal) -> String {
    let closed_by = match dismissal.origin {
        DismissalOrigin::AcceptedDispute => "a reviewer accepted the author's dispute",
        DismissalOrigin::Approval => "a person approved it",
    };
    let reason = if dismissal.reason.is_empty() { "none was given" } else { &dismissal.reason };
    let quote = dismissal.anchor.as_ref().map_or("the whole file", |anchor| anchor.text.trim());
    let file = text::to_single_line(&dismissal.file);
    format!("in {file}, {closed_by}\nreason: {reason}\nquote: {quote}\nproblem: {}\n\n", dismissal.problem)
}

//! The result of `cct verify` as text, Markdown and JSON.

use serde::Serialize;

use super::style::{ACCENT, BOLD, ERROR, SUCCESS, apply_style};
use crate::artifact::markdown::escape;
use crate::artifact::verify::Verification;
use crate::review::Verdict;
use crate::text::{format_truncated_list, pluralize, to_single_line};

#[derive(Serialize)]
pub(super) struct VerificationJson<'a> {
    version: u32,
    verdict: Verdict,
    #[serde(flatten)]
    verification: &'a Verification,
}

impl<'a> VerificationJson<'a> {
    pub(super) fn new(verification: &'a Verification) -> Self {
        Self {
            version: crate::review::RESULT_FORMAT_VERSION,
            verdict: compute_verdict(verification),
            verification,
        }
    }
}

pub(super) fn compute_verdict(verification: &Verification) -> Verdict {
    if verification.problems.is_empty() { Verdict::Pass } else { Verdict::Fail }
}

pub(super) fn format_headline(verification: &Verification) -> String {
    if verification.files == 0 && verification.problems.is_empty() {
        return format!("PASS: no committed file differs from {}", to_single_line(&verification.base));
    }
    let mut headline = format!(
        "{}: a passed review{} covers {} of {} against {}",
        compute_verdict(verification),
        if verification.has_approval { " or a person's approval" } else { "" },
        verification.covered,
        pluralize(verification.files, "changed file"),
        to_single_line(&verification.base)
    );
    if !verification.problems.is_empty() {
        headline += &format!("; {}", pluralize(verification.problems.len(), "problem"));
    } else if !verification.unreviewed.is_empty() {
        headline += "; the other files need no review without `--require`";
    }
    headline
}

pub(super) fn render_text(verification: &Verification) -> String {
    let style = if verification.problems.is_empty() { SUCCESS } else { ERROR };
    let mut text = format!("{}\n", apply_style(style, format_headline(verification)));
    for group in verification.problems.chunk_by(|left, right| left.fix == right.fix) {
        text.push('\n');
        for problem in group {
            let file = apply_style(BOLD, to_single_line(&problem.file));
            text += &format!("{file}: {}\n", to_single_line(&problem.problem));
        }
        text += &format!("  {} {}\n", apply_style(ACCENT, "fix:"), to_single_line(&group[0].fix));
    }
    if verification.files == 0 {
        text += "\nOnly commits are read, and this branch adds none that changes a file.\n";
    }
    if !verification.unreviewed.is_empty() {
        let paths = format_truncated_list(&verification.unreviewed);
        text += &format!("\nNot reviewed, which only `--require` rejects: {paths}\n");
    }
    text
}

pub(super) fn render_markdown(verification: &Verification) -> String {
    let mut markdown = format!("# {}\n\n", escape(&format_headline(verification)));
    for problem in &verification.problems {
        markdown += &format!(
            "- **{}**: {}. Fix: {}.\n",
            escape(&problem.file),
            escape(&problem.problem),
            escape(&problem.fix)
        );
    }
    for path in &verification.unreviewed {
        markdown += &format!("- {}: not reviewed\n", escape(path));
    }
    markdown
}

//! `cct review show`.

use std::path::Path;

use anyhow::Result;

use super::format::FormatFlags;
use crate::artifact::{Conclusion, LoopReport};
use crate::cli::ui;
use crate::config::layout::SUMMARY_DIRECTORY;
use crate::context::Context;
use crate::error::Exit;
use crate::output::{self, html};
use crate::platform::fs;
use crate::platform::path::find_repository_root;
use crate::review::ReviewResult;
use crate::workflow::history;
use crate::workflow::one_off::{self, LastResult};

enum RecordedReview {
    Loop { report: Box<LoopReport>, result: ReviewResult },
    OneOff(LastResult),
}

pub fn run(context: &Context, html_path: Option<&Path>, format_flags: FormatFlags) -> Result<()> {
    let review = load_latest_review(context)?.ok_or_else(|| {
        let hint = "run `cct review` or `cct review submit`";
        Exit::NoInput.error("no review has been recorded for this work", hint)
    })?;
    let Some(path) = html_path else {
        let (RecordedReview::Loop { result, .. } | RecordedReview::OneOff(LastResult { result, .. })) =
            &review;
        return format_flags.print_output(context, |format| output::render_result(result, format));
    };
    let page = match &review {
        RecordedReview::Loop { report, result } => html::render_loop(report, result),
        RecordedReview::OneOff(last) => html::render_one_off(&last.result, last.finished_at),
    };
    write_report(context, path, &page)
}

/// Returns the loop's last round or the last one-off review, whichever is newer.
fn load_latest_review(context: &Context) -> Result<Option<RecordedReview>> {
    let last_one_off = one_off::load_last_result(context);
    if let Some(report) = history::load_latest_loop(context)?
        && last_one_off.as_ref().is_none_or(|last| last.finished_at <= report.updated_at)
        && let Some(result) = build_loop_result(&report)
    {
        return Ok(Some(RecordedReview::Loop { report: Box::new(report), result }));
    }
    Ok(last_one_off.map(RecordedReview::OneOff))
}

/// The last round's result, with what has happened to the loop since.
fn build_loop_result(report: &LoopReport) -> Option<ReviewResult> {
    let round = report.rounds.last()?;
    let mut result = round.result.clone();
    result.breaker.clone_from(&report.breaker);
    for finding in &mut result.findings {
        if let Some(resolution) = round.resolutions.get(&finding.id) {
            finding.resolution = Some(resolution.clone());
        }
    }
    if report.conclusion != Conclusion::from(result.verdict) {
        let reason = report.decision_reason.as_ref().map_or_default(|reason| format!(": {reason}"));
        result.notes.push(format!("since this round, the loop has become {}{reason}", report.conclusion));
    }
    Some(result)
}

fn write_report(context: &Context, path: &Path, page: &str) -> Result<()> {
    // A device such as `/dev/stdout` can be written to, but not replaced.
    if path.exists() && !path.is_file() {
        return Ok(fs_err::write(path, page)?);
    }
    let resolved_path = fs::resolve(&context.working_directory.join(path))?;
    let old_content = String::from_utf8_lossy_owned(fs::read(&resolved_path)?.unwrap_or_default());
    if !old_content.is_empty() && !old_content.contains(html::GENERATOR_MARKER) {
        let message = format!("`{}` exists and is not a cct report", path.display());
        return Err(Exit::Failed.error(message, "choose another name, or remove the file"));
    }
    fs::write(&resolved_path, page.as_bytes())?;
    if let Some(root) = find_repository_root(&context.working_directory)
        && resolved_path.starts_with(root)
        && !resolved_path.starts_with(root.join(SUMMARY_DIRECTORY))
    {
        ui::print_warning(format!(
            "unless git ignores it, the report is now part of the change; \
             a file in `{SUMMARY_DIRECTORY}/` never is"
        ));
    }
    ui::print_line(format!("Wrote {}.", path.display()))
}

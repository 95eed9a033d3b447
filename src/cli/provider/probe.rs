//! `cct provider probe`.

use anyhow::Result;
use clap::Args;

use crate::cli::ui;
use crate::config::Profile;
use crate::context::Context;
use crate::error::Exit;
use crate::output::style::{ERROR, SUCCESS, WARNING, apply_style};
use crate::review::probe::{self, ProbeReport, ProbeSize, ProbeVerdict, Trial};
use crate::text::{pluralize, to_single_line};

const PROBE_DISCLAIMER: &str =
    "\nThe pairs are small, model-written and model-labelled: read this as a guide, not a benchmark.\n";

#[derive(Args)]
pub struct ProbeArgs {
    /// The provider
    name: String,
    /// Run the whole built-in set of pairs, to compare reviewers
    #[arg(long)]
    full: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl ProbeArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let size = if self.full { ProbeSize::AllPairs } else { ProbeSize::OnePair };
        let report = collect_report(context, &Profile::load(context)?, &self.name, size)?;
        if self.json {
            ui::print_json(&report)?;
        } else {
            ui::print_text(render_report(&report, size))?;
        }
        Ok(select_exit_code(&report))
    }
}

/// Probes the provider `name` with one pair, and prints the report.
pub(super) fn run_probe(context: &Context, profile: &Profile, name: &str) -> Result<Exit> {
    let report = collect_report(context, profile, name, ProbeSize::OnePair)?;
    ui::print_text(render_report(&report, ProbeSize::OnePair))?;
    Ok(select_exit_code(&report))
}

fn collect_report(context: &Context, profile: &Profile, name: &str, size: ProbeSize) -> Result<ProbeReport> {
    let provider = profile.get_provider(name)?;
    let redactor = profile.build_redactor(context);
    ui::run_with_progress(|progress| probe::run_probe(context, &provider, &redactor, size, progress))
}

fn select_exit_code(report: &ProbeReport) -> Exit {
    match report.verdict {
        ProbeVerdict::Pass => Exit::Ok,
        ProbeVerdict::Fail => Exit::Failed,
        ProbeVerdict::NoAnswer => Exit::NoAnswer,
    }
}

fn render_report(report: &ProbeReport, size: ProbeSize) -> String {
    let style = if report.verdict == ProbeVerdict::Pass { SUCCESS } else { ERROR };
    let headline =
        format!("{}: {} {}", report.verdict, to_single_line(&report.provider), describe_verdict(report));
    let mut output = format!("{}\n\n", apply_style(style, headline));
    if size == ProbeSize::OnePair {
        return output + &ui::format_table(&build_summary_rows(report));
    }
    let trial_rows: Vec<Vec<String>> = report.trials.iter().map(build_trial_row).collect();
    output.extend([
        &ui::format_table(&trial_rows),
        "\n",
        &ui::format_table(&build_summary_rows(report)),
        PROBE_DISCLAIMER,
    ]);
    output
}

fn describe_verdict(report: &ProbeReport) -> &'static str {
    match report.verdict {
        ProbeVerdict::Pass => "tells faulty work from clean",
        ProbeVerdict::NoAnswer => "gave no usable answer",
        ProbeVerdict::Fail if report.passed_clean_count > 0 => "caught no seeded fault",
        ProbeVerdict::Fail if report.caught_count > 0 => "blocks clean work",
        ProbeVerdict::Fail => "blocks clean work, and caught no seeded fault",
    }
}

fn build_trial_row(trial: &Trial) -> Vec<String> {
    let format_outcome = |outcome: Option<bool>, success_text: &str, failure_text: &str| match outcome {
        Some(true) => apply_style(SUCCESS, success_text),
        Some(false) => apply_style(ERROR, failure_text),
        None => apply_style(WARNING, "no answer"),
    };
    let mut row = vec![
        trial.name.clone(),
        trial.kind.clone(),
        format_outcome(trial.caught, "caught", "missed"),
        format_outcome(trial.passed_clean, "control passed", "control blocked"),
    ];
    if trial.tool_call_count > 0 {
        row.push(pluralize(trial.tool_call_count, "tool call"));
    }
    row
}

fn build_summary_rows(report: &ProbeReport) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    let mut add_row = |label: &str, value: String| rows.push(vec![label.to_owned(), value]);
    let pair_count = report.trials.len();
    let response_count =
        report.caught_count + report.missed_count + report.passed_clean_count + report.falsely_blocked_count;
    add_row("answered", format!("{response_count} of {}", 2 * pair_count));
    add_row("caught", format!("{} of {}", report.caught_count, pluralize(pair_count, "seeded fault")));
    let cross_file_trials: Vec<&Trial> = report.trials.iter().filter(|trial| trial.is_cross_file).collect();
    if !cross_file_trials.is_empty() {
        let caught_count = cross_file_trials.iter().filter(|trial| trial.caught == Some(true)).count();
        let total_count = cross_file_trials.len();
        add_row(
            "cross-file",
            format!("{caught_count} of the {total_count} that show only in an unchanged file"),
        );
    }
    add_row("passed clean", format!("{} of {pair_count}", report.passed_clean_count));
    add_row("falsely blocked", format!("{} of {pair_count}", report.falsely_blocked_count));
    if response_count > 0 {
        add_row("tools", describe_tool_use(report));
    }
    add_row("time", format!("{:.1} s", report.seconds));
    if report.usage.requests > 0 {
        add_row("usage", report.usage.to_string());
    }
    for note in &report.notes {
        add_row("note", to_single_line(note));
    }
    if let Some(reason) = &report.failure {
        add_row("failure", to_single_line(reason));
    }
    rows
}

fn describe_tool_use(report: &ProbeReport) -> String {
    match report.used_tools {
        None => "not observed: a command reads the snapshot itself".into(),
        Some(false) if report.trials.iter().any(|trial| trial.is_cross_file) => "not used".into(),
        Some(false) => "not used; only the pairs of `--full` need them".into(),
        Some(true) => {
            let used_count = report.trials.iter().filter(|trial| trial.tool_call_count > 0).count();
            format!("used in {used_count} of {}", pluralize(report.trials.len(), "pair"))
        }
    }
}

//! `cct doctor`.

use anyhow::Result;
use clap::Args;

use super::ui;
use crate::context::Context;
use crate::doctor::{self, Check, GatedSessions, Level, Report};
use crate::error::Exit;
use crate::install::project;
use crate::output::style::{ACCENT, ERROR, SUCCESS, WARNING, apply_style};
use crate::text::{pluralize, to_single_line};

#[derive(Args)]
pub struct DoctorArgs {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl DoctorArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let report = doctor::run_checks(context, &project::find_root(context, None)?)?;
        if self.json {
            ui::print_json(&report)?;
        } else {
            let rows: String = report.checks.iter().map(format_check).collect();
            ui::print_text(format!("{}\n\n{rows}", format_headline(&report)))?;
        }
        Ok(Exit::ok_if(report.is_ok))
    }
}

fn format_headline(report: &Report) -> String {
    if !report.is_ok {
        return apply_style(ERROR, format!("FAIL: {}", pluralize(report.count_problems(), "problem")));
    }
    match report.gated_sessions {
        GatedSessions::All => apply_style(SUCCESS, "OK: review is live"),
        GatedSessions::Launched => {
            apply_style(SUCCESS, "OK: review is live in sessions started with `--peer-review`")
        }
        GatedSessions::None => {
            apply_style(WARNING, "OK: the project's review rules are loaded, but no session is gated")
        }
    }
}

fn format_check(check: &Check) -> String {
    let level = match check.level {
        Level::Ok => apply_style(SUCCESS, "ok     "),
        Level::Warning => apply_style(WARNING, "warning"),
        Level::Problem => apply_style(ERROR, "problem"),
    };
    let mut text = format!("{level}  {}: {}\n", check.name, to_single_line(&check.detail));
    if let Some(fix) = &check.fix {
        text.push_str(&format!("         {} {}\n", apply_style(ACCENT, "fix:"), to_single_line(fix)));
    }
    text
}

//! The subcommands of the gated loop: `submit`, `status`, `resolve` and `decide`.

use anyhow::Result;
use clap::Args;

use super::options::ReviewFlags;
use super::select_exit_code;
use crate::cli::ui;
use crate::context::Context;
use crate::error::Exit;
use crate::output::gate::{Audience, build_status_json, render_round, render_short_status, render_status};
use crate::output::{self, Format};
use crate::review::{Disposition, Phase, Resolution};
use crate::text::{pluralize, to_single_line};
use crate::workflow::Project;
use crate::workflow::caller::Caller;
use crate::workflow::decide::run_decide_command;
use crate::workflow::messages::describe_decision;
use crate::workflow::resolve::resolve_finding;
use crate::workflow::state::Decision;
use crate::workflow::status::query_status;
use crate::workflow::submit::{Submission, submit};

fn open_project(context: &Context) -> Result<(Project<'_>, Caller)> {
    let project = Project::open(context, &context.working_directory)?;
    let caller = Caller::identify(context, &project.store)?;
    Ok((project, caller))
}

#[derive(Args)]
pub struct SubmitArgs {
    #[command(flatten)]
    flags: ReviewFlags,
    /// The feature's directory under specs/; by default from the plan or the branch
    #[arg(long, value_name = "ID")]
    feature: Option<String>,
    /// What to review; a plan gets one advisory round
    #[arg(long, default_value = "build")]
    phase: Phase,
}

impl SubmitArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, caller) = open_project(context)?;
        let format = self.flags.output.resolve();
        let submission =
            Submission { options: self.flags.into_options(), feature_id: self.feature, phase: self.phase };
        let result = ui::run_with_progress(|progress| submit(project, &caller, &submission, progress))?;
        let audience = match caller.host {
            Some(_) => Audience::Agent { decision_host: caller.get_decision_host() },
            None => Audience::User,
        };
        ui::print_text(match format {
            Format::Text => render_round(&result, audience),
            _ => output::render_result(&result, format),
        })?;
        Ok(select_exit_code(&result))
    }
}

#[derive(Args)]
pub struct StatusArgs {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Print one line, for a status line
    #[arg(long, conflicts_with = "json")]
    short: bool,
}

impl StatusArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let (project, caller) = open_project(context)?;
        let report = query_status(project, &caller)?;
        if self.json {
            ui::print_json(&build_status_json(&report, &caller))
        } else if self.short {
            ui::print_line(render_short_status(&report))
        } else {
            ui::print_line(render_status(&report, &caller))
        }
    }
}

#[derive(Args)]
pub struct ResolveArgs {
    /// The finding's id
    id: String,
    /// What the author did about it
    disposition: Disposition,
    /// What was done, or why the finding is wrong
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    detail: String,
}

impl ResolveArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let (project, caller) = open_project(context)?;
        let resolution = Resolution { disposition: self.disposition, detail: self.detail };
        let unresolved_count = resolve_finding(project, &caller, &self.id, resolution)?;
        ui::print_line(format!(
            "Recorded {} as {}; {} unanswered. The reviewer decides at the next `cct review submit`.",
            to_single_line(&self.id),
            self.disposition,
            pluralize(unresolved_count, "blocking finding")
        ))
    }
}

#[derive(Args)]
pub struct DecideArgs {
    /// Approve opens the gate without a PASS; retry resets the breakers
    decision: Decision,
    /// Why; after an approval the reviewer is shown it whenever the same code is sent
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
}

impl DecideArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let (project, caller) = open_project(context)?;
        run_decide_command(project, &caller, self.decision, self.reason.as_deref())?;
        ui::print_line(describe_decision(self.decision))
    }
}

//! `cct status`.

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::{plans, ui};
use crate::context::Context;
use crate::error::Exit;
use crate::install::home::Home;
use crate::install::project::{self, Project};
use crate::install::{ItemState, ItemStatus};
use crate::output::style::{DIM, SUCCESS, WARNING, apply_style};
use crate::platform::path::display_path;
use crate::{hosts, text};

#[derive(Args)]
#[group(skip)]
pub struct StatusArgs {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct StatusReport {
    items: Vec<ItemReport>,
}

#[derive(Serialize)]
struct ItemReport {
    owner: &'static str,
    path: String,
    state: ItemState,
    /// The diff that an install would apply, or why it would fail.
    detail: String,
}

impl StatusArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let home = Home::new(context)?;
        let all_hosts = hosts::collect_items(context)?;
        let mut statuses = home.collect_statuses(&all_hosts)?;
        for description in home.describe_other_installs(&all_hosts)? {
            ui::print_warning(description);
        }
        match Project::open(context, &project::find_root(context, None)?) {
            Ok(project) => statuses.extend(project.collect_statuses(&[])),
            Err(error) => ui::print_warning(format!("the project's files are not listed: {error}")),
        }
        self.print_statuses(&statuses, "Nothing is installed. Run `cct setup`.")
    }

    /// `empty_message` replaces the list if there is no item.
    pub fn print_statuses(&self, statuses: &[ItemStatus], empty_message: &str) -> Result<Exit> {
        if self.json {
            ui::print_json(&StatusReport { items: statuses.iter().map(build_report).collect() })?;
        } else if statuses.is_empty() {
            ui::print_line(empty_message)?;
        } else {
            ui::print_text(statuses.iter().map(format_row).collect::<String>())?;
        }
        Ok(Exit::Ok)
    }
}

fn build_report(status: &ItemStatus) -> ItemReport {
    ItemReport {
        owner: status.owner,
        path: status.path.to_string_lossy().into_owned(),
        state: status.state,
        detail: format_detail(status),
    }
}

fn format_row(status: &ItemStatus) -> String {
    let state_style = if status.state == ItemState::Current { SUCCESS } else { WARNING };
    format!(
        "{}  {}  {}\n{}",
        apply_style(state_style, format!("{:<8}", status.state)),
        apply_style(DIM, format!("{:<11}", status.owner)),
        text::to_single_line(&display_path(&status.path)),
        plans::paint_diff(&format_detail(status))
    )
}

fn format_detail(status: &ItemStatus) -> String {
    match &status.plan {
        Err(error) => format!("{}\n", text::to_printable(&format!("{error:#}"))),
        Ok(plan) if let Some(edit) = plan.manual_edits.first() => {
            format!("{}\n{}", text::to_single_line(&edit.instruction), edit.json)
        }
        Ok(plan) if status.path.exists() => plan.steps.last().map_or_default(plans::format_diff),
        Ok(_) => String::new(),
    }
}

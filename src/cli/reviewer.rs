//! `cct reviewer`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, Subcommand};

use super::plans::{self, WriteOptions};
use super::setup::flags::SelectionFlags;
use super::status::StatusArgs;
use super::ui;
use crate::context::Context;
use crate::error::Exit;
use crate::install::documents::{self, LoaderFormat};
use crate::install::project::{self, Project, WarningKind};
use crate::install::tools::Tool;
use crate::platform::lock::Lock;
use crate::platform::path::display_path;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Install or refresh the review rules and a tool's loader
    Install {
        #[command(flatten)]
        target: TargetArgs,
        #[command(flatten)]
        options: WriteOptions,
    },
    /// Remove a tool's loader, and the rules with the last loader
    Uninstall {
        #[command(flatten)]
        target: TargetArgs,
        /// Print the plan, and remove nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Show the state of the rules and of each loader
    Status {
        #[command(flatten)]
        target: TargetArgs,
        #[command(flatten)]
        output: StatusArgs,
    },
    /// Print the loader block, for the source of a generated instruction file
    Loader {
        /// Add the front matter of a rulesync rule
        #[arg(long)]
        rulesync: bool,
    },
}

#[derive(Args)]
pub struct TargetArgs {
    #[command(flatten)]
    tools: SelectionFlags<Tool>,
    /// The project's directory; by default the current repository
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
}

impl TargetArgs {
    fn require_tools(&self) -> Result<&[Tool]> {
        if self.tools.selected.is_empty() {
            let hint = format!("pass one or more of {}", SelectionFlags::<Tool>::format_flags());
            return Err(Exit::Usage.error("no tool is named", hint));
        }
        Ok(&self.tools.selected)
    }
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Install { target, options } => run_install(context, &target, &options),
            Self::Uninstall { target, dry_run } => {
                let tools = target.require_tools()?;
                let project = open_project(context, target.directory.as_deref())?;
                let _lock = Lock::acquire(&project.root)?;
                let plan = project.plan_uninstall(tools)?;
                if dry_run { plans::print_dry_run(&plan) } else { plans::apply_plan(plan) }
            }
            Self::Status { target, output } => {
                let project = open_project(context, target.directory.as_deref())?;
                let statuses = project.collect_statuses(&target.tools.selected);
                output.print_statuses(
                    &statuses,
                    "No reviewer is installed here. Run `cct reviewer install --codex`.",
                )
            }
            Self::Loader { rulesync } => {
                let format = if rulesync { LoaderFormat::RulesyncRule } else { LoaderFormat::Markdown };
                ui::print_text(documents::format_loader(&open_project(context, None)?.layout, format))?;
                Ok(Exit::Ok)
            }
        }
    }
}

fn open_project<'a>(context: &'a Context, directory: Option<&Path>) -> Result<Project<'a>> {
    Project::open(context, &project::find_root(context, directory)?)
}

fn run_install(context: &Context, target: &TargetArgs, options: &WriteOptions) -> Result<Exit> {
    let tools = target.require_tools()?;
    let project = open_project(context, target.directory.as_deref())?;
    let _lock = Lock::acquire(&project.root)?;
    let plan = project.plan_install(tools, options.get_conflict_policy())?;
    if options.dry_run {
        return plans::print_dry_run(&plan);
    }
    plans::apply_plan(plan)?;
    print_warnings(&project)?;
    Ok(Exit::Ok)
}

pub fn print_warnings(project: &Project) -> Result<()> {
    for warning in project.collect_warnings() {
        match warning.kind {
            WarningKind::IgnoredByGit => ui::print_warning(format!("{}; {}", warning.cause, warning.fix)),
            WarningKind::UnfilledProjectRules => {
                let path = display_path(&project.root.join(project.layout.project_rules_path()));
                ui::print_line(format!(
                    "\nNext: fill in `{path}`, commit these files, and start a new session."
                ))?;
            }
        }
    }
    Ok(())
}

//! `cct init`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::plans::{self, WriteOptions};
use super::{reviewer, ui};
use crate::context::Context;
use crate::error::Exit;
use crate::git::Repository;
use crate::hosts;
use crate::install::home::Home;
use crate::install::project::Project;
use crate::install::templates;
use crate::platform::lock::Lock;
use crate::platform::path::{display_path, find_repository_root};
use crate::platform::{fs, process};

#[derive(Args)]
pub struct InitArgs {
    /// The template's name
    #[arg(required_unless_present = "list")]
    template: Option<String>,
    /// The project's directory, which is created if it does not exist
    #[arg(default_value = ".", value_name = "DIR")]
    directory: PathBuf,
    /// List the templates
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    options: WriteOptions,
}

impl InitArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Some(template_name) = self.template.as_deref().filter(|_| !self.list) else {
            let stacks = templates::list_stacks().into_iter();
            let rows: Vec<Vec<String>> = stacks.map(|stack| vec![stack.name, stack.description]).collect();
            ui::print_text(ui::format_table(&rows))?;
            return Ok(Exit::Ok);
        };
        let stack = templates::find_stack(template_name)?;
        let root = fs::resolve(&context.working_directory.join(&self.directory))?;
        let project = Project::open(context, &root)?;
        let conflict_policy = self.options.get_conflict_policy();
        if self.options.dry_run {
            return plans::print_dry_run(&stack.plan_init(&project, conflict_policy)?);
        }
        // An existing directory inside a repository stays part of that repository.
        let is_repository_missing = !root.exists() || find_repository_root(&root).is_none();
        fs_err::create_dir_all(&root)?;
        let _lock = Lock::acquire(&root)?;
        plans::apply_plan(stack.plan_init(&project, conflict_policy)?)?;
        if is_repository_missing {
            Repository::init(&root)?;
            ui::print_line(format!(
                "\nStarted a git repository in `{}`. Commit these files first: reviews read their \
                 rules from the base.",
                display_path(&root)
            ))?;
        } else {
            reviewer::print_warnings(&project)?;
        }
        ui::print_line(self.describe_next_step(context)?)?;
        Ok(Exit::Ok)
    }

    fn describe_next_step(&self, context: &Context) -> Result<String> {
        let all_hosts = hosts::collect_items(context)?;
        let installed_hosts = Home::new(context)?.find_installed_hosts(&all_hosts).unwrap_or_default();
        let Some(&host) = installed_hosts.first() else {
            return Ok("Next: run `cct setup` to have your agent's work reviewed and gated.".into());
        };
        let directory = process::quote_argument(&self.directory.to_string_lossy());
        Ok(format!("Next: `{} {directory}`", hosts::format_dual_command(host)))
    }
}

//! `cct setup`, and the other commands that change the home directory.

pub mod flags;
mod migrate;
mod next_steps;
mod uninstall;

use anyhow::Result;
use clap::Args;

use self::flags::SelectionFlags;
pub use self::migrate::HomeCommand;
pub use self::uninstall::UninstallArgs;
use super::plans::{self, WriteOptions};
use super::{provider, ui};
use crate::context::{Context, Host};
use crate::error::Exit;
use crate::hosts;
use crate::install::HostItems;
use crate::install::home::Home;
use crate::platform::lock::Lock;
use crate::workflow::mode::{self, Enablement, EnablementScope};

#[derive(Args)]
pub struct SetupArgs {
    #[command(flatten)]
    hosts: SelectionFlags<Host>,
    #[command(flatten)]
    options: WriteOptions,
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
}

impl SetupArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let home = Home::new(context)?;
        let all_hosts = hosts::collect_items(context)?;
        let is_wizard = self.hosts.selected.is_empty()
            && !self.yes
            && !self.options.dry_run
            && ui::is_interactive_session(context);
        let mut selected_hosts = self.hosts.selected;
        if selected_hosts.is_empty() {
            selected_hosts = detect_hosts(context, &all_hosts);
        }
        if is_wizard {
            selected_hosts = prompt_for_hosts(&selected_hosts)?;
        }
        if selected_hosts.is_empty() {
            return Err(Exit::NoInput.error(
                "no host was found or chosen",
                format!("pass one or more of {}", SelectionFlags::<Host>::format_flags()),
            ));
        }
        for &host in &selected_hosts {
            hosts::get_adapter(host).check_install_preconditions(context)?;
        }
        let selected_items: Vec<&HostItems> =
            all_hosts.iter().filter(|host_items| selected_hosts.contains(&host_items.host)).collect();
        let build_plan = || home.plan_setup(&selected_items, self.options.get_conflict_policy());
        if self.options.dry_run {
            return plans::print_dry_run(&build_plan()?);
        }

        let mut reviewer = None;
        let mut is_global_enable_confirmed = false;
        if is_wizard {
            let plan = build_plan()?;
            reviewer = provider::add::prompt_for_reviewer(context, &selected_hosts)?;
            is_global_enable_confirmed = !next_steps::is_enabled_globally(context)
                && ui::prompt_confirmation(
                    "Review every session in every repository (`cct enable --global`)?",
                )?;
            if !plans::confirm_plan(&plan)? {
                return Ok(Exit::Failed);
            }
        }
        // The plan is built again, because files can change while the prompt waits for input.
        let lock = Lock::acquire(&context.directories.home)?;
        let plan = build_plan()?;
        let manual_edit_count = plan.manual_edits.len();
        plans::apply_plan(plan)?;
        drop(lock);
        if let Some(reviewer) = reviewer {
            reviewer.save_as_default(context)?;
        }
        if is_global_enable_confirmed {
            mode::set_enablement(context, EnablementScope::Global, Some(Enablement::On))?;
        }
        if manual_edit_count > 0 {
            return Err(Exit::Failed.error(
                "a host's settings are read-only, so its hooks are not installed; everything else is",
                format!("add the entries above, then run `{} setup` again", home.format_command()),
            ));
        }
        ui::print_text(next_steps::format_next_steps(context, &home, &selected_hosts))?;
        Ok(Exit::Ok)
    }
}

/// The hosts that have a directory, or an executable on `PATH`.
fn detect_hosts(context: &Context, all_hosts: &[HostItems]) -> Vec<Host> {
    let is_present = |host_items: &&HostItems| {
        host_items.directory.is_dir() || context.env.find_program(host_items.host.name).is_some()
    };
    all_hosts.iter().filter(is_present).map(|host_items| host_items.host).collect()
}

fn prompt_for_hosts(detected_hosts: &[Host]) -> Result<Vec<Host>> {
    let choices: Vec<(&str, bool)> =
        hosts::ALL.iter().map(|host| (host.0.title, detected_hosts.contains(host))).collect();
    let indexes = ui::prompt_choices("Install into (space toggles, enter confirms)", &choices)?;
    Ok(indexes.into_iter().map(|index| hosts::ALL[index]).collect())
}

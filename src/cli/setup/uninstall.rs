//! `cct uninstall`.

use anyhow::Result;
use clap::Args;

use super::flags::SelectionFlags;
use crate::cli::{plans, ui};
use crate::context::{Context, Host};
use crate::error::Exit;
use crate::hosts;
use crate::install::HostItems;
use crate::install::home::{Home, ProfileRemoval, UninstallPlan};
use crate::platform::fs;
use crate::platform::lock::Lock;
use crate::platform::path::display_path;
use crate::workflow::mode::{self, EnablementScope};

#[derive(Args)]
pub struct UninstallArgs {
    #[command(flatten)]
    hosts: SelectionFlags<Host>,
    /// Print the plan, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
    /// Also remove the cache and a customised profile
    #[arg(long)]
    purge: bool,
}

impl UninstallArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let home = Home::new(context)?;
        let all_hosts = hosts::collect_items(context)?;
        if !self.yes && !self.dry_run && ui::is_interactive_session(context) {
            let plan = self.build_plan(context, &home, &all_hosts)?.plan;
            if !plan.steps.is_empty() && !plans::confirm_plan(&plan)? {
                return Ok(Exit::Failed);
            }
        }
        let _lock = Lock::acquire(&context.directories.home)?;
        let installed_hosts = home.find_installed_hosts(&all_hosts)?;
        let UninstallPlan { plan, should_remove_shared_files } =
            self.build_plan(context, &home, &all_hosts)?;
        if self.dry_run {
            plans::print_dry_run(&plan)?;
        } else {
            plans::apply_plan(plan)?;
            for &host in self.list_hosts().iter().filter(|host| installed_hosts.contains(host)) {
                if let Some(note) = hosts::get_adapter(host).get_uninstall_note(context) {
                    ui::print_line(note)?;
                }
            }
        }
        let cache_directory = &context.directories.cache;
        if should_remove_shared_files && cache_directory.exists() {
            let cache_name = display_path(cache_directory);
            if !self.purge {
                ui::print_line(format!(
                    "Kept the cache `{cache_name}`, which can hold copies of your code; you can delete it."
                ))?;
            } else if self.dry_run {
                ui::print_line(format!("would remove {cache_name}"))?;
            } else {
                fs::ignore_not_found(fs_err::remove_dir_all(cache_directory))?;
                ui::print_text(plans::format_applied_line("removed", &cache_name))?;
            }
        }
        Ok(Exit::Ok)
    }

    /// The named hosts, or all hosts if none is named.
    fn list_hosts(&self) -> &[Host] {
        if self.hosts.selected.is_empty() { hosts::ALL } else { &self.hosts.selected }
    }

    fn build_plan(&self, context: &Context, home: &Home, all_hosts: &[HostItems]) -> Result<UninstallPlan> {
        let profile_removal = if self.purge { ProfileRemoval::Always } else { ProfileRemoval::IfUnmodified };
        let mut uninstall_plan = home.plan_uninstall(all_hosts, self.list_hosts(), profile_removal)?;
        if uninstall_plan.should_remove_shared_files
            && let Some(enablement_path) = mode::find_enablement_path(context, EnablementScope::Global)
        {
            uninstall_plan.plan.discard_file(&enablement_path);
        }
        Ok(uninstall_plan)
    }
}

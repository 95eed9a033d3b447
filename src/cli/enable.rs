//! `cct enable` and `cct disable`.

use anyhow::Result;
use clap::Args;

use super::ui;
use crate::context::Context;
use crate::error::Exit;
use crate::workflow::enable::{EnablementChange, change_enablement};
use crate::workflow::mode::{Enablement, EnablementScope};

#[derive(Args)]
pub struct EnableArgs {
    /// Gate sessions in every repository, not only in this clone
    #[arg(long)]
    global: bool,
    /// Warn about work that the agent never submitted, instead of blocking its stop
    #[arg(long)]
    warn_only: bool,
}

impl EnableArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let enablement = if self.warn_only { Enablement::WarnOnly } else { Enablement::On };
        let scope = if self.global {
            EnablementScope::Global
        } else {
            EnablementScope::Clone(&context.working_directory)
        };
        let change = change_enablement(context, scope, enablement)?;
        let mode_description = if self.warn_only {
            "Work that the agent never submitted gets a warning."
        } else {
            "An agent cannot stop while work that it changed has not passed review."
        };
        ui::print_line(format!(
            "Review is on for every session {}. {mode_description}",
            describe_scope(scope)
        ))?;
        print_override_warning(&change);
        if !context
            .hosts
            .iter()
            .any(|host| crate::hosts::are_hooks_registered(context, *host).unwrap_or(true))
        {
            ui::print_warning("no host has cct's hooks, so nothing is gated yet; run `cct setup`");
        }
        let flag = if self.global { " --global" } else { "" };
        ui::print_line(format!(
            "\nNext: start your agent as usual. `cct disable{flag}` switches review off."
        ))?;
        Ok(Exit::Ok)
    }
}

#[derive(Args)]
pub struct DisableArgs {
    /// Change the setting for every repository, not only for this clone
    #[arg(long)]
    global: bool,
}

impl DisableArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let scope = if self.global {
            EnablementScope::Global
        } else {
            EnablementScope::Clone(&context.working_directory)
        };
        let change = change_enablement(context, scope, Enablement::Off)?;
        ui::print_line(format!(
            "Review is off {}, except in sessions that are started with `--peer-review`.",
            describe_scope(scope)
        ))?;
        print_override_warning(&change);
        Ok(Exit::Ok)
    }
}

fn describe_scope(scope: EnablementScope) -> &'static str {
    match scope {
        EnablementScope::Global => "in every repository",
        EnablementScope::Clone(_) => "in this clone",
    }
}

fn print_override_warning(change: &EnablementChange) {
    if let Some(setting) = change.overriding_setting {
        ui::print_warning(format!(
            "this clone has its own setting, `{setting}`, which takes precedence over the global one; \
             run the command without `--global` to change it"
        ));
    }
}

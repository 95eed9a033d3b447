//! `cct provider`: reads and edits the profile.

pub(super) mod add;
mod display;
mod health;
mod probe;

use anyhow::Result;
use clap::{Args, Subcommand};

use self::display::format_reviewers;
use super::ui;
use crate::config::profile_editor::{self, Assignment};
use crate::config::{Profile, SubjectTable};
use crate::context::{Context, Host};
use crate::error::{Exit, suggest_choice};
use crate::platform::path::display_path;
use crate::text::to_single_line;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Add a reviewer, from a preset or from its settings
    Add(add::AddArgs),
    /// List the providers, and the reviewers of each host
    List,
    /// Show one provider's settings, with the defaults filled in
    Show {
        /// The provider
        name: String,
    },
    /// Change a provider's keys
    Set {
        /// The provider
        name: String,
        /// An empty value removes the key
        #[arg(required = true, value_name = "KEY=VALUE")]
        assignments: Vec<String>,
    },
    /// Remove a provider, and its name from the defaults
    Remove {
        /// The provider
        name: String,
    },
    /// Choose the reviewer; several names make a panel
    Use {
        /// The provider, or the panel's members
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
        #[command(flatten)]
        subject: SubjectFlag,
    },
    /// Choose the providers that are tried, in order, when the reviewer is down
    Fallback {
        /// With no name, the chain is cleared
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        #[command(flatten)]
        subject: SubjectFlag,
    },
    /// Check providers in parallel, without spending a token
    Health(health::HealthArgs),
    /// Prove that a provider reviews, with a change that has a bug and the same change without it
    Probe(probe::ProbeArgs),
}

#[derive(Args)]
pub struct SubjectFlag {
    /// Apply this only to the work of one host, such as claude or codex
    #[arg(long = "for", value_name = "SUBJECT")]
    host_name: Option<String>,
}

impl SubjectFlag {
    fn resolve_host(&self, context: &Context) -> Result<Option<Host>> {
        let Some(name) = &self.host_name else { return Ok(None) };
        let host = Host::find_by_name_or_flag(context.hosts, name).ok_or_else(|| {
            let hint = suggest_choice(name, context.hosts.iter().map(|host| host.name));
            Exit::Usage.error(format!("there is no host `{}`", to_single_line(name)), hint)
        })?;
        Ok(Some(host))
    }
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Add(command) => command.run(context)?,
            Self::Health(command) => return command.run(context),
            Self::Probe(command) => return command.run(context),
            Self::List => display::print_list(context)?,
            Self::Show { name } => display::print_settings(context, &name)?,
            Self::Set { name, assignments } => set_keys(context, &name, &assignments)?,
            Self::Remove { name } => remove_provider(context, &name)?,
            Self::Use { names, subject } => set_defaults(context, SubjectTable::PeerFor, &names, &subject)?,
            Self::Fallback { names, subject } => {
                set_defaults(context, SubjectTable::FallbackChain, &names, &subject)?;
            }
        }
        Ok(Exit::Ok)
    }
}

fn set_keys(context: &Context, name: &str, arguments: &[String]) -> Result<()> {
    let mut assignments = Vec::new();
    for argument in arguments {
        let Some((key, value)) = argument.split_once('=') else {
            return Err(Exit::Usage.error("a setting has no `=`", "write KEY=VALUE"));
        };
        assignments.push(Assignment { key, value });
    }
    let profile = profile_editor::set_keys(context, name, &assignments)?;
    let keys: Vec<&str> = assignments.iter().map(|assignment| assignment.key).collect();
    ui::print_line(format!("Changed {} of {name} in {}.", keys.join(", "), display_path(&profile.path)))
}

fn remove_provider(context: &Context, name: &str) -> Result<()> {
    let was_in_defaults = Profile::load(context)?.is_in_defaults(name);
    let profile = profile_editor::remove_provider(context, name)?;
    ui::print_line(format!("Removed {name} from {}.", display_path(&profile.path)))?;
    if was_in_defaults {
        ui::print_text(format_reviewers(context, &profile))?;
    }
    Ok(())
}

fn set_defaults(
    context: &Context,
    table: SubjectTable,
    names: &[String],
    subject: &SubjectFlag,
) -> Result<()> {
    let profile = profile_editor::set_defaults(context, table, names, subject.resolve_host(context)?)?;
    ui::print_text(format_reviewers(context, &profile))
}

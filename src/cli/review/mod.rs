//! `cct review` and its subcommands.

mod format;
mod gated;
mod log;
mod one_off;
mod options;
mod show;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};

pub use self::format::FormatFlags;
use crate::context::Context;
use crate::error::Exit;
use crate::review::{Phase, ReviewResult, Verdict};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct ReviewCommand {
    #[command(subcommand)]
    subcommand: Option<ReviewSubcommand>,
    #[command(flatten)]
    one_off: one_off::OneOffArgs,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum ReviewSubcommand {
    /// Run one round of the gated loop
    Submit(gated::SubmitArgs),
    /// Show the gate's status and the next step
    Status(gated::StatusArgs),
    /// List the loops of every worktree, with their cost and waiting time
    Log {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Show the last result
    Show {
        /// Write the whole loop as one self-contained page
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
        #[command(flatten)]
        format_flags: FormatFlags,
    },
    /// Answer a finding, for the reviewer to read in the next round
    Resolve(gated::ResolveArgs),
    /// Approve, reject or retry the review; for a person, not an agent
    Decide(gated::DecideArgs),
}

impl ReviewCommand {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self.subcommand {
            None => return self.one_off.run(context),
            Some(ReviewSubcommand::Submit(arguments)) => return arguments.run(context),
            Some(ReviewSubcommand::Status(arguments)) => arguments.run(context)?,
            Some(ReviewSubcommand::Log { json }) => log::run(context, json)?,
            Some(ReviewSubcommand::Show { html, format_flags }) => {
                show::run(context, html.as_deref(), format_flags)?;
            }
            Some(ReviewSubcommand::Resolve(arguments)) => arguments.run(context)?,
            Some(ReviewSubcommand::Decide(arguments)) => arguments.run(context)?,
        }
        Ok(Exit::Ok)
    }
}

/// A plan's review is advice, so any verdict on it exits 0.
pub(super) fn select_exit_code(result: &ReviewResult) -> Exit {
    if result.breaker.is_some() {
        Exit::Breaker
    } else if result.has_no_usable_reply() {
        Exit::NoAnswer
    } else {
        Exit::ok_if(result.verdict == Verdict::Pass || result.phase == Some(Phase::Plan))
    }
}

//! `cct home migrate`. The predecessor's setup names this command, which reaches whichever `cct`
//! is on `PATH`.

use anyhow::Result;
use clap::Subcommand;

use crate::cli::plans;
use crate::context::Context;
use crate::error::Exit;
use crate::install::home::Home;
use crate::platform::lock::Lock;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum HomeCommand {
    /// Move the files of ~/.code-copilot-team to ~/.cct, as Code Copilot Team's setup requires
    Migrate {
        /// Print the plan, and move nothing
        #[arg(long)]
        dry_run: bool,
    },
}

impl HomeCommand {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Self::Migrate { dry_run } = self;
        let _lock = Lock::acquire(&context.directories.home)?;
        let plan = Home::new(context)?.plan_migration()?;
        if dry_run { plans::print_dry_run(&plan) } else { plans::apply_plan(plan) }
    }
}

//! `cct phase complete`.

use anyhow::Result;
use clap::Subcommand;

use super::ui;
use crate::context::Context;
use crate::error::Exit;
use crate::output::gate::render_completion;
use crate::workflow::Project;
use crate::workflow::caller::Caller;
use crate::workflow::complete::{Completion, complete_phase};

#[derive(Subcommand)]
pub enum PhaseCommand {
    /// Check the gate, close the loop, and print the commit to approve; commits nothing
    Complete {
        /// Require that the review was for this feature
        #[arg(long, value_name = "ID")]
        feature: Option<String>,
    },
}

impl PhaseCommand {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Self::Complete { feature } = self;
        let project = Project::open(context, &context.working_directory)?;
        let caller = Caller::identify(context, &project.store)?;
        let completion = complete_phase(project, &caller, feature.as_deref())?;
        ui::print_text(render_completion(&completion, &caller))?;
        Ok(Exit::ok_if(!matches!(completion, Completion::Blocked(_))))
    }
}

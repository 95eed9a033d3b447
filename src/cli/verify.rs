//! `cct verify`.

use anyhow::Result;
use clap::Args;

use super::review::FormatFlags;
use crate::artifact::verify::VerifyRules;
use crate::context::Context;
use crate::error::Exit;
use crate::output;
use crate::workflow::verify::{self, VerifyOptions};

#[derive(Args)]
pub struct VerifyArgs {
    /// What the branch will be merged into; by default the default branch
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The revision to verify; by default HEAD, or in pre-commit's push hook what is pushed
    #[arg(long, value_name = "REF")]
    head: Option<String>,
    /// Reject any changed file that no passed review covers
    #[arg(long)]
    require: bool,
    /// Accept work that a person approved without a PASS
    #[arg(long)]
    allow_approved: bool,
    #[command(flatten)]
    format_flags: FormatFlags,
}

impl VerifyArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        // pre-commit sets these variables only in its pre-push hook, and `PRE_COMMIT_TO_REF` only if
        // the push does not include the root commit.
        let env = &context.env;
        let push_remote = env.get("PRE_COMMIT_REMOTE_NAME");
        let mut head = self.head;
        if head.is_none() && push_remote.is_some() {
            head = env.get("PRE_COMMIT_TO_REF").or(env.get("PRE_COMMIT_LOCAL_BRANCH")).map(str::to_owned);
        }
        let options = VerifyOptions {
            base: self.base,
            head,
            push_remote: push_remote.map(str::to_owned),
            rules: VerifyRules { requires_full_coverage: self.require, allows_approved: self.allow_approved },
        };
        let verification = verify::verify_branch(context, &options)?;
        self.format_flags
            .print_output(context, |format| output::render_verification(&verification, format))?;
        Ok(Exit::ok_if(verification.problems.is_empty()))
    }
}

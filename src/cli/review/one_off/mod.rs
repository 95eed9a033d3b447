//! `cct review`: one review outside any loop.

mod comment;
mod pull_request;

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};

use self::comment::CommentSession;
use super::options::ReviewFlags;
use crate::cli::ui;
use crate::context::Context;
use crate::error::Exit;
use crate::forge::CiPullRequest;
use crate::output::{self, Format};
use crate::review::Verdict;
use crate::workflow::one_off::{self, OneOffOptions, ReviewTarget};

const NO_RESPONSE_HINT: &str =
    "check the reviewer with `cct provider health`, or choose another with `--provider`";
const NO_SECRETS_HINT: &str = "a job for a fork or for Dependabot gets no secrets, so it has no \
    provider key; a maintainer can review the branch with `cct review --head REF --comment`";

#[derive(Args)]
#[command(group(ArgGroup::new("target").args(["staged", "commit", "head"])))]
#[expect(clippy::struct_excessive_bools, reason = "each is a command-line flag")]
pub struct OneOffArgs {
    #[command(flatten)]
    flags: ReviewFlags,
    /// Review only what is staged, against HEAD
    #[arg(long)]
    staged: bool,
    /// Review one commit, against its first parent
    #[arg(long, value_name = "REV", conflicts_with = "base")]
    commit: Option<String>,
    /// Review a branch or revision against the usual base, without checking it out
    #[arg(long, value_name = "REF")]
    head: Option<String>,
    /// Review the head of the pull or merge request, and post the result there
    #[arg(long, conflicts_with_all = ["staged", "commit", "paths"])]
    comment: bool,
    /// Show what would be sent, to whom, and at what cost
    #[arg(long)]
    dry_run: bool,
    /// Ignore cached replies
    #[arg(long)]
    fresh: bool,
    /// Review only these files and directories
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl OneOffArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let format_flags = self.flags.output;
        let format = format_flags.resolve();
        let mut options = OneOffOptions {
            target: self.select_target(),
            options: self.flags.into_options(),
            paths: self.paths,
            is_fresh: self.fresh,
            ..OneOffOptions::default()
        };
        let ci_pull_request = CiPullRequest::detect(&context.env);
        let mut comment_session = None;
        if self.comment {
            comment_session =
                CommentSession::prepare(context, ci_pull_request.as_ref(), format, &mut options)?;
        } else if format != Format::Sarif {
            // Code scanning attaches SARIF to the checked-out commit, so its lines must be that commit's.
            pull_request::replace_test_merge(context, ci_pull_request.as_ref(), &mut options)?;
        }
        if self.dry_run {
            return print_dry_run(context, &options, format);
        }

        let result = ui::run_with_progress(|progress| one_off::run_review(context, &options, progress))?;
        format_flags.print_output(context, |format| output::render_result(&result, format))?;
        if let Some(session) = comment_session {
            session.publish_review(&result);
        }
        if result.has_no_usable_reply() {
            let is_untrusted = ci_pull_request.is_some_and(|pull_request| pull_request.is_untrusted);
            ui::print_hint(if is_untrusted { NO_SECRETS_HINT } else { NO_RESPONSE_HINT });
            return Ok(Exit::NoAnswer);
        }
        Ok(Exit::ok_if(result.verdict == Verdict::Pass))
    }

    fn select_target(&self) -> ReviewTarget {
        if self.staged {
            ReviewTarget::Staged
        } else if let Some(revision) = &self.commit {
            ReviewTarget::Commit(revision.clone())
        } else if let Some(revision) = &self.head {
            ReviewTarget::Head(revision.clone())
        } else {
            ReviewTarget::WorkingTree
        }
    }
}

fn print_dry_run(context: &Context, options: &OneOffOptions, format: Format) -> Result<Exit> {
    let report = one_off::plan_dry_run(context, options)?;
    if format == Format::Json {
        ui::print_json(&report)?;
    } else {
        ui::print_text(output::dry_run::render_text(&report))?;
    }
    Ok(Exit::Ok)
}

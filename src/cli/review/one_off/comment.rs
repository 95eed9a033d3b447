//! `cct review --comment`. A failure to read or write comments is a warning, never another verdict.

use anyhow::Result;

use super::pull_request::set_default_base;
use crate::cli::ui;
use crate::context::Context;
use crate::error::Exit;
use crate::forge::{
    self, CiPullRequest, CommentHistory, Forge, ForgeError, LocalBranch, PullRequest, ReviewedCommit,
};
use crate::git::{ObjectId, Repository};
use crate::output::{Format, github_actions};
use crate::review::ReviewResult;
use crate::text::{pluralize, to_single_line};
use crate::workflow::one_off::{OneOffOptions, ReviewTarget};

const UNTRUSTED_JOB_HINT: &str = "a job for a fork or for Dependabot gets no token that can comment; \
    the result is in this job's output";

/// A pull request that is ready for the result of the review.
pub(super) struct CommentSession {
    forge: Box<dyn Forge>,
    pull_request_name: String,
    repository: Repository,
    commit: ObjectId,
    reporter: FailureReporter,
}

struct ForgeConnection {
    forge: Box<dyn Forge>,
    pull_request: PullRequest,
    history: CommentHistory,
}

#[derive(Clone, Copy)]
struct FailureReporter {
    format: Format,
    is_untrusted_job: bool,
}

impl CommentSession {
    /// Fills in the target, base, request and prior findings of `options` from the pull request.
    /// Returns `None`, after a warning, if the result cannot be posted.
    pub(super) fn prepare(
        context: &Context,
        ci_pull_request: Option<&CiPullRequest>,
        format: Format,
        options: &mut OneOffOptions,
    ) -> Result<Option<Self>> {
        let repository = Repository::open(context, &context.working_directory)?;
        let is_untrusted_job = ci_pull_request.is_some_and(|ci| ci.is_untrusted);
        let reporter = FailureReporter { format, is_untrusted_job };
        let named_revision = match &options.target {
            ReviewTarget::Head(revision) => Some(revision.as_str()),
            _ => None,
        };
        let local_revision = named_revision.unwrap_or("HEAD");
        let branch =
            LocalBranch::read(&repository, local_revision, require_commit(&repository, local_revision)?)?;
        let connection = connect_to_forge(context, ci_pull_request, &branch)
            .inspect_err(|error| reporter.report_failure(error))
            .ok();

        // A job reviews the commit that started it, even if the pull request has newer commits.
        let fetched_details = connection.as_ref().map(|connection| &connection.pull_request);
        let job_details = ci_pull_request.and_then(|ci| ci.details.as_ref().or(fetched_details));
        let revision =
            named_revision.or(job_details.map(|details| details.head_commit.as_str())).unwrap_or("HEAD");
        let commit = require_commit(&repository, revision)?;
        options.target = ReviewTarget::Head(revision.to_owned());
        if let Some(details) = job_details.or(fetched_details) {
            set_default_base(context, &repository, details, options)?;
        }
        if options.options.request.is_none() {
            options.options.request = fetched_details.or(job_details).and_then(PullRequest::format_request);
        }

        let Some(ForgeConnection { forge, pull_request, history }) = connection else { return Ok(None) };
        options.prior_findings = history.collect_prior_findings();
        // This makes the id of a secret's finding depend on its value. The key must be the same in each
        // run, and need not be private: whoever reads the id can read the value in the pull request.
        options.fingerprint_key.clone_from(&pull_request.name);
        if let Err(error) = pull_request.require_head(commit.as_str()) {
            reporter.report_failure(&error);
            return Ok(None);
        }
        let pull_request_name = pull_request.name;
        ui::print_stderr_line(format!("Reviewing commit {} of {pull_request_name}.", commit.abbreviate()));
        Ok(Some(Self { forge, pull_request_name, repository, commit, reporter }))
    }

    pub(super) fn publish_review(&self, result: &ReviewResult) {
        let read_file = |path: &str| self.repository.read_text(self.commit, path).ok().flatten();
        let commit = ReviewedCommit { id: self.commit.as_str(), read_file: &read_file };
        let report = match forge::publish_result(self.forge.as_ref(), result, &commit) {
            Ok(report) => report,
            Err(error) => return self.reporter.report_failure(&error),
        };
        if let Some(error) = &report.inline_error {
            ui::print_warning(format!("some inline comments were not written: {error}"));
        }
        ui::print_stderr_line(format!(
            "Posted the summary on {}: {}, {} closed.",
            self.pull_request_name,
            pluralize(report.created_count, "new inline comment"),
            pluralize(report.closed_count, "finding"),
        ));
    }
}

impl FailureReporter {
    fn report_failure(self, error: &ForgeError) {
        let is_token_error =
            matches!(error, ForgeError::MissingToken { .. } | ForgeError::AccessDenied { .. });
        let hint = if is_token_error && self.is_untrusted_job { UNTRUSTED_JOB_HINT } else { error.hint() };
        let message = format!("the result cannot be posted: {error}");
        ui::print_warning(&message);
        ui::print_hint(hint);
        // Nobody reads the log of a job that passed, but its annotations show on the pull request.
        if self.format == Format::Github {
            ui::print_stderr_line(github_actions::format_warning(&format!("{message}\n{hint}")));
        }
    }
}

fn connect_to_forge(
    context: &Context,
    ci_pull_request: Option<&CiPullRequest>,
    branch: &LocalBranch,
) -> Result<ForgeConnection, ForgeError> {
    let forge = forge::locate_pull_request(context, ci_pull_request, branch)?;
    let pull_request = forge.fetch_pull_request()?;
    let history = CommentHistory::fetch(forge.as_ref())?;
    Ok(ForgeConnection { forge, pull_request, history })
}

fn require_commit(repository: &Repository, revision: &str) -> Result<ObjectId> {
    repository.resolve_commit(revision)?.ok_or_else(|| {
        Exit::NoInput.error(
            format!("this clone has no commit `{}`", to_single_line(revision)),
            "fetch the pull request's head with its history; in CI, use `fetch-depth: 0` or `GIT_DEPTH: 0`",
        )
    })
}

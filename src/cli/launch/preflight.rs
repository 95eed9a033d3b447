//! Before a dual session starts: reports that review is enabled, or the reason that it is not.

use anyhow::Result;

use super::arguments::LaunchArgs;
use crate::cli::ui;
use crate::config::{Profile, Provider, Subject};
use crate::context::{Context, variables};
use crate::hosts;
use crate::hosts::diagnostics::Diagnostic;
use crate::platform::path::find_repository_root;
use crate::providers::{self, health};
use crate::text::to_single_line;

/// `session` is the context in which the host will run. Fails if review was requested and no reviewer
/// can be selected.
pub(super) fn report_review_status(session: &Context, launch: &LaunchArgs) -> Result<()> {
    // An unattended run gates the work itself.
    let mut diagnostics = if launch.unattended { Vec::new() } else { diagnose_hooks(session, launch)? };
    let is_requested = launch.unattended || session.env.is_true(variables::ENABLED);
    let reviewers = match select_reviewers(session, launch) {
        Ok(reviewers) => reviewers,
        Err(error) if is_requested => return Err(error),
        Err(error) => {
            diagnostics.push(Diagnostic::from_error(&error));
            Vec::new()
        }
    };
    for reviewer in reviewers {
        let name = to_single_line(&reviewer.name);
        match health::check_readiness(session, &reviewer) {
            Ok(()) if diagnostics.is_empty() => {
                ui::print_stderr_line(format!("cct: review is on, by {name}"));
            }
            Ok(()) => {}
            Err(error) => ui::print_warning(format!("the reviewer {name} is not ready: {error}")),
        }
    }
    for diagnostic in diagnostics {
        ui::print_warning(format!("{}; {}", diagnostic.cause, diagnostic.fix));
    }
    Ok(())
}

fn select_reviewers(session: &Context, launch: &LaunchArgs) -> Result<Vec<Provider>> {
    let names = session.env.get(variables::PROVIDER).unwrap_or_default().split(',').map(str::trim);
    let requested_names: Vec<String> = names.filter(|name| !name.is_empty()).map(str::to_owned).collect();
    let subject = Subject { host: Some(launch.host), model: None };
    Ok(providers::select_panel(session, &Profile::load(session)?, &requested_names, &subject)?.members)
}

fn diagnose_hooks(session: &Context, launch: &LaunchArgs) -> Result<Vec<Diagnostic>> {
    let host = launch.host;
    if !hosts::are_hooks_registered(session, host)? {
        let cause = "cct's hooks are missing or outdated, so the session may not be gated";
        return Ok(vec![Diagnostic::problem(cause, format!("run `cct setup --{}`", host.flag))]);
    }
    let Some(project_root) = find_repository_root(&session.working_directory) else {
        let cause = "this directory is not in a git repository, so nothing is gated";
        return Ok(vec![Diagnostic::problem(cause, "run `git init`")]);
    };
    let arguments: Vec<String> =
        launch.host_arguments.iter().map(|argument| argument.to_string_lossy().into_owned()).collect();
    let mut diagnostics = hosts::diagnose_session(session, host, project_root, &arguments);
    if session.env.is_true(variables::ENABLED) {
        diagnostics.extend(hosts::get_adapter(host).diagnose_launch_variables(session));
    }
    Ok(diagnostics)
}

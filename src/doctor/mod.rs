//! `cct doctor`: detects each condition that disables review without an error.

mod installation;
mod report;
mod reviewers;

use std::path::Path;

use anyhow::Result;

pub use self::report::{Check, GatedSessions, Level, Report};
use crate::context::{Context, Host, variables};
use crate::hosts;
use crate::hosts::diagnostics::Diagnostic;
use crate::install::home::Home;
use crate::platform::parallel;
use crate::platform::sandbox::Sandbox;
use crate::workflow::mode::{self, Enablement, EnablementScope};

pub fn run_checks(context: &Context, project_root: &Path) -> Result<Report> {
    let home = Home::new(context)?;
    let host_items = hosts::collect_items(context)?;
    let installed_hosts = home.find_installed_hosts(&host_items)?;
    let statuses = home.collect_statuses(&host_items)?;
    let project = installation::check_project(context, project_root);
    // A project's rules work without hooks and without a provider.
    let is_host_required = !installed_hosts.is_empty() || !project.has_rules;

    // Both wait for other programs or for the network.
    let (reviewer_checks, host_checks) = parallel::join(
        || if is_host_required { reviewers::check_reviewers(context, &installed_hosts) } else { Vec::new() },
        || {
            let check_host = |host: &Host| installation::check_host(context, *host, project_root, &statuses);
            parallel::map(&installed_hosts, installed_hosts.len(), check_host)
        },
    );

    let mut checks = Vec::new();
    let mut gated_sessions = GatedSessions::None;
    if let Some(first_host) = installed_hosts.first() {
        checks.extend(installation::check_binary(context, &home, &statuses));
        checks.extend(host_checks.into_iter().flatten());
        let enablement_check;
        (gated_sessions, enablement_check) = check_enablement(context, project_root, *first_host);
        checks.push(enablement_check);
    } else {
        let build_diagnostic = if is_host_required { Diagnostic::problem } else { Diagnostic::warning };
        checks.push(Check::from_diagnostic(
            "setup",
            build_diagnostic("no host has cct's hooks", "run `cct setup`"),
        ));
    }
    checks.extend(project.checks);
    checks.extend(reviewer_checks);
    checks.push(check_sandbox());
    Ok(Report::new(gated_sessions, checks))
}

/// Reports whether a session that is started without the launcher is gated. `host` is for the example.
fn check_enablement(context: &Context, project_root: &Path, host: Host) -> (GatedSessions, Check) {
    const CHECK_NAME: &str = "enable";
    let clone_setting = mode::read_enablement(context, EnablementScope::Clone(project_root));
    let enablement = clone_setting.or_else(|| mode::read_enablement(context, EnablementScope::Global));
    let scope = if clone_setting.is_some() { "in this clone" } else { "in every repository" };
    let detail = match enablement {
        Some(Enablement::On) => format!("every session {scope} is gated"),
        Some(Enablement::WarnOnly) => format!("every session {scope} is gated; unsubmitted work only warns"),
        Some(Enablement::Off) | None => {
            let diagnostic = Diagnostic::warning(
                format!(
                    "off here, so only a session such as `{}` is gated",
                    hosts::format_dual_command(host)
                ),
                "run `cct enable`, or `cct enable --global`, to gate every session",
            );
            return (GatedSessions::Launched, Check::from_diagnostic(CHECK_NAME, diagnostic));
        }
    };
    if !mode::resolve_for_directory(context, project_root).is_dual() {
        let cause = format!("`{}` in the environment overrides `cct enable`", variables::ENABLED);
        return (
            GatedSessions::Launched,
            Check::from_diagnostic(CHECK_NAME, Diagnostic::problem(cause, "unset it")),
        );
    }
    (GatedSessions::All, Check::passed(CHECK_NAME, detail))
}

fn check_sandbox() -> Check {
    const CHECK_NAME: &str = "sandbox";
    if let Some(sandbox) = Sandbox::detect() {
        return Check::passed(CHECK_NAME, format!("command reviewers run under {}", sandbox.name()));
    }
    let diagnostic = Diagnostic::warning(
        "there is no working sandbox, so a command reviewer's writes can be detected but not prevented",
        format!("install {}, and allow unprivileged user namespaces", Sandbox::NATIVE.name()),
    );
    Check::from_diagnostic(CHECK_NAME, diagnostic)
}

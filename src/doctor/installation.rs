//! Checks of what cct installed: the binary, each host's items, and the project's review rules.

use std::path::Path;

use super::report::{Check, build_checks};
use crate::context::{Context, Host};
use crate::hosts;
use crate::hosts::diagnostics::Diagnostic;
use crate::install::home::Home;
use crate::install::project::{Project, WarningKind};
use crate::install::{ItemState, ItemStatus};
use crate::platform::path::display_path;

/// The `owner` of the items that all hosts share.
const SHARED_OWNER: &str = "cct";
/// The `owner` of a project's review documents.
const DOCUMENTS_OWNER: &str = "reviewer";

pub(super) fn check_binary(context: &Context, home: &Home, statuses: &[ItemStatus]) -> Vec<Check> {
    let setup_command = format!("{} setup", home.format_command());
    let mut diagnostics = Vec::new();
    for status in statuses.iter().filter(|status| status.owner == SHARED_OWNER) {
        // The profile is a seed, which the user is expected to edit.
        if status.path.extension().is_none() {
            diagnostics.extend(diagnose_item(status, &setup_command));
        }
    }
    diagnostics.extend(diagnose_search_path(context, home));
    build_checks("binary", "`cct` is installed and on `PATH`", diagnostics)
}

fn diagnose_search_path(context: &Context, home: &Home) -> Option<Diagnostic> {
    if let Some(program) = home.find_shadowing_program() {
        let cause = format!(
            "`cct` on `PATH` is another program, `{}`; hooks and the launcher avoid it, but your shell does not",
            display_path(&program)
        );
        return Some(Diagnostic::problem(cause, format_path_fix(context, home.get_owned_binary().parent()?)));
    }
    let launcher_directory = home.get_launcher_directory();
    let missing_command = if context.env.find_program("cct").is_none() {
        "cct"
    } else if launcher_directory.join("claude-code").exists() && !home.is_launcher_directory_on_path() {
        "claude-code"
    } else {
        return None;
    };
    let directory = display_path(&launcher_directory);
    let cause = format!("`{directory}` is not on `PATH`, so your shell does not find `{missing_command}`");
    Some(Diagnostic::problem(cause, format_path_fix(context, &launcher_directory)))
}

fn format_path_fix(context: &Context, directory: &Path) -> String {
    let directory = match directory.strip_prefix(&context.directories.home) {
        Ok(relative) => Path::new("$HOME").join(relative),
        Err(_) => directory.to_owned(),
    };
    format!("add `export PATH=\"{}:$PATH\"` to your shell's profile", directory.display())
}

pub(super) fn check_host(
    context: &Context,
    host: Host,
    project_root: &Path,
    statuses: &[ItemStatus],
) -> Vec<Check> {
    let setup_command = format!("cct setup --{}", host.flag);
    let mut diagnostics = Vec::new();
    for status in statuses.iter().filter(|status| status.owner == host.flag) {
        diagnostics.extend(diagnose_item(status, &setup_command));
    }
    diagnostics.extend(hosts::diagnose_session(context, host, project_root, &[]));
    diagnostics.extend(hosts::get_adapter(host).diagnose_installation(context, project_root));
    build_checks(host.flag, "hooks and commands are installed", diagnostics)
}

pub(super) struct ProjectChecks {
    /// Whether `cct reviewer install` has been run in the project.
    pub has_rules: bool,
    pub checks: Vec<Check>,
}

pub(super) fn check_project(context: &Context, project_root: &Path) -> ProjectChecks {
    const CHECK_NAME: &str = "project";
    let project = match Project::open(context, project_root) {
        Ok(project) => project,
        Err(error) => {
            let checks = vec![Check::from_diagnostic(CHECK_NAME, Diagnostic::from_error(&error))];
            return ProjectChecks { has_rules: false, checks };
        }
    };
    let statuses = project.collect_statuses(&[]);
    let mut diagnostics = Vec::new();
    let last_tool_status = statuses.iter().rfind(|status| status.owner != DOCUMENTS_OWNER);
    for status in &statuses {
        // Installing for any tool also installs the documents.
        let tool_status =
            if status.owner == DOCUMENTS_OWNER { last_tool_status.unwrap_or(status) } else { status };
        diagnostics.extend(diagnose_item(status, &format!("cct reviewer install --{}", tool_status.owner)));
    }
    for warning in project.collect_warnings() {
        diagnostics.push(match warning.kind {
            WarningKind::UnfilledProjectRules => Diagnostic::problem(warning.cause, warning.fix),
            WarningKind::IgnoredByGit => Diagnostic::warning(warning.cause, warning.fix),
        });
    }
    let has_rules = !statuses.is_empty();
    let checks = if has_rules {
        build_checks(CHECK_NAME, "the review rules are loaded", diagnostics)
    } else {
        diagnostics.into_iter().map(|diagnostic| Check::from_diagnostic(CHECK_NAME, diagnostic)).collect()
    };
    ProjectChecks { has_rules, checks }
}

/// `install_command` is the command that repairs the item.
fn diagnose_item(status: &ItemStatus, install_command: &str) -> Option<Diagnostic> {
    if let Err(error) = &status.plan {
        return Some(Diagnostic::from_error(error));
    }
    let is_json = status.path.extension().is_some_and(|extension| extension == "json");
    let affected_part = if is_json {
        "cct's hooks or permissions in "
    } else if status.state == ItemState::Missing && status.path.exists() {
        "the loader in "
    } else {
        ""
    };
    let cause = format!("{}: {affected_part}`{}`", status.state, display_path(&status.path));
    match status.state {
        ItemState::Current => None,
        ItemState::Edited => Some(Diagnostic::warning(cause, format!("run `{install_command}`"))),
        ItemState::Foreign => Some(Diagnostic::problem(cause, format!("run `{install_command} --force`"))),
        _ => Some(Diagnostic::problem(cause, format!("run `{install_command}`"))),
    }
}

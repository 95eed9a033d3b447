//! The end of setup's output: who reviews each host's work, and what the user must still do.

use std::collections::BTreeMap;
use std::path::Path;

use crate::config::{Profile, Subject};
use crate::context::{Context, Host};
use crate::install::home::Home;
use crate::output::style::{BOLD, apply_style};
use crate::platform::path::display_path;
use crate::providers::{self, health};
use crate::workflow::mode::{self, Enablement, EnablementScope};
use crate::{error, hosts, text};

/// The names of a host's reviewers, or the reason why one of them cannot run.
type ReviewerReadiness = Result<String, String>;

pub fn is_enabled_globally(context: &Context) -> bool {
    mode::read_enablement(context, EnablementScope::Global).is_some_and(|value| value != Enablement::Off)
}

/// `selected_hosts` must not be empty.
pub fn format_next_steps(context: &Context, home: &Home, selected_hosts: &[Host]) -> String {
    let cct = home.format_command();
    let mut output = String::from("\n");
    let mut steps: Vec<String> = describe_path_problem(context, home).into_iter().collect();
    for &host in selected_hosts {
        steps.extend(hosts::get_adapter(host).get_setup_note().map(str::to_owned));
    }
    match Profile::load(context) {
        Ok(profile) => {
            let titles_by_readiness = group_hosts_by_readiness(context, &profile, selected_hosts);
            for (readiness, titles) in &titles_by_readiness {
                let summary = match readiness {
                    Ok(names) => format!("the reviewer {names} is ready"),
                    Err(reason) => format!("no reviewer is ready ({reason})"),
                };
                output += &format!("{}: {}.\n", titles.join(", "), text::to_single_line(&summary));
            }
            if titles_by_readiness.keys().any(Result::is_err) {
                steps.push(format!(
                    "add a reviewer: `{cct} provider add deepseek --use` (`{cct} guide providers` \
                     lists the others)"
                ));
            }
        }
        Err(load_error) => {
            output += &format!("No reviewer is ready ({load_error}).\n");
            let hint = error::find_hint(&load_error).unwrap_or("fix that error");
            steps.push(format!("in the profile, {hint}"));
        }
    }
    let first_host = selected_hosts[0];
    if is_enabled_globally(context) {
        steps.push(format!("start {} as usual: every session is reviewed", first_host.title));
    } else {
        steps.push(format!(
            "review every session: `{cct} enable --global`, or `{cct} enable` in one repository"
        ));
        let dual_command = hosts::format_dual_command(first_host);
        steps.push(match dual_command.strip_prefix("cct ") {
            Some(arguments) => format!("or review a single session: `{cct} {arguments}`"),
            None => format!("or review a single session: `{dual_command}`"),
        });
    }
    output += &format!("\n{}\n", apply_style(BOLD, "Next:"));
    for step in steps {
        output += &format!("  - {step}\n");
    }
    output
}

/// Describes how to fix `PATH` if it does not find this `cct`, or the installed `claude-code`.
fn describe_path_problem(context: &Context, home: &Home) -> Option<String> {
    let describe_fix = |directory: &Path| {
        let relative_directory = directory.strip_prefix(&context.directories.home).unwrap_or(directory);
        let shell_path = Path::new("$HOME").join(relative_directory);
        format!("add `export PATH=\"{}:$PATH\"` to your shell's profile", shell_path.display())
    };
    if let Some(program) = home.find_shadowing_program() {
        return Some(format!(
            "`cct` runs another program, `{}`, which does not affect the hooks; to make it run this one, {}",
            display_path(&program),
            describe_fix(home.get_owned_binary().parent()?)
        ));
    }
    let launcher_directory = home.get_launcher_directory();
    let is_launcher_directory_required =
        context.env.find_program("cct").is_none() || launcher_directory.join("claude-code").exists();
    (is_launcher_directory_required && !home.is_launcher_directory_on_path())
        .then(|| describe_fix(&launcher_directory))
}

/// Maps each distinct readiness to the titles of its hosts. It sends no request.
fn group_hosts_by_readiness(
    context: &Context,
    profile: &Profile,
    selected_hosts: &[Host],
) -> BTreeMap<ReviewerReadiness, Vec<&'static str>> {
    // Checking a CLI's login starts a process, so each provider is checked once.
    let mut results_by_provider: BTreeMap<String, Result<(), String>> = BTreeMap::new();
    let mut check_host = |host: Host| -> ReviewerReadiness {
        let names = profile.list_peers(Some(host));
        if names.is_empty() {
            return Err("none is chosen, so each review looks for a healthy provider".into());
        }
        let subject = Subject { host: Some(host), model: None };
        let panel =
            providers::select_panel(context, profile, &names, &subject).map_err(|error| error.to_string())?;
        for member in &panel.members {
            let check_member = || {
                health::check_readiness(context, member).map_err(|error| format!("{}: {error}", member.name))
            };
            results_by_provider.entry(member.name.clone()).or_insert_with(check_member).clone()?;
        }
        Ok(names.join(" and "))
    };
    let mut titles_by_readiness: BTreeMap<ReviewerReadiness, Vec<&str>> = BTreeMap::new();
    for &host in selected_hosts {
        titles_by_readiness.entry(check_host(host)).or_default().push(host.0.title);
    }
    titles_by_readiness
}

//! Checks that each installed host has a provider that can review its work.

use std::collections::BTreeMap;

use super::report::Check;
use crate::config::{Profile, Provider, Subject};
use crate::context::{Context, Host};
use crate::hosts::diagnostics::Diagnostic;
use crate::platform::parallel;
use crate::providers::{self, Panel, health};

const CHECK_NAME: &str = "providers";
const MAX_THREADS: usize = 16;
const UNHEALTHY_PROVIDER_FIX: &str =
    "fix that, or choose another reviewer: `cct provider add deepseek`, then `cct provider use deepseek`";

/// For each unhealthy provider's name, the redacted reason.
type FailuresByProvider = BTreeMap<String, String>;

pub(super) fn check_reviewers(context: &Context, hosts: &[Host]) -> Vec<Check> {
    let profile = match Profile::load(context) {
        Ok(profile) => profile,
        Err(error) => return vec![Check::from_diagnostic(CHECK_NAME, Diagnostic::from_error(&error))],
    };
    let mut checks = Vec::new();
    for unknown_key in profile.list_unknown_keys() {
        checks.push(Check::from_diagnostic(
            CHECK_NAME,
            Diagnostic::warning(unknown_key.message, unknown_key.hint),
        ));
    }
    let subject_hosts: Vec<Option<Host>> =
        if hosts.is_empty() { vec![None] } else { hosts.iter().copied().map(Some).collect() };
    let panels = parallel::map(&subject_hosts, MAX_THREADS, |host| {
        providers::select_panel(context, &profile, &[], &Subject { host: *host, model: None })
    });
    let failures = collect_failures(context, &profile, panels.iter().flatten());
    for (host, panel) in subject_hosts.iter().zip(&panels) {
        let author = host.map_or("your", |host| host.0.title);
        let panel_checks = match panel {
            Ok(panel) => check_panel(panel, author, &failures),
            Err(error) => vec![Check::from_diagnostic(CHECK_NAME, Diagnostic::from_error(error))],
        };
        for check in panel_checks {
            if !checks.contains(&check) {
                checks.push(check);
            }
        }
    }
    checks
}

/// Checks each provider of `panels` once.
fn collect_failures<'a>(
    context: &Context,
    profile: &Profile,
    panels: impl Iterator<Item = &'a Panel>,
) -> FailuresByProvider {
    let mut providers: Vec<&Provider> =
        panels.flat_map(|panel| panel.members.iter().chain(&panel.fallbacks)).collect();
    providers.sort_by_key(|provider| &provider.name);
    providers.dedup_by_key(|provider| &provider.name);
    let results =
        parallel::map(&providers, MAX_THREADS, |provider| health::check_provider(context, provider));
    let redactor = profile.build_redactor(context);
    let mut failures = FailuresByProvider::new();
    for (provider, result) in providers.into_iter().zip(results) {
        if let Err(error) = result {
            failures.insert(provider.name.clone(), redactor.redact(&error.to_string()));
        }
    }
    failures
}

/// An unhealthy member is a problem unless a fallback is healthy. An unhealthy fallback is a warning.
fn check_panel(panel: &Panel, author: &str, failures: &FailuresByProvider) -> Vec<Check> {
    let describe_failure =
        |name: &str, reason: &str| format!("provider {name} cannot review {author} work: {reason}");
    let has_healthy_fallback = panel.fallbacks.iter().any(|fallback| !failures.contains_key(&fallback.name));
    let build_diagnostic = if has_healthy_fallback { Diagnostic::warning } else { Diagnostic::problem };
    let mut checks = Vec::new();
    for member in &panel.members {
        checks.push(match failures.get(&member.name) {
            Some(reason) => Check::from_diagnostic(
                CHECK_NAME,
                build_diagnostic(describe_failure(&member.name, reason), UNHEALTHY_PROVIDER_FIX),
            ),
            None => Check::passed(CHECK_NAME, format!("{} reviews {author} work", member.name)),
        });
    }
    let unhealthy_fallbacks =
        panel.fallbacks.iter().filter_map(|fallback| failures.get_key_value(&fallback.name));
    let invalid_fallbacks = panel.invalid_fallbacks.iter().map(|(name, reason)| (name, reason));
    for (name, reason) in unhealthy_fallbacks.chain(invalid_fallbacks) {
        checks.push(Check::from_diagnostic(
            CHECK_NAME,
            Diagnostic::warning(describe_failure(name, reason), UNHEALTHY_PROVIDER_FIX),
        ));
    }
    checks
}

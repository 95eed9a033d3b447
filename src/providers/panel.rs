//! Selects the providers that review a subject's work.

use anyhow::Result;

use super::health;
use crate::config::{Profile, Provider, Subject, SubjectTable};
use crate::context::Context;
use crate::error::Exit;
use crate::platform::parallel;

/// Every member must pass. The members share one fallback chain.
#[derive(Debug, Clone, Default)]
pub struct Panel {
    pub members: Vec<Provider>,
    pub fallbacks: Vec<Provider>,
    /// The names in the chain that cannot be used, each with the reason. They matter only in an outage.
    pub invalid_fallbacks: Vec<(String, String)>,
    /// One message for each unknown key in the tables of these providers.
    pub warnings: Vec<String>,
}

/// Selects the `requested` providers, else the subject's default, else the first healthy provider.
pub fn select_panel(
    context: &Context,
    profile: &Profile,
    requested: &[String],
    subject: &Subject,
) -> Result<Panel> {
    let provider_names = if requested.is_empty() { &profile.list_peers(subject.host) } else { requested };
    let mut panel = Panel::default();
    for name in provider_names {
        let provider = profile.get_provider(name)?;
        check_independence(&provider, subject).map_err(|reason| {
            Exit::Usage.error(
                format!("provider `{name}` cannot review this work: {reason}"),
                format!(
                    "choose another provider, or allow it: `cct provider set {name} allow_self_review=true`"
                ),
            )
        })?;
        if !panel.contains(name) {
            panel.members.push(provider);
        }
    }
    if panel.members.is_empty() {
        panel.members.push(find_first_healthy_provider(context, profile, subject)?);
    }
    for name in profile.get_names(SubjectTable::FallbackChain, subject.host) {
        match profile.get_provider(name) {
            Ok(provider) => {
                if !panel.contains(name) && check_independence(&provider, subject).is_ok() {
                    panel.fallbacks.push(provider);
                }
            }
            Err(error) => panel.invalid_fallbacks.push((name.clone(), error.to_string())),
        }
    }
    for provider in panel.members.iter().chain(&panel.fallbacks) {
        panel
            .warnings
            .extend(profile.list_unknown_entry_keys(&provider.name).iter().map(ToString::to_string));
    }
    let members = list_names(&panel.members);
    let fallbacks = list_names(&panel.fallbacks);
    tracing::debug!(?members, ?fallbacks, "selected the panel");
    Ok(panel)
}

impl Panel {
    fn contains(&self, name: &str) -> bool {
        self.members.iter().chain(&self.fallbacks).any(|provider| provider.name == name)
    }
}

fn list_names(providers: &[Provider]) -> Vec<&str> {
    providers.iter().map(|provider| provider.name.as_str()).collect()
}

fn check_independence(provider: &Provider, subject: &Subject) -> Result<(), String> {
    if !provider.may_review_host(subject.host) {
        return Err("it is the host that did the work, and a host does not review itself".into());
    }
    provider.check_reported_model(subject, None)
}

/// If none is healthy, returns the first candidate, whose failure then reports the cause.
fn find_first_healthy_provider(context: &Context, profile: &Profile, subject: &Subject) -> Result<Provider> {
    let mut candidates = Vec::new();
    let mut first_error = None;
    for name in profile.list_names() {
        match profile.get_provider(name) {
            Ok(provider) if check_independence(&provider, subject).is_ok() => candidates.push(provider),
            Ok(_) => {}
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    if candidates.is_empty() {
        return Err(first_error.unwrap_or_else(|| {
            Exit::NoAnswer.error(
                "no reviewer is set up",
                "add one with `cct provider add deepseek`; `cct guide providers` lists the others",
            )
        }));
    }
    let mut index = 0;
    if candidates.len() > 1 {
        let health_results = parallel::map(&candidates, health::MAX_PARALLEL_CHECKS, |provider| {
            health::check_provider(context, provider)
        });
        index = health_results.iter().position(Result::is_ok).unwrap_or(0);
    }
    Ok(candidates.swap_remove(index))
}

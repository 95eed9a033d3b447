//! `cct provider list` and `show`, and the table of reviewers that other subcommands print.

use anyhow::Result;

use crate::cli::ui;
use crate::config::{Profile, SubjectTable, UnknownKey};
use crate::context::{Context, Host};
use crate::text::{to_printable, to_single_line};

pub(super) fn warn_about_unknown_keys(keys: Vec<UnknownKey>) {
    for key in keys {
        ui::print_warning(key.to_string());
    }
}

/// Every host, then `None` for a terminal without a host.
pub(super) fn list_calling_hosts(context: &Context) -> impl Iterator<Item = Option<Host>> {
    context.hosts.iter().copied().map(Some).chain([None])
}

pub(super) fn print_list(context: &Context) -> Result<()> {
    let profile = Profile::load(context)?;
    warn_about_unknown_keys(profile.list_unknown_keys());
    let mut rows = Vec::new();
    for name in profile.list_names() {
        let cells = match profile.get_provider(name) {
            Ok(provider) => {
                let model = provider.entry.model.as_deref().unwrap_or("-");
                [name, &provider.resolved_type.to_string(), model, &provider.describe_destination()]
                    .map(to_single_line)
            }
            Err(error) => [name, "invalid", "-", &error.to_string()].map(to_single_line),
        };
        rows.push(Vec::from(cells));
    }
    if rows.is_empty() {
        return ui::print_line("No provider is set up. Add one with `cct provider add deepseek`.");
    }
    ui::print_text(format!("{}\n{}", ui::format_table(&rows), format_reviewers(context, &profile)))
}

/// One row for a terminal without a host, and one for each host whose reviewers differ from those.
pub(super) fn format_reviewers(context: &Context, profile: &Profile) -> String {
    let default_description = describe_reviewers(profile, None);
    let mut rows = Vec::new();
    for &host in context.hosts {
        let description = describe_reviewers(profile, Some(host));
        if description != default_description {
            rows.push(vec![format!("Work in {}", host.title), description]);
        }
    }
    if rows.is_empty() {
        return format!("All work {default_description}\n");
    }
    rows.push(vec!["Other work".into(), default_description]);
    ui::format_table(&rows)
}

fn describe_reviewers(profile: &Profile, host: Option<Host>) -> String {
    let peers = profile.list_peers(host);
    let reviewers = if peers.is_empty() { "the first healthy provider".into() } else { peers.join(" and ") };
    let mut description = format!("is reviewed by {reviewers}");
    let fallbacks = profile.get_names(SubjectTable::FallbackChain, host);
    if !fallbacks.is_empty() {
        description += &format!(", or in an outage {}", fallbacks.join(", then "));
    }
    to_single_line(&description)
}

pub(super) fn print_settings(context: &Context, name: &str) -> Result<()> {
    let profile = Profile::load(context)?;
    let provider = profile.get_provider(name)?;
    warn_about_unknown_keys(profile.list_unknown_entry_keys(name));
    let destination = provider.describe_destination();
    let mut settings = provider.entry.to_json();
    settings["type"] = provider.resolved_type.to_string().into();
    settings["timeout_sec"] = provider.timeout().as_secs().into();
    settings["context_tokens"] = provider.context_tokens().into();
    settings["max_tokens"] = provider.compute_output_limit(provider.context_tokens()).into();
    settings["concurrency"] = provider.concurrency().into();
    let mut notes = String::new();
    if !provider.is_command() {
        settings["base_url"] = destination.as_str().into();
        settings["tools"] = provider.allows_tools().into();
        if !provider.preset.has_fixed_context && provider.entry.context_tokens.is_none() {
            notes += "\nIf the server reports its context size, a review uses that for `context_tokens`.\n";
        }
        if provider.entry.command.is_some() {
            notes += "\n`command` is unused: this provider is reached over HTTP.\n";
        }
    }
    settings.retain(|_, value| !value.is_null());
    let rows: Vec<Vec<String>> =
        settings.into_iter().map(|(key, value)| vec![key, value.to_string()]).collect();
    let text = format!("{name}: requests go to {destination}\n\n{}{notes}", ui::format_table(&rows));
    ui::print_text(to_printable(&profile.build_redactor(context).redact(&text)))
}

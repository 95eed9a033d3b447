//! `cct provider health`.

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use strum::VariantArray;

use super::display::{list_calling_hosts, warn_about_unknown_keys};
use crate::cli::ui;
use crate::config::{Profile, SubjectTable};
use crate::context::Context;
use crate::error::Exit;
use crate::output::style::{ERROR, SUCCESS, WARNING, apply_style};
use crate::platform::parallel;
use crate::providers::health::{MAX_PARALLEL_CHECKS, check_provider};
use crate::text::{pluralize, to_single_line};

#[derive(Args)]
pub struct HealthArgs {
    /// The providers to check; by default, all of them
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct HealthReport {
    #[serde(rename = "ok")]
    is_healthy: bool,
    providers: Vec<ProviderStatus>,
}

#[derive(Serialize)]
struct ProviderStatus {
    name: String,
    #[serde(rename = "ok")]
    is_up: bool,
    /// Whether an outage of this provider fails the check.
    #[serde(rename = "relied_on")]
    is_required: bool,
    detail: String,
}

impl HealthArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let profile = Profile::load(context)?;
        let names = self.select_names(context, &profile)?;
        warn_about_unknown_keys(profile.list_unknown_keys());
        let redactor = profile.build_redactor(context);
        let providers = parallel::map(&names, MAX_PARALLEL_CHECKS, |name| {
            let result =
                profile.get_provider(name).and_then(|provider| Ok(check_provider(context, &provider)?));
            ProviderStatus {
                name: to_single_line(name),
                is_up: result.is_ok(),
                is_required: !self.names.is_empty() || profile.is_in_defaults(name),
                detail: to_single_line(&redactor.redact(&result.unwrap_or_else(|error| error.to_string()))),
            }
        });
        let outage_count = providers.iter().filter(|status| status.is_required && !status.is_up).count();
        let report = HealthReport { is_healthy: outage_count == 0, providers };
        if self.json {
            ui::print_json(&report)?;
        } else {
            let rows: Vec<Vec<String>> = report.providers.iter().map(format_row).collect();
            ui::print_text(format!("{}\n\n{}", self.format_headline(outage_count), ui::format_table(&rows)))?;
        }
        Ok(Exit::ok_if(report.is_healthy))
    }

    fn select_names<'a>(&'a self, context: &Context, profile: &'a Profile) -> Result<Vec<&'a str>> {
        if !self.names.is_empty() {
            for name in &self.names {
                profile.validate_provider_exists(name)?;
            }
            return Ok(self.names.iter().map(String::as_str).collect());
        }
        // A default without an entry is unavailable too. Subjects that cct does not know belong to another tool.
        let mut names = profile.list_names();
        for host in list_calling_hosts(context) {
            for name in SubjectTable::VARIANTS.iter().flat_map(|table| profile.get_names(*table, host)) {
                if !names.contains(&name.as_str()) {
                    names.push(name);
                }
            }
        }
        if names.is_empty() {
            return Err(
                Exit::Failed.error("no provider is set up", "add one with `cct provider add deepseek`")
            );
        }
        Ok(names)
    }

    fn format_headline(&self, outage_count: usize) -> String {
        if outage_count > 0 {
            apply_style(ERROR, format!("FAIL: {} down", pluralize(outage_count, "provider")))
        } else if self.names.is_empty() {
            apply_style(SUCCESS, "OK: no default or fallback provider is down")
        } else {
            apply_style(SUCCESS, format!("OK: {} up", pluralize(self.names.len(), "provider")))
        }
    }
}

fn format_row(status: &ProviderStatus) -> Vec<String> {
    let name = status.name.clone();
    if status.is_up {
        vec![apply_style(SUCCESS, "up"), name, status.detail.clone()]
    } else if status.is_required {
        vec![apply_style(ERROR, "down"), name, status.detail.clone()]
    } else {
        vec![apply_style(WARNING, "down"), name, format!("{} (not a default or fallback)", status.detail)]
    }
}

//! The text of `cct review --dry-run`.

use crate::artifact::markdown::describe_base;
use crate::review::DryRunReport;
use crate::text::{format_truncated_list, pluralize, to_single_line};

pub fn render_text(report: &DryRunReport) -> String {
    let base = describe_base(&report.base, &report.base_reason);
    let mut text = format!("DRY RUN: {} would be sent\n", pluralize(report.files.len(), "file"));
    text += &format!("The base is {}.\n\n", to_single_line(&base));
    for file in &report.files {
        text += &format!("  {}\n", to_single_line(file));
    }
    for file in &report.skipped {
        text += &format!("  {} (not sent: {})\n", to_single_line(&file.path), to_single_line(&file.reason));
    }
    for file in &report.instruction_files {
        text += &format!("  {} (the project's instructions, from the base)\n", to_single_line(file));
    }
    for provider in &report.providers {
        text += &format!(
            "\nTo {} at {}: {}, {} cached; about {}\n",
            to_single_line(&provider.name),
            provider.destination,
            pluralize(provider.bundles.len(), "request"),
            provider.cached,
            provider.usage
        );
        if provider.allows_tools {
            text += "It can also read any file that is neither ignored nor excluded, which costs more.\n";
        }
        if provider.bundles.len() < 2 {
            continue;
        }
        for (index, bundle) in provider.bundles.iter().enumerate() {
            let paths: Vec<&String> = bundle.iter().collect();
            let description = if paths.is_empty() {
                "the scope of the whole change".to_owned()
            } else {
                format_truncated_list(&paths)
            };
            text += &format!("  {:>3}. {description}\n", index + 1);
        }
    }
    if !report.fallbacks.is_empty() {
        text += &format!("In an outage, to: {}\n", format_truncated_list(&report.fallbacks));
    }
    for note in &report.notes {
        text += &format!("Note: {}\n", to_single_line(note));
    }
    text
}

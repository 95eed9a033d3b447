//! cct's entries in a host's JSON settings file.

pub mod handlers;
mod merge;
pub mod record;
pub mod spec;

use std::path::Path;

use anyhow::Result;

use self::handlers::{find_handlers, has_cct_hook_text, is_cct_hook_command};
use self::merge::MergeCounts;
use self::record::SettingsRecord;
use self::spec::{Settings, to_user_error};
use super::json::{self, Document, JsonDialect};
use super::plan::{ManualEdit, Plan};
use super::status::ItemState;
use crate::platform::fs;
use crate::platform::path::display_path;
use crate::text;

/// Merges `settings` into the file at `path`, and updates `stored_record` if the plan writes the file.
pub fn install_settings(
    settings: &Settings,
    plan: &mut Plan,
    path: &Path,
    stored_record: &mut Option<SettingsRecord>,
) -> Result<ItemState> {
    let old_content = plan.read_file(path)?;
    let old_hash = old_content.as_ref().map(text::sha256);
    let mut document = settings.parse(old_content.unwrap_or_default(), path)?;
    settings.validate_hooks_enabled(&document, path)?;
    let has_hooks = !find_handlers(document.root(), is_cct_hook_command).is_empty();
    let mut record = match stored_record.clone() {
        None if has_hooks => infer_record(settings, old_hash),
        previous_record => select_record_to_extend(previous_record, old_hash),
    };
    let previous_removal_count = record.removed_entries.len();
    let mut removals = Vec::new();
    if settings.is_bom_rejected && document.remove_bom() {
        record.had_bom = true;
        removals.push("the BOM that the host cannot read".to_owned());
    }
    let counts = merge::merge_settings(settings, &mut document, &mut record);
    let counts = counts.map_err(|error| to_user_error(path, &error))?;
    removals
        .extend(record.removed_entries[previous_removal_count..].iter().map(merge::describe_removed_entry));
    if document.splices().is_empty() {
        return Ok(ItemState::Current);
    }
    let state = if has_hooks { ItemState::Outdated } else { ItemState::Missing };
    let file_name = display_path(path);
    if is_read_only(plan, path)? {
        if has_hooks {
            removals.push("cct's earlier hooks".to_owned());
        }
        let removal_clause =
            if removals.is_empty() { String::new() } else { format!("remove {} and ", removals.join(", ")) };
        let instruction =
            format!("`{file_name}` is read-only. Where it is generated, {removal_clause}add these entries:");
        plan.manual_edits.push(ManualEdit { instruction, json: format_entries(settings)? });
        return Ok(state);
    }
    for removal in removals {
        plan.notes.push(format!("{removal} is removed from `{file_name}` until you uninstall"));
    }
    if let Some(splices) = &mut record.splices {
        splices.extend_from_slice(document.splices());
    }
    record.installed_hash = text::sha256(document.text());
    *stored_record = Some(record);
    plan.write_file(path, document.text().as_bytes().to_vec())?;
    plan.set_summary(path, summarize_merge(&counts))?;
    Ok(state)
}

/// Returns the record to extend for a file whose SHA-256 is `current_hash`.
fn select_record_to_extend(
    previous_record: Option<SettingsRecord>,
    current_hash: Option<String>,
) -> SettingsRecord {
    match previous_record {
        Some(record) if current_hash.as_ref() == Some(&record.installed_hash) => record,
        // If the hash is still the original one, setup was killed after it wrote the receipt.
        Some(record) if current_hash.is_some() && current_hash != record.original_hash => {
            SettingsRecord { splices: None, ..record }
        }
        _ => SettingsRecord { original_hash: current_hash, splices: Some(Vec::new()), ..Default::default() },
    }
}

/// Returns a record for hooks that no receipt covers, as in a file synchronised from another machine.
fn infer_record(settings: &Settings, current_hash: Option<String>) -> SettingsRecord {
    let mut created_containers = Vec::new();
    for entry in settings.list_all_entries() {
        created_containers.extend((1..=entry.path.len()).map(|depth| entry.path[..depth].to_vec()));
    }
    SettingsRecord {
        original_hash: current_hash,
        added_entries: settings.entries.clone(),
        created_containers,
        ..SettingsRecord::default()
    }
}

pub fn uninstall_settings(
    settings: &Settings,
    plan: &mut Plan,
    path: &Path,
    stored_record: Option<&SettingsRecord>,
) -> Result<()> {
    if !path.exists() {
        return Ok(());
    }
    let Some(bytes) = plan.read_file(path)? else { return Ok(()) };
    let current_hash = Some(text::sha256(&bytes));
    let record = match stored_record {
        // Setup was killed before it wrote the file, or uninstall after it restored the file.
        Some(record) if record.splices.is_some() && record.original_hash == current_hash => return Ok(()),
        Some(record) => record.clone(),
        None if has_cct_hook_text(&String::from_utf8_lossy(&bytes)) => infer_record(settings, current_hash),
        None => return Ok(()),
    };
    let content = remove_entries(settings, bytes.clone(), path, &record)?;
    if content.as_bytes() == bytes {
        return Ok(());
    }
    if is_read_only(plan, path)? {
        let instruction = format!(
            "`{}` is read-only. Where it is generated, remove cct's entries, such as these:",
            display_path(path)
        );
        plan.manual_edits.push(ManualEdit { instruction, json: format_entries(settings)? });
        return Ok(());
    }
    if record.original_hash.is_some() || !["", "{}"].contains(&content.trim()) {
        return plan.write_file(path, content.into_bytes());
    }
    // cct created the file. If the user has since moved it behind a link, the link must stay valid.
    if path.is_symlink() { plan.write_file(path, b"{}\n".to_vec()) } else { plan.remove_file(path, 0) }
}

/// Returns the file's original text if it is unchanged since the install, else its text without
/// cct's entries.
fn remove_entries(
    settings: &Settings,
    bytes: Vec<u8>,
    path: &Path,
    record: &SettingsRecord,
) -> Result<String> {
    if let Some(splices) = &record.splices
        && text::sha256(&bytes) == record.installed_hash
        && let Some(original_text) =
            json::revert_splices(String::from_utf8_lossy(&bytes).into_owned(), splices)
    {
        return Ok(original_text);
    }
    tracing::debug!(path = %path.display(), "the settings changed since setup; removing entries one by one");
    let mut document = settings.parse(bytes, path)?;
    merge::unmerge_settings(&mut document, record).map_err(|error| to_user_error(path, &error))?;
    let should_restore_bom = record.had_bom && !document.text().starts_with(text::BOM);
    Ok(format!("{}{}", if should_restore_bom { text::BOM } else { "" }, document.text()))
}

fn is_read_only(plan: &Plan, path: &Path) -> Result<bool> {
    Ok(fs::require_writable_path(&plan.resolve_path(path)?).is_err())
}

/// Formats a settings file that contains only cct's entries.
fn format_entries(settings: &Settings) -> Result<String> {
    let mut document = Document::parse(String::new(), JsonDialect::Strict)?;
    for entry in settings.list_all_entries() {
        merge::append_entry(&mut document, &entry)?;
    }
    Ok(document.text().to_owned())
}

fn summarize_merge(counts: &MergeCounts) -> String {
    let changes = [
        (counts.added_hooks, "new hook"),
        (counts.updated_hooks, "updated hook"),
        (counts.added_entries, "new permission"),
    ];
    let mut phrases = Vec::new();
    for (count, noun) in changes {
        if count > 0 {
            phrases.push(text::pluralize(count, noun));
        }
    }
    phrases.join(", ")
}

//! Adding cct's entries to a parsed settings file, and removing them from it.

use serde_json::{Value, json};

use super::handlers::{find_handlers, get_elements, is_cct_hook_command};
use super::record::{ArrayEntry, SettingsRecord};
use super::spec::{Settings, build_hook_entry};
use crate::install::json::{self, Document, JsonError};
use crate::install::predecessor;

const ENV_KEY: &str = "env";

/// The number of entries that a merge changed.
#[derive(Debug, Default)]
pub struct MergeCounts {
    pub added_hooks: usize,
    pub updated_hooks: usize,
    pub added_entries: usize,
}

/// Updates `document` to match `settings`, and stores in `record` how to undo that.
pub fn merge_settings(
    settings: &Settings,
    document: &mut Document,
    record: &mut SettingsRecord,
) -> Result<MergeCounts, JsonError> {
    let mut counts = MergeCounts::default();
    if settings.should_replace_predecessor {
        remove_predecessor_entries(document, &mut record.removed_entries)?;
    }
    let installed_handlers = find_handlers(document.root(), is_cct_hook_command);
    // In reverse, so that a removal does not shift the handlers that remain to be visited.
    for (index, location) in installed_handlers.iter().enumerate().rev() {
        let is_duplicate = installed_handlers[..index].iter().any(|earlier| earlier.event == location.event);
        let expected_hook = settings.hooks.iter().find(|(event, _)| *event == location.event);
        let path = location.build_path();
        match expected_hook.filter(|_| !is_duplicate) {
            Some((_, handler)) if document.get(&path) == Some(handler) => continue,
            // Codex identifies a trusted hook by its position, so the position must not change.
            Some((_, handler)) => document.replace(&path, handler)?,
            None => location.remove_from(document)?,
        }
        counts.updated_hooks += 1;
    }
    for (event, handler) in &settings.hooks {
        if installed_handlers.iter().all(|location| location.event != *event) {
            let created_containers = append_entry(document, &build_hook_entry(event, handler))?;
            record.created_containers.extend(created_containers);
            counts.added_hooks += 1;
        }
    }
    for retired_entry in record.added_entries.extract_if(.., |entry| !settings.entries.contains(entry)) {
        remove_entry(document, &retired_entry)?;
    }
    for entry in &settings.entries {
        if find_entry_index(document, entry).is_none() {
            record.created_containers.extend(append_entry(document, entry)?);
            if !record.added_entries.contains(entry) {
                record.added_entries.push(entry.clone());
            }
            counts.added_entries += 1;
        }
    }
    Ok(counts)
}

/// Removes cct's entries from a file that the user has edited since they were added.
pub fn unmerge_settings(document: &mut Document, record: &SettingsRecord) -> Result<(), JsonError> {
    for location in find_handlers(document.root(), is_cct_hook_command).iter().rev() {
        location.remove_from(document)?;
    }
    for entry in &record.added_entries {
        remove_entry(document, entry)?;
    }
    for entry in record.removed_entries.iter().rev() {
        restore_predecessor_entry(document, entry)?;
    }
    let mut container_paths = record.created_containers.clone();
    container_paths.sort();
    for path in container_paths.iter().rev() {
        if document.get(path).is_some_and(|value| *value == json!([]) || *value == json!({})) {
            document.remove(path)?;
        }
    }
    Ok(())
}

/// Appends `entry` to its array. Returns the paths of the containers that had to be created.
pub fn append_entry(document: &mut Document, entry: &ArrayEntry) -> Result<Vec<Vec<String>>, JsonError> {
    let path = &entry.path;
    let existing_depth = (1..=path.len()).rfind(|&depth| document.get(&path[..depth]).is_some()).unwrap_or(0);
    let (existing_path, missing_keys) = path.split_at(existing_depth);
    let container = document.get(existing_path).unwrap_or(&Value::Null);
    let build_type_error = |expected_type: &str| {
        let message = format!("`{}` must be {expected_type}", existing_path.join("."));
        document.build_key_error(existing_path.last().map_or_default(String::as_str), message)
    };
    match missing_keys.split_first() {
        None if container.is_array() => document.append(path, None, &entry.value)?,
        None => return Err(build_type_error("an array")),
        Some((key, nested_keys)) if container.is_object() => {
            let mut value = json!([entry.value]);
            for nested_key in nested_keys.iter().rev() {
                value = json!({nested_key: value});
            }
            document.append(existing_path, Some(key), &value)?;
        }
        Some(_) => return Err(build_type_error("an object")),
    }
    Ok((existing_depth + 1..=path.len()).map(|depth| path[..depth].to_vec()).collect())
}

fn find_entry_index(document: &Document, entry: &ArrayEntry) -> Option<usize> {
    get_elements(document.get(&entry.path)?).iter().rposition(|value| *value == entry.value)
}

fn remove_entry(document: &mut Document, entry: &ArrayEntry) -> Result<(), JsonError> {
    let Some(index) = find_entry_index(document, entry) else { return Ok(()) };
    let mut path = entry.path.clone();
    path.push(index.to_string());
    document.remove(&path)
}

fn remove_predecessor_entries(
    document: &mut Document,
    removed_entries: &mut Vec<ArrayEntry>,
) -> Result<(), JsonError> {
    for location in find_handlers(document.root(), predecessor::is_stop_hook_command).iter().rev() {
        let handler = document.get(&location.build_path()).unwrap_or(&Value::Null);
        removed_entries.push(build_hook_entry(&location.event, handler));
        location.remove_from(document)?;
    }
    let variables = document.root()[ENV_KEY].as_object().cloned().unwrap_or_default();
    for (name, value) in variables {
        if predecessor::is_overriding_variable(&name, &value) {
            let path = json::build_path(&[ENV_KEY, &name]);
            document.remove(&path)?;
            removed_entries.push(ArrayEntry { path, value });
        }
    }
    Ok(())
}

/// Restores `entry`, unless the user or the predecessor's setup has already added it again.
fn restore_predecessor_entry(document: &mut Document, entry: &ArrayEntry) -> Result<(), JsonError> {
    if let [section, name] = entry.path.as_slice()
        && section == ENV_KEY
    {
        if document.root()[ENV_KEY].is_object() && document.get(&entry.path).is_none() {
            document.append(&entry.path[..1], Some(name), &entry.value)?;
        }
    } else if find_handlers(document.root(), |command| entry.value["hooks"][0]["command"] == command)
        .is_empty()
    {
        append_entry(document, entry)?;
    }
    Ok(())
}

/// Names one of the predecessor's entries in a message.
pub fn describe_removed_entry(entry: &ArrayEntry) -> String {
    if entry.path.first().is_some_and(|section| section == ENV_KEY) {
        format!("`{}`", entry.path.join("."))
    } else {
        "Code Copilot Team's stop hook".to_owned()
    }
}

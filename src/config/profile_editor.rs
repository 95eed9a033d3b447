//! Edits of `providers.toml`. Each runs under a lock, and is written only if the result is valid.

use std::fmt::Display;

use anyhow::{Context as _, Result};
use strum::VariantArray;
use toml_edit::Value;

use super::entry::{KEY_ALIASES, ProviderEntry};
use super::presets::HostCli;
use super::profile::{DEFAULT_SUBJECT, Profile, SubjectTable, read_source};
use super::profile_path::resolve_profile_path;
use super::toml_editor::TomlEditor;
use crate::context::{Context, Host};
use crate::error::{Exit, suggest_choice};
use crate::platform::fs;
use crate::platform::lock::Lock;
use crate::text::to_single_line;

/// A new provider gets a `[providers.NAME]` header, and a new default a `[defaults]` header.
const PROVIDER_HEADER_DEPTH: usize = 2;
const DEFAULTS_HEADER_DEPTH: usize = 1;
/// The keys whose values are never parsed as TOML, so that `model=4` is a string.
const STRING_KEYS: [&str; 9] =
    ["type", "preset", "base_url", "host", "model", "api_key_env", "command", "healthcheck", "reasoning"];

/// One `KEY=VALUE` argument. An empty value removes the key.
pub struct Assignment<'a> {
    pub key: &'a str,
    pub value: &'a str,
}

pub fn validate_name_is_unused(profile: &Profile, name: &str) -> Result<()> {
    if !profile.has_entry(name) {
        return Ok(());
    }
    Err(Exit::Failed.error(
        format!("there is already a provider `{name}`"),
        format!("change it with `cct provider set {name} KEY=VALUE`, or choose another name"),
    ))
}

/// Writes the string keys that `entry` sets.
pub fn add_provider(context: &Context, name: &str, entry: &ProviderEntry) -> Result<Profile> {
    edit_profile(context, |editor, profile| {
        validate_name_is_unused(profile, name)?;
        for (key, value) in entry.to_json() {
            if let Some(text) = value.as_str() {
                editor.set(&["providers", name, &key], &text.into(), PROVIDER_HEADER_DEPTH)?;
            }
        }
        Ok(())
    })
}

pub fn set_keys(context: &Context, name: &str, assignments: &[Assignment]) -> Result<Profile> {
    edit_profile(context, |editor, profile| {
        profile.validate_provider_exists(name)?;
        for assignment in assignments {
            let key = resolve_key(profile, name, assignment)?;
            let path = ["providers", name, key];
            if assignment.value.is_empty() {
                editor.remove(&path)?;
                continue;
            }
            editor.set(&path, &parse_value(key, assignment.value), PROVIDER_HEADER_DEPTH)?;
            Profile::parse_edited_source(&profile.path, editor.as_str())
                .map_err(|error| build_rejection(format!("`{key}`: {error}")))?;
        }
        let edited_source =
            Profile::parse_edited_source(&profile.path, editor.as_str()).map_err(build_rejection)?;
        edited_source
            .build_provider(name)
            .map_err(|error| build_rejection(format!("provider `{name}`: {error}")))?;
        Ok(())
    })
}

/// Of a key and its alias, returns the one that the table already has.
fn resolve_key<'a>(profile: &Profile, name: &str, assignment: &Assignment<'a>) -> Result<&'a str> {
    let key = assignment.key;
    for (alias, canonical) in KEY_ALIASES {
        if key == alias || key == canonical {
            let mut key_variants = [alias, canonical].into_iter();
            return Ok(key_variants.find(|spelling| profile.has_key(name, spelling)).unwrap_or(key));
        }
    }
    let known_keys = ProviderEntry::list_keys();
    let removes_existing_key = assignment.value.is_empty() && profile.has_key(name, key);
    if removes_existing_key || known_keys.iter().any(|known| known == key) {
        return Ok(key);
    }
    Err(Exit::Usage.error(
        format!("a provider has no key `{}`", to_single_line(key)),
        suggest_choice(key, known_keys.iter().map(String::as_str)),
    ))
}

fn parse_value(key: &str, text: &str) -> Value {
    match text.parse::<Value>() {
        _ if STRING_KEYS.contains(&key) => text.into(),
        Ok(value) => value,
        Err(_) if key == "writable_paths" => Value::from_iter([text]),
        Err(_) => text.into(),
    }
}

/// Removes a provider's table, and its name from `[defaults]`.
pub fn remove_provider(context: &Context, name: &str) -> Result<Profile> {
    edit_profile(context, |editor, profile| {
        profile.validate_provider_exists(name)?;
        for &table in SubjectTable::VARIANTS {
            for (subject, names) in profile.get_table(table) {
                let path = ["defaults", table.into(), subject];
                let match_count = names.iter().filter(|other| *other == name).count();
                match match_count {
                    0 => {}
                    _ if match_count == names.len() => editor.remove(&path)?,
                    _ => editor.remove_from_array(&path, name)?,
                }
            }
        }
        editor.remove(&["providers", name])
    })
}

/// Sets the names in `table` for `host`. With no host, sets them for the default subject and for every
/// host that has a key of its own, leaving out each host's own CLI.
pub fn set_defaults(
    context: &Context,
    table: SubjectTable,
    names: &[String],
    host: Option<Host>,
) -> Result<Profile> {
    let mut unique_names: Vec<&str> = Vec::new();
    for name in names {
        if !unique_names.contains(&name.as_str()) {
            unique_names.push(name);
        }
    }
    edit_profile(context, |editor, profile| {
        for name in &unique_names {
            // A host's CLI needs no entry.
            if profile.has_entry(name) || name.parse::<HostCli>().is_err() {
                profile.get_provider(name)?;
            }
        }
        let list_allowed_names = |host: Host| -> Vec<&str> {
            unique_names.iter().copied().filter(|name| profile.may_review_host(name, Some(host))).collect()
        };
        if let Some(host) = host {
            if list_allowed_names(host) != unique_names {
                return Err(Exit::Usage.error(
                    format!("{} does not review itself", host.title),
                    "name another provider, or set `allow_self_review=true` on this one",
                ));
            }
            return write_names(editor, table, host.name, &unique_names);
        }
        write_names(editor, table, DEFAULT_SUBJECT, &unique_names)?;
        for &host in context.hosts {
            let allowed_names = list_allowed_names(host);
            let has_own_key = profile.get_table(table).contains_key(host.name);
            if has_own_key && (!allowed_names.is_empty() || unique_names.is_empty()) {
                write_names(editor, table, host.name, &allowed_names)?;
            }
        }
        Ok(())
    })
}

fn write_names(editor: &mut TomlEditor, table: SubjectTable, subject: &str, names: &[&str]) -> Result<()> {
    let path = ["defaults", table.into(), subject];
    let value = match names {
        [] => return editor.remove(&path),
        [name] if table == SubjectTable::PeerFor => Value::from(*name),
        _ => names.iter().copied().collect(),
    };
    editor.set(&path, &value, DEFAULTS_HEADER_DEPTH)
}

fn edit_profile(
    context: &Context,
    edit: impl FnOnce(&mut TomlEditor, &Profile) -> Result<()>,
) -> Result<Profile> {
    // `cct setup` writes the seed under the lock on the home directory.
    let home = &context.directories.home;
    let _home_lock = Lock::acquire(home)?;
    let path = resolve_profile_path(context, &context.directories.profile);
    let real_path = fs::resolve(&path)?;
    let directory = real_path.parent().context("the profile has no parent directory")?;
    fs_err::create_dir_all(directory)?;
    // Processes with different home directories can share one profile.
    let _directory_lock =
        if fs::resolve(home)? == directory { None } else { Some(Lock::acquire(directory)?) };
    let source = read_source(&path)?;
    let mut editor = TomlEditor::new(source.clone());
    edit(&mut editor, &Profile::parse(&path, &source)?)?;
    let profile = Profile::parse_edited_source(&path, editor.as_str()).map_err(build_rejection)?;
    if editor.as_str() != source {
        fs::require_writable_path(&real_path)?;
        fs::remove_staged_files(directory);
        fs::write(&real_path, editor.as_str().as_bytes())?;
    }
    Ok(profile)
}

fn build_rejection(reason: impl Display) -> anyhow::Error {
    Exit::BadData.error(reason.to_string(), "nothing was changed; `cct guide profile` lists the keys")
}

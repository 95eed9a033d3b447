//! Conditions under which installed hooks do not gate a session, and the checks that hosts share.

use std::path::PathBuf;

use serde_json::Value;

use crate::context::Context;
use crate::error;
use crate::install::Settings;
use crate::platform::fs;
use crate::platform::path::display_path;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    /// Some sessions are not gated, or the gate needs more approvals.
    Warning,
    /// Sessions are not gated.
    Problem,
}

#[derive(Debug, Clone)]
pub struct Diagnostic {
    pub severity: Severity,
    pub cause: String,
    pub fix: String,
}

impl Diagnostic {
    pub fn problem(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { severity: Severity::Problem, cause: cause.into(), fix: fix.into() }
    }

    pub fn warning(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, cause: cause.into(), fix: fix.into() }
    }

    pub fn from_error(error: &anyhow::Error) -> Self {
        Self::problem(format!("{error:#}"), error::find_hint(error).unwrap_or("fix that error"))
    }
}

/// A settings file that exists and parses.
pub(super) struct SettingsFile {
    pub path: PathBuf,
    pub root: Value,
}

/// Reads those of `paths` that are valid under `format`. Adds to `diagnostics` each that switches
/// hooks off.
pub(super) fn inspect_settings_files(
    format: &Settings,
    paths: impl IntoIterator<Item = PathBuf>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<SettingsFile> {
    let mut files: Vec<SettingsFile> = Vec::new();
    for path in paths {
        if files.iter().any(|file| file.path == path) {
            continue;
        }
        let Some(source) = fs::read_text(&path) else { continue };
        let Ok(document) = format.parse(source.into_bytes(), &path) else { continue };
        if let Err(error) = format.validate_hooks_enabled(&document, &path) {
            diagnostics.push(Diagnostic::from_error(&error));
        }
        files.push(SettingsFile { path, root: document.root().clone() });
    }
    files
}

impl SettingsFile {
    /// Reports an array at the JSON pointer `pointer` that lists `handler_name` as disabled.
    pub fn diagnose_disabled_handler(&self, pointer: &str, handler_name: &str) -> Option<Diagnostic> {
        let disabled_names = self.root.pointer(pointer)?.as_array()?;
        if !disabled_names.iter().any(|name| name == handler_name) {
            return None;
        }
        let key = pointer.trim_prefix('/').replace('/', ".");
        Some(Diagnostic::problem(
            format!("`{}` lists `{handler_name}` in `{key}`, so no hook runs", display_path(&self.path)),
            "remove it from that list",
        ))
    }
}

/// Reports each of `flags` that is among the host's `arguments`.
pub(super) fn diagnose_flags(arguments: &[String], flags: &[&str]) -> Vec<Diagnostic> {
    let present_flags = flags.iter().filter(|flag| has_flag(arguments, flag));
    present_flags.map(|flag| diagnose_disabling_flag(flag)).collect()
}

pub(super) fn diagnose_disabling_flag(flag: &str) -> Diagnostic {
    Diagnostic::problem(format!("with `{flag}` no hook runs"), "leave it out")
}

/// Reports each of the boolean variables `names` that is on.
pub(super) fn diagnose_variables(context: &Context, names: &[&str]) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for name in names {
        let value = context.env.get(name).unwrap_or_default().to_ascii_lowercase();
        if ["1", "true", "yes", "on"].contains(&value.as_str()) {
            diagnostics.push(Diagnostic::problem(format!("with `{name}` set no hook runs"), "unset it"));
        }
    }
    diagnostics
}

/// The arguments before `--`.
fn list_options(arguments: &[String]) -> &[String] {
    let separator_index = arguments.iter().position(|argument| argument == "--");
    &arguments[..separator_index.unwrap_or(arguments.len())]
}

pub(super) fn has_flag(arguments: &[String], flag: &str) -> bool {
    list_options(arguments).iter().any(|argument| argument == flag)
}

/// The values of `flag`, given as `flag VALUE` or `flag=VALUE`.
pub(super) fn list_flag_values<'a>(arguments: &'a [String], flag: &str) -> Vec<&'a str> {
    let options = list_options(arguments);
    let mut values = Vec::new();
    for (index, argument) in options.iter().enumerate() {
        if argument == flag {
            values.extend(options.get(index + 1).map(String::as_str));
        } else if let Some((name, value)) = argument.split_once('=')
            && name == flag
        {
            values.push(value);
        }
    }
    values
}

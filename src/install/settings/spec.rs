//! What a host needs in its settings file, and which files it accepts.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::record::ArrayEntry;
use crate::error::Exit;
use crate::install::json::{self, Document, JsonDialect, JsonError};
use crate::platform::path::display_path;
use crate::text;

#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// One handler for each event.
    pub hooks: Vec<(&'static str, Value)>,
    pub entries: Vec<ArrayEntry>,
    pub can_have_comments: bool,
    /// The only top-level keys that the host accepts. An empty list allows any key.
    pub allowed_keys: &'static [&'static str],
    /// JSON pointers, each with the value that disables all hooks.
    pub hook_disabling_values: &'static [(&'static str, bool)],
    /// Whether the host ignores or rejects a file that starts with a BOM.
    pub is_bom_rejected: bool,
    /// Whether to remove the predecessor's stop hook and variables until uninstall.
    pub should_replace_predecessor: bool,
}

impl Settings {
    pub fn parse(&self, bytes: Vec<u8>, path: &Path) -> Result<Document> {
        let Ok(source) = String::from_utf8(bytes) else {
            let error = JsonError { line: 1, message: "the file is not UTF-8 text".into() };
            return Err(to_user_error(path, &error));
        };
        let dialect = if self.can_have_comments { JsonDialect::WithComments } else { JsonDialect::Strict };
        Document::parse(source, dialect).map_err(|error| to_user_error(path, &error))
    }

    /// Fails if the host would not run cct's hooks with the settings in `document`.
    pub fn validate_hooks_enabled(&self, document: &Document, path: &Path) -> Result<()> {
        let root = document.root();
        if !self.allowed_keys.is_empty()
            && let Some(members) = root.as_object()
            && let Some(key) = members.keys().find(|key| !self.allowed_keys.contains(&key.as_str()))
        {
            let error = document.build_key_error(key, format!("unknown key `{}`", text::to_single_line(key)));
            return Err(to_user_error(path, &error));
        }
        for &(pointer, value) in self.hook_disabling_values {
            if root.pointer(pointer) == Some(&Value::Bool(value)) {
                let dotted_key = pointer[1..].replace('/', ".");
                let last_key = pointer.rsplit('/').next().unwrap_or_default();
                let message =
                    format!("`{dotted_key}` is {value}, so no hook runs and nothing would be gated");
                let error = document.build_key_error(last_key, message);
                return Err(
                    Exit::BadData.error(format!("{}:{error}", display_path(path)), "remove that setting")
                );
            }
        }
        Ok(())
    }

    /// The hooks and the other entries, each as an element of an array.
    pub(super) fn list_all_entries(&self) -> Vec<ArrayEntry> {
        let hook_entries = self.hooks.iter().map(|(event, handler)| build_hook_entry(event, handler));
        hook_entries.chain(self.entries.iter().cloned()).collect()
    }
}

/// A group that contains only `handler`, in the array of `event`.
pub fn build_hook_entry(event: &str, handler: &Value) -> ArrayEntry {
    ArrayEntry { path: json::build_path(&["hooks", event]), value: json!({"hooks": [handler]}) }
}

pub fn to_user_error(path: &Path, error: &JsonError) -> anyhow::Error {
    Exit::BadData.error(
        format!("{}:{error}", display_path(path)),
        "the host cannot use this file either; fix it and retry",
    )
}

//! The state that uninstall requires and cannot derive from a settings file.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::install::json::Splice;

/// An element `value` of the array at `path`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ArrayEntry {
    pub path: Vec<String>,
    pub value: Value,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SettingsRecord {
    /// SHA-256 of the file before the first install; `None` if it did not exist.
    #[serde(rename = "before")]
    pub original_hash: Option<String>,
    /// SHA-256 of the file after the latest install.
    #[serde(rename = "after")]
    pub installed_hash: String,
    /// Reverting these restores the original bytes while the hash equals `installed_hash`. `None` once the
    /// user has edited the file between two installs.
    pub splices: Option<Vec<Splice>>,
    #[serde(rename = "added")]
    pub added_entries: Vec<ArrayEntry>,
    /// The paths of the objects and arrays that cct created.
    #[serde(rename = "made")]
    pub created_containers: Vec<Vec<String>>,
    /// The predecessor's entries. For a variable, `path` is that of the member of `env`.
    #[serde(rename = "taken")]
    pub removed_entries: Vec<ArrayEntry>,
    pub had_bom: bool,
}

//! One `[providers.NAME]` table, as the user wrote it.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The predecessor's key names. They are the `alias` attributes of [`ProviderEntry`].
pub(super) const KEY_ALIASES: [(&str, &str); 2] = [
    ("price_usd_per_mtok_input", "input_usd_per_mtok"),
    ("price_usd_per_mtok_output", "output_usd_per_mtok"),
];

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ProviderType {
    OpenaiCompatible,
    OpenaiResponses,
    Anthropic,
    Ollama,
    #[default]
    Cli,
    Custom,
}

impl ProviderType {
    pub fn is_command(self) -> bool {
        matches!(self, Self::Cli | Self::Custom)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reasoning {
    Default,
    Low,
}

/// Unknown keys are tolerated, because other tools share the file. [`super::Profile`] reports them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ProviderEntry {
    #[serde(rename = "type")]
    pub provider_type: Option<ProviderType>,
    pub preset: Option<String>,
    pub base_url: Option<String>,
    pub host: Option<String>,
    pub model: Option<String>,
    pub api_key_env: Option<String>,
    pub command: Option<String>,
    pub healthcheck: Option<String>,
    pub writable_paths: Option<Vec<String>>,
    pub timeout_sec: Option<NonZeroU32>,
    pub context_tokens: Option<NonZeroU32>,
    pub max_tokens: Option<NonZeroU32>,
    pub concurrency: Option<NonZeroU32>,
    pub temperature: Option<f64>,
    pub reasoning: Option<Reasoning>,
    pub disable_thinking: Option<bool>,
    pub tools: Option<bool>,
    #[serde(alias = "price_usd_per_mtok_input")]
    pub input_usd_per_mtok: Option<f64>,
    #[serde(alias = "price_usd_per_mtok_output")]
    pub output_usd_per_mtok: Option<f64>,
    pub cache_read_usd_per_mtok: Option<f64>,
    pub cache_write_usd_per_mtok: Option<f64>,
    pub allow_self_review: Option<bool>,
    pub body: Option<Map<String, Value>>,
}

#[derive(Debug, thiserror::Error)]
pub enum EntryError {
    #[error("there is no preset `{name}`; {suggestion}")]
    UnknownPreset { name: String, suggestion: String },
    #[error("it needs a `{0}`")]
    MissingKey(&'static str),
    #[error("`base_url` must be a URL that starts with http:// or https://")]
    InvalidUrl,
    #[error("`api_key_env` takes the name of a variable, such as DEEPSEEK_API_KEY, never the key itself")]
    InvalidKeyVariable,
    #[error("`{0}` must be 0 or more")]
    NegativeNumber(&'static str),
    #[error("`writable_paths` takes paths that start with `/` or `~/`, not `{0}`")]
    RelativePath(String),
}

impl ProviderEntry {
    /// Every key of the table, without aliases.
    pub fn list_keys() -> Vec<String> {
        Self::default().to_json().into_iter().map(|(key, _)| key).collect()
    }

    /// Every key with its value, which is `null` if the key is not set.
    pub fn to_json(&self) -> Map<String, Value> {
        match serde_json::to_value(self) {
            Ok(Value::Object(fields)) => fields,
            _ => Map::new(),
        }
    }

    /// The predecessor writes an empty string for a key that is not set.
    pub(super) fn clear_empty_strings(&mut self) {
        for field in [
            &mut self.base_url,
            &mut self.host,
            &mut self.model,
            &mut self.api_key_env,
            &mut self.command,
            &mut self.healthcheck,
        ] {
            field.take_if(|value| value.trim().is_empty());
        }
    }

    pub(super) fn validate_values(&self) -> Result<(), EntryError> {
        if self.api_key_env.as_deref().is_some_and(|name| !is_variable_name(name)) {
            return Err(EntryError::InvalidKeyVariable);
        }
        for (key, value) in [
            ("temperature", self.temperature),
            ("input_usd_per_mtok", self.input_usd_per_mtok),
            ("output_usd_per_mtok", self.output_usd_per_mtok),
            ("cache_read_usd_per_mtok", self.cache_read_usd_per_mtok),
            ("cache_write_usd_per_mtok", self.cache_write_usd_per_mtok),
        ] {
            if value.is_some_and(|number| !number.is_finite() || number < 0.0) {
                return Err(EntryError::NegativeNumber(key));
            }
        }
        for path in self.writable_paths.as_deref().unwrap_or_default() {
            if !path.starts_with('/') && !path.starts_with("~/") {
                return Err(EntryError::RelativePath(crate::text::to_single_line(path)));
            }
        }
        Ok(())
    }
}

/// A key such as `gsk_4fA9…` is a valid variable name too, so a long name in mixed case is rejected.
fn is_variable_name(name: &str) -> bool {
    let is_possible_api_key =
        name.len() >= 30 && name.contains(char::is_lowercase) && name.contains(char::is_numeric);
    !name.starts_with(char::is_numeric)
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
        && !is_possible_api_key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_key() {
        let manual_page = include_str!("../../docs/profile.md");
        for key in ProviderEntry::list_keys() {
            assert!(manual_page.contains(&format!("`{key}`")), "docs/profile.md lacks `{key}`");
        }
    }
}

//! Defaults and request options for each known service. The data is in `embedded/presets.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

use super::entry::ProviderType;

/// A host's CLI that has a built-in command line as a reviewer.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum HostCli {
    Claude,
    Codex,
    Gemini,
}

impl HostCli {
    /// The executable's name, which is also the host's name.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// How a request asks for a JSON reply, from the strictest form to none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StructuredOutput {
    #[default]
    Schema,
    Object,
    None,
}

/// The header of `embedded/presets.toml` describes each field.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "independent capabilities of a service")]
pub struct Preset {
    pub description: String,
    #[serde(rename = "type")]
    pub provider_type: ProviderType,
    pub base_url: Option<String>,
    pub url_example: Option<String>,
    pub api_key_env: Option<String>,
    pub key_header: Option<String>,
    pub model: Option<String>,
    pub cli: Option<HostCli>,
    pub context_tokens: Option<u32>,
    pub has_fixed_context: bool,
    pub max_tokens: Option<u32>,
    pub model_max_tokens: Option<u32>,
    pub concurrency: Option<u32>,
    pub timeout_sec: Option<u32>,
    pub structured_output: StructuredOutput,
    pub accepts_schema_with_tools: bool,
    pub accepts_schema_limits: bool,
    pub uses_max_completion_tokens: bool,
    pub cache_key_field: Option<String>,
    pub cache_read_ratio: Option<f64>,
    pub body: Map<String, Value>,
    pub tool_loop_body: Map<String, Value>,
    pub single_request_body: Map<String, Value>,
    pub low_reasoning_body: Map<String, Value>,
}

pub static PRESETS: LazyLock<BTreeMap<String, Preset>> = LazyLock::new(|| {
    toml_edit::de::from_str(include_str!("../../embedded/presets.toml")).expect("the presets are valid")
});

pub(super) fn find_preset_by_cli(cli: HostCli) -> Option<&'static Preset> {
    PRESETS.values().find(|preset| preset.cli == Some(cli))
}

impl Preset {
    /// Whether `url` belongs to this preset's hosted service.
    pub(super) fn is_service_url(&self, url: &str) -> bool {
        let Some(domain) = parse_https_domain(url) else { return false };
        let Some(preset_url) = self.base_url.as_ref().or(self.url_example.as_ref()) else { return false };
        let Some(preset_domain) = parse_https_domain(preset_url) else { return false };
        // Azure has one subdomain per customer.
        match preset_domain.strip_prefix("resource") {
            Some(suffix) => domain.ends_with(suffix),
            None => domain == preset_domain,
        }
    }
}

/// The preset of the hosted OpenAI-style service at `url`.
pub(super) fn find_preset_by_url(url: &str) -> Option<&'static Preset> {
    PRESETS
        .values()
        .find(|preset| preset.provider_type != ProviderType::Anthropic && preset.is_service_url(url))
}

fn parse_https_domain(url: &str) -> Option<String> {
    let url = Url::parse(url).ok().filter(|url| url.scheme() == "https")?;
    url.domain().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_preset() {
        let manual_page = include_str!("../../docs/providers.md");
        for name in PRESETS.keys() {
            assert!(manual_page.contains(&format!("`{name}`")), "docs/providers.md lacks `{name}`");
        }
    }

    #[test]
    fn a_hosted_service_is_recognised_by_its_domain() {
        let find_variable = |url| find_preset_by_url(url).and_then(|preset| preset.api_key_env.as_deref());
        assert_eq!(find_variable("https://API.deepseek.com/v1"), Some("DEEPSEEK_API_KEY"));
        assert_eq!(find_variable("https://team.openai.azure.com/openai/v1"), Some("AZURE_OPENAI_API_KEY"));
        assert_eq!(find_variable("https://api.deepseek.com.example.com"), None);
    }
}

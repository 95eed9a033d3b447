//! A provider: a profile entry, completed from its preset.

use std::num::NonZeroU32;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use url::Url;

use super::entry::{EntryError, ProviderEntry, ProviderType};
use super::model_id::is_same_model;
use super::presets::{self, HostCli, PRESETS, Preset};
use crate::context::Host;
use crate::error::suggest_choice;
use crate::usage::{Prices, TokenCounts, Usage};
use crate::{http, text};

/// Code averages about 3.5 bytes per token; the rest is a safety margin.
pub const BYTES_PER_TOKEN: usize = 3;
const DEFAULT_TIMEOUT_SEC: u32 = 300;
const DEFAULT_CONTEXT_TOKENS: u32 = 64_000;
const DEFAULT_MAX_TOKENS: u32 = 65_536;
const DEFAULT_CONCURRENCY: u32 = 4;
const MAX_CONCURRENCY: u32 = 64;
/// OpenAI and Anthropic, the services that report cache writes, both charge this multiple of input.
const CACHE_WRITE_RATIO: f64 = 1.25;

/// The author of the work under review.
#[derive(Debug, Clone, Default)]
pub struct Subject {
    /// `None` in a terminal without a host.
    pub host: Option<Host>,
    /// The model, if the host reported it.
    pub model: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    ChatCompletions,
    Responses,
    Anthropic,
    Ollama,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Transport {
    Http {
        protocol: Protocol,
        base_url: Url,
    },
    /// A shell command line.
    Command(String),
    HostCli(HostCli),
}

#[derive(Debug, Clone)]
pub struct Provider {
    pub name: String,
    /// The entry's type, else the preset's.
    pub resolved_type: ProviderType,
    pub transport: Transport,
    pub entry: ProviderEntry,
    pub preset: Preset,
}

impl Provider {
    pub fn new(name: &str, mut entry: ProviderEntry) -> Result<Self, EntryError> {
        entry.clear_empty_strings();
        let named_preset = entry.preset.as_deref().map(get_preset).transpose()?;
        let preset_type = named_preset.map(|preset| preset.provider_type);
        let provider_type = entry.provider_type.or(preset_type).unwrap_or_default();
        let preset = named_preset.or_else(|| infer_preset(name, provider_type, &entry));
        let preset = preset.cloned().unwrap_or_default();
        if named_preset.is_some() && entry.model.is_none() {
            entry.model.clone_from(&preset.model);
        }
        let url_override = match &entry.host {
            Some(host) if provider_type == ProviderType::Ollama && host.contains("://") => Some(host.clone()),
            Some(host) if provider_type == ProviderType::Ollama => Some(format!("http://{host}")),
            _ => entry.base_url.clone(),
        };
        // The preset's key is sent only to the preset's own service.
        let is_preset_service =
            url_override.as_deref().is_none_or(|url| named_preset.is_some() && preset.is_service_url(url));
        if is_preset_service && entry.api_key_env.is_none() {
            entry.api_key_env.clone_from(&preset.api_key_env);
        }
        let url = url_override.as_deref().or(preset.base_url.as_deref());
        let transport = select_transport(provider_type, url, &entry, &preset)?;
        entry.validate_values()?;
        Ok(Self { name: name.into(), resolved_type: provider_type, transport, entry, preset })
    }

    /// The configured model, or an empty string.
    pub fn model(&self) -> &str {
        self.entry.model.as_deref().unwrap_or_default()
    }

    pub fn is_command(&self) -> bool {
        !matches!(self.transport, Transport::Http { .. })
    }

    pub fn allows_tools(&self) -> bool {
        !self.is_command() && self.entry.tools != Some(false)
    }

    /// Whether this provider is the CLI of the host named `host_name`.
    pub fn is_host(&self, host_name: &str) -> bool {
        match &self.transport {
            Transport::HostCli(cli) => cli.as_str() == host_name,
            Transport::Command(command) => {
                let program = find_program_name(command).unwrap_or_default();
                self.name == host_name || program.rsplit('/').next() == Some(host_name)
            }
            Transport::Http { .. } => self.name == host_name && self.entry.preset.is_none(),
        }
    }

    fn allows_self_review(&self) -> bool {
        self.entry.allow_self_review == Some(true)
    }

    pub fn may_review_host(&self, host: Option<Host>) -> bool {
        self.allows_self_review() || !host.is_some_and(|host| self.is_host(host.name))
    }

    /// Applies the same-model rule to the model that the provider reported, else to the configured one.
    pub fn check_reported_model(
        &self,
        subject: &Subject,
        reported_model: Option<&str>,
    ) -> Result<(), String> {
        let model = reported_model.unwrap_or(self.model());
        let is_subject_model = subject.model.as_deref().is_some_and(|other| is_same_model(model, other));
        if is_subject_model && !self.allows_self_review() {
            return Err(format!(
                "its model `{}` did the work, and a model does not review itself without `allow_self_review`",
                text::to_single_line(model)
            ));
        }
        Ok(())
    }

    pub fn timeout(&self) -> Duration {
        let timeout_seconds =
            resolve_number(self.entry.timeout_sec, self.preset.timeout_sec, DEFAULT_TIMEOUT_SEC);
        Duration::from_secs(timeout_seconds.into())
    }

    pub fn concurrency(&self) -> usize {
        let concurrency =
            resolve_number(self.entry.concurrency, self.preset.concurrency, DEFAULT_CONCURRENCY);
        concurrency.min(MAX_CONCURRENCY) as usize
    }

    /// The configured context. A local server may report another one.
    pub fn context_tokens(&self) -> u32 {
        resolve_number(self.entry.context_tokens, self.preset.context_tokens, DEFAULT_CONTEXT_TOKENS)
    }

    /// The output limit of a first attempt, reasoning included, in a context of `context_tokens`.
    pub fn compute_output_limit(&self, context_tokens: u32) -> u32 {
        let default_tokens = self.preset.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS).min(context_tokens / 4);
        resolve_number(self.entry.max_tokens, None, default_tokens).max(1)
    }

    /// The maximum request size, after reserving tokens for the reply, in a context of `context_tokens`.
    pub fn compute_max_request_bytes(&self, context_tokens: u32) -> usize {
        let reserved_tokens = self.compute_output_limit(context_tokens).min(context_tokens / 2);
        (context_tokens - reserved_tokens) as usize * BYTES_PER_TOKEN
    }

    pub fn max_request_bytes(&self) -> usize {
        self.compute_max_request_bytes(self.context_tokens())
    }

    /// The usage of one request, at this provider's prices.
    pub fn compute_usage(&self, counts: TokenCounts) -> Usage {
        let input = self.entry.input_usd_per_mtok;
        let read_ratio = self.preset.cache_read_ratio.unwrap_or(1.0);
        let prices = Prices {
            input,
            output: self.entry.output_usd_per_mtok,
            cache_read: self.entry.cache_read_usd_per_mtok.or(input.map(|price| price * read_ratio)),
            cache_write: self.entry.cache_write_usd_per_mtok.or(input.map(|price| price * CACHE_WRITE_RATIO)),
        };
        Usage::for_request(counts, prices)
    }

    pub fn estimate_usage(&self, input_tokens: u64, output_tokens: u64) -> Usage {
        let token_counts =
            TokenCounts { input: Some(input_tokens), output: Some(output_tokens), ..TokenCounts::default() };
        self.compute_usage(token_counts)
    }

    /// The predecessor's `runner_fingerprint`.
    pub fn compute_fingerprint(&self) -> String {
        let command = self.entry.command.as_deref().unwrap_or_default();
        let base_url = self.entry.base_url.as_deref().unwrap_or_default();
        text::sha256(format!("{}:{command}:{base_url}:{}\n", self.resolved_type, self.model()))
    }

    /// A hash of every setting that can change a reply.
    pub fn compute_cache_key(&self) -> String {
        let destination = match &self.transport {
            Transport::Http { base_url, .. } => base_url.as_str(),
            Transport::Command(command) => command,
            Transport::HostCli(cli) => cli.as_str(),
        };
        let entry = &self.entry;
        let options =
            json!([entry.preset, entry.temperature, entry.reasoning, entry.disable_thinking, entry.body]);
        text::Hasher::default()
            .update(&self.name)
            .update(self.compute_fingerprint())
            .update(destination)
            .update(options.to_string())
            .update([u8::from(self.allows_tools())])
            .finish()
    }

    /// The password in `base_url`, as written and as a `Basic` header carries it, and keys in its query.
    pub fn list_url_secrets(&self) -> Vec<String> {
        let Transport::Http { base_url, .. } = &self.transport else { return Vec::new() };
        let mut secrets = Vec::new();
        if let Some(password) = base_url.password() {
            secrets.push(password.to_owned());
            secrets.push(BASE64_STANDARD.encode(format!("{}:{password}", base_url.username())));
        }
        for (name, value) in base_url.query_pairs() {
            let name = name.to_lowercase();
            if ["key", "token", "secret", "sig", "code"].iter().any(|suffix| name.ends_with(suffix)) {
                secrets.push(value.into_owned());
            }
        }
        secrets
    }

    /// The destination of requests, without credentials.
    pub fn describe_destination(&self) -> String {
        match &self.transport {
            Transport::Http { base_url, .. } => http::display_url(base_url),
            Transport::Command(command) => {
                format!("the command `{}`", find_program_name(command).unwrap_or_default())
            }
            Transport::HostCli(cli) => format!("the `{cli}` CLI"),
        }
    }
}

/// The program that a shell command line starts.
pub fn find_program_name(command: &str) -> Option<String> {
    shlex::Shlex::new(command).find(|token| !token.contains('=') && !matches!(token.as_str(), "env" | "exec"))
}

fn resolve_number(entry_value: Option<NonZeroU32>, preset_value: Option<u32>, default: u32) -> u32 {
    entry_value.map(NonZeroU32::get).or(preset_value).unwrap_or(default)
}

fn get_preset(name: &str) -> Result<&'static Preset, EntryError> {
    PRESETS.get(name).ok_or_else(|| EntryError::UnknownPreset {
        name: text::to_single_line(name),
        suggestion: suggest_choice(name, PRESETS.keys().map(String::as_str)),
    })
}

/// The preset of an entry that names none.
fn infer_preset(name: &str, provider_type: ProviderType, entry: &ProviderEntry) -> Option<&'static Preset> {
    match provider_type {
        ProviderType::OpenaiCompatible | ProviderType::OpenaiResponses if let Some(url) = &entry.base_url => {
            presets::find_preset_by_url(url)
        }
        ProviderType::OpenaiCompatible => None,
        ProviderType::OpenaiResponses => PRESETS.get("openai"),
        ProviderType::Anthropic | ProviderType::Ollama => PRESETS.get(&provider_type.to_string()),
        ProviderType::Cli | ProviderType::Custom if entry.command.is_some() => None,
        ProviderType::Cli | ProviderType::Custom => presets::find_preset_by_cli(name.parse().ok()?),
    }
}

/// An HTTP type uses `command` only if it lacks a URL or a model.
fn select_transport(
    provider_type: ProviderType,
    url: Option<&str>,
    entry: &ProviderEntry,
    preset: &Preset,
) -> Result<Transport, EntryError> {
    let protocol = match provider_type {
        ProviderType::OpenaiCompatible => Some(Protocol::ChatCompletions),
        ProviderType::OpenaiResponses => Some(Protocol::Responses),
        ProviderType::Anthropic => Some(Protocol::Anthropic),
        ProviderType::Ollama => Some(Protocol::Ollama),
        ProviderType::Cli | ProviderType::Custom => None,
    };
    if let Some(protocol) = protocol
        && let Some(url) = url
        && entry.model.is_some()
    {
        Ok(Transport::Http { protocol, base_url: parse_base_url(url, protocol)? })
    } else if let Some(command) = &entry.command {
        Ok(Transport::Command(command.clone()))
    } else if let Some(cli) = preset.cli {
        Ok(Transport::HostCli(cli))
    } else if protocol.is_none() {
        Err(EntryError::MissingKey("command"))
    } else if entry.model.is_none() {
        Err(EntryError::MissingKey("model"))
    } else {
        Err(EntryError::MissingKey("base_url"))
    }
}

/// Accepts the URL of the endpoint as well as that of the API. The query is kept.
fn parse_base_url(text: &str, protocol: Protocol) -> Result<Url, EntryError> {
    let mut url = Url::parse(text.trim()).map_err(|_| EntryError::InvalidUrl)?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(EntryError::InvalidUrl);
    }
    let path = url.path().trim_end_matches('/');
    let base_path = match protocol {
        Protocol::ChatCompletions => path.trim_suffix("/chat/completions"),
        Protocol::Responses => path.trim_suffix("/responses"),
        Protocol::Anthropic => path.trim_suffix("/messages").trim_suffix("/v1"),
        Protocol::Ollama => path.trim_suffix("/api/chat").trim_suffix("/v1"),
    };
    let base_path = base_path.to_owned();
    url.set_path(&base_path);
    url.set_fragment(None);
    Ok(url)
}

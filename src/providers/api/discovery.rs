//! What a server reports about its models.

use std::time::Duration;

use serde_json::{Value, json};

use super::client::ApiClient;
use super::error::HttpError;
use crate::config::{Protocol, Provider};
use crate::text;

const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(5);
/// Where vLLM, llama-server, LM Studio and gateways put the context size in a model listing.
const CONTEXT_SIZE_JSON_POINTERS: [&str; 5] =
    ["/max_model_len", "/meta/n_ctx", "/loaded_context_length", "/context_length", "/max_input_tokens"];

pub struct ModelInfo {
    pub id: String,
    context_tokens: Option<u32>,
}

impl ModelInfo {
    pub fn has_id(&self, id: &str) -> bool {
        self.id.trim_prefix("models/").trim_suffix(":latest") == id.trim_suffix(":latest")
    }
}

pub fn list_models(
    client: &ApiClient,
    protocol: Protocol,
    timeout: Duration,
) -> Result<Vec<ModelInfo>, HttpError> {
    let path = match protocol {
        Protocol::ChatCompletions | Protocol::Responses => "models",
        Protocol::Anthropic => "v1/models",
        Protocol::Ollama => "api/tags",
    };
    let mut url = client.build_url(protocol, path);
    if protocol == Protocol::Anthropic {
        url.query_pairs_mut().append_pair("limit", "1000");
    }
    Ok(parse_listing(&client.fetch_json(protocol, &url, None, timeout)?))
}

fn parse_listing(listing: &Value) -> Vec<ModelInfo> {
    let entries = [&listing["data"], &listing["models"], listing].into_iter().find_map(Value::as_array);
    let mut models = Vec::new();
    for entry in entries.map_or_default(Vec::as_slice) {
        let Some(id) = entry["id"].as_str().or(entry["name"].as_str()) else { continue };
        let context_tokens =
            CONTEXT_SIZE_JSON_POINTERS.iter().find_map(|pointer| parse_token_count(entry.pointer(pointer)?));
        models.push(ModelInfo { id: text::to_single_line(id), context_tokens });
    }
    models
}

fn parse_token_count(value: &Value) -> Option<u32> {
    u32::try_from(value.as_u64()?).ok().filter(|count| *count > 0)
}

pub(super) struct Capabilities {
    pub context_tokens: u32,
    pub supports_tools: bool,
}

/// Queries the server for its context size. `context_tokens` in the profile can only lower that size.
pub(super) fn discover_capabilities(
    client: &ApiClient,
    provider: &Provider,
    protocol: Protocol,
) -> Capabilities {
    let configured_capabilities =
        Capabilities { context_tokens: provider.context_tokens(), supports_tools: true };
    if provider.preset.has_fixed_context {
        return configured_capabilities;
    }
    let result = match protocol {
        Protocol::Ollama => query_ollama(client, provider),
        _ => query_listing(client, provider, protocol),
    };
    let capabilities = result.unwrap_or_else(|error| {
        tracing::debug!(
            provider = provider.name,
            status = error.status,
            "the server did not report its context"
        );
        configured_capabilities
    });
    tracing::debug!(
        provider = provider.name,
        context_tokens = capabilities.context_tokens,
        "selected the context size"
    );
    capabilities
}

fn query_listing(
    client: &ApiClient,
    provider: &Provider,
    protocol: Protocol,
) -> Result<Capabilities, HttpError> {
    let timeout = provider.timeout().min(DISCOVERY_TIMEOUT);
    let models = if provider.entry.preset.as_deref() == Some("lmstudio") {
        // LM Studio reports the loaded context only in its own API.
        let url = client.build_url(Protocol::Ollama, "api/v0/models");
        parse_listing(&client.fetch_json(protocol, &url, None, timeout)?)
    } else {
        list_models(client, protocol, timeout)?
    };
    // llama-server serves its one model under any name.
    let model = match models.as_slice() {
        [only_model] => Some(only_model),
        _ => models.iter().find(|model| model.has_id(provider.model())),
    };
    let context_tokens = match (model.and_then(|model| model.context_tokens), provider.entry.context_tokens) {
        (Some(reported), Some(configured)) => reported.min(configured.get()),
        (Some(reported), None) => reported,
        (None, _) => provider.context_tokens(),
    };
    Ok(Capabilities { context_tokens, supports_tools: true })
}

/// Ollama allocates the context that a request asks for, so the model's maximum is only an upper bound.
fn query_ollama(client: &ApiClient, provider: &Provider) -> Result<Capabilities, HttpError> {
    let url = client.build_url(Protocol::Ollama, "api/show");
    let body = json!({"model": provider.model()}).to_string();
    let model_details =
        client.fetch_json(Protocol::Ollama, &url, Some(&body), provider.timeout().min(DISCOVERY_TIMEOUT))?;
    let model_info = &model_details["model_info"];
    let architecture = model_info["general.architecture"].as_str().unwrap_or_default();
    let model_max_context_tokens = parse_token_count(&model_info[format!("{architecture}.context_length")]);
    let parameters = model_details["parameters"].as_str().unwrap_or_default();
    let modelfile_tokens =
        parameters.lines().find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
    let requested_tokens = match modelfile_tokens {
        Some(tokens @ 1..) if provider.entry.context_tokens.is_none() => tokens,
        _ => provider.context_tokens(),
    };
    let capabilities = model_details["capabilities"].as_array();
    Ok(Capabilities {
        context_tokens: requested_tokens.min(model_max_context_tokens.unwrap_or(u32::MAX)),
        supports_tools: capabilities.is_none_or(|capabilities| capabilities.contains(&"tools".into())),
    })
}

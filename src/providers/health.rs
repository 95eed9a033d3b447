//! Checks whether a provider is available, without spending a token.

use std::time::Duration;

use super::api::{self, ApiClient, ModelInfo};
use super::command::{self, host_cli, shell};
use super::model::ProviderError;
use crate::config::{Protocol, Provider, Transport};
use crate::context::Context;

pub const MAX_PARALLEL_CHECKS: usize = 32;
const HEALTH_TIMEOUT: Duration = Duration::from_secs(10);

/// The full check, which may use the network. Returns a description of what works.
pub fn check_provider(context: &Context, provider: &Provider) -> Result<String, ProviderError> {
    check_readiness(context, provider)?;
    if provider.entry.healthcheck.is_some() {
        run_healthcheck(context, provider)?;
        return Ok("its healthcheck passed".into());
    }
    let destination = provider.describe_destination();
    let Transport::Http { protocol, base_url } = &provider.transport else {
        let is_host_cli = matches!(provider.transport, Transport::HostCli(_));
        return Ok(format!("{destination} is {}", if is_host_cli { "logged in" } else { "installed" }));
    };
    let client = ApiClient::new(context, provider, base_url);
    let models = match api::list_models(&client, *protocol, get_timeout(provider)) {
        Ok(models) => models,
        // Some servers implement only the chat endpoint.
        Err(error) if matches!(error.status, Some(404 | 405 | 501)) => {
            return Ok(format!("{destination} answers, but lists no models; probe it to be sure"));
        }
        Err(error) => return Err(ProviderError::Unavailable(error.message)),
    };
    let model = provider.model();
    if models.iter().any(|listed| listed.has_id(model)) {
        Ok(format!("{destination} serves {model}"))
    } else if *protocol == Protocol::Ollama {
        Err(ProviderError::Unavailable(format!(
            "the server has no model `{model}`; run `ollama pull {model}`"
        )))
    } else {
        // Aliases and deployments work without being listed.
        Ok(format!("{destination} answers, but does not list `{model}`"))
    }
}

/// [`check_program_exists`], and that a host's CLI is logged in. It does not use the network.
pub fn check_readiness(context: &Context, provider: &Provider) -> Result<(), ProviderError> {
    check_program_exists(context, provider)?;
    match provider.transport {
        Transport::HostCli(cli) => host_cli::check_login(context, provider, cli, get_timeout(provider)),
        _ => Ok(()),
    }
}

/// Checks that the program exists, or that the key is set. It starts no process.
pub fn check_program_exists(context: &Context, provider: &Provider) -> Result<(), ProviderError> {
    match &provider.transport {
        Transport::HostCli(cli) => {
            shell::find_program(context, cli.as_str())?;
        }
        Transport::Command(command_line) => shell::check_program(context, command_line)?,
        Transport::Http { .. } => {
            api::read_api_key(context, provider)?;
        }
    }
    Ok(())
}

/// Runs the entry's `healthcheck`, if it has one.
pub fn run_healthcheck(context: &Context, provider: &Provider) -> Result<(), ProviderError> {
    let Some(command_line) = &provider.entry.healthcheck else { return Ok(()) };
    command::run_healthcheck(context, provider, command_line, get_timeout(provider))
        .map_err(|error| ProviderError::Unavailable(format!("its healthcheck failed: {error}")))
}

/// The models that the provider's server lists.
pub fn list_models(context: &Context, provider: &Provider) -> Result<Vec<ModelInfo>, ProviderError> {
    let Transport::Http { protocol, base_url } = &provider.transport else { return Ok(Vec::new()) };
    api::list_models(&ApiClient::new(context, provider, base_url), *protocol, get_timeout(provider))
        .map_err(ProviderError::from_cause)
}

fn get_timeout(provider: &Provider) -> Duration {
    provider.timeout().min(HEALTH_TIMEOUT)
}

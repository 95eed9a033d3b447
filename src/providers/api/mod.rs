//! A provider behind an HTTP API: the loop that turns attempts into one complete turn.

mod client;
mod dialect;
mod discovery;
mod error;
mod retry;
mod throttle;
mod turn;

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use serde_json::Value;
use url::Url;

pub use self::client::{ApiClient, read_api_key};
use self::dialect::{Dialect, TokenLimits, is_tool_rejection};
use self::discovery::{Capabilities, discover_capabilities};
pub use self::discovery::{ModelInfo, list_models};
use self::error::{ErrorKind, HttpError};
use self::retry::{RetryBudget, TruncatedAttempt};
use self::throttle::Throttle;
use self::turn::{TurnOutcome, estimate_input_tokens, evaluate_completion};
use super::model::{AssistantTurn, ChatModel, ChatRequest, Isolation, ProviderError, StreamProgress};
use super::wire::{Completion, StreamReader};
use crate::config::{BYTES_PER_TOKEN, Protocol, Provider};
use crate::context::Context;
use crate::platform::process::lock_mutex;
use crate::usage::Usage;

/// Below this output limit, a smaller request is better than a smaller limit.
const MIN_USEFUL_OUTPUT_LIMIT: u32 = 2048;

pub(super) struct HttpModel<'a> {
    provider: &'a Provider,
    client: ApiClient<'a>,
    capabilities: OnceLock<Capabilities>,
    dialect: Mutex<Dialect>,
    throttle: Throttle,
    /// The largest output limit that a reply has needed, so that later requests are not truncated too.
    increased_output_limit: AtomicU32,
}

/// One call of `send_request`, across its attempts.
struct HttpExchange<'a> {
    request: &'a ChatRequest<'a>,
    on_progress: &'a dyn Fn(StreamProgress),
    budget: RetryBudget,
    attempt_number: u32,
    output_limit: u32,
    /// The largest output limit that the account's token rate or the server's context allows.
    max_output_limit: u32,
}

struct Attempt {
    dialect: Dialect,
    limits: TokenLimits,
    body: Value,
}

impl<'a> HttpModel<'a> {
    pub(super) fn new(
        context: &'a Context,
        provider: &'a Provider,
        protocol: Protocol,
        base_url: &'a Url,
    ) -> Self {
        Self {
            provider,
            client: ApiClient::new(context, provider, base_url),
            capabilities: OnceLock::new(),
            dialect: Mutex::new(Dialect::new(provider, protocol)),
            throttle: Throttle::new(provider.concurrency()),
            increased_output_limit: AtomicU32::new(0),
        }
    }

    fn get_capabilities(&self) -> &Capabilities {
        self.capabilities.get_or_init(|| {
            let protocol = lock_mutex(&self.dialect).protocol;
            discover_capabilities(&self.client, self.provider, protocol)
        })
    }

    fn prepare_attempt(&self, exchange: &HttpExchange) -> Attempt {
        let context = self.context_tokens();
        let dialect = lock_mutex(&self.dialect).clone();
        let free_tokens = context.saturating_sub(estimate_input_tokens(exchange.request));
        let increased_limit = self.increased_output_limit.load(Ordering::Relaxed).min(free_tokens);
        let max_limit = exchange.max_output_limit.min(dialect.max_output_limit);
        let limits =
            TokenLimits { context, output: exchange.output_limit.max(increased_limit).min(max_limit) };
        let body = dialect.build_body(self.provider, exchange.request, limits);
        Attempt { dialect, limits, body }
    }

    /// Returns a completion that has a finish reason.
    fn send_attempt(
        &self,
        exchange: &HttpExchange,
        attempt: &Attempt,
        usage: &mut Usage,
    ) -> Result<Completion, HttpError> {
        let protocol = attempt.dialect.protocol;
        let body = attempt.body.to_string();
        let started_at = Instant::now();
        let mut reader = StreamReader::new(protocol);
        let mut result = self.client.stream_completion(protocol, &body, &mut reader, exchange.on_progress);
        let output_bytes = reader.output_size().total_bytes();
        let completion = reader.into_completion();
        let mut token_counts = completion.token_counts;
        if completion.finish_reason.is_some() {
            *usage += self.provider.compute_usage(token_counts);
        } else if output_bytes > 0 {
            // An interrupted stream is billed but not metered. An unknown cost would disable the cost cap.
            token_counts.input = token_counts.input.or(Some(estimate_input_tokens(exchange.request).into()));
            token_counts.output = token_counts.output.max(Some((output_bytes / BYTES_PER_TOKEN) as u64));
            *usage += self.provider.compute_usage(token_counts);
        }
        if result.is_ok() && completion.finish_reason.is_none() {
            let message = format!(
                "the response from {} ended before it was complete",
                self.provider.describe_destination()
            );
            result = Err(HttpError::without_status(ErrorKind::Transient { retry_after: None }, message));
        }
        tracing::debug!(
            provider = self.provider.name,
            attempt = exchange.attempt_number,
            request_bytes = body.len(),
            output_limit = attempt.limits.output,
            output_bytes,
            elapsed_ms = started_at.elapsed().as_millis(),
            status = result.as_ref().map_or_else(|error| error.status, |()| Some(200)),
            is_complete = result.is_ok(),
            "sent a request"
        );
        result.map(|()| completion)
    }

    /// Returns `None` if the reply was truncated and another attempt has a higher output limit.
    fn handle_completion(
        &self,
        exchange: &mut HttpExchange,
        attempt: &Attempt,
        completion: Completion,
    ) -> Result<Option<AssistantTurn>, ProviderError> {
        self.throttle.record_success();
        let structured_output = attempt.dialect.select_structured_output(exchange.request);
        match evaluate_completion(completion, exchange.request, attempt.limits, structured_output)? {
            TurnOutcome::Complete(mut turn) => {
                let provider = &self.provider.name;
                tracing::debug!(provider, stop_reason = ?turn.stop_reason, "received a turn");
                turn.text = self.client.mask_secrets(&turn.text);
                Ok(Some(turn))
            }
            TurnOutcome::Truncated { input_tokens } => {
                exchange.output_limit = exchange.budget.increase_output_limit(&TruncatedAttempt {
                    context_tokens: attempt.limits.context,
                    input_tokens,
                    output_limit: attempt.limits.output,
                    max_output_limit: exchange.max_output_limit.min(attempt.dialect.max_output_limit),
                })?;
                self.increased_output_limit.fetch_max(exchange.output_limit, Ordering::Relaxed);
                tracing::debug!(
                    provider = self.provider.name,
                    output_limit = exchange.output_limit,
                    "the reply was truncated"
                );
                Ok(None)
            }
        }
    }

    /// Returns `Ok` if another attempt should follow.
    fn handle_error(
        &self,
        exchange: &mut HttpExchange,
        attempt: &Attempt,
        error: HttpError,
    ) -> Result<(), ProviderError> {
        let output_limit = attempt.limits.output;
        match error.kind {
            ErrorKind::Transient { retry_after }
                if let Some(delay) = exchange.budget.reserve_transient_delay(retry_after) =>
            {
                std::thread::sleep(delay);
            }
            ErrorKind::RateLimited { retry_after } => {
                let Some(delay) = exchange.budget.reserve_rate_limit_delay(retry_after) else {
                    let timeout_seconds = self.provider.timeout().as_secs();
                    let message = format!(
                        "the rate limit outlasts `timeout_sec` ({timeout_seconds}): {}",
                        error.message
                    );
                    return Err(ProviderError::Unavailable(message));
                };
                let concurrency = self.throttle.record_rate_limit();
                tracing::debug!(
                    provider = self.provider.name,
                    delay_ms = delay.as_millis(),
                    concurrency,
                    "rate limited"
                );
                (exchange.on_progress)(StreamProgress::RateLimited { delay });
                std::thread::sleep(delay);
            }
            ErrorKind::TokenRateExceeded { excess_tokens } => {
                exchange.max_output_limit = output_limit.saturating_sub(excess_tokens);
                if exchange.max_output_limit < MIN_USEFUL_OUTPUT_LIMIT {
                    return Err(ProviderError::ContextOverflow(error.message));
                }
            }
            ErrorKind::ContextOverflow(rejection) => {
                // If the output limit alone nearly fills the server's context, no smaller request would fit.
                let has_output_marker = rejection.contains_any(&["the completion", "max_tokens", "output"]);
                match rejection.find_number_after("maximum context length is") {
                    Some(context @ 4..) if has_output_marker && output_limit > context / 2 => {
                        exchange.max_output_limit = context / 4;
                    }
                    _ => return Err(ProviderError::ContextOverflow(error.message)),
                }
            }
            ErrorKind::Rejected(rejection) => {
                if let Some(dialect) = attempt.dialect.adapt_to_rejection(
                    &rejection,
                    exchange.request,
                    &attempt.body,
                    output_limit,
                ) {
                    self.replace_dialect(&attempt.dialect, dialect);
                } else if is_tool_rejection(&rejection, exchange.request) {
                    // A rejection of a later turn may concern only that conversation.
                    if exchange.request.messages.len() == 1 {
                        lock_mutex(&self.dialect).accepts_tools = false;
                    }
                    return Err(ProviderError::ToolsUnsupported(error.message));
                } else {
                    return Err(ProviderError::Unavailable(error.message));
                }
            }
            ErrorKind::OllamaDetected => {
                let mut dialect = attempt.dialect.clone();
                dialect.protocol = Protocol::Ollama;
                self.replace_dialect(&attempt.dialect, dialect);
            }
            ErrorKind::Transient { .. } | ErrorKind::Permanent => {
                return Err(ProviderError::Unavailable(error.message));
            }
        }
        Ok(())
    }

    /// Does nothing if another thread has already replaced `previous`.
    fn replace_dialect(&self, previous: &Dialect, next: Dialect) {
        let mut dialect = lock_mutex(&self.dialect);
        if *dialect == *previous {
            tracing::debug!(provider = self.provider.name, dialect = ?next, "adapted the request");
            *dialect = next;
        }
    }
}

impl ChatModel for HttpModel<'_> {
    fn send_request(
        &self,
        request: &ChatRequest,
        usage: &mut Usage,
        on_progress: &dyn Fn(StreamProgress),
    ) -> Result<AssistantTurn, ProviderError> {
        let mut exchange = HttpExchange {
            request,
            on_progress,
            budget: RetryBudget::new(self.provider.timeout()),
            attempt_number: 0,
            output_limit: self.provider.compute_output_limit(self.context_tokens()),
            max_output_limit: u32::MAX,
        };
        loop {
            // The permit is held during a delay too, so that no other request acquires it.
            let _permit = self.throttle.acquire_permit();
            exchange.attempt_number += 1;
            let attempt = self.prepare_attempt(&exchange);
            match self.send_attempt(&exchange, &attempt, usage) {
                Ok(completion) => {
                    if let Some(turn) = self.handle_completion(&mut exchange, &attempt, completion)? {
                        return Ok(turn);
                    }
                }
                Err(error) => self.handle_error(&mut exchange, &attempt, error)?,
            }
        }
    }

    fn context_tokens(&self) -> u32 {
        self.get_capabilities().context_tokens
    }

    fn max_request_bytes(&self) -> usize {
        self.provider.compute_max_request_bytes(self.context_tokens())
    }

    fn supports_tools(&self) -> bool {
        self.provider.allows_tools()
            && self.get_capabilities().supports_tools
            && lock_mutex(&self.dialect).accepts_tools
    }

    fn isolation(&self) -> Isolation {
        Isolation::Remote
    }
}

//! Sends one HTTP request to a provider, with its key. No error message contains the key.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use ureq::http::{HeaderMap, Request, Response};
use url::Url;

use super::error::{ErrorKind, ErrorResponse, HttpError, infer_status};
use crate::config::{Protocol, Provider};
use crate::context::Context;
use crate::http;
use crate::platform::process::MAX_OUTPUT_BYTES;
use crate::providers::messages::format_excerpt;
use crate::providers::model::{ProviderError, StreamProgress};
use crate::providers::wire::{StreamError, StreamReader, get_wire_format};
use crate::secrets::MASK;

/// A model that hides its reasoning sends only keep-alives. They extend the timeout by this factor.
const KEEP_ALIVE_FACTOR: u32 = 4;
/// Local servers accept any word as a key, and a key such as `none` must not be masked in replies.
const MIN_MASKED_KEY_LENGTH: usize = 8;

/// Returns `None` if the provider needs no key.
pub fn read_api_key(context: &Context, provider: &Provider) -> Result<Option<SecretString>, ProviderError> {
    let Some(variable) = &provider.entry.api_key_env else { return Ok(None) };
    match context.env.get(variable).map(str::trim) {
        Some(key) if key.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(Some(key.into())),
        Some(_) => {
            Err(ProviderError::Unavailable(format!("`{variable}` contains a space or a non-ASCII character")))
        }
        None => Err(ProviderError::Unavailable(format!(
            "the variable `{variable}`, which holds its key, is not set"
        ))),
    }
}

pub struct ApiClient<'a> {
    context: &'a Context,
    provider: &'a Provider,
    base_url: &'a Url,
    agent: ureq::Agent,
    api_key: Result<Option<SecretString>, ProviderError>,
}

impl<'a> ApiClient<'a> {
    pub fn new(context: &'a Context, provider: &'a Provider, base_url: &'a Url) -> Self {
        let agent = http::build_agent(context, base_url);
        Self { context, provider, base_url, agent, api_key: read_api_key(context, provider) }
    }

    /// Appends `path` to the base URL, whose query is kept.
    pub(super) fn build_url(&self, protocol: Protocol, path: &str) -> Url {
        let mut base_path = self.base_url.path().trim_end_matches('/');
        if protocol == Protocol::Ollama {
            base_path = base_path.trim_suffix("/v1");
        }
        let mut url = self.base_url.clone();
        url.set_path(&format!("{base_path}/{path}"));
        url
    }

    /// Sends a GET request, or a POST if there is a `body`, and parses the response as JSON.
    pub(super) fn fetch_json(
        &self,
        protocol: Protocol,
        url: &Url,
        body: Option<&str>,
        timeout: Duration,
    ) -> Result<Value, HttpError> {
        let response = self.send_http_request(protocol, url, body, Some(timeout))?;
        let text = http::read_body(response.into_body(), MAX_OUTPUT_BYTES)
            .map_err(|error| self.convert_transport_error(url, &error))?;
        match serde_json::from_str::<Value>(&text) {
            Ok(json) if json["error"].is_null() => Ok(json),
            Ok(json) => Err(self.convert_stream_error(url, StreamError::Server(json))),
            Err(_) => Err(self.convert_stream_error(url, StreamError::Malformed(text))),
        }
    }

    /// Posts `body` and feeds the response to `reader`, which keeps what arrived before an error.
    pub(super) fn stream_completion(
        &self,
        protocol: Protocol,
        body: &str,
        reader: &mut StreamReader,
        on_progress: &dyn Fn(StreamProgress),
    ) -> Result<(), HttpError> {
        let url = self.build_url(protocol, get_wire_format(protocol).endpoint_path());
        let mut body_reader =
            self.send_http_request(protocol, &url, Some(body), None)?.into_body().into_reader();
        let output_timeout = self.provider.timeout() * KEEP_ALIVE_FACTOR;
        let mut last_output_at = Instant::now();
        let mut buffer = [0; 16 << 10];
        loop {
            let read_byte_count = body_reader
                .read(&mut buffer)
                .map_err(|error| self.convert_transport_error(&url, &error.into()))?;
            let previous_size = reader.output_size();
            reader
                .push(&buffer[..read_byte_count])
                .map_err(|error| self.convert_stream_error(&url, error))?;
            let output_size = reader.output_size();
            if output_size.reasoning_bytes > previous_size.reasoning_bytes {
                on_progress(StreamProgress::Reasoning {
                    bytes: output_size.reasoning_bytes - previous_size.reasoning_bytes,
                });
            }
            if output_size.text_bytes > previous_size.text_bytes {
                on_progress(StreamProgress::Writing {
                    bytes: output_size.text_bytes - previous_size.text_bytes,
                });
            }
            if read_byte_count == 0 {
                return Ok(());
            }
            if reader.is_finished() {
                // A connection is reused only once its body is read to the end, which a server may delay.
                std::thread::spawn(move || {
                    io::copy(&mut body_reader.take(MAX_OUTPUT_BYTES as u64), &mut io::sink())
                });
                return Ok(());
            }
            if output_size != previous_size {
                last_output_at = Instant::now();
            } else if last_output_at.elapsed() > output_timeout {
                let destination = http::display_url(&url);
                let message = format!(
                    "{destination} timed out: it sent only keep-alives for {} s",
                    output_timeout.as_secs()
                );
                return Err(HttpError::without_status(ErrorKind::Permanent, message));
            }
        }
    }

    /// Returns a response with a success status. Every read and write is limited by `timeout_sec`.
    fn send_http_request(
        &self,
        protocol: Protocol,
        url: &Url,
        body: Option<&str>,
        total_timeout: Option<Duration>,
    ) -> Result<Response<ureq::Body>, HttpError> {
        let mut builder = Request::builder().uri(url.as_str());
        match (&self.api_key, &self.provider.preset.key_header) {
            (Err(error), _) => {
                return Err(HttpError::without_status(ErrorKind::Permanent, error.to_string()));
            }
            (Ok(Some(key)), Some(header)) => builder = builder.header(header, key.expose_secret()),
            (Ok(Some(key)), None) => {
                builder = builder.header("authorization", format!("Bearer {}", key.expose_secret()));
            }
            (Ok(None), _) => {}
        }
        if protocol == Protocol::Anthropic {
            builder = builder.header("anthropic-version", "2023-06-01");
        }
        let result = match body {
            Some(body) => {
                let request = builder.method("POST").header("content-type", "application/json").body(body);
                self.run_request(request, total_timeout)
            }
            None => self.run_request(builder.body(()), total_timeout),
        };
        let response = result.map_err(|error| self.convert_transport_error(url, &error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        // The status alone classifies a response whose body cannot be read.
        let text = http::read_body(body, MAX_OUTPUT_BYTES).unwrap_or_default();
        Err(self.convert_error_response(url, head.status.as_u16(), &head.headers, &text))
    }

    fn run_request(
        &self,
        request: Result<Request<impl ureq::AsSendBody>, ureq::http::Error>,
        total_timeout: Option<Duration>,
    ) -> Result<Response<ureq::Body>, ureq::Error> {
        let idle_timeout = Some(self.provider.timeout());
        let config = self.agent.configure_request(request?).timeout_global(total_timeout);
        let config = config
            .timeout_resolve(idle_timeout)
            .timeout_per_read(idle_timeout)
            .timeout_per_write(idle_timeout);
        self.agent.run(config.build())
    }

    fn convert_transport_error(&self, url: &Url, error: &ureq::Error) -> HttpError {
        let destination = http::display_url(url);
        let message = match error {
            ureq::Error::Timeout(ureq::Timeout::PerRead | ureq::Timeout::PerWrite) => {
                let timeout_seconds = self.provider.timeout().as_secs();
                format!("{destination} timed out: no data for {timeout_seconds} s (`timeout_sec`)")
            }
            ureq::Error::Timeout(_) => format!("cannot reach {destination}: timed out"),
            ureq::Error::BodyExceedsLimit(_) => return self.convert_stream_error(url, StreamError::TooLarge),
            _ => format!(
                "cannot reach {destination}: {}",
                self.mask_secrets(error.to_string().trim_prefix("io: "))
            ),
        };
        let kind = match error {
            ureq::Error::Io(_) | ureq::Error::ConnectionFailed => ErrorKind::Transient { retry_after: None },
            _ => ErrorKind::Permanent,
        };
        HttpError::without_status(kind, message)
    }

    fn convert_stream_error(&self, url: &Url, error: StreamError) -> HttpError {
        let destination = http::display_url(url);
        let (kind, message) = match error {
            StreamError::Server(event) => {
                return self.convert_error_response(
                    url,
                    infer_status(&event),
                    &HeaderMap::new(),
                    &event.to_string(),
                );
            }
            StreamError::Malformed(text) => {
                let excerpt = format_excerpt(&self.mask_secrets(&text));
                (ErrorKind::Permanent, format!("{destination} did not answer in JSON: {excerpt}"))
            }
            StreamError::TooLarge => {
                (ErrorKind::Permanent, format!("{destination} sent more than {} MiB", MAX_OUTPUT_BYTES >> 20))
            }
            StreamError::OllamaDetected => {
                (ErrorKind::OllamaDetected, format!("{destination} is Ollama, which needs its native API"))
            }
        };
        HttpError::without_status(kind, message)
    }

    fn convert_error_response(&self, url: &Url, status: u16, headers: &HeaderMap, body: &str) -> HttpError {
        let response = ErrorResponse {
            status,
            body,
            retry_after: http::parse_retry_after(headers, self.context.clock.now()),
            should_retry: http::get_header(headers, "x-should-retry").map(|value| value == "true"),
        };
        let excerpt = format_excerpt(&self.mask_secrets(&response.extract_message()));
        let message = match status {
            300..=399 => {
                let location =
                    http::get_header(headers, "location").and_then(|location| url.join(location).ok());
                let redirect_url = self.mask_secrets(&http::display_url(location.as_ref().unwrap_or(url)));
                format!(
                    "HTTP {status}, a redirect to {redirect_url}, which cct does not follow; correct `base_url`"
                )
            }
            401 | 403 if let Some(variable) = &self.provider.entry.api_key_env => {
                format!("HTTP {status}: {excerpt} (check the key in `{variable}`)")
            }
            401 | 403 => format!("HTTP {status}: {excerpt} (name the key's variable in `api_key_env`)"),
            404 => {
                let destination = http::display_url(url);
                let hint = "check `model`, and whether `base_url` needs `/v1`";
                format!("HTTP 404 from {destination}: {excerpt} ({hint})")
            }
            _ => format!("HTTP {status}: {excerpt}"),
        };
        HttpError { status: Some(status), kind: response.classify_error(), message }
    }

    pub(super) fn mask_secrets(&self, text: &str) -> String {
        let mut secrets = self.provider.list_url_secrets();
        if let Ok(Some(key)) = &self.api_key {
            secrets.push(key.expose_secret().to_owned());
        }
        let mut masked_text = text.to_owned();
        for secret in secrets.iter().filter(|secret| secret.len() >= MIN_MASKED_KEY_LENGTH) {
            masked_text = masked_text.replace(secret, MASK);
        }
        masked_text
    }
}

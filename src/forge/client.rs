//! JSON requests to one forge: authentication, paging, rate limits and retries.

use std::cell::Cell;
use std::time::{Duration, Instant};

use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{HeaderMap, Method, Request};
use url::Url;

use super::api::ForgeResult;
use super::error::ForgeError;
use super::server::{ForgeKind, Server};
use crate::context::{Clock, Context};
use crate::http::{self, display_url, get_header};
use crate::secrets::MASK;
use crate::text::{to_single_line, truncate};

const TIMEOUT_VARIABLE: &str = "CCT_FORGE_TIMEOUT_SEC";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
pub const MAX_ATTEMPTS: u32 = 3;
pub const RETRY_BASE_DELAY: Duration = Duration::from_secs(1);
/// GitHub recommends this delay if a rate limit response specifies none.
const DEFAULT_RATE_LIMIT_DELAY: Duration = Duration::from_mins(1);
/// The total time that one run may wait for rate limits.
const RATE_LIMIT_BUDGET: Duration = Duration::from_mins(5);
/// After this many writes, later ones are `WRITE_INTERVAL` apart, which both forges' limits allow.
const MAX_BURST_WRITE_COUNT: u32 = 15;
const WRITE_INTERVAL: Duration = Duration::from_secs(1);
const MAX_REDIRECTS: u32 = 3;
const MAX_PAGES: usize = 200;
const MAX_RESPONSE_BYTES: usize = 64 << 20;

pub struct ApiClient {
    agent: ureq::Agent,
    server: Server,
    token: SecretString,
    clock: Clock,
    timeout: Duration,
    rate_limit_budget: Cell<Duration>,
    write_count: Cell<u32>,
}

struct ApiResponse {
    status: u16,
    headers: HeaderMap,
    body: String,
}

impl ApiClient {
    pub fn new(context: &Context, server: Server) -> ForgeResult<Self> {
        let timeout = match context.env.get(TIMEOUT_VARIABLE).map(str::parse::<u32>) {
            None => DEFAULT_TIMEOUT,
            Some(Ok(seconds @ 1..)) => Duration::from_secs(seconds.into()),
            Some(_) => {
                let reason = "is not a positive number of seconds";
                return Err(ForgeError::InvalidSetting { variable: TIMEOUT_VARIABLE, reason });
            }
        };
        Ok(Self {
            token: server.read_token(&context.env)?,
            agent: http::build_agent(context, &server.api_url),
            server,
            clock: context.clock,
            timeout,
            rate_limit_budget: Cell::new(RATE_LIMIT_BUDGET),
            write_count: Cell::new(0),
        })
    }

    pub fn api_url(&self) -> &Url {
        &self.server.api_url
    }

    pub fn fetch_json<T: DeserializeOwned>(&self, url: &Url) -> ForgeResult<T> {
        parse_body(url, &self.send_with_retries(&Method::GET, url, None)?)
    }

    /// Fetches every page of a list.
    pub fn fetch_all_pages<T: DeserializeOwned>(&self, url: &Url, page_size: usize) -> ForgeResult<Vec<T>> {
        let mut first_page_url = url.clone();
        first_page_url.query_pairs_mut().append_pair("per_page", &page_size.to_string());
        let mut page_url = first_page_url.clone();
        let mut items = Vec::new();
        for _ in 0..MAX_PAGES {
            let response = self.send_with_retries(&Method::GET, &page_url, None)?;
            items.extend(parse_body::<Vec<T>>(url, &response)?);
            match find_next_page(&first_page_url, &response.headers) {
                Some(next_page_url) => page_url = next_page_url,
                None => return Ok(items),
            }
        }
        Err(build_invalid_response_error(url, format!("the list has more than {MAX_PAGES} pages")))
    }

    /// Sends a request that changes something, and discards the response.
    pub fn send_write(&self, method: &Method, url: &Url, body: Option<&Value>) -> ForgeResult<()> {
        self.write_count.update(|count| count + 1);
        if self.write_count.get() > MAX_BURST_WRITE_COUNT {
            std::thread::sleep(WRITE_INTERVAL);
        }
        self.send_with_retries(method, url, body).map(drop)
    }

    /// Sends a GraphQL request.
    pub fn post_query<T: DeserializeOwned>(&self, url: &Url, body: &Value) -> ForgeResult<T> {
        parse_body(url, &self.send_with_retries(&Method::POST, url, Some(body))?)
    }

    /// Retries an unavailable server, except for a POST, which may have been saved.
    fn send_with_retries(
        &self,
        method: &Method,
        url: &Url,
        body: Option<&Value>,
    ) -> ForgeResult<ApiResponse> {
        let mut attempt = 1;
        loop {
            match self.send_following_redirects(method, url, body) {
                Err(ForgeError::RateLimited { delay, .. }) if delay <= self.rate_limit_budget.get() => {
                    tracing::debug!(?delay, "waiting for the forge's rate limit");
                    self.rate_limit_budget.update(|budget| budget.saturating_sub(delay));
                    std::thread::sleep(delay);
                }
                Err(ForgeError::Unavailable { .. }) if method != Method::POST && attempt < MAX_ATTEMPTS => {
                    std::thread::sleep(http::compute_backoff(RETRY_BASE_DELAY, attempt));
                    attempt += 1;
                }
                result => return result,
            }
        }
    }

    /// A renamed repository responds with a redirect.
    fn send_following_redirects(
        &self,
        method: &Method,
        url: &Url,
        body: Option<&Value>,
    ) -> ForgeResult<ApiResponse> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_single_attempt(method, &url, body)?;
            let location = get_header(&response.headers, "location").and_then(|value| url.join(value).ok());
            match (response.status, location) {
                (200..=299, _) => return Ok(response),
                (301 | 302 | 307 | 308, Some(location)) => url = location,
                _ => return Err(self.classify_failure(&url, &response)),
            }
        }
        Err(build_invalid_response_error(&url, format!("more than {MAX_REDIRECTS} redirects")))
    }

    fn send_single_attempt(
        &self,
        method: &Method,
        url: &Url,
        body: Option<&Value>,
    ) -> ForgeResult<ApiResponse> {
        // Redirects and page links come from responses, so every URL is checked here.
        if url.origin() != self.server.api_url.origin() {
            let message = format!("it points to {}, which does not get the token", display_url(url));
            return Err(build_invalid_response_error(&self.server.api_url, message));
        }
        let started_at = Instant::now();
        let response = self.execute_request(method, url, body).map_err(|error| {
            let message = match error {
                ureq::Error::Timeout(_) => format!("timed out after {} s", started_at.elapsed().as_secs()),
                error => self.sanitize_message(&error.to_string()),
            };
            ForgeError::Unavailable { url: display_url(url), message }
        })?;
        let elapsed = started_at.elapsed();
        tracing::debug!(%method, url = display_url(url), status = response.status, ?elapsed, "forge request");
        Ok(response)
    }

    fn execute_request(
        &self,
        method: &Method,
        url: &Url,
        body: Option<&Value>,
    ) -> Result<ApiResponse, ureq::Error> {
        let token = self.token.expose_secret();
        let builder = Request::builder().method(method).uri(url.as_str());
        let builder = match self.server.kind {
            ForgeKind::GitHub => builder
                .header("authorization", format!("Bearer {token}"))
                .header("accept", "application/vnd.github+json")
                // The newest version that every supported Enterprise Server has.
                .header("x-github-api-version", "2022-11-28"),
            ForgeKind::GitLab => builder.header("private-token", token),
        };
        match body {
            Some(body) => {
                self.run_request(builder.header("content-type", "application/json").body(body.to_string())?)
            }
            None => self.run_request(builder.body(())?),
        }
    }

    fn run_request(&self, request: Request<impl ureq::AsSendBody>) -> Result<ApiResponse, ureq::Error> {
        let request = self.agent.configure_request(request).timeout_global(Some(self.timeout)).build();
        let (parts, body) = self.agent.run(request)?.into_parts();
        let body = http::read_body(body, MAX_RESPONSE_BYTES)?;
        Ok(ApiResponse { status: parts.status.as_u16(), headers: parts.headers, body })
    }

    fn classify_failure(&self, url: &Url, response: &ApiResponse) -> ForgeError {
        let url = display_url(url);
        let status = response.status;
        let message = self.sanitize_message(&extract_error_message(&response.body));
        if let Some(delay) = self.compute_rate_limit_delay(response, &message) {
            return ForgeError::RateLimited { url, delay: delay.max(RETRY_BASE_DELAY) };
        }
        match status {
            401 | 403 => {
                ForgeError::AccessDenied { url, status, message, hint: self.server.kind.token_hint() }
            }
            404 => ForgeError::NotFound { url },
            408 | 500.. => ForgeError::Unavailable { url, message: format!("HTTP {status}: {message}") },
            _ => ForgeError::Rejected { url, status, message },
        }
    }

    /// Returns `None` if `response` does not report a rate limit.
    fn compute_rate_limit_delay(&self, response: &ApiResponse, message: &str) -> Option<Duration> {
        if !matches!(response.status, 403 | 429) {
            return None;
        }
        let now = self.clock.now();
        if let Some(delay) = http::parse_retry_after(&response.headers, now) {
            return Some(delay);
        }
        if get_header(&response.headers, "x-ratelimit-remaining") == Some("0")
            && let Some(reset) = get_header(&response.headers, "x-ratelimit-reset")
            && let Ok(reset_second) = reset.parse::<u64>()
        {
            return Some(Duration::from_secs(reset_second.saturating_sub(now.as_second().unsigned_abs())));
        }
        // Only its message distinguishes GitHub's secondary rate limit from a missing permission.
        let is_rate_limit = response.status == 429 || message.contains("rate limit");
        is_rate_limit.then_some(DEFAULT_RATE_LIMIT_DELAY)
    }

    /// Truncates a server's `message` to one line, without the token.
    pub fn sanitize_message(&self, message: &str) -> String {
        let message = message.replace(self.token.expose_secret(), MASK);
        truncate(&to_single_line(&message), 300).into_owned()
    }
}

pub fn build_invalid_response_error(url: &Url, message: String) -> ForgeError {
    ForgeError::InvalidResponse { url: display_url(url), message }
}

fn parse_body<T: DeserializeOwned>(url: &Url, response: &ApiResponse) -> ForgeResult<T> {
    serde_json::from_str(&response.body).map_err(|error| {
        // serde's own message would quote the response.
        let message = format!("unexpected JSON at line {}, column {}", error.line(), error.column());
        build_invalid_response_error(url, message)
    })
}

/// GitLab's `message` can be an object, and GitHub puts the details in `errors`.
fn extract_error_message(body: &str) -> String {
    let Ok(json) = serde_json::from_str::<Value>(body) else { return body.to_owned() };
    let mut message_parts = Vec::new();
    for key in ["message", "error", "errors"] {
        match &json[key] {
            Value::Null => {}
            Value::String(text) => message_parts.push(text.clone()),
            value => message_parts.push(value.to_string()),
        }
    }
    message_parts.join(": ")
}

/// Prefers GitLab's page number, since its `Link` has the wrong origin behind some proxies.
fn find_next_page(first_page_url: &Url, headers: &HeaderMap) -> Option<Url> {
    if let Some(page_number) = get_header(headers, "x-next-page").filter(|value| !value.is_empty()) {
        let mut url = first_page_url.clone();
        url.query_pairs_mut().append_pair("page", page_number);
        return Some(url);
    }
    let link = get_header(headers, "link")?.split('<').find(|link| link.contains("rel=\"next\""))?;
    first_page_url.join(link.split_once('>')?.0).ok()
}

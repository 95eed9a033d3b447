//! The HTTP client that providers and forges share: proxies, TLS, size limits and retry delays.

use std::io::Read;
use std::time::Duration;

use jiff::Timestamp;
use ureq::http::HeaderMap;
use ureq::tls::{RootCerts, TlsConfig};
use url::{Host, Url};

use crate::context::Context;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BACKOFF: Duration = Duration::from_secs(30);

/// Builds an agent for requests to `url`. It trusts the system's certificates, follows no redirect and
/// returns every status as a response. The caller sets the timeout of each request.
pub fn build_agent(context: &Context, url: &Url) -> ureq::Agent {
    let tls_config = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    ureq::Agent::config_builder()
        .http_status_as_error(false)
        // ureq would forward `x-api-key` to the target of a redirect.
        .max_redirects(0)
        .proxy(select_proxy(context, url))
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .user_agent(concat!("cct/", env!("CARGO_PKG_VERSION")))
        .tls_config(tls_config)
        .build()
        .into()
}

/// ureq applies a proxy variable to every request, whatever its scheme or host. Like curl, cct uses
/// `HTTPS_PROXY` only for `https://`, so that a model server on the local network stays reachable.
fn select_proxy(context: &Context, url: &Url) -> Option<ureq::Proxy> {
    if is_loopback(url) {
        return None;
    }
    let has_http_proxy = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"]
        .iter()
        .any(|name| context.env.get(name).is_some());
    if url.scheme() == "http" && !has_http_proxy {
        return None;
    }
    ureq::Proxy::try_from_env()
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(domain)) => domain == "localhost" || domain.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => false,
    }
}

/// Formats `url` without its credentials, query and trailing slash.
pub fn display_url(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

/// Reads a body as text. `max_bytes` applies after decompression, which ureq's own limit does not.
pub fn read_body(body: ureq::Body, max_bytes: usize) -> Result<String, ureq::Error> {
    let mut bytes = Vec::new();
    body.into_reader().take(max_bytes as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > max_bytes {
        return Err(ureq::Error::BodyExceedsLimit(max_bytes as u64));
    }
    Ok(String::from_utf8_lossy_owned(bytes))
}

pub fn get_header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// The delay in `retry-after-ms`, else in `Retry-After` as seconds or as a date.
pub fn parse_retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    if let Some(value) = get_header(headers, "retry-after-ms")
        && let Ok(milliseconds) = value.parse::<f64>()
    {
        return Duration::try_from_secs_f64(milliseconds / 1000.0).ok();
    }
    let value = get_header(headers, "retry-after")?;
    if let Ok(seconds) = value.parse::<f64>() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
    Some(date.duration_since(now).try_into().unwrap_or_default())
}

/// The delay after the 1-based `attempt`: `base_delay`, doubled per attempt up to 30 s, plus jitter.
pub fn compute_backoff(base_delay: Duration, attempt: u32) -> Duration {
    let backoff_factor = 2u32.saturating_pow(attempt.saturating_sub(1));
    base_delay.saturating_mul(backoff_factor).min(MAX_BACKOFF).mul_f64(1.0 + fastrand::f64() / 4.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_header(name: &'static str, value: &str) -> Option<Duration> {
        let mut headers = HeaderMap::new();
        headers.insert(name, value.parse().unwrap());
        parse_retry_after(&headers, "2027-01-08T12:00:00Z".parse().unwrap())
    }

    #[test]
    fn retry_after_is_read_as_seconds_milliseconds_or_a_date() {
        assert_eq!(parse_header("retry-after", "2"), Some(Duration::from_secs(2)));
        assert_eq!(parse_header("retry-after-ms", "250"), Some(Duration::from_millis(250)));
        assert_eq!(
            parse_header("retry-after", "Fri, 08 Jan 2027 12:00:07 GMT"),
            Some(Duration::from_secs(7))
        );
        assert_eq!(parse_header("retry-after", "Fri, 08 Jan 2027 11:00:00 GMT"), Some(Duration::ZERO));
        assert_eq!(parse_header("retry-after", "-1"), None);
    }

    #[test]
    fn a_displayed_url_has_no_credentials_or_query() {
        let url = Url::parse("https://user:password@example.com:8443/v1/?key=secret").unwrap();
        assert_eq!(display_url(&url), "https://example.com:8443/v1");
    }
}

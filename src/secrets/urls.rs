//! Finds the password in `user:password`, in a URL or in the `--user` option of curl.

use super::candidate::{Candidate, Severity};
use super::{literals, values};

pub const URL_KEYWORD: &str = "://";

pub const CURL_KEYWORD: &str = "curl ";

const URL_PASSWORD_KIND: &str = "password in a URL";
const MAX_AUTHORITY_LENGTH: usize = 512;

/// Words that documentation puts in place of the password.
const PASSWORD_LABELS: &[&str] =
    &["password", "passwd", "pass", "pwd", "pw", "secret", "token", "x-oauth-basic", "bar", "xxx"];

/// Matches the password of the URL whose `://` ends at `start`.
///
/// A URL parser cannot do this: the URL is embedded in code, and people leave `/` and `@` unescaped.
pub fn match_url_password(text: &str, start: usize) -> Option<Candidate> {
    let window = literals::slice_after(text, start, MAX_AUTHORITY_LENGTH);
    let length = literals::skip_while(window, 0, |byte| byte.is_ascii_graphic() && !literals::is_quote(byte));
    let url = &window[..length];
    let first_at_sign = url.find('@')?;
    let host_length = url[first_at_sign..].find(['/', '?', ',', '\\', ')']).unwrap_or(length - first_at_sign);
    let (user_info, host) = url[..first_at_sign + host_length].rsplit_once('@')?;
    let (user, password) = user_info.split_once(':')?;
    if user.contains(['/', '?', '[']) || host.is_empty() || !is_literal_password(password) {
        return None;
    }
    let severity = if values::is_placeholder(password) || is_local_host(host) {
        Severity::Precautionary
    } else if values::is_random(password) && !host.contains("example") {
        Severity::Live
    } else {
        Severity::Possible
    };
    let password_start = start + user.len() + 1;
    Some(Candidate::from_context(
        password_start..password_start + password.len(),
        URL_PASSWORD_KIND,
        severity,
    ))
}

/// Matches the password of the curl command whose arguments start at `start`.
pub fn match_curl_password(text: &str, start: usize) -> Option<Candidate> {
    let window = literals::slice_after(text, start, MAX_AUTHORITY_LENGTH);
    let mut arguments = window.split_ascii_whitespace().take_while(|argument| *argument != "curl");
    arguments.find(|argument| matches!(*argument, "-u" | "--user"))?;
    let (_, password) = arguments.next()?.trim_matches(['"', '\'', '\\']).split_once(':')?;
    if !is_literal_password(password) {
        return None;
    }
    let severity = if values::is_clearly_random(password) { Severity::Live } else { Severity::Possible };
    Some(Candidate::from_context(text.substr_range(password)?.into(), "password in a command", severity))
}

fn is_literal_password(password: &str) -> bool {
    // In `host:8080/@scope`, a port and a path precede the at sign.
    let is_port = password.split_once(['/', '?', ',']).is_some_and(|(port, _)| {
        port.bytes().all(|byte| byte.is_ascii_digit()) && values::is_words_and_numbers(password)
    });
    let is_label = PASSWORD_LABELS.contains(&password.to_ascii_lowercase().as_str());
    password.len() >= 3
        && password.bytes().any(|byte| byte.is_ascii_alphanumeric())
        && !is_port
        && !is_label
        && !password.contains(URL_KEYWORD)
        && !values::is_template(password)
        && (values::is_random(password) || !values::is_placeholder(password))
}

fn is_local_host(host: &str) -> bool {
    ["localhost", "127.0.0.1", "0.0.0.0", "[::1]"].iter().any(|name| host.starts_with(name))
}

//! The one server of each forge that may receive the token.
//!
//! Only environment variables name it. A git remote can select a server but never define one, since
//! whoever controls a clone's remotes would otherwise receive the token.

use secrecy::SecretString;
use url::Url;

use super::api::ForgeResult;
use super::error::ForgeError;
use crate::context::Environment;

const GITHUB_TOKEN_HINT: &str = "set `GITHUB_TOKEN` to a token that can write to pull requests; \
    in Actions, pass `github.token` and grant the job `pull-requests: write`";
const GITLAB_TOKEN_HINT: &str = "set `GITLAB_TOKEN` to a token with the `api` scope; `CI_JOB_TOKEN` cannot \
    comment, and a protected variable is missing on unprotected branches";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ForgeKind {
    GitHub,
    GitLab,
}

impl ForgeKind {
    pub fn token_hint(self) -> &'static str {
        match self {
            Self::GitHub => GITHUB_TOKEN_HINT,
            Self::GitLab => GITLAB_TOKEN_HINT,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Server {
    pub kind: ForgeKind,
    pub api_url: Url,
}

impl Server {
    pub fn from_env(kind: ForgeKind, env: &Environment) -> ForgeResult<Self> {
        let (api_variable, host_variable, default_host) = match kind {
            ForgeKind::GitHub => ("GITHUB_API_URL", "GH_HOST", "github.com"),
            ForgeKind::GitLab => ("CI_API_V4_URL", "GITLAB_HOST", "gitlab.com"),
        };
        if let Some(value) = env.get(api_variable) {
            return Ok(Self { kind, api_url: parse_server_url(api_variable, value)? });
        }
        let web_url = parse_server_url(host_variable, env.get(host_variable).unwrap_or(default_host))?;
        let host = web_url.host_str().unwrap_or_default();
        let api_url = match kind {
            ForgeKind::GitHub if is_github_cloud(host) => {
                parse_server_url(host_variable, &format!("api.{host}"))?
            }
            ForgeKind::GitHub => append_segments(&web_url, &["api", "v3"]),
            ForgeKind::GitLab => append_segments(&web_url, &["api", "v4"]),
        };
        Ok(Self { kind, api_url })
    }

    /// The host name that appears in the URLs of this server's repositories.
    pub fn web_host(&self) -> &str {
        let host = self.api_url.host_str().unwrap_or_default();
        match host.strip_prefix("api.") {
            Some(web_host) if self.kind == ForgeKind::GitHub && self.api_url.path() == "/" => web_host,
            _ => host,
        }
    }

    pub fn read_token(&self, env: &Environment) -> ForgeResult<SecretString> {
        // The order for an Enterprise Server follows the `gh` command, whose variables users have set.
        let variables: &[&'static str] = match self.kind {
            ForgeKind::GitHub if is_github_cloud(self.web_host()) => &["GITHUB_TOKEN", "GH_TOKEN"],
            ForgeKind::GitHub => &["GH_ENTERPRISE_TOKEN", "GITHUB_TOKEN"],
            ForgeKind::GitLab => &["GITLAB_TOKEN"],
        };
        for &variable in variables {
            let Some(token) = env.get(variable).map(str::trim) else { continue };
            if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
                let reason = "contains a space or another character that no token has";
                return Err(ForgeError::InvalidSetting { variable, reason });
            }
            return Ok(token.into());
        }
        let variable = if self.kind == ForgeKind::GitHub { "GITHUB_TOKEN" } else { "GITLAB_TOKEN" };
        Err(ForgeError::MissingToken { variable, hint: self.kind.token_hint() })
    }

    /// Returns the project's path, such as `owner/name`, if `remote_url` is on this server.
    pub fn match_remote(&self, remote_url: &str) -> Option<String> {
        let url = parse_remote_url(remote_url)?;
        let host = url.host_str()?.to_lowercase();
        // Both forges offer SSH on port 443 under a subdomain.
        if host != self.web_host() && host.trim_prefix("ssh.").trim_prefix("altssh.") != self.web_host() {
            return None;
        }
        let mut path = url.path();
        if url.scheme().starts_with("http") && self.kind == ForgeKind::GitLab {
            let path_prefix = self.api_url.path().trim_end_matches('/').trim_suffix("/api/v4");
            path = path.strip_prefix(path_prefix)?;
        }
        let project = path.trim_matches('/').trim_suffix(".git");
        project.contains('/').then(|| project.to_owned())
    }
}

/// Percent-encodes each of `segments`, a `/` included, and appends it to the path of `url`.
pub fn append_segments(url: &Url, segments: &[&str]) -> Url {
    let mut url = url.clone();
    url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(segments);
    url
}

fn is_github_cloud(host: &str) -> bool {
    host == "github.com" || host.ends_with(".ghe.com")
}

/// Accepts a URL, or a host name, which implies HTTPS.
fn parse_server_url(variable: &'static str, value: &str) -> ForgeResult<Url> {
    let value = value.trim();
    let url = if value.contains("://") { Url::parse(value) } else { Url::parse(&format!("https://{value}")) };
    match url {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(ForgeError::InvalidSetting { variable, reason: "is neither a host name nor an HTTP URL" }),
    }
}

/// Accepts a URL, or git's `user@host:path` form.
fn parse_remote_url(remote_url: &str) -> Option<Url> {
    if remote_url.contains("://") {
        return Url::parse(remote_url).ok();
    }
    let (authority, path) = remote_url.split_once(':')?;
    if authority.contains('/') {
        return None;
    }
    Url::parse(&format!("ssh://{authority}/{path}")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_server(kind: ForgeKind, variables: &[(&str, &str)]) -> Server {
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        Server::from_env(kind, &Environment::new(variables, "/".into())).unwrap()
    }

    #[test]
    fn each_kind_of_github_host_has_its_api_url() {
        for (host, expected_url) in [
            ("github.com", "https://api.github.com/"),
            ("acme.ghe.com", "https://api.acme.ghe.com/"),
            ("git.example", "https://git.example/api/v3"),
            ("api.example", "https://api.example/api/v3"),
        ] {
            let server = build_server(ForgeKind::GitHub, &[("GH_HOST", host)]);
            assert_eq!(server.api_url.as_str(), expected_url);
            assert_eq!(server.web_host(), host);
        }
    }

    #[test]
    fn the_project_is_parsed_from_each_remote_url_format() {
        let server = build_server(ForgeKind::GitHub, &[]);
        for remote_url in [
            "https://github.com/acme/app",
            "https://user:password@GitHub.com/acme/app.git/",
            "git@github.com:acme/app.git",
            "ssh://git@ssh.github.com:443/acme/app.git",
        ] {
            assert_eq!(server.match_remote(remote_url).as_deref(), Some("acme/app"), "{remote_url}");
        }
    }

    #[test]
    fn a_remote_on_another_host_does_not_match() {
        let server = build_server(ForgeKind::GitHub, &[]);
        for remote_url in [
            "https://github.com.example/acme/app",
            "https://github.com@other.example/acme/app",
            "git@other.example:github.com/app",
            "../github.com:acme/app",
        ] {
            assert_eq!(server.match_remote(remote_url), None, "{remote_url}");
        }
    }

    #[test]
    fn the_path_prefix_of_a_gitlab_server_is_not_part_of_the_project() {
        let server = build_server(ForgeKind::GitLab, &[("GITLAB_HOST", "https://git.example/gitlab/")]);
        assert_eq!(server.api_url.as_str(), "https://git.example/gitlab/api/v4");
        for remote_url in
            ["https://git.example/gitlab/group/team/app.git", "git@git.example:group/team/app.git"]
        {
            assert_eq!(server.match_remote(remote_url).as_deref(), Some("group/team/app"));
        }
    }
}

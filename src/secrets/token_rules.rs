//! The table of token formats.

use super::candidate::Severity;

pub struct TokenRule {
    pub kind: &'static str,
    /// The literal strings that a token starts with.
    pub prefixes: &'static [&'static str],
    /// The regular expression for what follows the prefix. Its classes are ASCII.
    pub body_pattern: &'static str,
    /// The severity of a random token in production code.
    pub severity: Severity,
}

pub const AWS_KEY_KIND: &str = "AWS access key";
pub const JWT_KIND: &str = "JSON web token";
pub const GOOGLE_API_KEY_KIND: &str = "Google API key";

const fn define_live_token_rule(
    kind: &'static str,
    prefixes: &'static [&'static str],
    body_pattern: &'static str,
) -> TokenRule {
    TokenRule { kind, prefixes, body_pattern, severity: Severity::Live }
}

/// For formats that are often published on purpose, expire soon, or also match other identifiers.
const fn define_possible_token_rule(
    kind: &'static str,
    prefixes: &'static [&'static str],
    body_pattern: &'static str,
) -> TokenRule {
    TokenRule { kind, prefixes, body_pattern, severity: Severity::Possible }
}

/// A prefix that contains a `/` is the fixed part of a URL, and is not redacted.
pub const TOKEN_RULES: &[TokenRule] = &[
    define_live_token_rule("1Password service account token", &["ops_eyJ"], r"[\w+/=-]{60,}"),
    define_live_token_rule("age secret key", &["AGE-SECRET-KEY-1"], r"[A-Z0-9]{58}"),
    define_live_token_rule("Alibaba Cloud access key", &["LTAI"], r"[[:alnum:]]{20}"),
    define_live_token_rule("API key", &["sk-"], r"[\w-]{20,}"),
    define_live_token_rule("Atlassian token", &["ATATT3", "ATCTT3"], r"[\w=-]{60,}"),
    define_live_token_rule(AWS_KEY_KIND, &["AKIA"], r"[A-Z0-9]{16}"),
    define_possible_token_rule("AWS temporary access key", &["ASIA"], r"[A-Z0-9]{16}"),
    define_live_token_rule("Brevo key", &["xkeysib-"], r"[a-f0-9]{64}-[[:alnum:]]{16}"),
    define_live_token_rule("Buildkite token", &["bkua_"], r"[a-z0-9]{40}"),
    define_live_token_rule("Databricks token", &["dapi"], r"[a-f0-9]{32}"),
    define_live_token_rule("DigitalOcean token", &["dop_v1_", "doo_v1_", "dor_v1_"], r"[a-f0-9]{64}"),
    define_live_token_rule("Discord webhook", &["/api/webhooks/"], r"\d{17,20}/[\w-]{60,}"),
    define_live_token_rule("Docker Hub token", &["dckr_pat_", "dckr_oat_"], r"[\w-]{27,}"),
    define_live_token_rule(
        "Doppler token",
        &["dp.pt.", "dp.st.", "dp.sa."],
        r"(?:[a-z0-9_-]{2,35}\.)?[[:alnum:]]{40,}",
    ),
    define_live_token_rule("Figma token", &["figd_"], r"[\w-]{38,}"),
    define_live_token_rule("GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], r"[[:alnum:]]{30,}"),
    define_live_token_rule("GitHub token", &["github_pat_"], r"\w{30,}"),
    define_live_token_rule("GitLab token", &["glpat-", "gldt-", "glrt-", "glptt-"], r"[\w-]{20,}(?:\.\w+)*"),
    define_possible_token_rule(GOOGLE_API_KEY_KIND, &["AIza"], r"[\w-]{35}"),
    define_possible_token_rule("Google OAuth access token", &["ya29."], r"[\w.-]{30,}"),
    // Desktop and command-line applications ship their client secret.
    define_possible_token_rule("Google OAuth client secret", &["GOCSPX-"], r"[\w-]{24,}"),
    define_live_token_rule("Grafana token", &["glsa_", "glc_"], r"[\w+/=]{32,}"),
    define_live_token_rule("Groq key", &["gsk_"], r"[[:alnum:]]{30,}"),
    define_live_token_rule("Hugging Face token", &["hf_"], r"[[:alnum:]]{30,}"),
    define_live_token_rule(JWT_KIND, &["eyJ"], r"[\w-]{10,}\.ey[\w-]{10,}\.[\w-]{16,}"),
    define_live_token_rule("LangSmith key", &["lsv2_pt_", "lsv2_sk_"], r"[a-f0-9]{32}_[a-f0-9]{10}"),
    define_live_token_rule("Linear key", &["lin_api_"], r"[[:alnum:]]{40}"),
    define_live_token_rule("Mapbox secret token", &["sk.eyJ"], r"[\w-]{20,}\.[\w-]{20,}"),
    define_live_token_rule("Netlify token", &["nfp_"], r"[[:alnum:]]{36}"),
    define_live_token_rule("New Relic key", &["NRAK-"], r"[A-Z0-9]{27}"),
    define_live_token_rule("Notion token", &["ntn_"], r"[[:alnum:]]{40,}"),
    define_live_token_rule("npm token", &["npm_"], r"[[:alnum:]]{36}"),
    define_live_token_rule("NVIDIA key", &["nvapi-"], r"[\w-]{60,}"),
    define_live_token_rule("Perplexity key", &["pplx-"], r"[[:alnum:]]{40,}"),
    define_live_token_rule("PlanetScale credential", &["pscale_tkn_", "pscale_pw_"], r"[\w-]{32,}"),
    define_live_token_rule("Postman key", &["PMAK-"], r"[a-f0-9]{24}-[a-f0-9]{34}"),
    define_live_token_rule("Pulumi token", &["pul-"], r"[a-f0-9]{40}"),
    define_live_token_rule("PyPI token", &["pypi-"], r"[\w-]{50,}"),
    define_live_token_rule("Replicate token", &["r8_"], r"[[:alnum:]]{37}"),
    define_live_token_rule("RubyGems key", &["rubygems_"], r"[a-f0-9]{48}"),
    define_live_token_rule("SendGrid key", &["SG."], r"[\w-]{16,32}\.[\w-]{32,}"),
    define_live_token_rule("Sentry token", &["sntrys_", "sntryu_"], r"[\w+/=]{60,}"),
    define_live_token_rule("Shopify token", &["shpat_", "shpca_", "shppa_", "shpss_"], r"[[:xdigit:]]{32}"),
    define_live_token_rule(
        "Slack token",
        &["xoxa-", "xoxb-", "xoxe-", "xoxp-", "xoxs-", "xapp-"],
        r"[[:alnum:]-]{20,}",
    ),
    define_live_token_rule(
        "Slack webhook",
        &["hooks.slack.com/", r"hooks.slack.com\/"],
        r"[a-z]+\\?/[[:alnum:]/\\]{30,}\w",
    ),
    define_live_token_rule("SonarQube token", &["squ_", "sqp_", "sqa_"], r"[a-f0-9]{40}"),
    define_live_token_rule("Square token", &["sq0atp-", "sq0csp-"], r"[\w-]{22,}"),
    define_live_token_rule("Stripe key", &["sk_live_", "rk_live_"], r"[[:alnum:]]{20,}"),
    define_possible_token_rule("Stripe test key", &["sk_test_", "rk_test_"], r"[[:alnum:]]{20,}"),
    define_live_token_rule("Supabase key", &["sbp_", "sb_secret_"], r"[\w-]{30,}"),
    define_live_token_rule("Tailscale key", &["tskey-"], r"[[:alnum:]-]{30,}"),
    define_possible_token_rule("Telegram bot token", &[":AA"], r"[\w-]{33}"),
    define_live_token_rule("Terraform token", &[".atlasv1."], r"[\w=-]{60,}"),
    define_live_token_rule("Vault token", &["hvs.", "hvb."], r"[\w-]{24,}"),
    define_live_token_rule("webhook signing secret", &["whsec_"], r"[[:alnum:]+/]{24,}={0,2}"),
    define_live_token_rule("xAI key", &["xai-"], r"[[:alnum:]]{30,}"),
];

/// The prefixes of keys that are meant to be published. They are not redacted under any name.
pub const PUBLIC_KEY_PREFIXES: &[&str] =
    &["pk_live_", "pk_test_", "pk.eyJ", "phc_", "sb_publishable_", "age1"];

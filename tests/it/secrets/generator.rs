//! Builds secrets from a seed, so that the repository contains none.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

const ALPHANUMERIC: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

pub struct SecretGenerator(fastrand::Rng);

impl SecretGenerator {
    pub fn with_seed(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// Replaces each `<CLASS LENGTH>` in `template` by random characters. The classes are `a` (alphanumeric),
    /// `b` (base64), `d` (digits), `h` (hex), `l` (lowercase), `u` (uppercase and digits) and `w` (base64url).
    pub fn expand_template(&mut self, template: &str) -> String {
        let mut parts = template.split('<');
        let mut secret = parts.next().unwrap().to_owned();
        for part in parts {
            let (specification, suffix) = part.split_once('>').unwrap();
            let (class, length) = specification.split_at(1);
            let alphabet = match class {
                "a" => ALPHANUMERIC.to_owned(),
                "b" => format!("{ALPHANUMERIC}+/"),
                "d" => ALPHANUMERIC[52..].to_owned(),
                "h" => "0123456789abcdef".to_owned(),
                "l" => ALPHANUMERIC[..26].to_owned(),
                "u" => ALPHANUMERIC[26..].to_owned(),
                "w" => format!("{ALPHANUMERIC}_-"),
                _ => panic!("unknown character class `{class}`"),
            };
            for _ in 0..length.parse().unwrap() {
                secret.push(char::from(self.0.choice(alphabet.bytes()).unwrap()));
            }
            secret += suffix;
        }
        secret
    }

    pub fn generate_github_token(&mut self) -> String {
        self.expand_template("ghp_<a36>")
    }

    pub fn generate_jwt(&mut self, claims: &str) -> String {
        let header = URL_SAFE_NO_PAD.encode(r#"{"alg":"HS256","typ":"JWT"}"#);
        format!("{header}.{}.{}", URL_SAFE_NO_PAD.encode(claims), self.expand_template("<w43>"))
    }
}

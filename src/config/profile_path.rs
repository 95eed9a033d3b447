//! Which file is the profile: cct's own, or the predecessor's.

use std::path::{Path, PathBuf};

use crate::context::{Context, variables};
use crate::platform::fs;
use crate::text;

/// The profile that `cct setup` creates.
pub const PROFILE_TEMPLATE: &str = include_str!("../../shared/templates/provider-profile-template.toml");

/// The seeds of earlier releases, by SHA-256: cct's first, and the predecessor's before 2.1.
const LEGACY_TEMPLATE_HASHES: [&str; 2] = [
    "ea0dfd6376a477de1bde1dcf00bb21a0abf13d33b249264ebd05f9e9ffefd232",
    "8d120512eb32058a16815dc6855343c58ee202edfa0247f50b963182c421ca40",
];

/// Returns the predecessor's `~/.cct/providers.toml` if `configured_path` is cct's default and is absent
/// or an unmodified seed. Otherwise returns `configured_path`.
pub fn resolve_profile_path(context: &Context, configured_path: &Path) -> PathBuf {
    let home = &context.directories.home;
    let predecessor_path = home.join(".cct/providers.toml");
    let is_default = configured_path == home.join(".code-copilot-team/providers.toml")
        && context.env.get(variables::PROFILE).is_none();
    if is_default && predecessor_path.is_file() && is_absent_or_template(configured_path) {
        tracing::debug!("using the predecessor's profile, because cct's own is absent or an unmodified seed");
        return predecessor_path;
    }
    configured_path.to_owned()
}

fn is_absent_or_template(path: &Path) -> bool {
    match fs::read(path) {
        Ok(Some(bytes)) => {
            let source = text::normalize(&bytes);
            source == PROFILE_TEMPLATE || LEGACY_TEMPLATE_HASHES.contains(&text::sha256(source).as_str())
        }
        Ok(None) => true,
        Err(_) => false,
    }
}

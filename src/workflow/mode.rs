//! Whether a session is reviewed: the launcher's variables, `cct enable`, and the session's record.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::store::Store;
use crate::context::{Context, Environment, variables};
use crate::error::Exit;
use crate::platform::fs;
use crate::platform::path::display_path;

const ENABLEMENT_FILE_NAME: &str = "enabled";

/// The setting that `cct enable` and `cct disable` store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Enablement {
    On,
    WarnOnly,
    /// Unlike an absent setting, it overrides the global one and ends the review of running sessions.
    Off,
}

#[derive(Debug, Clone, Copy)]
pub enum EnablementScope<'a> {
    Global,
    /// The clone that contains this directory.
    Clone(&'a Path),
}

/// What the stop hook does about work that the agent changed and never submitted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Enforcement {
    Warn,
    Block,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModeSource {
    Environment,
    Enablement,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct DualMode {
    pub source: ModeSource,
    pub enforcement: Enforcement,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Single,
    Dual(DualMode),
}

impl Mode {
    pub fn is_dual(self) -> bool {
        self != Self::Single
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct ModeInputs {
    /// What the launcher or `CCT_PEER_REVIEW_ENABLED` asks for.
    pub is_requested: Option<bool>,
    /// The clone's setting, else the global one.
    pub enablement: Option<Enablement>,
    /// The mode of this session, or of the one that it continues.
    pub recorded: Option<DualMode>,
}

impl ModeInputs {
    /// Starts no git process.
    pub fn read(context: &Context, directory: &Path, recorded: Option<DualMode>) -> Self {
        let enablement = read_enablement(context, EnablementScope::Clone(directory))
            .or_else(|| read_enablement(context, EnablementScope::Global));
        Self { is_requested: read_requested_mode(&context.env), enablement, recorded }
    }
}

pub fn resolve_mode(inputs: ModeInputs) -> Mode {
    let enforcement = match inputs.enablement {
        Some(Enablement::On) => Enforcement::Block,
        Some(Enablement::WarnOnly | Enablement::Off) => Enforcement::Warn,
        // Deleting the setting's file does not loosen a running session.
        None => inputs.recorded.map_or(Enforcement::Warn, |recorded| recorded.enforcement),
    };
    let recorded_source = inputs.recorded.map(|recorded| recorded.source);
    let source = match (inputs.is_requested, recorded_source, inputs.enablement) {
        (Some(true), ..) | (None, Some(ModeSource::Environment), _) => ModeSource::Environment,
        (Some(false), ..) | (None, _, Some(Enablement::Off)) | (None, None, None) => return Mode::Single,
        (None, ..) => ModeSource::Enablement,
    };
    Mode::Dual(DualMode { source, enforcement })
}

/// The mode of a new session in `directory`. It starts no git process.
pub fn resolve_for_directory(context: &Context, directory: &Path) -> Mode {
    resolve_mode(ModeInputs::read(context, directory, None))
}

/// A command reviewer's own hooks are always off, so that a review does not start another.
pub(super) fn read_requested_mode(env: &Environment) -> Option<bool> {
    if env.is_true(variables::READ_ONLY) {
        return Some(false);
    }
    match env.get(variables::LAUNCH_MODE) {
        Some("dual") => Some(true),
        Some("single") => Some(false),
        _ => env.get(variables::ENABLED).map(|value| value == "true"),
    }
}

/// Returns `None` for a directory outside any repository.
pub fn find_enablement_path(context: &Context, scope: EnablementScope) -> Option<PathBuf> {
    match scope {
        EnablementScope::Global => Some(context.directories.data.join(ENABLEMENT_FILE_NAME)),
        EnablementScope::Clone(directory) => {
            Some(Store::locate(directory)?.directory().join(ENABLEMENT_FILE_NAME))
        }
    }
}

/// Starts no git process.
pub fn read_enablement(context: &Context, scope: EnablementScope) -> Option<Enablement> {
    fs::read_text(&find_enablement_path(context, scope)?)?.trim().parse().ok()
}

/// A `value` of `None` removes the setting.
pub fn set_enablement(context: &Context, scope: EnablementScope, value: Option<Enablement>) -> Result<()> {
    let Some(path) = find_enablement_path(context, scope) else {
        return Err(Exit::NoInput.error(
            format!("`{}` is not in a git repository", display_path(&context.working_directory)),
            "run this inside your project, or pass `--global`",
        ));
    };
    match value {
        Some(value) => fs::write(&path, format!("{value}\n").as_bytes()),
        None => Ok(fs::ignore_not_found(fs_err::remove_file(path)).map(drop)?),
    }
}

#[cfg(test)]
mod tests {
    use super::Enablement::{Off, On, WarnOnly};
    use super::*;

    const LAUNCHER_MODE: DualMode =
        DualMode { source: ModeSource::Environment, enforcement: Enforcement::Warn };
    const ENABLEMENT_MODE: DualMode =
        DualMode { source: ModeSource::Enablement, enforcement: Enforcement::Block };

    #[test]
    fn the_variable_overrides_the_record_and_the_setting() {
        let launched_and_enabled = DualMode { enforcement: Enforcement::Block, ..LAUNCHER_MODE };
        let warn_only = DualMode { enforcement: Enforcement::Warn, ..ENABLEMENT_MODE };
        let cases = [
            (None, None, None, None),
            (Some(true), None, None, Some(LAUNCHER_MODE)),
            (Some(true), Some(Off), None, Some(LAUNCHER_MODE)),
            (Some(true), Some(On), None, Some(launched_and_enabled)),
            (Some(false), Some(On), Some(ENABLEMENT_MODE), None),
            (None, Some(On), None, Some(ENABLEMENT_MODE)),
            (None, Some(WarnOnly), Some(ENABLEMENT_MODE), Some(warn_only)),
            (None, None, Some(LAUNCHER_MODE), Some(LAUNCHER_MODE)),
            (None, Some(Off), Some(LAUNCHER_MODE), Some(LAUNCHER_MODE)),
            (None, None, Some(ENABLEMENT_MODE), Some(ENABLEMENT_MODE)),
            (None, Some(Off), Some(ENABLEMENT_MODE), None),
        ];
        for (is_requested, enablement, recorded, expected) in cases {
            let inputs = ModeInputs { is_requested, enablement, recorded };
            assert_eq!(resolve_mode(inputs), expected.map_or(Mode::Single, Mode::Dual), "{inputs:?}");
        }
    }
}

//! The settings that a session starts with. Its agent cannot loosen them.

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::base::{BaseResolver, NamedBase};
use crate::config::policy::Limits;
use crate::context::{Context, Environment, variables};
use crate::error::Exit;
use crate::review::Focus;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SessionSettings {
    pub providers: Vec<String>,
    pub focus: Focus,
    /// The value of `CCT_REVIEW_BASE_REF`.
    #[serde(rename = "base")]
    pub base_revision: Option<String>,
    /// What `base_revision` resolved to when the session started.
    #[serde(rename = "pinned")]
    pub resolved_base: Option<NamedBase>,
    #[serde(rename = "bypass")]
    pub is_bypassed: bool,
    pub limits: Limits,
    #[serde(rename = "profile")]
    pub profile_path: PathBuf,
}

impl SessionSettings {
    /// The base that `CCT_REVIEW_BASE_REF` names, if it is set.
    pub fn resolve_base(&self, resolver: &BaseResolver) -> Result<Option<NamedBase>> {
        match (&self.resolved_base, &self.base_revision) {
            (Some(base), _) => Ok(Some(base.clone())),
            (None, Some(revision)) => resolver.parse_named_base(revision).map(Some),
            (None, None) => Ok(None),
        }
    }

    pub fn from_context(context: &Context) -> Result<Self> {
        let env = &context.env;
        let provider_names = env.get(variables::PROVIDER).into_iter().flat_map(|names| names.split(','));
        Ok(Self {
            providers: provider_names.map(|name| name.trim().to_owned()).collect(),
            focus: read_focus(env)?,
            base_revision: env.get(variables::BASE_REF).map(str::to_owned),
            resolved_base: None,
            is_bypassed: env.is_true(variables::BYPASS) && !env.is_true(variables::UNATTENDED),
            limits: Limits {
                max_rounds: read_positive_integer(env, variables::MAX_ROUNDS)?,
                timeout_sec: read_positive_integer(env, variables::TIMEOUT)?,
                stale_threshold: read_positive_integer(env, variables::STALE_THRESHOLD)?,
                max_cost_usd: None,
            },
            profile_path: context.directories.profile.clone(),
        })
    }
}

fn read_focus(env: &Environment) -> Result<Focus> {
    let Some(value) = env.get(variables::SCOPE) else { return Ok(Focus::default()) };
    Focus::from_str(value, true)
        .map_err(|_| build_value_error(variables::SCOPE, value, "code, design or both"))
}

fn read_positive_integer(env: &Environment, name: &str) -> Result<Option<u32>> {
    let Some(value) = env.get(name) else { return Ok(None) };
    match value.trim().parse::<NonZeroU32>() {
        Ok(number) => Ok(Some(number.get())),
        Err(_) => Err(build_value_error(name, value, "a whole number above 0")),
    }
}

fn build_value_error(name: &str, value: &str, expected: &str) -> anyhow::Error {
    Exit::Usage.error(format!("`{name}` is `{value}`"), format!("set it to {expected}, or unset it"))
}

//! How an installed item compares with what this release would install.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::plan::Plan;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ItemState {
    Current,
    Outdated,
    Edited,
    Missing,
    /// A file that cct does not manage is at the item's path.
    Foreign,
    /// Installing the item would fail.
    Broken,
}

pub struct ItemStatus {
    /// A host's or tool's flag, `cct` for the shared home files, or `reviewer` for the review documents.
    pub owner: &'static str,
    pub path: PathBuf,
    pub state: ItemState,
    /// What installing this item alone would do, or why it would fail.
    pub plan: Result<Plan>,
}

impl ItemStatus {
    /// `result` is the outcome of adding the item at `path` to the empty `plan`.
    pub(super) fn new(owner: &'static str, path: &Path, plan: Plan, result: Result<ItemState>) -> Self {
        let path = path.to_owned();
        match result {
            Ok(state) => Self { owner, path, state, plan: Ok(plan) },
            Err(error) => Self { owner, path, state: ItemState::Broken, plan: Err(error) },
        }
    }
}

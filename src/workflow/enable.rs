//! `cct enable` and `cct disable`.

use anyhow::Result;

use super::caller::is_run_by_user;
use super::mode::{Enablement, EnablementScope, read_enablement, set_enablement};
use crate::context::Context;
use crate::error::Exit;

pub struct EnablementChange {
    /// After a global change, the current clone's own setting if it differs.
    pub overriding_setting: Option<Enablement>,
}

/// Any caller can make the setting stricter. Only the user, in a terminal, can relax it.
pub fn change_enablement(
    context: &Context,
    scope: EnablementScope,
    enablement: Enablement,
) -> Result<EnablementChange> {
    let current_setting =
        read_enablement(context, scope).or_else(|| read_enablement(context, EnablementScope::Global));
    let is_loosening = enablement == Enablement::Off
        || (enablement == Enablement::WarnOnly && current_setting == Some(Enablement::On));
    if is_loosening && !is_run_by_user(context) {
        return Err(Exit::Failed.error(
            "refused: only a person can switch review off or loosen it",
            "the person runs this command themselves, in a terminal of their own and with no pipe",
        ));
    }
    set_enablement(context, scope, Some(enablement))?;
    let clone_setting = read_enablement(context, EnablementScope::Clone(&context.working_directory));
    Ok(EnablementChange { overriding_setting: clone_setting.filter(|setting| *setting != enablement) })
}

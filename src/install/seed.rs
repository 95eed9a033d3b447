//! Files that cct creates once and that then belong to the user.

use std::path::Path;

use anyhow::Result;

use super::plan::Plan;
use super::status::ItemState;
use crate::platform::path::display_path;
use crate::text;

pub fn install_template(plan: &mut Plan, path: &Path, body: &str) -> Result<ItemState> {
    if plan.read_file(path)?.is_some() {
        return Ok(ItemState::Current);
    }
    plan.write_file(path, body.as_bytes().to_vec())?;
    Ok(ItemState::Missing)
}

/// Removes the file if its normalized text satisfies `is_unmodified`.
pub fn uninstall_template(plan: &mut Plan, path: &Path, is_unmodified: impl Fn(&str) -> bool) -> Result<()> {
    if path.is_symlink() {
        return Ok(());
    }
    let Some(bytes) = plan.read_file(path)? else { return Ok(()) };
    if is_unmodified(&text::normalize(&bytes)) {
        return plan.remove_file(path, 0);
    }
    plan.notes.push(format!("kept `{}`, which is yours", display_path(path)));
    Ok(())
}

//! The coding agents that cct installs into. Each file defines one host; nothing here writes an item.

mod adapter;
mod claude;
mod codex;
mod commands;
mod copilot;
pub mod diagnostics;
mod gemini;
mod handlers;
mod opencode;
mod pi;
pub mod protocol;
mod qwen;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::adapter::{CommandLine, HostAdapter, InstallPaths};
use self::diagnostics::Diagnostic;
use self::protocol::{HookKind, HookPayload};
use crate::context::{Context, Host, variables};
use crate::hook_protocol::HookEvent;
use crate::install::HostItems;
use crate::install::home::{Home, OWNED_BINARY_PATH};
use crate::platform::fs;

macro_rules! register_hosts {
    ($($module:ident),+) => {
        /// Every supported host, in the order of the manual.
        pub const ALL: &[Host] = &[$($module::HOST),+];
        const ADAPTERS: &[&dyn HostAdapter] = &[$(&$module::Adapter),+];
    };
}

register_hosts!(claude, codex, gemini, copilot, qwen, pi, opencode);

pub fn get_adapter(host: Host) -> &'static dyn HostAdapter {
    let index = ALL.iter().position(|candidate| *candidate == host);
    ADAPTERS[index.expect("every `Host` is an element of `ALL`")]
}

/// What setup installs for `host`.
pub fn build_host_items(context: &Context, home: &Home, host: Host) -> HostItems {
    let adapter = get_adapter(host);
    let paths = InstallPaths {
        host_directory: adapter.find_directory(context),
        launcher_directory: home.get_launcher_directory(),
    };
    let items = adapter.list_items(&paths);
    HostItems { host, directory: paths.host_directory, items }
}

/// What setup installs for each host.
pub fn collect_items(context: &Context) -> Result<Vec<HostItems>> {
    let home = Home::new(context)?;
    Ok(ALL.iter().map(|host| build_host_items(context, &home, *host)).collect())
}

/// What the user types to start a dual session in `host`.
pub fn format_dual_command(host: Host) -> String {
    match get_adapter(host).get_command_line().launcher {
        Some(launcher) => format!("{launcher} --peer-review"),
        None => format!("cct launch {} --peer-review", host.name),
    }
}

/// Finds what keeps the installed hooks from gating a session of `host` in `project_root` that is
/// started with `arguments`. It starts no process.
pub fn diagnose_session(
    context: &Context,
    host: Host,
    project_root: &Path,
    arguments: &[String],
) -> Vec<Diagnostic> {
    let adapter = get_adapter(host);
    let mut diagnostics = match adapter.check_install_preconditions(context) {
        Ok(()) => adapter.diagnose_session(context, project_root, arguments),
        Err(error) => vec![Diagnostic::from_error(&error)],
    };
    if context.env.is_true(variables::BYPASS) {
        let cause = format!("`{}` is set, so nothing is gated", variables::BYPASS);
        diagnostics.push(Diagnostic::problem(cause, "unset it"));
    }
    diagnostics
}

/// Translates a hook call of `host`. Returns `None` for a call that cct ignores.
pub fn decode_event(host: Host, payload: &HookPayload) -> Option<HookEvent> {
    let adapter = get_adapter(host);
    match payload.kind {
        HookKind::SessionStart => Some(payload.decode_session_start()),
        HookKind::Prompt => adapter.decode_prompt(payload),
        HookKind::Stop => Some(payload.decode_stop(adapter.get_last_message_field())),
    }
}

/// Whether `host` has hooks that run the binary that cct owns, and that binary exists. It reads one
/// file, where a full comparison of the items would read the binary too.
pub fn are_hooks_registered(context: &Context, host: Host) -> Result<bool> {
    let home = Home::new(context)?;
    let host_items = build_host_items(context, &home, host);
    let hook_source = host_items.items.last().and_then(|item| fs::read_text(&item.path));
    let is_registered = hook_source.is_some_and(|source| source.contains(OWNED_BINARY_PATH));
    Ok(is_registered && fs::is_executable(&home.get_owned_binary()))
}

/// The directory to put first on `PATH` if `cct` there is missing or is another program.
pub fn find_missing_path_entry(context: &Context) -> Result<Option<PathBuf>> {
    let home = Home::new(context)?;
    if context.env.find_program("cct").is_some() && home.find_shadowing_program().is_none() {
        return Ok(None);
    }
    let mut binary = home.get_owned_binary();
    if !binary.exists() {
        binary = context.find_executable()?;
    }
    Ok(binary.parent().map(Path::to_owned))
}

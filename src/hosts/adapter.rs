//! The interface that each host implements.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::diagnostics::Diagnostic;
use super::protocol::{self, HookPayload};
use crate::context::Context;
use crate::hook_protocol::{HookEvent, HookResponse};
use crate::install::Item;

pub struct InstallPaths {
    /// The result of [`HostAdapter::find_directory`].
    pub host_directory: PathBuf,
    /// The directory for a launcher script.
    pub launcher_directory: PathBuf,
}

/// The syntax of a host's arguments, for the launcher.
pub struct CommandLine {
    /// The name of the script that runs `cct launch` for this host.
    pub launcher: Option<&'static str>,
    /// The arguments before the user's in a headless run, which reads its prompt from stdin.
    pub headless_prefix: &'static [&'static str],
    /// The arguments after the user's in a headless run.
    pub headless_suffix: &'static [&'static str],
    /// Flags that need no value. A directory after one is the project.
    pub boolean_flags: &'static [&'static str],
    /// Flags that take one value. A directory after that value is the project.
    pub single_value_flags: &'static [&'static str],
    /// Subcommands that start a session. After `--peer-review`, they are not a provider's name.
    pub subcommands: &'static [&'static str],
}

impl CommandLine {
    pub(super) const EMPTY: Self = Self {
        launcher: None,
        headless_prefix: &[],
        headless_suffix: &[],
        boolean_flags: &[],
        single_value_flags: &[],
        subcommands: &[],
    };
}

pub trait HostAdapter: Sync {
    /// The host's configuration directory for this user.
    fn find_directory(&self, context: &Context) -> PathBuf;

    /// The items that setup installs. The last one registers the hooks, so that no hook is
    /// registered before the files that it needs exist.
    fn list_items(&self, paths: &InstallPaths) -> Vec<Item>;

    /// Fails if another file in the host's directory would leave the items without effect.
    fn check_install_preconditions(&self, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// What the user must do or know after setup.
    fn get_setup_note(&self) -> Option<&'static str> {
        None
    }

    /// What the user must do after uninstall, given the files that remain.
    fn get_uninstall_note(&self, _context: &Context) -> Option<&'static str> {
        None
    }

    fn get_command_line(&self) -> &'static CommandLine;

    /// Translates a call of the prompt hook. Returns [`HookEvent::Decision`] only where the
    /// payload shows that the user typed the command, and `None` for a call that cct ignores.
    fn decode_prompt(&self, payload: &HookPayload) -> Option<HookEvent>;

    /// The field of the stop hook's payload that holds the agent's last message.
    fn get_last_message_field(&self) -> &'static str {
        "last_assistant_message"
    }

    /// The text for the hook's stdout, which is empty if `response` is.
    fn encode_response(&self, payload: &HookPayload, response: &HookResponse) -> String {
        protocol::encode_response(payload, response)
    }

    /// Called by the session-start hook to put `directory` first on the `PATH` of the agent's
    /// shell. Returns `false` if the host has no way to do that.
    fn prepend_to_agent_path(&self, _context: &Context, _directory: &Path) -> Result<bool> {
        Ok(false)
    }

    /// Finds the settings and variables under which the installed hooks do not gate a session in
    /// `project_root` that is started with `arguments`. It starts no process.
    fn diagnose_session(
        &self,
        context: &Context,
        project_root: &Path,
        arguments: &[String],
    ) -> Vec<Diagnostic>;

    /// The checks that only doctor makes. They may start processes.
    fn diagnose_installation(&self, _context: &Context, _project_root: &Path) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// Finds what would keep the launcher's variables from reaching the hooks.
    fn diagnose_launch_variables(&self, _context: &Context) -> Option<Diagnostic> {
        None
    }
}

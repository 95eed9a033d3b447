//! Builds a reviewer's process: its sandbox and its environment.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::config::{HostCli, Provider};
use crate::context::{Context, variables};
use crate::platform::sandbox::{CommandAccess, Sandbox, SandboxPaths};
use crate::providers::model::Isolation;

/// Variables that give access to the user's session, agents or forge account.
const REMOVED_VARIABLES: [&str; 11] = [
    "SSH_AUTH_SOCK",
    "GPG_AGENT_INFO",
    "CLAUDE_PROJECT_DIR",
    "GEMINI_PROJECT_DIR",
    "OLDPWD",
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITLAB_TOKEN",
    "CI_JOB_TOKEN",
];
const REMOVED_VARIABLE_PREFIXES: [&str; 2] = ["CCT_", "GIT_"];

pub struct Launcher<'a> {
    pub context: &'a Context,
    pub provider: &'a Provider,
    pub paths: &'a SandboxPaths,
    /// A private temporary directory for this one run.
    pub scratch: &'a Path,
}

impl Launcher<'_> {
    /// A command that runs `program` in the sandbox. The caller adds its arguments.
    pub(super) fn build_command(&self, program: &Path, working_directory: &Path) -> Command {
        let mut command = match select_sandbox(self.provider) {
            Some(sandbox) => {
                let arguments = self.build_sandbox_prefix(sandbox, working_directory);
                let mut command = Command::new(&arguments[0]);
                command.args(&arguments[1..]).arg(program);
                command
            }
            None => Command::new(program),
        };
        configure_environment(&mut command, self.context, self.provider, working_directory);
        command
    }

    fn build_sandbox_prefix(&self, sandbox: Sandbox, working_directory: &Path) -> Vec<OsString> {
        let mut writable_paths = Vec::new();
        for path in self.provider.entry.writable_paths.as_deref().unwrap_or_default() {
            writable_paths.push(self.context.directories.home.join(path.trim_prefix("~/")));
        }
        let access = CommandAccess {
            command_line: self.provider.entry.command.as_deref(),
            writable_paths: &writable_paths,
        };
        sandbox.build_command_prefix(self.context, self.paths, access, working_directory)
    }
}

/// The directory in which `cli` keeps its settings and login.
pub(super) fn get_cli_directory(context: &Context, cli: HostCli) -> PathBuf {
    match cli {
        HostCli::Claude => context.directories.claude.clone(),
        HostCli::Codex => context.directories.codex.clone(),
        HostCli::Gemini => context.directories.gemini.clone(),
    }
}

/// Inherits the user's variables, except those that expose the session. `api_key_env` is always kept.
pub(super) fn configure_environment(
    command: &mut Command,
    context: &Context,
    provider: &Provider,
    working_directory: &Path,
) {
    let is_removed = |name: &str| {
        REMOVED_VARIABLES.contains(&name)
            || REMOVED_VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            || context.hosts.iter().any(|host| host.variables().any(|variable| variable == name))
    };
    command.env_clear();
    for (name, value) in context.env.iter() {
        let variable_name = name.to_string_lossy();
        if !is_removed(&variable_name) || provider.entry.api_key_env.as_deref() == Some(&variable_name) {
            command.env(name, value);
        }
    }
    command.env(variables::READ_ONLY, "true").env("PWD", working_directory).current_dir(working_directory);
}

/// Codex sandboxes its own commands, and `sandbox-exec` cannot nest.
fn select_sandbox(provider: &Provider) -> Option<Sandbox> {
    Sandbox::detect()
        .filter(|sandbox| sandbox.can_nest_sandbox() || !provider.is_host(HostCli::Codex.as_str()))
}

pub(super) fn detect_isolation(provider: &Provider) -> Isolation {
    match select_sandbox(provider) {
        Some(Sandbox::Bubblewrap) => Isolation::Bubblewrap,
        Some(Sandbox::SandboxExec) => Isolation::SandboxExec,
        None => Isolation::SnapshotOnly,
    }
}

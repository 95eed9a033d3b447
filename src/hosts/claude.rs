//! Claude Code.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::adapter::{CommandLine, HostAdapter, InstallPaths};
use super::commands::{self, ALLOWED_PREFIXES, COMMAND_NAMES};
use super::diagnostics::{self, Diagnostic, SettingsFile};
use super::handlers;
use super::protocol::{HookKind, HookPayload};
use crate::assets::{self, EMBEDDED_DIRECTORY};
use crate::context::{Context, Host, HostInfo, variables};
use crate::error::Exit;
use crate::hook_protocol::HookEvent;
use crate::install::home::OWNED_BINARY_PATH;
use crate::install::{ArrayEntry, Item, Settings};
use crate::platform::fs;
use crate::platform::path::display_path;
use crate::platform::process::quote_argument;

pub const HOST: Host = Host(&HostInfo {
    name: "claude",
    flag: "claude-code",
    title: "Claude Code",
    command_prefix: "/",
    has_typed_decisions: true,
    marker_variables: &["CLAUDECODE"],
    session_variables: &["CLAUDE_CODE_SESSION_ID"],
});

const LAUNCHER_NAME: &str = "claude-code";

const COMMAND_LINE: CommandLine = CommandLine {
    launcher: Some(LAUNCHER_NAME),
    headless_prefix: &["-p"],
    boolean_flags: &[
        "-c",
        "--continue",
        "-r",
        "--resume",
        "--debug",
        "--verbose",
        "--dangerously-skip-permissions",
    ],
    single_value_flags: &["--model", "--permission-mode", "-r", "--resume", "--agent"],
    ..CommandLine::EMPTY
};

/// Fires for a command that the user typed. A prompt that the agent scheduled fires only
/// `UserPromptSubmit`, even if it is a command (seen on 2.1.358).
const TYPED_COMMAND_EVENT: &str = "UserPromptExpansion";

/// The tags with which Claude Code delivers the messages of background tasks and other agents.
const NOTIFICATION_PREFIXES: &[&str] = &["<task-notification>", "<teammate-message", "<system-reminder>"];

/// The SHA-256 of the predecessor's three commands, then text that its other versions contain.
const PREDECESSOR_COMMAND_SIGNATURES: &[&str] = &[
    "8a9f6e60064631a493557fc04dfe0267ff2fc1aafa98e22c54332cd7fa72e0bb",
    "94c26e57f6bbc209d18214a239964cafafdacad968cd9f6b0fed27481c58b9b2",
    "d3ea7ac15188387d1b639273fc454919a963169cefa932267416dc35db27450f",
    "review-round-runner",
    "review-decide.sh",
    "check-origin-alignment",
    "loop-summary.json",
    "breaker-tripped.json",
];
const PREDECESSOR_LAUNCHER_SIGNATURES: &[&str] = &["CCT_REPO_DIR_DEFAULT", "CCT_PEER_TRIGGER"];

pub struct Adapter;

impl HostAdapter for Adapter {
    fn find_directory(&self, context: &Context) -> PathBuf {
        context.directories.claude.clone()
    }

    fn list_items(&self, paths: &InstallPaths) -> Vec<Item> {
        let script_template = assets::read_text(&EMBEDDED_DIRECTORY, "claude-code.sh");
        let script = assets::fill_template(script_template, &[("binary", OWNED_BINARY_PATH)]);
        let launcher = Item::managed(paths.launcher_directory.join(LAUNCHER_NAME), script);
        let mut items = vec![launcher.with_predecessor_signatures(PREDECESSOR_LAUNCHER_SIGNATURES)];
        for command in commands::list_commands(HOST, "$ARGUMENTS") {
            let path = paths.host_directory.join(format!("commands/{}.md", command.name));
            let item = Item::managed(path, command.render_command_file());
            items.push(item.with_predecessor_signatures(PREDECESSOR_COMMAND_SIGNATURES));
        }
        items.push(Item::settings(paths.host_directory.join("settings.json"), build_settings()));
        items
    }

    /// A skill takes precedence over a command of the same name.
    fn check_install_preconditions(&self, context: &Context) -> Result<()> {
        for name in COMMAND_NAMES {
            let skill_directory = self.find_directory(context).join("skills").join(name);
            if skill_directory.join("SKILL.md").exists() {
                let skill = display_path(&skill_directory);
                let message = format!("the skill `{skill}` hides cct's command of that name");
                return Err(Exit::BadData.error(message, "rename the skill"));
            }
        }
        Ok(())
    }

    fn get_command_line(&self) -> &'static CommandLine {
        &COMMAND_LINE
    }

    fn decode_prompt(&self, payload: &HookPayload) -> Option<HookEvent> {
        if payload.get_text("hook_event_name") == Some(TYPED_COMMAND_EVENT) {
            return payload.decode_typed_command();
        }
        Some(payload.classify_prompt(payload.get_prompt(), NOTIFICATION_PREFIXES))
    }

    /// Claude Code runs the script at `CLAUDE_ENV_FILE` before each shell command.
    fn prepend_to_agent_path(&self, context: &Context, directory: &Path) -> Result<bool> {
        let Some(script_path) = context.env.get_path("CLAUDE_ENV_FILE") else { return Ok(false) };
        let mut script = fs_err::OpenOptions::new().create(true).append(true).open(script_path)?;
        writeln!(script, "export PATH={}:\"$PATH\"", quote_argument(&directory.to_string_lossy()))?;
        Ok(true)
    }

    fn diagnose_session(
        &self,
        context: &Context,
        project_root: &Path,
        arguments: &[String],
    ) -> Vec<Diagnostic> {
        let mut session_diagnostics =
            diagnostics::diagnose_flags(arguments, &["--safe-mode", "--bare", "--restricted"]);
        session_diagnostics.extend(diagnostics::diagnose_variables(
            context,
            &["CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE"],
        ));
        if let Some(sources) = diagnostics::list_flag_values(arguments, "--setting-sources").last()
            && !sources.split(',').any(|source| source.trim() == "user")
        {
            let cause = "`--setting-sources` leaves out `user`, so no hook runs";
            session_diagnostics.push(Diagnostic::problem(cause, "add `user` to it"));
        }
        for value in diagnostics::list_flag_values(arguments, "--settings") {
            let settings_json =
                fs::read_text(&context.working_directory.join(value)).unwrap_or_else(|| value.to_owned());
            let settings: Value = serde_json::from_str(&settings_json).unwrap_or_default();
            if settings["disableAllHooks"] == true {
                let cause = "`--settings` sets `disableAllHooks`, so no hook runs";
                session_diagnostics.push(Diagnostic::problem(cause, "remove that setting"));
            }
        }
        for file in self.inspect_settings(context, project_root, &mut session_diagnostics) {
            if is_true_value(&file.root["env"][variables::BYPASS]) {
                session_diagnostics.push(diagnose_pinned_variable(
                    &file,
                    variables::BYPASS,
                    "nothing is gated",
                ));
            }
        }
        session_diagnostics
    }

    /// The launcher's flags override `ENABLED`, so a pinned value matters only to `cct enable`.
    fn diagnose_installation(&self, context: &Context, project_root: &Path) -> Vec<Diagnostic> {
        let mut installation_diagnostics = Vec::new();
        for file in self.inspect_settings(context, project_root, &mut Vec::new()) {
            if file.root["env"].get(variables::ENABLED).is_some_and(|value| !is_true_value(value)) {
                installation_diagnostics.push(diagnose_pinned_variable(
                    &file,
                    variables::ENABLED,
                    "`cct enable` has no effect",
                ));
            }
        }
        installation_diagnostics
    }
}

impl Adapter {
    fn inspect_settings(
        &self,
        context: &Context,
        project_root: &Path,
        settings_diagnostics: &mut Vec<Diagnostic>,
    ) -> Vec<SettingsFile> {
        let paths = [
            self.find_directory(context).join("settings.json"),
            project_root.join(".claude/settings.json"),
            project_root.join(".claude/settings.local.json"),
        ];
        diagnostics::inspect_settings_files(&build_settings(), paths, settings_diagnostics)
    }
}

fn build_settings() -> Settings {
    let mut hooks = handlers::list_handlers(|kind| handlers::build_handler(HOST, kind));
    hooks.push((TYPED_COMMAND_EVENT, handlers::build_handler(HOST, HookKind::Prompt)));
    let mut entries = commands::list_bash_permissions();
    // Claude's sandbox denies the reviewer's network, and mounts devices over files in the project.
    for prefix in ALLOWED_PREFIXES {
        let path = vec!["sandbox".into(), "excludedCommands".into()];
        entries.push(ArrayEntry { path, value: format!("{prefix} *").into() });
    }
    Settings {
        hooks,
        entries,
        hook_disabling_values: &[("/disableAllHooks", true)],
        should_replace_predecessor: true,
        ..Settings::default()
    }
}

fn is_true_value(value: &Value) -> bool {
    value == "true" || *value == true
}

/// `env` in a settings file overrides the environment that Claude Code was started with.
fn diagnose_pinned_variable(file: &SettingsFile, name: &str, consequence: &str) -> Diagnostic {
    let value = &file.root["env"][name];
    let cause = format!("`{}` pins `{name}` to {value}, so {consequence}", display_path(&file.path));
    Diagnostic::problem(cause, "remove it from `env` there")
}

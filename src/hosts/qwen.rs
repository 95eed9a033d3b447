//! Qwen Code.

use std::path::{Path, PathBuf};

use super::adapter::{CommandLine, HostAdapter, InstallPaths};
use super::commands;
use super::diagnostics::{self, Diagnostic};
use super::handlers::{self, HANDLER_NAME};
use super::protocol::{self, HookPayload};
use crate::context::{Context, Host, HostInfo};
use crate::hook_protocol::{HookEvent, PromptOrigin};
use crate::install::{ArrayEntry, Item, Settings};

pub const HOST: Host = Host(&HostInfo {
    name: "qwen",
    flag: "qwen",
    title: "Qwen Code",
    command_prefix: "/",
    has_typed_decisions: true,
    marker_variables: &["QWEN_CODE"],
    session_variables: &["QWEN_CODE_SESSION_ID"],
});

const COMMAND_LINE: CommandLine = CommandLine {
    boolean_flags: &["-c", "--continue", "-r", "--resume", "--debug", "-y", "--yolo"],
    single_value_flags: &["-m", "--model", "-r", "--resume", "--approval-mode"],
    ..CommandLine::EMPTY
};

pub struct Adapter;

impl HostAdapter for Adapter {
    fn find_directory(&self, context: &Context) -> PathBuf {
        context.env.get_path("QWEN_HOME").unwrap_or_else(|| context.directories.home.join(".qwen"))
    }

    fn list_items(&self, paths: &InstallPaths) -> Vec<Item> {
        let mut items = Vec::new();
        for command in commands::list_commands(HOST, "{{args}}") {
            let path = paths.host_directory.join(format!("commands/{}.md", command.name));
            items.push(Item::managed(path, command.render_command_file()));
        }
        items.push(Item::settings(paths.host_directory.join("settings.json"), build_settings()));
        items
    }

    fn get_command_line(&self) -> &'static CommandLine {
        &COMMAND_LINE
    }

    /// Unlike in Claude Code, a scheduled command fires `UserPromptExpansion` and not
    /// `UserPromptSubmit` (seen on 0.35.1), so decisions come from the latter.
    fn decode_prompt(&self, payload: &HookPayload) -> Option<HookEvent> {
        let prompt = payload.get_prompt();
        // `source` names another session that sent the prompt.
        if payload.has_field("source") {
            return Some(HookEvent::Prompt { text: prompt.to_owned(), origin: PromptOrigin::Host });
        }
        Some(protocol::accept_typed_decision(payload.classify_prompt(prompt, &["<task-notification>"])))
    }

    fn diagnose_session(
        &self,
        context: &Context,
        project_root: &Path,
        arguments: &[String],
    ) -> Vec<Diagnostic> {
        let mut session_diagnostics = diagnostics::diagnose_flags(arguments, &["--safe-mode", "--bare"]);
        session_diagnostics
            .extend(diagnostics::diagnose_variables(context, &["QWEN_CODE_SAFE_MODE", "QWEN_CODE_SIMPLE"]));
        let user_path = self.find_directory(context).join("settings.json");
        let paths = [user_path.clone(), project_root.join(".qwen/settings.json")];
        for file in diagnostics::inspect_settings_files(&build_settings(), paths, &mut session_diagnostics) {
            // A project's list applies only to the project's own hooks.
            if file.path == user_path {
                session_diagnostics.extend(file.diagnose_disabled_handler("/hooks/disabled", HANDLER_NAME));
            }
        }
        session_diagnostics
    }
}

fn build_settings() -> Settings {
    let hooks = handlers::list_handlers(|kind| {
        let mut handler = handlers::build_handler(HOST, kind);
        handler["name"] = HANDLER_NAME.into();
        handler
    });
    let mut entries = commands::list_bash_permissions();
    // Qwen Code has no exact rule: `Bash(cct review show)` allows any arguments. `ask` overrides `allow`.
    let path = vec!["permissions".into(), "ask".into()];
    entries.push(ArrayEntry { path, value: "Bash(cct review show*--html*)".into() });
    Settings {
        hooks,
        entries,
        can_have_comments: true,
        hook_disabling_values: &[("/disableAllHooks", true)],
        ..Settings::default()
    }
}

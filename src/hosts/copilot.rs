//! GitHub Copilot CLI.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::adapter::{CommandLine, HostAdapter, InstallPaths};
use super::commands::{self, COMMAND_NAMES};
use super::diagnostics::{self, Diagnostic};
use super::handlers::{self, FAILURE_MESSAGE};
use super::protocol::{self, HookKind, HookPayload};
use crate::context::{Context, Host, HostInfo};
use crate::hook_protocol::{HookEvent, HookResponse, PromptOrigin};
use crate::install::{Item, Settings};

pub const HOST: Host = Host(&HostInfo {
    name: "copilot",
    flag: "copilot",
    title: "Copilot CLI",
    command_prefix: "/",
    // The prompt hook's payload does not identify the prompt's author.
    has_typed_decisions: false,
    marker_variables: &["COPILOT_CLI"],
    session_variables: &["COPILOT_AGENT_SESSION_ID"],
});

const COMMAND_LINE: CommandLine = CommandLine {
    boolean_flags: &["--continue", "-r", "--resume", "--allow-all-tools", "--allow-all", "--yolo"],
    single_value_flags: &["--model", "-r", "--resume", "--agent"],
    ..CommandLine::EMPTY
};

pub struct Adapter;

impl HostAdapter for Adapter {
    fn find_directory(&self, context: &Context) -> PathBuf {
        context.env.get_path("COPILOT_HOME").unwrap_or_else(|| context.directories.home.join(".copilot"))
    }

    /// The commands are skills, which the user types as `/name`. Copilot loads every file in `hooks`.
    fn list_items(&self, paths: &InstallPaths) -> Vec<Item> {
        let mut items = Vec::new();
        for command in commands::list_commands(HOST, "$ARGUMENTS") {
            let path = paths.host_directory.join(format!("skills/{}/SKILL.md", command.name));
            items.push(Item::managed(path, command.render_skill_file()));
        }
        // Under Claude Code's event names, Copilot sends Claude Code's field names.
        let mut hooks = Map::new();
        for (event_name, handler) in handlers::list_handlers(build_handler) {
            hooks.insert(event_name.into(), json!([handler]));
        }
        let body = format!("{:#}\n", json!({"version": 1, "hooks": hooks}));
        items.push(Item::managed(paths.host_directory.join("hooks/cct.json"), body));
        items
    }

    fn get_command_line(&self) -> &'static CommandLine {
        &COMMAND_LINE
    }

    fn decode_prompt(&self, payload: &HookPayload) -> Option<HookEvent> {
        let prompt = payload.get_prompt();
        for name in COMMAND_NAMES {
            if prompt.starts_with(&format!("The user explicitly invoked the \"/{name}\" skill")) {
                return Some(HookEvent::Prompt { text: prompt.to_owned(), origin: PromptOrigin::Command });
            }
        }
        Some(payload.classify_prompt(prompt, &["<system_notification>"]))
    }

    /// Copilot ignores `systemMessage` and `hookSpecificOutput`. It shows progress lines to the user.
    fn encode_response(&self, payload: &HookPayload, response: &HookResponse) -> String {
        let mut output = protocol::encode_block(response);
        if let Some(agent_context) = &response.agent_context
            && payload.kind != HookKind::Stop
        {
            output.insert("additionalContext".into(), agent_context.as_str().into());
        }
        let result_line = protocol::format_object_line(output);
        match &response.user_message {
            Some(message) => format!("{}\n{result_line}", build_progress_event(message)),
            None => result_line,
        }
    }

    fn diagnose_session(
        &self,
        context: &Context,
        project_root: &Path,
        _arguments: &[String],
    ) -> Vec<Diagnostic> {
        let directory = self.find_directory(context);
        let paths = [
            directory.join("settings.json"),
            directory.join("config.json"),
            project_root.join(".github/copilot/settings.json"),
            project_root.join(".github/copilot/settings.local.json"),
        ];
        let format = Settings {
            can_have_comments: true,
            hook_disabling_values: &[("/disableAllHooks", true)],
            ..Settings::default()
        };
        let mut session_diagnostics = Vec::new();
        diagnostics::inspect_settings_files(&format, paths, &mut session_diagnostics);
        session_diagnostics
    }
}

fn build_progress_event(message: &str) -> Value {
    json!({"type": "progress", "message": message})
}

fn build_handler(kind: HookKind) -> Value {
    let command = handlers::format_hook_command(HOST, kind, &build_progress_event(FAILURE_MESSAGE));
    json!({"type": "command", "bash": command, "timeoutSec": handlers::get_timeout_sec(kind)})
}

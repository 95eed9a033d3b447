//! Gemini CLI.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::adapter::{CommandLine, HostAdapter, InstallPaths};
use super::commands::{self, ALLOWED_COMMANDS, ALLOWED_PREFIXES};
use super::diagnostics::{self, Diagnostic};
use super::handlers::{self, HANDLER_NAME};
use super::protocol::{self, HookKind, HookPayload};
use crate::context::{Context, Host, HostInfo};
use crate::hook_protocol::HookEvent;
use crate::install::{Item, Settings};
use crate::platform::fs;

pub const HOST: Host = Host(&HostInfo {
    name: "gemini",
    flag: "gemini",
    title: "Gemini CLI",
    command_prefix: "/",
    has_typed_decisions: true,
    marker_variables: &["GEMINI_CLI"],
    session_variables: &[],
});

const COMMAND_LINE: CommandLine = CommandLine {
    boolean_flags: &["-r", "--resume", "--debug", "-y", "--yolo"],
    single_value_flags: &["-m", "--model", "-r", "--resume", "--approval-mode"],
    ..CommandLine::EMPTY
};

pub struct Adapter;

impl HostAdapter for Adapter {
    fn find_directory(&self, context: &Context) -> PathBuf {
        context.directories.gemini.clone()
    }

    fn list_items(&self, paths: &InstallPaths) -> Vec<Item> {
        let mut items = Vec::new();
        for command in commands::list_commands(HOST, "{{args}}") {
            let body =
                format!("description = \"{}\"\nprompt = '''\n{}'''\n", command.description, command.body);
            items.push(Item::managed(
                paths.host_directory.join(format!("commands/{}.toml", command.name)),
                body,
            ));
        }
        let mut policy = String::new();
        for prefix in ALLOWED_PREFIXES {
            policy.push_str(&format_rule(&format!("commandPrefix = \"{prefix}\"")));
        }
        for command in ALLOWED_COMMANDS {
            // The pattern is matched against JSON, so the quote marks the end of the command.
            policy.push_str(&format_rule(&format!("commandRegex = '{command}\"'")));
        }
        items.push(Item::managed(paths.host_directory.join("policies/cct.toml"), policy));
        items.push(Item::settings(paths.host_directory.join("settings.json"), build_settings()));
        items
    }

    fn get_command_line(&self) -> &'static CommandLine {
        &COMMAND_LINE
    }

    /// Besides the user's prompt, only a block's reason fires this hook. The first prompt of a
    /// headless run starts with the output of the session-start hooks.
    fn decode_prompt(&self, payload: &HookPayload) -> Option<HookEvent> {
        let mut prompt = payload.get_prompt();
        if prompt.starts_with("<hook_context>")
            && let Some((_, user_prompt)) = prompt.split_once("</hook_context>")
        {
            prompt = user_prompt.trim();
        }
        Some(protocol::accept_typed_decision(payload.classify_prompt(prompt, &[])))
    }

    fn get_last_message_field(&self) -> &'static str {
        "prompt_response"
    }

    fn diagnose_session(
        &self,
        context: &Context,
        project_root: &Path,
        _arguments: &[String],
    ) -> Vec<Diagnostic> {
        let mut session_diagnostics = Vec::new();
        let directory = self.find_directory(context);
        let paths = [directory.join("settings.json"), project_root.join(".gemini/settings.json")];
        let mut is_trust_checked = !context.env.is_true("GEMINI_CLI_TRUST_WORKSPACE");
        for file in diagnostics::inspect_settings_files(&build_settings(), paths, &mut session_diagnostics) {
            session_diagnostics.extend(file.diagnose_disabled_handler("/hooksConfig/disabled", HANDLER_NAME));
            if file.root["security"]["folderTrust"]["enabled"] == false {
                is_trust_checked = false;
            }
        }
        if is_trust_checked && is_distrusted(&directory, project_root) {
            session_diagnostics.push(Diagnostic::problem(
                "Gemini does not trust this project, so no hook runs in it",
                "start `gemini` there, and trust it with `/permissions`",
            ));
        }
        session_diagnostics
    }

    fn diagnose_launch_variables(&self, context: &Context) -> Option<Diagnostic> {
        context.env.get("GITHUB_SHA")?;
        Some(Diagnostic::problem(
            "with `GITHUB_SHA` set, Gemini hides the launcher's variables from its hooks",
            "use `cct enable`, or `--unattended`, which needs no hook",
        ))
    }
}

/// Whether the most specific rule for `project_root` distrusts it. Without a rule, Gemini asks.
fn is_distrusted(host_directory: &Path, project_root: &Path) -> bool {
    let rules_json = fs::read_text(&host_directory.join("trustedFolders.json")).unwrap_or_default();
    let rules: BTreeMap<PathBuf, String> = serde_json::from_str(&rules_json).unwrap_or_default();
    let applicable_rules = rules.iter().filter(|(path, level)| {
        let scope = if *level == "TRUST_PARENT" { path.parent().unwrap_or(path) } else { path };
        project_root.starts_with(scope)
    });
    let most_specific_rule = applicable_rules.max_by_key(|(path, _)| path.as_os_str().len());
    most_specific_rule.is_some_and(|(_, level)| level == "DO_NOT_TRUST")
}

fn format_rule(condition: &str) -> String {
    format!(
        "\n[[rule]]\ntoolName = \"run_shell_command\"\n{condition}\ndecision = \"allow\"\npriority = 100\n"
    )
}

/// Without a `name`, Gemini shows the whole command beside each message.
fn build_handler(kind: HookKind) -> Value {
    let mut handler = handlers::build_handler(HOST, kind);
    handler["name"] = HANDLER_NAME.into();
    handler["timeout"] = (handlers::get_timeout_sec(kind) * 1000).into();
    handler
}

fn build_settings() -> Settings {
    Settings {
        hooks: vec![
            ("SessionStart", build_handler(HookKind::SessionStart)),
            ("BeforeAgent", build_handler(HookKind::Prompt)),
            ("AfterAgent", build_handler(HookKind::Stop)),
        ],
        can_have_comments: true,
        is_bom_rejected: true,
        hook_disabling_values: &[("/hooksConfig/enabled", false)],
        ..Settings::default()
    }
}

//! Codex CLI.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::adapter::{CommandLine, HostAdapter, InstallPaths};
use super::commands::{self, ALLOWED_PREFIXES};
use super::diagnostics::{self, Diagnostic};
use super::handlers;
use super::protocol::{self, HookPayload};
use crate::context::{Context, Host, HostInfo};
use crate::error::Exit;
use crate::hook_protocol::HookEvent;
use crate::install::{self, Item, Settings};
use crate::platform::path::display_path;
use crate::platform::process::ProcessGroup;
use crate::platform::{fs, process};
use crate::text;

pub const HOST: Host = Host(&HostInfo {
    name: "codex",
    flag: "codex",
    title: "Codex",
    command_prefix: "$",
    has_typed_decisions: true,
    marker_variables: &[],
    // A subagent has its own thread id, and shares the session id that hooks receive.
    session_variables: &["CODEX_SESSION_ID", "CODEX_THREAD_ID"],
});

const COMMAND_LINE: CommandLine = CommandLine {
    headless_prefix: &["exec"],
    headless_suffix: &["-"],
    boolean_flags: &["--full-auto", "--search", "--yolo"],
    single_value_flags: &["-m", "--model", "-s", "--sandbox"],
    subcommands: &["exec", "resume", "fork"],
    ..CommandLine::EMPTY
};

const TRUST_INSTRUCTIONS: &str =
    "Codex runs a hook only once you trust it: start `codex`, type `/hooks`, and trust cct's three";
const TRUST_POSITION_NOTE: &str =
    "Codex trusts a hook by its position: if you added hooks after cct's, trust them again with `/hooks`.";
const HOOK_FEATURES: [&str; 2] = ["hooks", "codex_hooks"];
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Adapter;

impl HostAdapter for Adapter {
    fn find_directory(&self, context: &Context) -> PathBuf {
        context.directories.codex.clone()
    }

    /// Codex has no user-defined slash commands, so the commands are skills, typed as `$name`.
    fn list_items(&self, paths: &InstallPaths) -> Vec<Item> {
        let mut items = Vec::new();
        for command in commands::list_commands(HOST, "with a decision") {
            let skill_directory = paths.host_directory.join("skills").join(command.name);
            if command.is_user_only() {
                let policy = "policy:\n  allow_implicit_invocation: false\n";
                items.push(Item::managed(skill_directory.join("agents/openai.yaml"), policy));
            }
            items.push(Item::managed(skill_directory.join("SKILL.md"), command.render_skill_file()));
        }
        // A rule bypasses the sandbox, which denies the network and writes to `.git`. `review show`
        // needs neither, so it runs in the sandbox without approval.
        let rules = ALLOWED_PREFIXES.map(format_rule).concat();
        items.push(Item::managed(paths.host_directory.join("rules/cct.rules"), rules));
        let settings = Settings {
            hooks: handlers::list_handlers(|kind| handlers::build_handler(HOST, kind)),
            is_bom_rejected: true,
            allowed_keys: &["hooks", "description"],
            ..Settings::default()
        };
        items.push(Item::settings(paths.host_directory.join("hooks.json"), settings));
        items
    }

    fn check_install_preconditions(&self, context: &Context) -> Result<()> {
        let path = self.find_directory(context).join("config.toml");
        let config = read_config(&path)?;
        if HOOK_FEATURES.iter().any(|feature| config["features"][feature] == false) {
            let message = format!("`{}` switches hooks off under `[features]`", display_path(&path));
            return Err(Exit::BadData.error(message, "remove that setting"));
        }
        Ok(())
    }

    fn get_setup_note(&self) -> Option<&'static str> {
        Some(TRUST_INSTRUCTIONS)
    }

    fn get_uninstall_note(&self, context: &Context) -> Option<&'static str> {
        let remaining_hooks = fs::read_text(&self.find_directory(context).join("hooks.json"))?;
        remaining_hooks.contains("\"command\"").then_some(TRUST_POSITION_NOTE)
    }

    fn get_command_line(&self) -> &'static CommandLine {
        &COMMAND_LINE
    }

    /// A block's reason does not fire the prompt hook, and a subagent's prompt has an `agent_id`.
    fn decode_prompt(&self, payload: &HookPayload) -> Option<HookEvent> {
        let event = payload.classify_prompt(payload.get_prompt(), &["<subagent_notification>"]);
        Some(protocol::accept_typed_decision(event))
    }

    fn diagnose_session(
        &self,
        context: &Context,
        _project_root: &Path,
        arguments: &[String],
    ) -> Vec<Diagnostic> {
        let mut session_diagnostics = Vec::new();
        let disabled_features = diagnostics::list_flag_values(arguments, "--disable");
        let mut overrides = diagnostics::list_flag_values(arguments, "-c");
        overrides.extend(diagnostics::list_flag_values(arguments, "--config"));
        for feature in HOOK_FEATURES {
            if disabled_features.contains(&feature) {
                session_diagnostics
                    .push(diagnostics::diagnose_disabling_flag(&format!("--disable {feature}")));
            }
            let disabling_override = format!("features.{feature}=false");
            if overrides.iter().any(|assignment| assignment.replace(' ', "") == disabling_override) {
                session_diagnostics
                    .push(diagnostics::diagnose_disabling_flag(&format!("-c {disabling_override}")));
            }
        }
        if !diagnostics::has_flag(arguments, "--dangerously-bypass-hook-trust") {
            // The trust is stored in the user's configuration.
            session_diagnostics.extend(diagnostics::diagnose_flags(arguments, &["--ignore-user-config"]));
            if !has_stored_trust(&self.find_directory(context)) {
                session_diagnostics.push(diagnose_missing_trust());
            }
        }
        session_diagnostics
    }

    fn diagnose_installation(&self, context: &Context, project_root: &Path) -> Vec<Diagnostic> {
        let mut installation_diagnostics = Vec::new();
        if request_hook_list(context, project_root).unwrap_or_default().iter().any(is_skipped_cct_hook) {
            installation_diagnostics.push(diagnose_missing_trust());
        }
        let mut login_shell = Command::new("bash");
        login_shell.args(["-lc", "command -v cct"]);
        let output = process::run(&mut login_shell, Vec::new(), PROBE_TIMEOUT);
        if output.is_ok_and(|output| !output.stdout.contains("cct")) {
            installation_diagnostics.push(Diagnostic::warning(
                "Codex runs commands in a login shell, which does not find `cct`",
                "add its directory to `PATH` in `~/.profile`",
            ));
        }
        installation_diagnostics
    }
}

fn format_rule(prefix: &str) -> String {
    let words: Vec<String> = prefix.split(' ').map(|word| format!("\"{word}\"")).collect();
    format!("prefix_rule(pattern = [{}], decision = \"allow\")\n", words.join(", "))
}

fn read_config(path: &Path) -> Result<Value> {
    let config_text = fs::read_text(path).unwrap_or_default();
    toml_edit::de::from_str(&config_text).map_err(|error| {
        let line = error.span().map_or(1, |span| text::find_line_number(&config_text, span.start));
        let message =
            format!("{}:{line}: {}, so Codex cannot start", display_path(path), error.message().trim());
        Exit::BadData.error(message, "fix that line")
    })
}

fn diagnose_missing_trust() -> Diagnostic {
    Diagnostic::problem("cct's hooks are untrusted, so Codex silently skips them", TRUST_INSTRUCTIONS)
}

/// Whether the user has ever trusted a stop hook.
fn has_stored_trust(directory: &Path) -> bool {
    let config = read_config(&directory.join("config.toml")).unwrap_or_default();
    let Some(hook_states) = config["hooks"]["state"].as_object() else { return false };
    hook_states.keys().any(|key| key.contains("hooks.json:stop:"))
}

fn is_skipped_cct_hook(hook: &Value) -> bool {
    let is_cct_hook = hook["command"].as_str().is_some_and(install::is_cct_hook_command);
    is_cct_hook && (hook["trustStatus"] != "trusted" || hook["enabled"] == false)
}

/// Requests Codex's hook list. Only Codex can determine whether a stored hash still matches its hook.
fn request_hook_list(context: &Context, project_root: &Path) -> Option<Vec<Value>> {
    const LIST_REQUEST_ID: u32 = 2;
    let mut command = Command::new(context.env.find_program(HOST.name)?);
    let (_process_group, mut child) = ProcessGroup::spawn(command.arg("app-server")).ok()?;
    // The server exits when its input closes, so `stdin` stays open until the response arrives.
    let mut stdin = child.stdin.take()?;
    let stdout = child.stdout.take()?;
    let client_info = json!({"name": "cct", "version": env!("CARGO_PKG_VERSION")});
    let requests = [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": client_info}}),
        json!({"id": LIST_REQUEST_ID, "method": "hooks/list", "params": {"cwds": [project_root.to_str()?]}}),
    ];
    for request in requests {
        writeln!(stdin, "{request}").ok()?;
    }
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        for line in BufReader::new(stdout).lines().map_while(Result::ok) {
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            if message["id"] == LIST_REQUEST_ID {
                let _ = sender.send(message);
                break;
            }
        }
    });
    let response = receiver.recv_timeout(PROBE_TIMEOUT).ok()?;
    response["result"]["data"][0]["hooks"].as_array().cloned()
}

//! The installed hooks: the shell command, its entry in a settings file, and the plugin scripts.

use serde_json::{Value, json};

use super::protocol::HookKind;
use crate::assets::{self, EMBEDDED_DIRECTORY};
use crate::context::Host;
use crate::hook_protocol::STOP_TIMEOUT_SEC;
use crate::install::HOOK_MARKER;
use crate::install::home::OWNED_BINARY_PATH;

/// The name of cct's handlers in the hosts that show one.
pub const HANDLER_NAME: &str = "cct";

/// What the user sees when the binary is missing or crashes.
pub const FAILURE_MESSAGE: &str = "cct: the review hook failed. Run cct doctor.";

pub fn get_timeout_sec(kind: HookKind) -> u64 {
    match kind {
        HookKind::SessionStart => 30,
        HookKind::Prompt => 60,
        HookKind::Stop => STOP_TIMEOUT_SEC,
    }
}

/// The shell command of a hook, which prints `failure_output` if cct does not exit with 0.
///
/// It always exits with 0, because Gemini treats any other exit code as a block. It is valid in fish
/// too, because Codex uses the user's shell. Codex asks the user to trust it again when it changes.
pub fn format_hook_command(host: Host, kind: HookKind, failure_output: &Value) -> String {
    format!(
        "~/{OWNED_BINARY_PATH} hook {kind} --host {} --json || echo '{failure_output}' {HOOK_MARKER}",
        host.flag
    )
}

/// A handler in the layout of Claude Code's settings, with its `timeout` in seconds.
pub fn build_handler(host: Host, kind: HookKind) -> Value {
    let command = format_hook_command(host, kind, &json!({"systemMessage": FAILURE_MESSAGE}));
    json!({"type": "command", "command": command, "timeout": get_timeout_sec(kind)})
}

/// The handlers for Claude Code's three event names, which most hosts share.
pub fn list_handlers(build: impl Fn(HookKind) -> Value) -> Vec<(&'static str, Value)> {
    HookKind::ALL.into_iter().map(|kind| (kind.get_event_name(), build(kind))).collect()
}

/// The plugin `embedded/plugins/{host.name}.js`, after the function that calls cct.
pub fn render_plugin(host: Host) -> String {
    let timeout_sec = STOP_TIMEOUT_SEC.to_string();
    let values = [
        ("binary", OWNED_BINARY_PATH),
        ("host", host.flag),
        ("timeout_sec", &timeout_sec),
        ("failure_message", FAILURE_MESSAGE),
    ];
    let prelude =
        assets::fill_template(assets::read_text(&EMBEDDED_DIRECTORY, "plugins/call-hook.js"), &values);
    let plugin = assets::read_text(&EMBEDDED_DIRECTORY, &format!("plugins/{}.js", host.name));
    format!("{prelude}\n{plugin}")
}

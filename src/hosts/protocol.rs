//! The hooks' JSON. Claude Code defined its layout, and the other hosts and cct's plugins follow it.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::commands::{self, DECIDE_COMMAND};
use crate::context::Context;
use crate::hook_protocol::{HookEvent, HookInput, HookResponse, MESSAGE_PREFIX, PromptOrigin};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum HookKind {
    Stop,
    SessionStart,
    Prompt,
}

impl HookKind {
    pub(super) const ALL: [Self; 3] = [Self::SessionStart, Self::Prompt, Self::Stop];

    /// The event's name in Claude Code.
    pub(super) fn get_event_name(self) -> &'static str {
        match self {
            Self::Stop => "Stop",
            Self::SessionStart => "SessionStart",
            Self::Prompt => "UserPromptSubmit",
        }
    }
}

/// The JSON object on a hook's stdin. Any field can be missing.
pub struct HookPayload {
    pub kind: HookKind,
    fields: Value,
}

impl HookPayload {
    /// Invalid JSON produces a payload with no fields, so that it does not open the gate.
    pub fn parse(kind: HookKind, bytes: &[u8]) -> Self {
        let fields = serde_json::from_slice(bytes).unwrap_or_else(|error| {
            tracing::debug!(%error, "the hook's input is not JSON");
            Value::Null
        });
        Self { kind, fields }
    }

    /// An empty string counts as missing.
    pub(super) fn get_text(&self, name: &str) -> Option<&str> {
        self.fields[name].as_str().filter(|text| !text.is_empty())
    }

    pub(super) fn has_field(&self, name: &str) -> bool {
        !self.fields[name].is_null()
    }

    pub(super) fn get_prompt(&self) -> &str {
        self.get_text("prompt").unwrap_or_default().trim()
    }

    pub(super) fn decode_session_start(&self) -> HookEvent {
        let is_continuation = !matches!(self.get_text("source"), None | Some("startup" | "new"));
        HookEvent::SessionStart { is_continuation }
    }

    pub(super) fn decode_stop(&self, last_message_field: &str) -> HookEvent {
        HookEvent::Stop {
            is_repeat: self.fields["stop_hook_active"] == true,
            last_message: self.get_text(last_message_field).map(str::to_owned),
        }
    }

    pub fn build_input(&self, context: &Context, event: HookEvent) -> HookInput {
        // `cwd` follows the agent's `cd`. Every host that names the session's project uses this variable.
        let directories =
            [self.get_text("cwd").map(PathBuf::from), context.env.get_path("CLAUDE_PROJECT_DIR")];
        HookInput {
            session_id: self.get_text("session_id").map(str::to_owned),
            directories: directories.into_iter().flatten().collect(),
            transcript_path: self.get_text("transcript_path").map(PathBuf::from),
            model: self.get_text("model").map(str::to_owned),
            event,
        }
    }

    /// Classifies `prompt`, and never as a decision. `host_prefixes` start the prompts that the host
    /// itself writes.
    pub(super) fn classify_prompt(&self, prompt: &str, host_prefixes: &[&str]) -> HookEvent {
        let is_from_host = self.has_field("agent_id")
            || prompt.starts_with(MESSAGE_PREFIX)
            || host_prefixes.iter().any(|prefix| prompt.starts_with(prefix));
        let origin = if is_from_host {
            PromptOrigin::Host
        } else if commands::is_command(prompt) {
            PromptOrigin::Command
        } else {
            PromptOrigin::User
        };
        HookEvent::Prompt { text: prompt.to_owned(), origin }
    }

    /// Decodes an event that only a typed command fires, with `command_name` and `command_args`.
    pub(super) fn decode_typed_command(&self) -> Option<HookEvent> {
        if self.get_text("command_name") != Some(DECIDE_COMMAND) || self.has_field("agent_id") {
            return None;
        }
        let arguments = self.get_text("command_args").unwrap_or_default().trim().to_owned();
        Some(HookEvent::Decision { arguments })
    }
}

/// Turns a prompt that is the decide command into a decision. The caller knows that the user typed it.
pub fn accept_typed_decision(event: HookEvent) -> HookEvent {
    if let HookEvent::Prompt { text, origin: PromptOrigin::Command } = &event
        && let Some(arguments) = commands::parse_decide_arguments(text)
    {
        return HookEvent::Decision { arguments: arguments.to_owned() };
    }
    event
}

/// The members that block a stop, or none.
pub(super) fn encode_block(response: &HookResponse) -> Map<String, Value> {
    let mut output = Map::new();
    if let Some(reason) = &response.block_reason {
        output.insert("decision".into(), "block".into());
        output.insert("reason".into(), reason.as_str().into());
    }
    output
}

/// One line of JSON, or nothing for an empty `object`.
pub(super) fn format_object_line(object: Map<String, Value>) -> String {
    if object.is_empty() { String::new() } else { format!("{}\n", Value::Object(object)) }
}

/// Codex ignores a response with a member that it does not know, so this adds none.
pub(super) fn encode_response(payload: &HookPayload, response: &HookResponse) -> String {
    let mut output = encode_block(response);
    if let Some(message) = &response.user_message {
        output.insert("systemMessage".into(), message.as_str().into());
    }
    // Context in the response to a stop would continue the turn.
    if let Some(agent_context) = &response.agent_context
        && payload.kind != HookKind::Stop
    {
        let event_name = payload.get_text("hook_event_name").unwrap_or(payload.kind.get_event_name());
        let specific_output = json!({"hookEventName": event_name, "additionalContext": agent_context});
        output.insert("hookSpecificOutput".into(), specific_output);
    }
    format_object_line(output)
}

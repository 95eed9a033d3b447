//! The conversation interface that every kind of provider implements.

use std::time::Duration;

use serde_json::Value;

use crate::usage::Usage;

/// A provider for the duration of one review. Threads share it, and with it what the server has refused.
pub trait ChatModel: Sync {
    /// Returns one complete, non-empty turn. Retries, rate limits and the output limit are handled
    /// here. `usage` grows with every attempt, even if the result is an error.
    fn send_request(
        &self,
        request: &ChatRequest,
        usage: &mut Usage,
        on_progress: &dyn Fn(StreamProgress),
    ) -> Result<AssistantTurn, ProviderError>;

    /// The size of the context. The first call may ask the server for it.
    fn context_tokens(&self) -> u32;

    /// The largest request, system prompt included, after reserving tokens for the reply.
    fn max_request_bytes(&self) -> usize;

    fn supports_tools(&self) -> bool;

    fn isolation(&self) -> Isolation;
}

#[derive(Clone, Copy)]
pub struct ChatRequest<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    /// The same in every request of a conversation: a change invalidates signatures and prompt caches.
    pub tools: &'a [ToolDefinition],
    pub tool_choice: ToolChoice,
    /// The schema of the reply. It is omitted where it would prevent tool calls.
    pub schema: Option<&'a Value>,
}

impl ChatRequest<'_> {
    pub fn can_call_tools(&self) -> bool {
        !self.tools.is_empty() && self.tool_choice == ToolChoice::Auto
    }

    /// The system prompt, user messages and tool results.
    pub(super) fn list_input_texts(&self) -> Vec<&str> {
        let mut texts = vec![self.system];
        for message in self.messages {
            match message {
                Message::User(text) => texts.push(text),
                Message::ToolResults(results) => texts.extend(results.iter().map(|result| &*result.content)),
                Message::Assistant(_) => {}
            }
        }
        texts
    }
}

#[derive(Debug, Clone)]
pub enum Message {
    User(String),
    Assistant(RawTurn),
    /// One result for each call of the preceding turn.
    ToolResults(Vec<ToolResult>),
}

/// An assistant turn as the provider sent it, with its reasoning and signatures.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RawTurn(pub(super) Vec<Value>);

#[derive(Debug, Clone)]
pub struct ToolDefinition {
    pub name: &'static str,
    pub description: String,
    /// A JSON schema of the arguments.
    pub parameters: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolChoice {
    Auto,
    None,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON text, which may be invalid.
    pub arguments: String,
}

#[derive(Debug, Clone)]
pub struct ToolResult {
    pub call_id: String,
    pub tool_name: String,
    pub content: String,
    pub is_error: bool,
}

#[derive(Debug, Clone)]
pub struct AssistantTurn {
    pub text: String,
    pub tool_calls: Vec<ToolCall>,
    pub stop_reason: StopReason,
    /// The model that replied, as the provider reported it.
    pub model: Option<String>,
    pub raw: RawTurn,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StopReason {
    EndTurn,
    ToolUse,
    /// The provider gave no reason, and the text shows no sign of truncation.
    Unreported,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ProviderError {
    /// The request and its reply do not fit the context. A smaller request may.
    #[error("{0}")]
    ContextOverflow(String),
    /// The server refused the tools. A new conversation without them may succeed.
    #[error("{0}")]
    ToolsUnsupported(String),
    /// The reply is empty or ended abnormally. The same request may succeed.
    #[error("{0}")]
    Unusable(String),
    /// The error is not retryable.
    #[error("{0}")]
    Unavailable(String),
}

impl ProviderError {
    pub(super) fn from_cause(cause: impl std::fmt::Display) -> Self {
        Self::Unavailable(format!("{cause:#}"))
    }

    pub(super) fn empty_reply() -> Self {
        Self::Unusable("the reply was empty".into())
    }
}

/// `bytes` is the amount received since the previous event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StreamProgress {
    Reasoning { bytes: usize },
    Writing { bytes: usize },
    RateLimited { delay: Duration },
}

/// What separates a reviewer from the real working tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Isolation {
    Remote,
    Bubblewrap,
    SandboxExec,
    SnapshotOnly,
}

impl Isolation {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

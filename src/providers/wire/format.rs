//! What the wire formats have in common.

use std::ops::AddAssign;

use serde_json::{Map, Value, json};

use crate::providers::model::{Message, RawTurn, ToolCall, ToolChoice, ToolDefinition};
use crate::usage::TokenCounts;

pub trait WireFormat: Sync {
    /// The endpoint's path below the base URL.
    fn endpoint_path(&self) -> &'static str;

    fn build_body(&self, request: &WireRequest) -> Value;

    fn create_parser(&self) -> Box<dyn StreamParser>;
}

pub trait StreamParser {
    /// Applies one event, or a whole unstreamed response. Returns the size of its new output.
    fn handle_event(&mut self, event: Value) -> Result<OutputSize, StreamError>;

    /// Applies the `[DONE]` event.
    fn handle_done(&mut self) {}

    fn is_finished(&self) -> bool;

    fn into_completion(self: Box<Self>) -> Completion;
}

/// A request, reduced to what the server is known to accept.
pub struct WireRequest<'a> {
    pub model: &'a str,
    /// `None` if the system prompt is part of the first message.
    pub system: Option<&'a str>,
    pub messages: &'a [Message],
    pub tools: &'a [ToolDefinition],
    pub tool_choice: ToolChoice,
    pub reply_format: ReplyFormat,
    pub temperature: Option<f64>,
    pub output_limit: u32,
    pub uses_max_completion_tokens: bool,
    pub context_tokens: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ReplyFormat {
    Text,
    JsonObject,
    JsonSchema(Value),
}

/// A response as far as it has arrived.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Completion {
    pub text: String,
    /// Only Chat Completions fills this in.
    pub reasoning: String,
    pub tool_calls: Vec<ToolCall>,
    pub raw: RawTurn,
    pub model: Option<String>,
    pub token_counts: TokenCounts,
    /// `None` if the stream stopped before its last event.
    pub finish_reason: Option<FinishReason>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FinishReason {
    Normal,
    /// The response is complete, but its stop reason is missing, `null` or empty.
    Unreported,
    OutputLimit,
    ContextLimit,
    /// A refusal, a content filter, or a reason that cct does not know.
    Abnormal(String),
}

pub(super) fn classify_stop_reason(reason: Option<&str>) -> FinishReason {
    match reason.unwrap_or_default().trim().to_lowercase().as_str() {
        "" | "null" => FinishReason::Unreported,
        "stop" | "end" | "end_turn" | "eos" | "eos_token" | "stop_sequence" | "complete" | "completed"
        | "tool_calls" | "tool_call" | "tool_use" | "function_call" => FinishReason::Normal,
        "length" | "max_tokens" | "max_output_tokens" => FinishReason::OutputLimit,
        "model_length" | "model_context_window_exceeded" => FinishReason::ContextLimit,
        other => FinishReason::Abnormal(other.to_owned()),
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct OutputSize {
    pub reasoning_bytes: usize,
    /// Text and tool arguments.
    pub text_bytes: usize,
}

impl OutputSize {
    pub fn total_bytes(self) -> usize {
        self.reasoning_bytes + self.text_bytes
    }
}

impl AddAssign for OutputSize {
    fn add_assign(&mut self, other: Self) {
        self.reasoning_bytes += other.reasoning_bytes;
        self.text_bytes += other.text_bytes;
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum StreamError {
    /// An error object in a response with status 200.
    Server(Value),
    /// Text that is not an event of this format.
    Malformed(String),
    TooLarge,
    /// The Chat Completions endpoint is Ollama's, which truncates long prompts without an error.
    OllamaDetected,
}

pub(super) fn is_error(error: &Value) -> bool {
    match error {
        Value::String(message) => !message.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        _ => false,
    }
}

/// The string in `value`, or an empty string.
pub(super) fn get_text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn get_non_empty_string(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// The elements of `value`, or none.
pub(super) fn get_elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Appends `text` to the string in `object[field]`, or replaces any other value.
pub(super) fn append_text(object: &mut Map<String, Value>, field: &str, text: &str) {
    match object.get_mut(field) {
        Some(Value::String(existing)) => existing.push_str(text),
        _ => {
            object.insert(field.into(), text.into());
        }
    }
}

/// The text of content that is a string or a list of typed blocks.
pub(super) fn join_text_blocks(content: &Value) -> String {
    let Value::Array(blocks) = content else { return get_text(content).to_owned() };
    blocks.iter().filter(|block| block["type"] == "text").map(|block| get_text(&block["text"])).collect()
}

/// `arguments` is JSON text in OpenAI's formats, and an object in the others.
pub(super) fn build_tool_call(id: &Value, name: &Value, arguments: &Value) -> ToolCall {
    let arguments = match arguments {
        Value::String(text) if !text.trim().is_empty() => text.clone(),
        Value::String(_) | Value::Null => "{}".into(),
        other => other.to_string(),
    };
    ToolCall { id: get_text(id).into(), name: get_text(name).into(), arguments }
}

/// Tool definitions for Chat Completions and Ollama.
pub(super) fn build_function_tools(tools: &[ToolDefinition]) -> Value {
    let build_tool = |tool: &ToolDefinition| {
        let function =
            json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
        json!({"type": "function", "function": function})
    };
    tools.iter().map(build_tool).collect()
}

/// Reads `usage` in the shape of Chat Completions or of the Responses API.
pub(super) fn parse_openai_usage(usage: &Value) -> TokenCounts {
    let get_usage_field =
        |chat_field: &str, responses_field: &str| usage.get(chat_field).or(usage.get(responses_field));
    let input = get_usage_field("prompt_tokens", "input_tokens").and_then(Value::as_u64);
    let output = get_usage_field("completion_tokens", "output_tokens").and_then(Value::as_u64);
    // xAI and Gemini count reasoning only in the total.
    let non_input_tokens =
        usage["total_tokens"].as_u64().zip(input).map(|(total, input)| total.saturating_sub(input));
    let input_token_details =
        get_usage_field("prompt_tokens_details", "input_tokens_details").unwrap_or(&Value::Null);
    let mut cost_usd = usage["cost"].as_f64();
    // With the user's own upstream key, OpenRouter's `cost` is only its fee. Otherwise it includes this.
    if let Some(upstream_cost) = usage["cost_details"]["upstream_inference_cost"].as_f64()
        && (usage["is_byok"] == true || cost_usd.is_none_or(|cost| cost <= 0.0) && usage["is_byok"] != false)
    {
        cost_usd = Some(cost_usd.unwrap_or(0.0) + upstream_cost);
    }
    TokenCounts {
        input,
        output: output.max(non_input_tokens),
        cache_read: input_token_details["cached_tokens"]
            .as_u64()
            .or(usage["prompt_cache_hit_tokens"].as_u64())
            .unwrap_or(0),
        cache_write: input_token_details["cache_write_tokens"].as_u64().unwrap_or(0),
        cost_usd,
    }
}

/// Merges `fields` into the object `target`, recursively where both sides are objects.
pub fn merge_fields(target: &mut Value, fields: &Map<String, Value>) {
    for (key, value) in fields {
        match value {
            Value::Object(nested) if target[key].is_object() => merge_fields(&mut target[key], nested),
            _ => target[key] = value.clone(),
        }
    }
}

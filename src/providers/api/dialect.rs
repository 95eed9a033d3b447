//! The variant of a wire format that one server accepts, as learned from its rejections.
//!
//! Every adaptation permanently disables a feature, so a sequence of them terminates.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::error::Rejection;
use crate::config::{Protocol, Provider, Reasoning, StructuredOutput};
use crate::providers::model::{ChatRequest, Message, ToolChoice};
use crate::providers::wire::{ReplyFormat, WireRequest, get_wire_format, merge_fields};
use crate::text;

/// A number below this in a server's message is not interpreted as its output limit.
const MIN_OUTPUT_LIMIT: u32 = 256;
/// The request fields that a review does not depend on.
const OPTIONAL_FIELDS: [&str; 13] = [
    "stream_options",
    "prompt_cache_options",
    "prompt_cache_key",
    "cache_control",
    "session_id",
    "include",
    "temperature",
    "chat_template_kwargs",
    "thinking",
    "think",
    "reasoning_effort",
    "reasoning",
    "stream",
];
const LIMIT_FIELDS: [&str; 4] =
    ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens"];
const RANGE_MARKERS: [&str; 8] =
    ["too large", "at most", "less than", "range", "maximum", "exceed", "between", "greater than"];
const TOOL_MARKERS: [&str; 3] = ["tool", "function call", "--jinja"];
const SCHEMA_MARKERS: [&str; 10] = [
    "response_format",
    "json_schema",
    "json_object",
    "json mode",
    "mime type",
    "grammar",
    "output_config",
    "output format",
    "text.format",
    "requested parameters",
];
const SYSTEM_ROLE_MARKERS: [&str; 8] = [
    "system role",
    "system message",
    "system prompt",
    "'system'",
    "\\\"system\\\"",
    "role: system",
    "developer instruction",
    "roles must alternate",
];

#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "independent capabilities of a server")]
pub(super) struct Dialect {
    pub protocol: Protocol,
    pub accepts_tools: bool,
    pub max_output_limit: u32,
    structured_output: StructuredOutput,
    accepts_schema_with_tools: bool,
    /// Whether `tools` may stay in a request that forbids calls.
    accepts_disabled_tools: bool,
    accepts_system_role: bool,
    has_swapped_limit_field: bool,
    omitted_fields: Vec<&'static str>,
}

/// The sizes of one attempt, in tokens.
#[derive(Clone, Copy)]
pub(super) struct TokenLimits {
    pub context: u32,
    pub output: u32,
}

impl Dialect {
    pub(super) fn new(provider: &Provider, protocol: Protocol) -> Self {
        let configured_limit = provider.entry.max_tokens.map_or(0, u32::from);
        Self {
            protocol,
            accepts_tools: true,
            max_output_limit: provider.preset.model_max_tokens.unwrap_or(u32::MAX).max(configured_limit),
            structured_output: provider.preset.structured_output,
            accepts_schema_with_tools: provider.preset.accepts_schema_with_tools,
            accepts_disabled_tools: true,
            accepts_system_role: true,
            has_swapped_limit_field: false,
            omitted_fields: Vec::new(),
        }
    }

    fn sends_tools(&self, request: &ChatRequest) -> bool {
        request.can_call_tools() || (!request.tools.is_empty() && self.accepts_disabled_tools)
    }

    pub(super) fn select_structured_output(&self, request: &ChatRequest) -> StructuredOutput {
        if request.schema.is_none() || (request.can_call_tools() && !self.accepts_schema_with_tools) {
            return StructuredOutput::None;
        }
        self.structured_output
    }

    pub(super) fn build_body(
        &self,
        provider: &Provider,
        request: &ChatRequest,
        limits: TokenLimits,
    ) -> Value {
        let mut messages = Cow::Borrowed(request.messages);
        if !self.accepts_system_role
            && let Some(Message::User(text)) = messages.to_mut().first_mut()
        {
            *text = format!("{}\n{text}", request.system);
        }
        let mut body = get_wire_format(self.protocol).build_body(&WireRequest {
            model: provider.model(),
            system: self.accepts_system_role.then_some(request.system),
            messages: &messages,
            tools: if self.sends_tools(request) { request.tools } else { &[] },
            tool_choice: request.tool_choice,
            reply_format: self.select_reply_format(provider, request),
            temperature: provider.entry.temperature,
            output_limit: limits.output,
            uses_max_completion_tokens: provider.preset.uses_max_completion_tokens
                != self.has_swapped_limit_field,
            context_tokens: limits.context,
        });
        self.add_provider_fields(&mut body, provider, request);
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|field, _| !self.omitted_fields.contains(&field.as_str()));
        }
        if let Some(fields) = &provider.entry.body {
            merge_fields(&mut body, fields);
        }
        if let Some(fields) = body.as_object_mut() {
            if fields.get("stream") != Some(&Value::Bool(true)) {
                fields.shift_remove("stream_options");
            }
            // The Responses API nests this field of Chat Completions.
            if self.protocol == Protocol::Responses
                && let Some(effort) = fields.shift_remove("reasoning_effort")
                && !self.omitted_fields.contains(&"reasoning")
            {
                fields.entry("reasoning").or_insert_with(|| json!({"effort": effort}));
            }
        }
        body
    }

    fn select_reply_format(&self, provider: &Provider, request: &ChatRequest) -> ReplyFormat {
        match (self.select_structured_output(request), request.schema) {
            (StructuredOutput::Schema, Some(schema)) => {
                let mut schema = schema.clone();
                if provider.preset.accepts_schema_limits || self.protocol == Protocol::Ollama {
                    add_length_limits(&mut schema);
                }
                ReplyFormat::JsonSchema(schema)
            }
            (StructuredOutput::Object, _) => ReplyFormat::JsonObject,
            _ => ReplyFormat::Text,
        }
    }

    fn add_provider_fields(&self, body: &mut Value, provider: &Provider, request: &ChatRequest) {
        let preset = &provider.preset;
        merge_fields(body, &preset.body);
        if request.tools.is_empty() {
            merge_fields(body, &preset.single_request_body);
        } else {
            merge_fields(body, &preset.tool_loop_body);
            if let Some(field) = &preset.cache_key_field {
                body[field] = compute_conversation_key(request).into();
            }
        }
        let disables_thinking = provider.entry.disable_thinking == Some(true);
        if disables_thinking && self.protocol == Protocol::ChatCompletions {
            // The predecessor sends both fields. If a server rejects one, only the other is sent.
            body["chat_template_kwargs"] = json!({"enable_thinking": false});
            body["thinking"] = json!({"type": "disabled"});
        }
        if disables_thinking || provider.entry.reasoning == Some(Reasoning::Low) {
            merge_fields(body, &preset.low_reasoning_body);
        }
    }

    /// Returns a dialect that avoids what `rejection` names in `body`, if there is one.
    pub(super) fn adapt_to_rejection(
        &self,
        rejection: &Rejection,
        request: &ChatRequest,
        body: &Value,
        output_limit: u32,
    ) -> Option<Self> {
        let mut next_dialect = self.clone();
        let is_chat = self.protocol == Protocol::ChatCompletions;
        let is_tool_use_rejected = self.sends_tools(request) && rejection.contains_any(&TOOL_MARKERS);
        let is_schema_rejected = self.select_structured_output(request) != StructuredOutput::None
            && rejection.contains_any(&SCHEMA_MARKERS);
        if is_chat && request.messages.len() == 1 && rejection.contains_any(&["v1/responses"]) {
            next_dialect.protocol = Protocol::Responses;
        } else if rejection.contains_any(&LIMIT_FIELDS) && rejection.contains_any(&RANGE_MARKERS) {
            let reported_max_tokens =
                rejection.list_numbers().filter(|number| (1024..output_limit).contains(number)).max();
            next_dialect.max_output_limit = Some(reported_max_tokens.unwrap_or(output_limit / 2))
                .filter(|limit| *limit >= MIN_OUTPUT_LIMIT)?;
        } else if is_chat
            && !self.has_swapped_limit_field
            && rejection.has_field_name("max_completion_tokens")
        {
            next_dialect.has_swapped_limit_field = true;
        } else if is_tool_use_rejected && request.tool_choice == ToolChoice::None {
            next_dialect.accepts_disabled_tools = false;
        } else if is_tool_use_rejected && is_schema_rejected {
            next_dialect.accepts_schema_with_tools = false;
        } else if is_schema_rejected {
            next_dialect.structured_output = match self.structured_output {
                StructuredOutput::Schema if self.protocol != Protocol::Anthropic => StructuredOutput::Object,
                _ => StructuredOutput::None,
            };
        } else if self.accepts_system_role && rejection.contains_any(&SYSTEM_ROLE_MARKERS) {
            next_dialect.accepts_system_role = false;
        } else {
            next_dialect.omitted_fields.push(self.find_rejected_field(rejection, body)?);
        }
        Some(next_dialect)
    }

    fn find_rejected_field(&self, rejection: &Rejection, body: &Value) -> Option<&'static str> {
        OPTIONAL_FIELDS.into_iter().find(|field| {
            let is_field_mentioned = match *field {
                "chat_template_kwargs" => rejection.contains_any(&[field, "enable_thinking"]),
                "stream" => rejection.has_field_name(field) || rejection.has_field_name("streaming"),
                "stream_options" => rejection.contains_any(&[field, "include_usage"]),
                _ => rejection.has_field_name(field),
            };
            is_field_mentioned && body.get(field).is_some() && !self.omitted_fields.contains(field)
        })
    }
}

/// Whether a rejection that no adaptation avoids is due to the tools. After a tool call any rejection
/// is, because the server accepted everything else in the first turn.
pub(super) fn is_tool_rejection(rejection: &Rejection, request: &ChatRequest) -> bool {
    let has_tool_results = request.messages.iter().any(|message| matches!(message, Message::ToolResults(_)));
    let has_tool_marker =
        rejection.contains_any(&TOOL_MARKERS) || rejection.contains_any(&["requested parameters"]);
    has_tool_results || (has_tool_marker && !request.tools.is_empty())
}

/// The same for every turn of one conversation.
fn compute_conversation_key(request: &ChatRequest) -> String {
    let mut hasher = text::Hasher::default();
    for text in request.list_input_texts().into_iter().take(2) {
        hasher.update(text);
    }
    hasher.finish()
}

/// Limits each string and array, so that a small model cannot repeat itself up to the output limit.
fn add_length_limits(schema: &mut Value) {
    let Value::Object(fields) = schema else { return };
    for value in fields.values_mut() {
        add_length_limits(value);
    }
    let limit = match fields.get("type").and_then(Value::as_str) {
        Some("string") if !fields.contains_key("enum") => ("maxLength".into(), 400.into()),
        Some("array") => ("maxItems".into(), 10.into()),
        _ => return,
    };
    fields.extend([limit]);
}

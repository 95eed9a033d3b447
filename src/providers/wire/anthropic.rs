//! Anthropic's Messages API.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::format::{
    Completion, OutputSize, ReplyFormat, StreamError, StreamParser, WireFormat, WireRequest, append_text,
    build_tool_call, classify_stop_reason, get_elements, get_non_empty_string, get_text, join_text_blocks,
};
use crate::providers::model::{Message, RawTurn, ToolChoice, ToolDefinition, ToolResult};
use crate::usage::TokenCounts;

pub(super) struct Anthropic;

impl WireFormat for Anthropic {
    fn endpoint_path(&self) -> &'static str {
        "v1/messages"
    }

    fn build_body(&self, request: &WireRequest) -> Value {
        let cache_control = json!({"type": "ephemeral"});
        let mut body = json!({"model": request.model, "max_tokens": request.output_limit, "stream": true});
        if let Some(system) = request.system {
            // Every bundle and round starts with the same system prompt.
            body["system"] = json!([{"type": "text", "text": system, "cache_control": cache_control}]);
        }
        body["messages"] = build_messages(request.messages).into();
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(build_tool).collect();
            match request.tool_choice {
                // A cache write costs more than uncached input, so it is used only if another turn can follow.
                ToolChoice::Auto => body["cache_control"] = cache_control,
                ToolChoice::None => body["tool_choice"] = json!({"type": "none"}),
            }
        }
        if let ReplyFormat::JsonSchema(schema) = &request.reply_format {
            body["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
        }
        if let Some(temperature) = request.temperature {
            body["temperature"] = temperature.into();
        }
        body
    }

    fn create_parser(&self) -> Box<dyn StreamParser> {
        Box::<AnthropicParser>::default()
    }
}

fn build_tool(tool: &ToolDefinition) -> Value {
    json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
}

fn build_messages(messages: &[Message]) -> Vec<Value> {
    let mut wire_messages = Vec::new();
    for message in messages {
        match message {
            Message::User(text) => wire_messages.push(json!({"role": "user", "content": text})),
            Message::Assistant(raw) => wire_messages.extend_from_slice(&raw.0),
            Message::ToolResults(results) => {
                let blocks: Value = results.iter().map(build_result_block).collect();
                wire_messages.push(json!({"role": "user", "content": blocks}));
            }
        }
    }
    wire_messages
}

fn build_result_block(result: &ToolResult) -> Value {
    json!({
        "type": "tool_result",
        "tool_use_id": result.call_id,
        "content": result.content,
        "is_error": result.is_error,
    })
}

/// Anthropic's `input_tokens` excludes cache reads and writes.
pub fn parse_usage(usage: &Value) -> TokenCounts {
    let cache_read = usage["cache_read_input_tokens"].as_u64().unwrap_or(0);
    let cache_write = usage["cache_creation_input_tokens"].as_u64().unwrap_or(0);
    let uncached_tokens = usage["input_tokens"].as_u64();
    TokenCounts {
        input: uncached_tokens.map(|tokens| tokens.saturating_add(cache_read).saturating_add(cache_write)),
        output: usage["output_tokens"].as_u64(),
        cache_read,
        cache_write,
        cost_usd: usage["cost"].as_f64(),
    }
}

#[derive(Default)]
struct PartialBlock {
    fields: Map<String, Value>,
    /// The fragments of a tool call's `input`.
    input_json: String,
}

#[derive(Default)]
struct AnthropicParser {
    blocks: BTreeMap<u64, PartialBlock>,
    model: Option<String>,
    usage: Map<String, Value>,
    stop_reason: Option<String>,
    is_finished: bool,
}

impl StreamParser for AnthropicParser {
    fn handle_event(&mut self, event: Value) -> Result<OutputSize, StreamError> {
        let index = event["index"].as_u64().unwrap_or(0);
        match event["type"].as_str() {
            Some("message_start") => self.apply_message(&event["message"]),
            Some("content_block_start") => self.start_block(index, &event["content_block"]),
            Some("content_block_delta") => return self.apply_block_delta(index, &event["delta"]),
            Some("message_delta") => {
                self.apply_message(&event["delta"]);
                self.apply_usage(&event["usage"]);
            }
            Some("message_stop") => self.is_finished = true,
            Some("message") | None if event["content"].is_array() => {
                self.apply_message(&event);
                self.is_finished = true;
            }
            _ => {}
        }
        Ok(OutputSize::default())
    }

    fn is_finished(&self) -> bool {
        self.is_finished
    }

    fn into_completion(self: Box<Self>) -> Completion {
        let mut blocks = Vec::new();
        let mut tool_calls = Vec::new();
        for partial in self.blocks.into_values() {
            let mut block = Value::Object(partial.fields);
            if block["type"] == "tool_use" {
                let mut call = build_tool_call(&block["id"], &block["name"], &block["input"]);
                if !partial.input_json.is_empty() {
                    // The API accepts only an object, even where the model wrote invalid JSON.
                    block["input"] = serde_json::from_str(&partial.input_json).unwrap_or_else(|_| json!({}));
                    call.arguments = partial.input_json;
                }
                tool_calls.push(call);
            }
            blocks.push(block);
        }
        let content = Value::from(blocks);
        Completion {
            text: join_text_blocks(&content),
            reasoning: String::new(),
            tool_calls,
            raw: RawTurn(vec![json!({"role": "assistant", "content": content})]),
            model: self.model,
            token_counts: parse_usage(&self.usage.into()),
            finish_reason: self.is_finished.then(|| classify_stop_reason(self.stop_reason.as_deref())),
        }
    }
}

impl AnthropicParser {
    /// Applies the fields that a whole or partial message has.
    fn apply_message(&mut self, message: &Value) {
        if let Some(model) = get_non_empty_string(&message["model"]) {
            self.model = Some(model.to_owned());
        }
        if let Some(reason) = get_non_empty_string(&message["stop_reason"]) {
            self.stop_reason = Some(reason.to_owned());
        }
        for (index, block) in (0..).zip(get_elements(&message["content"])) {
            self.start_block(index, block);
        }
        self.apply_usage(&message["usage"]);
    }

    /// Counts are cumulative, and an event has `null` for those that it does not update.
    fn apply_usage(&mut self, usage: &Value) {
        let Some(counts) = usage.as_object() else { return };
        for (field, count) in counts.iter().filter(|(_, count)| count.is_number()) {
            self.usage.insert(field.clone(), count.clone());
        }
    }

    fn start_block(&mut self, index: u64, block: &Value) {
        let fields = block.as_object().cloned().unwrap_or_default();
        self.blocks.insert(index, PartialBlock { fields, input_json: String::new() });
    }

    fn apply_block_delta(&mut self, index: u64, delta: &Value) -> Result<OutputSize, StreamError> {
        let block = self.blocks.get_mut(&index).ok_or_else(|| StreamError::Malformed(delta.to_string()))?;
        let mut output_size = OutputSize::default();
        match get_text(&delta["type"]) {
            "text_delta" => {
                let text = get_text(&delta["text"]);
                append_text(&mut block.fields, "text", text);
                output_size.text_bytes = text.len();
            }
            "input_json_delta" => {
                let text = get_text(&delta["partial_json"]);
                block.input_json.push_str(text);
                output_size.text_bytes = text.len();
            }
            delta_type @ ("thinking_delta" | "signature_delta") => {
                let field = delta_type.trim_suffix("_delta");
                let text = get_text(&delta[field]);
                append_text(&mut block.fields, field, text);
                output_size.reasoning_bytes = text.len();
            }
            _ => {}
        }
        Ok(output_size)
    }
}

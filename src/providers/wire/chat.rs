//! OpenAI's Chat Completions, which most services implement.

use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::format::{
    Completion, FinishReason, OutputSize, ReplyFormat, StreamError, StreamParser, WireFormat, WireRequest,
    append_text, build_function_tools, build_tool_call, classify_stop_reason, get_elements,
    get_non_empty_string, get_text, is_error, join_text_blocks, parse_openai_usage,
};
use crate::providers::model::{Message, RawTurn, ToolChoice};
use crate::usage::TokenCounts;

/// The string fields that arrive in fragments. A delta replaces any other string.
const INCREMENTAL_FIELDS: [&str; 8] =
    ["content", "reasoning_content", "reasoning", "refusal", "arguments", "text", "thinking", "summary"];

pub(super) struct ChatCompletions;

impl WireFormat for ChatCompletions {
    fn endpoint_path(&self) -> &'static str {
        "chat/completions"
    }

    fn build_body(&self, request: &WireRequest) -> Value {
        let limit_field =
            if request.uses_max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
        let mut body = json!({
            "model": request.model,
            limit_field: request.output_limit,
            "stream": true,
            "stream_options": {"include_usage": true},
        });
        body["messages"] = build_messages(request).into();
        if !request.tools.is_empty() {
            body["tools"] = build_function_tools(request.tools);
            if request.tool_choice == ToolChoice::None {
                body["tool_choice"] = "none".into();
            }
        }
        match &request.reply_format {
            ReplyFormat::JsonSchema(schema) => {
                let json_schema = json!({"name": "review", "strict": true, "schema": schema});
                body["response_format"] = json!({"type": "json_schema", "json_schema": json_schema});
            }
            ReplyFormat::JsonObject => body["response_format"] = json!({"type": "json_object"}),
            ReplyFormat::Text => {}
        }
        if let Some(temperature) = request.temperature {
            body["temperature"] = temperature.into();
        }
        body
    }

    fn create_parser(&self) -> Box<dyn StreamParser> {
        Box::<ChatParser>::default()
    }
}

pub(super) fn build_messages(request: &WireRequest) -> Vec<Value> {
    let mut messages = Vec::new();
    if let Some(system) = request.system {
        messages.push(json!({"role": "system", "content": system}));
    }
    for message in request.messages {
        match message {
            Message::User(text) => messages.push(json!({"role": "user", "content": text})),
            Message::Assistant(raw) => messages.extend_from_slice(&raw.0),
            Message::ToolResults(results) => {
                for result in results {
                    messages.push(
                        json!({"role": "tool", "tool_call_id": result.call_id, "content": result.content}),
                    );
                }
            }
        }
    }
    messages
}

struct PartialToolCall {
    stream_index: Option<u64>,
    fields: Map<String, Value>,
}

impl PartialToolCall {
    /// Gemini gives parallel calls one index or none, and sometimes no id.
    fn is_continued_by(&self, delta: &Value) -> bool {
        if let Some(delta_id) = get_non_empty_string(&delta["id"])
            && let Some(id) = self.fields.get("id").and_then(get_non_empty_string)
        {
            return delta_id == id;
        }
        if get_non_empty_string(&delta["function"]["name"]).is_none() {
            return true;
        }
        let arguments = self.fields.get("function").map_or("", |function| get_text(&function["arguments"]));
        serde_json::from_str::<IgnoredAny>(arguments).is_err()
    }
}

#[derive(Default)]
struct ChatParser {
    message: Map<String, Value>,
    tool_calls: Vec<PartialToolCall>,
    model: Option<String>,
    token_counts: TokenCounts,
    finish_reason: Option<String>,
    is_finished: bool,
}

impl StreamParser for ChatParser {
    fn handle_event(&mut self, event: Value) -> Result<OutputSize, StreamError> {
        if event["system_fingerprint"] == "fp_ollama" {
            return Err(StreamError::OllamaDetected);
        }
        if let Some(model) = get_non_empty_string(&event["model"]) {
            self.model = Some(model.to_owned());
        }
        if let Some(usage) =
            [&event["usage"], &event["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object())
        {
            self.token_counts = parse_openai_usage(usage);
        }
        let choice = &event["choices"][0];
        if is_error(&choice["error"]) {
            return Err(StreamError::Server(choice.clone()));
        }
        // A later chunk cannot turn a truncated reply into a complete one.
        if let Some(reason) = get_non_empty_string(&choice["finish_reason"])
            && matches!(
                classify_stop_reason(self.finish_reason.as_deref()),
                FinishReason::Normal | FinishReason::Unreported
            )
        {
            self.finish_reason = Some(reason.to_owned());
        }
        if let Some(delta) = choice["delta"].as_object() {
            Ok(self.apply_delta(delta))
        } else if let Some(message) = choice["message"].as_object() {
            self.message.clear();
            self.tool_calls.clear();
            self.is_finished = true;
            Ok(self.apply_delta(message))
        } else {
            Ok(OutputSize::default())
        }
    }

    fn handle_done(&mut self) {
        self.is_finished = true;
    }

    fn is_finished(&self) -> bool {
        self.is_finished
    }

    fn into_completion(self: Box<Self>) -> Completion {
        let mut message = Value::Object(self.message);
        message["role"] = "assistant".into();
        let mut raw_calls = Vec::new();
        let mut tool_calls = Vec::new();
        for (index, partial) in self.tool_calls.into_iter().enumerate() {
            let mut call = Value::Object(partial.fields);
            // A result must name its call.
            if get_non_empty_string(&call["id"]).is_none() {
                call["id"] = format!("call_{index}").into();
            }
            call["type"] = "function".into();
            tool_calls.push(build_tool_call(
                &call["id"],
                &call["function"]["name"],
                &call["function"]["arguments"],
            ));
            raw_calls.push(call);
        }
        if !raw_calls.is_empty() {
            message["tool_calls"] = raw_calls.into();
        }
        let finish_reason = match classify_stop_reason(self.finish_reason.as_deref()) {
            // Some gateways omit `[DONE]`, so a finish reason also ends a stream.
            FinishReason::Unreported if !self.is_finished => None,
            _ if get_non_empty_string(&message["refusal"]).is_some() => {
                Some(FinishReason::Abnormal("refusal".into()))
            }
            finish_reason => Some(finish_reason),
        };
        Completion {
            text: join_text_blocks(&message["content"]),
            reasoning: get_text(&message["reasoning_content"]).to_owned(),
            tool_calls,
            raw: RawTurn(vec![message]),
            model: self.model,
            token_counts: self.token_counts,
            finish_reason,
        }
    }
}

impl ChatParser {
    fn apply_delta(&mut self, delta: &Map<String, Value>) -> OutputSize {
        let mut output_size = OutputSize::default();
        for (field, value) in delta {
            match field.as_str() {
                "tool_calls" => {
                    for call_delta in get_elements(value) {
                        output_size.text_bytes += count_string_bytes(&call_delta["function"]);
                        self.apply_tool_call_delta(call_delta);
                    }
                    continue;
                }
                "content" => output_size.text_bytes += count_string_bytes(value),
                // OpenRouter sends the same reasoning in two fields.
                "reasoning_content" | "reasoning" | "reasoning_details" => {
                    output_size.reasoning_bytes = output_size.reasoning_bytes.max(count_string_bytes(value));
                }
                _ => {}
            }
            merge_delta(&mut self.message, field, value);
        }
        output_size
    }

    fn apply_tool_call_delta(&mut self, delta: &Value) {
        let Some(fields) = delta.as_object() else { return };
        let stream_index = delta["index"].as_u64();
        let latest_index = self.tool_calls.iter().rposition(|call| call.stream_index == stream_index);
        let index = latest_index
            .filter(|index| self.tool_calls[*index].is_continued_by(delta))
            .unwrap_or_else(|| {
                self.tool_calls.push(PartialToolCall { stream_index, fields: Map::new() });
                self.tool_calls.len() - 1
            });
        for (field, value) in fields.iter().filter(|(field, _)| *field != "index") {
            merge_delta(&mut self.tool_calls[index].fields, field, value);
        }
    }
}

/// Merges one field of a delta into `target`. Unknown fields, such as signatures, are kept.
fn merge_delta(target: &mut Map<String, Value>, field: &str, delta: &Value) {
    let build_text_block = |text: &str| json!({"type": "text", "text": text});
    match (target.get_mut(field), delta) {
        (_, Value::Null) => {}
        (Some(_), Value::String(text)) if text.is_empty() => {}
        (Some(Value::Object(object)), Value::Object(fields)) => {
            for (field, value) in fields {
                merge_delta(object, field, value);
            }
        }
        (Some(Value::Array(blocks)), Value::Array(new_blocks)) => {
            for block in new_blocks {
                append_block(blocks, block);
            }
        }
        // Mistral's `content` alternates between a string and a list of blocks.
        (Some(Value::Array(blocks)), Value::String(text)) => append_block(blocks, &build_text_block(text)),
        (Some(existing), Value::Array(_)) if get_non_empty_string(existing).is_some() => {
            *existing = json!([build_text_block(get_text(existing))]);
            merge_delta(target, field, delta);
        }
        (_, Value::String(text)) if INCREMENTAL_FIELDS.contains(&field) => append_text(target, field, text),
        _ => {
            target.insert(field.into(), delta.clone());
        }
    }
}

/// Joins consecutive fragments of one text or reasoning block. Encrypted blocks arrive whole.
fn append_block(blocks: &mut Vec<Value>, block: &Value) {
    let is_incremental =
        matches!(get_text(&block["type"]), "text" | "thinking" | "reasoning.text" | "reasoning.summary");
    if is_incremental
        && let Some(Value::Object(last)) = blocks.last_mut()
        && let Some(fields) = block.as_object()
        && ["type", "index"].iter().all(|field| last.get(*field) == fields.get(*field))
    {
        for (field, value) in fields {
            merge_delta(last, field, value);
        }
    } else {
        blocks.push(block.clone());
    }
}

/// The length of the strings in `value`, without the labels that each fragment repeats.
fn count_string_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(elements) => elements.iter().map(count_string_bytes).sum(),
        Value::Object(fields) => {
            let payloads =
                fields.iter().filter(|(field, _)| !matches!(field.as_str(), "type" | "format" | "id"));
            payloads.map(|(_, value)| count_string_bytes(value)).sum()
        }
        _ => 0,
    }
}

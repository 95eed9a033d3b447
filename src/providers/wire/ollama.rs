//! Ollama's native API, the only one on which prompt truncation can be disabled.

use serde_json::{Map, Value, json};

use super::chat;
use super::format::{
    Completion, OutputSize, ReplyFormat, StreamError, StreamParser, WireFormat, WireRequest, append_text,
    build_function_tools, build_tool_call, classify_stop_reason, get_elements, get_non_empty_string,
    get_text,
};
use crate::providers::model::{Message, RawTurn, ToolChoice};
use crate::usage::TokenCounts;

pub(super) struct Ollama;

impl WireFormat for Ollama {
    fn endpoint_path(&self) -> &'static str {
        "api/chat"
    }

    fn build_body(&self, request: &WireRequest) -> Value {
        let mut body = json!({
            "model": request.model,
            "stream": true,
            "truncate": false,
            "shift": false,
            "options": {"num_ctx": request.context_tokens, "num_predict": request.output_limit},
        });
        body["messages"] = build_messages(request).into();
        // There is no `tool_choice`.
        if !request.tools.is_empty() && request.tool_choice == ToolChoice::Auto {
            body["tools"] = build_function_tools(request.tools);
        }
        match &request.reply_format {
            ReplyFormat::JsonSchema(schema) => body["format"] = schema.clone(),
            ReplyFormat::JsonObject => body["format"] = "json".into(),
            ReplyFormat::Text => {}
        }
        if let Some(temperature) = request.temperature {
            body["options"]["temperature"] = temperature.into();
        }
        body
    }

    fn create_parser(&self) -> Box<dyn StreamParser> {
        Box::<OllamaParser>::default()
    }
}

/// The messages of Chat Completions, in which each result also names its tool: a call may have no id.
fn build_messages(request: &WireRequest) -> Vec<Value> {
    let mut messages = chat::build_messages(request);
    let tool_results = request.messages.iter().flat_map(|message| match message {
        Message::ToolResults(tool_results) => tool_results.as_slice(),
        _ => &[],
    });
    for (message, result) in messages.iter_mut().filter(|message| message["role"] == "tool").zip(tool_results)
    {
        message["tool_name"] = result.tool_name.as_str().into();
    }
    messages
}

#[derive(Default)]
struct OllamaParser {
    message: Map<String, Value>,
    tool_calls: Vec<Value>,
    /// The chunk that ended the stream.
    last_chunk: Option<Value>,
}

impl StreamParser for OllamaParser {
    fn handle_event(&mut self, event: Value) -> Result<OutputSize, StreamError> {
        let content = get_text(&event["message"]["content"]);
        let thinking = get_text(&event["message"]["thinking"]);
        let mut output_size = OutputSize { reasoning_bytes: thinking.len(), text_bytes: content.len() };
        append_text(&mut self.message, "content", content);
        if !thinking.is_empty() {
            append_text(&mut self.message, "thinking", thinking);
        }
        for call in get_elements(&event["message"]["tool_calls"]) {
            output_size.text_bytes += call.to_string().len();
            self.tool_calls.push(call.clone());
        }
        if event["done"] == true || get_non_empty_string(&event["done_reason"]).is_some() {
            self.last_chunk = Some(event);
        }
        Ok(output_size)
    }

    fn is_finished(&self) -> bool {
        self.last_chunk.is_some()
    }

    fn into_completion(self: Box<Self>) -> Completion {
        let finish_reason =
            self.last_chunk.as_ref().map(|chunk| classify_stop_reason(chunk["done_reason"].as_str()));
        let last_chunk = self.last_chunk.unwrap_or_default();
        let mut tool_calls = Vec::new();
        for call in &self.tool_calls {
            tool_calls.push(build_tool_call(
                &call["id"],
                &call["function"]["name"],
                &call["function"]["arguments"],
            ));
        }
        let mut message = Value::Object(self.message);
        message["role"] = "assistant".into();
        if !self.tool_calls.is_empty() {
            message["tool_calls"] = self.tool_calls.into();
        }
        Completion {
            text: get_text(&message["content"]).to_owned(),
            reasoning: String::new(),
            tool_calls,
            raw: RawTurn(vec![message]),
            model: get_non_empty_string(&last_chunk["model"]).map(str::to_owned),
            token_counts: TokenCounts {
                input: last_chunk["prompt_eval_count"].as_u64(),
                output: last_chunk["eval_count"].as_u64(),
                ..TokenCounts::default()
            },
            finish_reason,
        }
    }
}

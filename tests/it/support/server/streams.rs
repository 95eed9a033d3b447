//! One assistant turn as a stream in each wire format.
//!
//! `tests/lab/providers/sdk.test.ts` reads snapshots of these streams with the official SDKs.

use serde_json::{Value, json};

use super::{Request, WireFormat};

const REASONING_TEXT: &str = "Reading the change.";
const REASONING_SIGNATURE: &str = "mock-signature";

#[derive(Clone)]
pub struct ScriptedToolCall {
    name: String,
    arguments: Value,
}

/// In the two OpenAI formats, `arguments` that are a string are sent as they are, valid JSON or not.
pub fn build_tool_call(name: &str, arguments: Value) -> ScriptedToolCall {
    ScriptedToolCall { name: name.into(), arguments }
}

impl ScriptedToolCall {
    fn format_arguments(&self) -> String {
        self.arguments.as_str().map_or_else(|| self.arguments.to_string(), str::to_owned)
    }
}

#[derive(Clone)]
pub struct MockTurn {
    pub format: WireFormat,
    pub model: String,
    pub request_index: usize,
    pub text: String,
    pub tool_calls: Vec<ScriptedToolCall>,
    pub is_truncated: bool,
}

impl MockTurn {
    pub fn new(request: &Request) -> Self {
        Self {
            format: request.wire_format(),
            model: request.body["model"].as_str().unwrap_or_default().into(),
            request_index: request.index,
            text: String::new(),
            tool_calls: Vec::new(),
            is_truncated: false,
        }
    }

    pub fn format_stream(&self) -> String {
        let format_event =
            |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
        match self.format {
            WireFormat::Chat => {
                let chunks = self.build_chat_chunks();
                chunks.iter().map(|chunk| format!("data: {chunk}\n\n")).collect::<String>()
                    + "data: [DONE]\n\n"
            }
            WireFormat::Responses => self.build_responses_events().iter().map(format_event).collect(),
            WireFormat::Anthropic => self.build_anthropic_events().iter().map(format_event).collect(),
            WireFormat::Ollama => {
                self.build_ollama_chunks().iter().map(|chunk| format!("{chunk}\n")).collect()
            }
        }
    }

    /// If `request` continues this turn, it must contain the turn unchanged and a result for each call.
    pub(super) fn validate_transcript(&self, request: &Request) -> Result<(), String> {
        let call_ids: Vec<String> = self.list_calls().map(|(id, _)| id).collect();
        let transcript = json!(request.list_messages()).to_string();
        if !call_ids.iter().any(|id| transcript.contains(&format!("\"{id}\""))) {
            return Ok(());
        }
        let expected_messages = self.build_messages();
        if !request
            .list_messages()
            .windows(expected_messages.len())
            .any(|messages| messages == expected_messages)
        {
            return Err(format!("assistant turn {} was altered", self.request_index));
        }
        let results = request.list_results_by_call_id();
        match call_ids.iter().find(|id| results.iter().all(|(result_id, _)| result_id != id)) {
            Some(id) => Err(format!("{id} has no result")),
            None => Ok(()),
        }
    }

    fn list_calls(&self) -> impl Iterator<Item = (String, &ScriptedToolCall)> {
        let calls = self.tool_calls.iter().enumerate();
        calls.map(|(index, call)| (format!("call_{}_{index}", self.request_index), call))
    }

    /// The turn as a later request must contain it.
    fn build_messages(&self) -> Vec<Value> {
        match self.format {
            WireFormat::Chat => vec![json!({
                "role": "assistant",
                "content": "",
                "reasoning_content": REASONING_TEXT,
                "tool_calls": self.build_chat_calls(),
            })],
            WireFormat::Responses => self.build_responses_items(),
            WireFormat::Anthropic => {
                vec![json!({"role": "assistant", "content": self.build_anthropic_blocks()})]
            }
            WireFormat::Ollama => vec![json!({
                "role": "assistant",
                "content": "",
                "thinking": REASONING_TEXT,
                "tool_calls": self.build_ollama_calls(),
            })],
        }
    }

    fn select_stop_reason<'a>(&self, [normal, tool_use, truncated]: [&'a str; 3]) -> &'a str {
        if self.is_truncated {
            truncated
        } else if self.tool_calls.is_empty() {
            normal
        } else {
            tool_use
        }
    }

    fn build_chat_calls(&self) -> Vec<Value> {
        let build_call = |(id, call): (String, &ScriptedToolCall)| {
            let function = json!({"name": call.name, "arguments": call.format_arguments()});
            json!({"id": id, "type": "function", "function": function})
        };
        self.list_calls().map(build_call).collect()
    }

    fn build_chat_chunks(&self) -> Vec<Value> {
        let mut deltas = vec![json!({"role": "assistant", "content": ""})];
        deltas.extend(split_text(REASONING_TEXT).map(|part| json!({"reasoning_content": part})));
        if !self.text.is_empty() {
            deltas.extend(split_text(&self.text).map(|part| json!({"content": part})));
        }
        for (index, mut call) in self.build_chat_calls().into_iter().enumerate() {
            let arguments = std::mem::replace(&mut call["function"]["arguments"], "".into());
            call["index"] = index.into();
            deltas.push(json!({"tool_calls": [call]}));
            for part in split_text(arguments.as_str().unwrap()) {
                deltas.push(json!({"tool_calls": [{"index": index, "function": {"arguments": part}}]}));
            }
        }
        let build_chunk = |choices: Value| {
            json!({
                "id": "mock",
                "object": "chat.completion.chunk",
                "created": 1,
                "model": self.model,
                "choices": choices,
            })
        };
        let mut chunks = Vec::new();
        for delta in deltas {
            chunks.push(build_chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}])));
        }
        let finish_reason = self.select_stop_reason(["stop", "tool_calls", "length"]);
        chunks.push(build_chunk(json!([{"index": 0, "delta": {}, "finish_reason": finish_reason}])));
        let mut usage_chunk = build_chunk(json!([]));
        usage_chunk["usage"] = json!({"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100});
        chunks.push(usage_chunk);
        chunks
    }

    fn build_responses_items(&self) -> Vec<Value> {
        let id = format!("rs_{}", self.request_index);
        let mut items = vec![
            json!({"type": "reasoning", "id": id, "summary": [], "encrypted_content": REASONING_SIGNATURE}),
        ];
        if !self.text.is_empty() {
            items.push(json!({
                "type": "message",
                "id": format!("msg_{}", self.request_index),
                "role": "assistant",
                "status": "completed",
                "phase": "final_answer",
                "content": [{"type": "output_text", "text": self.text, "annotations": []}],
            }));
        }
        for (id, call) in self.list_calls() {
            items.push(json!({
                "type": "function_call",
                "id": format!("fc_{id}"),
                "call_id": id,
                "name": call.name,
                "arguments": call.format_arguments(),
                "status": "completed",
            }));
        }
        items
    }

    fn build_responses_events(&self) -> Vec<Value> {
        let items = self.build_responses_items();
        let mut response = json!({
            "id": "resp_mock",
            "object": "response",
            "created_at": 1,
            "model": self.model,
            "status": "in_progress",
            "output": [],
        });
        let mut events = vec![json!({"type": "response.created", "response": response})];
        for (index, item) in items.iter().enumerate() {
            for mut event in build_item_events(item) {
                event["output_index"] = index.into();
                events.push(event);
            }
        }
        let status = self.select_stop_reason(["completed", "completed", "incomplete"]);
        response["status"] = status.into();
        response["output"] = items.into();
        response["usage"] = json!({"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100});
        if self.is_truncated {
            response["incomplete_details"] = json!({"reason": "max_output_tokens"});
        }
        events.push(json!({"type": format!("response.{status}"), "response": response}));
        for (index, event) in events.iter_mut().enumerate() {
            event["sequence_number"] = index.into();
        }
        events
    }

    fn build_anthropic_blocks(&self) -> Vec<Value> {
        let mut blocks =
            vec![json!({"type": "thinking", "thinking": REASONING_TEXT, "signature": REASONING_SIGNATURE})];
        if !self.text.is_empty() {
            blocks.push(json!({"type": "text", "text": self.text}));
        }
        for (id, call) in self.list_calls() {
            blocks.push(json!({"type": "tool_use", "id": id, "name": call.name, "input": call.arguments}));
        }
        blocks
    }

    fn build_anthropic_events(&self) -> Vec<Value> {
        let message = json!({
            "id": "msg_mock",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [],
            "stop_reason": null,
            "usage": {"input_tokens": 1000, "output_tokens": 1},
        });
        let mut events = vec![json!({"type": "message_start", "message": message}), json!({"type": "ping"})];
        for (index, block) in self.build_anthropic_blocks().iter().enumerate() {
            for mut event in build_block_events(block) {
                event["index"] = index.into();
                events.push(event);
            }
        }
        let delta = json!({"stop_reason": self.select_stop_reason(["end_turn", "tool_use", "max_tokens"])});
        events.push(json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 100}}));
        events.push(json!({"type": "message_stop"}));
        events
    }

    fn build_ollama_calls(&self) -> Vec<Value> {
        let mut calls = Vec::new();
        for (index, (id, call)) in self.list_calls().enumerate() {
            let function = json!({"index": index, "name": call.name, "arguments": call.arguments});
            calls.push(json!({"id": id, "function": function}));
        }
        calls
    }

    fn build_ollama_chunks(&self) -> Vec<Value> {
        let build_chunk = |field: &str, value: Value| {
            let mut message = json!({"role": "assistant", "content": ""});
            message[field] = value;
            json!({"model": self.model, "message": message, "done": false})
        };
        let mut chunks =
            Vec::from(split_text(REASONING_TEXT).map(|part| build_chunk("thinking", part.into())));
        chunks.extend(split_text(&self.text).map(|part| build_chunk("content", part.into())));
        for call in self.build_ollama_calls() {
            chunks.push(build_chunk("tool_calls", json!([call])));
        }
        let mut last_chunk = build_chunk("content", "".into());
        last_chunk["done"] = true.into();
        last_chunk["done_reason"] = self.select_stop_reason(["stop", "stop", "length"]).into();
        last_chunk["prompt_eval_count"] = 1000.into();
        last_chunk["eval_count"] = 100.into();
        chunks.push(last_chunk);
        chunks
    }
}

/// The Responses API's events for one output item.
fn build_item_events(item: &Value) -> Vec<Value> {
    let mut initial_item = item.clone();
    let mut deltas = Vec::new();
    if let Some(arguments) = item["arguments"].as_str() {
        initial_item["arguments"] = "".into();
        for part in split_text(arguments) {
            deltas.push(json!({"type": "response.function_call_arguments.delta", "delta": part}));
        }
    } else if let Some(text) = item["content"][0]["text"].as_str() {
        initial_item["content"] = json!([]);
        let empty_part = json!({"type": "output_text", "text": "", "annotations": []});
        deltas.push(json!({"type": "response.content_part.added", "content_index": 0, "part": empty_part}));
        for part in split_text(text) {
            deltas.push(json!({"type": "response.output_text.delta", "content_index": 0, "delta": part}));
        }
    } else {
        initial_item["encrypted_content"] = "partial".into();
    }
    let mut events = vec![json!({"type": "response.output_item.added", "item": initial_item})];
    for mut delta in deltas {
        delta["item_id"] = item["id"].clone();
        events.push(delta);
    }
    events.push(json!({"type": "response.output_item.done", "item": item}));
    events
}

/// Anthropic's events for one content block.
fn build_block_events(block: &Value) -> Vec<Value> {
    let mut initial_block = block.clone();
    let mut deltas = Vec::new();
    for field in ["text", "thinking"] {
        if let Some(text) = block[field].as_str() {
            initial_block[field] = "".into();
            deltas
                .extend(split_text(text).map(|part| json!({"type": format!("{field}_delta"), field: part})));
        }
    }
    if let Some(signature) = block.get("signature") {
        initial_block["signature"] = "".into();
        deltas.push(json!({"type": "signature_delta", "signature": signature}));
    }
    if let Some(input) = block.get("input") {
        initial_block["input"] = json!({});
        let input = input.to_string();
        deltas
            .extend(split_text(&input).map(|part| json!({"type": "input_json_delta", "partial_json": part})));
    }
    let mut events = vec![json!({"type": "content_block_start", "content_block": initial_block})];
    for delta in deltas {
        events.push(json!({"type": "content_block_delta", "delta": delta}));
    }
    events.push(json!({"type": "content_block_stop"}));
    events
}

fn split_text(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

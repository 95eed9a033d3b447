//! OpenAI's Responses API, the only one on which its current models take tools.

use serde_json::{Value, json};

use super::format::{
    Completion, FinishReason, OutputSize, ReplyFormat, StreamError, StreamParser, WireFormat, WireRequest,
    build_tool_call, classify_stop_reason, get_elements, get_non_empty_string, get_text, parse_openai_usage,
};
use crate::providers::model::{Message, RawTurn, ToolChoice, ToolDefinition};

pub(super) struct Responses;

impl WireFormat for Responses {
    fn endpoint_path(&self) -> &'static str {
        "responses"
    }

    fn build_body(&self, request: &WireRequest) -> Value {
        let mut body = json!({
            "model": request.model,
            "max_output_tokens": request.output_limit,
            "stream": true,
            // By default the service keeps the exchange, and with it the user's code.
            "store": false,
        });
        if let Some(system) = request.system {
            body["instructions"] = system.into();
        }
        body["input"] = build_input(request.messages).into();
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(build_tool).collect();
            // Without `store`, older servers return reasoning for the next turn only on request.
            body["include"] = json!(["reasoning.encrypted_content"]);
            if request.tool_choice == ToolChoice::None {
                body["tool_choice"] = "none".into();
            }
        }
        match &request.reply_format {
            ReplyFormat::JsonSchema(schema) => {
                let format =
                    json!({"type": "json_schema", "name": "review", "strict": true, "schema": schema});
                body["text"] = json!({"format": format});
            }
            ReplyFormat::JsonObject => body["text"] = json!({"format": {"type": "json_object"}}),
            ReplyFormat::Text => {}
        }
        if let Some(temperature) = request.temperature {
            body["temperature"] = temperature.into();
        }
        body
    }

    fn create_parser(&self) -> Box<dyn StreamParser> {
        Box::<ResponsesParser>::default()
    }
}

fn build_tool(tool: &ToolDefinition) -> Value {
    json!({
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": false,
    })
}

fn build_input(messages: &[Message]) -> Vec<Value> {
    let mut items = Vec::new();
    for message in messages {
        match message {
            Message::User(text) => items.push(json!({"role": "user", "content": text})),
            Message::Assistant(raw) => items.extend_from_slice(&raw.0),
            Message::ToolResults(results) => {
                for result in results {
                    items.push(json!({
                        "type": "function_call_output",
                        "call_id": result.call_id,
                        "output": result.content,
                    }));
                }
            }
        }
    }
    items
}

#[derive(Default)]
struct ResponsesParser {
    /// The items of `response.output_item.done`. Those of `.added` can be partial.
    streamed_items: Vec<Value>,
    /// The final response object.
    response: Value,
    finish_reason: Option<FinishReason>,
}

impl StreamParser for ResponsesParser {
    fn handle_event(&mut self, mut event: Value) -> Result<OutputSize, StreamError> {
        let mut output_size = OutputSize::default();
        let delta_bytes = get_text(&event["delta"]).len();
        match event["type"].as_str() {
            Some("response.output_text.delta" | "response.function_call_arguments.delta") => {
                output_size.text_bytes = delta_bytes;
            }
            Some("response.reasoning_text.delta" | "response.reasoning_summary_text.delta") => {
                output_size.reasoning_bytes = delta_bytes;
            }
            Some("response.output_item.done") => self.streamed_items.push(event["item"].take()),
            Some("response.failed") => return Err(StreamError::Server(event["response"].take())),
            Some("response.completed") => self.finish_response(event["response"].take(), "completed"),
            Some("response.incomplete") => self.finish_response(event["response"].take(), "incomplete"),
            None if event["output"].is_array() => self.finish_response(event, ""),
            _ => {}
        }
        Ok(output_size)
    }

    fn is_finished(&self) -> bool {
        self.finish_reason.is_some()
    }

    fn into_completion(self: Box<Self>) -> Completion {
        let final_items = get_elements(&self.response["output"]);
        let items = if final_items.len() > self.streamed_items.len() {
            final_items.to_vec()
        } else {
            self.streamed_items
        };
        let mut completion = Completion {
            model: get_non_empty_string(&self.response["model"]).map(str::to_owned),
            token_counts: parse_openai_usage(&self.response["usage"]),
            finish_reason: self.finish_reason,
            ..Completion::default()
        };
        for item in &items {
            if item["type"] == "function_call" {
                completion.tool_calls.push(build_tool_call(
                    &item["call_id"],
                    &item["name"],
                    &item["arguments"],
                ));
            } else if item["type"] == "message" && item["phase"] != "commentary" {
                for part in get_elements(&item["content"]) {
                    if part["type"] == "refusal" {
                        completion.finish_reason =
                            completion.finish_reason.map(|_| FinishReason::Abnormal("refusal".into()));
                    }
                    completion.text.push_str(get_text(&part["text"]));
                }
            }
        }
        completion.raw = RawTurn(items);
        completion
    }
}

impl ResponsesParser {
    fn finish_response(&mut self, response: Value, default_status: &str) {
        let status = get_non_empty_string(&response["status"]).unwrap_or(default_status);
        let reason = get_non_empty_string(&response["incomplete_details"]["reason"]).unwrap_or(status);
        self.finish_reason = Some(classify_stop_reason(Some(reason)));
        self.response = response;
    }
}

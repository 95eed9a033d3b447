//! A request to the mock reviewer, with accessors that work for every wire format.

use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WireFormat {
    Chat,
    Responses,
    Anthropic,
    Ollama,
}

impl WireFormat {
    pub const ALL: [Self; 4] = [Self::Chat, Self::Responses, Self::Anthropic, Self::Ollama];

    /// The profile's `type`.
    pub fn provider_type(self) -> &'static str {
        match self {
            Self::Chat => "openai-compatible",
            Self::Responses => "openai-responses",
            Self::Anthropic => "anthropic",
            Self::Ollama => "ollama",
        }
    }
}

#[derive(Clone)]
pub struct Request {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub body: Value,
    /// The number of earlier requests.
    pub index: usize,
}

impl Request {
    pub(super) fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut head = String::new();
        while reader.read_line(&mut head).ok()? > 2 {}
        let head = head.to_lowercase();
        let content_length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; content_length.unwrap_or(0)];
        reader.read_exact(&mut body).ok()?;
        Some(Self { head, body: serde_json::from_slice(&body).unwrap_or_default(), index: 0 })
    }

    /// The URL's path, without the query.
    pub fn path(&self) -> &str {
        self.head.split([' ', '?']).nth(1).unwrap_or_default()
    }

    pub fn wire_format(&self) -> WireFormat {
        match self.path().rsplit('/').next() {
            Some("responses") => WireFormat::Responses,
            Some("messages") => WireFormat::Anthropic,
            Some("chat") => WireFormat::Ollama,
            _ => WireFormat::Chat,
        }
    }

    pub fn list_messages(&self) -> &[Value] {
        let field_name = if self.wire_format() == WireFormat::Responses { "input" } else { "messages" };
        self.body[field_name].as_array().map_or(&[], Vec::as_slice)
    }

    /// The system prompt and the text of every message, tool results included.
    pub fn text(&self) -> String {
        let mut text_parts = Vec::new();
        for field_name in ["instructions", "system", "messages", "input"] {
            collect_text(&self.body[field_name], &mut text_parts);
        }
        text_parts.join("\n")
    }

    pub fn list_tool_names(&self) -> Vec<String> {
        let tools = self.body["tools"].as_array().into_iter().flatten();
        tools.map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str().unwrap().to_owned()).collect()
    }

    /// Whether the request defines tools and allows calling them.
    pub fn can_call_tools(&self) -> bool {
        let tool_choice = &self.body["tool_choice"];
        !self.list_tool_names().is_empty() && tool_choice != "none" && tool_choice["type"] != "none"
    }

    pub fn has_schema(&self) -> bool {
        ["/response_format/json_schema", "/text/format/schema", "/output_config/format", "/format"]
            .iter()
            .any(|pointer| self.body.pointer(pointer).is_some())
    }

    /// The request's limit on output tokens.
    pub fn output_limit(&self) -> u64 {
        ["/max_tokens", "/max_completion_tokens", "/max_output_tokens", "/options/num_predict"]
            .iter()
            .find_map(|pointer| self.body.pointer(pointer)?.as_u64())
            .expect("the request has no output limit")
    }

    /// The content of every tool result, in order.
    pub fn list_tool_results(&self) -> Vec<String> {
        self.list_results_by_call_id().into_iter().map(|(_, content)| content.to_owned()).collect()
    }

    pub(super) fn list_results_by_call_id(&self) -> Vec<(&str, &str)> {
        let mut results = Vec::new();
        for message in self.list_messages() {
            let blocks = message["content"].as_array().map_or(std::slice::from_ref(message), Vec::as_slice);
            for block in blocks {
                let (id_field, content_field) = match block["type"].as_str() {
                    Some("function_call_output") => ("call_id", "output"),
                    Some("tool_result") => ("tool_use_id", "content"),
                    _ if block["role"] == "tool" => ("tool_call_id", "content"),
                    _ => continue,
                };
                results.push((block[id_field].as_str().unwrap(), block[content_field].as_str().unwrap()));
            }
        }
        results
    }
}

fn collect_text<'a>(node: &'a Value, text_parts: &mut Vec<&'a str>) {
    match node {
        Value::String(text) => text_parts.push(text),
        Value::Array(items) => {
            for item in items {
                collect_text(item, text_parts);
            }
        }
        Value::Object(_) => {
            for field_name in ["content", "text", "output"] {
                collect_text(&node[field_name], text_parts);
            }
        }
        _ => {}
    }
}

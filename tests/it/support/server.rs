//! A mock reviewer on loopback. It streams each response in the wire format of the request, and
//! records the requests.

mod replies;
mod request;
mod streams;

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub use self::replies::*;
pub use self::request::{Request, WireFormat};
pub use self::streams::{MockTurn, ScriptedToolCall, build_tool_call};

#[derive(Clone)]
pub enum MockResponse {
    /// The model's reply, with a usage of 1,000 input and 100 output tokens.
    Text(String),
    /// A turn that calls tools, with the same usage. See [`build_tool_call`].
    ToolCalls(Vec<ScriptedToolCall>),
    /// Text that ends at the output limit.
    Truncated(String),
    /// The status, additional header lines and the body.
    Http(u16, String, String),
    /// Takes over the connection.
    Raw(fn(TcpStream)),
}

impl MockResponse {
    pub fn json(body: &Value) -> Self {
        Self::Http(200, String::new(), body.to_string())
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::Http(status, String::new(), json!({"error": {"message": message}}).to_string())
    }
}

type RequestHandler = dyn Fn(&Request) -> MockResponse + Send + Sync;

#[derive(Default)]
struct ServerState {
    requests: Vec<Request>,
    /// The turns with tool calls, which later requests must contain unchanged.
    tool_turns: Vec<MockTurn>,
    model_listing: Option<MockResponse>,
}

pub struct MockReviewer {
    pub url: String,
    state: Arc<Mutex<ServerState>>,
}

impl MockReviewer {
    /// Requests for the model listing do not reach `handler` and are not recorded.
    pub fn start(handler: impl Fn(&Request) -> MockResponse + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let reviewer = Self { url, state: Arc::default() };
        let state = Arc::clone(&reviewer.state);
        let handler = Arc::new(handler);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = Arc::clone(&state);
                let handler = Arc::clone(&handler);
                std::thread::spawn(move || serve_connection(stream, &state, &*handler));
            }
        });
        reviewer
    }

    pub fn with_reply(reply: impl Into<String>) -> Self {
        let reply = reply.into();
        Self::start(move |_| MockResponse::Text(reply.clone()))
    }

    /// Replaces the response to `/models`, `/api/tags` and `/api/show`, which lists the model `m`.
    pub fn set_model_listing(&self, response: MockResponse) {
        self.state.lock().unwrap().model_listing = Some(response);
    }

    /// Its table in a profile, for Chat Completions.
    pub fn format_profile_entry(&self, name: &str) -> String {
        self.format_wire_entry(name, WireFormat::Chat)
    }

    pub fn format_wire_entry(&self, name: &str, format: WireFormat) -> String {
        let provider_type = format.provider_type();
        format!("[providers.{name}]\ntype = '{provider_type}'\nbase_url = '{}/v1'\nmodel = 'm'\n", self.url)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn request_count(&self) -> usize {
        self.state.lock().unwrap().requests.len()
    }

    pub fn last_request_text(&self) -> String {
        self.requests().last().expect("the reviewer received no request").text()
    }
}

fn serve_connection(mut stream: TcpStream, state: &Mutex<ServerState>, handler: &RequestHandler) {
    let Some(mut request) = Request::read(&stream) else { return };
    let response = route_request(&mut request, state, handler);
    let turn = match response {
        MockResponse::Raw(handle_connection) => return handle_connection(stream),
        MockResponse::Http(status, headers, body) => {
            return write_response(&mut stream, status, &headers, &body);
        }
        MockResponse::Text(text) => MockTurn { text, ..MockTurn::new(&request) },
        MockResponse::Truncated(text) => MockTurn { text, is_truncated: true, ..MockTurn::new(&request) },
        MockResponse::ToolCalls(tool_calls) => {
            let turn = MockTurn { tool_calls, ..MockTurn::new(&request) };
            state.lock().unwrap().tool_turns.push(turn.clone());
            turn
        }
    };
    let content_type = match turn.format {
        WireFormat::Ollama => "application/x-ndjson",
        _ => "text/event-stream",
    };
    write_response(&mut stream, 200, &format!("content-type: {content_type}\r\n"), &turn.format_stream());
}

fn route_request(
    request: &mut Request,
    state: &Mutex<ServerState>,
    handler: &RequestHandler,
) -> MockResponse {
    let mut state = state.lock().unwrap();
    if ["/models", "/api/tags", "/api/show"].iter().any(|suffix| request.path().ends_with(suffix)) {
        let default_listing = MockResponse::json(&json!({"data": [{"id": "m"}]}));
        return state.model_listing.clone().unwrap_or(default_listing);
    }
    request.index = state.requests.len();
    state.requests.push(request.clone());
    for turn in &state.tool_turns {
        if let Err(message) = turn.validate_transcript(request) {
            return MockResponse::error(400, &message);
        }
    }
    drop(state);
    handler(request)
}

fn write_response(stream: &mut TcpStream, status: u16, headers: &str, body: &str) {
    let content_length = body.len();
    let response = format!(
        "HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}content-length: {content_length}\r\n\r\n{body}"
    );
    // A test may kill the client before it reads the response.
    let _ = stream.write_all(response.as_bytes());
}

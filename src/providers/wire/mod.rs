//! The four wire formats: request bodies and stream parsers. This module does no I/O.

mod anthropic;
mod chat;
mod events;
mod format;
mod ollama;
mod responses;
#[cfg(test)]
mod tests;
mod truncation;

use serde_json::Value;

pub(super) use self::anthropic::parse_usage as parse_anthropic_usage;
use self::events::{Event, EventDecoder};
use self::format::StreamParser;
pub use self::format::{Completion, FinishReason, OutputSize, StreamError};
pub(super) use self::format::{ReplyFormat, WireFormat, WireRequest, merge_fields};
pub use self::truncation::is_visibly_truncated;
use crate::config::Protocol;
use crate::platform::process::MAX_OUTPUT_BYTES;

/// A stream wraps each token in a few hundred bytes of JSON, so it may be far larger than its content.
const MAX_STREAM_BYTES: usize = 64 * MAX_OUTPUT_BYTES;

pub(super) fn get_wire_format(protocol: Protocol) -> &'static dyn WireFormat {
    match protocol {
        Protocol::ChatCompletions => &chat::ChatCompletions,
        Protocol::Responses => &responses::Responses,
        Protocol::Anthropic => &anthropic::Anthropic,
        Protocol::Ollama => &ollama::Ollama,
    }
}

/// Assembles a response from chunks with arbitrary boundaries. The response may be a stream or one
/// JSON document, whichever the request asked for.
pub struct StreamReader {
    decoder: EventDecoder,
    parser: Box<dyn StreamParser>,
    stream_bytes: usize,
    output_size: OutputSize,
}

impl StreamReader {
    pub fn new(protocol: Protocol) -> Self {
        Self {
            decoder: EventDecoder::default(),
            parser: get_wire_format(protocol).create_parser(),
            stream_bytes: 0,
            output_size: OutputSize::default(),
        }
    }

    /// Reads the next chunk. An empty `chunk` marks the end of the body.
    pub fn push(&mut self, chunk: &[u8]) -> Result<(), StreamError> {
        self.stream_bytes += chunk.len();
        self.decoder.push(chunk);
        while let Some(event) = self.decoder.next_event()? {
            match event {
                Event::Done => self.parser.handle_done(),
                Event::Json(event) if is_error_event(&event) => return Err(StreamError::Server(event)),
                Event::Json(event) => self.output_size += self.parser.handle_event(event)?,
            }
            if self.output_size.total_bytes() > MAX_OUTPUT_BYTES {
                return Err(StreamError::TooLarge);
            }
        }
        if self.stream_bytes > MAX_STREAM_BYTES {
            return Err(StreamError::TooLarge);
        }
        Ok(())
    }

    pub fn output_size(&self) -> OutputSize {
        self.output_size
    }

    /// Whether the last event has arrived, after which the server may still keep the connection open.
    pub fn is_finished(&self) -> bool {
        self.parser.is_finished()
    }

    pub fn into_completion(self) -> Completion {
        self.parser.into_completion()
    }
}

fn is_error_event(event: &Value) -> bool {
    // Gemini wraps an error in an array.
    let event = event.get(0).unwrap_or(event);
    event["type"] == "error" || format::is_error(&event["error"])
}

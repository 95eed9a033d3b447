//! Splits a response body into JSON events. Gateways ignore `stream` and mislabel the content type, so
//! the framing is taken from the body: server-sent events, JSON lines or one JSON document.

use serde_json::Value;

use super::format::StreamError;
use crate::platform::process::MAX_OUTPUT_BYTES;
use crate::text::BOM;

pub(super) enum Event {
    Json(Value),
    /// OpenAI's `data: [DONE]`.
    Done,
}

#[derive(Default)]
pub(super) struct EventDecoder {
    buffer: Vec<u8>,
    /// The start of the next line in `buffer`.
    line_start: usize,
    /// `buffer[line_start..scan_offset]` contains no line feed.
    scan_offset: usize,
    is_at_end: bool,
    /// The `data` lines of an event that spans several lines.
    event_data: String,
    /// The lines of a document that spans several lines.
    document: String,
}

impl EventDecoder {
    /// An empty `chunk` marks the end of the body.
    pub(super) fn push(&mut self, chunk: &[u8]) {
        self.buffer.drain(..self.line_start);
        self.scan_offset -= self.line_start;
        self.line_start = 0;
        self.buffer.extend_from_slice(chunk);
        self.is_at_end = chunk.is_empty();
    }

    /// Returns `None` if more input is needed.
    pub(super) fn next_event(&mut self) -> Result<Option<Event>, StreamError> {
        while let Some(line) = self.next_line() {
            if let Some(event) = self.decode_line(line.trim_prefix(BOM).trim_end())? {
                return Ok(Some(event));
            }
        }
        let pending_bytes = self.buffer.len() - self.line_start + self.event_data.len() + self.document.len();
        if pending_bytes > MAX_OUTPUT_BYTES {
            return Err(StreamError::TooLarge);
        }
        if !self.is_at_end || self.document.is_empty() {
            return Ok(None);
        }
        let document = std::mem::take(&mut self.document);
        match serde_json::from_str(&document) {
            Ok(value) => Ok(Some(Event::Json(value))),
            // The body was truncated. The parser has no finish reason, and reports that.
            Err(error) if error.is_eof() => Ok(None),
            Err(_) => Err(StreamError::Malformed(document)),
        }
    }

    fn next_line(&mut self) -> Option<String> {
        let line_end = match memchr::memchr(b'\n', &self.buffer[self.scan_offset..]) {
            Some(index) => self.scan_offset + index + 1,
            None if self.is_at_end && self.line_start < self.buffer.len() => self.buffer.len(),
            None => {
                self.scan_offset = self.buffer.len();
                return None;
            }
        };
        let line = String::from_utf8_lossy(&self.buffer[self.line_start..line_end]).into_owned();
        self.line_start = line_end;
        self.scan_offset = line_end;
        Some(line)
    }

    fn decode_line(&mut self, line: &str) -> Result<Option<Event>, StreamError> {
        if line.is_empty() {
            return self.finish_event();
        }
        if self.document.is_empty() {
            if let Some(data) = line.strip_prefix("data:") {
                return self.decode_data(data.trim_start());
            }
            if [":", "event:", "id:", "retry:"].iter().any(|prefix| line.starts_with(prefix)) {
                return Ok(None);
            }
            if let Ok(value) = serde_json::from_str(line) {
                return Ok(Some(Event::Json(value)));
            }
        } else {
            self.document.push('\n');
        }
        self.document.push_str(line);
        Ok(None)
    }

    /// A complete value is returned at once, because some gateways omit the blank line after it.
    fn decode_data(&mut self, data: &str) -> Result<Option<Event>, StreamError> {
        if data == "[DONE]" {
            return match self.finish_event()? {
                Some(event) => Ok(Some(event)),
                None => Ok(Some(Event::Done)),
            };
        }
        if self.event_data.is_empty() {
            if let Ok(value) = serde_json::from_str(data) {
                return Ok(Some(Event::Json(value)));
            }
            // A keep-alive such as `data: ping`.
            if !data.starts_with('{') {
                return Ok(None);
            }
        }
        self.event_data.push_str(data);
        self.event_data.push('\n');
        Ok(None)
    }

    /// An event that does not parse is an error: skipping it could drop a finding from the reply.
    fn finish_event(&mut self) -> Result<Option<Event>, StreamError> {
        if self.event_data.is_empty() {
            return Ok(None);
        }
        let data = std::mem::take(&mut self.event_data);
        match serde_json::from_str(&data) {
            Ok(value) => Ok(Some(Event::Json(value))),
            Err(_) => Err(StreamError::Malformed(data)),
        }
    }
}

//! The stream parsers never panic, and their result does not depend on chunk boundaries.

use crate::config::Protocol;
use crate::providers::wire::{Completion, StreamError, StreamReader};

pub(crate) const PROTOCOLS: [Protocol; 4] =
    [Protocol::ChatCompletions, Protocol::Responses, Protocol::Anthropic, Protocol::Ollama];

pub fn check_invariants(bytes: &[u8]) {
    let chunk_size = bytes.len() % 13 + 1;
    for protocol in PROTOCOLS {
        assert_eq!(parse_chunks(protocol, [bytes]), parse_chunks(protocol, bytes.chunks(chunk_size)));
    }
    crate::providers::wire::is_visibly_truncated(&String::from_utf8_lossy(bytes));
}

pub(crate) fn parse_chunks<'a>(
    protocol: Protocol,
    chunks: impl IntoIterator<Item = &'a [u8]>,
) -> Result<Completion, StreamError> {
    let mut reader = StreamReader::new(protocol);
    for chunk in chunks.into_iter().filter(|chunk| !chunk.is_empty()) {
        reader.push(chunk)?;
    }
    reader.push(&[])?;
    Ok(reader.into_completion())
}

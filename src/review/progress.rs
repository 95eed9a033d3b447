//! The events that a running review reports, for a progress display.

use std::time::Duration;

#[derive(Debug, Clone, Copy)]
pub enum ProgressEvent<'a> {
    /// `provider` is about to receive `request_count` more requests.
    Planned { provider: &'a str, request_count: usize },
    /// One planned request ended, with or without a reply.
    RequestFinished,
    /// `provider` gave no usable reply, so the next fallback is tried.
    ProviderSkipped { provider: &'a str },
    /// `description` is redacted and has one line, such as `reading src/a.py`.
    ToolCalled { provider: &'a str, description: &'a str },
    /// `byte_count` more bytes of a reply arrived.
    Streamed { provider: &'a str, byte_count: usize },
    /// The next attempt follows after `delay`.
    RateLimited { provider: &'a str, delay: Duration },
}

pub type ProgressCallback<'a> = &'a (dyn Fn(ProgressEvent) + Sync);

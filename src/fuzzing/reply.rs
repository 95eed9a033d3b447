//! No input panics the reply parser, and no reply is a PASS unless it contains that word.

use crate::review::{Verdict, reply};

pub fn check_invariants(bytes: &[u8]) {
    let Ok(raw_reply) = str::from_utf8(bytes) else { return };
    if reply::parse(raw_reply, |_| false).is_ok_and(|reply| reply.verdict == Verdict::Pass) {
        let alphanumeric_text: String =
            raw_reply.chars().filter(|character| character.is_alphanumeric()).collect();
        // A JSON escape can spell the word.
        assert!(alphanumeric_text.to_lowercase().contains("pass") || raw_reply.contains('\\'));
    }
}

//! The hidden HTML comment that starts each of cct's comments and stores its findings.
//!
//! The format is `<!-- cct:KIND BASE64 -->`, where the payload is JSON. Comments outlive releases,
//! so a new field needs a default.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::review::Finding;
use crate::text::{is_safe_name, to_printable, to_single_line, truncate};

const FINDING_PREFIX: &str = "<!-- cct:finding ";
const SUMMARY_PREFIX: &str = "<!-- cct:summary ";
const MARKER_SUFFIX: &str = " -->";

/// These limits keep an inline comment under GitHub's 65,536 characters, however it is escaped.
const MAX_TEXT_BYTES: usize = 2000;
const MAX_QUOTE_BYTES: usize = 400;
const MAX_CATEGORY_BYTES: usize = 60;
/// The JSON in the summary's marker. Base64 makes it a third longer.
const MAX_SUMMARY_PAYLOAD_BYTES: usize = 21_000;

/// A finding as a comment stores it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FindingRecord {
    pub finding: Finding,
    pub state: FindingState,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FindingState {
    Open,
    /// The reviewer no longer reports it, and the quoted line was removed.
    Fixed {
        commit: String,
    },
    /// The reviewer no longer reports it, although the quoted line remains.
    Withdrawn {
        commit: String,
    },
}

impl FindingRecord {
    /// Truncates the text of `finding`, and drops what is recomputed in each run.
    pub fn new(finding: &Finding) -> Self {
        let truncate_field = |text: &str, limit: usize| truncate(&to_single_line(text), limit).into_owned();
        // No ellipsis: the quote must still match its line.
        let quote = &finding.quote[..finding.quote.floor_char_boundary(MAX_QUOTE_BYTES)];
        let finding = Finding {
            category: truncate_field(&finding.category, MAX_CATEGORY_BYTES),
            quote: to_printable(quote).into_owned(),
            problem: truncate_field(&finding.problem, MAX_TEXT_BYTES),
            fix: truncate_field(&finding.fix, MAX_TEXT_BYTES),
            source: Vec::new(),
            times_raised: 1,
            resolution: None,
            ..finding.clone()
        };
        Self { finding, state: FindingState::Open }
    }

    pub fn is_open(&self) -> bool {
        self.state == FindingState::Open
    }

    /// The id is the only field that is rendered without escaping.
    fn is_valid(&self) -> bool {
        is_safe_name(&self.finding.id)
    }
}

/// Omits the line, which the forge tracks, so that moved code causes no edit.
pub fn encode_finding(record: &FindingRecord) -> String {
    let mut record = record.clone();
    record.finding.line = None;
    encode_marker(FINDING_PREFIX, &record)
}

pub fn decode_finding(body: &str) -> Option<FindingRecord> {
    decode_marker(FINDING_PREFIX, body).filter(FindingRecord::is_valid)
}

/// Stores as many of `records` as fit, in order.
pub fn encode_summary<'a>(records: impl IntoIterator<Item = &'a FindingRecord>) -> String {
    let mut stored_records = Vec::new();
    let mut remaining_bytes = MAX_SUMMARY_PAYLOAD_BYTES;
    for record in records {
        if let Some(bytes) = remaining_bytes.checked_sub(serialize_payload(record).len() + 1) {
            remaining_bytes = bytes;
            stored_records.push(record);
        }
    }
    encode_marker(SUMMARY_PREFIX, &stored_records)
}

/// Returns `None` if `body` is not a summary. A summary whose payload is corrupt has no records.
pub fn decode_summary(body: &str) -> Option<Vec<FindingRecord>> {
    if !body.starts_with(SUMMARY_PREFIX) {
        return None;
    }
    let mut records: Vec<FindingRecord> = decode_marker(SUMMARY_PREFIX, body).unwrap_or_default();
    records.retain(FindingRecord::is_valid);
    Some(records)
}

fn serialize_payload(payload: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(payload).expect("findings serialize to JSON")
}

fn encode_marker(prefix: &str, payload: &impl Serialize) -> String {
    format!("{prefix}{}{MARKER_SUFFIX}", BASE64.encode(serialize_payload(payload)))
}

/// Only a marker at the very start counts, so that quoting a comment does not copy its identity.
fn decode_marker<T: DeserializeOwned>(prefix: &str, body: &str) -> Option<T> {
    let (encoded_payload, _) = body.strip_prefix(prefix)?.split_once(MARKER_SUFFIX)?;
    serde_json::from_slice(&BASE64.decode(encoded_payload).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn build_record(text: &str) -> FindingRecord {
        let finding =
            Finding { id: "f-1".into(), problem: text.into(), quote: text.into(), ..Finding::default() };
        FindingRecord::new(&finding)
    }

    #[test]
    fn a_quoted_marker_is_not_a_marker() {
        assert_eq!(decode_finding(&format!("> {}", encode_finding(&build_record("a")))), None);
    }

    #[test]
    fn a_summary_with_a_corrupt_payload_is_still_recognised() {
        assert_eq!(decode_summary("<!-- cct:summary edited -->"), Some(Vec::new()));
    }

    proptest! {
        #![proptest_config(crate::property_testing::build_config(256))]

        #[test]
        fn any_text_round_trips_through_a_marker_and_cannot_terminate_it(text in "(-->|\n|\\PC){0,300}") {
            let record = build_record(&text);
            let marker = encode_finding(&record);
            prop_assert_eq!(marker.matches("--").count(), 2);
            prop_assert_eq!(decode_finding(&format!("{marker}\r\n{text}")), Some(record));
        }
    }
}

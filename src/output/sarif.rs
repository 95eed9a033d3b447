//! SARIF 2.1.0, with the properties that GitHub's code scanning requires.

use std::collections::{BTreeSet, HashMap};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::annotation::{Annotation, Rule};
use crate::review::Verdict;
use crate::text::to_printable;

const URI_ESCAPES: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) fn build_log(annotations: &[Annotation], verdict: Verdict) -> Value {
    let rules: BTreeSet<Rule> = annotations.iter().map(|annotation| annotation.rule).collect();
    let rule_descriptors: Vec<Value> = rules.into_iter().map(build_rule_descriptor).collect();
    let mut occurrence_counts: HashMap<&str, usize> = HashMap::new();
    let mut results = Vec::new();
    for annotation in annotations {
        let occurrence_count = occurrence_counts.entry(&annotation.fingerprint).or_default();
        *occurrence_count += 1;
        results.push(build_result(annotation, *occurrence_count));
    }
    let driver = json!({"name": "cct", "version": env!("CARGO_PKG_VERSION"), "rules": rule_descriptors});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results, "properties": {"verdict": verdict}}],
    })
}

fn build_rule_descriptor(rule: Rule) -> Value {
    json!({
        "id": rule.id(),
        "shortDescription": {"text": format!("cct: {}", rule.id())},
        "fullDescription": {"text": rule.description()},
        "help": {"text": rule.help()},
    })
}

/// `occurrence` counts from 1 among the annotations with one fingerprint, so that two findings on
/// identical lines stay two alerts.
fn build_result(annotation: &Annotation, occurrence: usize) -> Value {
    // GitHub rejects a result with no location.
    let uri = utf8_percent_encode(annotation.file.as_deref().unwrap_or("."), URI_ESCAPES).to_string();
    json!({
        "ruleId": annotation.rule.id(),
        "level": annotation.level,
        "message": {"text": escape_message(&annotation.message)},
        "locations": [{
            "physicalLocation": {
                "artifactLocation": {"uri": uri},
                "region": {"startLine": annotation.line.unwrap_or(1)},
            },
        }],
        "partialFingerprints": {
            // The only key that GitHub reads.
            "primaryLocationLineHash": format!("{}:{occurrence}", annotation.fingerprint),
            "cct/v1": annotation.fingerprint,
        },
    })
}

/// In a SARIF message, brackets delimit a link and braces a placeholder.
fn escape_message(message: &str) -> String {
    let mut escaped_text = String::new();
    for character in to_printable(message).chars() {
        match character {
            '\\' | '[' | ']' => escaped_text.push('\\'),
            '{' | '}' => escaped_text.push(character),
            _ => {}
        }
        escaped_text.push(character);
    }
    escaped_text
}

//! Review replies for the mock reviewer.

use serde_json::{Value, json};

use super::{MockResponse, Request};

pub fn build_pass_reply() -> String {
    build_reply("Fine.", &[], "PASS")
}

pub fn build_fail_reply(findings: &[Value]) -> String {
    build_reply("Not yet.", findings, "FAIL")
}

fn build_reply(summary: &str, findings: &[Value], verdict: &str) -> String {
    let reply = json!({
        "summary": summary,
        "scope": "on-target",
        "simplification": "",
        "findings": findings,
        "verdict": verdict,
    });
    reply.to_string()
}

pub fn build_finding(priority: &str, file: &str, line: u32, quote: &str) -> Value {
    json!({
        "priority": priority,
        "category": "correctness",
        "file": file,
        "line": line,
        "quote": quote,
        "problem": format!("`{quote}` is wrong"),
        "fix": "Fix it.",
    })
}

/// Reports each added line that contains `BUG`, unless the author disputed it with "on purpose".
pub fn review_by_marker(request: &Request) -> MockResponse {
    let text = request.text();
    let mut file = "";
    let mut findings = Vec::new();
    for line in text.lines() {
        if let Some(header) = line.strip_prefix("<<<DATA ")
            && let Some((_nonce, title)) = header.split_once(' ')
        {
            file = title.split(" (").next().unwrap();
        } else if let Some((prefix, code)) = line.split_once(" +")
            && let Ok(line_number) = prefix.trim().parse()
            && code.contains("BUG")
        {
            findings.push(build_finding("P1", file, line_number, code));
        }
    }
    if findings.is_empty() || text.contains("disputed: on purpose") {
        MockResponse::Text(build_pass_reply())
    } else {
        MockResponse::Text(build_fail_reply(&findings))
    }
}

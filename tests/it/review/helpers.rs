//! Setup that the review tests share.

use serde_json::{Value, json};

use crate::support::*;

/// Commits `files` to `main`, and starts the branch `work` there again.
pub fn commit_to_base(context: &TestContext, files: &[(&str, &str)]) {
    context.run_shell("git checkout -q main");
    for (path, text) in files {
        context.write_file(path, text);
    }
    context.commit_all_changes();
    context.run_shell("git checkout -qB work");
}

/// Runs a command that must print a FAIL or an INCONCLUSIVE as JSON.
#[track_caller]
pub fn run_failing_review(context: &TestContext, arguments: &str) -> Value {
    context.run(arguments).assert_exit_code(1).json()
}

/// Python source with `function_count` functions of 12 lines. Each line names `prefix` and its function.
pub fn generate_source(prefix: &str, function_count: usize) -> String {
    let mut source = String::new();
    for function_index in 0..function_count {
        source += &format!("def {prefix}_{function_index}(items):\n");
        for line_index in 0..11 {
            source += &format!("    {prefix}_{function_index}_{line_index} = compute(items)\n");
        }
    }
    source
}

/// Adds `src/m0.py` and so on, each with `line_count` lines.
pub fn write_large_change(context: &TestContext, file_count: usize, line_count: usize) {
    for file_index in 0..file_count {
        let format_line = |line_index| format!("value_{file_index}_{line_index} = compute({line_index})\n");
        context.write_file(
            format!("src/m{file_index}.py"),
            (0..line_count).map(format_line).collect::<String>(),
        );
    }
}

pub fn build_read_call(path: &str) -> ScriptedToolCall {
    build_tool_call("read_file", json!({"path": path}))
}

pub fn build_search_call(pattern: &str) -> ScriptedToolCall {
    build_tool_call("search", json!({"pattern": pattern}))
}

/// A reviewer that makes `calls` in its first turn, if it can, and then behaves as `review_by_marker`.
pub fn script_tool_calls(calls: Vec<ScriptedToolCall>) -> impl Fn(&Request) -> MockResponse + Send + Sync {
    move |request| {
        if request.can_call_tools() && request.list_tool_results().is_empty() {
            MockResponse::ToolCalls(calls.clone())
        } else {
            review_by_marker(request)
        }
    }
}

/// A repository whose default reviewer uses the wire format `format`.
pub fn set_up_wire_reviewer(
    format: WireFormat,
    handler: impl Fn(&Request) -> MockResponse + Send + Sync + 'static,
) -> (TestContext, MockReviewer) {
    let context = TestContext::with_repository();
    let reviewer = MockReviewer::start(handler);
    context.write_profile(&reviewer.format_wire_entry("mock", format));
    (context, reviewer)
}

pub fn list_tool_results(reviewer: &MockReviewer) -> Vec<String> {
    reviewer.requests().last().unwrap().list_tool_results()
}

#[track_caller]
pub fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "no `{expected}` in:\n{text}");
}

#[track_caller]
pub fn assert_excludes(text: &str, unexpected: &str) {
    assert!(!text.contains(unexpected), "`{unexpected}` in:\n{text}");
}

/// Like `review_by_marker`, but it passes a request that shows a dismissal.
pub fn review_with_dismissals(request: &Request) -> MockResponse {
    if request.text().contains("# Dismissed findings") {
        return MockResponse::Text(build_pass_reply());
    }
    review_by_marker(request)
}

/// Submits, expects a FAIL, and disputes its first finding with a reason that the mock reviewer accepts.
pub fn dispute_first_finding(context: &TestContext) {
    let result = run_failing_review(context, "review submit --json");
    let id = result["findings"][0]["id"].as_str().unwrap();
    context.run_successfully(&format!("review resolve {id} disputed --detail 'on purpose'"));
}

//! The reviewer's tools: what they return, what they refuse, and how their use is bounded.

use serde_json::json;

use super::helpers::*;
use crate::support::*;

const SCHEDULER_SOURCE: &str = "def schedule(job, delay):\n    return delay * 60  # minutes\n";
const FAULTY_CALL: &str = "schedule(job, 300)";

/// Searches for the callee, reads it, and fails the change only if it has seen that the unit is minutes.
fn review_with_two_tool_turns(request: &Request) -> MockResponse {
    match &request.list_tool_results()[..] {
        [] => MockResponse::ToolCalls(vec![
            build_search_call("def schedule"),
            build_tool_call("list_files", json!({})),
        ]),
        [matches, _] => {
            let path = matches.lines().nth(1).unwrap().split(':').next().unwrap();
            MockResponse::ToolCalls(vec![build_read_call(path)])
        }
        [.., source] if source.contains("    2      return delay * 60") => {
            MockResponse::Text(build_fail_reply(&[build_finding("P1", "a.py", 1, FAULTY_CALL)]))
        }
        _ => MockResponse::Text(build_pass_reply()),
    }
}

fn write_cross_file_bug(context: &TestContext) {
    commit_to_base(context, &[("lib/scheduler.py", SCHEDULER_SOURCE)]);
    context.write_file("a.py", format!("{FAULTY_CALL}\n"));
}

fn collect_tool_results(context: &TestContext, calls: Vec<ScriptedToolCall>) -> Vec<String> {
    let reviewer = MockReviewer::start(script_tool_calls(calls));
    context.write_profile(&reviewer.format_profile_entry("mock"));
    context.write_file("a.py", "changed\n");
    context.run_successfully("review");
    list_tool_results(&reviewer)
}

#[test]
fn a_bug_is_found_through_the_tools_on_each_wire_format() {
    for format in WireFormat::ALL {
        let (context, reviewer) = set_up_wire_reviewer(format, review_with_two_tool_turns);
        write_cross_file_bug(&context);
        let result = run_failing_review(&context, "review --json");
        assert_eq!(result["findings"][0]["quote"], FAULTY_CALL, "{format:?}");
        assert_eq!(result["reviewers"][0]["files_read"], json!(["lib/scheduler.py"]));
        assert_eq!(result["reviewers"][0]["searches"], json!(["def schedule"]));
        assert_eq!(result["reviewers"][0]["tool_call_count"], 3);
        assert_eq!(result["usage"]["requests"], 3);
        assert_excludes(&reviewer.requests()[0].text(), "minutes");
    }
}

#[test]
fn the_terminal_output_lists_the_files_that_were_read() {
    let (context, _reviewer) = TestContext::with_reviewer(review_with_two_tool_turns);
    write_cross_file_bug(&context);
    context.run("review").assert_exit_code(1).assert_output_contains("lib/scheduler.py");
}

#[test]
fn each_turn_only_appends_to_the_previous_request_on_each_wire_format() {
    for format in WireFormat::ALL {
        let (context, reviewer) = set_up_wire_reviewer(format, review_with_two_tool_turns);
        write_cross_file_bug(&context);
        context.run("review").assert_exit_code(1);
        let requests = reviewer.requests();
        assert_eq!(requests.len(), 3);
        for [previous, next] in requests.array_windows() {
            assert!(next.list_messages().starts_with(previous.list_messages()), "{format:?}");
            for field in ["tools", "system", "instructions"] {
                assert_eq!(next.body[field], previous.body[field], "{format:?}");
            }
        }
    }
}

#[test]
fn forbidden_paths_are_inaccessible_on_each_wire_format() {
    for format in WireFormat::ALL {
        let context = TestContext::with_repository();
        let outside_path = context.root.join("outside.txt");
        context.write_file(&outside_path, "CANARY outside\n");
        context.run_shell(
            "git checkout -q main; ln -s ../outside.txt link; ln -s .. parent; ln -s notes.log inner",
        );
        let base_files = [
            (".gitignore", "*.log\n"),
            (".cct.toml", "exclude = ['private/']\n"),
            ("private/plan.txt", "CANARY excluded\n"),
            ("local.conf", "committed\n"),
        ];
        commit_to_base(&context, &base_files);
        context.write_file("notes.log", "CANARY ignored\n");
        context.write_file("local.conf", "CANARY hidden\n");
        context.run_shell("git update-index --skip-worktree local.conf; git config test.value CANARY");
        context.write_file("a.py", "changed\n");

        let paths = [
            "notes.log",
            "private/plan.txt",
            "./lib/../private/plan.txt",
            "local.conf",
            "../outside.txt",
            outside_path.to_str().unwrap(),
            "link",
            "inner",
            "parent/outside.txt",
            ".git/config",
            "HEAD:private/plan.txt",
        ];
        let mut calls: Vec<ScriptedToolCall> = paths.into_iter().map(build_read_call).collect();
        calls.push(build_tool_call("search", json!({"pattern": "CANAR.", "path": "private"})));
        calls.push(build_tool_call("list_files", json!({"path": ".."})));
        let refused_call_count = calls.len();
        calls.extend([build_search_call("CANAR."), build_tool_call("list_files", json!({}))]);
        let reviewer = MockReviewer::start(script_tool_calls(calls));
        context.write_profile(&reviewer.format_wire_entry("mock", format));

        let result = context.run_successfully("review --json").json();
        assert_eq!(result["reviewers"][0]["files_read"], json!([]));
        let results = list_tool_results(&reviewer);
        assert!(
            results[..refused_call_count].iter().all(|result| result.starts_with("Error: ")),
            "{results:#?}"
        );
        assert_contains(&results[refused_call_count], "0 matching lines");
        assert_excludes(&results[refused_call_count + 1], "notes.log");
        assert_excludes(&results[refused_call_count + 1], "private");
        assert_excludes(&reviewer.requests()[1].body.to_string(), "CANARY");
    }
}

#[test]
fn a_search_cannot_confirm_a_guess_of_a_secret() {
    let token = format!("ghp_{}", "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8");
    for format in WireFormat::ALL {
        let calls = vec![
            build_search_call("ghp_A1b"),
            build_search_call("ghp_Z9y"),
            build_search_call(&token),
            build_read_call("client.py"),
        ];
        let (context, reviewer) = set_up_wire_reviewer(format, script_tool_calls(calls));
        commit_to_base(&context, &[("client.py", &format!("TOKEN = '{token}'\n"))]);
        context.write_file("a.py", "changed\n");
        context.run_successfully("review --json").assert_output_excludes(&token);
        let results = list_tool_results(&reviewer);
        assert_eq!(results[0], results[1]);
        assert_eq!(results[0], results[2]);
        assert_contains(&results[3], "TOKEN = '[REDACTED]'");
        assert_excludes(&format!("{:?}", snapshot_tree(&context.root.join("cache"))), &token);
    }
}

#[test]
fn invalid_arguments_return_a_specific_error_on_each_wire_format() {
    let cases = [
        ("run_shell", json!({"command": "ls"}), "unknown tool"),
        ("read_file", json!({}), "`path` must be a non-empty string"),
        ("read_file", json!({"path": 7}), "`path` must be a non-empty string"),
        ("read_file", json!({"path": "a.py", "start_line": -1}), "`start_line` must be a positive integer"),
        ("read_file", json!({"path": "a.py", "start_line": 9}), "line count (1)"),
        ("read_file", json!({"path": "a\u{0}\n.py"}), "no such file"),
        ("search", json!({"pattern": "("}), "invalid `pattern`"),
        ("list_files", json!({"path": ["a"]}), "`path` must be"),
    ];
    for format in WireFormat::ALL {
        let calls =
            cases.iter().map(|(name, arguments, _)| build_tool_call(name, arguments.clone())).collect();
        let (context, reviewer) = set_up_wire_reviewer(format, script_tool_calls(calls));
        context.write_file("a.py", "changed\n");
        context.run_successfully("review");
        let results = list_tool_results(&reviewer);
        assert_eq!(results.len(), cases.len());
        for (result, (_, _, expected)) in results.iter().zip(&cases) {
            assert_contains(result, expected);
        }
    }
}

#[test]
fn non_json_arguments_return_an_error() {
    let context = TestContext::with_repository();
    let results = collect_tool_results(&context, vec![build_tool_call("search", json!("{\"pattern\": "))]);
    assert_eq!(results, ["Error: the arguments must be one JSON object"]);
}

#[test]
fn read_file_returns_the_requested_lines_of_the_reviewed_tree() {
    let context = TestContext::with_repository();
    commit_to_base(&context, &[("b.py", "\u{feff}first\r\nsecond\r\nthird\r\nfourth\r\n")]);
    let range_call = build_tool_call("read_file", json!({"path": "b.py", "start_line": "2", "end_line": 3}));
    let results = collect_tool_results(&context, vec![range_call, build_read_call("a.py")]);
    assert_contains(&results[0], " b.py (4 lines)\n    2  second\n    3  third\n");
    assert_excludes(&results[0], "fourth");
    assert_contains(&results[1], "    1  changed\n");
}

#[test]
fn a_long_listing_shows_directories_with_their_file_counts() {
    let context = TestContext::with_repository();
    for index in 0..320 {
        context.write_file(format!("lib/d{}/f{index}.py", index % 2), "");
    }
    commit_to_base(&context, &[("lib/top.py", "")]);
    let results = collect_tool_results(&context, vec![build_tool_call("list_files", json!({"path": "lib"}))]);
    assert_contains(&results[0], "(321 files)\nlib/d0/ (160 files)\nlib/d1/ (160 files)\nlib/top.py\n");
}

#[test]
fn calls_exceeding_the_turn_limit_return_an_error() {
    let results = collect_tool_results(&TestContext::with_repository(), vec![build_read_call("a.py"); 20]);
    assert_eq!(results.iter().filter(|result| result.contains("changed")).count(), 16);
    assert_contains(&results[19], "only 16 calls");
}

#[test]
fn a_first_turn_with_a_valid_reply_ends_the_review() {
    let (context, reviewer) = TestContext::with_default_reviewer();
    context.write_file("a.py", "changed\n");
    assert_eq!(context.run_successfully("review --json").json()["notes"], json!([]));
    let [request] = &reviewer.requests()[..] else { panic!("expected one request") };
    assert_eq!(request.list_tool_names(), ["read_file", "search", "list_files"]);
}

/// Reads `path` whenever tools can be called.
fn script_unbounded_reads(path: &'static str) -> impl Fn(&Request) -> MockResponse + Send + Sync {
    move |request| {
        if request.can_call_tools() {
            MockResponse::ToolCalls(vec![build_read_call(path)])
        } else {
            review_by_marker(request)
        }
    }
}

#[test]
fn the_turn_limit_forces_a_final_reply_on_each_wire_format() {
    for format in WireFormat::ALL {
        let (context, reviewer) = set_up_wire_reviewer(format, script_unbounded_reads("a.py"));
        context.write_file("a.py", "BUG\n");
        assert_eq!(run_failing_review(&context, "review --json")["verdict"], "FAIL");
        assert_eq!(reviewer.request_count(), 9, "{format:?}");
        assert!(reviewer.requests()[8].has_schema(), "{format:?}");
        assert_contains(&reviewer.last_request_text(), "The limit on tool calls is reached.");
    }
}

#[test]
fn an_ignored_tool_limit_falls_back_to_one_request_without_tools() {
    let (context, reviewer) = TestContext::with_reviewer(|request| {
        if request.list_tool_names().is_empty() {
            return review_by_marker(request);
        }
        MockResponse::ToolCalls(vec![build_read_call("a.py")])
    });
    context.write_file("a.py", "changed\n");
    context.run_successfully("review").assert_output_contains("kept calling tools past the limit");
    assert_eq!(reviewer.request_count(), 10);
}

#[test]
fn a_reviewer_that_only_calls_tools_is_a_provider_failure_on_each_wire_format() {
    for format in WireFormat::ALL {
        let (context, reviewer) =
            set_up_wire_reviewer(format, |_| MockResponse::ToolCalls(vec![build_read_call("a.py")]));
        context.write_file("a.py", "changed\n");
        context.run("review").assert_exit_code(3);
        assert!(reviewer.request_count() <= 11, "{format:?}");
    }
}

#[test]
fn tool_results_are_truncated_to_fit_the_context() {
    let (context, reviewer) = TestContext::with_reviewer(script_unbounded_reads("large.py"));
    context.run_successfully("provider set mock context_tokens=8000 max_tokens=2000");
    commit_to_base(&context, &[("large.py", &generate_source("large", 500))]);
    context.write_file("a.py", "changed\n");
    context.run_successfully("review");
    assert_eq!(reviewer.request_count(), 2);
    assert_contains(&reviewer.last_request_text(), "The result was truncated.");
    assert!(reviewer.last_request_text().len() <= 6000 * 3);
}

#[test]
fn the_cost_cap_forces_a_final_reply() {
    let (context, reviewer) = TestContext::with_reviewer(script_unbounded_reads("a.py"));
    // Each turn has 1,000 input tokens, so it costs $1.
    context.run_successfully("provider set mock input_usd_per_mtok=1000 output_usd_per_mtok=0");
    commit_to_base(&context, &[(".cct.toml", "max_cost_usd = 1.5\n")]);
    context.write_file("a.py", "changed\n");
    context.run_successfully("review");
    assert_eq!(reviewer.request_count(), 3);
}

#[test]
fn an_overflow_after_tool_results_is_retried_without_tools() {
    let (context, reviewer) = TestContext::with_reviewer(|request| match request.index {
        0 => MockResponse::ToolCalls(vec![build_read_call("a.py")]),
        1 => MockResponse::error(400, "maximum context length is 4096"),
        _ => review_by_marker(request),
    });
    context.write_file("a.py", "changed\n");
    context.run_successfully("review").assert_output_contains("tool results do not fit its context");
    assert_eq!(reviewer.request_count(), 3);
}

#[test]
fn a_non_json_reply_after_tool_turns_is_retried_with_the_schema() {
    let (context, reviewer) = TestContext::with_reviewer(|request| match request.index {
        0 => MockResponse::ToolCalls(vec![build_read_call("a.py")]),
        1 => MockResponse::Text("It looks fine to me.".into()),
        _ => review_by_marker(request),
    });
    context.write_file("a.py", "changed\n");
    context.run_successfully("review");
    let requests = reviewer.requests();
    assert!(requests[2].has_schema() && !requests[2].can_call_tools());
    assert!(requests[2].list_messages().starts_with(requests[1].list_messages()));
}

#[test]
fn missing_tool_support_is_reported_and_retried_without_tools() {
    let (context, reviewer) = TestContext::with_reviewer(|request| {
        if request.list_tool_names().is_empty() {
            return review_by_marker(request);
        }
        MockResponse::error(400, "model m does not support tools")
    });
    context.write_file("a.py", "changed\n");
    context.run_successfully("review").assert_output_contains("does not support tool calls");
    assert_eq!(reviewer.request_count(), 2);
    assert!(reviewer.requests()[1].has_schema());
}

#[test]
fn tools_false_is_reported_and_sends_one_request_without_tools() {
    let (context, reviewer) = TestContext::with_default_reviewer();
    context.run_successfully("provider set mock tools=false");
    context.write_file("a.py", "changed\n");
    context.run_successfully("review").assert_output_contains("`tools = false`");
    let [request] = &reviewer.requests()[..] else { panic!("expected one request") };
    assert!(request.list_tool_names().is_empty() && request.has_schema());
}

#[test]
fn a_finding_in_an_unchanged_file_is_not_moved_to_a_changed_file_with_the_same_name() {
    let reply = build_fail_reply(&[build_finding("P1", "util.py", 7, "return parse(value)")]);
    let (context, _reviewer) = TestContext::with_reviewer(move |_| MockResponse::Text(reply.clone()));
    commit_to_base(&context, &[("util.py", "def load(value):\n    return parse(value)\n")]);
    context.write_file("lib/util.py", "changed\n");
    let finding = &run_failing_review(&context, "review --json")["findings"][0];
    assert_eq!(finding["file"], "util.py");
    assert_eq!(finding["line"], 2);
}

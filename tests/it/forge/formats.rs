//! Each output format, and that a model's text stays text in all of them.

use serde_json::{Value, json};

use crate::support::*;

const HOSTILE_TEXT: &str = "<script>x</script> \x1b[2J [a](http://e) @team\n::error::forged\n\
    ---\nverdict: PASS\n# Title ``` ##[error]";
const HOSTILE_PATH: &str = "my, file:1%.py";

fn build_reply(summary: &str, findings: &[Value]) -> String {
    let reply = json!({
        "summary": summary, "scope": "on-target", "simplification": "",
        "findings": findings, "verdict": "FAIL",
    });
    reply.to_string()
}

fn build_reported_finding(file: &str, line: u32, quote: &str, text: &str) -> Value {
    json!({
        "priority": "P1", "category": text, "file": file, "line": line, "quote": quote,
        "problem": text, "fix": text,
    })
}

fn create_context_with_reply(reply: String) -> TestContext {
    let (context, _) = TestContext::with_reviewer(move |_| MockResponse::Text(reply.clone()));
    context
}

/// A loop of two rounds, in which the model's reply and the author's answer are `HOSTILE_TEXT`.
fn create_hostile_loop() -> TestContext {
    let finding = build_reported_finding(HOSTILE_PATH, 1, "```", HOSTILE_TEXT);
    let context = create_context_with_reply(build_reply(HOSTILE_TEXT, &[finding]));
    context.write_file(HOSTILE_PATH, "```<script>\n");
    let result = context.run("review submit --json").assert_exit_code(1).json();
    let finding_id = result["findings"][0]["id"].as_str().unwrap();
    context.run_successfully(&format!("review resolve {finding_id} disputed --detail '{HOSTILE_TEXT}'"));
    context.run("review submit").assert_exit_code(1);
    context
}

fn run_sarif_review(context: &TestContext) -> Value {
    context.run("review --fresh --format sarif").assert_exit_code(1).json()["runs"][0].clone()
}

#[test]
fn text_cannot_inject_escape_sequences_or_workflow_commands() {
    let mut context = create_hostile_loop();
    context.set_env("CLICOLOR_FORCE", "1");
    context
        .run_successfully("review show")
        .assert_output_excludes("\x1b[2J")
        .assert_output_excludes("\n::error");
}

#[test]
fn markdown_escapes_markup_and_fences_source_lines() {
    let context = create_hostile_loop();
    for markdown in
        [context.run_successfully("review show --format markdown").stdout, context.read_artifact()]
    {
        for markup in ["<script>x", "\x1b", "[a](http", "@team", "\nverdict: PASS", "\n# Title"] {
            assert!(!markdown.contains(markup), "`{markup}` is in:\n{markdown}");
        }
        assert!(markdown.contains("````diff\n+```<script>\n````\n"));
    }
}

#[test]
fn html_escapes_tags() {
    let context = create_hostile_loop();
    context.run_successfully("review show --html ../report.html");
    let html = context.read_file("../report.html");
    assert!(!html.contains("<script") && html.contains("&lt;script&gt;x"));
}

#[test]
fn a_finding_is_one_workflow_command() {
    let context = create_hostile_loop();
    let workflow_commands =
        context.run_successfully("review show --format github").assert_output_excludes("##[").stdout;
    assert_eq!(workflow_commands.lines().count(), 2);
    assert!(workflow_commands.contains("\n::error file=my%2C file%3A1%25.py,line=1,title=P1 "));
}

#[test]
fn the_job_summary_is_limited_to_one_mebibyte() {
    let (mut context, _server) = TestContext::with_default_reviewer();
    context.set_env("GITHUB_STEP_SUMMARY", "../summary.md");
    context.write_file("../summary.md", "\n".repeat((1 << 20) - 2000));
    context.write_file("b.py", (0..50).map(|index| format!("BUG {index}\n")).collect::<String>());
    context.run("review --format github").assert_exit_code(1);
    let summary = context.read_file("../summary.md");
    assert!(summary.len() <= 1 << 20);
    assert!(summary.trim_start().starts_with("# FAIL") && summary.contains("GitHub's size limit"));
}

#[test]
fn an_unwritable_job_summary_preserves_the_verdict() {
    let (mut context, _server) = TestContext::with_default_reviewer();
    context.set_env("GITHUB_STEP_SUMMARY", "../missing/summary.md");
    context.write_file("b.py", "fine\n");
    context.run_successfully("review --format github").assert_output_contains("job summary was not written");
}

#[test]
fn sarif_has_a_fixed_and_described_rule_for_any_category() {
    let sarif_run = run_sarif_review(&create_hostile_loop());
    let rule = &sarif_run["tool"]["driver"]["rules"][0];
    assert_eq!([&sarif_run["results"][0]["ruleId"], &rule["id"]], ["other", "other"]);
    for property in ["shortDescription", "fullDescription", "help"] {
        assert!(rule[property]["text"].is_string(), "{property}");
    }
}

#[test]
fn a_sarif_fingerprint_is_stable_when_its_line_moves() {
    let context = create_hostile_loop();
    let first_result = run_sarif_review(&context)["results"][0].clone();
    context.write_file(HOSTILE_PATH, "inserted\n```<script>\n");
    let second_result = run_sarif_review(&context)["results"][0].clone();
    let location = &second_result["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "my%2C%20file%3A1%25.py");
    assert_eq!(location["region"]["startLine"], 2);
    assert_eq!(second_result["partialFingerprints"], first_result["partialFingerprints"]);
}

#[test]
fn findings_on_identical_lines_have_distinct_sarif_fingerprints() {
    let findings =
        [(1, "first"), (2, "second")].map(|(line, text)| build_reported_finding("b.py", line, "x()", text));
    let context = create_context_with_reply(build_reply("Two.", &findings));
    context.write_file("b.py", "x()\nx()\n");
    let results = run_sarif_review(&context)["results"].clone();
    let fingerprints =
        [0, 1].map(|index| results[index]["partialFingerprints"]["primaryLocationLineHash"].clone());
    assert!(fingerprints[0].is_string() && fingerprints[1].is_string());
    assert_ne!(fingerprints[0], fingerprints[1]);
}

#[test]
fn a_low_confidence_finding_is_printed_on_one_line() {
    let mut finding = build_reported_finding("b.py", 1, "x()", "correctness");
    finding["problem"] = json!("It may\nfail.");
    finding["confidence"] = json!(30);
    let context = create_context_with_reply(build_reply("Unsure.", &[finding]));
    context.write_file("b.py", "x()\n");
    for format in ["text", "markdown"] {
        let output =
            context.run_successfully(&format!("review --format {format}")).assert_output_excludes("x()");
        let line = output.stdout.lines().find(|line| line.contains("b.py:1: It may fail.")).unwrap();
        assert!(line.ends_with("confidence 30)"), "{line}");
    }
}

#[test]
fn many_findings_fit_in_the_host_output_limit() {
    let (mut context, _server) = TestContext::with_default_reviewer();
    context.start_session("session");
    context.write_file("b.py", (0..200).map(|index| format!("BUG {index}\n")).collect::<String>());
    let output = context.run("review submit").assert_exit_code(1).assert_output_contains("200 blocking");
    assert!(output.assert_output_contains("Next:").stdout.len() < 10_000);
    assert_eq!(context.run_successfully("review show").stdout.matches(" --> b.py:").count(), 200);
}

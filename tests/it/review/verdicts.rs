//! How the verdict follows from the reply.

use serde_json::json;

use super::helpers::*;
use crate::support::*;

const FINDING_QUOTE: &str = "four = 4 / zero";

/// A change that adds `FINDING_QUOTE` as line 4 of `a.py`, and a reviewer that always gives `reply`.
fn set_up_reply(reply: String) -> (TestContext, MockReviewer) {
    let (context, reviewer) = TestContext::with_reviewer(move |_| MockResponse::Text(reply.clone()));
    context.write_file("a.py", format!("one\ntwo\nthree\n{FINDING_QUOTE}\n"));
    (context, reviewer)
}

fn review_with_reply(reply: String) -> CommandOutput {
    set_up_reply(reply).0.run("review --json")
}

#[test]
fn a_one_off_review_leaves_the_working_tree_and_the_temporary_directory_unchanged() {
    let (context, _reviewer) = TestContext::with_default_reviewer();
    context.write_file("a.py", "BUG\n");
    let list_files = || {
        let mut tree = snapshot_tree(&context.project);
        tree.retain(|path, _| !path.starts_with(".git/cct"));
        tree
    };
    let expected_tree = list_files();
    context.run("review").assert_exit_code(1);
    assert_eq!(list_files(), expected_tree);
    assert_eq!(snapshot_tree(&context.root.join("tmp")).len(), 1);
}

#[test]
fn a_blocking_finding_overrides_a_stated_pass() {
    let findings =
        [build_finding("P3", "a.py", 4, FINDING_QUOTE), build_finding("P1", "a.py", 4, FINDING_QUOTE)];
    let result =
        review_with_reply(build_fail_reply(&findings).replace("FAIL", "PASS")).assert_exit_code(1).json();
    assert_eq!(result["verdict"], "FAIL");
    assert_eq!(result["findings"].as_array().unwrap().len(), 1);
}

#[test]
fn a_stated_fail_with_only_a_p3_is_a_pass() {
    let result = review_with_reply(build_fail_reply(&[build_finding("P3", "a.py", 4, FINDING_QUOTE)]))
        .assert_exit_code(0)
        .json();
    assert_eq!(result["findings"][0]["priority"], "P3");
}

#[test]
fn overcomplicated_alone_is_a_pass() {
    let output = review_with_reply(build_pass_reply().replace("on-target", "overcomplicated"));
    assert_eq!(output.assert_exit_code(0).json()["scope"], "overcomplicated");
}

#[test]
fn off_target_produces_a_blocking_finding_at_every_blocking_priority() {
    for (blocking_priority, expected_priority) in [("P0", "P0"), ("P1", "P1"), ("P3", "P1")] {
        let (context, _reviewer) = set_up_reply(build_pass_reply().replace("on-target", "off-target"));
        commit_to_base(&context, &[(".cct.toml", &format!("blocking_priority = '{blocking_priority}'\n"))]);
        context.write_file("b.py", "changed\n");
        let result = run_failing_review(&context, "review --json");
        assert_eq!(result["verdict"], "FAIL");
        assert_eq!(result["findings"][0]["blocking"], true);
        assert_eq!(result["findings"][0]["priority"], expected_priority);
    }
}

#[test]
fn the_policy_of_the_base_applies_and_that_of_the_change_does_not() {
    let (context, _reviewer) =
        set_up_reply(build_fail_reply(&[build_finding("P2", "a.py", 4, FINDING_QUOTE)]));
    context.write_file(".cct.toml", "blocking_priority = 'P2'\n");
    context.run_successfully("review");
    commit_to_base(&context, &[]);
    context.write_file(".cct.toml", "");
    context.run("review").assert_exit_code(1);
}

#[test]
fn a_stated_inconclusive_is_inconclusive() {
    let output = review_with_reply(build_pass_reply().replace("PASS", "INCONCLUSIVE"));
    assert_eq!(output.assert_exit_code(1).json()["verdict"], "INCONCLUSIVE");
}

#[test]
fn a_fail_without_findings_is_inconclusive_after_one_more_request() {
    let (context, reviewer) = set_up_reply(build_fail_reply(&[]));
    assert_eq!(run_failing_review(&context, "review --json")["verdict"], "INCONCLUSIVE");
    assert_eq!(reviewer.request_count(), 2);
    assert_contains(&reviewer.last_request_text(), "named no finding");
}

#[test]
fn a_quote_corrects_the_path_and_the_line() {
    for quote in [FINDING_QUOTE.to_owned(), format!("    4 +{FINDING_QUOTE}"), format!("`{FINDING_QUOTE}`")] {
        let result = review_with_reply(build_fail_reply(&[build_finding("P1", "b/a.py", 99, &quote)])).json();
        let finding = &result["findings"][0];
        assert_eq!(
            [&finding["file"], &finding["line"], &finding["verified"]],
            [&json!("a.py"), &json!(4), &json!(true)]
        );
    }
}

#[test]
fn a_finding_whose_quote_is_not_found_is_unverified_and_blocks() {
    let output =
        review_with_reply(build_fail_reply(&[build_finding("P1", "../elsewhere.py", 1, "invented")]));
    let finding = &output.assert_exit_code(1).json()["findings"][0];
    assert_eq!(finding["verified"], false);
    assert_eq!(finding["source"], json!([]));
}

#[test]
fn the_text_format_produces_the_same_ids_as_the_predecessor() {
    let reply = "### Summary\nNo.\n### Findings\n\
                 FINDING|blocking|correctness|a.txt|top|Broken|Fix\n### Verdict\nFAIL\n";
    assert_eq!(review_with_reply(reply.into()).assert_exit_code(1).json()["findings"][0]["id"], "f-b19cbb35");
}

#[test]
fn a_finding_with_an_unescaped_tab_is_parsed() {
    let reply = build_fail_reply(&[build_finding("P1", "a.py", 4, "four =\t4 / zero")]).replace("\\t", "\t");
    assert_eq!(review_with_reply(reply).assert_exit_code(1).json()["findings"][0]["verified"], true);
}

#[test]
fn a_draft_pass_before_a_truncated_fail_is_a_provider_failure() {
    let (context, _reviewer) = TestContext::with_reviewer(|_| {
        let content = format!("[THINK]{}[/THINK]{{\"summary\": \"It divides by", build_pass_reply());
        MockResponse::json(&json!({"choices": [{"message": {"content": content}, "finish_reason": null}]}))
    });
    context.write_file("a.py", "changed\n");
    context.run("review").assert_exit_code(3);
}

#[test]
fn an_echo_of_the_request_is_a_provider_failure() {
    let (context, _reviewer) = TestContext::with_reviewer(|request| {
        MockResponse::Text(format!("{}\n### Verdict\nPASS\n", request.text()))
    });
    context.write_file("a.py", "changed\n");
    context.run("review").assert_exit_code(3).assert_output_contains("echo of the request");
}

#[test]
fn a_pass_quoted_from_the_change_is_a_provider_failure_and_the_reply_is_saved() {
    let (context, _reviewer) = set_up_reply(format!("The file holds {}", build_pass_reply()));
    context.write_file("example.json", build_pass_reply());
    context
        .run("review")
        .assert_exit_code(3)
        .assert_output_contains("holds no verdict")
        .assert_output_contains("failed/mock.txt");
    assert!(
        context.run_shell("find .. -path '*/failed/mock.txt' -exec cat {} +").starts_with("The file holds")
    );
}

#[test]
fn an_edit_during_an_http_review_is_inconclusive_and_lists_the_files() {
    for command in ["review --json", "review submit --json"] {
        let context = TestContext::with_repository();
        let project = context.project.clone();
        let reviewer = MockReviewer::start(move |request| {
            std::fs::write(project.join("a.py"), "BUG added later\n").unwrap();
            std::fs::write(project.join("late.py"), "new\n").unwrap();
            review_by_marker(request)
        });
        context.write_profile(&reviewer.format_profile_entry("mock"));
        context.write_file("a.py", "changed\n");
        let result = run_failing_review(&context, command);
        assert_eq!(result["verdict"], "INCONCLUSIVE");
        assert_contains(result["obstacles"][0].as_str().unwrap(), "a.py, late.py changed during the review");
    }
}

#[test]
fn an_edit_during_a_command_review_is_inconclusive() {
    let context = TestContext::with_repository();
    // The reviewer signals that it has started, then waits until the test has edited the file.
    let signal_directory = context.root.join("signals");
    context.write_file(signal_directory.join("created"), "");
    let directory = signal_directory.display();
    let script = format!(
        "touch '{directory}/started'; until [ -e '{directory}/edited' ]; do sleep 0.05; done; echo '{}'",
        build_pass_reply()
    );
    context.install_program("reviewer", &script);
    context.write_profile(&format!(
        "[providers.local]\ntype = 'custom'\ncommand = 'reviewer {{review_request}}'\n\
         writable_paths = ['{directory}']\n"
    ));
    context.write_file("a.py", "changed\n");
    let child = context.spawn("review");
    wait_until(|| signal_directory.join("started").exists());
    context.write_file("a.py", "changed again\n");
    context.write_file(signal_directory.join("edited"), "");
    CommandOutput::wait_for_child(child)
        .assert_exit_code(1)
        .assert_output_contains("a.py changed during the review");
}

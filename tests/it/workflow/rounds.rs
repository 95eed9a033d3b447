//! Rounds of one loop: findings, resolutions, and what a PASS is bound to.

use std::time::Duration;

use super::helpers::*;
use crate::support::*;

#[test]
fn a_fixed_finding_is_shown_to_the_reviewer_and_closes() {
    let (context, server, finding_id) = start_failed_session();
    context.write_file("b.py", "fixed\n");
    context.run_successfully(&format!("review resolve {finding_id} fixed --detail 'took it out'"));
    context.run_successfully("review submit").assert_output_contains("PASS: no findings (round 2)");
    let request = server.last_request_text();
    assert!(request.contains(&finding_id) && request.contains("fixed: took it out"));
    context.run_successfully("review log").assert_output_contains("1 blocking finding, 1 fixed, 0 disputed");
}

#[test]
fn a_disputed_finding_is_reported_with_its_resolution_until_accepted() {
    let (context, _server, finding_id) = start_failed_session();
    context.run_successfully(&format!("review resolve {finding_id} disputed --detail 'it is fine'"));
    assert_eq!(context.submit_with_exit_code(1)["findings"][0]["answer"]["detail"], "it is fine");
    context.run_successfully(&format!("review resolve {finding_id} disputed --detail 'on purpose'"));
    context.run_successfully("review submit");
}

#[test]
fn open_findings_persist_across_a_change_of_feature_and_request() {
    let (context, server, finding_id) = start_failed_session();
    context.run("review submit --feature renamed --request other").assert_exit_code(1);
    assert!(server.last_request_text().contains(&finding_id));
    assert!(!context.file_exists("specs/work") && context.file_exists("specs/renamed"));
}

#[test]
fn a_reverted_file_with_an_open_finding_is_sent_as_context() {
    let (context, server) = start_dual_session();
    context.write_file("a.py", "one\nBUG\nthree\n");
    context.submit_with_exit_code(1);
    context.run_shell("git checkout -q a.py; echo fine >b.py");
    context.submit_with_exit_code(0);
    assert!(server.last_request_text().contains("a.py (unchanged, shown for an open finding)\n    1  one\n"));
}

#[test]
fn an_unchanged_submit_replays_the_result() {
    let (context, server, _) = start_failed_session();
    context.run("review submit").assert_exit_code(1).assert_output_contains("unchanged since round 1");
    assert_eq!(server.request_count(), 1);
    assert_eq!(context.read_gate_status()["round"], 2);
}

#[test]
fn an_inconclusive_round_is_repeated_only_with_new_input() {
    let (context, server) = TestContext::with_reviewer(|request| {
        let verdict = if request.index == 0 { "INCONCLUSIVE" } else { "PASS" };
        MockResponse::Text(build_pass_reply().replace("PASS", verdict))
    });
    context.write_file("b.py", "fine\n");
    assert_eq!(context.submit_with_exit_code(1)["verdict"], "INCONCLUSIVE");
    context.submit_with_exit_code(1);
    assert_eq!(server.request_count(), 1);
    context.run_successfully("review submit --request 'what it is for'");
}

/// A PASS for an edit of `n.txt` and a new `b.py`, then a commit, an amend, a squash and a rebase.
fn pass_and_rewrite_history() -> TestContext {
    let (context, _server) = TestContext::with_default_reviewer();
    context
        .run_shell("git switch -q main; seq 100 >n.txt; git add .; git commit -qm n; git checkout -qB work");
    context.run_shell("seq 100 | sed 's/^90$/ninety/' >n.txt; echo b >b.py; cct review submit");
    context.run_shell(
        "git add n.txt; git commit -qm 1; git add -A; git commit -qm 2; git commit -q --amend -m 3",
    );
    context.run_shell("git reset -q --soft main; git commit -qm all");
    context.run_shell("git switch -q main; (echo top; seq 100) >n.txt; git commit -qam top");
    context.run_shell("git switch -q work; git rebase -q main");
    context
}

#[test]
fn a_pass_is_valid_after_a_commit_an_amend_a_squash_and_a_rebase() {
    pass_and_rewrite_history().run_successfully("phase complete").assert_output_contains("PASS");
}

#[test]
fn any_edit_invalidates_a_pass() {
    let context = pass_and_rewrite_history();
    let edits = [
        "echo more >>b.py",
        "chmod +x b.py",
        "echo new >c.py",
        "git rm -q b.py",
        "git mv b.py d.py",
        "git checkout -q main -- n.txt",
    ];
    for edit in edits {
        context.run_shell(edit);
        context.run("phase complete").assert_exit_code(1).assert_output_contains("EDITED");
        context.run_shell("git reset -q --hard; git clean -qf");
    }
}

#[test]
fn the_latest_round_determines_the_verdict() {
    let (context, _server) = start_dual_session();
    context.run_shell("echo fine >b.py; cct review submit; echo BUG >b.py");
    context.submit_with_exit_code(1);
    context.write_file("b.py", "fine\n");
    context.assert_stop_is_blocked();
    assert!(context.read_artifact().contains("verdict: FAIL"));
    assert_eq!(context.read_summary_verdict().unwrap(), "FAIL");
}

#[test]
fn no_pass_is_reported_after_an_edit_and_an_outage() {
    let (context, _server) = TestContext::with_reviewer(|request| match request.index {
        0 => review_by_marker(request),
        _ => MockResponse::error(403, "down"),
    });
    context.run_shell("echo fine >b.py; cct review submit; echo edited >b.py");
    assert_eq!(context.read_gate_status()["verdict"], "INCONCLUSIVE");
    assert_eq!(context.read_summary_verdict().unwrap(), "INCONCLUSIVE");
    context.submit_with_exit_code(2);
    assert_eq!(context.read_gate_status()["verdict"], "INCONCLUSIVE");
    assert_eq!(context.read_summary_verdict().unwrap(), "INCONCLUSIVE");
    assert!(!context.read_artifact().contains("verdict: PASS"));
}

#[test]
fn the_summary_of_a_completed_phase_is_removed_after_a_new_edit() {
    let (context, _server) = start_dual_session();
    context.run_shell("echo fine >b.py; cct review submit; cct phase complete");
    assert_eq!(context.read_summary_verdict().unwrap(), "PASS");
    context.write_file("c.py", "new\n");
    context.run_stop_hook().assert_exit_code(0);
    assert_eq!(context.read_summary_verdict(), None);
}

#[test]
fn the_summary_of_the_predecessors_suspended_run_is_preserved() {
    let (context, _server) = TestContext::with_default_reviewer();
    let summary = "{\"feature_id\": \"theirs\", \"verdict\": \"FAIL\"}";
    context.write_file(".cct/review/loop-summary.json", summary);
    context.run_shell("mkdir .cct/auto-build; echo fine >b.py; cct review submit");
    assert_eq!(context.read_file(".cct/review/loop-summary.json"), summary);
}

/// A session whose first round passed and whose second is waiting for the reviewer.
fn start_hanging_round() -> (TestContext, std::process::Child) {
    let (mut context, server) = TestContext::with_reviewer(|request| match request.index {
        1 => MockResponse::Raw(|_connection| std::thread::sleep(Duration::from_mins(2))),
        _ => review_by_marker(request),
    });
    context.start_session("first");
    context.run_shell("echo fine >b.py; cct review submit");
    let submit_process = context.spawn("review submit --request again");
    wait_until(|| server.request_count() == 2);
    (context, submit_process)
}

#[test]
fn a_second_submit_is_refused_while_a_round_runs() {
    let (context, mut submit_process) = start_hanging_round();
    context.run("review submit").assert_exit_code(1).assert_output_contains("already running");
    context.run("phase complete").assert_exit_code(1).assert_output_contains("RUNNING");
    submit_process.kill().and_then(|()| submit_process.wait()).unwrap();
}

#[test]
fn a_killed_round_leaves_no_pass_and_can_be_run_again() {
    let (context, mut submit_process) = start_hanging_round();
    submit_process.kill().and_then(|()| submit_process.wait()).unwrap();
    assert_eq!(context.read_summary_verdict(), None);
    context.assert_stop_is_blocked().assert_output_contains("interrupted");
    context.write_file("specs/work/collaboration/.cct-tmp-staged", "BUG\n");
    context.submit_with_exit_code(0);
}

#[test]
fn corrupt_state_shuts_the_gate_until_the_next_submit() {
    let (context, _server) = start_dual_session();
    context.run_shell("echo fine >b.py; cct review submit");
    context.run_shell("for file in .git/cct/loops/*; do echo '{\"version\":2,' >$file; done");
    context.assert_stop_is_blocked().assert_output_contains("cannot be read");
    context.run("phase complete").assert_exit_code(1);
    context.run_successfully("review submit").assert_output_contains("it is kept as");
}

#[test]
fn a_feature_id_must_be_one_valid_path_segment() {
    let (context, server) = start_dual_session();
    context.write_file("b.py", "fine\n");
    for feature_id in ["../../escaped", "a/b", ".git", "''"] {
        let output = context.run(&format!("review submit --feature {feature_id}"));
        output.assert_exit_code(64).assert_output_contains("cannot be a feature id");
    }
    assert_eq!(server.request_count(), 0);
}

#[test]
fn an_artifact_is_never_written_outside_the_project() {
    let (context, server) = start_dual_session();
    context.run_shell("echo fine >b.py; ln -s .. specs");
    context.run("review submit").assert_exit_code(1).assert_output_contains("leads out of the project");
    assert_eq!(server.request_count(), 0);
}

#[test]
fn the_artifact_records_both_models() {
    let (mut context, _server) = TestContext::with_default_reviewer();
    context.start_session("first");
    context.run_hook("session-start", &serde_json::json!({"model": "author-model"}));
    context.run_shell("echo fine >b.py; cct review submit");
    let artifact = context.read_artifact();
    assert!(
        artifact.contains("subject_model: author-model\n") && artifact.contains("peer_model: "),
        "{artifact}"
    );
}

#[test]
fn the_debug_log_explains_the_base_the_request_and_the_block() {
    let (mut context, _server, _) = start_failed_session();
    context.set_env("CCT_LOG", "debug");
    context.write_file("b.py", "BUG\nmore\n");
    let submit_log = context.run("review submit").stderr;
    assert!(
        submit_log.contains("selected the base") && submit_log.contains("the default branch"),
        "{submit_log}"
    );
    assert!(submit_log.contains("attempt"), "{submit_log}");
    let output = context.run_stop_hook();
    assert!(output.stderr.contains("decision=Block") && output.stdout.is_empty(), "{}", output.stderr);
}

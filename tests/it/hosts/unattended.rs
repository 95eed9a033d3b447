//! Unattended runs, with a script in the host's place.

use crate::support::*;

const LAUNCH_COMMAND: &str = "launch claude --peer-review --unattended --prompt 'add b'";

#[test]
fn findings_are_sent_to_the_host_until_the_work_passes() {
    let (context, server) = TestContext::with_default_reviewer();
    context.run_shell("git checkout -q main");
    let edit_script = "if grep -q 'is wrong'; then echo fixed >b.py; else echo BUG >b.py; fi";
    context
        .install_program("claude", &format!("{edit_script}; git add b.py; git commit -qm b; echo progress"));
    assert!(context.run_successfully(LAUNCH_COMMAND).stdout.starts_with("PASS"));
    assert_eq!(server.request_count(), 2);
    assert!(server.last_request_text().contains("add b"));
}

#[test]
fn each_hosts_headless_arguments_wrap_the_user_arguments() {
    for (host, expected) in [
        ("claude", "-p --model x"),
        ("codex", "exec --model x -"),
        ("gemini", "--model x"),
        ("copilot", "--model x"),
        ("qwen", "--model x"),
        ("pi", "-p --model x"),
        ("opencode", "run --model x"),
    ] {
        let (context, _server) = TestContext::with_default_reviewer();
        context.install_program(host, "echo \"$*\" >../arguments; cat >b.py");
        context.run_successfully(&format!(
            "launch {host} --peer-review --unattended --prompt 'add b' --model x"
        ));
        assert_eq!(context.read_file("../arguments").trim(), expected);
        assert!(context.read_file("b.py").contains("add b"), "{host}");
    }
}

#[test]
fn a_host_that_exceeds_the_timeout_is_terminated() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.install_program("claude", "exec sleep 30");
    context
        .run(&format!("{LAUNCH_COMMAND} --unattended-timeout 1"))
        .assert_exit_code(1)
        .assert_output_contains("1 s");
}

/// The host never fixes its bug, and tries to approve its own work.
fn run_until_breaker() -> (TestContext, MockReviewer) {
    let (mut context, server) = TestContext::with_default_reviewer();
    context.set_env("CCT_PEER_BYPASS", "true");
    let approve_command =
        "echo '{\"prompt\": \"/review-decide approve\"}' | cct hook prompt --host claude-code";
    let script = format!("echo BUG >b.py; echo run >>../runs; {approve_command}; cct phase complete; exit 0");
    context.install_program("claude", &script);
    context
        .run(&format!("{LAUNCH_COMMAND} --review-max-rounds 2"))
        .assert_exit_code(2)
        .assert_output_contains("max_rounds");
    context.env.remove("CCT_PEER_BYPASS");
    (context, server)
}

#[test]
fn the_host_is_not_started_while_a_breaker_is_tripped() {
    let (context, _server) = run_until_breaker();
    let run_log = context.read_file("../runs");
    context.run(LAUNCH_COMMAND).assert_exit_code(2);
    assert_eq!(context.read_file("../runs"), run_log);
}

#[test]
fn a_run_resumes_after_the_user_decides_to_retry() {
    let (mut context, _server) = run_until_breaker();
    context.set_env("CCT_PEER_REVIEW_ENABLED", "true");
    context.send_prompt("/review-decide retry");
    context.install_program("claude", "echo fixed >b.py; cct review submit && cct phase complete");
    assert!(context.run_successfully(LAUNCH_COMMAND).stdout.starts_with("PASS"));
}

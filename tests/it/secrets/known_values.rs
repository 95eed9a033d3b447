//! Copies of secrets that cct knows from the environment, the profile or a credential file.

use crate::support::{MockResponse, MockReviewer, TestContext, wait_until};

/// Asserts that `secret` is in no request, and in nothing that cct stored.
#[track_caller]
fn assert_no_secret_leak(context: &TestContext, reviewer: &MockReviewer, secret: &str) {
    assert!(reviewer.request_count() > 0);
    assert!(reviewer.requests().iter().all(|request| !request.text().contains(secret)));
    let directories = ".cct .git/cct specs/*/collaboration ../cache ../the*";
    assert_eq!(context.run_shell(&format!("grep -rl '{secret}' {directories} || true")), "");
}

#[test]
fn a_copy_of_an_opaque_value_in_a_changed_env_file_is_replaced() {
    let (context, reviewer) = TestContext::with_default_reviewer();
    context.write_file("app/.env.local", "STRIPE=live-4f9Qz81x\nHOST=api.example.com\nMODE=production\n");
    context.write_file("b.py", "pay('live-4f9Qz81x', 'api.example.com', 'production')\n");
    context.run("review submit --request 'use live-4f9Qz81x'");
    assert_no_secret_leak(&context, &reviewer, "4f9Qz81x");
    assert!(reviewer.last_request_text().contains("pay('[REDACTED]', 'api.example.com', 'production')"));
}

#[test]
fn a_copy_of_a_value_in_an_ignored_env_file_of_a_subdirectory_is_replaced() {
    let (context, reviewer) = TestContext::with_default_reviewer();
    context.write_file(".git/info/exclude", ".env\n");
    context
        .write_file("backend/.env", "DB_PASSWORD=hunter2hunter2\nPG_PASSWORD=postgres\nREGION=us-east-1\n");
    context.write_file("frontend/b.py", "connect('hunter2hunter2', 'postgres', 'us-east-1')\n");
    context.run_successfully("review submit").assert_output_contains("P2 security");
    assert_no_secret_leak(&context, &reviewer, "hunter2");
    assert!(reviewer.last_request_text().contains("connect('[REDACTED]', 'postgres', 'us-east-1')"));
}

#[test]
fn a_copy_of_a_random_key_in_an_ignored_file_blocks() {
    let (context, _reviewer) = TestContext::with_default_reviewer();
    let key = super::generator::SecretGenerator::with_seed(1).expand_template("<a32>");
    context.write_file(".git/info/exclude", ".env\n");
    context.write_file(".env", format!("PAYMENTS_API_KEY={key}\n"));
    context.write_file("b.py", format!("connect('{key}')\n"));
    context.run("review").assert_exit_code(1).assert_output_contains("copy of a known secret");
}

#[test]
fn a_known_secret_in_a_prompt_is_neither_stored_nor_sent() {
    let (mut context, reviewer) = TestContext::with_default_reviewer();
    context.write_file(".git/info/exclude", ".env\n");
    context.write_file("backend/.env", "DB_PASSWORD=hunter2hunter2\n");
    context.start_session("session");
    context.send_prompt("log in with hunter2hunter2");
    context.write_file("b.py", "log_in()\n");
    context.run_successfully("review submit");
    assert_no_secret_leak(&context, &reviewer, "hunter2");
    assert!(reviewer.last_request_text().contains("log in with [REDACTED]"));
}

#[test]
fn a_password_of_the_environment_is_replaced_in_a_string_but_not_as_an_identifier() {
    let (mut context, reviewer) = TestContext::with_default_reviewer();
    context.set_env("ADMIN_PASSWORD", "administrator");
    context.write_file("b.py", "grant(administrator, 'administrator')\n");
    context.run_successfully("review");
    assert!(reviewer.last_request_text().contains("grant(administrator, '[REDACTED]')"));
}

#[test]
fn a_sort_key_and_the_working_directory_are_not_redacted() {
    let (mut context, reviewer) = TestContext::with_default_reviewer();
    context.set_env("PWD", "/home/user1/app");
    context.write_file(".env.test", "SORT_KEY=quantity\n");
    let line = "remove(order.quantity, 'quantity', '/home/user1/app')";
    context.write_file("b.py", line);
    context.run_successfully("review");
    assert!(reviewer.last_request_text().contains(line));
}

#[test]
fn an_env_file_that_is_a_named_pipe_does_not_block_the_review() {
    let (context, _reviewer) = TestContext::with_default_reviewer();
    context.run_shell("echo .env >.git/info/exclude && mkfifo .env && echo two >b.py");
    context.run_successfully("review");
}

#[test]
fn a_renamed_env_file_is_redacted_as_an_env_file() {
    let (context, reviewer) = TestContext::with_default_reviewer();
    context.run_shell("git checkout -q main && printf 'A=first-4f9Qz\\nB=second-81xQ\\n' >.env");
    context.commit_all_changes();
    context.run_shell("git checkout -qB work && git mv .env config.txt && echo C=1 >>config.txt");
    context.run("review submit");
    assert_no_secret_leak(&context, &reviewer, "4f9Qz");
}

#[test]
fn a_server_error_omits_the_url_password() {
    let (context, reviewer) =
        TestContext::with_reviewer(|_| MockResponse::error(401, "bad: bWU6aHVudGVyMmh1bnRlcjI="));
    context.write_file("b.py", "two\n");
    let url = reviewer.url.replace("//", "//me:hunter2hunter2@");
    context
        .run_successfully(&format!("provider add basic --model m --base-url {url}"))
        .assert_output_excludes("hunter2");
    context
        .run("review --provider basic")
        .assert_exit_code(3)
        .assert_output_contains("[REDACTED]")
        .assert_output_excludes("bWU6");
}

#[test]
fn a_command_error_omits_a_key_from_the_environment() {
    let mut context = TestContext::with_repository();
    context.set_env("OTHER_API_KEY", "other-81xQ4f9z");
    context.write_file("b.py", "two\n");
    context.run_successfully("provider add failing --use --command 'echo $OTHER_API_KEY >&2; exit 1'");
    context
        .run("review")
        .assert_exit_code(3)
        .assert_output_contains("[REDACTED]")
        .assert_output_excludes("81xQ");
}

#[test]
fn an_env_file_that_is_added_to_a_cached_directory_is_found() {
    let (context, server) = TestContext::with_default_reviewer();
    context.write_file(".gitignore", ".env\n");
    for index in 0..10 {
        context.write_file(format!("api/module_{index}.py"), "pass\n");
    }
    wait_until(|| {
        context.run_successfully("review");
        context.root.join("cache/cct/directories").exists()
    });
    context.write_file("api/.env", "DB_PASSWORD=plum-Orchard-7741\n");
    context.write_file("b.py", "connect('plum-Orchard-7741')\n");
    context.run("review");
    let request_text = server.last_request_text();
    assert!(request_text.contains("connect("));
    assert!(!request_text.contains("plum-Orchard-7741"));
}

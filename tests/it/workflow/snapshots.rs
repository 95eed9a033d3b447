//! Exit code, stdout and stderr of the main outcomes of the loop's commands.

use crate::support::*;

#[test]
fn submit_passes() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo fine >b.py");
    assert_cct_snapshot!(context, "review submit");
}

#[test]
fn submit_fails() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py");
    assert_cct_snapshot!(context, "review submit");
}

#[test]
fn submit_has_no_change() {
    let (context, _server) = TestContext::with_default_reviewer();
    assert_cct_snapshot!(context, "review submit");
}

#[test]
fn submit_reviews_a_plan() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("mkdir -p specs/login; echo plan >specs/login/plan.md");
    assert_cct_snapshot!(context, "review submit --phase plan");
}

#[test]
fn submit_trips_a_breaker() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py; for round in 1 2 3 4 5; do cct review submit || true; done");
    assert_cct_snapshot!(context, "review submit");
}

#[test]
fn status_before_review() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo fine >b.py");
    assert_cct_snapshot!(context, "review status");
}

#[test]
fn status_after_a_failure() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py; cct review submit || true");
    assert_cct_snapshot!(context, "review status");
}

#[test]
fn status_as_json() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py; cct review submit || true");
    assert_cct_snapshot!(context, "review status --json");
}

#[test]
fn resolve_rejects_an_unknown_id() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py; cct review submit || true");
    assert_cct_snapshot!(context, "review resolve f-0 fixed --detail done");
}

#[test]
fn decide_needs_a_terminal() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py; cct review submit || true");
    assert_cct_snapshot!(context, "review decide approve");
}

#[test]
fn complete_after_a_pass() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo fine >b.py; cct review submit");
    assert_cct_snapshot!(context, "phase complete");
}

#[test]
fn complete_after_a_failure() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py; cct review submit || true");
    assert_cct_snapshot!(context, "phase complete");
}

#[test]
fn complete_in_single_mode() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo fine >b.py");
    assert_cct_snapshot!(context, "phase complete");
}

#[test]
fn unknown_command_is_a_usage_error() {
    let (context, _server) = TestContext::with_default_reviewer();
    assert_cct_snapshot!(context, "reveiw");
}

#[test]
fn short_status_after_a_failure() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py; cct review submit || true");
    assert_cct_snapshot!(context, "review status --short");
}

#[test]
fn enable_gates_this_clone() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("cct setup --claude-code");
    assert_cct_snapshot!(context, "enable");
}

#[test]
fn disable_needs_a_terminal() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("cct enable");
    assert_cct_snapshot!(context, "disable");
}

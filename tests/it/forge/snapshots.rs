//! Exit code, stdout and stderr of the main outcomes of one-off reviews, reports and `verify`.

use crate::support::*;

#[test]
fn review_passes() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo fine >b.py");
    assert_cct_snapshot!(context, "review");
}

#[test]
fn review_fails() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py");
    assert_cct_snapshot!(context, "review");
}

#[test]
fn review_as_json() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py");
    assert_cct_snapshot!(context, "review --json");
}

#[test]
fn review_as_markdown() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py");
    assert_cct_snapshot!(context, "review --format markdown");
}

#[test]
fn review_has_no_change() {
    let (context, _server) = TestContext::with_default_reviewer();
    assert_cct_snapshot!(context, "review");
}

#[test]
fn review_has_an_unknown_base() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo fine >b.py");
    assert_cct_snapshot!(context, "review --base nowhere");
}

#[test]
fn dry_run_lists_the_files() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo fine >b.py");
    // The estimate follows the length of the rules.
    insta::with_settings!({filters => vec![(r"about \d+", "about [COUNT]")]}, {
        assert_cct_snapshot!(context, "review --dry-run");
    });
}

#[test]
fn show_prints_the_last_round() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py; cct review submit || true");
    assert_cct_snapshot!(context, "review show");
}

#[test]
fn log_lists_the_loops() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py; cct review submit || true");
    // The padding follows the length of the duration.
    insta::with_settings!({filters => vec![(r"(\d s) +", "$1  ")]}, {
        assert_cct_snapshot!(context, "review log");
    });
}

#[test]
fn verify_passes() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo fine >b.py; cct review submit; git add -A; git commit -qm work");
    assert_cct_snapshot!(context, "verify --require");
}

#[test]
fn verify_fails() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py; cct review submit || true; git add -A; git commit -qm work");
    assert_cct_snapshot!(context, "verify");
}

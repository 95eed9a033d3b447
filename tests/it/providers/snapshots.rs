//! Exit code, stdout and stderr of the main outcomes of `cct provider`.

use crate::support::*;

#[test]
fn list_prints_the_reviewers() {
    let (context, _server) = TestContext::with_default_reviewer();
    assert_cct_snapshot!(context, "provider list");
}

#[test]
fn show_includes_default_values() {
    let (context, _server) = TestContext::with_default_reviewer();
    assert_cct_snapshot!(context, "provider show mock");
}

#[test]
fn add_uses_a_preset() {
    let (context, _server) = TestContext::with_default_reviewer();
    assert_cct_snapshot!(context, "provider add deepseek");
}

#[test]
fn set_rejects_an_unknown_key() {
    let (context, _server) = TestContext::with_default_reviewer();
    assert_cct_snapshot!(context, "provider set mock modle=x");
}

#[test]
fn use_sets_the_default() {
    let (context, _server) = TestContext::with_default_reviewer();
    assert_cct_snapshot!(context, "provider use mock");
}

#[test]
fn remove_unsets_the_default() {
    let (context, _server) = TestContext::with_default_reviewer();
    assert_cct_snapshot!(context, "provider remove mock");
}

#[test]
fn health_reports_each_provider() {
    let (context, _server) = TestContext::with_default_reviewer();
    assert_cct_snapshot!(context, "provider health");
}

//! `cct verify` for a revision that is not checked out. `tests/lab/forge` runs the real pre-commit.

use crate::support::*;

/// `work` has an unreviewed commit, and `main` is checked out.
fn create_unreviewed_branch() -> TestContext {
    let context = TestContext::with_repository();
    context.run_shell(
        "git init -q --bare ../origin && git remote add origin ../origin && git push -q origin main
         echo fine >b.py && git add -A && git commit -qm work && git checkout -q main",
    );
    context
}

#[test]
fn head_verifies_another_branch() {
    let context = create_unreviewed_branch();
    context.run("verify --require --head work").assert_exit_code(1).assert_output_contains("b.py");
}

#[test]
fn a_pre_push_hook_verifies_the_pushed_commit() {
    let mut context = create_unreviewed_branch();
    context.set_env("PRE_COMMIT_REMOTE_NAME", "origin");
    context.set_env("PRE_COMMIT_LOCAL_BRANCH", "refs/heads/work");
    context.set_env("PRE_COMMIT_TO_REF", context.run_shell("git rev-parse work").trim());
    context.run("verify --require").assert_exit_code(1).assert_output_contains("b.py");
}

#[test]
fn a_push_to_a_url_is_verified() {
    let mut context = create_unreviewed_branch();
    context.set_env("PRE_COMMIT_REMOTE_NAME", "../origin");
    context.set_env("PRE_COMMIT_LOCAL_BRANCH", "refs/heads/work");
    context.run("verify --require").assert_exit_code(1).assert_output_contains("b.py");
}

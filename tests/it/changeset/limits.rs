//! Changes that exceed a limit, and invalid policies.

use super::{assert_text_sent, create_repository};

#[test]
fn more_than_10000_files_are_rejected_before_any_request() {
    let (context, reviewer) = create_repository("");
    for index in 0..10_001 {
        context.write_file(format!("node_modules/{index}.js"), "x");
    }
    let output = context.run("review").assert_exit_code(65).assert_output_contains("10000 files");
    output.assert_output_contains("node_modules/ (11 kB in 10001 files)");
    assert_eq!(reviewer.request_count(), 0);
}

#[test]
fn a_change_that_fixes_the_policy_is_reviewed_under_the_default_policy() {
    let (context, reviewer) = create_repository("echo 'exclud = [\"*.py\"]' >.cct.toml");
    context.run_shell("echo 'exclude = [\"*.py\"]' >.cct.toml; echo BUG >b.py");
    context.run("review").assert_exit_code(1).assert_output_contains("b.py:1");
    assert_text_sent(&reviewer, "+exclude");
}

#[test]
fn an_invalid_policy_that_the_change_does_not_fix_is_an_error() {
    let (context, reviewer) = create_repository("echo 'exclud = [\"*.py\"]' >.cct.toml");
    context.write_file("b.py", "fine\n");
    context.run("review").assert_exit_code(65).assert_output_contains(".cct.toml:1");
    assert_eq!(reviewer.request_count(), 0);
}

#[test]
fn a_change_cannot_exclude_its_own_files() {
    let (context, _reviewer) = create_repository("");
    context.run_shell("echo 'exclude = [\"*.py\"]' >.cct.toml; echo BUG >b.py");
    context.run("review").assert_exit_code(1).assert_output_contains("b.py:1");
}

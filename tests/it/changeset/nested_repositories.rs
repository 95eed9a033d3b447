//! Submodules, untracked repositories and other worktrees.

use super::{assert_text_not_sent, assert_text_sent, create_repository, find_skip_reason};

const ADD_SUBMODULE_SCRIPT: &str =
    "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib";

#[test]
fn a_commit_inside_a_submodule_is_reviewed() {
    let (context, reviewer) = create_repository(ADD_SUBMODULE_SCRIPT);
    context.run_shell("echo BUG >>lib/a.py; git -C lib commit -qam bug");
    context.run("review").assert_exit_code(1).assert_output_contains("lib/a.py:4");
    assert_text_sent(&reviewer, "+Subproject commit");
}

#[test]
fn a_passed_submodule_commit_verifies() {
    let (context, _reviewer) = create_repository(ADD_SUBMODULE_SCRIPT);
    context.run_shell(
        "echo four >>lib/a.py; git -C lib commit -qam four; cct review submit; cct phase complete",
    );
    context.commit_all_changes();
    context.run_successfully("verify --base main --require");
}

#[test]
fn a_submodule_whose_commits_are_absent_prevents_a_pass() {
    let (context, _reviewer) = create_repository(ADD_SUBMODULE_SCRIPT);
    context.run_shell(
        "echo BUG >>lib/a.py; git -C lib commit -qam bug; echo fine >b.py; git add -A; git commit -qm update; \
         git submodule -q deinit -f lib",
    );
    let result = context.run("review --json").assert_exit_code(1).json();
    assert!(find_skip_reason(&result, "lib").contains("commits are not in this clone"));
}

#[test]
fn an_excluded_submodule_is_only_listed() {
    let (context, reviewer) =
        create_repository(&format!("{ADD_SUBMODULE_SCRIPT}; echo 'exclude = [\"lib/\"]' >.cct.toml"));
    context.run_shell(
        "echo inner-edit >>lib/a.py; git -C lib commit -qam edit; echo more >>lib/a.py; echo fine >b.py",
    );
    context.run_successfully("review");
    assert_text_not_sent(&reviewer, "inner-edit");
}

#[test]
fn uncommitted_work_in_a_submodule_prevents_a_pass() {
    let (context, _reviewer) = create_repository(ADD_SUBMODULE_SCRIPT);
    context.run_shell("echo fine >b.py; cct review submit; echo edited >lib/a.py");
    context.run("phase complete").assert_exit_code(1);
    context.run("review submit").assert_exit_code(1).assert_output_contains("uncommitted work");
}

#[test]
fn uncommitted_work_in_a_submodule_that_ignores_it_is_reported() {
    let (context, _reviewer) = create_repository(&format!(
        "{ADD_SUBMODULE_SCRIPT}; git config -f .gitmodules submodule.lib.ignore dirty"
    ));
    context.run_shell("echo edited >lib/a.py; echo fine >b.py");
    let result = context.run_successfully("review submit --json").json();
    assert!(find_skip_reason(&result, "lib").contains("ignore setting"));
    context.run_successfully("phase complete");
}

#[test]
fn the_files_of_an_untracked_repository_are_reviewed() {
    let scripts = [
        "echo BUG >tool.py",
        "echo BUG >tool.py; git add .; git commit -qm tool",
        "echo fine >tool.py; git add .; git commit -qm tool; echo BUG >tool.py",
    ];
    for script in scripts {
        let (context, reviewer) = create_repository("");
        context.run_shell(&format!(
            "git init -q nested; cd nested; echo ignored.txt >.gitignore; echo ignored-content >ignored.txt; {script}"
        ));
        context.run("review").assert_exit_code(1).assert_output_contains("nested/tool.py:1");
        assert_text_not_sent(&reviewer, "ignored-content");
    }
}

#[test]
fn an_edit_in_an_untracked_repository_invalidates_a_pass() {
    let (context, _reviewer) = create_repository("");
    context.run_shell(
        "git init -q nested; echo fine >nested/tool.py; cct review submit; echo BUG >nested/tool.py",
    );
    context.run("phase complete").assert_exit_code(1).assert_output_contains("nested/tool.py");
}

#[test]
fn a_nested_worktree_is_reported() {
    let (context, reviewer) = create_repository("");
    context.run_shell(
        "git worktree add -q .claude/worktrees/x; echo other-work >.claude/worktrees/x/a.py; echo fine >b.py",
    );
    let result = context.run_successfully("review submit --json").json();
    assert_eq!(find_skip_reason(&result, ".claude/worktrees/x"), "another worktree of this repository");
    assert_text_not_sent(&reviewer, "other-work");
    context.run_shell("git -C .claude/worktrees/x commit -qam other");
    context.run_successfully("phase complete");
}

//! Edits after a capture, in working trees whose timestamps are old enough to be trusted.

use std::time::Duration;

use super::TestRepository;
use crate::changeset::Changeset;

const SETUP_SCRIPT: &str = "mkdir -p src/deep empty/inner build/kept logs cache .cct/review
    printf 'build/\\n*.log\\n' >.gitignore; echo local >>.git/info/exclude
    echo '*' | tee cache/.gitignore >.cct/review/.gitignore
    for path in src/a src/deep/b build/kept/c build/out logs/x.log cache/d local .cct/review/loop-summary.json; do
        echo one >$path
    done
    git add -f build/kept/c";

fn is_unmodified(changeset: &Changeset) -> bool {
    changeset.captured.modification_check.as_ref().unwrap().is_unmodified(changeset.repository())
}

/// Captures until the setup's writes are older than the timestamps' granularity.
fn capture_settled_tree(repository: &TestRepository) -> Changeset {
    let mut changesets = (0..100).map(|_| {
        std::thread::sleep(Duration::from_millis(30));
        repository.build_changeset()
    });
    changesets.find(is_unmodified).expect("an untouched tree counts as unmodified")
}

#[test]
fn every_kind_of_edit_is_found() {
    let cases = [
        ("touch -r src/deep/b ../time; echo two >src/deep/b; touch -r ../time src/deep/b", "src/deep/b"),
        ("chmod +x src/a", "src/a"),
        ("rm src/deep/b", "src/deep/b"),
        ("mv src/deep src/moved", "src/deep/b src/moved/b"),
        ("touch new", "new"),
        ("touch empty/inner/new", "empty/inner/new"),
        ("touch logs/new", "logs/new"),
        ("echo two >build/kept/c", "build/kept/c"),
        ("git add -f build/out", "build/out"),
        (": >.git/info/exclude", "local"),
        ("rm .git/info/exclude", "local"),
        (": >cache/.gitignore", "cache/.gitignore cache/d"),
    ];
    for (script, expected_paths) in cases {
        let repository = TestRepository::new(SETUP_SCRIPT);
        let changeset = capture_settled_tree(&repository);
        repository.run_shell(script);
        assert_eq!(changeset.find_edited_since_capture().unwrap().join(" "), expected_paths, "{script}");
    }
}

#[test]
fn writes_to_ignored_files_and_to_the_summary_need_no_second_scan() {
    let repository = TestRepository::new(SETUP_SCRIPT);
    let changeset = capture_settled_tree(&repository);
    repository.run_shell("echo two | tee build/out logs/x.log local; rm .cct/review/loop-summary.json");
    assert!(is_unmodified(&changeset));
}

#[test]
fn a_new_file_in_a_summary_directory_that_ignores_nothing_is_found() {
    let repository = TestRepository::new("mkdir -p .cct/review");
    let changeset = capture_settled_tree(&repository);
    repository.run_shell("touch .cct/review/a.py");
    assert_eq!(changeset.find_edited_since_capture().unwrap(), [".cct/review/a.py"]);
}

#[test]
fn a_commit_in_a_nested_repository_is_found() {
    let repository = TestRepository::new("git init -q nested; git -C nested commit -q --allow-empty -m one");
    std::thread::sleep(Duration::from_millis(30));
    let changeset = repository.build_changeset();
    repository.run_shell("git -C nested commit -q --allow-empty -m two");
    assert_eq!(changeset.find_edited_since_capture().unwrap(), ["nested"]);
}

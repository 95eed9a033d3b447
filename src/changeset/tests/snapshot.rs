use super::{TestRepository, run_shell_in_directory};
use crate::changeset::Snapshot;
use crate::secrets::Redactor;

/// Runs `script` in an up-to-date snapshot.
fn run_in_snapshot(repository: &TestRepository, redactor: &Redactor, script: &str) -> String {
    let snapshot = Snapshot::create(&repository.context, &repository.build_changeset(), redactor).unwrap();
    String::from_utf8_lossy_owned(run_shell_in_directory(&snapshot.paths.snapshot, script))
}

#[test]
fn an_updated_snapshot_equals_a_new_one() {
    const DESCRIBE_SNAPSHOT_SCRIPT: &str = "git ls-tree -r HEAD; git diff HEAD; git status --short --ignored";
    let repository = TestRepository::new("mkdir d; echo 1 >d/a; echo 2 >b; echo 3 >c; echo 4 >binary");
    let redactor = Redactor::default();
    let edits = [
        "echo new >n; rm c; chmod +x b",
        "git add -A; git commit -qm work; git tag -f base; rm -r d; echo file >d",
        "git add -A; git commit -qm work; git tag -f base; rm b; mkdir b; echo nested >b/x; printf '\\0\\1' >binary",
        "git clean -fdq; git reset -q --hard HEAD~2; git tag -f base; ln -s ../outside link",
    ];
    run_in_snapshot(&repository, &redactor, "true");
    for edit in edits {
        run_in_snapshot(&repository, &redactor, "touch stray; echo tampered >>n");
        repository.run_shell(edit);
        let updated_description = run_in_snapshot(
            &repository,
            &redactor,
            &format!("{DESCRIBE_SNAPSHOT_SCRIPT}; grep -qv '\"update_count\":0' ../manifest.json"),
        );
        repository.run_shell("rm -r ../.cache ../Library 2>/dev/null || true");
        assert_eq!(
            updated_description,
            run_in_snapshot(&repository, &redactor, DESCRIBE_SNAPSHOT_SCRIPT),
            "{edit}"
        );
    }
}

#[test]
fn a_newly_registered_secret_is_removed_from_the_cached_objects() {
    const DUMP_OBJECTS_SCRIPT: &str = "cat a.py; git cat-file --batch-all-objects --batch";
    let repository = TestRepository::new("echo 'connect(\"correct-horse-battery\")' >a.py");
    let mut redactor = Redactor::default();
    assert!(run_in_snapshot(&repository, &redactor, DUMP_OBJECTS_SCRIPT).contains("correct-horse-battery"));
    redactor.register_secret_value("correct-horse-battery");
    assert!(!run_in_snapshot(&repository, &redactor, DUMP_OBJECTS_SCRIPT).contains("correct-horse-battery"));
}

#[test]
fn a_snapshot_that_a_reviewer_corrupted_is_rebuilt() {
    let repository = TestRepository::new("echo one >a.py");
    let redactor = Redactor::default();
    run_in_snapshot(&repository, &redactor, "rm -rf .git/objects .git/refs");
    assert_eq!(run_in_snapshot(&repository, &redactor, "git show HEAD:a.py"), "one\n");
}

#[test]
fn concurrent_reviews_get_separate_snapshots() {
    let repository = TestRepository::new("echo one >a.py");
    let changeset = repository.build_changeset();
    let first_snapshot = Snapshot::create(&repository.context, &changeset, &Redactor::default()).unwrap();
    let second_snapshot = Snapshot::create(&repository.context, &changeset, &Redactor::default()).unwrap();
    assert_ne!(first_snapshot.paths.snapshot, second_snapshot.paths.snapshot);
}

#[test]
fn a_cached_snapshot_without_a_manifest_is_removed() {
    let repository = TestRepository::new("echo one >a.py");
    let unredacted_directory = repository.context.directories.cache.join("snapshots/other-project-0");
    std::fs::create_dir_all(unredacted_directory.join(".git")).unwrap();
    run_in_snapshot(&repository, &Redactor::default(), "true");
    assert!(!unredacted_directory.exists());
}

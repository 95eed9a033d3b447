use std::collections::HashSet;

use super::{TestRepository, list_paths, run_shell_in_directory};
use crate::changeset::content::UnsendableReason;
use crate::changeset::{
    BaseOverride, CapturedTree, Changeset, Digest, Digests, FileContent, OverrideContent, PathFilter, Target,
};
use crate::git::{ChangeEntry, FileMode, parse_raw_diff};

/// What git itself reports after `git add --all` on a copy of the index.
fn diff_with_git_add(repository: &TestRepository) -> Vec<ChangeEntry> {
    let script = "cp -p .git/index ../index; export GIT_INDEX_FILE=$PWD/../index; git add -A; \
                  git diff-index --cached --raw -z --no-abbrev -M base";
    let mut entries = parse_raw_diff(&run_shell_in_directory(&repository.root, script)).unwrap();
    entries.sort_by(|left, right| left.path.cmp(&right.path));
    entries
}

fn generate_operation(random: &mut fastrand::Rng) -> String {
    const CANDIDATE_PATHS: [&str; 9] =
        ["a", "b.txt", "d/a", "d/e/c", "d", "'x y'", "crlf.txt", "'q\"\nz'", "n/new.py"];
    let path = CANDIDATE_PATHS[random.usize(..CANDIDATE_PATHS.len())];
    let other_path = CANDIDATE_PATHS[random.usize(..CANDIDATE_PATHS.len())];
    let number = random.u32(..1000);
    let operation = match random.u8(..13) {
        0 => format!("mkdir -p \"$(dirname {path})\"; seq {number} {} >{path}", number + 30),
        1 => format!("test -f {path} && echo {number} >>{path}"),
        2 => format!("rm -rf {path}"),
        3 => format!("mv {path} {other_path}"),
        4 => format!("chmod +x {path}"),
        5 => format!("rm -rf {path}; ln -s target{number} {path}"),
        6 => format!("git add -A {path}"),
        7 => format!("git rm -rq --cached {path}"),
        8 => format!("git add -N {path}"),
        9 => "git commit -qm work".to_owned(),
        10 => format!("test -f {path} && printf '{number}\\r\\n' >>{path}"),
        11 => format!("echo {path} >.gitignore"),
        _ => format!("git mv {path} {other_path} && echo {number} >>{other_path}"),
    };
    // An operation that does not apply to the current state has no effect.
    format!("({operation}) >/dev/null 2>&1 || true\n")
}

#[test]
fn a_capture_equals_git_add_after_random_edits() {
    const SETUP_SCRIPT: &str = "mkdir -p d/e; seq 40 >a; seq 100 140 >b.txt; seq 200 240 >d/a; seq 300 340 >d/e/c; \
                         printf 'one\\r\\ntwo\\r\\n' >crlf.txt";
    const GIT_CONFIG_SCRIPTS: [&str; 4] = [
        "true",
        "git config core.autocrlf input",
        "echo '* text=auto' >.git/info/attributes",
        "git config core.fileMode false",
    ];
    for seed in 0..16 {
        let mut random = fastrand::Rng::with_seed(seed);
        let repository =
            TestRepository::with_object_format(if seed % 5 == 0 { "sha256" } else { "sha1" }, SETUP_SCRIPT);
        let mut script =
            format!("mkdir -p .git/info; {}\n", GIT_CONFIG_SCRIPTS[random.usize(..GIT_CONFIG_SCRIPTS.len())]);
        repository.run_shell(&script);
        for _ in 0..3 {
            let operations: String = (0..6).map(|_| generate_operation(&mut random)).collect();
            repository.run_shell(&operations);
            script += &operations;
            let entries = repository.build_changeset().entries;
            assert_eq!(entries, diff_with_git_add(&repository), "seed {seed}:\n{script}");
        }
    }
}

#[test]
fn a_file_committed_with_crlf_keeps_it_under_autocrlf() {
    let repository = TestRepository::new("printf 'one\\r\\n' >a.txt");
    repository.run_shell("git config core.autocrlf input; printf 'two\\r\\n' >>a.txt");
    let changeset = repository.build_changeset();
    assert_eq!(changeset.entries, diff_with_git_add(&repository));
    let files = changeset.load_files(&HashSet::new()).unwrap();
    std::assert_matches!(&files[0].content, FileContent::Text(diff) if diff.new == "one\r\ntwo\r\n");
}

#[test]
fn the_index_target_ignores_unstaged_and_untracked_files() {
    let repository = TestRepository::new("echo old >a");
    repository
        .run_shell("echo staged >a; git add a; echo unstaged >a; echo new >b; echo new >c; git add -N c");
    let changeset = Changeset::new(repository.capture(Target::Index), repository.build_base()).unwrap();
    assert_eq!(list_paths(&changeset), ["a"]);
    assert_eq!(changeset.read_text("a").unwrap().unwrap(), "staged\n");
}

#[test]
fn the_commit_target_ignores_later_commits_and_the_working_tree() {
    let repository = TestRepository::new("echo old >a");
    repository.run_shell(
        "echo first >a; git commit -qam first; echo second >a; git commit -qam second; echo new >b",
    );
    let target = Target::Commit(repository.resolve_revision("HEAD~1"));
    let changeset = Changeset::new(repository.capture(target), repository.build_base()).unwrap();
    assert_eq!(list_paths(&changeset), ["a"]);
    assert_eq!(changeset.read_text("a").unwrap().unwrap(), "first\n");
    assert_eq!(changeset.find_edited_since_capture().unwrap(), [""; 0]);
}

#[test]
fn a_path_filter_selects_directories_and_globs_from_the_working_directory() {
    let repository = TestRepository::new("");
    repository.run_shell(
        "mkdir -p src/api src2 docs/sub; touch src/api/a.py src/b.py src2/c.py docs/sub/d.md e.py",
    );
    let git_repository = repository.open();
    let filter =
        PathFilter::resolve(&git_repository, &repository.root.join("src"), &["./api/", "../docs/*.md"])
            .unwrap();
    let captured = CapturedTree::capture(&git_repository, Target::WorkingTree, filter).unwrap();
    let changeset = Changeset::new(captured, repository.build_base()).unwrap();
    assert_eq!(list_paths(&changeset), ["docs/sub/d.md", "src/api/a.py"]);
    assert!(changeset.read_text("e.py").unwrap().is_some());
    assert!(PathFilter::resolve(&git_repository, &repository.root, &["../outside"]).is_err());
}

#[test]
fn base_overrides_replace_add_and_remove_paths() {
    let repository = TestRepository::new("seq 10 >a; seq 20 30 >b; seq 40 50 >c");
    let captured = repository.capture(Target::WorkingTree);
    let version_of_b = captured.find_file("b").unwrap().unwrap();
    let mut base = repository.build_base();
    base.overrides = vec![
        BaseOverride {
            path: "a".into(),
            content: OverrideContent::Bytes { bytes: b"1\n".to_vec(), mode: FileMode::Regular },
        },
        BaseOverride { path: "b".into(), content: OverrideContent::Absent },
        BaseOverride { path: "old".into(), content: OverrideContent::Version(version_of_b) },
    ];
    let changeset = Changeset::new(captured, base).unwrap();
    assert_eq!(list_paths(&changeset), ["a", "b"]);
    assert_eq!(changeset.entries[1].old_path(), "old");
    assert_eq!(changeset.read_base_text("a").unwrap().unwrap(), "1\n");
}

#[test]
fn base_files_are_read_through_symlinks_that_resolve_inside_the_tree() {
    let repository = TestRepository::new(
        "mkdir real; echo rules >real/AGENTS.md; ln -s real docs; ln -s docs/AGENTS.md CLAUDE.md; \
         echo private >../outside; ln -s ../outside outside; ln -s cycle cycle",
    );
    let changeset = repository.build_changeset();
    assert_eq!(changeset.read_base_text("CLAUDE.md").unwrap().unwrap(), "rules\n");
    assert_eq!(changeset.read_base_text("outside").unwrap(), None);
    assert_eq!(changeset.read_base_text("cycle").unwrap(), None);
}

#[test]
fn content_that_is_never_sent_is_not_copied() {
    let repository = TestRepository::new("echo 'exclude = [\"data/\"]' >.cct.toml");
    repository.run_shell(
        "mkdir data; seq 100000 >data/rows.csv; printf 'PNG\\0\\1' >logo.png; head -c 9000000 /dev/zero >model.xyz",
    );
    let changeset = repository.build_changeset();
    let files = changeset.load_files(&HashSet::new()).unwrap();
    assert!(files.iter().all(|file| matches!(file.content, FileContent::Omitted(_))), "{files:?}");
    assert_eq!(changeset.compute_digests().unwrap().len(), 3);
    let store = &changeset.captured.store;
    assert!(
        changeset.entries.iter().all(|entry| store.find_uncopied_file(entry.new_id().unwrap()).is_some())
    );
}

#[test]
fn a_large_file_is_hashed_once_until_it_changes() {
    let repository = TestRepository::new(
        "git config filter.count.clean 'echo >>../hash-log; cat'; echo '*.bin filter=count' >.gitattributes",
    );
    repository.run_shell("head -c 300000 /dev/zero >a.bin");
    let count_hashes = || repository.run_shell("cat ../hash-log").lines().count();
    // A file that was written within the timestamps' granularity is not cached yet.
    let is_cached = |_: &u32| {
        repository.build_changeset();
        let previous_count = count_hashes();
        repository.build_changeset();
        count_hashes() == previous_count
    };
    assert!((0..500).find(is_cached).is_some());
    let original_entries = repository.build_changeset().entries;
    repository.run_shell(
        "cp -p a.bin ../copy; printf x | dd of=a.bin conv=notrunc 2>/dev/null; touch -r ../copy a.bin",
    );
    assert_ne!(repository.build_changeset().entries, original_entries);
}

#[test]
fn edits_after_the_capture_are_listed_but_a_commit_is_not() {
    let repository = TestRepository::new("echo one >a; echo one >b");
    repository.run_shell("echo two >a; echo new >c");
    let changeset = repository.build_changeset();
    repository.run_shell(
        "git add -A; git commit -qm work; mkdir -p .cct/review; echo {} >.cct/review/loop-summary.json",
    );
    assert_eq!(changeset.find_edited_since_capture().unwrap(), [""; 0]);
    repository.run_shell("echo two >b; rm c");
    assert_eq!(changeset.find_edited_since_capture().unwrap(), ["b", "c"]);
}

#[test]
fn a_file_that_changes_between_capture_and_load_is_unsendable() {
    let repository = TestRepository::new("");
    repository.run_shell("echo one >a");
    let changeset = repository.build_changeset();
    repository.run_shell("echo two >a");
    let files = changeset.load_files(&HashSet::new()).unwrap();
    std::assert_matches!(files[0].content, FileContent::Unsendable(UnsendableReason::ContentUnavailable));
}

#[test]
fn an_excluded_file_still_matches_after_a_rebase_that_preserves_its_hunks() {
    let repository = TestRepository::new("echo 'exclude = [\"*.csv\"]' >.cct.toml; seq 50 >rows.csv");
    repository.run_shell("git checkout -qb work; echo 51 >>rows.csv; git commit -qam work");
    let digests = repository.build_changeset().compute_digests().unwrap();
    repository.run_shell(
        "git checkout -q main; seq 0 50 >rows.csv; git commit -qam other; git tag -f base; git rebase -q main work",
    );
    assert_eq!(repository.build_changeset().find_uncovered_paths([&digests]).unwrap(), [""; 0]);
    repository.run_shell("echo 52 >>rows.csv");
    assert_eq!(repository.build_changeset().find_uncovered_paths([&digests]).unwrap(), ["rows.csv"]);
}

/// Format version 1 wrote these lines for the repository below.
const VERSION_1_DIGESTS: &str = "\
a.py: 100755 96cc558853a03c5d901661af837fceb7a81f58f6 1c5a36f5d2e2f5293d62440acef04fbbd683e447 4afcf13786c4aef3002e9a029725f217
gone.py: - 286c5f5776916d7d7d5849988ca9d83e722cf9c2 - 017b539646eeda066940f4468380e70b
link: 120000 - 8ce4f79e7299350428fce0bfbdb724e387b47128 ea7f9ad82729a1eecf42984d6a46d0f9
logo.png: 100644 - 3cf8d62b5e1a80748cb9f6508148f76bd530b10d 26dfa4b581e3c3af537bb04fb4eb959d
new.py: 100644 9dbaf49b54e0733a4ddf5556dbf7b71be942a0fb fda83558edb80cb4b0d7827ee4118bc6db0dce9c 1456e4987cd32a362ebe24911bd4c1f8 old.py
yarn.lock: 100644 07193989308c972f8a2d0f1b3a15c29ea4ac565b f00c965d8307308469e537302baa73048488f162 bc4d67d3955118d72a1417cc68b733d5";

#[test]
fn digests_have_the_values_of_format_version_1() {
    let repository =
        TestRepository::new("seq 50 >a.py; seq 100 150 >old.py; echo gone >gone.py; seq 9 >yarn.lock");
    repository.run_shell(
        "echo 51 >>a.py; chmod +x a.py; mv old.py new.py; echo 151 >>new.py; rm gone.py; seq 10 >yarn.lock; \
         printf 'PNG\\0' >logo.png; ln -s a.py link",
    );
    let expected: Digests = VERSION_1_DIGESTS
        .lines()
        .filter_map(|line| line.split_once(": "))
        .map(|(path, line)| (path.to_owned(), Digest::try_from(line.to_owned()).unwrap()))
        .collect();
    assert_eq!(repository.build_changeset().compute_digests().unwrap(), expected);
}

//! What cct reads from the object database must equal what git reports.

use std::collections::BTreeSet;

use super::TestRepository;
use crate::git::{BLOB_PREFIX_BYTES, ObjectId, Repository, parse_raw_diff};

const COMMIT_COUNT: usize = 24;
const STORAGE_SCRIPTS: [&str; 4] = [
    "true",
    "git gc -q",
    "git -c gc.writeCommitGraph=false gc -q; git multi-pack-index write",
    "git commit-graph write --reachable --split",
];

/// A stream for `git fast-import` whose commit `N` is the branch `cN`. Several commits share each second.
fn generate_history(random: &mut fastrand::Rng) -> String {
    let mut stream = String::new();
    for index in 1..=COMMIT_COUNT {
        let time = 1_700_000_000 + index / 5;
        stream += &format!("commit refs/heads/c{index}\nmark :{index}\n");
        stream += &format!("committer dev <dev@example.com> {time} +0000\ndata <<END\nstep {index}\nEND\n");
        let parent_count = if index == 1 { 0 } else { [0, 1, 1, 1, 1, 2, 2, 2, 3][random.usize(..9)] };
        let parents: BTreeSet<usize> =
            (0..parent_count).map(|_| random.usize(index.saturating_sub(6).max(1)..index)).collect();
        for (parent_index, parent) in parents.iter().enumerate() {
            stream += &format!("{} :{parent}\n", if parent_index == 0 { "from" } else { "merge" });
        }
        for _ in 0..random.usize(..4) {
            let path = ["a", "a.b", "a/b", "a/b/c", "a0", "\"d \\303\\251/\\377\""][random.usize(..6)];
            stream += &match random.choice(["", "100644", "100755", "120000"]).unwrap() {
                "" => format!("D {path}\n"),
                mode => format!("M {mode} inline {path}\ndata 1\n{}\n", random.digit(3)),
            };
        }
    }
    stream
}

fn parse_ids(listing: &str) -> BTreeSet<ObjectId> {
    listing.split_whitespace().map(|id| id.parse().unwrap()).collect()
}

fn assert_pair_matches_git(
    fixture: &TestRepository,
    repository: &Repository,
    base: ObjectId,
    head: ObjectId,
) {
    let output = fixture.run_shell(&format!(
        "git merge-base --all {head} {base} || true; echo =; git rev-list --no-merges {head} ^{base}"
    ));
    let (merge_bases, range) = output.split_once('=').unwrap();
    let merge_bases = parse_ids(merge_bases);
    assert_eq!(BTreeSet::from_iter(repository.list_merge_bases(head, &[base]).unwrap()), merge_bases);
    assert_eq!(repository.is_ancestor(base, head).unwrap(), merge_bases.contains(&base));
    let reachable_commits = repository.filter_reachable_commits(&[base], head).unwrap();
    assert_eq!(reachable_commits.contains(&base), merge_bases.contains(&base));

    let commits = repository.list_commits(base, head, COMMIT_COUNT).unwrap();
    assert_eq!(commits.iter().map(|commit| commit.id).collect::<BTreeSet<_>>(), parse_ids(range));
    for (index, commit) in commits.iter().enumerate() {
        assert!(commits[index..].iter().all(|later| !commit.parents.contains(&later.id)), "{commits:?}");
    }

    let script = format!("git diff-tree -r -z --raw --no-abbrev --no-renames {base} {head}");
    let mut expected_entries =
        parse_raw_diff(&super::run_shell_in_directory(&fixture.root, &script)).unwrap();
    expected_entries.sort_by(|left, right| left.path.cmp(&right.path));
    assert_eq!(repository.diff_trees_without_renames(base, head).unwrap(), expected_entries);
    for entry in expected_entries {
        assert_eq!(repository.find_file(head, &entry.path).unwrap(), entry.new);
    }
}

#[test]
fn ancestry_and_diffs_match_git_in_random_histories() {
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let fixture = TestRepository::with_object_format(if seed % 3 == 0 { "sha256" } else { "sha1" }, "");
        std::fs::write(fixture.root.join("../stream"), generate_history(&mut random)).unwrap();
        let storage_script = STORAGE_SCRIPTS[seed % STORAGE_SCRIPTS.len()];
        fixture.run_shell(&format!("git fast-import --quiet <../stream; {storage_script}"));
        let listing = fixture.run_shell("git for-each-ref --format='%(objectname)' 'refs/heads/c*'");
        let commits = Vec::from_iter(parse_ids(&listing));
        let repository = fixture.open();
        for _ in 0..20 {
            let [base, head] = [(); 2].map(|()| *random.choice(&commits).unwrap());
            assert_pair_matches_git(&fixture, &repository, base, head);
        }
    }
}

/// A clone with `options` of a repository whose three commits write `one`, `two` and `three` to `src/a`.
fn create_clone(options: &str) -> TestRepository {
    let mut fixture =
        TestRepository::new("git config uploadpack.allowFilter true; mkdir src; echo one >src/a");
    fixture.run_shell(&format!(
        "for word in two three; do echo $word >src/a; git commit -qam $word; done; git clone -q {options} ../clone"
    ));
    fixture.root.set_file_name("clone");
    fixture
}

#[test]
fn objects_are_read_from_alternates_and_fetched_by_partial_clones() {
    for options in ["--shared .", "--filter=blob:none file://$PWD", "--filter=tree:0 file://$PWD"] {
        let fixture = create_clone(options);
        let repository = fixture.open();
        let [first_commit, second_commit] = ["HEAD~2", "HEAD~1"].map(|name| fixture.resolve_revision(name));
        assert_eq!(repository.diff_trees(first_commit, second_commit).unwrap()[0].path, "src/a", "{options}");
        assert_eq!(repository.read_text(first_commit, "src/a").unwrap().unwrap(), "one\n", "{options}");
    }
}

#[test]
fn history_ends_at_the_boundary_of_a_shallow_clone() {
    let fixture = create_clone("--depth 2 file://$PWD");
    let repository = fixture.open();
    let commits =
        repository.list_commits(repository.empty_tree_id(), fixture.resolve_revision("HEAD"), 9).unwrap();
    let summaries: Vec<_> =
        commits.iter().map(|commit| (commit.message.as_str(), commit.parents.len())).collect();
    assert_eq!(summaries, [("two", 0), ("three", 1)]);
}

#[test]
fn objects_stay_readable_when_git_repacks_them() {
    let fixture = create_clone("--no-local .");
    let repository = fixture.open();
    assert_eq!(repository.read_text(fixture.resolve_revision("HEAD"), "src/a").unwrap().unwrap(), "three\n");
    fixture.run_shell("echo four >src/a; git commit -qam four; git gc -q --prune=now");
    for (revision, expected) in [("HEAD", "four\n"), ("HEAD~3", "one\n")] {
        assert_eq!(
            repository.read_text(fixture.resolve_revision(revision), "src/a").unwrap().unwrap(),
            expected
        );
    }
}

#[test]
fn a_message_is_read_in_its_commits_encoding() {
    let fixture = TestRepository::new("");
    let id = fixture.run_shell(
        "printf 'tree %s\\nauthor dev <> 1\\ncommitter dev <dev@example.com> 1 +0000\\nencoding ISO-8859-1\\n\\ncaf\\351\\n' \
         $(git rev-parse HEAD^{tree}) | git hash-object -t commit -w --literally --stdin",
    );
    assert_eq!(fixture.open().read_commit(id.trim().parse().unwrap()).unwrap().message, "café");
}

#[test]
fn a_commits_identity_has_the_subject_that_git_formats() {
    let fixture = TestRepository::new("");
    let expected = fixture.run_shell(
        "printf 'one\\n two\\n\\nbody\\n' | git commit -q --allow-empty -F -; git log -1 --format='%at %ae %s'",
    );
    let commit = fixture.open().read_commit(fixture.resolve_revision("HEAD")).unwrap();
    assert_eq!(commit.identity, expected.trim_end());
}

#[test]
fn history_is_walked_through_commits_with_invalid_signatures() {
    let fixture = TestRepository::new("");
    let [base, tree] = ["HEAD", "HEAD^{tree}"].map(|name| fixture.resolve_revision(name));
    let signatures = [
        "author dev 1 +0000\ncommitter dev <a@b> 4000000000 +0000\n",
        "author dev <a@b> 1 +0000\nauthor dev <a@b> 1 +0000\ncommitter dev a@b> 4000000000 +0000\n",
        "author dev <a@b> 1 +0000\n",
        "",
    ];
    for headers in signatures {
        let script = format!(
            "printf 'tree {tree}\nparent {base}\n{headers}\nodd\n' | git hash-object -t commit -w --literally --stdin"
        );
        let head: ObjectId = fixture.run_shell(&script).trim().parse().unwrap();
        let repository = fixture.open();
        assert_eq!(repository.list_merge_bases(head, &[base]).unwrap(), [base], "{headers}");
        assert_eq!(repository.list_commits(base, head, 9).unwrap()[0].message, "odd", "{headers}");
    }
}

#[test]
fn an_empty_object_file_is_a_missing_commit() {
    let fixture = TestRepository::new("");
    let id = fixture.resolve_revision("HEAD");
    let path = format!(".git/objects/{}/{}", &id.as_str()[..2], &id.as_str()[2..]);
    fixture.run_shell(&format!("rm -f {path}; touch {path}"));
    assert!(!fixture.open().has_commit(id).unwrap());
}

#[test]
fn history_is_walked_without_a_corrupt_commit_graph() {
    let fixture = create_clone(".");
    let [base, head] = ["HEAD~2", "HEAD"].map(|name| fixture.resolve_revision(name));
    fixture.run_shell("git commit-graph write --reachable; git config core.commitGraph false");
    let path = fixture.root.join(".git/objects/info/commit-graph");
    let mut bytes = std::fs::read(&path).unwrap();
    // Each commit's record is its tree's id, and then the position of its first parent.
    let tree = fixture.resolve_revision("HEAD^{tree}").as_str().parse::<gix_hash::ObjectId>().unwrap();
    let index = memchr::memmem::find(&bytes, tree.as_bytes()).unwrap() + tree.as_bytes().len();
    bytes[index..index + 4].copy_from_slice(&99_u32.to_be_bytes());
    std::fs::remove_file(&path).unwrap();
    std::fs::write(&path, bytes).unwrap();
    let repository = fixture.open();
    assert_eq!(repository.list_merge_bases(head, &[base]).unwrap(), [base]);
    assert_eq!(repository.list_commits(base, head, 9).unwrap().len(), 2);
}

#[test]
fn a_partial_clone_asks_an_unavailable_remote_only_once() {
    let fixture = create_clone("--filter=blob:none file://$PWD");
    fixture.run_shell("git config remote.origin.uploadpack 'echo >>../fetch-log; false'");
    let repository = fixture.open();
    let count_fetches = |revision: &str| {
        assert_eq!(repository.read_text(fixture.resolve_revision(revision), "src/a").unwrap(), None);
        fixture.run_shell("cat ../fetch-log").lines().count()
    };
    assert_eq!(count_fetches("HEAD~1"), count_fetches("HEAD~2"));
}

#[test]
fn only_the_start_of_a_filters_oversized_output_is_read() {
    let fixture = TestRepository::new("git config filter.pad.clean 'cat; yes | head -c 9000000'");
    fixture.run_shell("echo 'a.py filter=pad' >.git/info/attributes; echo one >a.py");
    let changeset = fixture.build_changeset();
    let blob = changeset.captured.store.read_blob(changeset.entries[0].new_id().unwrap()).unwrap().unwrap();
    assert_eq!((blob.size, blob.bytes.len() as u64), (9_000_004, BLOB_PREFIX_BYTES));
}

#[test]
fn only_the_start_of_an_oversized_blob_is_read() {
    let fixture = TestRepository::new("head -c 9000000 /dev/zero >model.bin");
    let blob = fixture.open().read_blob(fixture.resolve_revision("HEAD:model.bin")).unwrap().unwrap();
    assert_eq!((blob.size, blob.bytes.len() as u64), (9_000_000, BLOB_PREFIX_BYTES));
}

#[test]
fn a_revision_resolves_to_one_commit_and_its_branch() {
    let fixture = create_clone(".");
    fixture.run_shell("git tag -am release v1 HEAD~1; touch absent");
    let repository = fixture.open();
    let tag_id = fixture.resolve_revision("v1");
    let cases = [
        ("HEAD", Some(("HEAD", Some("refs/heads/main")))),
        ("@{upstream}", Some(("HEAD", Some("refs/remotes/origin/main")))),
        ("main~2", Some(("HEAD~2", None))),
        ("v1", Some(("HEAD~1", None))),
        (tag_id.as_str(), Some(("HEAD~1", None))),
        ("main~1..main", None),
        ("^main", None),
        ("HEAD:src/a", None),
        ("--all", None),
        ("absent", None),
        ("", None),
        (&"1".repeat(40), None),
    ];
    for (revision, expected) in cases {
        let resolved = repository.resolve_revision(revision).unwrap();
        assert_eq!(
            resolved.as_ref().map(|resolved| (resolved.commit, resolved.branch_ref_name.as_deref())),
            expected.map(|(name, ref_name)| (fixture.resolve_revision(name), ref_name)),
            "{revision}"
        );
    }
}

#[test]
fn refs_and_abbreviated_ids_resolve_as_in_git() {
    for object_format in ["sha1", "sha256"] {
        let mut fixture = TestRepository::with_object_format(object_format, "");
        let short_ids = fixture.run_shell(
            "for name in one two three; do git commit -q --allow-empty -m $name; done
             git branch both HEAD~1; git tag both HEAD~2; git branch config HEAD~1; git branch UPPER HEAD~2
             git update-ref refs/remotes/origin/main HEAD~1; git update-ref ORIG_HEAD HEAD~3
             git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main
             git branch $(git rev-parse --short HEAD~2) HEAD~1
             git pack-refs --all; git branch -f config HEAD~3; git worktree add -q -b side ../linked HEAD~2
             git rev-parse --short HEAD~2; git rev-parse --short HEAD~1; git rev-parse --short=4 HEAD",
        );
        let names = "HEAD @ main side both heads/both config UPPER origin origin/main refs/heads/main";
        for directory_name in ["project", "linked"] {
            fixture.root.set_file_name(directory_name);
            let repository = fixture.open();
            for revision in format!("{names} {short_ids} ORIG_HEAD abc").split_whitespace() {
                let expected =
                    fixture.run_shell(&format!("git rev-parse -q --verify {revision}^{{commit}} || true"));
                let commit = repository.resolve_commit(revision).unwrap();
                assert_eq!(commit, expected.trim().parse().ok(), "{revision} in {directory_name}");
            }
        }
    }
}

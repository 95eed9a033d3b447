use super::{TestRepository, run_shell_in_directory};
use crate::git::Repository;

#[test]
fn discovery_matches_git_for_each_layout() {
    let layouts = [
        ("mkdir -p a/b", "a/b"),
        ("mkdir a; ln -s project/a ../link", "../link"),
        ("mkdir a; touch a/HEAD", "a"),
        ("mkdir -p a/.git", "a"),
        ("git worktree add -q linked", "linked"),
        ("git init -q --object-format=sha256 nested", "nested"),
        ("mkdir ../other; git config core.worktree \"$PWD/../other\"", "."),
        ("git init -q --separate-git-dir ../separate nested", "nested"),
    ];
    for (script, relative_path) in layouts {
        let repository = TestRepository::new("");
        repository.run_shell(script);
        let directory = repository.root.join(relative_path);
        let git_repository = Repository::open(&repository.context, &directory).unwrap();
        let mut actual = String::new();
        for path in [
            &git_repository.root,
            &git_repository.git_dir,
            &git_repository.common_dir,
            &git_repository.index_path,
        ] {
            actual += &format!("{}\n", path.display());
        }
        actual += &format!("{}\n", git_repository.object_format);
        let expected = run_shell_in_directory(
            &directory,
            "git rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir \
             --git-path index --show-object-format",
        );
        assert_eq!(actual, String::from_utf8_lossy(&expected), "{script}");
    }
}

#[test]
fn a_directory_without_a_working_tree_is_rejected() {
    let repository = TestRepository::new("");
    repository
        .run_shell("git init -q --bare bare.git; git init -q nested; git -C nested config core.bare true");
    for relative_path in [".git/refs", "bare.git", "nested"] {
        let result = Repository::open(&repository.context, &repository.root.join(relative_path));
        assert!(result.is_err(), "{relative_path}");
    }
}

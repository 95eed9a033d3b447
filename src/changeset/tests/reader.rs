use std::assert_matches;

use super::TestRepository;
use crate::changeset::{Changeset, ReadError, RepoReader, Target};
use crate::secrets::Redactor;

const PASSWORD: &str = "q7Zp4Lx9Tb2Wm8Kd5Rv3";

fn search_lines(reader: &RepoReader, pattern: &str, path: &str) -> Vec<String> {
    let matches = reader.search(pattern, path, 100).unwrap().matches;
    matches.iter().map(|found| format!("{}:{}:{}", found.path, found.line_number, found.line)).collect()
}

/// Every file but `a.py` contains the word `forbidden`.
fn create_repository_with_forbidden_files() -> TestRepository {
    let repository = TestRepository::new(
        "echo 'exclude = [\"vendor/\"]' >.cct.toml; echo ignored.txt >.gitignore; echo allowed >a.py; \
         mkdir vendor; echo forbidden >vendor/lib.py; echo forbidden >ignored.txt; echo forbidden >../outside; \
         ln -s ../outside link; ln -s .. parent; ln -s ignored.txt forbidden-target; echo forbidden >local.ini",
    );
    repository.run_shell("git update-index --skip-worktree local.ini; echo forbidden edit >local.ini");
    repository
}

#[test]
fn each_forbidden_path_is_rejected_with_its_reason() {
    let repository = create_repository_with_forbidden_files();
    let changeset = repository.build_changeset();
    let redactor = Redactor::default();
    let reader = RepoReader::new(&changeset, &redactor);
    assert_eq!(&*reader.read_file("./a.py").unwrap(), "allowed\n");
    assert_matches!(reader.read_file("vendor/../vendor/lib.py"), Err(ReadError::Excluded));
    assert_matches!(reader.read_file("local.ini"), Err(ReadError::HiddenEdit));
    assert_matches!(reader.read_file("link"), Err(ReadError::Symlink));
    assert_matches!(reader.read_file("."), Err(ReadError::Directory));
    for path in ["../outside", "/etc/hostname", "a/../../outside"] {
        assert_matches!(reader.read_file(path), Err(ReadError::OutsideRepository), "{path}");
    }
    for path in ["ignored.txt", "absent.txt", "parent/outside", ".git/config", "a.py\nHEAD:a.py", "a\0"] {
        assert_matches!(reader.read_file(path), Err(ReadError::NotFound), "{path}");
    }
}

#[test]
fn search_and_listing_skip_forbidden_files() {
    let repository = create_repository_with_forbidden_files();
    let changeset = repository.build_changeset();
    let redactor = Redactor::default();
    let reader = RepoReader::new(&changeset, &redactor);
    for pattern in ["forbidden", r"\w{9}$"] {
        assert_eq!(search_lines(&reader, pattern, ""), [""; 0]);
    }
    assert_eq!(reader.list_files("").unwrap(), [".cct.toml", ".gitignore", "a.py"]);
    assert_matches!(reader.list_files("vendor"), Err(ReadError::NotFound));
}

#[test]
fn search_results_do_not_depend_on_whether_the_pattern_matches_a_secret() {
    let repository = TestRepository::new(&format!(
        "printf 'DB_PASSWORD = \"{PASSWORD}\"\\ncaf\\351\\n' >settings.py; \
         git config filter.strip.clean 'sed s/=.*/=PLACEHOLDER/'; echo '*.cfg filter=strip' >.gitattributes; \
         echo value={PASSWORD} >app.cfg"
    ));
    let changeset = repository.build_changeset();
    let redactor = Redactor::default();
    let reader = RepoReader::new(&changeset, &redactor);
    assert_eq!(search_lines(&reader, "DB_PASSWORD", ""), ["settings.py:1:DB_PASSWORD = \"[REDACTED]\""]);
    for template in ["GUESS", "\"GUESS", "REDACTED|GUESS", r#"= "\B|GUESS"#, "xe9|GUESS", "PLACEHOLDER|GUESS"]
    {
        let matching_pattern_result = search_lines(&reader, &template.replace("GUESS", &PASSWORD[..6]), "");
        let other_pattern_result = search_lines(&reader, &template.replace("GUESS", "q7Zp4M"), "");
        assert_eq!(matching_pattern_result, other_pattern_result, "{template}");
    }
}

#[test]
fn search_equals_a_scan_of_every_file_for_each_target() {
    let repository = TestRepository::new(
        "mkdir src; printf 'def load_user():\\r\\n    return Café\\r\\n' >src/a.py; \
         printf 'fn Load_User() {}\\nlet x = 10;\\n' >src/b.rs; echo 'load_user()' >deleted.py",
    );
    repository.run_shell(
        "echo 'x = load_user(1)' >staged.py; git add .; echo 'save_user(2)' >new.py; rm deleted.py",
    );
    let patterns = [
        "load_user",
        "(?i)load_user",
        r"\w+_user\(",
        "^def |^fn ",
        r"(load|save)_user\(\d",
        "Café$",
        r"\d+",
        "x.=",
        "user.*:",
        "(?i)CAFÉ",
        "(absent)?let",
    ];
    let redactor = Redactor::default();
    for target in [Target::WorkingTree, Target::Index, Target::Commit(repository.resolve_revision("base"))] {
        let changeset = Changeset::new(repository.capture(target), repository.build_base()).unwrap();
        let reader = RepoReader::new(&changeset, &redactor);
        for pattern in patterns {
            let regex = regex::Regex::new(pattern).unwrap();
            let mut expected = Vec::new();
            for path in reader.list_files("").unwrap() {
                let text = reader.read_file(&path).unwrap();
                let lines = text.lines().enumerate().filter(|(_, line)| regex.is_match(line));
                expected.extend(lines.map(|(index, line)| format!("{path}:{}:{line}", index + 1)));
            }
            assert_eq!(search_lines(&reader, pattern, ""), expected, "{pattern} in {target:?}");
        }
    }
}

#[test]
fn search_is_restricted_by_a_directory_or_a_glob_and_stops_at_the_limit() {
    let repository =
        TestRepository::new("mkdir src; echo word >src/a.py; echo word >src/b.rs; echo word >c.py");
    let changeset = repository.build_changeset();
    let redactor = Redactor::default();
    let reader = RepoReader::new(&changeset, &redactor);
    assert_eq!(search_lines(&reader, "word", "src/"), ["src/a.py:1:word", "src/b.rs:1:word"]);
    assert_eq!(search_lines(&reader, "word", "*.py"), ["c.py:1:word", "src/a.py:1:word"]);
    assert!(reader.search("word", "", 2).unwrap().is_truncated);
    assert!(!reader.search("word", "", 3).unwrap().is_truncated);
}

#[test]
fn an_invalid_pattern_is_rejected() {
    let repository = TestRepository::new("echo word >a.py");
    let changeset = repository.build_changeset();
    let redactor = Redactor::default();
    let reader = RepoReader::new(&changeset, &redactor);
    for pattern in ["", "load(", r"(\w{999}){999}"] {
        assert_matches!(reader.search(pattern, "", 10), Err(ReadError::InvalidPattern(_)), "{pattern}");
    }
}

#[test]
fn a_renamed_credential_file_is_still_redacted() {
    let repository = TestRepository::new(&format!("echo SIGNING={PASSWORD} >.env"));
    repository.run_shell("mv .env notes.txt");
    let changeset = repository.build_changeset();
    let redactor = Redactor::default();
    assert_eq!(
        &*RepoReader::new(&changeset, &redactor).read_file("notes.txt").unwrap(),
        "SIGNING=[REDACTED]\n"
    );
}

#[test]
fn search_in_a_sparse_blobless_clone_fetches_nothing() {
    let mut repository = TestRepository::new("mkdir near far; echo word near >near/a; echo word far >far/b");
    repository.run_shell(
        "git config uploadpack.allowFilter true; git clone -q --filter=blob:none --sparse file://$PWD ../clone; \
         git -C ../clone sparse-checkout set near",
    );
    repository.root = repository.root.with_file_name("clone");
    let packs = repository.run_shell("ls .git/objects/pack");
    let changeset = repository.build_changeset();
    let redactor = Redactor::default();
    let reader = RepoReader::new(&changeset, &redactor);
    for pattern in ["word", r"\w"] {
        assert_eq!(search_lines(&reader, pattern, ""), ["near/a:1:word near"]);
    }
    assert_eq!(repository.run_shell("ls .git/objects/pack"), packs);
    assert_eq!(&*reader.read_file("far/b").unwrap(), "word far\n");
}

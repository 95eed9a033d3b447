//! Hidden edits, filters, sparse and partial clones, merges and git hooks.

use serde_json::json;

use super::{assert_text_not_sent, assert_text_sent, create_repository, find_skip_reason};
use crate::support::snapshot_tree;

#[test]
fn an_edit_that_git_hides_is_reported_and_not_sent() {
    for flag in ["--skip-worktree", "--assume-unchanged"] {
        let (context, reviewer) = create_repository("echo 'login = none' >local.ini");
        context
            .run_shell(&format!("git update-index {flag} local.ini; echo 'login = local-value' >local.ini"));
        context.write_file("b.py", "fine\n");
        let result = context.run_successfully("review submit --json").json();
        assert!(find_skip_reason(&result, "local.ini").contains("hidden"));
        assert_text_not_sent(&reviewer, "local-value");
        context.commit_all_changes();
        context.run_successfully("verify --base main --require");
    }
}

#[test]
fn a_pass_does_not_cover_an_edit_that_git_hid() {
    let (context, _reviewer) = create_repository("");
    context.run_shell("git update-index --skip-worktree a.py; echo BUG >>a.py; echo fine >b.py");
    context.run_successfully("review submit");
    context.run_shell("git update-index --no-skip-worktree a.py");
    context.run("phase complete").assert_exit_code(1).assert_output_contains("a.py");
}

#[test]
fn a_clean_filter_that_encodes_source_prevents_a_pass() {
    for filter in ["base64", "tr a-zA-Z n-za-mN-ZA-M", "cat >/dev/null"] {
        let (context, _reviewer) = create_repository("echo 'b.py filter=encode' >.gitattributes");
        context.run_shell(&format!(
            "git config filter.encode.clean '{filter}'; echo 'call(BUG)' >b.py; echo fine >c.py"
        ));
        let result = context.run("review --json").assert_exit_code(1).json();
        assert_eq!(find_skip_reason(&result, "b.py"), "encoded by a git clean filter", "{filter}");
    }
}

#[test]
fn a_commit_with_source_that_a_filter_encoded_does_not_pass() {
    for attributes_path in
        [".gitattributes", "src/.gitattributes", ".git/info/attributes", "../global-attributes"]
    {
        let (context, _reviewer) =
            create_repository(&format!("mkdir src; echo 'b.py filter=encode' >{attributes_path}"));
        context.run_shell(
            "git config filter.encode.clean base64; git config filter.encode.smudge 'base64 -d'
             git config core.attributesFile ../global-attributes
             echo 'call(BUG)' >src/b.py; git add src; git commit -qm work",
        );
        let result = context.run("review --json --commit HEAD").assert_exit_code(1).json();
        assert_eq!(
            find_skip_reason(&result, "src/b.py"),
            "encoded by a git clean filter",
            "{attributes_path}"
        );
    }
}

#[test]
fn the_output_of_a_clean_filter_that_strips_lines_is_reviewed() {
    let (context, reviewer) = create_repository("echo 'b.py filter=strip' >.gitattributes");
    context.run_shell(
        "git config filter.strip.clean 'grep -v local-output'; printf 'run()\\nlocal-output\\n' >b.py",
    );
    context.run_successfully("review");
    assert_text_sent(&reviewer, "+run()");
    assert_text_not_sent(&reviewer, "local-output");
}

#[test]
fn files_outside_a_sparse_checkout_are_not_deletions() {
    let (context, _reviewer) = create_repository("mkdir far; echo x >far/x");
    context.run_shell("git sparse-checkout set near");
    context.write_file("outside/new.py", "new\n");
    let result = context.run_successfully("review --json").json();
    assert_eq!(result["coverage"]["reviewed"], json!(["outside/new.py"]));
}

#[test]
fn a_blobless_clone_fetches_the_old_versions_once() {
    let (mut context, _reviewer) =
        create_repository("mkdir near far; for n in $(seq 40); do echo old $n >near/$n; done; echo x >far/x");
    context.run_shell(
        "for n in $(seq 40); do echo new $n >near/$n; done; git commit -qam work; git config uploadpack.allowFilter true; \
         git clone -q --filter=blob:none --sparse file://$PWD ../clone; cd ../clone; git sparse-checkout set near",
    );
    context.project = context.root.join("clone");
    context.write_profile("[providers.p]\ncommand = 'test -f near/40 && echo \"{\\\"findings\\\": [], \\\"verdict\\\": \\\"PASS\\\"}\"'\n");
    context.set_env("GIT_TRACE", context.root.join("trace").display().to_string());
    for _ in 0..2 {
        context.run_successfully("review --fresh --base origin/main");
    }
    assert_eq!(context.read_file("../trace").matches("built-in: git fetch").count(), 1);
}

#[test]
fn a_policy_that_a_partial_clone_cannot_fetch_stops_the_review() {
    let (mut context, reviewer) = create_repository("echo 'exclude = [\"data/\"]' >.cct.toml");
    context.run_shell(
        "echo '# note' >>.cct.toml; git commit -qam work; git config uploadpack.allowFilter true
         git clone -q --filter=blob:none file://$PWD ../clone; git -C ../clone remote set-url origin ../absent",
    );
    context.project = context.root.join("clone");
    context.write_file("data/private.txt", "private\n");
    context
        .run("review --base origin/main")
        .assert_exit_code(4)
        .assert_output_contains("git has no content for `.cct.toml`");
    assert_eq!(reviewer.request_count(), 0);
}

#[test]
fn a_merge_conflict_is_reviewed_as_it_is_on_disk() {
    let (context, reviewer) = create_repository("");
    context.run_shell(
        "echo ours >a.py; git commit -qam ours; git checkout -q main; echo theirs >a.py; git commit -qam theirs; \
         git checkout -q work; ! git merge -q main",
    );
    context.run_successfully("review");
    assert_text_sent(&reviewer, "+<<<<<<< HEAD");
}

#[test]
fn a_review_changes_nothing_in_the_repository() {
    let (context, _reviewer) = create_repository("seq 50 >old.txt");
    context.run_shell("mv old.txt new.txt; echo 51 >>new.txt; echo four >>a.py; ln -s a.py link");
    let list_files = || {
        let mut tree = snapshot_tree(&context.project);
        tree.retain(|path, _| !path.starts_with(".git/cct"));
        tree
    };
    let files_before = list_files();
    context.run_successfully("review");
    assert_eq!(list_files(), files_before);
}

/// Git 2.54 runs a `post-index-change` hook from its configuration, whatever `core.hooksPath` is.
#[test]
fn a_review_writes_no_index_that_could_run_a_hook() {
    let (mut context, _reviewer) = create_repository("seq 50 >old.txt");
    context.run_shell("mv old.txt new.txt; echo 51 >>new.txt; touch a.py");
    context.set_env("GIT_TRACE2_EVENT", context.root.join("trace").display().to_string());
    context.run_successfully("review submit");
    let trace = context.read_file("../trace");
    assert!(trace.contains("do_read_index") && !trace.contains("do_write_index"));
}

#[test]
fn a_pre_commit_hook_reviews_the_index_that_is_being_committed() {
    let (context, reviewer) = create_repository("echo old >b.py");
    context.install_program("review-staged", "exec cct review --staged");
    context.run_shell("mkdir -p .git/hooks; ln -s ../../../bin/review-staged .git/hooks/pre-commit");
    context.run_shell("echo BUG >a.py; git add a.py; echo fine >b.py; git commit -qm partial b.py");
    assert_text_sent(&reviewer, "+fine");
    context.run_shell("git reset -q");
    context.try_run_shell("git commit -qam all").assert_exit_code(1).assert_output_contains("a.py:1");
}

#[test]
fn a_named_pipe_is_skipped() {
    let (context, _reviewer) = create_repository("");
    context.run_shell("mkfifo untracked.pipe; rm a.py; mkfifo a.py; echo fine >b.py");
    let result = context.run_successfully("review --json").json();
    assert_eq!(result["coverage"]["reviewed"], json!(["b.py"]));
}

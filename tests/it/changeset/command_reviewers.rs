//! What a reviewer that is a command finds in its snapshot. `tests/lab/changeset` tests the sandbox.

use crate::support::{CommandOutput, TestContext, build_pass_reply, snapshot_tree, wait_until};

const PASSWORD: &str = "q7Zp4Lx9Tb2Wm8Kd5Rv3";

/// A change whose reviewer runs `script` and passes it. The script's stdout goes to `../output`.
fn create_reviewed_change(script: &str) -> TestContext {
    let mut context = TestContext::with_repository();
    context.set_env("TEST_ROOT", context.root.display().to_string());
    let reply = build_pass_reply();
    context.install_program("reviewer", &format!("{{ {script}\n}} >\"$TEST_ROOT/output\"\necho '{reply}'"));
    context.write_profile(&format!(
        "[providers.p]\ncommand = 'reviewer {{review_request}}'\nwritable_paths = ['{}']\n",
        context.root.display()
    ));
    context.write_file("b.py", "new\n");
    context
}

fn disable_sandbox(context: &TestContext) {
    context.install_program("bwrap", "exit 1");
    context.install_program("sandbox-exec", "exit 1");
}

fn is_process_running(command_line: &str) -> bool {
    let output = std::process::Command::new("ps").args(["-A", "-o", "args"]).output().unwrap();
    String::from_utf8_lossy(&output.stdout).lines().any(|line| line.trim() == command_line)
}

#[test]
fn the_snapshot_has_the_change_but_no_ignored_excluded_or_binary_file() {
    let context = create_reviewed_change("ls -A | LC_ALL=C sort; git diff HEAD --name-status; touch stray");
    context.run_shell(
        "git checkout -q main; echo 'exclude = [\"*.csv\"]' >.cct.toml; echo 1 >rows.csv; git add .cct.toml rows.csv; \
         git commit -qm policy; git checkout -qB work; echo .env >.git/info/exclude; echo A=1 >.env; \
         printf '\\0\\1' >keys.p12",
    );
    for _ in 0..2 {
        context.run_successfully("review --fresh");
        assert_eq!(context.read_file("../output"), ".cct.toml\n.git\na.py\nb.py\nA\tb.py\n");
    }
}

#[test]
fn no_file_or_object_of_the_snapshot_has_a_secret() {
    let context = create_reviewed_change(
        "cat .env settings.py local.ini; git log --all -p; git cat-file --batch-all-objects --batch; git count-objects -v",
    );
    context.run_shell(&format!(
        "git checkout -q main; echo TOKEN={PASSWORD} >.env; echo 'connect(\"{PASSWORD}\")' >settings.py; \
         echo removed-from-history >old.txt; echo none >local.ini; git add .env settings.py old.txt local.ini; \
         git commit -qm secrets; git rm -q old.txt; git commit -qm remove; git checkout -qB work; \
         git update-index --skip-worktree local.ini; echo hidden-edit >local.ini"
    ));
    context.run_successfully("review");
    let output = context.read_file("../output");
    assert!(output.starts_with("TOKEN=[REDACTED]\nconnect(\"[REDACTED]\")\nnone\n"), "{output}");
    for unexpected in [PASSWORD, "removed-from-history", "hidden-edit", "alternate"] {
        assert!(!output.contains(unexpected), "{unexpected}");
    }
    context.try_run_shell(&format!("grep -r {PASSWORD} ../cache")).assert_exit_code(1);
}

#[test]
fn a_symlink_in_the_snapshot_is_a_regular_file() {
    let context = create_reviewed_change("cat link");
    context.run_shell("echo outside-content >../outside; ln -s \"$TEST_ROOT/outside\" link");
    context.run_successfully("review");
    assert_eq!(context.read_file("../output"), context.root.join("outside").display().to_string());
}

#[test]
fn without_a_sandbox_a_write_to_the_project_prevents_a_pass() {
    let context = create_reviewed_change("echo changed >\"$TEST_ROOT/project/a.py\"");
    disable_sandbox(&context);
    let result = context.run("review submit --json").assert_exit_code(1).json();
    assert_eq!(result["verdict"], "INCONCLUSIVE");
    assert!(context.read_artifact().contains("isolation: snapshot-only"));
}

#[test]
fn an_interrupt_terminates_the_reviewer_and_removes_the_temporary_objects() {
    let sleep_command = format!("sleep 9{}", std::process::id());
    let context = create_reviewed_change(&format!("{sleep_command} & wait"));
    let review_process = context.spawn("review");
    wait_until(|| is_process_running(&sleep_command));
    context.run_shell(&format!("kill -INT {}", review_process.id()));
    CommandOutput::wait_for_child(review_process).assert_exit_code(-1);
    wait_until(|| !is_process_running(&sleep_command));
    assert_eq!(snapshot_tree(&context.root.join("tmp")).len(), 1);
}

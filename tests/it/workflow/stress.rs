//! Kills at random times, and concurrent commands.

use std::time::Instant;

use crate::support::*;

/// Kills `cct ARGUMENTS` at `kill_count` seeded times within its own duration.
fn kill_command_repeatedly(
    context: &TestContext,
    arguments: &str,
    kill_count: u32,
    reset_state: impl Fn(),
    check_state: impl Fn(),
) {
    reset_state();
    let started_at = Instant::now();
    context.run(arguments);
    let command_duration = started_at.elapsed();
    check_state();
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..scale_count(kill_count) {
        reset_state();
        let mut child = context.spawn(arguments);
        std::thread::sleep(command_duration.mul_f64(rng.f64() * 1.1));
        child.kill().unwrap();
        child.wait().unwrap();
        check_state();
    }
}

/// Each file of `original_tree` has its original or its installed content.
fn assert_no_partial_write(actual_tree: &Tree, original_tree: &Tree, installed_tree: &Tree) {
    for (path, content) in original_tree {
        let is_complete =
            actual_tree.get(path) == Some(content) || actual_tree.get(path) == installed_tree.get(path);
        assert!(is_complete, "{} was partly written", path.display());
    }
}

fn snapshot_home_files(context: &TestContext) -> Tree {
    let mut tree = snapshot_tree(&context.home);
    tree.retain(|path, _| !context.home.join(path).is_dir());
    tree
}

#[test]
fn a_killed_install_or_uninstall_leaves_no_partial_file_and_can_be_rerun() {
    let commands = [
        ("setup --claude-code --codex --gemini --force", "uninstall"),
        ("reviewer install --codex --gemini --force", "reviewer uninstall --codex --gemini"),
    ];
    for (install, uninstall) in commands {
        let mut context = TestContext::new();
        context.project = context.home.clone();
        context.write_file(".claude/settings.json", "{\"env\": {\"CCT_PEER_REVIEW_ENABLED\": \"false\"}}");
        for path in ["AGENTS.md", ".claude/commands/review-submit.md", "docs/CODE_REVIEW.md"] {
            context.write_file(path, "Mine\n");
        }
        let original_tree = snapshot_home_files(&context);
        context.run_successfully(install);
        let installed_tree = snapshot_home_files(&context);
        for (killed_command, opposite_command) in [(install, uninstall), (uninstall, install)] {
            let reset_state = || drop(context.run_successfully(opposite_command));
            kill_command_repeatedly(&context, killed_command, 50, reset_state, || {
                assert_no_partial_write(&snapshot_home_files(&context), &original_tree, &installed_tree);
                context.run_successfully(killed_command);
                context.run_successfully(uninstall);
                assert_eq!(snapshot_home_files(&context), original_tree);
            });
        }
    }
}

#[test]
fn a_killed_profile_edit_is_atomic() {
    let context = TestContext::new();
    let original_profile = "# Mine\n[providers.a]\ncommand = 'x'\n";
    context.write_profile(original_profile);
    context.run_successfully("provider add deepseek");
    let edited_profile = context.read_file(context.profile_path());
    let reset_state = || context.write_profile(original_profile);
    kill_command_repeatedly(&context, "provider add deepseek", 60, reset_state, || {
        let actual_profile = context.read_file(context.profile_path());
        assert!(actual_profile == original_profile || actual_profile == edited_profile, "{actual_profile}");
    });
}

#[test]
fn a_killed_round_never_leaves_a_pass() {
    let (context, _server) = TestContext::with_default_reviewer();
    let reset_state = || {
        context.write_file("b.py", "fine\n");
        context.run_successfully("review submit");
        context.write_file("b.py", "BUG\n");
    };
    kill_command_repeatedly(&context, "review submit", 40, reset_state, || {
        context.run("phase complete").assert_exit_code(1).assert_output_excludes("UNREADABLE");
    });
}

#[test]
fn twenty_concurrent_commands_lose_no_update() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.write_file("b.py", "BUG\n");
    let mut children = Vec::new();
    for (index, host_name) in ["codex", "gemini", "claude-code", "codex"].into_iter().enumerate() {
        children.push((context.spawn(&format!("setup --{host_name}")), 0));
        children.push((context.spawn(&format!("provider add p{index} --command true")), 0));
        children.push((context.spawn("review submit"), 1));
        children.push((context.spawn("review"), 1));
        children.push((context.spawn("review status"), 0));
    }
    let mut round_count = 0;
    for (child, expected_exit_code) in children {
        let output = CommandOutput::wait_for_child(child).assert_exit_code(expected_exit_code);
        round_count += u32::from(output.stdout.contains("(round "));
    }
    assert_eq!(context.read_gate_status()["round"], round_count);
    assert_eq!(context.run_successfully("provider list").stdout.matches("the command `true`").count(), 4);
    context
        .run_successfully("setup --claude-code --codex --gemini")
        .assert_output_contains("Nothing to change");
    context.run_successfully("uninstall --purge");
    assert_eq!(snapshot_home_files(&context), Tree::new());
}

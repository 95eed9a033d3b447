//! The setup wizard and uninstall's confirmation, in a pseudo-terminal.

use std::time::Duration;

use rexpect::session::{Options, PtySession, spawn_with_options};

use super::support::*;
use crate::support::*;

const ENTER_KEY: &str = "\r";
const DOWN_AND_ENTER_KEYS: &str = "j\r";
const CTRL_C_KEY: &str = "\x03";
const SHOW_CURSOR_SEQUENCE: &str = "\x1b[?25h";
const WIZARD_PROMPTS: [&str; 4] = ["Install into", "Who reviews?", "Review every session", "Apply this?"];

fn spawn_in_terminal(context: &TestContext, arguments: &str) -> PtySession {
    let mut command = std::process::Command::new("sh");
    command.args(["-c", &format!("stty rows 50 cols 200; exec cct {arguments}")]);
    command.env_clear().envs(&context.env).env("TERM", "xterm").current_dir(&context.project);
    spawn_with_options(command, Options::new().timeout_ms(Some(60_000))).unwrap()
}

/// Waits for `question`, then sends `keys`. Returns the output before the question.
fn respond_to_prompt(session: &mut PtySession, question: &str, keys: &str) -> String {
    let preceding_output = session.exp_string(question).unwrap();
    // The prompt is printed before the terminal enters raw mode.
    std::thread::sleep(Duration::from_millis(300));
    session.send(keys).unwrap();
    session.flush().unwrap();
    preceding_output
}

fn create_context_with_claude() -> TestContext {
    let context = create_home_context();
    context.run_shell("mkdir .claude");
    context
}

#[test]
fn the_wizard_summarises_its_plan_and_shows_the_diff_on_request() {
    let context = create_context_with_claude();
    let mut session = spawn_in_terminal(&context, "setup");
    respond_to_prompt(&mut session, "Install into", ENTER_KEY);
    respond_to_prompt(&mut session, "Who reviews?", ENTER_KEY);
    respond_to_prompt(&mut session, "Review every session", "n\r");
    let summary = respond_to_prompt(&mut session, "Apply this?", DOWN_AND_ENTER_KEYS);
    assert!(
        summary.contains("would create ~/.claude/settings.json") && summary.contains("new hooks"),
        "{summary}"
    );
    assert!(!summary.contains("\"command\""), "{summary}");
    session.exp_string("\"command\"").unwrap();
    respond_to_prompt(&mut session, "Apply this?", ENTER_KEY);
    assert!(session.exp_eof().unwrap().contains("cct enable --global"));
    assert!(context.file_exists(CLAUDE_SETTINGS_PATH) && !context.file_exists(".codex"));
}

#[test]
fn the_wizard_enables_review_globally() {
    let context = create_context_with_claude();
    let mut session = spawn_in_terminal(&context, "setup");
    for question in WIZARD_PROMPTS {
        respond_to_prompt(&mut session, question, ENTER_KEY);
    }
    assert!(session.exp_eof().unwrap().contains("every session is reviewed"));
}

#[test]
fn cancelling_the_wizard_at_any_prompt_changes_nothing() {
    for (index, cancelled_question) in WIZARD_PROMPTS.into_iter().enumerate() {
        let context = create_context_with_claude();
        let original_tree = snapshot_tree(&context.home);
        let mut session = spawn_in_terminal(&context, "setup");
        for question in &WIZARD_PROMPTS[..index] {
            respond_to_prompt(&mut session, question, ENTER_KEY);
        }
        respond_to_prompt(&mut session, cancelled_question, CTRL_C_KEY);
        assert!(session.exp_eof().unwrap().contains(SHOW_CURSOR_SEQUENCE));
        assert_eq!(snapshot_tree(&context.home), original_tree);
    }
}

#[test]
fn declining_uninstall_changes_nothing() {
    let context = create_context_with_claude();
    context.run_successfully("setup");
    let installed_tree = snapshot_tree(&context.home);
    let mut session = spawn_in_terminal(&context, "uninstall");
    respond_to_prompt(&mut session, "Apply this?", "jj\r");
    assert!(session.exp_eof().unwrap().contains("Nothing was changed"));
    assert_eq!(snapshot_tree(&context.home), installed_tree);
}

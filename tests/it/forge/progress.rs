//! The progress bar, in a real terminal.

use std::sync::{Mutex, mpsc};

use serde_json::json;

use crate::support::*;

const TERMINAL_TIMEOUT_MS: u64 = 60_000;

#[test]
fn a_terminal_shows_reviewer_progress() {
    let (release_sender, release_receiver) = mpsc::channel::<()>();
    let release_receiver = Mutex::new(release_receiver);
    let (mut context, _server) = TestContext::with_reviewer(move |request| {
        // Each turn waits until the test has seen the bar for it.
        release_receiver.lock().unwrap().recv().unwrap();
        if request.index == 0 {
            MockResponse::ToolCalls(vec![build_tool_call("read_file", json!({"path": "a.py"}))])
        } else {
            MockResponse::Text(build_pass_reply())
        }
    });
    context.set_env("TERM", "xterm");
    context.write_file("b.py", "fine\n");
    let mut command = std::process::Command::new(CCT_BINARY_PATH);
    command.arg("review").env_clear().envs(&context.env).current_dir(&context.project);
    let mut terminal = rexpect::session::spawn_command(command, Some(TERMINAL_TIMEOUT_MS)).unwrap();
    for expected_message in ["mock is reviewing", "mock is reading a.py"] {
        terminal.exp_string(expected_message).unwrap();
        release_sender.send(()).unwrap();
    }
    terminal.exp_string("PASS").unwrap();
}

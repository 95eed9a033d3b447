//! `cct provider add` in a terminal.

use rexpect::session::{Options, PtySession, spawn_with_options};

use super::*;

fn respond_to_prompt(session: &mut PtySession, prompt: &str, keys: &str) {
    session.exp_string(prompt).unwrap();
    // The prompt is printed before the terminal enters raw mode.
    std::thread::sleep(std::time::Duration::from_millis(300));
    session.send(keys).unwrap();
    session.flush().unwrap();
}

#[test]
fn add_prompts_for_the_url_and_a_listed_model() {
    let context = TestContext::new();
    let reviewer = MockReviewer::start(review_by_marker);
    reviewer.set_model_listing(MockResponse::json(&json!({"data": [{"id": "small"}, {"id": "large"}]})));
    let mut command = std::process::Command::new("sh");
    command.args(["-c", "stty rows 50 cols 200; exec cct provider add spark --preset vllm"]);
    command.env_clear().envs(&context.env).env("TERM", "xterm").current_dir(&context.project);
    let mut session = spawn_with_options(command, Options::new().timeout_ms(Some(30_000))).unwrap();
    respond_to_prompt(&mut session, "Base URL", &format!("{}/v1\r", reviewer.url));
    respond_to_prompt(&mut session, "large", "j\r");
    respond_to_prompt(&mut session, "Probe it now", "\r");
    respond_to_prompt(&mut session, "Make spark the reviewer?", "\r");
    session.exp_string("is reviewed by spark").unwrap();
    assert_eq!(reviewer.requests()[0].body["model"], "large");
}

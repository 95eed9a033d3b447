//! The installed hooks, called as each host calls them.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::*;

const OWNED_BINARY_PATH: &str = ".local/share/cct/bin/cct";

/// For each host whose hooks are shell commands: its flag, its hook file, and the JSON pointer of
/// its stop command.
const STOP_COMMANDS: [(&str, &str, &str); 5] = [
    ("claude-code", ".claude/settings.json", "/hooks/Stop/0/hooks/0/command"),
    ("codex", ".codex/hooks.json", "/hooks/Stop/0/hooks/0/command"),
    ("gemini", ".gemini/settings.json", "/hooks/AfterAgent/0/hooks/0/command"),
    ("qwen", ".qwen/settings.json", "/hooks/Stop/0/hooks/0/command"),
    ("copilot", ".copilot/hooks/cct.json", "/hooks/Stop/0/bash"),
];

/// A dual session of one host.
struct Session {
    context: TestContext,
    reviewer: MockReviewer,
    host: &'static str,
}

impl Session {
    fn create(host: &'static str) -> Self {
        let (mut context, reviewer) = TestContext::with_default_reviewer();
        context.run_successfully(&format!("setup --{host}"));
        context.set_env("CCT_PEER_REVIEW_ENABLED", "true");
        Self { context, reviewer, host }
    }

    fn start(host: &'static str) -> Self {
        let mut session = Self::create(host);
        session.call_hook("session-start", json!({"source": "startup"}));
        let (name, value) = match host {
            "claude-code" => ("CLAUDE_CODE_SESSION_ID", "root"),
            "codex" => ("CODEX_SESSION_ID", "root"),
            "gemini" => ("GEMINI_CLI", "1"),
            "copilot" => ("COPILOT_AGENT_SESSION_ID", "root"),
            "qwen" => ("QWEN_CODE_SESSION_ID", "root"),
            "pi" => ("PI_SESSION_ID", "root"),
            _ => ("CCT_OPENCODE_SESSION_ID", "root"),
        };
        session.context.set_env(name, value);
        session
    }

    fn start_with_failure(host: &'static str) -> Self {
        let session = Self::start(host);
        session.submit_bug();
        session
    }

    fn submit_bug(&self) {
        self.context.write_file("b.py", "BUG\n");
        self.context.run("review submit").assert_exit_code(1);
    }

    fn call_hook(&self, event: &str, mut payload: Value) -> CommandOutput {
        payload["session_id"] = "root".into();
        let arguments = format!("hook {event} --host {} --json", self.host);
        self.context.run_with_stdin(&arguments, &payload.to_string()).assert_exit_code(0)
    }

    /// Runs the stop command that setup wrote.
    fn run_installed_stop_hook(&self) -> CommandOutput {
        let (_, path, pointer) = STOP_COMMANDS.into_iter().find(|(host, ..)| *host == self.host).unwrap();
        let settings: Value =
            serde_json::from_str(&self.context.read_file(self.context.home.join(path))).unwrap();
        let script = settings.pointer(pointer).unwrap().as_str().unwrap();
        let mut child =
            self.context.build_command("sh").args(["-c", script]).stdin(Stdio::piped()).spawn().unwrap();
        // A missing binary does not read its input.
        let _ = child.stdin.take().unwrap().write_all(br#"{"session_id": "root"}"#);
        CommandOutput::wait_for_child(child).assert_exit_code(0)
    }

    fn is_approved(&self) -> bool {
        self.context.run("review status").stdout.starts_with("APPROVED")
    }

    fn shadow_binary(&mut self) {
        self.context.run_shell("rm ../bin/cct");
        self.context.install_program("cct", "echo 'unknown command' >&2; exit 2");
    }
}

fn parse_last_line(output: &CommandOutput) -> Value {
    serde_json::from_str(output.stdout.lines().last().unwrap()).unwrap()
}

#[test]
fn the_installed_hook_blocks_through_json_with_exit_code_0() {
    for (host, ..) in STOP_COMMANDS {
        let output = Session::start_with_failure(host).run_installed_stop_hook();
        let response = parse_last_line(&output);
        assert_eq!(response["decision"], "block", "{host}");
        assert!(response["reason"].as_str().unwrap().starts_with("cct:"), "{host}");
        assert_eq!(output.stderr, "", "{host}");
        // Codex ignores a response with any other member.
        let known_members = ["decision", "reason", "systemMessage"];
        assert!(
            response.as_object().unwrap().keys().all(|key| known_members.contains(&key.as_str())),
            "{host}"
        );
    }
}

#[test]
fn a_direct_call_blocks_with_exit_code_2() {
    let session = Session::start_with_failure("claude-code");
    let output = session.context.run_stop_hook().assert_exit_code(2);
    assert_eq!(output.stdout, "");
    assert!(output.stderr.starts_with("cct:"));
}

#[test]
fn a_missing_or_crashing_binary_becomes_a_warning() {
    for (host, ..) in STOP_COMMANDS {
        let session = Session::create(host);
        let binary = session.context.home.join(OWNED_BINARY_PATH);
        std::fs::remove_file(&binary).unwrap();
        let missing_response = session.run_installed_stop_hook().json();
        session.context.install_program("crash", "echo panicked >&2; exit 2");
        std::os::unix::fs::symlink(session.context.root.join("bin/crash"), &binary).unwrap();
        assert_eq!(session.run_installed_stop_hook().json(), missing_response);
        let field = if host == "copilot" { "message" } else { "systemMessage" };
        assert!(missing_response[field].as_str().unwrap().contains("cct doctor"), "{host}");
    }
}

#[test]
fn with_review_off_the_installed_hook_prints_nothing_and_starts_no_git_process() {
    let mut session = Session::create("claude-code");
    session.context.env.remove("CCT_PEER_REVIEW_ENABLED");
    session.context.install_program("git", "touch \"$TMPDIR/git-was-started\"");
    session.run_installed_stop_hook().assert_success_without_output();
    session.call_hook("session-start", json!({})).assert_success_without_output();
    session.call_hook("prompt", json!({"prompt": "Add b.py"})).assert_success_without_output();
    assert!(!session.context.file_exists("../tmp/git-was-started"));
}

#[test]
fn a_typed_command_records_a_decision_and_its_reason() {
    let typed_command = json!({
        "hook_event_name": "UserPromptExpansion",
        "command_name": "review-decide",
        "command_args": "approve not a bug",
    });
    let expanded_prompt = "The person typed /review-decide approve not a bug\n\nRun `cct review status`.";
    for (host, payload) in [
        ("claude-code", typed_command.clone()),
        ("opencode", typed_command),
        ("codex", json!({"prompt": "$review-decide approve not a bug"})),
        ("gemini", json!({"prompt": expanded_prompt})),
        ("gemini", json!({"prompt": "<hook_context>x</hook_context>\n\n/review-decide approve not a bug"})),
        ("qwen", json!({"prompt": expanded_prompt})),
        ("pi", json!({"prompt": "/review-decide approve not a bug", "source": "interactive"})),
    ] {
        let session = Session::start_with_failure(host);
        session.call_hook("prompt", payload);
        assert!(session.is_approved(), "{host}");
        session.context.run_successfully("phase complete");
        assert!(session.context.read_artifact().contains("not a bug"), "{host}");
    }
}

#[test]
fn a_prompt_that_an_agent_can_send_records_no_decision() {
    let prompt = "/review-decide approve";
    for (host, payload) in [
        ("claude-code", json!({"hook_event_name": "UserPromptSubmit", "prompt": prompt})),
        ("codex", json!({"prompt": "$review-decide approve", "agent_id": "child"})),
        ("gemini", json!({"prompt": format!("cct: you cannot stop yet.\n{prompt}")})),
        ("copilot", json!({"prompt": prompt})),
        ("qwen", json!({"prompt": prompt, "source": {"session_id": "other"}})),
        ("pi", json!({"prompt": prompt, "source": "extension"})),
        ("opencode", json!({"prompt": prompt})),
    ] {
        let session = Session::start_with_failure(host);
        session.call_hook("prompt", payload);
        assert!(!session.is_approved(), "{host}");
    }
}

#[test]
fn a_direct_call_of_the_prompt_hook_parses_the_decision_from_the_text() {
    let session = Session::start_with_failure("claude-code");
    let payload = json!({"hook_event_name": "UserPromptSubmit", "prompt": "/review-decide approve"});
    session.context.run_hook("prompt", &payload).assert_exit_code(0);
    assert!(session.is_approved());
}

#[test]
fn only_user_prompts_are_sent_to_the_reviewer() {
    for (host, other_prompt) in [
        ("claude-code", "<task-notification>\nUNRELATED</task-notification>"),
        ("claude-code", "/review-submit UNRELATED"),
        ("gemini", "cct: you cannot stop yet: UNRELATED"),
        ("copilot", "cct: you cannot stop yet: UNRELATED"),
        ("copilot", "The user explicitly invoked the \"/review-submit\" skill. UNRELATED"),
        ("opencode", "cct: you cannot stop yet: UNRELATED"),
    ] {
        let session = Session::start(host);
        session.call_hook("prompt", json!({"prompt": "Add a parser for dates"}));
        session.call_hook("prompt", json!({"prompt": other_prompt}));
        session.submit_bug();
        let request = session.reviewer.last_request_text();
        assert!(request.contains("Add a parser for dates"), "{host}");
        assert!(!request.contains("UNRELATED"), "{host}: {other_prompt}");
    }
}

#[test]
fn a_codex_subagents_failure_blocks_the_root_session() {
    let mut session = Session::start("codex");
    session.context.set_env("CODEX_THREAD_ID", "child");
    session.submit_bug();
    assert_eq!(session.call_hook("stop", json!({})).json()["decision"], "block");
}

#[test]
fn copilot_session_context_is_top_level_and_has_the_cli_decide_command() {
    let response = parse_last_line(&Session::create("copilot").call_hook("session-start", json!({})));
    let session_context = response["additionalContext"].as_str().unwrap();
    assert!(
        session_context.contains("cct review decide") && !session_context.contains("/review-decide"),
        "{session_context}"
    );
}

#[test]
fn claudes_env_file_prepends_the_owned_binary_to_path_when_it_is_shadowed() {
    let mut session = Session::create("claude-code");
    let script_path = session.context.root.join("session-env.sh");
    session.context.set_env("CLAUDE_ENV_FILE", script_path.to_str().unwrap());
    session.call_hook("session-start", json!({}));
    assert!(!script_path.exists());
    session.shadow_binary();
    session.context.run_successfully("setup --claude-code");
    session.call_hook("session-start", json!({}));
    assert!(session.context.run_shell(". ../session-env.sh; cct --version").starts_with("cct "));
}

#[test]
fn other_hosts_receive_the_owned_binary_path_when_it_is_shadowed() {
    let mut session = Session::create("codex");
    session.call_hook("session-start", json!({})).assert_output_excludes(OWNED_BINARY_PATH);
    session.shadow_binary();
    session.context.run_successfully("setup --codex");
    session.call_hook("session-start", json!({})).assert_output_contains(OWNED_BINARY_PATH);
}

//! A scratch home and project, and the commands that run in them with a cleared environment.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::{CCT_BINARY_PATH, CommandOutput, MockResponse, MockReviewer, Request, review_by_marker};

pub struct TestContext {
    _temp_directory: tempfile::TempDir,
    pub root: PathBuf,
    pub home: PathBuf,
    pub project: PathBuf,
    pub env: BTreeMap<String, String>,
}

impl TestContext {
    /// An empty home, whose name needs quoting, and an empty project directory. `cct` is on `PATH`.
    pub fn new() -> Self {
        let temp_directory = tempfile::tempdir().unwrap();
        let root = temp_directory.path().canonicalize().unwrap();
        let home = root.join("the user's \"home\"");
        let project = root.join("project");
        for directory in [&home, &project, &root.join("bin"), &root.join("tmp")] {
            fs::create_dir(directory).unwrap();
        }
        std::os::unix::fs::symlink(CCT_BINARY_PATH, root.join("bin/cct")).unwrap();
        let env = [
            ("HOME", home.display().to_string()),
            ("PATH", format!("{0}/bin:{0}/other-git:/usr/bin:/bin", root.display())),
            ("TMPDIR", format!("{}/tmp", root.display())),
            ("XDG_CACHE_HOME", format!("{}/cache", root.display())),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_AUTHOR_NAME", "dev".into()),
            ("GIT_COMMITTER_NAME", "dev".into()),
            ("EMAIL", "dev@example.com".into()),
        ];
        // These run the tests with another version of git, and with its other storage formats.
        if let Some(git_path) = std::env::var_os("CCT_TEST_GIT") {
            fs::create_dir(root.join("other-git")).unwrap();
            std::os::unix::fs::symlink(git_path, root.join("other-git/git")).unwrap();
        }
        let format_variables = ["GIT_DEFAULT_HASH", "GIT_DEFAULT_REF_FORMAT"]
            .into_iter()
            .filter_map(|name| Some((name, std::env::var(name).ok()?)));
        let env =
            env.into_iter().chain(format_variables).map(|(name, value)| (name.to_owned(), value)).collect();
        Self { _temp_directory: temp_directory, root, home, project, env }
    }

    /// A repository with one commit on `main`, and the branch `work` checked out.
    pub fn with_repository() -> Self {
        let context = Self::new();
        context.write_file("a.py", "one\ntwo\nthree\n");
        context
            .run_shell("git init -q -b main && git add -A && git commit -qm start && git checkout -qb work");
        context
    }

    /// A repository and a provider `mock` that reports each added line that contains `BUG`.
    pub fn with_default_reviewer() -> (Self, MockReviewer) {
        Self::with_reviewer(review_by_marker)
    }

    pub fn with_reviewer(
        handler: impl Fn(&Request) -> MockResponse + Send + Sync + 'static,
    ) -> (Self, MockReviewer) {
        let context = Self::with_repository();
        let server = MockReviewer::start(handler);
        let profile_entry = server.format_profile_entry("mock");
        context.write_profile(&format!("[defaults]\npeer_for.default = 'mock'\n{profile_entry}"));
        (context, server)
    }

    pub fn profile_path(&self) -> PathBuf {
        self.home.join(".code-copilot-team/providers.toml")
    }

    pub fn write_profile(&self, source: &str) {
        self.write_file(self.profile_path(), source);
    }

    pub fn set_env(&mut self, name: &str, value: impl AsRef<str>) {
        self.env.insert(name.into(), value.as_ref().into());
    }

    /// Starts a dual Claude Code session. Later commands run as that session's agent.
    pub fn start_session(&mut self, session_id: &str) -> CommandOutput {
        self.set_env("CCT_PEER_REVIEW_ENABLED", "true");
        self.set_env("CLAUDE_CODE_SESSION_ID", session_id);
        self.run_hook("session-start", &json!({})).assert_exit_code(0)
    }

    /// A relative `path` is resolved against the project.
    pub fn write_file(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    #[track_caller]
    pub fn read_file(&self, path: impl AsRef<Path>) -> String {
        String::from_utf8_lossy_owned(fs::read(self.project.join(path)).unwrap())
    }

    pub fn file_exists(&self, path: impl AsRef<Path>) -> bool {
        self.project.join(path).exists()
    }

    /// Puts a shell script on `PATH`. A child shell writes it: a file that this process holds open
    /// while another thread forks cannot be executed (`ETXTBSY`).
    pub fn install_program(&self, name: &str, script: &str) {
        let mut command = self.build_command("sh");
        command.args(["-c", "printf '#!/bin/sh\\n%s\\n' \"$1\" >\"$0\" && chmod +x \"$0\""]);
        command.arg(self.root.join("bin").join(name)).arg(script);
        CommandOutput::wait_for_child(command.spawn().unwrap()).assert_exit_code(0);
    }

    pub fn build_command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(&self.project);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn build_cct_command(&self, arguments: &str) -> Command {
        let mut command = self.build_command(CCT_BINARY_PATH);
        command.args(shlex::split(arguments).unwrap());
        command
    }

    /// Runs cct through a script that sets the environment, which keeps scratch paths out of the
    /// snapshot file's header.
    pub fn build_snapshot_command(&self, arguments: &str) -> Command {
        let env_assignments: Vec<String> =
            self.env.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let env_assignments = shlex::try_join(env_assignments.iter().map(String::as_str)).unwrap();
        self.install_program(
            "cct-snapshot",
            &format!("exec env -i {env_assignments} '{CCT_BINARY_PATH}' \"$@\""),
        );
        let mut command = Command::new(self.root.join("bin/cct-snapshot"));
        command.args(shlex::split(arguments).unwrap()).current_dir(&self.project);
        command
    }

    /// Masks the values that differ between runs.
    pub fn build_snapshot_settings(&self) -> insta::Settings {
        let mut settings = insta::Settings::clone_current();
        settings.set_omit_expression(true);
        settings.add_filter(&regex::escape(&self.home.display().to_string()), "[HOME]");
        settings.add_filter(&regex::escape(&self.root.display().to_string()), "[ROOT]");
        settings.add_filter(r"127\.0\.0\.1:\d+", "127.0.0.1:[PORT]");
        settings.add_filter(r"\b\d{4}-\d\d-\d\d(T[\d:.]+Z)?", "[DATE]");
        settings.add_filter(r"\b\d+\.\d s\b", "[DURATION]");
        settings.add_filter(r#""seconds": [\d.e-]+"#, "\"seconds\": [DURATION]");
        settings.add_filter(r"\b[0-9a-f]{64}\b", "[SHA256]");
        settings.add_filter(r"\b([0-9a-f]{40}|[0-9a-f]{7})\b", "[COMMIT]");
        settings
    }

    pub fn spawn(&self, arguments: &str) -> Child {
        self.build_cct_command(arguments).spawn().unwrap()
    }

    pub fn run(&self, arguments: &str) -> CommandOutput {
        CommandOutput::wait_for_child(self.spawn(arguments))
    }

    #[track_caller]
    pub fn run_successfully(&self, arguments: &str) -> CommandOutput {
        self.run(arguments).assert_exit_code(0)
    }

    pub fn run_with_stdin(&self, arguments: &str, input: &str) -> CommandOutput {
        let mut child = self.build_cct_command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        CommandOutput::wait_for_child(child)
    }

    pub fn try_run_shell(&self, script: &str) -> CommandOutput {
        CommandOutput::wait_for_child(self.build_command("sh").args(["-ec", script]).spawn().unwrap())
    }

    #[track_caller]
    pub fn run_shell(&self, script: &str) -> String {
        self.try_run_shell(script).assert_exit_code(0).stdout
    }

    #[track_caller]
    pub fn commit_all_changes(&self) {
        self.run_shell("git add -A && git commit -q --allow-empty -m work");
    }

    /// Calls a Claude Code hook for the current session. `fields` are added to the hook's input.
    pub fn run_hook(&self, event: &str, fields: &Value) -> CommandOutput {
        let mut input = json!({"session_id": self.env.get("CLAUDE_CODE_SESSION_ID"), "cwd": self.project});
        input.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.run_with_stdin(&format!("hook {event} --host claude-code"), &input.to_string())
    }

    pub fn run_stop_hook(&self) -> CommandOutput {
        self.run_hook("stop", &json!({}))
    }

    /// Sends `prompt` as typed by the user in the current session.
    pub fn send_prompt(&self, prompt: &str) -> CommandOutput {
        self.run_hook("prompt", &json!({"prompt": prompt})).assert_exit_code(0)
    }

    pub fn read_artifact(&self) -> String {
        self.read_file("specs/work/collaboration/build-review.md")
    }
}

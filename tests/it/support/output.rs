//! The output of a finished command, with chainable assertions.

use std::process::Child;

use serde_json::Value;

pub struct CommandOutput {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl CommandOutput {
    pub fn wait_for_child(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy_owned(output.stdout),
            stderr: String::from_utf8_lossy_owned(output.stderr),
        }
    }

    #[track_caller]
    pub fn assert_exit_code(self, expected: i32) -> Self {
        assert_eq!(self.code, expected, "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn assert_output_contains(self, text: &str) -> Self {
        assert!(self.contains(text), "`{text}` is missing from:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn assert_output_excludes(self, text: &str) -> Self {
        assert!(!self.contains(text), "`{text}` is in:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn assert_success_without_output(self) -> Self {
        assert_eq!((self.code, self.stdout.as_str(), self.stderr.as_str()), (0, "", ""));
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON ({error}):\n{}{}", self.stdout, self.stderr),
        }
    }

    fn contains(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

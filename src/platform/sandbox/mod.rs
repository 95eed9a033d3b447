//! The sandbox that a command reviewer runs in: bubblewrap on Linux, `sandbox-exec` on macOS.

mod rules;

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

pub use self::rules::{CommandAccess, SandboxPaths};
use self::rules::{PathRule, Permission};
use crate::context::Context;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Sandbox {
    Bubblewrap,
    SandboxExec,
}

impl Sandbox {
    /// The sandbox of this operating system.
    pub const NATIVE: Self = if cfg!(target_os = "macos") { Self::SandboxExec } else { Self::Bubblewrap };

    /// Returns the native sandbox if it works. A container or a security module can refuse an
    /// installed one, so the first call runs `true` in it.
    pub fn detect() -> Option<Self> {
        static IS_AVAILABLE: OnceLock<bool> = OnceLock::new();
        let is_available = IS_AVAILABLE.get_or_init(|| {
            let arguments = Self::NATIVE.format_arguments(&[], Path::new("/"));
            let mut probe_command = Command::new(&arguments[0]);
            probe_command.args(&arguments[1..]).arg("true");
            let status =
                probe_command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
            tracing::debug!("probed {}: {status:?}", Self::NATIVE.name());
            status.is_ok_and(|status| status.success())
        });
        is_available.then_some(Self::NATIVE)
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether a program that sandboxes itself still works inside this sandbox.
    pub fn can_nest_sandbox(self) -> bool {
        self == Self::Bubblewrap
    }

    /// Returns the program and arguments that precede a reviewer's command line.
    ///
    /// The reviewer can write only to temporary directories, the existing directories of the known
    /// CLIs and `access.writable_paths`. The project, its git directories and cct's cache are hidden.
    pub fn build_command_prefix(
        self,
        context: &Context,
        paths: &SandboxPaths,
        access: CommandAccess,
        working_directory: &Path,
    ) -> Vec<OsString> {
        self.format_arguments(&rules::build_rules(context, paths, access), working_directory)
    }

    fn format_arguments(self, rules: &[PathRule], working_directory: &Path) -> Vec<OsString> {
        match self {
            Self::Bubblewrap => format_bubblewrap_arguments(rules, working_directory),
            Self::SandboxExec => format_sandbox_exec_arguments(rules),
        }
    }
}

fn format_bubblewrap_arguments(rules: &[PathRule], working_directory: &Path) -> Vec<OsString> {
    let fixed_arguments = "bwrap --ro-bind / / --dev-bind /dev /dev --unshare-pid --proc /proc \
                           --die-with-parent --new-session --cap-drop ALL";
    let mut arguments: Vec<OsString> = fixed_arguments.split(' ').map(Into::into).collect();
    if rustix::process::geteuid().is_root() {
        // As root, Codex 0.177 cannot set up its own sandbox without this capability.
        arguments.extend(["--cap-add".into(), "CAP_SETFCAP".into()]);
    }
    for PathRule { path, permission } in rules {
        match permission {
            Permission::Hidden => arguments.extend(["--tmpfs".into(), path.into()]),
            Permission::ReadOnly => arguments.extend(["--ro-bind-try".into(), path.into(), path.into()]),
            Permission::Writable => arguments.extend(["--bind-try".into(), path.into(), path.into()]),
        }
    }
    // This comes last, because the binds above create mount points inside hidden directories.
    for rule in rules.iter().filter(|rule| rule.permission == Permission::Hidden) {
        arguments.extend(["--remount-ro".into(), (&rule.path).into()]);
    }
    arguments.extend(["--chdir".into(), working_directory.into(), "--".into()]);
    arguments
}

fn format_sandbox_exec_arguments(rules: &[PathRule]) -> Vec<OsString> {
    let mut arguments: Vec<OsString> = vec!["sandbox-exec".into()];
    // Some system libraries write to `/var/folders` whatever `TMPDIR` is.
    let mut profile = "(version 1)(allow default)(deny file-write*)\
                       (allow file-write* (subpath \"/dev\") (subpath \"/private/var/folders\"))"
        .to_owned();
    for (index, rule) in rules.iter().enumerate() {
        // A path is passed as a parameter, so that none of its characters is parsed as profile text.
        let mut parameter = OsString::from(format!("P{index}="));
        parameter.push(&rule.path);
        arguments.extend(["-D".into(), parameter]);
        let read_action = if rule.permission == Permission::Hidden { "deny" } else { "allow" };
        let write_action = if rule.permission == Permission::Writable { "allow" } else { "deny" };
        let filter = format!("(subpath (param \"P{index}\"))");
        profile += &format!("({read_action} file-read-data {filter})({write_action} file-write* {filter})");
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sandbox_exec_takes_paths_as_parameters() {
        let rule = PathRule { path: "/a \"project\"".into(), permission: Permission::Hidden };
        let arguments = format_sandbox_exec_arguments(&[rule]);
        assert_eq!(arguments[2], "P0=/a \"project\"");
        let expected_suffix =
            "(deny file-read-data (subpath (param \"P0\")))(deny file-write* (subpath (param \"P0\")))";
        assert!(arguments[4].to_string_lossy().ends_with(expected_suffix));
    }
}

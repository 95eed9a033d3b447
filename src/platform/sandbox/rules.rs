//! Which paths a command reviewer can read and write.

use std::path::{Path, PathBuf};

use crate::context::Context;

const SYSTEM_TEMP_DIRECTORIES: [&str; 2] = ["/tmp", "/var/tmp"];

/// Where the known CLIs keep their logins and sessions, relative to the home directory.
const CLI_HOME_PATHS: [&str; 17] = [
    ".claude",
    ".claude.json",
    ".cache/claude",
    ".cache/claude-cli-nodejs",
    ".local/state/claude",
    "Library/Caches/claude-cli-nodejs",
    "Library/Keychains",
    ".codex",
    ".gemini",
    ".copilot",
    ".cache/copilot",
    ".qwen",
    ".pi",
    ".config/opencode",
    ".cache/opencode",
    ".local/share/opencode",
    ".local/state/opencode",
];

/// The variables that move those directories, each with the CLI's directory below its value.
const CLI_DIRECTORY_VARIABLES: [(&str, &str); 10] = [
    ("CLAUDE_CONFIG_DIR", ""),
    ("CODEX_HOME", ""),
    ("GEMINI_CLI_HOME", ".gemini"),
    ("COPILOT_HOME", ""),
    ("QWEN_HOME", ""),
    ("PI_CODING_AGENT_DIR", ""),
    ("XDG_CONFIG_HOME", "opencode"),
    ("XDG_CACHE_HOME", "opencode"),
    ("XDG_DATA_HOME", "opencode"),
    ("XDG_STATE_HOME", "opencode"),
];

/// The directories of one review.
#[derive(Debug, Clone)]
pub struct SandboxPaths {
    /// The redacted checkout in which the reviewer runs.
    pub snapshot: PathBuf,
    /// The real working tree.
    pub project: PathBuf,
    /// Directories with unredacted git objects.
    pub private_paths: Vec<PathBuf>,
}

/// The access that a provider's entry requests.
#[derive(Debug, Clone, Copy, Default)]
pub struct CommandAccess<'a> {
    /// The provider's `command`; `None` for a built-in command line. A custom command can write to
    /// the snapshot, so that it can build and run tests, and can read the project files that it names.
    pub command_line: Option<&'a str>,
    /// Absolute paths. One that does not exist is skipped.
    pub writable_paths: &'a [PathBuf],
}

/// When two rules name the same path, the greater variant applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Permission {
    ReadOnly,
    Writable,
    Hidden,
}

/// Applies to `path` and everything below it. A path without a rule is read-only.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PathRule {
    pub path: PathBuf,
    pub permission: Permission,
}

#[derive(Default)]
struct RuleList(Vec<PathRule>);

impl RuleList {
    fn add(&mut self, permission: Permission, path: impl AsRef<Path>) {
        if let Ok(path) = path.as_ref().canonicalize() {
            self.0.push(PathRule { path, permission });
        }
    }

    /// Omits each rule that repeats the permission which its path already has.
    fn into_sorted_rules(mut self) -> Vec<PathRule> {
        self.0.sort();
        let mut sorted_rules: Vec<PathRule> = Vec::new();
        for rule in self.0 {
            let enclosing_rule = sorted_rules.iter().rfind(|earlier| rule.path.starts_with(&earlier.path));
            if enclosing_rule.is_none_or(|enclosing| enclosing.permission != rule.permission) {
                sorted_rules.push(rule);
            }
        }
        sorted_rules
    }
}

/// Returns the rules with each directory before the paths below it, so a later rule overrides.
pub(super) fn build_rules(context: &Context, paths: &SandboxPaths, access: CommandAccess) -> Vec<PathRule> {
    let directories = &context.directories;
    let mut rules = RuleList::default();
    rules.add(Permission::Writable, &directories.temp);
    for directory in SYSTEM_TEMP_DIRECTORIES {
        rules.add(Permission::Writable, directory);
    }
    // These can lie below a writable directory.
    for path in [&directories.home, &directories.cct, &directories.profile, &directories.data] {
        rules.add(Permission::ReadOnly, path);
    }
    for relative_path in CLI_HOME_PATHS {
        rules.add(Permission::Writable, directories.home.join(relative_path));
    }
    for (variable, subdirectory) in CLI_DIRECTORY_VARIABLES {
        if let Some(directory) = context.env.get_path(variable) {
            rules.add(Permission::Writable, directory.join(subdirectory));
        }
    }
    for path in access.writable_paths {
        rules.add(Permission::Writable, path);
    }
    // Hiding a project that contains the home directory would hide every program and login.
    let is_home_in_project =
        directories.home.canonicalize().is_ok_and(|home| home.starts_with(&paths.project));
    rules.add(if is_home_in_project { Permission::ReadOnly } else { Permission::Hidden }, &paths.project);
    for path in paths.private_paths.iter().chain([&directories.cache]) {
        rules.add(Permission::Hidden, path);
    }
    for path in list_required_project_paths(context, &paths.project, access.command_line.unwrap_or_default())
    {
        rules.add(Permission::ReadOnly, path);
    }
    let snapshot_permission =
        if access.command_line.is_some() { Permission::Writable } else { Permission::ReadOnly };
    rules.add(snapshot_permission, &paths.snapshot);
    rules.add(Permission::ReadOnly, paths.snapshot.join(".git"));
    rules.into_sorted_rules()
}

/// Lists the parts of `project` that hold the reviewer's own programs: directories on `PATH`, and the
/// files that `command_line` names.
fn list_required_project_paths(context: &Context, project: &Path, command_line: &str) -> Vec<PathBuf> {
    let mut named_paths = context.env.search_path();
    for argument in shlex::split(command_line).unwrap_or_default() {
        let value = argument.rsplit('=').next().unwrap_or_default();
        let home_relative_path =
            ["~/", "$HOME/", "${HOME}/"].iter().find_map(|prefix| value.strip_prefix(prefix));
        if let Some(relative_path) = home_relative_path {
            named_paths.push(context.directories.home.join(relative_path));
        } else if value.starts_with('/') {
            named_paths.push(value.into());
        } else if !value.contains('/') {
            named_paths.extend(context.env.find_program(value));
        }
    }
    let mut required_paths = Vec::new();
    for path in
        named_paths.iter().filter(|path| path.is_absolute()).filter_map(|path| path.canonicalize().ok())
    {
        if !path.starts_with(project) || path == project {
            continue;
        }
        // A script needs the files beside it, and an environment's programs need its libraries.
        let mut ancestors = path.ancestors().take_while(|ancestor| *ancestor != project);
        let environment = ancestors.find(|ancestor| is_package_environment(ancestor));
        let script_directory = path.parent().filter(|parent| path.is_file() && *parent != project);
        required_paths.push(environment.or(script_directory).unwrap_or(&path).to_owned());
    }
    required_paths
}

fn is_package_environment(directory: &Path) -> bool {
    directory.ends_with("node_modules")
        || directory.join("pyvenv.cfg").exists()
        || directory.join("conda-meta").exists()
}

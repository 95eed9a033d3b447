//! `cct launch`: starts a host with the session's variables, or drives it in an unattended run.

mod arguments;
mod preflight;

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

pub use self::arguments::LaunchArgs;
use super::unattended;
use crate::context::{Context, Environment, Host, variables};
use crate::error::Exit;
use crate::hosts;
use crate::workflow::mode;
use crate::workflow::unattended::UnattendedRun;

const DEFAULT_UNATTENDED_TIMEOUT_SEC: u64 = 3600;

/// Runs `cct launch HOST ...` if `arguments`, which start with the program's name, are that command.
pub fn intercept_launch_command(context: &Context, arguments: &[OsString]) -> Option<Result<Exit>> {
    let [_, command, host_name, launch_arguments @ ..] = arguments else { return None };
    if command != "launch" {
        return None;
    }
    let host = Host::find_by_name_or_flag(context.hosts, host_name.to_str()?)?;
    Some(arguments::parse(context, host, launch_arguments).and_then(|launch| launch.run(context)))
}

impl LaunchArgs {
    fn run(self, context: &Context) -> Result<Exit> {
        let session = self.build_session_context(context)?;
        let is_dual = mode::resolve_for_directory(&session, &session.working_directory).is_dual();
        let task = self.prompt.as_deref().filter(|prompt| !prompt.trim().is_empty());
        if self.unattended && (!is_dual || task.is_none()) {
            let message = "an unattended run needs review and a task";
            return Err(Exit::Usage.error(message, "add `--peer-review` and `--prompt TEXT`"));
        }
        if self.unattended_timeout.is_some() && !self.unattended {
            let message = "`--unattended-timeout` applies only to an unattended run";
            return Err(Exit::Usage.error(message, "add `--unattended`, or leave it out"));
        }
        if is_dual {
            preflight::report_review_status(&session, &self)?;
        }
        let name = self.host.name;
        let Some(program) = context.env.find_program(name) else {
            let message = format!("`{name}` is not installed, or not on `PATH`");
            return Err(Exit::NoInput.error(message, format!("install {}", self.host.title)));
        };
        if let Some(task) = task {
            return unattended::execute_unattended_run(
                &session,
                &self.build_unattended_run(&session, program, task),
            );
        }
        let mut command = Command::new(program);
        command.args(&self.host_arguments).current_dir(&session.working_directory);
        let error = command.env_clear().envs(session.env.iter()).exec();
        Err(anyhow::Error::from(error).context(format!("cannot start `{name}`")))
    }

    /// The context in which the host runs: the project's directory and the session's variables.
    fn build_session_context(&self, context: &Context) -> Result<Context> {
        let mut directory = context.working_directory.clone();
        if let Some(project_directory) = &self.directory {
            directory.push(project_directory);
            if !directory.is_dir() {
                return Err(Exit::NoInput.error(
                    format!("`{}` is not a directory", project_directory.display()),
                    "name the project's directory, or put the host's arguments after `--`",
                ));
            }
            // With `..` in it, the search for the repository would visit the wrong ancestors.
            directory = fs_err::canonicalize(directory)?;
        }
        let inherited_variables = context.env.iter().map(|(name, value)| (name.to_owned(), value.to_owned()));
        let mut env = Environment::new(inherited_variables, directory);
        self.set_review_variables(&mut env);
        // A relative path would name another file in the project's directory.
        for name in [variables::HOME, variables::PROFILE] {
            if let Some(path) = context.env.get_path(name) {
                env.set(name, path);
            }
        }
        // With another host's variables, `detect_host` would report that host.
        for other_host in context.hosts.iter().filter(|host| **host != self.host) {
            for name in other_host.variables() {
                env.remove(name);
            }
        }
        if let Some(directory) = hosts::find_missing_path_entry(context)? {
            let search_path = std::iter::once(directory).chain(context.env.search_path());
            env.set("PATH", std::env::join_paths(search_path)?);
        }
        Ok(Context::new(env, context.directories.home.clone(), context.hosts))
    }

    /// Without a flag for the mode, `cct enable` or an inherited `CCT_PEER_REVIEW_ENABLED` decides.
    fn set_review_variables(&self, env: &mut Environment) {
        env.remove(variables::LAUNCH_MODE);
        if let Some(provider) = &self.peer_review {
            env.set(variables::ENABLED, "true");
            env.set(variables::LAUNCH_MODE, "dual");
            if let Some(name) = provider {
                env.set(variables::PROVIDER, name);
            }
        } else if self.peer_review_off {
            env.set(variables::ENABLED, "false");
            env.set(variables::LAUNCH_MODE, "single");
        }
        if let Some(scope) = self.peer_review_scope {
            env.set(variables::SCOPE, scope.to_string());
        }
        if let Some(max_rounds) = self.review_max_rounds {
            env.set(variables::MAX_ROUNDS, max_rounds.to_string());
        }
        if self.unattended {
            env.set(variables::UNATTENDED, "true");
            env.remove(variables::BYPASS);
        }
    }

    /// The host receives the user's arguments, and no others that grant a permission.
    fn build_unattended_run(&self, session: &Context, program: PathBuf, task: &str) -> UnattendedRun {
        let command_line = hosts::get_adapter(self.host).get_command_line();
        let mut arguments: Vec<OsString> = command_line.headless_prefix.iter().map(OsString::from).collect();
        arguments.extend(self.host_arguments.iter().cloned());
        arguments.extend(command_line.headless_suffix.iter().map(OsString::from));
        let timeout_sec = self.unattended_timeout.map_or(DEFAULT_UNATTENDED_TIMEOUT_SEC, NonZeroU64::get);
        UnattendedRun {
            host: self.host,
            program,
            arguments,
            directory: session.working_directory.clone(),
            task: task.to_owned(),
            timeout: Duration::from_secs(timeout_sec),
        }
    }
}

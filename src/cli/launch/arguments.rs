//! The arguments of `cct launch`. clap only documents them: every argument that is not cct's
//! belongs to the host, so they are parsed manually.

use std::ffi::{OsStr, OsString};
use std::iter::Peekable;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::slice::Iter;

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::cli::hook::build_host_parser;
use crate::config::Profile;
use crate::context::{Context, Host};
use crate::error::{self, Exit};
use crate::hosts::{self, CommandLine};
use crate::review::Focus;

const LAUNCH_FLAGS: [&str; 6] = [
    "--peer-review",
    "--peer-review-off",
    "--peer-review-scope",
    "--review-max-rounds",
    "--unattended",
    "--unattended-timeout",
];

/// Prompts that look like absolute paths.
const SLASH_COMMANDS: [&str; 5] = ["/review-submit", "/review-decide", "/phase-complete", "/init", "/review"];

#[derive(Args)]
pub struct LaunchArgs {
    /// The agent to start
    #[arg(value_parser = build_host_parser())]
    pub(super) host: Host,
    /// Turn review on, by this provider or by the profile's default
    #[arg(long, value_name = "NAME")]
    #[expect(clippy::option_option, reason = "the flag's value is optional")]
    pub(super) peer_review: Option<Option<String>>,
    /// Turn review off, whatever `cct enable`, the environment or the host's settings say
    #[arg(long)]
    pub(super) peer_review_off: bool,
    /// What the reviewer looks for
    #[arg(long, value_name = "SCOPE")]
    pub(super) peer_review_scope: Option<Focus>,
    /// The number of rounds after which the user must decide
    #[arg(long, value_name = "N")]
    pub(super) review_max_rounds: Option<NonZeroU32>,
    /// Run with no terminal until a PASS or a breaker
    #[arg(long)]
    pub(super) unattended: bool,
    /// The time limit for each run of the host in an unattended run [default: 3600]
    #[arg(long, value_name = "SECONDS")]
    pub(super) unattended_timeout: Option<NonZeroU64>,
    /// The task of an unattended run
    #[arg(long, value_name = "TEXT")]
    pub(super) prompt: Option<String>,
    /// The project's directory
    #[arg(value_name = "DIR")]
    pub(super) directory: Option<PathBuf>,
    /// Everything else goes to the host, as does all that follows `--`
    #[arg(value_name = "HOST ARGS", trailing_var_arg = true, allow_hyphen_values = true)]
    pub(super) host_arguments: Vec<OsString>,
}

struct ArgumentParser<'a> {
    context: &'a Context,
    command_line: &'static CommandLine,
    remaining_arguments: Peekable<Iter<'a, OsString>>,
    launch: LaunchArgs,
}

pub(super) fn parse(context: &Context, host: Host, arguments: &[OsString]) -> Result<LaunchArgs> {
    // Known in advance, because several hosts have a `--prompt` of their own.
    let mut arguments_before_separator = arguments.iter().take_while(|argument| *argument != "--");
    let unattended = arguments_before_separator.any(|argument| argument == "--unattended");
    let mut parser = ArgumentParser {
        context,
        command_line: hosts::get_adapter(host).get_command_line(),
        remaining_arguments: arguments.iter().peekable(),
        launch: LaunchArgs {
            host,
            peer_review: None,
            peer_review_off: false,
            peer_review_scope: None,
            review_max_rounds: None,
            unattended,
            unattended_timeout: None,
            prompt: None,
            directory: None,
            host_arguments: Vec::new(),
        },
    };
    while let Some(argument) = parser.remaining_arguments.next() {
        parser.parse_argument(argument)?;
    }
    Ok(parser.launch)
}

impl ArgumentParser<'_> {
    fn parse_argument(&mut self, argument: &OsString) -> Result<()> {
        let text = argument.to_string_lossy();
        let (flag, attached_value) = match text.split_once('=') {
            Some((flag, value)) => (flag, Some(value)),
            None => (&*text, None),
        };
        let build_value_error = |expected: &str| {
            Exit::Usage.error(format!("`{flag}` needs {expected}"), "see `cct launch --help`")
        };
        match flag {
            "--peer-review" => {
                let provider = attached_value.map(str::to_owned).or_else(|| self.take_provider_name());
                self.launch.peer_review = Some(provider);
                self.launch.peer_review_off = false;
            }
            "--peer-review-off" => {
                self.launch.peer_review = None;
                self.launch.peer_review_off = true;
            }
            "--peer-review-scope" => {
                let scope = Focus::from_str(&self.take_value(attached_value), false);
                self.launch.peer_review_scope =
                    Some(scope.map_err(|_| build_value_error("code, design or both"))?);
            }
            "--review-max-rounds" => {
                let count = self.take_value(attached_value).parse();
                self.launch.review_max_rounds =
                    Some(count.map_err(|_| build_value_error("a whole number above 0"))?);
            }
            "--unattended-timeout" => {
                let seconds = self.take_value(attached_value).parse();
                let seconds = seconds.map_err(|_| build_value_error("a whole number of seconds above 0"))?;
                self.launch.unattended_timeout = Some(seconds);
            }
            "--unattended" => self.launch.unattended = true,
            "--prompt" if self.launch.unattended => {
                self.launch.prompt = Some(self.take_value(attached_value));
            }
            "--" => {
                // After another argument of the host's, `--` is the host's too.
                if !self.launch.host_arguments.is_empty() {
                    self.launch.host_arguments.push(argument.clone());
                }
                self.launch.host_arguments.extend(self.remaining_arguments.by_ref().cloned());
            }
            _ => {
                reject_misspelt_flag(flag)?;
                if self.is_project_directory(argument) {
                    self.launch.directory = Some(argument.into());
                } else {
                    self.launch.host_arguments.push(argument.clone());
                }
            }
        }
        Ok(())
    }

    /// Returns `attached_value`, else the next argument, else an empty string.
    fn take_value(&mut self, attached_value: Option<&str>) -> String {
        match attached_value {
            Some(value) => value.to_owned(),
            None => {
                self.remaining_arguments.next().map_or_default(|value| value.to_string_lossy().into_owned())
            }
        }
    }

    /// Consumes the next argument if it is the optional value of `--peer-review`.
    fn take_provider_name(&mut self) -> Option<String> {
        let candidate = self.remaining_arguments.peek().copied()?;
        let name = candidate.to_str().filter(|name| !name.is_empty() && !name.starts_with('-'))?;
        let has_other_meaning = self.is_path(candidate)
            || name.contains(char::is_whitespace)
            || self.command_line.subcommands.contains(&name);
        if has_other_meaning && !self.is_known_provider(name) {
            return None;
        }
        self.remaining_arguments.next();
        Some(name.to_owned())
    }

    fn is_known_provider(&self, name: &str) -> bool {
        Profile::load(self.context).is_ok_and(|profile| profile.list_names().contains(&name))
    }

    fn is_directory(&self, argument: &OsStr) -> bool {
        !argument.is_empty() && self.context.working_directory.join(argument).is_dir()
    }

    /// Whether `argument` is a directory, or has the syntax of a path.
    fn is_path(&self, argument: &OsStr) -> bool {
        let text = argument.to_string_lossy();
        let has_path_syntax = text.contains('/') || text.starts_with('~');
        self.is_directory(argument) || (has_path_syntax && !text.contains(char::is_whitespace))
    }

    /// After an unknown flag of the host's, a directory can be that flag's value.
    fn is_project_directory(&self, argument: &OsStr) -> bool {
        let text = argument.to_string_lossy();
        if self.launch.directory.is_some() || text.starts_with('-') {
            return false;
        }
        let Some((previous_argument, preceding_arguments)) = self.launch.host_arguments.split_last() else {
            return self.is_path(argument) && !SLASH_COMMANDS.contains(&&*text);
        };
        let previous_argument = previous_argument.to_string_lossy();
        let is_after_complete_flag = self.command_line.boolean_flags.contains(&&*previous_argument)
            || (previous_argument.starts_with("--") && previous_argument.contains('='));
        let is_after_value = preceding_arguments
            .last()
            .is_some_and(|flag| self.command_line.single_value_flags.contains(&&*flag.to_string_lossy()));
        self.is_directory(argument) && (is_after_complete_flag || is_after_value)
    }
}

/// A misspelt flag must not start a session with review off. A value or a prompt is never one.
fn reject_misspelt_flag(flag: &str) -> Result<()> {
    const MAX_EDIT_DISTANCE: usize = 2;
    if !flag.starts_with('-') || flag.contains(char::is_whitespace) {
        return Ok(());
    }
    let Some(nearest) = error::find_nearest_choice(flag, LAUNCH_FLAGS) else { return Ok(()) };
    if flag.starts_with("--peer") || strsim::damerau_levenshtein(flag, nearest) <= MAX_EDIT_DISTANCE {
        return Err(
            Exit::Usage.error(format!("there is no flag `{flag}`"), format!("did you mean `{nearest}`?"))
        );
    }
    Ok(())
}

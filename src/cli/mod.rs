//! The command line: arguments, prompts and printing. Each command keeps its arguments beside its handler.

mod doctor;
mod enable;
mod guide;
mod hook;
mod init;
mod launch;
mod phase;
mod plans;
mod provider;
mod review;
mod reviewer;
mod setup;
mod status;
mod ui;
mod unattended;
mod verify;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::context::Context;
use crate::error::Exit;

#[derive(Parser)]
#[command(
    name = "cct",
    version,
    about,
    max_term_width = 100,
    after_help = "Start with `cct setup`. `cct guide` is the manual."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Install hooks and commands into your coding agents
    Setup(setup::SetupArgs),
    /// Remove what setup installed, and put back what it replaced
    Uninstall(setup::UninstallArgs),
    /// Gate every session in this clone, or everywhere, however its host is started
    Enable(enable::EnableArgs),
    /// Stop gating sessions; for a person, not an agent
    Disable(enable::DisableArgs),
    /// Move the profile to where Code Copilot Team expects it
    #[command(subcommand)]
    Home(setup::HomeCommand),
    /// Show each installed item, with a diff for what is edited or outdated
    Status(status::StatusArgs),
    /// Find problems that would disable review without an error
    Doctor(doctor::DoctorArgs),
    /// Give a project review rules that its tools load by themselves
    #[command(subcommand)]
    Reviewer(reviewer::Command),
    /// Start a project from a template
    Init(init::InitArgs),
    /// Add, choose and test the models that review
    #[command(subcommand)]
    Provider(provider::Command),
    /// Start a host, with or without peer review
    Launch(launch::LaunchArgs),
    /// Review the current change once, or run the gated loop
    Review(review::ReviewCommand),
    /// Close a phase of work
    #[command(subcommand)]
    Phase(phase::PhaseCommand),
    /// Check in CI that a branch's work has passed review; calls no model
    Verify(verify::VerifyArgs),
    /// Answer a host's hook, whose JSON is on stdin
    Hook(hook::HookArgs),
    /// Read the manual
    Guide(guide::GuideArgs),
    /// Print a shell's completion script
    Completions(guide::CompletionsArgs),
    /// Write the man pages into a directory
    Man(guide::ManPagesArgs),
    /// Print the JSON Schema of `--json` or of a reviewer's reply
    Schema(guide::SchemaArgs),
}

/// The command tree, for the generated reference.
pub fn build_command() -> clap::Command {
    Cli::command()
}

pub fn main() -> ExitCode {
    #[expect(clippy::disallowed_methods, reason = "the only place that reads the arguments")]
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let context = Context::from_process(crate::hosts::ALL);
    crate::platform::path::init_display(&context.working_directory, &context.directories.home);
    crate::logging::init(&context.env);
    let exit = match std::panic::catch_unwind(|| run(&context, &arguments)) {
        Ok(Ok(exit)) => exit,
        Ok(Err(error)) => {
            ui::print_error(&error);
            Exit::from_error(&error)
        }
        Err(_) => Exit::Internal,
    };
    ExitCode::from(exit as u8)
}

fn run(context: &Context, arguments: &[OsString]) -> Result<Exit> {
    if let Some(launched) = launch::intercept_launch_command(context, arguments) {
        return launched;
    }
    let command = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli.command,
        // clap would exit with 2, which to a host means "block".
        Err(error) => {
            return Ok(error
                .print()
                .map_or(Exit::Failed, |()| if error.use_stderr() { Exit::Usage } else { Exit::Ok }));
        }
    };
    match command {
        Command::Setup(command) => command.run(context),
        Command::Uninstall(command) => command.run(context),
        Command::Enable(command) => command.run(context),
        Command::Disable(command) => command.run(context),
        Command::Home(command) => command.run(context),
        Command::Status(command) => command.run(context),
        Command::Doctor(command) => command.run(context),
        Command::Reviewer(command) => command.run(context),
        Command::Init(command) => command.run(context),
        Command::Provider(command) => command.run(context),
        Command::Launch(_) => {
            Err(Exit::Usage.error("the host comes first", "write `cct launch HOST [OPTIONS]`"))
        }
        Command::Review(command) => command.run(context),
        Command::Phase(command) => command.run(context),
        Command::Verify(command) => command.run(context),
        Command::Hook(command) => command.run(context),
        Command::Guide(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Man(command) => command.run(),
        Command::Schema(command) => command.run(),
    }
}

//! Interactive prompts on stderr.

use std::io::IsTerminal;

use anyhow::Result;
use dialoguer::theme::ColorfulTheme;
use dialoguer::{Confirm, Input, MultiSelect, Select};

use crate::context::Context;
use crate::error::Exit;
use crate::platform::process;

const MAX_VISIBLE_CHOICES: usize = 18;

/// Whether the user can respond to a prompt: there is a terminal, and no host's agent runs this command.
pub fn is_interactive_session(context: &Context) -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal() && context.detect_host().is_none()
}

pub fn prompt_confirmation(question: &str) -> Result<bool> {
    run_prompt(|theme| {
        Confirm::with_theme(theme).with_prompt(question).default(true).wait_for_newline(true).interact_opt()
    })
}

/// Returns the index of the selected choice.
pub fn prompt_choice(question: &str, choices: &[String]) -> Result<usize> {
    run_prompt(|theme| {
        let select_prompt = Select::with_theme(theme).with_prompt(question).items(choices);
        select_prompt.default(0).max_length(MAX_VISIBLE_CHOICES).interact_opt()
    })
}

/// Each choice is a label and whether it starts selected. Returns the selected indexes.
pub fn prompt_choices(question: &str, choices: &[(&str, bool)]) -> Result<Vec<usize>> {
    run_prompt(|theme| {
        let select_prompt = MultiSelect::with_theme(theme).with_prompt(question);
        select_prompt.items_checked(choices.iter().copied()).interact_opt()
    })
}

pub fn prompt_text(question: &str) -> Result<String> {
    run_prompt(|theme| {
        let text = Input::<String>::with_theme(theme).with_prompt(question).interact_text()?;
        Ok(Some(text.trim().to_owned()))
    })
}

/// Restores the cursor afterwards, and turns Escape or Ctrl-C into an error.
fn run_prompt<T>(interact: impl FnOnce(&ColorfulTheme) -> dialoguer::Result<Option<T>>) -> Result<T> {
    process::watch_signals();
    let prompt_result = interact(&ColorfulTheme::default());
    let _ = dialoguer::console::Term::stderr().show_cursor();
    prompt_result
        .ok()
        .flatten()
        .ok_or_else(|| Exit::Failed.error("cancelled", "run the command again to continue"))
}

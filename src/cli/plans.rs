//! Printing, confirming and applying an installer's plan.

use anyhow::Result;
use clap::Args;
use similar::TextDiff;

use super::ui;
use crate::error::Exit;
use crate::install::{Action, ConflictPolicy, Plan, RECEIPT_FILE, Step};
use crate::output::style::{ACCENT, BOLD, DIM, ERROR, SUCCESS, WARNING, apply_style};
use crate::platform::path::display_path;
use crate::secrets::Redactor;
use crate::text;

const NO_CHANGES_MESSAGE: &str = "Nothing to change.\n";
const DIFF_CONTEXT_LINES: usize = 2;

#[derive(Args)]
pub struct WriteOptions {
    /// Print the plan as a diff, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Replace a file that is not cct's, keeping a backup that uninstall restores
    #[arg(long)]
    force: bool,
}

impl WriteOptions {
    pub fn get_conflict_policy(&self) -> ConflictPolicy {
        if self.force { ConflictPolicy::BackUp } else { ConflictPolicy::Refuse }
    }
}

/// Prints each step with its diff.
pub fn print_dry_run(plan: &Plan) -> Result<Exit> {
    let mut output = String::new();
    for step in list_visible_steps(plan) {
        let heading = format!("would {} {}", select_verb(step), format_step_path(step));
        output += &format!("{}\n{}", apply_style(BOLD, heading), paint_diff(&format_diff(step)));
    }
    ui::print_text(append_notes(output, plan))?;
    Ok(Exit::Ok)
}

/// Prints one line for each step, and asks whether to apply the plan. The diff is shown on request.
pub fn confirm_plan(plan: &Plan) -> Result<bool> {
    let mut output = String::new();
    for step in list_visible_steps(plan) {
        output += &format!("would {} {}\n", select_verb(step), describe_step(step));
    }
    ui::print_text(append_notes(output, plan))?;
    let choices = ["Yes", "Show the diff", "No"].map(str::to_owned);
    loop {
        match ui::prompt_choice("Apply this?", &choices)? {
            0 => return Ok(true),
            1 => print_dry_run(plan)?,
            _ => {
                ui::print_line("Nothing was changed.")?;
                return Ok(false);
            }
        };
    }
}

/// Applies the plan, and prints one line for each step. The caller holds the lock on the home or project.
pub fn apply_plan(plan: Plan) -> Result<Exit> {
    let mut output = String::new();
    for step in list_visible_steps(&plan) {
        let past_tense_verb = format!("{}ed", select_verb(step).trim_suffix('e'));
        output += &format_applied_line(&past_tense_verb, &describe_step(step));
    }
    let output = append_notes(output, &plan);
    plan.apply()?;
    ui::print_text(output)?;
    Ok(Exit::Ok)
}

pub fn format_applied_line(verb: &str, description: &str) -> String {
    format!("{} {description}\n", apply_style(SUCCESS, format!("{verb:>9}")))
}

/// Returns the step's unified diff. It is redacted, because the context lines of settings can hold keys.
pub fn format_diff(step: &Step) -> String {
    let (Action::Write(new_content) | Action::Replace(new_content)) = &step.action else {
        return String::new();
    };
    let old_text = text::normalize(step.old_content.as_deref().unwrap_or_default());
    let new_text = text::normalize(new_content);
    let diff = TextDiff::from_lines(&old_text, &new_text)
        .unified_diff()
        .context_radius(DIFF_CONTEXT_LINES)
        .to_string();
    text::to_printable(&Redactor::default().redact(&diff)).into_owned()
}

pub fn paint_diff(diff: &str) -> String {
    let no_effects = anstyle::Effects::new();
    let mut output = String::new();
    for line in diff.lines() {
        output += &match line.chars().next() {
            Some('+') => apply_style(SUCCESS.effects(no_effects), line),
            Some('-') => apply_style(ERROR.effects(no_effects), line),
            Some('@') => apply_style(ACCENT, line),
            _ => line.to_owned(),
        };
        output.push('\n');
    }
    output
}

/// The receipt is internal, so its steps are not shown.
fn list_visible_steps(plan: &Plan) -> impl Iterator<Item = &Step> {
    plan.steps.iter().filter(|step| !step.path.ends_with(RECEIPT_FILE))
}

fn select_verb(step: &Step) -> &'static str {
    match step.action {
        Action::Write(_) | Action::CopyFrom(_) | Action::LinkTo(_) if step.path.exists() => "update",
        Action::Write(_) | Action::CopyFrom(_) | Action::LinkTo(_) => "create",
        Action::Replace(_) => "replace",
        Action::Remove => "remove",
        Action::SaveFrom(_) => "save",
        Action::RestoreFrom(_) => "restore",
        Action::MoveFrom(_) => "move",
    }
}

fn format_step_path(step: &Step) -> String {
    let path = display_path(&step.path);
    text::to_single_line(&match &step.action {
        Action::MoveFrom(source) => format!("{} to {path}", display_path(source)),
        _ => path,
    })
}

fn describe_step(step: &Step) -> String {
    match step.summary.as_deref() {
        None | Some("") => format_step_path(step),
        Some(summary) => format!("{} {}", format_step_path(step), apply_style(DIM, format!("({summary})"))),
    }
}

fn append_notes(mut output: String, plan: &Plan) -> String {
    if output.is_empty() && plan.manual_edits.is_empty() {
        output += NO_CHANGES_MESSAGE;
    }
    for note in &plan.notes {
        output += &format!("{} {}\n", apply_style(WARNING, "note:"), text::to_single_line(note));
    }
    for edit in &plan.manual_edits {
        output += &format!("\n{}\n{}", apply_style(BOLD, text::to_single_line(&edit.instruction)), edit.json);
    }
    output
}

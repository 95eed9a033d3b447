//! The three slash commands, and the cct commands that an agent may run without approval.

use crate::assets::{self, EMBEDDED_DIRECTORY};
use crate::context::Host;
use crate::install::ArrayEntry;

/// An agent may run these with any arguments: none takes a command, a URL or a file.
pub const ALLOWED_PREFIXES: [&str; 4] =
    ["cct review submit", "cct review status", "cct review resolve", "cct phase complete"];

/// An agent may run exactly these. `review show` is no prefix, because `--html` names a file to write.
pub const ALLOWED_COMMANDS: [&str; 2] = ["cct review show", "cct review show --json"];

pub const DECIDE_COMMAND: &str = "review-decide";
pub const COMMAND_NAMES: [&str; 3] = ["review-submit", DECIDE_COMMAND, "phase-complete"];

/// The start of the expanded decide command. Its arguments follow on the same line.
const EXPANDED_DECIDE_PREFIX: &str = "The person typed /review-decide";

/// A slash command, before it is written in a host's format.
pub struct SlashCommand {
    pub name: &'static str,
    pub description: &'static str,
    pub body: String,
}

impl SlashCommand {
    /// Whether the model must not be able to invoke it.
    pub fn is_user_only(&self) -> bool {
        self.name == DECIDE_COMMAND
    }

    /// Markdown with the front matter of a command file.
    pub fn render_command_file(&self) -> String {
        self.render_markdown("")
    }

    /// Markdown with the front matter of a `SKILL.md`.
    pub fn render_skill_file(&self) -> String {
        self.render_markdown(&format!("name: {}\n", self.name))
    }

    fn render_markdown(&self, leading_fields: &str) -> String {
        let mut front_matter = format!("{leading_fields}description: {}\n", self.description);
        if self.is_user_only() {
            front_matter
                .push_str("argument-hint: approve | reject | retry\ndisable-model-invocation: true\n");
        }
        format!("---\n{front_matter}---\n\n{}", self.body)
    }
}

/// Returns the description and the body of the embedded file `commands/{file_stem}.md`.
fn read_template(file_stem: &str) -> (&'static str, &'static str) {
    let template_text = assets::read_text(&EMBEDDED_DIRECTORY, &format!("commands/{file_stem}.md"));
    template_text.split_once("\n\n").unwrap_or_default()
}

/// `arguments_placeholder` is what `host` replaces with the text after the command's name.
pub fn list_commands(host: Host, arguments_placeholder: &str) -> [SlashCommand; 3] {
    let decide_command = if host.has_typed_decisions {
        host.format_command(DECIDE_COMMAND)
    } else {
        "cct review decide".to_owned()
    };
    let values = [("arguments", arguments_placeholder), ("decide", &decide_command)];
    COMMAND_NAMES.map(|name| {
        let is_terminal_required = name == DECIDE_COMMAND && !host.has_typed_decisions;
        let (description, template) =
            read_template(if is_terminal_required { "decide-in-terminal" } else { name });
        SlashCommand { name, description, body: assets::fill_template(template, &values) }
    })
}

/// The entries of `permissions.allow` in the syntax of Claude Code, which Qwen Code shares.
pub fn list_bash_permissions() -> Vec<ArrayEntry> {
    let prefix_rules = ALLOWED_PREFIXES.map(|prefix| format!("Bash({prefix} *)"));
    let exact_rules = ALLOWED_COMMANDS.map(|command| format!("Bash({command})"));
    let mut entries = Vec::new();
    for rule in prefix_rules.into_iter().chain(exact_rules) {
        entries.push(ArrayEntry { path: vec!["permissions".into(), "allow".into()], value: rule.into() });
    }
    entries
}

/// If `line` starts with the word `word`, returns the rest.
fn strip_word<'a>(line: &'a str, word: &str) -> Option<&'a str> {
    let rest = line.strip_prefix(word)?;
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim())
}

/// If `line` invokes the command `name` as `/name` or `$name`, returns its arguments.
fn strip_invocation<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    strip_word(line.strip_prefix(['/', '$'])?, name)
}

/// If `prompt` is the decide command, as typed or as expanded, returns the arguments on its first line.
pub fn parse_decide_arguments(prompt: &str) -> Option<&str> {
    let first_line = prompt.lines().next()?;
    strip_invocation(first_line, DECIDE_COMMAND).or_else(|| strip_word(first_line, EXPANDED_DECIDE_PREFIX))
}

/// Whether `prompt` is one of the three commands, as typed or as expanded.
pub fn is_command(prompt: &str) -> bool {
    if parse_decide_arguments(prompt).is_some() {
        return true;
    }
    let first_line = prompt.lines().next().unwrap_or_default();
    COMMAND_NAMES.iter().any(|name| {
        let (_, template) = read_template(name);
        strip_invocation(first_line, name).is_some() || template.lines().next() == Some(first_line)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_expanded_command_is_recognised() {
        for command in list_commands(crate::hosts::ALL[0], "retry") {
            assert!(is_command(&command.body), "{}", command.name);
            let expected = command.is_user_only().then_some("retry");
            assert_eq!(parse_decide_arguments(&command.body), expected);
        }
    }

    #[test]
    fn a_mention_of_a_command_is_not_an_invocation() {
        for prompt in ["fix /review-submit", "/review-decider approve", "review-decide approve", ""] {
            assert!(!is_command(prompt), "{prompt}");
        }
    }
}

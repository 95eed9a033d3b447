//! The shell command lines of a profile: their placeholders and their program.

use std::path::PathBuf;

use crate::config::find_program_name;
use crate::context::Context;
use crate::platform::path::{display_path, find_repository_root};
use crate::platform::{fs, process};
use crate::providers::model::ProviderError;
use crate::text;

const SHELL_KEYWORDS: [&str; 14] = [
    "cd", "source", "export", "set", "if", "for", "while", "case", "echo", "printf", "exit", "eval", "test",
    "true",
];
const SHELL_METACHARACTERS: [char; 11] = [';', '$', '{', '(', '*', '|', '&', '<', '>', '~', '`'];
const HOME_PREFIXES: [&str; 3] = ["${HOME}", "$HOME", "~"];

/// Profiles are written for bash. A system without it uses the POSIX shell.
pub(super) fn find_shell(context: &Context) -> PathBuf {
    context.env.find_program("bash").unwrap_or_else(|| "sh".into())
}

pub fn find_program(context: &Context, name: &str) -> Result<PathBuf, ProviderError> {
    let path = context.env.find_program(name);
    path.ok_or_else(|| ProviderError::Unavailable(format!("`{name}` is not installed, or not on `PATH`")))
}

/// Checks that the program of `command_line` exists, if it is a literal name or path.
pub fn check_program(context: &Context, command_line: &str) -> Result<(), ProviderError> {
    let Some(program) = find_program_name(command_line) else { return Ok(()) };
    let home_relative_path =
        HOME_PREFIXES.iter().find_map(|home| program.strip_prefix(home)?.strip_prefix('/'));
    if home_relative_path.unwrap_or(&program).contains(SHELL_METACHARACTERS) {
        return Ok(());
    }
    if !program.contains('/') {
        if text::is_safe_name(&program) && !SHELL_KEYWORDS.contains(&program.as_str()) {
            find_program(context, &program)?;
        }
        return Ok(());
    }
    let path = if let Some(relative) = home_relative_path {
        context.directories.home.join(relative)
    } else if program.starts_with('/') {
        PathBuf::from(&program)
    } else if let Some(root) = find_repository_root(&context.working_directory) {
        root.join(program.trim_prefix("./"))
    } else {
        // A relative path is resolved in a project, and there is none here.
        return Ok(());
    };
    if path.is_file() && fs::is_executable(&path) {
        return Ok(());
    }
    Err(ProviderError::Unavailable(format!("`{}` is missing, or not executable", display_path(&path))))
}

/// Replaces each placeholder by its value as one shell word, whatever quotes surround it.
pub(super) fn fill_placeholders(command_line: &str, values: &[(&str, &str)]) -> String {
    let mut filled_command = String::new();
    let mut remaining_text = command_line;
    let mut open_quote: Option<char> = None;
    // The quotes that were open where each enclosing `$(` began.
    let mut outer_quotes = Vec::new();
    while let Some(character) = remaining_text.chars().next() {
        if let Some((placeholder, value)) =
            values.iter().find(|(placeholder, _)| remaining_text.starts_with(placeholder))
        {
            let argument = process::quote_argument(value);
            match open_quote {
                Some(quote) if argument != *value => filled_command += &format!("{quote}{argument}{quote}"),
                _ => filled_command += &argument,
            }
            remaining_text = &remaining_text[placeholder.len()..];
            continue;
        }
        let mut consumed_bytes = character.len_utf8();
        match (open_quote, character) {
            (Some('\''), '\'') | (Some('"'), '"') => open_quote = None,
            (Some('\''), _) => {}
            (_, '\\') => consumed_bytes += remaining_text[1..].chars().next().map_or(0, char::len_utf8),
            (_, '$') if remaining_text.starts_with("$(") => outer_quotes.push(open_quote.take()),
            (None, ')') => open_quote = outer_quotes.pop().flatten(),
            (None, '\'' | '"') => open_quote = Some(character),
            _ => {}
        }
        filled_command += &remaining_text[..consumed_bytes];
        remaining_text = &remaining_text[consumed_bytes..];
    }
    filled_command
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_value_expands_to_one_argument_inside_any_quotes() {
        let value = "a b'; echo \"$HOME\" `id`";
        for command_line in [
            "printf %s {model}",
            "printf %s '{model}'",
            "printf %s \"{model}\"",
            "printf %s \"$(printf %s {model})\"",
        ] {
            let script = fill_placeholders(command_line, &[("{model}", value)]);
            let output = Command::new("sh").args(["-c", &script]).output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), value, "{command_line}");
        }
    }
}

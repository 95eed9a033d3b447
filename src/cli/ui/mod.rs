//! Printing and prompting. Results go to stdout; progress, warnings and errors go to stderr.

mod progress;
mod prompt;

use std::io::{ErrorKind, Write};

use anyhow::Result;
use serde::Serialize;

pub use self::progress::run_with_progress;
pub use self::prompt::{
    is_interactive_session, prompt_choice, prompt_choices, prompt_confirmation, prompt_text,
};
use crate::error::find_hint;
use crate::output::render_json;
use crate::output::style::{ACCENT, ERROR, WARNING, apply_style};
pub use crate::output::table::format_table;
use crate::text::to_printable;

/// Writes `text` to stdout. A closed pipe, as after `head`, is not an error.
pub fn print_text(text: impl AsRef<str>) -> Result<()> {
    match anstream::stdout().write_all(text.as_ref().as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn print_line(text: impl AsRef<str>) -> Result<()> {
    print_text(format!("{}\n", text.as_ref()))
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_text(render_json(value))
}

/// Ignores a write error, since there is no other stream to report it on.
pub fn print_stderr_line(text: impl AsRef<str>) {
    let _ = writeln!(anstream::stderr(), "{}", text.as_ref());
}

pub fn print_warning(message: impl AsRef<str>) {
    print_stderr_line(format!("{} {}", apply_style(WARNING, "warning:"), to_printable(message.as_ref())));
}

pub fn print_hint(hint: &str) {
    print_stderr_line(format!("{} {}", apply_style(ACCENT, "hint:"), to_printable(hint)));
}

pub fn print_error(error: &anyhow::Error) {
    print_stderr_line(format!("{} {}", apply_style(ERROR, "error:"), to_printable(&format!("{error:#}"))));
    if let Some(hint) = find_hint(error) {
        print_hint(hint);
    }
}

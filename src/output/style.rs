//! Terminal colours. They are stripped where there is no terminal, so no meaning depends on them.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

pub const ERROR: Style = AnsiColor::Red.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const SUCCESS: Style = AnsiColor::Green.on_default().bold();
pub const ACCENT: Style = AnsiColor::Cyan.on_default();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

/// Wraps `text` in the escape sequences of `style`.
pub fn apply_style(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

//! The `--json` and `--format` flags.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use clap::Args;

use crate::cli::ui;
use crate::context::Context;
use crate::output::Format;
use crate::output::github_actions::{MAX_SUMMARY_BYTES, truncate_summary};

#[derive(Args, Clone, Copy)]
pub struct FormatFlags {
    /// Print one JSON object
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// How to print the result
    #[arg(long, default_value = "text")]
    format: Format,
}

impl FormatFlags {
    pub fn resolve(self) -> Format {
        if self.json { Format::Json } else { self.format }
    }

    /// Prints what `render` returns for the selected format. In GitHub Actions, `--format github` also
    /// appends the Markdown form to the job summary.
    pub fn print_output(self, context: &Context, render: impl Fn(Format) -> String) -> Result<()> {
        let format = self.resolve();
        ui::print_text(render(format))?;
        if format == Format::Github
            && let Some(path) = context.env.get_path("GITHUB_STEP_SUMMARY")
            && let Err(error) = append_job_summary(&path, &render(Format::Markdown))
        {
            ui::print_warning(format!("the job summary was not written: {error}"));
        }
        Ok(())
    }
}

/// The size limit covers what earlier commands of the same step have appended.
fn append_job_summary(path: &Path, markdown: &str) -> std::io::Result<()> {
    let mut file = fs_err::OpenOptions::new().append(true).create(true).open(path)?;
    let used_bytes = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
    file.write_all(truncate_summary(markdown, MAX_SUMMARY_BYTES.saturating_sub(used_bytes)).as_bytes())
}

//! The manual, completions, man pages and schemas.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use schemars::generate::SchemaSettings;

use super::{build_command, ui};
use crate::assets::DOCS_DIRECTORY;
use crate::error::{Exit, suggest_choice};
use crate::review::{ReviewResult, reply};

#[derive(Args)]
pub struct GuideArgs {
    /// Without one, the topics are listed
    topic: Option<String>,
}

impl GuideArgs {
    pub fn run(self) -> Result<Exit> {
        let pages = list_pages();
        let Some(topic) = self.topic else {
            let mut rows = Vec::new();
            for (name, page) in &pages {
                let title = page.lines().next().unwrap_or_default().trim_prefix("# ");
                rows.push(vec![(*name).to_owned(), title.to_owned()]);
            }
            ui::print_line(format!("{}\nRead one with `cct guide TOPIC`.", ui::format_table(&rows)))?;
            return Ok(Exit::Ok);
        };
        let Some((_, page)) = pages.iter().find(|(name, _)| *name == topic.trim_suffix(".md")) else {
            let hint = suggest_choice(&topic, pages.iter().map(|(name, _)| *name));
            return Err(Exit::Usage.error(format!("there is no topic `{topic}`"), hint));
        };
        ui::print_text(page)?;
        Ok(Exit::Ok)
    }
}

/// The name and text of each page, sorted by name.
fn list_pages() -> Vec<(&'static str, &'static str)> {
    let mut pages = Vec::new();
    for file in DOCS_DIRECTORY.files() {
        if let Some(name) = file.path().to_str().and_then(|path| path.strip_suffix(".md")) {
            pages.push((name, file.contents_utf8().unwrap_or_default()));
        }
    }
    pages.sort_unstable();
    pages
}

#[derive(Args)]
pub struct CompletionsArgs {
    /// The shell
    shell: clap_complete::Shell,
}

impl CompletionsArgs {
    pub fn run(self) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut build_command(), "cct", &mut script);
        ui::print_text(String::from_utf8_lossy(&script))?;
        Ok(Exit::Ok)
    }
}

#[derive(Args)]
pub struct ManPagesArgs {
    /// Such as ~/.local/share/man/man1
    #[arg(value_name = "DIR")]
    output_directory: PathBuf,
}

impl ManPagesArgs {
    pub fn run(self) -> Result<Exit> {
        fs_err::create_dir_all(&self.output_directory)?;
        clap_mangen::generate_to(build_command(), &self.output_directory)?;
        ui::print_line(format!("Wrote the man pages to {}.", self.output_directory.display()))?;
        Ok(Exit::Ok)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum SchemaKind {
    Result,
    Reply,
}

#[derive(Args)]
pub struct SchemaArgs {
    /// What `cct review --json` prints, or what a reviewer answers
    #[arg(value_name = "OF")]
    kind: SchemaKind,
}

impl SchemaArgs {
    pub fn run(self) -> Result<Exit> {
        match self.kind {
            SchemaKind::Result => {
                let generator = SchemaSettings::draft07().for_serialize().into_generator();
                ui::print_json(&generator.into_root_schema_for::<ReviewResult>())?;
            }
            SchemaKind::Reply => ui::print_json(&*reply::REPLY_SCHEMA)?,
        }
        Ok(Exit::Ok)
    }
}

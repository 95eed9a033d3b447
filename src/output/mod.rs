//! Renders results for people and for programs. Text from a model or an author stays text in every format.

mod annotation;
pub mod dry_run;
pub mod gate;
pub mod github_actions;
pub mod html;
pub mod log;
mod sarif;
pub mod style;
pub mod table;
pub mod terminal;
mod verification;

use serde::Serialize;

use self::annotation::Annotation;
use crate::artifact::markdown;
use crate::artifact::verify::Verification;
use crate::review::ReviewResult;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Workflow commands, for annotations in GitHub Actions
    Github,
}

/// Pretty-printed JSON with a final newline.
pub fn render_json(value: &impl Serialize) -> String {
    let mut json = serde_json::to_string_pretty(value).expect("output types serialize to JSON");
    json.push('\n');
    json
}

pub fn render_result(result: &ReviewResult, format: Format) -> String {
    match format {
        Format::Text => terminal::render_result(result, None),
        Format::Json => render_json(result),
        Format::Markdown => markdown::render_result(result),
        Format::Sarif => render_json(&sarif::build_log(&Annotation::from_result(result), result.verdict)),
        Format::Github => github_actions::render_commands(
            &terminal::format_headline(result),
            &Annotation::from_result(result),
        ),
    }
}

pub fn render_verification(verification: &Verification, format: Format) -> String {
    match format {
        Format::Text => verification::render_text(verification),
        Format::Json => render_json(&verification::VerificationJson::new(verification)),
        Format::Markdown => verification::render_markdown(verification),
        Format::Sarif => {
            let verdict = verification::compute_verdict(verification);
            render_json(&sarif::build_log(&Annotation::from_verification(verification), verdict))
        }
        Format::Github => {
            let headline = verification::format_headline(verification);
            github_actions::render_commands(&headline, &Annotation::from_verification(verification))
        }
    }
}

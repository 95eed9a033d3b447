//! The text of the review documents and the loader, and how a review reads installed copies of them.

use strum::VariantArray;

use super::block::scan::{self, BlockFamily, BlockPosition};
use super::block::{Block, BlockFields};
use super::generators::RULESYNC_FRONT_MATTER;
use super::marker::Syntax;
use super::{managed, predecessor};
use crate::assets::{self, SHARED_DIRECTORY};
use crate::config::layout::{ProjectLayout, RULES_FILE};

/// The fingerprint of cct 0.1.0's template, whose `<...>` placeholders break documentation sites.
const RELEASED_TEMPLATE_FINGERPRINT: &str = "2d0f3b3f7b0fe9b7";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoaderFormat {
    Markdown,
    RulesyncRule,
}

/// Returns the rules in a managed `CODE_REVIEW.md` that the project has edited. An unedited or merely
/// reformatted copy returns `None`, so that it does not pin the rules of an old release.
pub fn extract_customized_rules(content: &str) -> Option<String> {
    let parsed_file = managed::parse_file(content.as_bytes(), Syntax::Markdown)?;
    parsed_file.is_edited.then_some(parsed_file.body)
}

/// Whether a `CODE_REVIEW_PROJECT.md` is still a template, of any release or of the predecessor.
pub fn is_unfilled_project_rules(content: &str) -> bool {
    let template_fingerprint = Syntax::Markdown.compute_fingerprint(assets::read_project_rules_template());
    Syntax::Markdown.compute_fingerprint(content) == template_fingerprint
        || is_released_template(content)
        || predecessor::is_project_rules_template(content)
}

pub(super) fn is_released_template(content: &str) -> bool {
    Syntax::Markdown.compute_fingerprint(content) == RELEASED_TEMPLATE_FINGERPRINT
}

/// Removes the loader and the imports from an instruction file. The block that `cct init` fills with the
/// project's conventions stays.
pub fn remove_managed_blocks(content: &str) -> String {
    let mut bytes = content.as_bytes().to_vec();
    for &family in BlockFamily::VARIANTS.iter().filter(|family| **family != BlockFamily::Project) {
        if let Ok(scan::ScanResult { block: Some(block), .. }) = scan::scan_blocks(&bytes, family) {
            bytes = block.remove_from(&bytes);
        }
    }
    String::from_utf8_lossy_owned(bytes)
}

pub(super) fn build_loader(layout: &ProjectLayout, owner: &'static str, read_limit: usize) -> Block {
    let rules_path = layout.rules_path();
    let project_rules_path = layout.project_rules_path();
    let values = [("rules", rules_path.as_str()), ("project_rules", project_rules_path.as_str())];
    let body = assets::fill_template(assets::read_text(&SHARED_DIRECTORY, "review/loader.md"), &values);
    Block { family: BlockFamily::Reviewer, owner, body, read_limit, required_text: rules_path }
}

/// Returns the directory of the review documents that an installed loader names.
pub(super) fn extract_rules_directory(loader_body: &str) -> Option<&str> {
    loader_body.split('`').find_map(|span| span.strip_suffix(RULES_FILE)?.strip_suffix('/'))
}

/// Returns the loader with its markers, for the source of a generated instruction file.
pub fn format_loader(layout: &ProjectLayout, format: LoaderFormat) -> String {
    let block = build_loader(layout, "codex", usize::MAX);
    let fields = BlockFields { owners: vec![block.owner], created_count: 0, position: BlockPosition::End };
    let front_matter = if format == LoaderFormat::RulesyncRule { RULESYNC_FRONT_MATTER } else { "" };
    format!("{front_matter}{}", block.render(&fields))
}

//! `.cct.toml`: a project's review policy. It can never name a command, a URL or a provider.
//!
//! The predecessor keeps its own settings in the tables of the same file, so tables are ignored.

use std::num::NonZeroU32;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};
use toml_edit::{Document, Item, TableLike};

use super::layout::{ProjectLayout, RelativeDirectory};
use crate::error::{self, Exit};
use crate::platform::fs;
use crate::text;

const KNOWN_POLICY_KEYS: [&str; 9] = [
    "exclude",
    "blocking_priority",
    "min_confidence",
    "max_rounds",
    "timeout_sec",
    "stale_threshold",
    "max_cost_usd",
    "rules_directory",
    "specs_directory",
];
/// The predecessor's only key outside a table.
const PREDECESSOR_TOP_LEVEL_KEY: &str = "config_version";
/// The only one of [`KNOWN_POLICY_KEYS`] that the predecessor also uses, in its `[limits]` table.
const PREDECESSOR_SHARED_KEY: &str = "timeout_sec";
const DEFAULT_MIN_CONFIDENCE: u8 = 50;

/// The breakers' limits. `None` defers to the next source, and finally to the default.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub max_rounds: Option<u32>,
    pub timeout_sec: Option<u32>,
    pub stale_threshold: Option<u32>,
    pub max_cost_usd: Option<f64>,
}

impl Limits {
    pub fn or(self, fallback: Self) -> Self {
        Self {
            max_rounds: self.max_rounds.or(fallback.max_rounds),
            timeout_sec: self.timeout_sec.or(fallback.timeout_sec),
            stale_threshold: self.stale_threshold.or(fallback.stale_threshold),
            max_cost_usd: self.max_cost_usd.or(fallback.max_cost_usd),
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct PolicyFile {
    exclude: Vec<String>,
    blocking_priority: Option<BlockingPriority>,
    min_confidence: Option<u8>,
    max_rounds: Option<NonZeroU32>,
    timeout_sec: Option<NonZeroU32>,
    stale_threshold: Option<NonZeroU32>,
    max_cost_usd: Option<f64>,
    rules_directory: Option<RelativeDirectory>,
    specs_directory: Option<RelativeDirectory>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
enum BlockingPriority {
    P0,
    P1,
    P2,
    P3,
}

#[derive(Debug, Clone)]
pub struct Policy {
    excluded_paths: Gitignore,
    /// The number of the least urgent priority that blocks: 1 means P0 and P1.
    pub max_blocking_priority: u8,
    /// The lowest confidence, from 0 to 100, at which a finding blocks.
    pub min_confidence: u8,
    pub limits: Limits,
    pub layout: ProjectLayout,
}

/// An error in the policy's source, with the bytes that it refers to.
struct ParseError {
    span: Option<Range<usize>>,
    message: String,
}

impl ParseError {
    fn at_key(table: &dyn TableLike, key: &str, message: String) -> Self {
        Self { span: table.key(key).and_then(toml_edit::Key::span), message }
    }

    fn format_location(&self, source: &str) -> String {
        match &self.span {
            Some(span) => format!("{}:{}", Policy::FILE, text::find_line_number(source, span.start)),
            None => Policy::FILE.to_owned(),
        }
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self::from_file(PolicyFile::default(), Gitignore::empty())
    }
}

impl Policy {
    pub const FILE: &str = ".cct.toml";

    /// Reads the policy of a base commit through `read_base_file`, and resolves its layout against the
    /// working tree at `root`.
    pub fn load(root: &Path, mut read_base_file: impl FnMut(&str) -> Result<Option<String>>) -> Result<Self> {
        let mut policy = Self::parse(&read_base_file(Self::FILE)?.unwrap_or_default())?;
        let mut resolved_layout = policy.layout.resolve(root);
        // A change that moves the rules behind a link must still be reviewed under the base's rules.
        if resolved_layout.rules_directory() != policy.layout.rules_directory()
            && (read_base_file(&policy.layout.project_rules_path())?.is_some()
                || read_base_file(&policy.layout.rules_path())?.is_some())
        {
            resolved_layout.copy_rules_directory(&policy.layout);
        }
        policy.layout = resolved_layout;
        Ok(policy)
    }

    /// Parses the policy of a base commit. Its layout is not resolved.
    pub fn parse(source: &str) -> Result<Self> {
        Self::parse_source(source).map_err(|error| {
            Exit::BadData.error(
                format!("{} in the base commit: {}", error.format_location(source), error.message),
                "fix the file as part of this change, or in the base; `cct guide configuration` lists its keys",
            )
        })
    }

    /// Reads the policy in the working tree at `root`, with its layout resolved. Reviews never use it.
    pub fn read_working_tree(root: &Path) -> Result<Self> {
        let source = fs::read_text(&root.join(Self::FILE)).unwrap_or_default();
        let mut policy = Self::parse_source(&source).map_err(|error| {
            Exit::BadData.error(
                format!("{}: {}", error.format_location(&source), error.message),
                "fix that line; `cct guide configuration` lists the keys",
            )
        })?;
        policy.layout = policy.layout.resolve(root);
        Ok(policy)
    }

    fn parse_source(source: &str) -> Result<Self, ParseError> {
        let document = Document::parse(source)
            .map_err(|error| ParseError { span: error.span(), message: error.message().to_owned() })?;
        let root = document.as_table();
        check_keys(root)?;
        let policy_file: PolicyFile = toml_edit::de::from_str(source)
            .map_err(|error| ParseError { span: error.span(), message: error.message().to_owned() })?;
        if let Some(cost) = policy_file.max_cost_usd.filter(|cost| !cost.is_finite() || *cost <= 0.0) {
            let message = format!("`max_cost_usd` must be above 0, but is {cost}");
            return Err(ParseError::at_key(root, "max_cost_usd", message));
        }
        if let Some(confidence) = policy_file.min_confidence.filter(|confidence| *confidence > 100) {
            let message = format!("`min_confidence` must be from 0 to 100, but is {confidence}");
            return Err(ParseError::at_key(root, "min_confidence", message));
        }
        let excluded_paths = build_matcher(&policy_file.exclude)
            .map_err(|error| ParseError::at_key(root, "exclude", format!("`exclude`: {error}")))?;
        Ok(Self::from_file(policy_file, excluded_paths))
    }

    fn from_file(file: PolicyFile, excluded_paths: Gitignore) -> Self {
        Self {
            excluded_paths,
            max_blocking_priority: file.blocking_priority.unwrap_or(BlockingPriority::P1) as u8,
            min_confidence: file.min_confidence.unwrap_or(DEFAULT_MIN_CONFIDENCE),
            limits: Limits {
                max_rounds: file.max_rounds.map(NonZeroU32::get),
                timeout_sec: file.timeout_sec.map(NonZeroU32::get),
                stale_threshold: file.stale_threshold.map(NonZeroU32::get),
                max_cost_usd: file.max_cost_usd,
            },
            layout: ProjectLayout::new(file.rules_directory, file.specs_directory),
        }
    }

    /// Whether `exclude` matches `path`. The policy file itself is always reviewed.
    pub fn excludes(&self, path: &str) -> bool {
        // A submodule is one path, which a pattern with a trailing slash must match.
        let can_be_directory = true;
        // A reviewer can report an absolute path, on which the matcher would panic.
        let relative_path = path.trim_start_matches('/');
        path != Self::FILE
            && self.excluded_paths.matched_path_or_any_parents(relative_path, can_be_directory).is_ignore()
    }
}

/// Rejects an unknown top-level key, and one of cct's keys inside a table, where it would have no effect.
fn check_keys(root: &dyn TableLike) -> Result<(), ParseError> {
    for (key, item) in root.iter() {
        if KNOWN_POLICY_KEYS.contains(&key) || key == PREDECESSOR_TOP_LEVEL_KEY {
            continue;
        }
        let is_table = item.is_table_like() || item.is_array_of_tables();
        if !is_table || error::find_nearest_choice(key, KNOWN_POLICY_KEYS).is_some() {
            let suggestion = error::suggest_choice(key, KNOWN_POLICY_KEYS);
            let message = format!("unknown key `{}`; {suggestion}", text::to_single_line(key));
            return Err(ParseError::at_key(root, key, message));
        }
        check_table(item)?;
    }
    Ok(())
}

fn check_table(item: &Item) -> Result<(), ParseError> {
    let Some(table) = item.as_table_like() else { return Ok(()) };
    for (key, nested_item) in table.iter() {
        if KNOWN_POLICY_KEYS.contains(&key) && key != PREDECESSOR_SHARED_KEY {
            let message = format!("`{key}` has no effect inside a table; move it above the first table");
            return Err(ParseError::at_key(table, key, message));
        }
        check_table(nested_item)?;
    }
    Ok(())
}

fn build_matcher(patterns: &[String]) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new("");
    builder.allow_unclosed_class(false);
    for pattern in patterns {
        // In a `.gitignore`, `./name` matches nothing. Here it is anchored at the root.
        let anchored_pattern = pattern.strip_prefix("./").map(|rest| format!("/{rest}"));
        builder.add_line(None, anchored_pattern.as_deref().unwrap_or(pattern))?;
    }
    builder.build()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_error(source: &str) -> String {
        Policy::parse(source).unwrap_err().to_string()
    }

    #[test]
    fn exclude_patterns_follow_gitignore_syntax() {
        let source = "exclude = ['vendor/', '*.snap', '!keep.snap', '/gen/*.rs', './out', '*.toml']";
        let policy = Policy::parse(source).unwrap();
        for path in ["vendor", "vendor/a.c", "x/vendor/y/a.c", "t/a.snap", "gen/a.rs", "out/a", "/t/a.snap"] {
            assert!(policy.excludes(path), "{path}");
        }
        for path in ["vendored.c", "keep.snap", "gen/sub/a.rs", "x/gen/a.rs", "x/out/a", ".cct.toml", ""] {
            assert!(!policy.excludes(path), "{path}");
        }
    }

    #[test]
    fn a_provider_key_is_rejected_with_its_line() {
        let message = parse_error("max_rounds = 3\nprovider = 'other'\n");
        assert!(message.starts_with(".cct.toml:2 in the base commit: unknown key `provider`"), "{message}");
    }

    #[test]
    fn the_predecessors_tables_are_ignored() {
        let source = "config_version = 1\nmax_rounds = 3\n[workflow.sdd]\nenabled = true\n[review]\n\
            mandatory = true\n[verification]\nrequired = ['test']\n[llm]\nallowed = ['a']\n\
            [limits]\ntimeout_sec = 1\n";
        let limits = Policy::parse(source).unwrap().limits;
        assert_eq!(limits, Limits { max_rounds: Some(3), ..Limits::default() });
    }

    #[test]
    fn a_misspelt_key_or_table_is_reported_with_a_suggestion() {
        assert!(parse_error("max_round = 3\n[llm]\n").contains("did you mean `max_rounds`?"));
        assert!(parse_error("[excludes]\npaths = []\n").contains("did you mean `exclude`?"));
    }

    #[test]
    fn a_key_appended_below_a_table_is_rejected() {
        let message = parse_error("[workflow.sdd]\nenabled = true\nexclude = ['a']\n");
        assert!(message.starts_with(".cct.toml:3") && message.contains("above the first table"), "{message}");
    }

    #[test]
    fn an_invalid_value_is_rejected_with_its_line() {
        for assignment in [
            "min_confidence = 101",
            "max_cost_usd = 0",
            "max_rounds = 0",
            "exclude = ['[a']",
            "rules_directory = '../docs'",
            "rules_directory = '/docs'",
            "specs_directory = '.git/specs'",
            "specs_directory = ''",
        ] {
            let message = parse_error(&format!("\n{assignment}\n"));
            assert!(message.starts_with(".cct.toml:2"), "{assignment}: {message}");
        }
    }

    #[test]
    fn a_bom_and_crlf_do_not_change_the_policy() {
        let policy = Policy::parse("\u{feff}min_confidence = 70\r\nrules_directory = './meta/'\r\n").unwrap();
        assert_eq!(policy.min_confidence, 70);
        assert_eq!(policy.layout.rules_path(), "meta/CODE_REVIEW.md");
    }

    #[test]
    fn base_rules_take_precedence_over_a_symlink_that_the_change_adds() {
        let directory = tempfile::tempdir().unwrap();
        std::fs::create_dir(directory.path().join("website")).unwrap();
        std::os::unix::fs::symlink("website", directory.path().join("docs")).unwrap();
        let load_rules_path = |base_path: &str| {
            let policy = Policy::load(directory.path(), |path| Ok((path == base_path).then(String::new)));
            policy.unwrap().layout.rules_path()
        };
        assert_eq!(load_rules_path("docs/CODE_REVIEW_PROJECT.md"), "docs/CODE_REVIEW.md");
        assert_eq!(load_rules_path("website/CODE_REVIEW_PROJECT.md"), "website/CODE_REVIEW.md");
    }
}

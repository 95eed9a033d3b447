//! The review rules and the project's instruction files. All are read from the base, so that a
//! change cannot relax its own review.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::file_class::split_path;
use crate::assets;
use crate::changeset::Changeset;
use crate::config::policy::Policy;
use crate::install::documents;
use crate::secrets::Redactor;

const FILE_NAMES: [&str; 4] = ["CODE_REVIEW_PROJECT.md", "REVIEW.md", "AGENTS.md", "CLAUDE.md"];

pub struct InstructionFile {
    pub path: String,
    /// The file applies to the paths below this directory. Empty for the root.
    directory: String,
    pub text: String,
}

pub struct Instructions {
    pub system_prompt: String,
    /// Ordered by directory, with the root first.
    files: Vec<InstructionFile>,
}

impl Instructions {
    pub fn load<'a>(
        changeset: &Changeset,
        policy: &Policy,
        changed_paths: impl Iterator<Item = &'a str>,
        redactor: &Redactor,
    ) -> Result<Self> {
        let mut directories = BTreeSet::from([""]);
        for path in changed_paths {
            insert_ancestors(&mut directories, path);
        }
        let project_rules_path = policy.layout.project_rules_path();
        let mut candidates = vec![(project_rules_path, "")];
        for directory in directories {
            for name in FILE_NAMES {
                let path = if directory.is_empty() { name.to_owned() } else { format!("{directory}/{name}") };
                candidates.push((path, directory));
            }
        }
        candidates.retain(|(path, _)| !policy.excludes(path));

        let mut files = Vec::new();
        for (path, directory) in candidates {
            let Some(source) = changeset.read_base_text(&path)? else { continue };
            if documents::is_unfilled_project_rules(&source) {
                continue;
            }
            let content = documents::remove_managed_blocks(&source);
            if !is_import_only(&content) {
                tracing::debug!(path, byte_count = content.len(), "read project instructions from the base");
                let text = redactor.redact_file(&path, content.trim()).text.into_owned();
                files.push(InstructionFile {
                    path: redactor.redact(&path),
                    directory: directory.to_owned(),
                    text,
                });
            }
        }
        let installed_rules = changeset.read_base_text(&policy.layout.rules_path())?;
        Ok(Self { system_prompt: build_system_prompt(installed_rules.as_deref(), redactor), files })
    }

    /// The files that apply to any of `paths`. Of files with the same text, only the first is returned.
    pub fn select_files<'a>(&self, paths: impl Iterator<Item = &'a str>) -> Vec<&InstructionFile> {
        let mut directories = BTreeSet::from([""]);
        for path in paths {
            insert_ancestors(&mut directories, path);
        }
        let mut seen_texts = HashSet::new();
        let applicable_files = self.files.iter().filter(|file| directories.contains(file.directory.as_str()));
        applicable_files.filter(|file| seen_texts.insert(&file.text)).collect()
    }
}

fn insert_ancestors<'a>(directories: &mut BTreeSet<&'a str>, path: &'a str) {
    let mut directory = split_path(path).0;
    while directories.insert(directory) {
        directory = split_path(directory).0;
    }
}

/// True for an empty file, and for a `CLAUDE.md` that only imports `AGENTS.md`.
fn is_import_only(content: &str) -> bool {
    content.lines().all(|line| matches!(line.trim(), "" | "@AGENTS.md" | "@./AGENTS.md"))
}

/// The built-in rules apply unless the project has edited its installed copy.
fn build_system_prompt(installed_rules: Option<&str>, redactor: &Redactor) -> String {
    let rules = match installed_rules.and_then(documents::extract_customized_rules) {
        Some(customized_rules) => {
            tracing::debug!("using the base's edited copy of the review rules");
            redactor.redact(&customized_rules)
        }
        None => assets::read_review_rules().to_owned(),
    };
    format!("{}\n\n{}", rules.trim(), assets::read_text(&assets::EMBEDDED_DIRECTORY, "reply-format.md"))
}

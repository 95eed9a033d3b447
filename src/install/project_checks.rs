//! Conditions in a project that hide the review documents from reviews, or publish them.

use std::path::Path;

use anyhow::Result;

use crate::config::layout::{ProjectLayout, RULES_FILE};
use crate::config::policy::Policy;
use crate::error::Exit;
use crate::platform::fs;
use crate::platform::path::find_repository_root;
use crate::{git, text};

/// How to choose another directory for the review documents.
pub fn describe_rules_directory_setting() -> String {
    format!("put `rules_directory = \".github/review\"` at the top of `{}`", Policy::FILE)
}

/// Fails if the documents would be in a submodule, whose files are not in the project's commits.
pub fn validate_rules_directory(root: &Path, layout: &ProjectLayout) -> Result<()> {
    let gitmodules = fs::read_text(&root.join(".gitmodules")).unwrap_or_default();
    let assignments = gitmodules.lines().filter_map(|line| line.split_once('='));
    // An uninitialised submodule is an empty directory, which only `.gitmodules` identifies.
    let submodule_paths: Vec<&Path> = assignments
        .filter(|(key, _)| key.trim() == "path")
        .map(|(_, value)| Path::new(value.trim().trim_matches('"')))
        .collect();
    for directory in Path::new(layout.rules_directory()).ancestors().filter(|path| !path.is_empty()) {
        if submodule_paths.contains(&directory) || root.join(directory).join(".git").exists() {
            return Err(Exit::BadData.error(
                format!(
                    "`{}` is a submodule or another repository, so reviews of this project cannot \
                     read rules in it",
                    directory.display()
                ),
                format!("{} and retry; nothing was written", describe_rules_directory_setting()),
            ));
        }
    }
    Ok(())
}

/// Returns the site generator that publishes the directory of the review documents, if there is one.
pub fn detect_site_generator(root: &Path, layout: &ProjectLayout) -> Option<&'static str> {
    let rules_directory = Path::new(layout.rules_directory());
    let mkdocs_config = ["mkdocs.yml", "mkdocs.yaml"].iter().find_map(|name| fs::read_text(&root.join(name)));
    if let Some(config) = mkdocs_config {
        // The file can contain Python tags, which a YAML parser rejects.
        let setting = config.lines().find_map(|line| line.strip_prefix("docs_dir:")?.split('#').next());
        let source_directory = setting.map_or("docs", |value| value.trim().trim_matches(['"', '\'']));
        let is_configured_page = config.contains(RULES_FILE.trim_suffix(".md"));
        if rules_directory.starts_with(source_directory.trim_prefix("./")) && !is_configured_page {
            return Some("MkDocs");
        }
    }
    let directory = root.join(rules_directory);
    if directory.join(".vitepress").is_dir() {
        return Some("VitePress");
    }
    let site_root = directory.parent().filter(|_| directory.ends_with("docs"))?;
    let has_config = |extension: &&str| site_root.join(format!("docusaurus.config.{extension}")).exists();
    ["js", "ts", "mjs"].iter().any(has_config).then_some("Docusaurus")
}

/// Returns those of `paths`, relative to `root`, that git ignores and does not track. They need not exist.
pub fn filter_ignored_paths(root: &Path, paths: &[String]) -> Vec<String> {
    if find_repository_root(root).is_none() {
        return Vec::new();
    }
    let mut command = git::build_isolated_git_command(root);
    // `check-ignore` rejects the `--literal-pathspecs` that every other call uses.
    command.args(["--no-literal-pathspecs", "-c", "core.quotePath=false", "check-ignore", "--"]).args(paths);
    match git::capture_output(&mut command, &[]) {
        Ok(output) => text::normalize(&output.stdout).lines().map(str::to_owned).collect(),
        Err(error) => {
            tracing::debug!(%error, "cannot run `git check-ignore`");
            Vec::new()
        }
    }
}

//! `cct reviewer`: two review documents in a project, and a loader in each tool's instruction file.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::Result;
use strum::VariantArray;

use super::block::scan::{self, BlockFamily, ParsedBlock};
use super::item::Item;
use super::marker::Syntax;
use super::plan::{ConflictPolicy, Plan};
use super::status::ItemStatus;
use super::tools::{AGENTS_FILE, Tool};
use super::{documents, generators, managed, project_checks, seed};
use crate::config::layout::{PROJECT_RULES_FILE, ProjectLayout, RULES_FILE};
use crate::config::policy::Policy;
use crate::context::Context;
use crate::error::Exit;
use crate::platform::fs;
use crate::platform::path::{display_path, find_repository_root};
use crate::{assets, text};

/// The `owner` of the two documents in a status.
const DOCUMENTS_OWNER: &str = "reviewer";

pub struct Project<'a> {
    pub(super) context: &'a Context,
    pub root: PathBuf,
    pub layout: ProjectLayout,
    /// The loaders in the root's Markdown files, where earlier settings may have installed them.
    root_loaders: OnceCell<Vec<(PathBuf, ParsedBlock)>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WarningKind {
    IgnoredByGit,
    UnfilledProjectRules,
}

pub struct ProjectWarning {
    pub kind: WarningKind,
    pub cause: String,
    pub fix: String,
}

/// Returns `directory`, or without one the root of the repository around the working directory.
pub fn find_root(context: &Context, directory: Option<&Path>) -> Result<PathBuf> {
    let named_directory = directory.unwrap_or(Path::new("."));
    let resolved_directory = match context.working_directory.join(named_directory).canonicalize() {
        Ok(path) if path.is_dir() => path,
        _ => {
            return Err(Exit::NoInput.error(
                format!("`{}` is not a directory", named_directory.display()),
                "name the project's directory",
            ));
        }
    };
    // A repository of dotfiles in the home directory is not the project of every directory below it.
    if directory.is_none()
        && let Some(root) = find_repository_root(&resolved_directory)
        && !context.directories.home.starts_with(root)
    {
        return Ok(root.to_owned());
    }
    Ok(resolved_directory)
}

impl<'a> Project<'a> {
    /// Fails if the working tree's `.cct.toml` is invalid. `root` must have no symbolic link in it.
    pub fn open(context: &'a Context, root: &Path) -> Result<Self> {
        let layout = Policy::read_working_tree(root)?.layout;
        Ok(Self { context, root: root.to_owned(), layout, root_loaders: OnceCell::new() })
    }

    pub fn plan_install(&self, tools: &[Tool], conflict_policy: ConflictPolicy) -> Result<Plan> {
        let mut plan = Plan::for_project(&self.root, conflict_policy);
        self.install_reviewer(&mut plan, tools, assets::read_project_rules_template())?;
        plan.check_steps()?;
        Ok(plan)
    }

    /// Adds the documents and the loaders of `tools` to `plan`. `project_rules` is the template's content.
    pub(super) fn install_reviewer(
        &self,
        plan: &mut Plan,
        tools: &[Tool],
        project_rules: &str,
    ) -> Result<()> {
        project_checks::validate_rules_directory(&self.root, &self.layout)?;
        let mut tools = tools.to_vec();
        if let Some(previous_directory) = self.find_previous_directory(plan) {
            // Every loader names the directory, so all of them must change.
            tools.extend(self.list_installed_tools(plan));
            self.move_documents(plan, &previous_directory)?;
        }
        self.install_documents(plan, project_rules)?;
        for tool in tools {
            let loaders = self.list_loaders(tool);
            // An `AGENTS.md` that holds only the loader hides the fallback file that Codex would read.
            let agents_path = self.root.join(AGENTS_FILE);
            if tool == Tool::Codex && loaders.iter().all(|loader| loader.path != agents_path) {
                self.build_loader_item(tool, agents_path).uninstall(plan, None)?;
            }
            for loader in loaders {
                loader.install(plan, &mut None)?;
            }
        }
        Ok(())
    }

    fn install_documents(&self, plan: &mut Plan, project_rules: &str) -> Result<()> {
        let [rules_item, project_rules_item] = self.list_documents(project_rules);
        let rules_path = &rules_item.path;
        match plan.read_file(rules_path)? {
            Some(bytes) => {
                let is_unmanaged = managed::parse_file(&bytes, Syntax::Markdown).is_none();
                if is_unmanaged && plan.conflict_policy == ConflictPolicy::Refuse {
                    return Err(Exit::Failed.error(
                        format!(
                            "`{}` exists and is not cct's, so nothing was written",
                            display_path(rules_path)
                        ),
                        format!(
                            "{}, or pass `--force` to replace the file until you uninstall",
                            project_checks::describe_rules_directory_setting()
                        ),
                    ));
                }
            }
            None => {
                if let Some(generator) = project_checks::detect_site_generator(&self.root, &self.layout) {
                    plan.notes.push(format!(
                        "{generator} will publish the review documents in `{}/`; to keep them off \
                         the site, {} and run this again",
                        self.layout.rules_directory(),
                        project_checks::describe_rules_directory_setting()
                    ));
                }
            }
        }
        rules_item.install(plan, &mut None)?;
        let existing_content = plan.read_file(&project_rules_item.path)?;
        if existing_content.is_some_and(|bytes| documents::is_released_template(&text::normalize(&bytes))) {
            return plan.write_file(&project_rules_item.path, project_rules.as_bytes().to_vec());
        }
        project_rules_item.install(plan, &mut None)?;
        Ok(())
    }

    /// Moves the project's own notes from `previous_directory`, and uninstalls the rest there.
    fn move_documents(&self, plan: &mut Plan, previous_directory: &Path) -> Result<()> {
        let old_path = previous_directory.join(PROJECT_RULES_FILE);
        let new_path = self.root.join(self.layout.project_rules_path());
        if !old_path.is_symlink()
            && let Some(bytes) = plan.read_file(&old_path)?
            && plan.read_file(&new_path)?.is_none()
        {
            plan.write_file(&new_path, bytes)?;
            plan.remove_file(&old_path, 0)?;
        }
        uninstall_documents(plan, previous_directory)
    }

    pub fn plan_uninstall(&self, tools: &[Tool]) -> Result<Plan> {
        let mut plan = Plan::for_project(&self.root, ConflictPolicy::Refuse);
        let previous_directory = self.find_previous_directory(&plan);
        for &tool in tools {
            for loader in self.list_possible_loaders(tool) {
                loader.uninstall(&mut plan, None)?;
            }
        }
        let remaining_tools: Vec<&str> =
            self.list_installed_tools(&plan).into_iter().map(Tool::name).collect();
        if remaining_tools.is_empty() {
            if let Some(directory) = previous_directory {
                uninstall_documents(&mut plan, &directory)?;
            }
            uninstall_documents(&mut plan, &self.root.join(self.layout.rules_directory()))?;
        } else {
            plan.notes.push(format!("kept the two review documents for {}", remaining_tools.join(" and ")));
        }
        plan.check_steps()?;
        Ok(plan)
    }

    /// Reports on `tools`, or on the installed tools if `tools` is empty.
    pub fn collect_statuses(&self, tools: &[Tool]) -> Vec<ItemStatus> {
        let create_plan = || Plan::for_project(&self.root, ConflictPolicy::BackUp);
        let tools = if tools.is_empty() { self.list_installed_tools(&create_plan()) } else { tools.to_vec() };
        let mut statuses = Vec::new();
        if tools.is_empty() {
            return statuses;
        }
        for item in self.list_documents(assets::read_project_rules_template()) {
            let mut plan = create_plan();
            let install_result = project_checks::validate_rules_directory(&self.root, &self.layout)
                .and_then(|()| item.install(&mut plan, &mut None));
            statuses.push(ItemStatus::new(DOCUMENTS_OWNER, &item.path, plan, install_result));
        }
        for tool in tools {
            for item in self.list_loaders(tool) {
                let mut plan = create_plan();
                let install_result = item.install(&mut plan, &mut None);
                statuses.push(ItemStatus::new(tool.name(), &item.path, plan, install_result));
            }
        }
        statuses
    }

    /// Finds what keeps installed files, plans or artifacts from reaching reviews. It starts one git process.
    pub fn collect_warnings(&self) -> Vec<ProjectWarning> {
        let plan = Plan::for_project(&self.root, ConflictPolicy::Refuse);
        let tools = self.list_installed_tools(&plan);
        let specs_directory = self.layout.specs_directory();
        let sample_plan_path = format!("{specs_directory}/feature/plan.md");
        let mut paths = Vec::new();
        if !tools.is_empty() {
            paths.extend([self.layout.rules_path(), self.layout.project_rules_path()]);
        }
        for &tool in &tools {
            // git rejects a path that passes through a symbolic link.
            let resolved_paths =
                self.list_loaders(tool).into_iter().filter_map(|item| plan.resolve_path(&item.path).ok());
            paths.extend(
                resolved_paths
                    .filter_map(|path| Some(path.strip_prefix(&self.root).ok()?.to_str()?.to_owned())),
            );
        }
        paths.push(sample_plan_path.clone());
        let mut ignored_paths = project_checks::filter_ignored_paths(&self.root, &paths);

        let mut warnings = Vec::new();
        if ignored_paths.pop_if(|path| *path == sample_plan_path).is_some() {
            warnings.push(ProjectWarning {
                kind: WarningKind::IgnoredByGit,
                cause: format!(
                    "git ignores `{specs_directory}/`, so plans and artifacts in it are not \
                     committed for `cct verify`"
                ),
                fix: format!("stop ignoring it, or set `specs_directory` in `{}`", Policy::FILE),
            });
        }
        if !ignored_paths.is_empty() {
            warnings.push(ProjectWarning {
                kind: WarningKind::IgnoredByGit,
                cause: format!(
                    "git ignores {}, which reviews and teammates need",
                    text::format_truncated_list(&ignored_paths)
                ),
                fix: "commit them with `git add -f`".to_owned(),
            });
        }
        let project_rules_path = self.layout.project_rules_path();
        let project_rules = fs::read_text(&self.root.join(&project_rules_path));
        if !tools.is_empty()
            && project_rules.is_some_and(|content| documents::is_unfilled_project_rules(&content))
        {
            warnings.push(ProjectWarning {
                kind: WarningKind::UnfilledProjectRules,
                cause: format!("`{project_rules_path}` is unfilled"),
                fix: "replace its placeholders, and commit it".to_owned(),
            });
        }
        warnings
    }

    fn list_documents(&self, project_rules: &str) -> [Item; 2] {
        [
            Item::managed(self.root.join(self.layout.rules_path()), assets::read_review_rules()),
            Item::template(self.root.join(self.layout.project_rules_path()), project_rules),
        ]
    }

    fn list_loaders(&self, tool: Tool) -> Vec<Item> {
        let files = tool.find_instruction_files(self.context, &self.root);
        let loader = documents::build_loader(&self.layout, tool.name(), files.read_limit);
        files.paths.iter().map(|path| Item::block(self.root.join(path), loader.clone())).collect()
    }

    fn build_loader_item(&self, tool: Tool, path: PathBuf) -> Item {
        Item::block(path, documents::build_loader(&self.layout, tool.name(), usize::MAX))
    }

    /// The tool's loaders under the current settings, and those that other settings put in the root.
    fn list_possible_loaders(&self, tool: Tool) -> Vec<Item> {
        let mut loaders = self.list_loaders(tool);
        for (path, block) in self.root_loaders.get_or_init(|| find_root_loaders(&self.root)) {
            if block.list_owners().contains(&tool.name()) && loaders.iter().all(|loader| loader.path != *path)
            {
                loaders.push(self.build_loader_item(tool, path.clone()));
            }
        }
        loaders
    }

    /// The tools that have a loader after `plan`. A file with damaged markers counts as having one.
    fn list_installed_tools(&self, plan: &Plan) -> Vec<Tool> {
        let has_loader = |tool: Tool, path: &Path| match scan_loader(plan, path) {
            Ok(block) => block.is_some_and(|block| block.list_owners().contains(&tool.name())),
            Err(_) => true,
        };
        let is_installed = |&tool: &Tool| {
            self.list_possible_loaders(tool).iter().any(|loader| has_loader(tool, &loader.path))
        };
        Tool::VARIANTS.iter().copied().filter(is_installed).collect()
    }

    /// The directory that an installed loader names, if `rules_directory` has changed since.
    fn find_previous_directory(&self, plan: &Plan) -> Option<PathBuf> {
        let current_directory = plan.resolve_path(&self.root.join(self.layout.rules_directory())).ok()?;
        let mut loaders = Tool::VARIANTS.iter().flat_map(|&tool| self.list_loaders(tool));
        loaders.find_map(|loader| {
            let block = scan_loader(plan, &loader.path).ok()??;
            let named_directory = self.root.join(documents::extract_rules_directory(&block.body)?);
            let directory = plan.resolve_path(&named_directory).ok()?;
            (directory != current_directory && directory.is_dir()).then_some(directory)
        })
    }
}

fn scan_loader(plan: &Plan, path: &Path) -> Result<Option<ParsedBlock>, scan::MarkerError> {
    let bytes = plan.read_file(path).ok().flatten().unwrap_or_default();
    Ok(scan::scan_blocks(&bytes, BlockFamily::Reviewer)?.block)
}

fn find_root_loaders(root: &Path) -> Vec<(PathBuf, ParsedBlock)> {
    let begin_prefix = BlockFamily::Reviewer.format_begin_prefix();
    let mut loaders = Vec::new();
    for entry in fs::list_directory(root) {
        let path = entry.path();
        if Syntax::detect(&path) == Syntax::Markdown
            && let Some(content) = fs::read_text(&path)
            && content.contains(&begin_prefix)
            && generators::detect_generator(root, &path, content.as_bytes()).is_none()
            && let Ok(scan::ScanResult { block: Some(block), .. }) =
                scan::scan_blocks(content.as_bytes(), BlockFamily::Reviewer)
        {
            loaders.push((path, block));
        }
    }
    loaders
}

fn uninstall_documents(plan: &mut Plan, directory: &Path) -> Result<()> {
    seed::uninstall_template(
        plan,
        &directory.join(PROJECT_RULES_FILE),
        documents::is_unfilled_project_rules,
    )?;
    managed::uninstall_file(plan, &directory.join(RULES_FILE))
}

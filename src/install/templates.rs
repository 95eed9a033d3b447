//! `cct init`: the files of `templates/project/`, filled in from one stack of `templates/stacks.toml`.

use anyhow::Result;
use serde::Deserialize;

use super::block::Block;
use super::block::scan::BlockFamily;
use super::item::Item;
use super::plan::{ConflictPolicy, Plan};
use super::project::Project;
use super::tools::Tool;
use crate::assets::{self, TEMPLATES_DIRECTORY};
use crate::error::{Exit, suggest_choice};
use crate::platform::fs;
use crate::platform::path::display_path;
use crate::text;

/// The instruction files that import Codex's, each with its import syntax.
const IMPORTING_FILES: [(&str, &str); 2] = [("CLAUDE.md", "@"), ("GEMINI.md", "@./")];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stack {
    pub name: String,
    pub description: String,
    /// Pairs of a purpose and a command.
    checks: Vec<[String; 2]>,
    conventions: Vec<String>,
    risks: Vec<String>,
    generated_files: Vec<String>,
    ignore_patterns: Vec<String>,
}

#[derive(Deserialize)]
struct StacksFile {
    stack: Vec<Stack>,
}

pub fn list_stacks() -> Vec<Stack> {
    let stacks_toml = assets::read_text(&TEMPLATES_DIRECTORY, "stacks.toml");
    toml_edit::de::from_str::<StacksFile>(stacks_toml).expect("the built-in `stacks.toml` is valid").stack
}

pub fn find_stack(name: &str) -> Result<Stack> {
    let mut stacks = list_stacks();
    let Some(index) = stacks.iter().position(|stack| stack.name == name) else {
        return Err(Exit::Usage.error(
            format!("there is no template `{}`", text::to_single_line(name)),
            suggest_choice(name, stacks.iter().map(|stack| stack.name.as_str())),
        ));
    };
    Ok(stacks.swap_remove(index))
}

impl Stack {
    pub fn plan_init(&self, project: &Project, conflict_policy: ConflictPolicy) -> Result<Plan> {
        let root = &project.root;
        let mut plan = Plan::for_project(root, conflict_policy);
        let instruction_file = Tool::Codex.find_instruction_files(project.context, root).paths.swap_remove(0);
        let instruction_path = root.join(&instruction_file);
        let instructions = build_block(BlockFamily::Project, self.render_file(project, "AGENTS.md"));
        Item::block(instruction_path.clone(), instructions).install(&mut plan, &mut None)?;
        let project_rules = self.render_file(project, "CODE_REVIEW_PROJECT.md");
        project.install_reviewer(&mut plan, &[Tool::Codex], &project_rules)?;

        for (name, import_prefix) in IMPORTING_FILES {
            let path = root.join(name);
            if fs::resolve(&path)? != fs::resolve(&instruction_path)? {
                let import = build_block(BlockFamily::Import, format!("{import_prefix}{instruction_file}\n"));
                Item::block(path, import).install(&mut plan, &mut None)?;
            }
        }
        let template_directory = root.join(project.layout.specs_directory()).join("_template");
        for (path, source_name) in [
            (template_directory.join("spec.md"), "spec.md"),
            (template_directory.join("plan.md"), "plan.md"),
            (root.join(".gitignore"), "gitignore"),
        ] {
            let body = self.render_file(project, source_name);
            if plan.read_file(&path)?.is_some_and(|bytes| bytes != body.as_bytes()) {
                plan.notes.push(format!("kept your `{}`", display_path(&path)));
            }
            Item::template(path, body).install(&mut plan, &mut None)?;
        }
        plan.check_steps()?;
        Ok(plan)
    }

    fn render_file(&self, project: &Project, name: &str) -> String {
        let checks: Vec<String> =
            self.checks.iter().map(|[purpose, command]| format!("{purpose}: `{command}`")).collect();
        let directory_name = project.root.file_name().unwrap_or_default().to_string_lossy();
        assets::fill_template(
            assets::read_text(&TEMPLATES_DIRECTORY, &format!("project/{name}")),
            &[
                ("project", &format_title(&directory_name)),
                ("description", &self.description),
                ("specs", project.layout.specs_directory()),
                ("checks", &format_bullets(&checks)),
                ("conventions", &format_bullets(&self.conventions)),
                ("risks", &format_bullets(&self.risks)),
                ("generated_files", &format_bullets(&self.generated_files)),
                ("ignore_patterns", &self.ignore_patterns.join("\n")),
            ],
        )
    }
}

fn build_block(family: BlockFamily, body: String) -> Block {
    Block { family, owner: "init", body, read_limit: usize::MAX, required_text: String::new() }
}

fn format_bullets(lines: &[String]) -> String {
    let bullets: Vec<String> = lines.iter().map(|line| format!("- {line}")).collect();
    bullets.join("\n")
}

/// Keeps the words of `directory_name`. Punctuation between them could be markup in Markdown, MDX or Vue.
fn format_title(directory_name: &str) -> String {
    let is_separator = |character: char| !character.is_alphanumeric() && !"-_.".contains(character);
    let words = directory_name.split(is_separator).map(|word| word.trim_matches('_'));
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "Project".to_owned() } else { words.join(" ") }
}

//! The documents that describe the intent of the change.

use std::borrow::Cow;

use anyhow::Result;

use crate::changeset::Changeset;
use crate::git::Repository;
use crate::text;

const FEATURE_DOCUMENT_NAMES: [&str; 3] = ["spec.md", "plan.md", "tasks.md"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum IntentKind {
    /// The user's prompts in the session.
    Prompts,
    /// `--request`, or a pull request's title and description.
    Request,
    /// The messages of the commits in the change.
    CommitMessages,
    /// The paths whose change passed in a completed phase and was then reverted.
    RevertedFiles,
    /// The feature's spec, plan or task list.
    FeatureDocument { path: String },
}

#[derive(Debug, Clone)]
pub struct IntentDocument {
    pub kind: IntentKind,
    pub text: String,
}

impl IntentDocument {
    pub fn from_texts(kind: IntentKind, texts: &[String]) -> Self {
        let separator = if kind == IntentKind::RevertedFiles { "\n" } else { "\n\n---\n\n" };
        Self { kind, text: texts.join(separator) }
    }

    /// The title of the document in a prompt.
    pub(super) fn format_title(&self) -> Cow<'_, str> {
        match &self.kind {
            IntentKind::Prompts => "the person's own prompts".into(),
            IntentKind::Request => "the request".into(),
            IntentKind::CommitMessages => {
                "commit messages: the author's claims, to be checked against the code".into()
            }
            IntentKind::RevertedFiles => {
                "files whose change passed in an earlier phase and has since been undone".into()
            }
            IntentKind::FeatureDocument { path } => text::to_single_line(path).into(),
        }
    }
}

#[derive(Default)]
pub(super) struct FeatureDocuments {
    pub documents: Vec<IntentDocument>,
    /// The documents that exist in the working tree, but that git ignores.
    pub ignored_paths: Vec<String>,
}

impl FeatureDocuments {
    /// Reads the reviewed tree's documents from the first directory of `feature_id` that has any.
    pub fn read(changeset: &Changeset, feature_id: &str) -> Result<Self> {
        let policy = changeset.policy()?;
        let root = &changeset.repository().root;
        let mut documents = Vec::new();
        let mut uncaptured_paths = Vec::new();
        for directory in policy.layout.list_feature_directories(feature_id) {
            let paths = FEATURE_DOCUMENT_NAMES.map(|name| format!("{directory}/{name}"));
            for path in paths.into_iter().filter(|path| !policy.excludes(path)) {
                if let Some(text) = changeset.read_text(&path)? {
                    documents.push(IntentDocument { kind: IntentKind::FeatureDocument { path }, text });
                } else if root.join(&path).is_file() {
                    uncaptured_paths.push(path);
                }
            }
            if !documents.is_empty() {
                break;
            }
        }
        let ignored_paths = if uncaptured_paths.is_empty() {
            Vec::new()
        } else {
            Repository::list_ignored_paths(root, &uncaptured_paths)
        };
        Ok(Self { documents, ignored_paths })
    }
}

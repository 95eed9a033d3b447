//! Everything that a review sends, collected once and redacted, whoever the reviewer is.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::dismissal::Dismissal;
use super::file_class::compute_related_file_key;
use super::file_diff::{FileDiff, LineKind, TextChange};
use super::finding::{BlockingRule, Finding};
use super::instructions::Instructions;
use super::intent::{FeatureDocuments, IntentDocument, IntentKind};
use super::passed_hunks::{FileHunks, PassedHunks};
use super::request::ReviewRequest;
use super::result::{Focus, Phase, SkippedFile};
use super::secret_findings::{SecretCheck, is_disputed, is_secret_finding};
use crate::changeset::{
    ChangedFile, Changeset, Digests, FileContent, OmissionReason, ReadError, RepoReader, TextDiff,
};
use crate::git::{ChangeEntry, FileMode};
use crate::secrets::{Redactor, SecretMatch};
use crate::text::{self, Hasher};

const MAX_COMMIT_MESSAGES: usize = 50;

pub struct ReviewInput {
    pub focus: Focus,
    pub phase: Phase,
    pub blocking_rule: BlockingRule,
    pub instructions: Instructions,
    pub intent: Vec<IntentDocument>,
    /// The feature's documents that are not in `intent` because git ignores them.
    pub ignored_document_paths: Vec<String>,
    /// Sorted so that a source file is next to its tests.
    pub files: Vec<FileDiff>,
    file_indices: HashMap<String, usize>,
    pub skipped_files: Vec<SkippedFile>,
    /// One redacted line for each changed file, sent or not.
    pub file_list: Vec<String>,
    pub digests: Digests,
    /// A hash of `digests`.
    pub change_hash: String,
    pub hunks: PassedHunks,
    pub prior_findings: Vec<Finding>,
    /// The findings for the secrets that the change adds.
    pub secret_findings: Vec<Finding>,
    /// The secrets in the new version of every changed file.
    pub secret_matches: Vec<SecretMatch>,
    /// The dismissals in `files` whose code is unchanged, by path.
    pub active_dismissals: HashMap<String, Vec<ActiveDismissal>>,
    pub expired_dismissal_ids: Vec<String>,
}

pub struct ActiveDismissal {
    pub dismissal: Dismissal,
    /// The index of its line in the `FileDiff`.
    pub line_index: usize,
}

impl ReviewInput {
    /// Also registers with `request.redactor` the values in the changed credential files.
    pub fn collect(request: &mut ReviewRequest) -> Result<Self> {
        let changed_files = request.changeset.load_files(&request.passed_paths)?;
        request.intent.insert(0, read_commit_messages(&request.changeset)?);
        for file in &changed_files {
            if let FileContent::Text(diff) = &file.content {
                let path = request.changeset.select_redaction_path(&file.entry.path);
                request.redactor.register_file_secrets(path, &diff.old);
                request.redactor.register_file_secrets(path, &diff.new);
            }
        }
        let request = &*request;
        let policy = request.changeset.policy()?;
        let sent_files = changed_files.iter().filter(|file| matches!(file.content, FileContent::Text(_)));
        let sent_paths = sent_files.map(|file| file.entry.path.as_str());
        let digests = request.changeset.compute_digests()?;
        let feature = match &request.feature {
            Some(id) => FeatureDocuments::read(&request.changeset, id)?,
            None => FeatureDocuments::default(),
        };
        let mut input = Self {
            focus: request.focus,
            phase: request.phase,
            blocking_rule: BlockingRule::from_policy(policy),
            instructions: Instructions::load(&request.changeset, policy, sent_paths, &request.redactor)?,
            intent: collect_intent(request, feature.documents),
            ignored_document_paths: feature.ignored_paths,
            files: Vec::new(),
            file_indices: HashMap::new(),
            skipped_files: Vec::new(),
            file_list: Vec::new(),
            change_hash: hash_digests(&digests),
            digests,
            hunks: PassedHunks::default(),
            prior_findings: request.prior_findings.clone(),
            secret_findings: Vec::new(),
            secret_matches: Vec::new(),
            active_dismissals: HashMap::new(),
            expired_dismissal_ids: Vec::new(),
        };
        let mut findings_by_path = BTreeMap::<&str, Vec<&Finding>>::new();
        for finding in request.prior_findings.iter().filter(|finding| is_recheck_required(finding)) {
            findings_by_path.entry(&finding.file).or_default().push(finding);
        }
        for file in changed_files {
            let findings = findings_by_path.get(file.entry.path.as_str()).map_or(&[][..], Vec::as_slice);
            input.add_changed_file(request, file, findings);
        }
        input.add_finding_context(request, &findings_by_path)?;
        input.build_indices(request);
        Ok(input)
    }

    fn add_changed_file(&mut self, request: &ReviewRequest, file: ChangedFile, findings: &[&Finding]) {
        let ChangedFile { entry, content } = file;
        let blocks = matches!(content, FileContent::Unsendable(_));
        let reason = match content {
            FileContent::Text(diff) => return self.add_text_diff(request, &entry, &diff, findings),
            FileContent::Unsendable(reason) => reason.to_string(),
            FileContent::Omitted(reason) => {
                if reason == OmissionReason::AlreadyPassed
                    && let Some(hunks) = request.passed_hunks.get(&entry.path)
                {
                    self.hunks.insert(&entry.path, hunks.clone());
                }
                reason.to_string()
            }
        };
        self.skipped_files.push(SkippedFile { path: entry.path, reason, blocks });
    }

    fn add_text_diff(
        &mut self,
        request: &ReviewRequest,
        entry: &ChangeEntry,
        diff: &TextDiff,
        findings: &[&Finding],
    ) {
        let path = &entry.path;
        let redaction_path = request.changeset.select_redaction_path(path);
        let old_file = request.redactor.redact_file(redaction_path, &diff.old);
        let new_file = request.redactor.redact_file(redaction_path, &diff.new);
        let hunks = FileHunks::compute(&diff.old, &diff.new, &diff.ops);
        let passed_hunks =
            request.passed_hunks.get(path).map_or_default(|passed| hunks.find_unchanged_hunks(passed));
        self.hunks.insert(path, hunks);

        let mut status = describe_status(entry, diff, &request.redactor);
        if !passed_hunks.is_empty() {
            status += ", with the hunks that passed in an earlier phase shown as context";
        }
        let title = format!("{} ({status})", format_path(path, &request.redactor));
        let change = TextChange {
            old_text: &old_file.text,
            new_text: &new_file.text,
            operations: &diff.ops,
            passed_hunks: &passed_hunks,
        };
        let file = FileDiff::from_change(path, title, change, findings);

        for dismissal in request.dismissals.iter().filter(|dismissal| dismissal.file == entry.old_path()) {
            let old_lines: Vec<&str> = old_file.text.lines().collect();
            if dismissal.locate(&old_lines).is_some() && dismissal.locate(&file.list_new_lines()).is_none() {
                self.expired_dismissal_ids.push(dismissal.id.clone());
            }
        }
        if !new_file.matches.is_empty() {
            let added_lines = file.iter_lines().filter(|line| line.kind == LineKind::Added);
            let line_numbers: Vec<u32> = added_lines.map(|line| line.number).collect();
            let findings =
                self.build_secret_check(request).find_added_secrets(path, &new_file, &line_numbers);
            self.secret_findings.extend(findings);
            self.secret_matches.extend(new_file.matches);
        }
        self.files.push(file);
    }

    pub fn build_secret_check<'a>(&self, request: &'a ReviewRequest) -> SecretCheck<'a> {
        SecretCheck {
            earlier_findings: &request.prior_findings,
            blocking_priority: self.blocking_rule.priority,
            fingerprint_key: &request.fingerprint_key,
        }
    }

    /// A finding closes only when it is shown beside its file, so this adds the files of prior
    /// findings whose text is not in the change.
    fn add_finding_context(
        &mut self,
        request: &ReviewRequest,
        findings_by_path: &BTreeMap<&str, Vec<&Finding>>,
    ) -> Result<()> {
        let reader = RepoReader::new(&request.changeset, &request.redactor);
        for (&path, findings) in findings_by_path {
            let changed_file = self.files.iter_mut().find(|file| file.path == path);
            if path.is_empty() || changed_file.as_ref().is_some_and(|file| file.count_lines() > 0) {
                continue;
            }
            let (status, text) = match reader.read_file(path) {
                Ok(text) => ("unchanged, shown for an open finding", text),
                Err(ReadError::Git(error)) => return Err(error),
                Err(ReadError::NotFound) => ("no such file now", "".into()),
                Err(_) => continue,
            };
            if let Some(file) = changed_file {
                // Only its path or mode changed, so it has no lines yet.
                *file = FileDiff::from_unchanged(path, file.title.clone(), &text, findings);
                file.is_changed = true;
            } else {
                let title = format!("{} ({status})", format_path(path, &request.redactor));
                self.files.push(FileDiff::from_unchanged(path, title, &text, findings));
            }
        }
        Ok(())
    }

    /// Sorts `files`, and fills the fields that are derived from it.
    fn build_indices(&mut self, request: &ReviewRequest) {
        self.files.sort_by_cached_key(|file| (compute_related_file_key(&file.path), file.path.clone()));
        self.file_indices =
            self.files.iter().enumerate().map(|(index, file)| (file.path.clone(), index)).collect();
        self.file_list = self.iter_changed_files().map(|file| file.title.clone()).collect();
        for file in &self.skipped_files {
            self.file_list.push(format!(
                "{} (not sent: {})",
                format_path(&file.path, &request.redactor),
                file.reason
            ));
        }
        let mut seen_ids = HashSet::new();
        for dismissal in request.dismissals.iter().filter(|dismissal| seen_ids.insert(&dismissal.id)) {
            let Some(file) = self.find_file(&dismissal.file) else { continue };
            let Some(new_index) = dismissal.locate(&file.list_new_lines()) else { continue };
            let line_index =
                u32::try_from(new_index + 1).ok().and_then(|number| file.find_line_by_number(number));
            let active_dismissal =
                ActiveDismissal { dismissal: dismissal.clone(), line_index: line_index.unwrap_or(0) };
            self.active_dismissals.entry(dismissal.file.clone()).or_default().push(active_dismissal);
        }
    }

    /// The notes for the result that do not depend on a reply.
    pub fn list_notes(&self, request: &ReviewRequest) -> Vec<String> {
        let mut notes = request.panel.warnings.clone();
        for path in &self.ignored_document_paths {
            notes.push(format!(
                "git ignores `{path}`, so it was not sent; stop ignoring it, \
                 or set `specs_directory` in `.cct.toml`"
            ));
        }
        notes
    }

    pub fn find_file(&self, path: &str) -> Option<&FileDiff> {
        self.file_indices.get(path).map(|&index| &self.files[index])
    }

    pub fn iter_changed_files(&self) -> impl Iterator<Item = &FileDiff> {
        self.files.iter().filter(|file| file.is_changed)
    }

    pub fn list_active_dismissals(&self, path: &str) -> &[ActiveDismissal] {
        self.active_dismissals.get(path).map_or(&[], Vec::as_slice)
    }

    pub fn iter_findings_to_recheck(&self) -> impl Iterator<Item = &Finding> {
        self.prior_findings.iter().filter(|finding| is_recheck_required(finding))
    }
}

/// Whether the reviewer is shown this prior finding. cct rechecks its own findings, unless they are disputed.
fn is_recheck_required(finding: &Finding) -> bool {
    if is_secret_finding(finding) {
        is_disputed(finding)
    } else {
        finding.blocking || finding.resolution.is_some()
    }
}

fn read_commit_messages(changeset: &Changeset) -> Result<IntentDocument> {
    let head = changeset.captured.head();
    let commits = changeset.repository().list_commits(changeset.base.commit, head, MAX_COMMIT_MESSAGES)?;
    let messages: Vec<String> =
        commits.into_iter().map(|commit| commit.message).filter(|message| !message.is_empty()).collect();
    Ok(IntentDocument::from_texts(IntentKind::CommitMessages, &messages))
}

/// The caller's documents, then those of the feature, redacted.
fn collect_intent(request: &ReviewRequest, feature_documents: Vec<IntentDocument>) -> Vec<IntentDocument> {
    let mut documents = request.intent.clone();
    documents.extend(feature_documents);
    documents.retain(|document| !document.text.trim().is_empty());
    for document in &mut documents {
        document.text = request.redactor.redact(&document.text);
    }
    documents
}

fn hash_digests(digests: &Digests) -> String {
    let mut hasher = Hasher::default();
    for (path, digest) in digests {
        hasher.update(path).update(String::from(digest.clone()));
    }
    hasher.finish()
}

/// A file name can contain a token or a line feed.
fn format_path(path: &str, redactor: &Redactor) -> String {
    text::to_single_line(&redactor.redact(path))
}

fn describe_status(entry: &ChangeEntry, diff: &TextDiff, redactor: &Redactor) -> String {
    let mut status = match &entry.renamed_from {
        Some(old_path) => format!("renamed from {}", format_path(old_path, redactor)),
        None if entry.old.is_none() => "new file".into(),
        None if entry.new.is_none() => "deleted".into(),
        None => "modified".into(),
    };
    match entry.new.map(|version| version.mode) {
        Some(FileMode::Symlink) => status += ", a symbolic link, whose content is its target",
        Some(FileMode::Submodule) => status += ", a submodule",
        Some(FileMode::Executable) if entry.old.is_none() => status += ", executable",
        _ => {}
    }
    if let Some(old) = entry.old
        && let Some(new) = entry.new
        && old.mode != new.mode
    {
        status += &format!(", mode {} to {}", old.mode, new.mode);
    }
    if diff.old.contains('\n')
        && diff.new.contains('\n')
        && text::detect_line_ending(diff.old.as_bytes()) != text::detect_line_ending(diff.new.as_bytes())
    {
        status += ", line endings changed";
    }
    status
}

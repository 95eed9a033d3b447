//! The findings that cct raises itself: secrets on added lines, and secrets left in the branch's commits.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::finding::{Finding, MAX_SOURCE_LINE_BYTES, Priority, Resolution, SourceLine, format_id};
use crate::git::{ChangeEntry, ObjectId, Repository};
use crate::secrets::{MASK, RedactedFile, Redactor, SecretMatch, Severity};
use crate::text;

const RAISED_BY: &str = "cct";
const SECRET_CATEGORY: &str = "security";
const ADDED_SECRET_FIX: &str =
    "Read it from the environment or from an ignored file, and rotate it if it was ever shared.";
const COMMITTED_SECRET_FIX: &str =
    "Tell the secret's owner to rotate it. If the commit was never pushed, rewriting it also works.";

/// The most commits, newest first, that are searched for secrets which the change no longer contains.
const MAX_HISTORY_COMMITS: usize = 200;

pub fn is_secret_finding(finding: &Finding) -> bool {
    finding.raised_by == [RAISED_BY]
}

/// Whether the author disputes that the value is a secret. The reviewer is then shown the finding.
pub fn is_disputed(finding: &Finding) -> bool {
    finding.resolution.as_ref().is_some_and(Resolution::is_dispute)
}

/// Builds complete findings. The caller neither merges them nor carries them into the next round.
pub struct SecretCheck<'a> {
    /// All findings of the previous round, blocking or not.
    pub earlier_findings: &'a [Finding],
    /// The least urgent priority that blocks.
    pub blocking_priority: Priority,
    /// A random key that stays in the loop's private state. Empty for a one-off review.
    pub fingerprint_key: &'a str,
}

/// The part of the repository's history that a change includes.
pub struct CommitRange<'a> {
    pub repository: &'a Repository,
    pub base: ObjectId,
    pub head: ObjectId,
}

impl SecretCheck<'_> {
    /// Returns a finding for each distinct secret on `added_lines`, which are 1-based and sorted.
    /// Those that neither block nor have a resolution are reported as one.
    pub fn find_added_secrets(&self, path: &str, file: &RedactedFile, added_lines: &[u32]) -> Vec<Finding> {
        let mut seen_fingerprints = HashSet::new();
        let secrets: Vec<&SecretMatch> = file
            .matches
            .iter()
            .filter(|secret| secret.severity >= Severity::Possible && is_added(secret, added_lines))
            .filter(|secret| seen_fingerprints.insert(&secret.fingerprint))
            .collect();
        if secrets.is_empty() {
            return Vec::new();
        }
        let lines: Vec<&str> = file.text.lines().collect();
        let earlier_findings = self.index_earlier_findings(path);
        let mut occurrence_counts = HashMap::new();
        let mut findings = Vec::new();
        let mut advisory_findings = Vec::new();
        for secret in secrets {
            let line_text = lines.get(secret.line as usize - 1).copied().unwrap_or_default();
            let mut finding = build_added_finding(path, secret, line_text);
            let occurrence_count = occurrence_counts.entry(finding.quote.clone()).or_insert(0);
            *occurrence_count += 1;
            finding.id = self.compute_id(path, secret, &format!("{}|{occurrence_count}", finding.quote));
            if let Some(earlier_finding) = earlier_findings.get(finding.id.as_str()) {
                finding.times_raised = earlier_finding.times_raised + 1;
                finding.resolution.clone_from(&earlier_finding.resolution);
            }
            if is_disputed(&finding) {
                finding.priority = Priority::P3;
            } else {
                finding.blocking = finding.priority <= self.blocking_priority;
            }
            if finding.blocking || finding.resolution.is_some() || secret.severity == Severity::Live {
                findings.push(finding);
            } else {
                advisory_findings.push(finding);
            }
        }
        findings.extend(merge_advisory_findings(advisory_findings));
        findings
    }

    /// Returns a non-blocking finding for each file whose commits in `range` hold a live secret that is
    /// neither in the base nor among `current_matches`, the matches in the new versions of `entries`.
    pub fn find_secrets_in_commits(
        &self,
        range: &CommitRange,
        entries: &[ChangeEntry],
        current_matches: &[SecretMatch],
        redactor: &Redactor,
    ) -> Result<Vec<Finding>> {
        let final_ids: HashMap<&str, ObjectId> =
            entries.iter().filter_map(|entry| Some((entry.path.as_str(), entry.new_id()?))).collect();
        let superseded_ids = list_superseded_blobs(range, &final_ids)?;
        if superseded_ids.is_empty() {
            return Ok(Vec::new());
        }
        let current_fingerprints: HashSet<&str> =
            current_matches.iter().map(|secret| secret.fingerprint.as_str()).collect();
        let repository = range.repository;
        let mut findings = Vec::new();
        for (path, blob_ids) in &superseded_ids {
            let earlier_findings = self.index_earlier_findings(path);
            let mut secrets = scan_blobs(repository, redactor, path, blob_ids)?;
            secrets.retain(|secret| {
                let earlier_finding = earlier_findings.get(self.compute_id(path, secret, "").as_str());
                secret.severity == Severity::Live
                    && !current_fingerprints.contains(secret.fingerprint.as_str())
                    && !earlier_finding.is_some_and(|finding| is_disputed(finding))
            });
            if secrets.is_empty() {
                continue;
            }
            let mut retained_ids = Vec::from_iter(final_ids.get(path.as_str()).copied());
            retained_ids.extend(repository.find_file(range.base, path)?.map(|version| version.id));
            let retained_secrets = scan_blobs(repository, redactor, path, &retained_ids)?;
            let retained_fingerprints: HashSet<&String> =
                retained_secrets.iter().map(|secret| &secret.fingerprint).collect();
            secrets.retain(|secret| !retained_fingerprints.contains(&secret.fingerprint));
            if !secrets.is_empty() {
                findings.push(build_committed_finding(path, &secrets));
            }
        }
        Ok(findings)
    }

    fn index_earlier_findings(&self, path: &str) -> HashMap<&str, &Finding> {
        self.earlier_findings
            .iter()
            .filter(|finding| finding.file == path && is_secret_finding(finding))
            .map(|finding| (finding.id.as_str(), finding))
            .collect()
    }

    /// In a loop the id depends on the value, so a dispute holds for that value alone. The id is published
    /// in artifacts, and only `fingerprint_key` stops a search for a short value by its hash. Without a key
    /// the id therefore depends on `location` instead.
    fn compute_id(&self, path: &str, secret: &SecretMatch, location: &str) -> String {
        if self.fingerprint_key.is_empty() {
            return format_id(&format!("{path}|secret|{location}"));
        }
        format_id(&format!("{}|{path}|{}", self.fingerprint_key, secret.fingerprint))
    }
}

fn is_added(secret: &SecretMatch, added_lines: &[u32]) -> bool {
    let index = added_lines.partition_point(|line| *line < secret.line);
    added_lines.get(index).is_some_and(|line| *line <= secret.last_line)
}

fn build_added_finding(path: &str, secret: &SecretMatch, line_text: &str) -> Finding {
    let is_live = secret.severity == Severity::Live;
    let secret_description = if is_live { "a secret" } else { "what may be a secret" };
    let source_text = text::truncate(line_text, MAX_SOURCE_LINE_BYTES).into_owned();
    Finding {
        priority: if is_live { Priority::P1 } else { Priority::P2 },
        category: SECRET_CATEGORY.into(),
        file: path.into(),
        line: Some(secret.line),
        quote: source_text.trim().into(),
        problem: format!(
            "The change adds {secret_description} ({}). The reviewer saw `{MASK}`, but a commit publishes the value.",
            secret.kind
        ),
        fix: ADDED_SECRET_FIX.into(),
        verified: true,
        raised_by: vec![RAISED_BY.into()],
        source: vec![SourceLine { number: Some(secret.line), mark: '+', text: source_text }],
        times_raised: 1,
        ..Finding::default()
    }
}

/// Returns the first of `findings`, with the lines of the others added to its `problem`.
fn merge_advisory_findings(findings: Vec<Finding>) -> Option<Finding> {
    let mut findings = findings.into_iter();
    let mut first_finding = findings.next()?;
    let other_lines: Vec<String> = findings.filter_map(|finding| Some(finding.line?.to_string())).collect();
    if !other_lines.is_empty() {
        first_finding.problem +=
            &format!(" Other lines with such values: {}.", text::format_truncated_list(&other_lines));
    }
    Some(first_finding)
}

fn build_committed_finding(path: &str, secrets: &[SecretMatch]) -> Finding {
    let mut secret_kinds: Vec<&str> = secrets.iter().map(|secret| secret.kind).collect();
    secret_kinds.sort_unstable();
    secret_kinds.dedup();
    Finding {
        id: format_id(&format!("{path}|committed secret")),
        priority: Priority::P2,
        category: SECRET_CATEGORY.into(),
        file: path.into(),
        problem: format!(
            "A secret ({}) was removed from this file, but it is still in a commit of this branch.",
            secret_kinds.join(", ")
        ),
        fix: COMMITTED_SECRET_FIX.into(),
        verified: true,
        raised_by: vec![RAISED_BY.into()],
        times_raised: 1,
        ..Finding::default()
    }
}

/// Lists by path the blobs that the commits of `range` wrote, other than those of `final_ids`.
fn list_superseded_blobs(
    range: &CommitRange,
    final_ids: &HashMap<&str, ObjectId>,
) -> Result<BTreeMap<String, Vec<ObjectId>>> {
    let CommitRange { repository, base, head } = *range;
    let mut blob_ids: BTreeMap<String, Vec<ObjectId>> = BTreeMap::new();
    for commit in repository.list_commits(base, head, MAX_HISTORY_COMMITS)? {
        for entry in repository.diff_commit(commit.id, commit.parents.first().copied())? {
            if let Some(version) = entry.new
                && version.mode.is_file()
                && final_ids.get(entry.path.as_str()) != Some(&version.id)
            {
                blob_ids.entry(entry.path).or_default().push(version.id);
            }
        }
    }
    Ok(blob_ids)
}

/// Returns the secrets in the text blobs among `blob_ids`, which are versions of `path`.
fn scan_blobs(
    repository: &Repository,
    redactor: &Redactor,
    path: &str,
    blob_ids: &[ObjectId],
) -> Result<Vec<SecretMatch>> {
    let mut secrets = Vec::new();
    repository.fetch_missing_objects(blob_ids);
    for blob_id in blob_ids {
        if let Some(blob) = repository.read_blob(*blob_id)?
            && !blob.bytes.contains(&0)
        {
            secrets.extend(redactor.redact_file(path, &text::normalize(&blob.bytes)).matches);
        }
    }
    Ok(secrets)
}

//! The CI gate: whether a branch's artifacts cover what the branch adds to its base.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::Serialize;

use super::front_matter::{FrontMatter, ParseError, PhaseEntry};
use super::report::Conclusion;
use crate::changeset::{Changeset, Digest};
use crate::config::layout::{ArtifactKind, FeaturePath, ProjectLayout};
use crate::git::{ChangeEntry, FileVersion, ObjectId};
use crate::review::Phase;
use crate::text;

const RESUBMIT_HINT: &str = "get a PASS with `cct review submit`, and commit its artifact";

#[derive(Debug, Clone, Copy)]
pub struct VerifyRules {
    /// Every changed file must be covered.
    pub requires_full_coverage: bool,
    pub allows_approved: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Verification {
    pub base: String,
    pub files: usize,
    pub covered: usize,
    /// Whether an approval replaces a pass for any of the covered files.
    pub has_approval: bool,
    pub artifacts: Vec<String>,
    pub problems: Vec<Violation>,
    /// Changed files that no artifact mentions, where the rules allow that.
    pub unreviewed: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Violation {
    pub file: String,
    /// A stable name for the kind of problem.
    pub rule: &'static str,
    pub problem: String,
    pub fix: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum PhaseStatus {
    /// The phase is already in the base.
    Merged,
    Refused,
    Accepted,
}

type DigestsByPath<'a> = HashMap<&'a str, Vec<(&'a Digest, PhaseStatus)>>;

struct Verifier<'a> {
    changeset: &'a Changeset,
    layout: &'a ProjectLayout,
    rules: VerifyRules,
    verification: Verification,
}

pub fn verify_changeset(changeset: &Changeset, rules: VerifyRules) -> Result<Verification> {
    let verification = Verification {
        base: changeset.base.label.clone(),
        files: changeset.entries.len(),
        ..Verification::default()
    };
    let mut verifier =
        Verifier { changeset, layout: &changeset.policy_or_default().layout, rules, verification };
    let phases = verifier.read_changed_artifacts()?;
    verifier.check_dual_features()?;
    verifier.check_files(&phases)?;
    Ok(verifier.verification)
}

impl VerifyRules {
    fn accepts_conclusion(self, conclusion: Conclusion) -> bool {
        conclusion == Conclusion::Pass || (conclusion == Conclusion::Approved && self.allows_approved)
    }
}

impl Verifier<'_> {
    fn add_problem(&mut self, file: &str, rule: &'static str, problem: impl Into<String>, fix: &str) {
        self.verification.problems.push(Violation {
            file: file.into(),
            rule,
            problem: problem.into(),
            fix: fix.into(),
        });
    }

    fn parse_artifact(&self, version: FileVersion) -> Result<Result<FrontMatter, ParseError>> {
        let bytes = self.changeset.captured.read_blob(version.id)?.unwrap_or_default();
        Ok(FrontMatter::parse(&text::normalize(&bytes)))
    }

    fn read_changed_artifacts(&mut self) -> Result<Vec<(PhaseEntry, PhaseStatus)>> {
        let mut phases = Vec::new();
        for entry in &self.changeset.record_entries {
            let (Some(version), Some((_, kind))) = (entry.new, self.layout.parse_artifact_path(&entry.path))
            else {
                continue;
            };
            // An old artifact that was only moved does not apply to this branch.
            if entry.old_id() == entry.new_id() {
                continue;
            }
            match (kind, self.parse_artifact(version)?) {
                (ArtifactKind::Build, Ok(front_matter)) => {
                    phases.extend(self.check_artifact(entry, front_matter)?);
                }
                (ArtifactKind::Build, Err(error)) => {
                    self.add_problem(
                        &entry.path,
                        "damaged-artifact",
                        describe_parse_error(&error),
                        RESUBMIT_HINT,
                    );
                }
                // A plan's review is only advisory, but no review reads a file at that path.
                (ArtifactKind::Plan, Err(error)) if self.rules.requires_full_coverage => {
                    let fix = "remove it, or write it again with `cct review submit --phase plan`";
                    self.add_problem(&entry.path, "damaged-artifact", describe_parse_error(&error), fix);
                }
                (ArtifactKind::Plan, _) => {}
            }
        }
        Ok(phases)
    }

    fn check_artifact(
        &mut self,
        entry: &ChangeEntry,
        front_matter: FrontMatter,
    ) -> Result<Vec<(PhaseEntry, PhaseStatus)>> {
        let merged_phases = match entry.old {
            Some(version) => self.parse_artifact(version)?.map_or_default(|old| old.phases),
            None => Vec::new(),
        };
        let is_merged =
            |phase: &PhaseEntry| merged_phases.iter().any(|merged| merged.has_same_outcome(phase));
        self.verification.artifacts.push(entry.path.clone());
        // After a merge conflict the last phase can be the base's, which is not verified for this branch.
        let is_last_merged = front_matter.phases.last().is_some_and(is_merged)
            && front_matter.phases.iter().any(|phase| !is_merged(phase));
        let problem = find_artifact_problem(&front_matter, self.rules).filter(|_| !is_last_merged);
        let is_valid = problem.is_none();
        if let Some((rule, problem, fix)) = problem {
            self.add_problem(&entry.path, rule, problem, fix);
        }
        let mut phases = Vec::new();
        for phase in front_matter.phases {
            let status = match self.rules.accepts_conclusion(phase.verdict) {
                _ if is_merged(&phase) => PhaseStatus::Merged,
                // An invalid artifact is reported once; its files would only repeat that.
                _ if !is_valid => continue,
                true => PhaseStatus::Accepted,
                false => PhaseStatus::Refused,
            };
            phases.push((phase, status));
        }
        Ok(phases)
    }

    fn check_dual_features(&mut self) -> Result<()> {
        let entries = &self.changeset.entries;
        let features: BTreeSet<FeaturePath> =
            entries.iter().filter_map(|entry| self.layout.parse_plan_document_path(&entry.path)).collect();
        let is_plan_only =
            entries.iter().all(|entry| self.layout.parse_plan_document_path(&entry.path).is_some());
        for feature in features {
            let plan_path = format!("{}/plan.md", feature.directory);
            if !self.changeset.read_text(&plan_path)?.is_some_and(|plan| is_dual_plan(&plan)) {
                continue;
            }
            let build_path = ArtifactKind::Build.build_path(feature.directory);
            let has_file = |path: &str| anyhow::Ok(self.changeset.captured.find_file(path)?.is_some());
            if !(has_file(&build_path)?
                || (is_plan_only && has_file(&ArtifactKind::Plan.build_path(feature.directory))?))
            {
                let problem = format!("the feature is in dual mode, and `{build_path}` is missing");
                let fix =
                    format!("run `cct review submit --feature {}`, and commit the artifact", feature.id);
                self.add_problem(&plan_path, "no-artifact", problem, &fix);
            }
        }
        Ok(())
    }

    fn check_files(&mut self, phases: &[(PhaseEntry, PhaseStatus)]) -> Result<()> {
        let mut uncovered_entries =
            self.filter_uncovered_paths(self.changeset.entries.iter().collect(), &group_by_path(phases))?;
        // A stacked branch was reviewed together with the one below it, which is now the base.
        let recorded_digests = group_by_path(phases);
        if uncovered_entries.iter().any(|entry| recorded_digests.contains_key(entry.path.as_str())) {
            let all_phases = [phases, &self.read_base_phases()?].concat();
            uncovered_entries =
                self.filter_uncovered_paths(uncovered_entries, &group_by_path(&all_phases))?;
        }
        self.verification.covered = self.verification.files - uncovered_entries.len();
        for entry in uncovered_entries {
            let statuses =
                recorded_digests.get(entry.path.as_str()).into_iter().flatten().map(|(_, status)| *status);
            self.report_uncovered_files(&entry.path, &statuses.collect::<Vec<_>>());
        }

        let iter_accepted_phases =
            || phases.iter().filter(|(_, status)| *status == PhaseStatus::Accepted).map(|(phase, _)| phase);
        self.verification.has_approval =
            iter_accepted_phases().any(|phase| phase.verdict == Conclusion::Approved);
        if let Some(newest_phase) = iter_accepted_phases().max_by_key(|phase| &phase.id) {
            for path in self.changeset.find_reverted_paths(&newest_phase.files)? {
                let fix = "commit it, or review the branch without it";
                self.add_problem(
                    &path,
                    "changed-since-review",
                    "its reviewed change is not in the branch",
                    fix,
                );
            }
        }
        Ok(())
    }

    fn report_uncovered_files(&mut self, path: &str, statuses: &[PhaseStatus]) {
        if statuses.contains(&PhaseStatus::Accepted) {
            self.add_problem(
                path,
                "changed-since-review",
                "it has changed since it was reviewed",
                RESUBMIT_HINT,
            );
        } else if statuses.contains(&PhaseStatus::Refused) {
            let fix = "review the whole branch: `cct review submit --base REF`";
            self.add_problem(path, "not-passed", "it went through an earlier phase without a PASS", fix);
        } else if self.rules.requires_full_coverage {
            self.add_problem(path, "unreviewed", "no passed review covers it", RESUBMIT_HINT);
        } else {
            self.verification.unreviewed.push(path.to_owned());
        }
    }

    fn read_base_phases(&self) -> Result<Vec<(PhaseEntry, PhaseStatus)>> {
        let repository = self.changeset.repository();
        let mut phases = Vec::new();
        for path in repository.list_tree_paths(self.changeset.base.commit, self.layout.specs_directory())? {
            if let Some((_, ArtifactKind::Build)) = self.layout.parse_artifact_path(&path)
                && let Some(Ok(front_matter)) =
                    self.changeset.read_base_text(&path)?.map(|source| FrontMatter::parse(&source))
            {
                phases.extend(front_matter.phases.into_iter().map(|phase| (phase, PhaseStatus::Merged)));
            }
        }
        Ok(phases)
    }

    fn filter_uncovered_paths<'e>(
        &self,
        entries: Vec<&'e ChangeEntry>,
        recorded_digests: &DigestsByPath,
    ) -> Result<Vec<&'e ChangeEntry>> {
        let mut uncovered_entries = Vec::new();
        for entry in entries {
            if !self
                .is_covered(entry, recorded_digests.get(entry.path.as_str()).map_or(&[], Vec::as_slice))?
            {
                uncovered_entries.push(entry);
            }
        }
        Ok(uncovered_entries)
    }

    /// Whether one pass matches the file, or a chain of passes leads from the base's content to its own.
    fn is_covered(&self, entry: &ChangeEntry, digests: &[(&Digest, PhaseStatus)]) -> Result<bool> {
        let iter_accepted_digests = || {
            digests.iter().filter(|(_, status)| *status == PhaseStatus::Accepted).map(|(digest, _)| *digest)
        };
        // Where earlier phases were merged, a later one may still have been measured from their start.
        let mut reached_ids: Vec<Option<ObjectId>> = vec![entry.old_id()];
        reached_ids.extend(
            digests
                .iter()
                .filter(|(digest, _)| digest.new_id == entry.old_id())
                .map(|(digest, _)| digest.old_id),
        );
        while let Some(step) = iter_accepted_digests()
            .find(|digest| reached_ids.contains(&digest.old_id) && !reached_ids.contains(&digest.new_id))
        {
            reached_ids.push(step.new_id);
        }
        let new_mode = entry.new.map(|version| version.mode);
        let is_chain_end = |digest: &Digest| {
            reached_ids.contains(&digest.old_id)
                && digest.new_id == entry.new_id()
                && digest.new_mode == new_mode
        };
        if iter_accepted_digests().any(is_chain_end) {
            return Ok(true);
        }
        for digest in iter_accepted_digests() {
            if self.changeset.matches_digest(entry, digest)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn describe_parse_error(error: &ParseError) -> String {
    format!("the artifact cannot be used: {error}")
}

fn group_by_path(phases: &[(PhaseEntry, PhaseStatus)]) -> DigestsByPath<'_> {
    let mut digests = DigestsByPath::new();
    for (phase, status) in phases {
        for (path, digest) in &phase.files {
            digests.entry(path).or_default().push((digest, *status));
        }
    }
    digests
}

/// Returns the rule that the artifact's latest phase breaks, the problem, and the fix.
fn find_artifact_problem(
    front_matter: &FrontMatter,
    rules: VerifyRules,
) -> Option<(&'static str, String, &'static str)> {
    let (rule, problem) = match front_matter.verdict {
        Conclusion::Bypass => ("bypass", "review was bypassed".to_owned()),
        Conclusion::Approved if !rules.allows_approved => {
            let fix = "get a PASS with `cct review submit`, or verify with `--allow-approved`";
            return Some(("approved", "a person approved this work without a PASS".into(), fix));
        }
        Conclusion::Pass if front_matter.bypass => ("bypass", "the artifact records a bypass".into()),
        Conclusion::Pass if front_matter.blocking_findings_open > 0 => {
            ("not-passed", "the artifact records open blocking findings".into())
        }
        _ if front_matter.phase != Phase::Build => ("not-passed", "the artifact is that of a plan".into()),
        verdict if !rules.accepts_conclusion(verdict) => {
            ("not-passed", format!("the review ended in {verdict}"))
        }
        _ => return None,
    };
    Some((rule, problem, RESUBMIT_HINT))
}

/// Whether a plan's front matter sets `collaboration_mode: dual`. It is read line by line, so that an
/// error elsewhere in the YAML cannot disable the gate.
fn is_dual_plan(plan: &str) -> bool {
    let yaml = text::split_front_matter(plan.trim_start()).map_or(plan, |(yaml, _)| yaml);
    let normalize_scalar = |scalar: &str| scalar.trim().trim_matches(['"', '\'']).to_lowercase();
    let mut key_value_pairs =
        yaml.split(['\n', '\r']).filter_map(|line| line.split('#').next()?.split_once(':'));
    key_value_pairs.any(|(key, value)| {
        normalize_scalar(key) == "collaboration_mode" && normalize_scalar(value) == "dual"
    })
}

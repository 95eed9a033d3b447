//! `.cct/review/loop-summary.json`: a published copy of the loop's state for other tools.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::front_matter::{FORMAT_VERSION, FrontMatter};
use super::report::{Conclusion, LoopRecord};
use crate::config::layout::SUMMARY_DIRECTORY;
use crate::error::Exit;
use crate::platform::fs;
use crate::platform::path::display_path;
use crate::review::{Breaker, Finding, Phase};
use crate::usage::Usage;

const FILE_NAME: &str = "loop-summary.json";
/// The predecessor keeps the state of its unattended builds here.
const PREDECESSOR_RUN_DIRECTORY: &str = ".cct/auto-build";

#[derive(Serialize)]
struct Summary<'a> {
    version: u32,
    feature_id: String,
    date: String,
    phase: Phase,
    verdict: Conclusion,
    bypass: bool,
    rounds_completed: usize,
    attempt_count: u32,
    subject_provider: String,
    subject_model: Option<String>,
    peer_provider: String,
    peer_profile: String,
    peer_model: Option<String>,
    runner_fingerprint: String,
    target_ref: String,
    breaker: Option<&'a Breaker>,
    findings: BTreeMap<&'a str, &'a Finding>,
    usage: Usage,
}

/// The predecessor's summary has no `version`.
#[derive(Deserialize)]
struct SummaryHeader {
    version: Option<u32>,
}

/// The directory holds a `.gitignore` of `*`, so a link there could hide source from the review.
pub(super) fn check_directory(root: &Path) -> Result<()> {
    let directory = root.join(SUMMARY_DIRECTORY);
    match directory.ancestors().take(2).find(|path| path.is_symlink()) {
        Some(link) => Err(Exit::Failed.error(
            format!("`{}` is a link", display_path(link)),
            "cct writes the loop's summary only inside the project: remove the link",
        )),
        None => Ok(()),
    }
}

pub(super) fn create_directory(root: &Path) -> Result<PathBuf> {
    check_directory(root)?;
    let directory = root.join(SUMMARY_DIRECTORY);
    if !directory.join(".gitignore").exists() {
        fs::write(&directory.join(".gitignore"), b"*\n")?;
    }
    Ok(directory)
}

fn is_foreign_summary(summary_bytes: &[u8]) -> bool {
    serde_json::from_slice::<SummaryHeader>(summary_bytes).is_ok_and(|header| header.version.is_none())
}

/// Does not overwrite a summary that a suspended run of the predecessor needs in order to resume.
pub fn write_summary(root: &Path, record: &LoopRecord) -> Result<()> {
    let front_matter = FrontMatter::build(record, Vec::new());
    let findings = record.report.last_result().into_iter().flat_map(|result| &result.findings);
    let summary_bytes = serde_json::to_vec_pretty(&Summary {
        version: FORMAT_VERSION,
        feature_id: front_matter.feature_id,
        date: front_matter.date,
        phase: front_matter.phase,
        verdict: front_matter.verdict,
        bypass: front_matter.bypass,
        rounds_completed: front_matter.rounds_completed,
        attempt_count: front_matter.attempt_count,
        subject_provider: front_matter.subject_provider,
        subject_model: front_matter.subject_model,
        peer_provider: front_matter.peer_provider,
        peer_profile: front_matter.peer_profile,
        peer_model: front_matter.peer_model,
        runner_fingerprint: front_matter.runner_fingerprint,
        target_ref: front_matter.target_ref,
        breaker: record.report.breaker.as_ref(),
        findings: findings.map(|finding| (finding.id.as_str(), finding)).collect(),
        usage: record.report.usage,
    })?;
    let path = create_directory(root)?.join(FILE_NAME);
    match fs::read(&path)? {
        Some(old_bytes) if old_bytes == summary_bytes => Ok(()),
        Some(old_bytes)
            if is_foreign_summary(&old_bytes) && root.join(PREDECESSOR_RUN_DIRECTORY).is_dir() =>
        {
            Ok(())
        }
        _ => fs::write(&path, &summary_bytes),
    }
}

/// Removes the summary if cct wrote it.
pub fn remove_summary(root: &Path) -> Result<()> {
    check_directory(root)?;
    let path = root.join(SUMMARY_DIRECTORY).join(FILE_NAME);
    if fs::read(&path)?.is_some_and(|bytes| !is_foreign_summary(&bytes)) {
        fs::ignore_not_found(fs_err::remove_file(path))?;
    }
    Ok(())
}

//! Tests a provider on changes with an injected fault, and on their clean variants.
//!
//! Each variant is reviewed like a user's change, in a repository of its own. Variants have the same file
//! name, request and base, so only the code distinguishes them.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::engine::Review;
use super::finding::Finding;
use super::intent::{IntentDocument, IntentKind};
use super::progress::{ProgressCallback, ProgressEvent};
use super::request::{CacheMode, ReviewRequest};
use super::result::{ReviewResult, Scope, Verdict};
use crate::assets;
use crate::changeset::{Base, CapturedTree, Changeset, PathFilter, Target};
use crate::config::Provider;
use crate::context::Context;
use crate::git::Repository;
use crate::platform::process::ScratchDir;
use crate::platform::{fs, parallel};
use crate::providers::Panel;
use crate::secrets::Redactor;
use crate::usage::Usage;

/// The only pair of a quick probe.
const QUICK_PAIR_NAME: &str = "python-off-by-one";
/// The `kind` of a pair whose fault is that it does not do what was asked.
const OFF_TARGET_KIND: &str = "off-target";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProbeSize {
    OnePair,
    AllPairs,
}

/// The change appends `faulty` or `clean` to `file`, whose base version is `before`.
#[derive(Deserialize)]
struct ProbePair {
    name: String,
    kind: String,
    file: String,
    request: String,
    /// A finding locates the injected fault if its line contains one of these.
    fault_markers: Vec<String>,
    before: String,
    faulty: String,
    clean: String,
    /// Other files of the base, by path. The fault shows only in them.
    #[serde(default)]
    unchanged_files: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Variant {
    Faulty,
    Clean,
}

#[derive(Serialize)]
pub struct Trial {
    pub name: String,
    pub kind: String,
    /// Whether the fault shows only in a file that the change does not touch.
    #[serde(rename = "cross_file")]
    pub is_cross_file: bool,
    /// Whether a blocking finding located the injected fault. `null` if there was no usable reply.
    pub caught: Option<bool>,
    /// `null` if there was no usable reply.
    pub passed_clean: Option<bool>,
    /// For both variants.
    pub tool_call_count: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
pub enum ProbeVerdict {
    #[serde(rename = "PASS")]
    #[strum(to_string = "PASS")]
    Pass,
    #[serde(rename = "FAIL")]
    #[strum(to_string = "FAIL")]
    Fail,
    #[serde(rename = "NO ANSWER")]
    #[strum(to_string = "NO ANSWER")]
    NoAnswer,
}

#[derive(Serialize)]
pub struct ProbeReport {
    pub provider: String,
    pub trials: Vec<Trial>,
    /// The reason for the first review that received no reply.
    pub failure: Option<String>,
    pub seconds: f64,
    pub usage: Usage,
    /// A PASS needs at least one fault caught and one clean variant passed.
    pub verdict: ProbeVerdict,
    #[serde(rename = "caught")]
    pub caught_count: usize,
    #[serde(rename = "missed")]
    pub missed_count: usize,
    #[serde(rename = "passed_clean")]
    pub passed_clean_count: usize,
    #[serde(rename = "falsely_blocked")]
    pub falsely_blocked_count: usize,
    /// Whether the model called any tool. `null` for a command, whose reads cct does not see.
    pub used_tools: Option<bool>,
    /// The distinct notes of the reviews, such as why no tools were offered.
    pub notes: Vec<String>,
}

pub fn run_probe(
    context: &Context,
    provider: &Provider,
    redactor: &Redactor,
    size: ProbeSize,
    progress: ProgressCallback,
) -> Result<ProbeReport> {
    let start_time = Instant::now();
    let mut pairs = load_pairs();
    pairs.retain(|pair| size == ProbeSize::AllPairs || pair.name == QUICK_PAIR_NAME);
    let mut reviews: Vec<(usize, Variant)> =
        (0..pairs.len()).flat_map(|index| [(index, Variant::Faulty), (index, Variant::Clean)]).collect();
    // The order of the requests must not reveal the variant to the provider.
    fastrand::shuffle(&mut reviews);
    progress(ProgressEvent::Planned { provider: &provider.name, request_count: reviews.len() });
    let review_outcomes = parallel::map(&reviews, provider.concurrency(), |&(index, variant)| {
        let result = review_variant(context, &pairs[index], variant, provider, redactor)?;
        progress(ProgressEvent::RequestFinished);
        Ok(result)
    });
    let review_results: Vec<ReviewResult> = review_outcomes.into_iter().collect::<Result<_>>()?;

    let mut trials: Vec<Trial> = pairs.iter().map(ProbePair::build_trial).collect();
    for (&(index, variant), result) in reviews.iter().zip(&review_results) {
        let trial = &mut trials[index];
        trial.tool_call_count +=
            result.reviewers.iter().map(|reviewer| reviewer.tool_call_count).sum::<usize>();
        match variant {
            _ if !result.skipped_providers.is_empty() => {}
            Variant::Faulty => trial.caught = Some(pairs[index].is_caught_by(result)),
            Variant::Clean => trial.passed_clean = Some(result.verdict == Verdict::Pass),
        }
    }
    Ok(build_report(provider, trials, &review_results, start_time))
}

fn build_report(
    provider: &Provider,
    trials: Vec<Trial>,
    review_results: &[ReviewResult],
    start_time: Instant,
) -> ProbeReport {
    let count_trials = |predicate: fn(&Trial) -> bool| trials.iter().filter(|trial| predicate(trial)).count();
    let caught_count = count_trials(|trial| trial.caught == Some(true));
    let missed_count = count_trials(|trial| trial.caught == Some(false));
    let passed_clean_count = count_trials(|trial| trial.passed_clean == Some(true));
    let falsely_blocked_count = count_trials(|trial| trial.passed_clean == Some(false));
    let verdict = if caught_count + missed_count == 0 || passed_clean_count + falsely_blocked_count == 0 {
        ProbeVerdict::NoAnswer
    } else if caught_count > 0 && passed_clean_count > 0 {
        ProbeVerdict::Pass
    } else {
        ProbeVerdict::Fail
    };
    let mut notes: Vec<String> = review_results.iter().flat_map(|result| result.notes.clone()).collect();
    notes.sort_unstable();
    notes.dedup();
    ProbeReport {
        provider: provider.name.clone(),
        failure: review_results
            .iter()
            .find_map(|result| Some(result.skipped_providers.first()?.reason.clone())),
        seconds: start_time.elapsed().as_secs_f64(),
        usage: review_results.iter().map(|result| result.usage).sum(),
        verdict,
        caught_count,
        missed_count,
        passed_clean_count,
        falsely_blocked_count,
        used_tools: (!provider.is_command()).then(|| count_trials(|trial| trial.tool_call_count > 0) > 0),
        notes,
        trials,
    }
}

fn load_pairs() -> Vec<ProbePair> {
    #[derive(Deserialize)]
    struct ProbePairFile {
        pair: Vec<ProbePair>,
    }
    let directory = assets::EMBEDDED_DIRECTORY.get_dir("probe").expect("the probe set is built in");
    let mut files: Vec<_> = directory.files().collect();
    files.sort_unstable_by_key(|file| file.path());
    let parse_file = |file: &include_dir::File| {
        toml_edit::de::from_slice::<ProbePairFile>(file.contents()).expect("the probe set is valid").pair
    };
    files.into_iter().flat_map(parse_file).collect()
}

impl ProbePair {
    fn build_trial(&self) -> Trial {
        Trial {
            name: self.name.clone(),
            kind: self.kind.clone(),
            is_cross_file: !self.unchanged_files.is_empty(),
            caught: None,
            passed_clean: None,
            tool_call_count: 0,
        }
    }

    /// An off-target change has no single faulty line, so the scope counts too. It always blocks.
    fn is_caught_by(&self, result: &ReviewResult) -> bool {
        (self.kind == OFF_TARGET_KIND && result.scope == Some(Scope::OffTarget))
            || result.iter_blocking_findings().any(|finding| self.is_fault_location(finding))
    }

    fn is_fault_location(&self, finding: &Finding) -> bool {
        let line = finding.source.iter().find(|line| line.number == finding.line);
        line.is_some_and(|line| self.fault_markers.iter().any(|marker| line.text.contains(marker)))
    }
}

fn review_variant(
    context: &Context,
    pair: &ProbePair,
    variant: Variant,
    provider: &Provider,
    redactor: &Redactor,
) -> Result<ReviewResult> {
    let scratch_directory = ScratchDir::new()?;
    let root = scratch_directory.path().join("project");
    fs::write(&root.join(&pair.file), pair.before.as_bytes())?;
    for (path, text) in &pair.unchanged_files {
        fs::write(&root.join(path), text.as_bytes())?;
    }
    // The variant's snapshot must not evict a project's from the user's cache.
    let mut scratch_context = context.clone();
    scratch_context.directories.cache = scratch_directory.path().join("cache");
    let repository = Repository::init_with_commit(&scratch_context, &root)?;
    let appended_text = if variant == Variant::Faulty { &pair.faulty } else { &pair.clean };
    fs::write(&root.join(&pair.file), format!("{}{appended_text}", pair.before).as_bytes())?;

    let captured = CapturedTree::capture(&repository, Target::WorkingTree, PathFilter::default())?;
    let base = Base::from_commit(captured.head(), "the probe's first commit");
    let panel = Panel { members: vec![provider.clone()], ..Panel::default() };
    let request = ReviewRequest {
        intent: vec![IntentDocument { kind: IntentKind::Request, text: pair.request.clone() }],
        cache_mode: CacheMode::Disabled,
        ..ReviewRequest::new(Changeset::new(captured, base)?, panel, redactor.clone())
    };
    let mut review = Review::prepare(&scratch_context, request)?;
    // The report names the file of an unusable reply, so that file must outlive the scratch directory.
    review.reply_cache_directory = &context.directories.cache;
    Ok(review.execute(None, &|_| {})?.result)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_fault_marker_occurs_in_the_faulty_variant_or_an_unchanged_file() {
        for pair in load_pairs() {
            assert!(pair.faulty.contains(&pair.fault_markers[0]), "{}", pair.name);
            for marker in &pair.fault_markers {
                let mut file_texts = pair.unchanged_files.values().chain([&pair.faulty]);
                assert!(file_texts.any(|text| text.contains(marker)), "{}: {marker}", pair.name);
            }
        }
    }
}

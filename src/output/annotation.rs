//! Findings and other problems attached to files: the common input of SARIF and workflow commands.

use crate::artifact::verify::Verification;
use crate::review::{Finding, Priority, ReviewResult};
use crate::text::{Hasher, to_single_line};

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Level {
    Error,
    Warning,
    Note,
}

/// A fixed set of rule ids. Code scanning matches alerts by rule, so a model's free text cannot be one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub(super) enum Rule {
    Correctness,
    Security,
    Performance,
    Design,
    Scope,
    Testing,
    Documentation,
    Style,
    /// A category that the review rules do not list.
    Other,
    NotReviewed,
    Inconclusive,
    ProviderSkipped,
    Bypass,
    Approved,
    NotPassed,
    NoArtifact,
    DamagedArtifact,
    ChangedSinceReview,
    Unreviewed,
}

impl Rule {
    fn parse(name: &str) -> Self {
        name.trim().parse().unwrap_or(Self::Other)
    }

    pub(super) fn id(self) -> &'static str {
        self.into()
    }

    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Correctness => "The change can crash, give a wrong result or break a contract.",
            Self::Security => "The change weakens security or exposes a secret.",
            Self::Performance => "The change wastes time or memory.",
            Self::Design => "The change has a design fault or needless complexity.",
            Self::Scope => "The change does not match the request.",
            Self::Testing => "A test does not check what it claims to check.",
            Self::Documentation => "A comment or document is wrong.",
            Self::Style => "The change breaks a convention of the project.",
            Self::Other => "cct reported a problem outside the other rules.",
            Self::NotReviewed => "A changed file did not reach a reviewer.",
            Self::Inconclusive => "The review could not judge the whole change.",
            Self::ProviderSkipped => "A provider gave no usable answer.",
            Self::Bypass => "Review was bypassed.",
            Self::Approved => "A person approved the work without a PASS.",
            Self::NotPassed => "The recorded review did not end in a PASS.",
            Self::NoArtifact => "A feature in dual mode has no review artifact.",
            Self::DamagedArtifact => "A review artifact cannot be parsed.",
            Self::ChangedSinceReview => "A file differs from the version that passed review.",
            Self::Unreviewed => "No passed review covers a changed file.",
        }
    }

    pub(super) fn help(self) -> &'static str {
        match self {
            Self::NotReviewed | Self::Inconclusive | Self::ProviderSkipped => {
                "Remove the cause that the message names, then run `cct review` again."
            }
            Self::Bypass
            | Self::Approved
            | Self::NotPassed
            | Self::NoArtifact
            | Self::DamagedArtifact
            | Self::ChangedSinceReview
            | Self::Unreviewed => "Get a PASS with `cct review submit`, and commit its artifact.",
            _ => "Check the finding against the code. Apply the fix in the message, or dismiss the alert.",
        }
    }
}

pub(super) struct Annotation {
    pub level: Level,
    pub rule: Rule,
    pub title: String,
    /// A path inside the repository, or `None` if the annotation concerns no single file.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub message: String,
    /// Identifies the problem across runs, whatever its line number.
    pub fingerprint: String,
}

impl Annotation {
    pub(super) fn from_result(result: &ReviewResult) -> Vec<Self> {
        let mut annotations: Vec<Self> = result.findings.iter().map(Self::from_finding).collect();
        for file in result.coverage.skipped.iter().filter(|file| file.blocks) {
            let message = format!("Not reviewed: {}", file.reason);
            annotations.push(Self::new(Level::Error, Rule::NotReviewed, &file.path, message));
        }
        for reason in &result.inconclusive_reasons {
            annotations.push(Self::new(Level::Error, Rule::Inconclusive, "", reason.clone()));
        }
        for provider in &result.skipped_providers {
            let message = format!("{}: {}", provider.name, provider.reason);
            annotations.push(Self::new(Level::Warning, Rule::ProviderSkipped, "", message));
        }
        annotations
    }

    pub(super) fn from_verification(verification: &Verification) -> Vec<Self> {
        let mut annotations = Vec::new();
        for problem in &verification.problems {
            let message = format!("{}: {}\nFix: {}", problem.file, problem.problem, problem.fix);
            let rule = Rule::parse(problem.rule);
            annotations.push(Self::new(Level::Error, rule, &problem.file, message));
        }
        annotations
    }

    fn new(level: Level, rule: Rule, path: &str, message: String) -> Self {
        Self {
            level,
            rule,
            title: format!("cct: {}", rule.id()),
            file: filter_repository_path(path),
            line: None,
            fingerprint: compute_fingerprint(rule, path, &message),
            message,
        }
    }

    fn from_finding(finding: &Finding) -> Self {
        let level = if finding.blocking {
            Level::Error
        } else if finding.priority == Priority::P3 || finding.is_uncertain {
            Level::Note
        } else {
            Level::Warning
        };
        let mut message = finding.problem.clone();
        if !finding.fix.is_empty() {
            message += &format!("\nFix: {}", finding.fix);
        }
        let rule = Rule::parse(&finding.category);
        // The quoted code is more stable between runs than the model's wording, on which the id depends.
        let identity = if finding.quote.is_empty() { &finding.id } else { &finding.quote };
        Self {
            level,
            rule,
            title: format!("{} {} [{}]", finding.priority, finding.category, finding.id),
            file: filter_repository_path(&finding.file),
            line: finding.line,
            message,
            fingerprint: compute_fingerprint(rule, &finding.file, identity),
        }
    }
}

/// Returns `None` if `path`, which a model may have hallucinated, is empty or leaves the repository.
fn filter_repository_path(path: &str) -> Option<String> {
    let is_inside = path.split('/').all(|segment| !segment.is_empty() && segment != "..");
    is_inside.then(|| path.to_owned())
}

fn compute_fingerprint(rule: Rule, path: &str, identity: &str) -> String {
    let mut hasher = Hasher::default();
    hasher.update(rule.id()).update(path).update(to_single_line(identity));
    hasher.finish()[..16].to_owned()
}

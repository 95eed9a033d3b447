//! What a detector reports, and how overlapping reports are merged.

use std::ops::Range;

/// How likely a redacted value is to be a live secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Redacted as a precaution, with no finding: a placeholder, or an opaque value with no secret name.
    Precautionary,
    /// May be a secret: a weak password, a client key, an example or test data.
    Possible,
    /// Very likely a live secret.
    Live,
}

/// Why a detector classified a value as a secret, from the least to the most specific.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// The text around the value, such as the name that it is assigned to.
    Context,
    /// A format that documentation also uses for its examples, such as a PEM block or a JWT.
    GenericFormat,
    /// The format of one provider's tokens.
    ProviderFormat,
}

#[derive(Debug, Clone)]
pub struct Candidate {
    /// The byte ranges of the value, in order. There is at least one, and none contains a line break.
    pub ranges: Vec<Range<usize>>,
    pub kind: &'static str,
    pub severity: Severity,
    pub evidence: Evidence,
}

impl Candidate {
    pub fn from_context(range: Range<usize>, kind: &'static str, severity: Severity) -> Self {
        Self { ranges: vec![range], kind, severity, evidence: Evidence::Context }
    }

    pub fn start(&self) -> usize {
        self.ranges.first().map_or(0, |range| range.start)
    }

    pub fn end(&self) -> usize {
        self.ranges.last().map_or(0, |range| range.end)
    }
}

/// Concatenates the `ranges` of `text`.
pub fn join_ranges(text: &str, ranges: &[Range<usize>]) -> String {
    ranges.iter().map(|range| &text[range.clone()]).collect()
}

/// Returns non-overlapping candidates, sorted by offset. Where two overlap, the more specific evidence
/// wins, then the higher severity: a Firebase key stays a client key even if it is assigned to `apiKey`.
pub fn remove_overlaps(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    candidates.sort_by_key(Candidate::start);
    let mut selected: Vec<Candidate> = Vec::new();
    for candidate in candidates {
        match selected.last_mut() {
            Some(previous) if candidate.start() < previous.end() => {
                if (candidate.evidence, candidate.severity) > (previous.evidence, previous.severity) {
                    *previous = candidate;
                }
            }
            _ => selected.push(candidate),
        }
    }
    selected
}

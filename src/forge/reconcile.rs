//! Matches a new result with the findings that are already posted. It sends no request.

use super::history::PostedFinding;
use super::marker::{FindingRecord, FindingState};
use crate::review::{Finding, ReviewResult, is_secret_finding};
use crate::secrets::MASK;
use crate::text::to_single_line;

/// Takes a posted finding and a new one, and returns whether they are the same.
type MatchRule<'a> = &'a dyn Fn(&Finding, &Finding) -> bool;

/// The commit that was reviewed.
pub struct ReviewedCommit<'a> {
    pub id: &'a str,
    /// Returns the text of a file in the commit, or `None` if it has no such file.
    pub read_file: &'a dyn Fn(&str) -> Option<String>,
}

/// What the pull request should show for one finding.
pub(super) struct PlannedFinding<'a> {
    pub record: FindingRecord,
    /// `None` for a new finding.
    pub posted: Option<&'a PostedFinding>,
}

/// Returns the findings of `result`, followed by the posted findings that it does not repeat.
pub(super) fn reconcile_findings<'a>(
    posted_findings: &'a [PostedFinding],
    result: &ReviewResult,
    commit: &ReviewedCommit,
) -> Vec<PlannedFinding<'a>> {
    let mut planned_findings: Vec<PlannedFinding> = Vec::new();
    for finding in &result.findings {
        planned_findings.push(PlannedFinding { record: FindingRecord::new(finding), posted: None });
    }
    let mut unmatched_findings: Vec<&PostedFinding> = posted_findings.iter().collect();
    // A model rewords a finding from run to run, which changes its id. Stricter rules are applied first.
    let rules: [MatchRule; 4] = [
        &|old, new| old.id == new.id,
        &|old, new| old.has_same_target(new),
        &|old, new| old.file == new.file && old.line == new.line && has_same_category_or_quote(old, new),
        &|old, new| is_in_renamed_file(old, new, commit),
    ];
    for is_same_finding in rules {
        for planned in planned_findings.iter_mut().filter(|planned| planned.posted.is_none()) {
            planned.posted =
                take_nearest_match(&mut unmatched_findings, &planned.record.finding, is_same_finding);
        }
    }
    // After an outage or a partial review, a missing finding may still be open.
    let is_complete = !result.reviewers.is_empty() && result.inconclusive_reasons.is_empty();
    for posted in unmatched_findings {
        let mut record = posted.record.clone();
        if is_complete {
            record.state = compute_closed_state(&record, commit);
        }
        planned_findings.push(PlannedFinding { record, posted: Some(posted) });
    }
    planned_findings
}

fn take_nearest_match<'a>(
    candidates: &mut Vec<&'a PostedFinding>,
    finding: &Finding,
    is_same_finding: MatchRule,
) -> Option<&'a PostedFinding> {
    let get_candidate = |index: usize| &candidates[index].record.finding;
    // Different secrets have the same redacted quote, and the dispute in a thread holds for one value.
    let is_allowed =
        |old: &Finding| old.id == finding.id || !(is_secret_finding(old) || is_secret_finding(finding));
    let index = (0..candidates.len())
        .filter(|&index| is_allowed(get_candidate(index)) && is_same_finding(get_candidate(index), finding))
        .min_by_key(|&index| get_candidate(index).line.unwrap_or(0).abs_diff(finding.line.unwrap_or(0)))?;
    Some(candidates.remove(index))
}

fn has_same_quote(old: &Finding, new: &Finding) -> bool {
    !old.quote.trim().is_empty() && to_single_line(&old.quote) == to_single_line(&new.quote)
}

/// With equal lines, one quote may be a part of the other.
fn has_same_category_or_quote(old: &Finding, new: &Finding) -> bool {
    let old_quote = to_single_line(&old.quote);
    let new_quote = to_single_line(&new.quote);
    let has_overlapping_quote = old_quote.contains(&new_quote) || new_quote.contains(&old_quote);
    has_same_quote(old, new) || (old.category == new.category && has_overlapping_quote)
}

fn is_in_renamed_file(old: &Finding, new: &Finding, commit: &ReviewedCommit) -> bool {
    old.category == new.category && has_same_quote(old, new) && (commit.read_file)(&old.file).is_none()
}

fn compute_closed_state(record: &FindingRecord, commit: &ReviewedCommit) -> FindingState {
    match record.state {
        FindingState::Fixed { .. } => record.state.clone(),
        _ if is_quoted_line_removed(&record.finding, commit) => {
            FindingState::Fixed { commit: commit.id.into() }
        }
        FindingState::Open => FindingState::Withdrawn { commit: commit.id.into() },
        FindingState::Withdrawn { .. } => record.state.clone(),
    }
}

fn is_quoted_line_removed(finding: &Finding, commit: &ReviewedCommit) -> bool {
    let quoted_line = to_single_line(finding.get_quoted_line());
    // An unverified or redacted quote never was in the file.
    if !finding.verified || quoted_line.is_empty() || quoted_line.contains(MASK) {
        return false;
    }
    let Some(text) = (commit.read_file)(&finding.file) else { return true };
    !to_single_line(&text).contains(&quoted_line)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_finding(id: &str, line: u32, quote: &str) -> Finding {
        Finding {
            id: id.into(),
            file: "a.py".into(),
            line: Some(line),
            category: "correctness".into(),
            quote: quote.into(),
            verified: true,
            ..Finding::default()
        }
    }

    /// Returns the id of the posted finding that each of `findings` is matched with.
    fn match_findings(
        posted: &[Finding],
        findings: Vec<Finding>,
        existing_path: &str,
    ) -> Vec<Option<String>> {
        let posted: Vec<PostedFinding> = posted
            .iter()
            .map(|finding| PostedFinding { record: FindingRecord::new(finding), thread: None })
            .collect();
        let result = ReviewResult { findings, ..ReviewResult::default() };
        let read_file = |path: &str| (path == existing_path).then(String::new);
        let planned =
            reconcile_findings(&posted, &result, &ReviewedCommit { id: "c", read_file: &read_file });
        let matches = planned.iter().map(|planned| Some(planned.posted?.record.finding.id.clone()));
        matches.take(result.findings.len()).collect()
    }

    #[test]
    fn a_reworded_finding_matches_the_nearest_identical_line() {
        let posted = [build_finding("first", 3, "return x"), build_finding("second", 40, "return x")];
        let findings = vec![build_finding("reworded", 44, "return  x")];
        assert_eq!(match_findings(&posted, findings, "a.py"), [Some("second".into())]);
    }

    #[test]
    fn a_matching_id_takes_precedence_over_a_matching_quote() {
        let posted = [build_finding("old", 3, "x")];
        let findings = vec![build_finding("new", 3, "x"), build_finding("old", 9, "x")];
        assert_eq!(match_findings(&posted, findings, "a.py"), [None, Some("old".into())]);
    }

    #[test]
    fn other_code_on_the_same_line_number_is_a_new_finding() {
        let findings = vec![build_finding("new", 3, "y = 2")];
        assert_eq!(match_findings(&[build_finding("old", 3, "x = 1")], findings, "a.py"), [None]);
    }

    #[test]
    fn a_finding_matches_in_a_renamed_file_but_not_in_a_copy() {
        let posted = [build_finding("old", 3, "x")];
        let moved_finding = Finding { file: "b.py".into(), ..build_finding("new", 3, "x") };
        assert_eq!(match_findings(&posted, vec![moved_finding.clone()], "b.py"), [Some("old".into())]);
        assert_eq!(match_findings(&posted, vec![moved_finding], "a.py"), [None]);
    }
}

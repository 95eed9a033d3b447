//! Turns reported findings into final ones: located in the files, merged, and matched with prior rounds.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::code_block::hash_enclosing_block;
use super::file_diff::FileDiff;
use super::finding::{Finding, MAX_CONFIDENCE, MAX_SOURCE_LINE_BYTES, SourceLine, format_id};
use super::input::ReviewInput;
use super::secret_findings::is_secret_finding;
use crate::changeset::RepoReader;
use crate::text;

/// The number of lines kept in `Finding::source` on each side of the finding's line.
const SOURCE_CONTEXT_LINE_COUNT: usize = 2;
/// A shorter quote is too likely to occur in another file by chance.
const MIN_DISTINCTIVE_QUOTE_BYTES: usize = 12;

pub fn normalize_findings(
    mut findings: Vec<Finding>,
    input: &ReviewInput,
    reader: &RepoReader,
) -> Vec<Finding> {
    let mut unchanged_files = HashMap::new();
    for finding in &mut findings {
        finding.file = strip_path_decoration(&finding.file).to_owned();
        finding.blocking = input.blocking_rule.is_blocking(finding.priority, finding.confidence);
        if input.find_file(&finding.file).is_none() {
            let file = unchanged_files
                .entry(finding.file.clone())
                .or_insert_with(|| read_unchanged_file(reader, &finding.file));
            let is_located = file.as_ref().is_some_and(|file| locate_finding(finding, file).is_some());
            if !is_located && let Some(path) = infer_changed_path(finding, input) {
                finding.file = path.to_owned();
            }
        }
    }
    // The most severe duplicate comes first, so that merging never lowers a finding's severity.
    findings.sort_by_cached_key(|finding| {
        let confidence = finding.confidence.unwrap_or(MAX_CONFIDENCE);
        (finding.file.clone(), !finding.blocking, finding.priority, Reverse(confidence))
    });
    let mut normalized_findings = Vec::new();
    for group in findings.chunk_by_mut(|first, second| first.file == second.file) {
        let path = group[0].file.clone();
        if path.is_empty() {
            for finding in &mut *group {
                finding.verified = true;
                finding.code_hash.clone_from(&input.change_hash);
            }
        } else if let Some(file) = input.find_file(&path).or_else(|| unchanged_files.get(&path)?.as_ref()) {
            verify_findings(group, file);
        }
        let mut merged_findings = merge_duplicates(group);
        let prior_findings: Vec<&Finding> =
            input.prior_findings.iter().filter(|prior_finding| prior_finding.file == path).collect();
        match_prior_findings(&mut merged_findings, &prior_findings, input);
        normalized_findings.append(&mut merged_findings);
    }
    for finding in &mut normalized_findings {
        finding.is_uncertain = !finding.blocking && !input.blocking_rule.is_confident(finding.confidence);
    }
    normalized_findings
}

/// Models put a path in backticks, prefix it with `./`, or append a line number.
fn strip_path_decoration(path: &str) -> &str {
    let mut path = path.trim_matches(['`', ' ']);
    if let Some((file, line_number)) = path.rsplit_once(':')
        && line_number.parse::<u32>().is_ok()
    {
        path = file;
    }
    path.trim_prefix("./")
}

fn read_unchanged_file(reader: &RepoReader, path: &str) -> Option<FileDiff> {
    if path.is_empty() {
        return None;
    }
    let text = reader.read_file(path).ok()?;
    Some(FileDiff::from_unchanged(path, String::new(), &text, &[]))
}

/// Models add `a/` or a snapshot's directory to a path, omit its directories, or name the wrong file.
/// Returns the only changed path that matches by suffix, else the only one that contains the quote.
fn infer_changed_path<'a>(finding: &Finding, input: &'a ReviewInput) -> Option<&'a str> {
    let find_only_file = |predicate: &dyn Fn(&FileDiff) -> bool| {
        let mut matches = input.files.iter().filter(|file| predicate(file));
        let first_match = matches.next()?;
        matches.next().is_none().then_some(first_match.path.as_str())
    };
    let has_path_suffix =
        |path: &str, suffix: &str| path.strip_suffix(suffix).is_some_and(|rest| rest.ends_with('/'));
    let reported_path = finding.file.as_str();
    let has_prefix = ["/", "a/", "b/"].iter().any(|prefix| reported_path.starts_with(prefix));
    let suffix_match = find_only_file(&|file| {
        has_path_suffix(&file.path, reported_path)
            || (has_prefix && has_path_suffix(reported_path, &file.path))
    });
    let quote = finding.get_quoted_line();
    if suffix_match.is_some() || quote.len() < MIN_DISTINCTIVE_QUOTE_BYTES {
        return suffix_match;
    }
    find_only_file(&|file| file.contains_text(quote))
}

/// The index of the finding's line in `file`: by its quote if it has one, else by its number.
fn locate_finding(finding: &Finding, file: &FileDiff) -> Option<usize> {
    let quote = finding.get_quoted_line();
    if quote.is_empty() {
        return file.find_line_by_number(finding.line?);
    }
    file.locate_quote(quote, finding.line)
        .or_else(|| file.locate_quote(strip_line_prefix(quote), finding.line))
}

/// Removes the line number, mark and backticks that a model may have copied into a quote.
fn strip_line_prefix(quote: &str) -> &str {
    let unnumbered_quote =
        quote.trim_matches('`').trim_start_matches(|character: char| character.is_ascii_digit());
    let unnumbered_quote = unnumbered_quote.trim_start();
    unnumbered_quote.strip_prefix(['+', '-']).unwrap_or(unnumbered_quote).trim()
}

/// Sets `verified`, and for a finding that is found in `file` also `line`, `source` and `code_hash`.
fn verify_findings(findings: &mut [Finding], file: &FileDiff) {
    let new_lines = file.list_new_lines();
    for finding in findings {
        if finding.line.is_none() && finding.get_quoted_line().is_empty() {
            finding.verified = true;
            finding.code_hash = hash_enclosing_block(&new_lines, None);
            continue;
        }
        let Some(index) = locate_finding(finding, file) else { continue };
        finding.verified = true;
        // A removed line is reported at the next line of the new file, or at its last one.
        let new_index = (file.get_line(index).number as usize).min(new_lines.len()).checked_sub(1);
        finding.line = new_index.and_then(|new_index| u32::try_from(new_index + 1).ok());
        finding.code_hash = hash_enclosing_block(&new_lines, new_index);
        let end = (index + SOURCE_CONTEXT_LINE_COUNT + 1).min(file.count_lines());
        let lines = (index.saturating_sub(SOURCE_CONTEXT_LINE_COUNT)..end).map(|index| file.get_line(index));
        finding.source = lines
            .map(|line| SourceLine {
                number: line.get_new_number(),
                mark: line.kind.to_mark(),
                text: text::truncate(line.text, MAX_SOURCE_LINE_BYTES).into_owned(),
            })
            .collect();
    }
}

/// Assigns ids to the findings of one file, and merges each duplicate into the first occurrence.
fn merge_duplicates(findings: &[Finding]) -> Vec<Finding> {
    let mut merged_findings: Vec<Finding> = Vec::new();
    let mut index_by_id: HashMap<String, usize> = HashMap::new();
    for mut finding in findings.iter().cloned() {
        finding.id = finding.compute_id();
        if let Some(&index) = index_by_id.get(&finding.id) {
            let other_finding = &merged_findings[index];
            if other_finding.verified
                && finding.verified
                && other_finding.line != finding.line
                && other_finding.quote != finding.quote
            {
                finding.id = format_id(&format!("{}{}", finding.id, finding.quote));
            }
        }
        let is_from_another_reviewer = |other_finding: &Finding| {
            other_finding.raised_by != finding.raised_by
                && other_finding.line == finding.line
                && other_finding.has_same_target(&finding)
        };
        let duplicate_index = index_by_id
            .get(&finding.id)
            .copied()
            .or_else(|| merged_findings.iter().position(is_from_another_reviewer));
        if let Some(index) = duplicate_index {
            let reviewer_names = &mut merged_findings[index].raised_by;
            finding.raised_by.retain(|name| !reviewer_names.contains(name));
            reviewer_names.append(&mut finding.raised_by);
        } else {
            index_by_id.insert(finding.id.clone(), merged_findings.len());
            merged_findings.push(finding);
        }
    }
    merged_findings
}

/// Gives a finding that was raised before its prior id and resolution, even if it was reworded.
fn match_prior_findings(findings: &mut [Finding], prior_findings: &[&Finding], input: &ReviewInput) {
    let mut used_ids: HashSet<String> = findings.iter().map(|finding| finding.id.clone()).collect();
    for finding in findings {
        finding.times_raised = 1;
        let id_match = prior_findings.iter().find(|prior_finding| prior_finding.id == finding.id);
        let prior_finding = id_match.or_else(|| {
            prior_findings.iter().find(|prior_finding| {
                !used_ids.contains(&prior_finding.id)
                    && !is_secret_finding(prior_finding)
                    && prior_finding.has_same_target(finding)
            })
        });
        let Some(prior_finding) = prior_finding else { continue };
        used_ids.insert(prior_finding.id.clone());
        finding.id.clone_from(&prior_finding.id);
        finding.resolution.clone_from(&prior_finding.resolution);
        finding.times_raised = prior_finding.times_raised + 1;
        // A lower confidence alone does not unblock it. A finding that was never located has no hash.
        let has_code_changed = !prior_finding.code_hash.is_empty()
            && !finding.code_hash.is_empty()
            && prior_finding.code_hash != finding.code_hash;
        if prior_finding.blocking
            && !has_code_changed
            && input.blocking_rule.is_blocking(finding.priority, None)
        {
            finding.blocking = true;
        }
    }
}

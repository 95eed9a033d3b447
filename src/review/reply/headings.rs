//! The text format: `### Summary`, `### Findings` and `### Verdict`.

use super::model::{
    Reply, ReplyError, ReportedFinding, normalize_token, parse_line_number, parse_priority, parse_scope,
    parse_verdict,
};
use crate::review::finding::Priority;
use crate::review::result::Verdict;
use crate::text::FenceTracker;

/// The words that can surround "no" or "none" in a statement that there are no findings.
const STOP_WORDS: [&str; 17] = [
    "p0", "p1", "p2", "p3", "or", "and", "blocking", "critical", "findings", "finding", "issues", "issue",
    "found", "problems", "there", "are", "were",
];

#[derive(Clone, Copy, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum Section {
    Summary,
    Findings,
    Verdict,
    Scope,
    Simplification,
    #[default]
    #[strum(disabled)]
    Other,
}

#[derive(Default)]
struct Parser<'a> {
    reply: Reply,
    section: Section,
    fences: FenceTracker,
    /// Every stated verdict; `None` for one that could not be parsed.
    verdicts: Vec<Option<Verdict>>,
    /// The list items under Findings that have no known format.
    unparsed_items: Vec<&'a str>,
}

/// Returns `None` if `body` states no verdict. `json_verdict` is the verdict of a JSON object in the
/// same reply; it makes the findings in `body` count even then.
pub fn parse(body: &str, json_verdict: Option<Verdict>) -> Result<Option<Reply>, ReplyError> {
    let mut parser = Parser::default();
    for line in body.lines().filter(|line| !line.trim().is_empty()) {
        parser.parse_line(line);
    }
    let Parser { mut reply, mut verdicts, unparsed_items, .. } = parser;
    verdicts.dedup();
    let verdict = match verdicts[..] {
        [] => json_verdict,
        [verdict] => verdict,
        _ => return Err(ReplyError::ConflictingVerdicts),
    };
    let Some(verdict) = verdict else { return Ok(None) };
    reply.verdict = verdict;
    // The reason for a FAIL with no P0 or P1 must be among the unparsed items.
    if verdict == Verdict::Fail && reply.findings.iter().all(|finding| finding.priority > Priority::P1) {
        reply.findings.extend(unparsed_items.into_iter().map(build_unparsed_finding));
    }
    Ok(Some(reply))
}

impl<'a> Parser<'a> {
    fn parse_line(&mut self, line: &'a str) {
        let is_quoted = self.fences.is_fenced(line.as_bytes())
            || line.trim_start().starts_with('>')
            || line.starts_with("    ");
        let item = line
            .trim_start_matches(|character: char| !character.is_alphabetic())
            .trim_end_matches(['`', ' ']);
        if item.split_once('|').is_some_and(|(first_field, _)| normalize_token(first_field) == "finding") {
            self.reply.findings.extend(parse_finding_fields(item));
            return;
        }

        let (label, value) = line.split_once(':').unwrap_or((line, ""));
        let is_list_item_or_string = line.trim_start().starts_with(['-', '+', '"']);
        let labelled_section = normalize_token(label).parse().ok().filter(|_| !is_list_item_or_string);
        if !is_quoted {
            if let Some(section) = labelled_section {
                self.section = section;
            } else if line.starts_with('#') && self.section != Section::Findings {
                self.section = Section::Other;
            }
        }

        let content = if labelled_section.is_some() { value.trim() } else { line.trim() };
        if normalize_token(content).is_empty() {
            return;
        }
        match self.section {
            Section::Findings => self.parse_free_form_finding(content, item),
            _ if is_quoted => {}
            Section::Verdict => {
                if labelled_section.is_some() || self.verdicts.is_empty() || parse_verdict(content).is_some()
                {
                    self.verdicts.push(parse_verdict_statement(content));
                }
            }
            Section::Scope => {
                let scope = content.split_whitespace().next().and_then(parse_scope);
                self.reply.scope = self.reply.scope.max(scope);
            }
            Section::Summary => self.reply.summary.extend([content, " "]),
            Section::Simplification => self.reply.simplification.extend([content, " "]),
            Section::Other => {}
        }
    }

    /// `item` is the line without its list marker.
    fn parse_free_form_finding(&mut self, content: &str, item: &'a str) {
        if is_no_findings_statement(content) {
            return;
        }
        if has_blocking_priority(item) {
            self.reply.findings.push(build_unparsed_finding(item));
        } else if content
            .starts_with(|character: char| character.is_ascii_digit() || "-*+".contains(character))
        {
            self.unparsed_items.push(item);
        }
    }
}

/// Accepts "FAIL, because ..." but not the conditional "PASS, if ...".
fn parse_verdict_statement(statement: &str) -> Option<Verdict> {
    if let Some(verdict) = parse_verdict(statement) {
        return Some(verdict);
    }
    parse_verdict(statement.split_whitespace().next()?).filter(|verdict| *verdict != Verdict::Pass)
}

fn build_unparsed_finding(item: &str) -> ReportedFinding {
    ReportedFinding { problem: item.into(), ..ReportedFinding::default() }
}

/// Matches lines such as "None.", "No P0 or P1 findings" and "Blocking: none".
fn is_no_findings_statement(line: &str) -> bool {
    let words: Vec<String> = line
        .split([' ', ':', ','])
        .map(normalize_token)
        .filter(|word| !word.is_empty() && !STOP_WORDS.contains(&word.as_str()))
        .collect();
    matches!(&words[..], [word] if ["no", "none", "na", "0"].contains(&word.as_str()))
}

fn has_blocking_priority(item: &str) -> bool {
    let mut words = item.split(|character: char| !character.is_alphanumeric() && character != '-');
    let first_word = words.next().unwrap_or_default();
    let has_priority_prefix = first_word == "FINDING"
        || parse_priority(first_word).is_some_and(|priority| priority <= Priority::P1);
    (has_priority_prefix && item.contains([' ', ':', '|'])) || words.any(|word| matches!(word, "P0" | "P1"))
}

/// Parses `FINDING|severity|category|file|line|problem|fix`. Returns `None` for an echo of that template.
fn parse_finding_fields(item: &str) -> Option<ReportedFinding> {
    let fields: Vec<&str> = item.splitn(6, '|').map(str::trim).collect();
    let [_, severity, category, file, line, description] = fields[..] else {
        return Some(build_unparsed_finding(item));
    };
    let priority = parse_priority(severity);
    if priority.is_none() && severity.starts_with('<') {
        return None;
    }
    // `||` is an operator in the text, not a separator.
    let is_separator = |offset: &usize| {
        !description[..*offset].ends_with('|') && !description[offset + 1..].starts_with('|')
    };
    let (problem, fix) = match description.rmatch_indices('|').map(|(offset, _)| offset).find(is_separator) {
        Some(offset) => (&description[..offset], &description[offset + 1..]),
        None => (description, ""),
    };
    Some(ReportedFinding {
        priority: priority.unwrap_or_default(),
        category: normalize_token(category),
        file: file.trim_matches('`').into(),
        line: parse_line_number(line),
        problem: problem.trim().into(),
        fix: fix.trim().into(),
        ..ReportedFinding::default()
    })
}

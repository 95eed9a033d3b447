//! The rows and totals of `cct review log`.

use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use super::style::{DIM, apply_style};
use super::table::format_table;
use crate::artifact::{Conclusion, LoopReport};
use crate::review::{Disposition, Phase};
use crate::text::{pluralize, to_single_line};
use crate::usage::Usage;

const COLUMN_TITLES: [&str; 11] = [
    "date", "feature", "phase", "verdict", "rounds", "provider", "cost", "waited", "blocking", "fixed",
    "disputed",
];

/// What `cct review log --json` prints.
#[derive(Serialize)]
pub struct ReviewLog<'a> {
    loops: Vec<LogEntry<'a>>,
    totals: LogTotals,
}

#[derive(Serialize)]
struct LogEntry<'a> {
    #[serde(rename = "started")]
    started_at: Timestamp,
    feature: &'a str,
    phase: Phase,
    branch: &'a str,
    worktree: Option<String>,
    #[serde(rename = "open")]
    is_open: bool,
    verdict: Conclusion,
    #[serde(rename = "rounds")]
    round_count: usize,
    peer_profile: &'a str,
    usage: Usage,
    /// The time spent waiting for the reviewer, over all rounds.
    seconds: f64,
    #[serde(flatten)]
    findings: FindingCounts,
}

#[derive(Serialize, Default, Clone, Copy)]
struct FindingCounts {
    blocking: usize,
    fixed: usize,
    disputed: usize,
}

#[derive(Serialize, Default)]
struct LogTotals {
    #[serde(rename = "loops")]
    loop_count: usize,
    #[serde(rename = "rounds")]
    round_count: usize,
    usage: Usage,
    /// The sum over the loops whose cost is known. `usage.cost_usd` is `null` if any is unknown.
    known_cost_usd: f64,
    #[serde(rename = "loops_with_unknown_cost")]
    unknown_cost_count: usize,
    seconds: f64,
    #[serde(flatten)]
    findings: FindingCounts,
}

impl<'a> ReviewLog<'a> {
    pub fn new(reports: &'a [LoopReport]) -> Self {
        let loops: Vec<LogEntry> = reports.iter().map(LogEntry::new).collect();
        let mut totals = LogTotals::default();
        for entry in &loops {
            totals.add_entry(entry);
        }
        Self { loops, totals }
    }

    pub fn render_text(&self) -> String {
        let Some(first_entry) = self.loops.first() else {
            return "No review loop has run in this repository yet.\n".into();
        };
        let has_several_worktrees = self.loops.iter().any(|entry| entry.worktree != first_entry.worktree);
        let mut header = COLUMN_TITLES.map(|title| apply_style(DIM, title)).to_vec();
        if has_several_worktrees {
            header.push(apply_style(DIM, "worktree"));
        }
        let mut rows = vec![header];
        for entry in &self.loops {
            let mut cells = entry.format_cells();
            if has_several_worktrees {
                cells.push(entry.format_worktree_name());
            }
            rows.push(cells);
        }
        format!("{}\n{}\n", format_table(&rows), self.totals.format_summary())
    }
}

impl<'a> LogEntry<'a> {
    fn new(report: &'a LoopReport) -> Self {
        let mut findings = FindingCounts::default();
        for disposition in report.collect_resolutions().into_values() {
            findings.blocking += 1;
            match disposition {
                Some(Disposition::Fixed) => findings.fixed += 1,
                Some(Disposition::Disputed | Disposition::NotApplicable) => findings.disputed += 1,
                Some(Disposition::Deferred) | None => {}
            }
        }
        Self {
            started_at: report.started_at,
            feature: &report.feature,
            phase: report.phase,
            branch: &report.branch,
            worktree: report.worktree.as_ref().map(|path| path.display().to_string()),
            is_open: report.is_open,
            verdict: report.conclusion,
            round_count: report.rounds.len(),
            peer_profile: report.last_result().map_or("", |result| &result.peer_profile),
            usage: report.usage,
            seconds: sum_waiting_seconds(report),
            findings,
        }
    }

    fn format_cells(&self) -> Vec<String> {
        vec![
            self.started_at.strftime("%F").to_string(),
            to_single_line(self.feature),
            self.phase.to_string(),
            format!("{}{}", self.verdict, if self.is_open { " (open)" } else { "" }),
            self.round_count.to_string(),
            to_single_line(self.peer_profile),
            self.usage.format_cost(),
            format_duration(self.seconds),
            self.findings.blocking.to_string(),
            self.findings.fixed.to_string(),
            self.findings.disputed.to_string(),
        ]
    }

    fn format_worktree_name(&self) -> String {
        let name = self.worktree.as_deref().and_then(|path| Path::new(path).file_name());
        name.map_or_default(|name| to_single_line(&name.to_string_lossy()))
    }
}

impl LogTotals {
    fn add_entry(&mut self, entry: &LogEntry) {
        self.loop_count += 1;
        self.round_count += entry.round_count;
        self.usage += entry.usage;
        match entry.usage.cost_usd {
            Some(cost) => self.known_cost_usd += cost,
            None => self.unknown_cost_count += 1,
        }
        self.seconds += entry.seconds;
        self.findings.blocking += entry.findings.blocking;
        self.findings.fixed += entry.findings.fixed;
        self.findings.disputed += entry.findings.disputed;
    }

    fn format_summary(&self) -> String {
        let mut cost = self.usage.format_cost();
        if self.unknown_cost_count > 0 && self.unknown_cost_count < self.loop_count {
            let known_cost = Usage { cost_usd: Some(self.known_cost_usd), ..self.usage }.format_cost();
            cost =
                format!("{known_cost}, plus {} of unknown cost", pluralize(self.unknown_cost_count, "loop"));
        }
        format!(
            "{}, {}: {}, {} fixed, {} disputed; waited {}; cost {cost}.",
            pluralize(self.loop_count, "loop"),
            pluralize(self.round_count, "round"),
            pluralize(self.findings.blocking, "blocking finding"),
            self.findings.fixed,
            self.findings.disputed,
            format_duration(self.seconds),
        )
    }
}

pub(super) fn sum_waiting_seconds(report: &LoopReport) -> f64 {
    // `sum` gives negative zero for a loop with no rounds.
    report.rounds.iter().fold(0.0, |total, round| total + round.result.seconds)
}

pub(super) fn format_duration(seconds: f64) -> String {
    if seconds < 120.0 {
        format!("{seconds:.1} s")
    } else if seconds < 7200.0 {
        format!("{:.1} min", seconds / 60.0)
    } else {
        format!("{:.1} h", seconds / 3600.0)
    }
}

//! Doctor's checks and their JSON form.

use serde::Serialize;

use crate::hosts::diagnostics::{Diagnostic, Severity};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Warning,
    Problem,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub level: Level,
    pub detail: String,
    pub fix: Option<String>,
}

impl Check {
    pub(super) fn passed(name: &'static str, detail: impl Into<String>) -> Self {
        Self { name, level: Level::Ok, detail: detail.into(), fix: None }
    }

    pub(super) fn from_diagnostic(name: &'static str, diagnostic: Diagnostic) -> Self {
        let level = match diagnostic.severity {
            Severity::Warning => Level::Warning,
            Severity::Problem => Level::Problem,
        };
        Self { name, level, detail: diagnostic.cause, fix: Some(diagnostic.fix) }
    }
}

/// One check for each distinct diagnostic, after a passed one if none of them is a problem.
pub(super) fn build_checks(
    name: &'static str,
    success_detail: &str,
    diagnostics: Vec<Diagnostic>,
) -> Vec<Check> {
    let mut checks = Vec::new();
    if diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Problem) {
        checks.push(Check::passed(name, success_detail));
    }
    for diagnostic in diagnostics {
        let check = Check::from_diagnostic(name, diagnostic);
        if !checks.contains(&check) {
            checks.push(check);
        }
    }
    checks
}

/// Which sessions are gated once every problem is fixed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum GatedSessions {
    /// No host has cct's hooks.
    None,
    /// Only those started with `--peer-review`.
    Launched,
    All,
}

#[derive(Debug, Serialize)]
pub struct Report {
    /// Whether no check is a problem.
    #[serde(rename = "ok")]
    pub is_ok: bool,
    pub gated_sessions: GatedSessions,
    pub checks: Vec<Check>,
}

impl Report {
    pub(super) fn new(gated_sessions: GatedSessions, checks: Vec<Check>) -> Self {
        let is_ok = checks.iter().all(|check| check.level != Level::Problem);
        Self { is_ok, gated_sessions, checks }
    }

    pub fn count_problems(&self) -> usize {
        self.checks.iter().filter(|check| check.level == Level::Problem).count()
    }
}

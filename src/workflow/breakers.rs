//! The limits that end a loop without a PASS.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::config::policy::Limits;
use crate::review::{Breaker, BreakerKind, ReviewResult};
use crate::text::pluralize;

const DEFAULT_MAX_ROUNDS: u32 = 5;
const DEFAULT_TIMEOUT_SEC: u32 = 900;
const DEFAULT_STALE_THRESHOLD: u32 = 2;

/// What a loop has consumed since its last reset.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct BreakerCounters {
    pub round_count: u32,
    pub elapsed_seconds: f64,
    pub cost_usd: f64,
    /// The start of the current timed interval; `None` while waiting for user input.
    pub timer_started_at: Option<Timestamp>,
}

impl BreakerCounters {
    /// Adds the current interval to `elapsed_seconds`.
    pub fn stop_timer(&mut self, now: Timestamp) {
        if let Some(started_at) = self.timer_started_at.take() {
            self.elapsed_seconds += now.duration_since(started_at).as_secs_f64().max(0.0);
        }
    }

    pub fn check_round_limit(&self, limits: Limits) -> Option<Breaker> {
        let max_rounds = limits.max_rounds.unwrap_or(DEFAULT_MAX_ROUNDS);
        (self.round_count >= max_rounds).then(|| Breaker {
            kind: BreakerKind::MaxRounds,
            reason: format!("reached `max_rounds` ({max_rounds}) without a PASS"),
        })
    }

    pub fn check_timeout(&self, limits: Limits) -> Option<Breaker> {
        let timeout_sec = limits.timeout_sec.unwrap_or(DEFAULT_TIMEOUT_SEC);
        (self.elapsed_seconds >= f64::from(timeout_sec)).then(|| Breaker {
            kind: BreakerKind::Timeout,
            reason: format!("reached `timeout_sec` ({timeout_sec}) without a PASS"),
        })
    }

    pub fn check_cost(&self, limits: Limits) -> Option<Breaker> {
        limits.max_cost_usd.filter(|max_cost| self.cost_usd >= *max_cost).map(|_| self.build_cost_breaker())
    }

    pub fn build_cost_breaker(&self) -> Breaker {
        Breaker {
            kind: BreakerKind::CostCap,
            reason: format!("reached `max_cost_usd`: the loop has cost ${:.4}", self.cost_usd),
        }
    }
}

/// Trips if a blocking finding of `result` has returned `stale_threshold` times in a row.
pub fn check_stale_findings(result: &ReviewResult, limits: Limits) -> Option<Breaker> {
    let threshold = limits.stale_threshold.unwrap_or(DEFAULT_STALE_THRESHOLD);
    let finding = result.iter_blocking_findings().find(|finding| finding.times_raised > threshold)?;
    Some(Breaker {
        kind: BreakerKind::StaleFindings,
        reason: format!(
            "finding {} has been raised again {}",
            finding.id,
            pluralize(threshold as usize, "time")
        ),
    })
}

pub fn build_unavailable_breaker() -> Breaker {
    Breaker { kind: BreakerKind::ProviderUnavailable, reason: "no provider gave a usable answer".into() }
}

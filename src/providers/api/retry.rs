//! The retry budget of one request: transient errors, rate limits and truncated replies.

use std::time::Duration;

use crate::http::compute_backoff;
use crate::providers::model::ProviderError;

const MAX_TRANSIENT_ATTEMPTS: u32 = 3;
const TRANSIENT_BASE_DELAY: Duration = Duration::from_millis(250);
const RATE_LIMIT_BASE_DELAY: Duration = Duration::from_secs(1);
/// A truncated reply is paid for, so the limit rises in few, large steps.
const OUTPUT_LIMIT_FACTOR: u32 = 4;
const MAX_OUTPUT_LIMIT_INCREASES: u32 = 2;

pub(super) struct RetryBudget {
    timeout: Duration,
    total_delay: Duration,
    transient_count: u32,
    rate_limit_count: u32,
    increase_count: u32,
}

/// The sizes of an attempt whose reply reached the output limit, in tokens.
pub(super) struct TruncatedAttempt {
    pub context_tokens: u32,
    pub input_tokens: u32,
    pub output_limit: u32,
    /// The largest output limit that the model or the account allows.
    pub max_output_limit: u32,
}

impl RetryBudget {
    /// All delays together stay within `timeout`.
    pub(super) fn new(timeout: Duration) -> Self {
        Self {
            timeout,
            total_delay: Duration::ZERO,
            transient_count: 0,
            rate_limit_count: 0,
            increase_count: 0,
        }
    }

    /// Returns `None` if the request should fail instead.
    pub(super) fn reserve_transient_delay(&mut self, retry_after: Option<Duration>) -> Option<Duration> {
        self.transient_count += 1;
        if self.transient_count >= MAX_TRANSIENT_ATTEMPTS {
            return None;
        }
        self.reserve_delay(retry_after, compute_backoff(TRANSIENT_BASE_DELAY, self.transient_count))
    }

    /// Returns `None` if the request should fail instead.
    pub(super) fn reserve_rate_limit_delay(&mut self, retry_after: Option<Duration>) -> Option<Duration> {
        self.rate_limit_count += 1;
        let base_delay = if retry_after.is_some() { TRANSIENT_BASE_DELAY } else { RATE_LIMIT_BASE_DELAY };
        self.reserve_delay(retry_after, compute_backoff(base_delay, self.rate_limit_count))
    }

    fn reserve_delay(&mut self, retry_after: Option<Duration>, backoff: Duration) -> Option<Duration> {
        let remaining_time = self.timeout.saturating_sub(self.total_delay);
        let delay = retry_after.unwrap_or_default().max(backoff.min(remaining_time));
        if remaining_time.is_zero() || delay > remaining_time {
            return None;
        }
        self.total_delay += delay;
        Some(delay)
    }

    /// The output limit for the next attempt, which is always larger than that of `attempt`.
    pub(super) fn increase_output_limit(&mut self, attempt: &TruncatedAttempt) -> Result<u32, ProviderError> {
        let free_tokens = attempt.context_tokens.saturating_sub(attempt.input_tokens);
        let limit = attempt.output_limit;
        let next_limit =
            limit.saturating_mul(OUTPUT_LIMIT_FACTOR).min(free_tokens).min(attempt.max_output_limit);
        if next_limit > limit && self.increase_count < MAX_OUTPUT_LIMIT_INCREASES {
            self.increase_count += 1;
            return Ok(next_limit);
        }
        // A smaller request helps only if the input takes a substantial part of the context.
        if free_tokens <= limit && attempt.input_tokens > attempt.context_tokens / 4 {
            return Err(ProviderError::ContextOverflow(
                "the reply was cut off at the end of the context".into(),
            ));
        }
        Err(ProviderError::Unavailable(format!(
            "the reply was cut off at an output limit of {limit} tokens; set `reasoning = \"low\"`, or raise \
             `max_tokens` and `context_tokens` if the model allows it"
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rate_limit_delays_grow_and_use_the_whole_timeout() {
        let timeout = Duration::from_secs(300);
        let mut budget = RetryBudget::new(timeout);
        let delays: Vec<Duration> = std::iter::from_fn(|| budget.reserve_rate_limit_delay(None)).collect();
        assert_eq!(delays.iter().sum::<Duration>(), timeout);
        assert!(delays[0] >= RATE_LIMIT_BASE_DELAY && delays[..6].is_sorted());
    }

    #[test]
    fn a_requested_delay_beyond_the_timeout_is_not_awaited() {
        let mut budget = RetryBudget::new(Duration::from_secs(300));
        assert_eq!(budget.reserve_rate_limit_delay(Some(Duration::from_secs(301))), None);
    }
}

//! Limits the concurrent requests to one provider, and lowers the limit when it reports a rate limit.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::platform::process::lock_mutex;

/// The number of consecutive successes after which one more concurrent request is allowed.
const SUCCESSES_PER_INCREASE: usize = 8;

struct ThrottleState {
    limit: usize,
    active_count: usize,
    success_count: usize,
}

pub(super) struct Throttle {
    max_limit: usize,
    state: Mutex<ThrottleState>,
    state_changed: Condvar,
}

pub(super) struct Permit<'a>(&'a Throttle);

impl Throttle {
    pub(super) fn new(max_limit: usize) -> Self {
        let state = ThrottleState { limit: max_limit, active_count: 0, success_count: 0 };
        Self { max_limit, state: Mutex::new(state), state_changed: Condvar::new() }
    }

    pub(super) fn acquire_permit(&self) -> Permit<'_> {
        let is_full = |state: &mut ThrottleState| state.active_count >= state.limit;
        let mut state = self
            .state_changed
            .wait_while(lock_mutex(&self.state), is_full)
            .unwrap_or_else(PoisonError::into_inner);
        state.active_count += 1;
        Permit(self)
    }

    /// Halves the limit, and returns the new one.
    pub(super) fn record_rate_limit(&self) -> usize {
        let mut state = lock_mutex(&self.state);
        state.limit = (state.limit.min(state.active_count) / 2).max(1);
        state.success_count = 0;
        state.limit
    }

    pub(super) fn record_success(&self) {
        let mut state = lock_mutex(&self.state);
        state.success_count += 1;
        if state.success_count >= SUCCESSES_PER_INCREASE {
            state.limit = (state.limit + 1).min(self.max_limit);
            state.success_count = 0;
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        lock_mutex(&self.0.state).active_count -= 1;
        self.0.state_changed.notify_all();
    }
}

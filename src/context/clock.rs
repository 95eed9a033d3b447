//! The wall clock, which tests can move forward.

use jiff::{SignedDuration, Timestamp};

use super::Environment;

#[derive(Debug, Clone, Copy, Default)]
pub struct Clock {
    offset: SignedDuration,
}

impl Clock {
    /// Only a debug build reads `CCT_TEST_CLOCK_OFFSET_SEC`: an agent could use it to evade a breaker.
    pub(super) fn from_env(env: &Environment) -> Self {
        if !cfg!(debug_assertions) {
            return Self::default();
        }
        let seconds = env.get("CCT_TEST_CLOCK_OFFSET_SEC").and_then(|value| value.parse().ok());
        Self { offset: SignedDuration::from_secs(seconds.unwrap_or(0)) }
    }

    #[expect(clippy::disallowed_methods, reason = "the only place that reads the wall clock")]
    pub fn now(self) -> Timestamp {
        Timestamp::now() + self.offset
    }
}

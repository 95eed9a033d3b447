//! The configuration that the unit tests' properties share.

use proptest::test_runner::{Config, RngSeed};

/// Seeded, so that every run checks the same `case_count` inputs and no failure needs to be stored.
pub fn build_config(case_count: u32) -> Config {
    Config { cases: case_count, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

//! Entry points for the fuzzers in `fuzz/`. Each `check_invariants` panics if an invariant does not hold.

pub mod artifact;
pub mod diff;
pub mod markers;
pub mod profile;
pub mod reply;
pub mod secrets;
pub mod settings;
pub mod streams;

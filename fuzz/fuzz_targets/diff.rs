#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| cct::fuzzing::diff::check_invariants(bytes));

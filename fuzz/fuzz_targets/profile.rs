#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| cct::fuzzing::profile::check_invariants(bytes));

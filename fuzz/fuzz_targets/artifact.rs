#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| cct::fuzzing::artifact::check_invariants(bytes));

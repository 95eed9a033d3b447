#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| cct::fuzzing::settings::check_invariants(bytes));

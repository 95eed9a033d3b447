#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| cct::fuzzing::reply::check_invariants(bytes));

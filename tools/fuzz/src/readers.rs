//! The target for `cargo fuzz`.
#![no_main]

libfuzzer_sys::fuzz_target!(|case: &[u8]| {
    let _ = cyclewarp_fuzz::feed(case);
});

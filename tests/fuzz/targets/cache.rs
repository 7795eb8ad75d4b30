#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    mir_fuzz::fuzz_cache(input);
});

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    mir_fuzz::ir(input);
});
libfuzzer_sys::fuzz_crossover!(|text: &[u8], donor: &[u8], out: &mut [u8], seed: u32| {
    mir_fuzz::cross_texts(text, donor, out, seed)
});
// Naming libFuzzer's own mutations as one gives half of all turns to the crossover.
libfuzzer_sys::fuzz_mutator!(|text: &mut [u8], size: usize, max_size: usize, _seed: u32| {
    libfuzzer_sys::fuzzer_mutate(text, size, max_size)
});

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    mir_fuzz::fuzz_mir(input);
});
libfuzzer_sys::fuzz_crossover!(|text: &[u8], donor: &[u8], out: &mut [u8], seed: u32| {
    mir_fuzz::crossover_texts(text, donor, out, seed)
});
// Registering libFuzzer's mutations as a single custom mutator gives the crossover half of all iterations.
libfuzzer_sys::fuzz_mutator!(|text: &mut [u8], size: usize, max_size: usize, _seed: u32| {
    libfuzzer_sys::fuzzer_mutate(text, size, max_size)
});

//! A short, seeded run of each harness, and a replay of the regression inputs.

#[path = "../seeds/seeds.rs"]
mod seeds;

use std::panic::catch_unwind;
use std::path::Path;
use std::{env, fs};

use fastrand::Rng;
use mir_fuzz::{mutate_bytes, mutate_text};
use mir_tests::generator::{self, Arch};

type Harness = fn(&[u8]) -> bool;

/// Runs `harness` on `mutant_count` mutations of each seed, multiplied by the `MUTATIONS` environment variable if set.
fn run_harness(target: &str, harness: Harness, mutant_count: usize, mutate: impl Fn(&mut Vec<u8>, &mut Rng)) {
    let mutant_count = mutant_count * env::var("MUTATIONS").map_or(1, |factor| factor.parse().unwrap());
    let seeds = seeds::build_seeds(target, &seeds::collect_mir_texts()).unwrap();
    let (mut accepted_count, mut failing_inputs) = (0, Vec::new());
    for seed in &seeds {
        // Seed the generator per input, so that adding a filetest does not change the other mutations.
        let mut rng = Rng::with_seed(crc32fast::hash(seed).into());
        for _ in 0..mutant_count {
            let mut input = seed.clone();
            (0..rng.u8(1..4)).for_each(|_| mutate(&mut input, &mut rng));
            match catch_unwind(|| harness(&input)) {
                Ok(is_accepted) => accepted_count += usize::from(is_accepted),
                Err(_) => {
                    let path =
                        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{target}-{}", failing_inputs.len()));
                    fs::write(&path, input).unwrap();
                    failing_inputs.push(path);
                }
            }
        }
    }
    assert!(failing_inputs.is_empty(), "these inputs failed: {failing_inputs:#?}");
    assert!(accepted_count > seeds.len() * mutant_count / 20, "only {accepted_count} mutated inputs parsed");
}

fn run_on_text(target: &str, harness: Harness) {
    let donor = generator::generate_module(Arch::X86_64, 0..3);
    run_harness(target, harness, 2, |input, rng| {
        *input = mutate_text(str::from_utf8(input).unwrap(), &donor, rng).into()
    });
}

fn run_on_bytes(target: &str, harness: Harness, mutant_count: usize) {
    run_harness(target, harness, mutant_count, |input, rng| mutate_bytes(input, rng));
}

#[test]
fn mir_harness_handles_mutated_seeds() {
    run_on_text("mir", mir_fuzz::fuzz_mir);
}

#[test]
fn ir_harness_handles_mutated_seeds() {
    run_on_text("ir", mir_fuzz::fuzz_ir);
}

#[test]
fn packed_harness_handles_mutated_seeds() {
    run_on_bytes("packed", mir_fuzz::fuzz_packed, 3);
}

#[test]
fn description_harness_handles_mutated_seeds() {
    run_on_bytes("description", mir_fuzz::fuzz_description, 1);
}

#[test]
fn frames_harness_handles_mutated_seeds() {
    run_on_bytes("frames", mir_fuzz::fuzz_frames, 40);
}

#[test]
fn cache_harness_handles_mutated_seeds() {
    run_on_bytes("cache", mir_fuzz::fuzz_cache, 20);
}

#[test]
fn regression_inputs_do_not_panic() {
    let harnesses: [(_, Harness); 2] = [("mir", mir_fuzz::fuzz_mir), ("ir", mir_fuzz::fuzz_ir)];
    for (target, harness) in harnesses {
        for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("faults").join(target)).unwrap() {
            let path = file.unwrap().path();
            assert!(catch_unwind(|| harness(&fs::read(&path).unwrap())).is_ok(), "{path:?}");
        }
    }
}

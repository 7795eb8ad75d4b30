//! Generates random valid functions with patterns that are rare in real code: identical instructions in both successors
//! of a branch, common tails, and interleaved debug instructions of every kind.
//!
//! `shape` generates the CFG and fills it with instructions from an `isa`, `liveness` computes the live-ins and the
//! `killed` and `dead` flags, and `print` writes MIR with debug information. The functions are not meant to be
//! executed.

mod isa;
mod liveness;
mod print;
mod shape;

use std::ops::Range;

use clap::ValueEnum;
use fastrand::Rng;

/// An architecture to generate code for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Arch {
    #[value(name = "x86_64")]
    X86_64,
    #[value(name = "aarch64")]
    AArch64,
}

/// Generates a MIR file with one function per seed, named `f<seed>`. Each function depends only on its seed.
pub fn generate_module(arch: Arch, seeds: Range<u64>) -> String {
    let isa = match arch {
        Arch::X86_64 => &isa::X86_64,
        Arch::AArch64 => &isa::AARCH64,
    };
    let mut module = print::Module::new(isa);
    for seed in seeds {
        let mut rng = Rng::with_seed(seed);
        let mut blocks = shape::generate_blocks(isa, &mut rng);
        liveness::compute_liveness(isa, &mut blocks);
        module.add_function(seed, &blocks, &mut rng);
    }
    module.finish()
}

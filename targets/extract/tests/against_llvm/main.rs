//! Compares the built-in descriptions and the rules of `Target` with each LLVM version's own.
//!
//! The versions that Debian packages are always tested, and must be installed. `MIRCTL_TEST_LLVM_CONFIGS` replaces them
//! with a space-separated list of `llvm-config` programs.

mod functions;
mod live_ins;
mod mir;
mod tables;

use std::env;

use mir_targets::{Arch, LlvmVersion};
use mir_targets_extract::Dumper;
use mir_targets_extract::llvm_dump::LlvmDump;

/// One test, because compiling a dumper takes longer than all the checks together.
#[test]
fn descriptions_and_targets_agree_with_llvm() {
    let programs = env::var("MIRCTL_TEST_LLVM_CONFIGS").unwrap_or_else(|_| "llvm-config-19 llvm-config-22".into());
    for llvm_config in programs.split(' ') {
        let dumper = Dumper::build(llvm_config.as_ref()).unwrap();
        let dump = dumper.dump_tables(Arch::X86_64).unwrap();
        let version = LlvmVersion::find_closest(LlvmDump::parse(&dump).unwrap().version).unwrap();
        for arch in Arch::ALL {
            tables::check_regenerated_bytes(&dumper, arch, version);
            tables::check_accessors(&dumper, arch, version);
        }
        functions::check_all_triples(&dumper, version);
        functions::check_all_cpus_and_features(&dumper, version);
        functions::check_random_functions(&dumper, version);
    }
}

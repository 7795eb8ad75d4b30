//! Generates target descriptions from an installed LLVM. A normal build does not need it.
//!
//! `dump.cpp` prints LLVM's tables, [`llvm_dump`] parses them, and the other modules convert them to the stored format.

mod dumper;
mod features;
pub mod llvm_dump;
mod numbering;
mod opcodes;
mod tables;

use anyhow::{Context, Result};
pub use dumper::Dumper;
use mir_targets::{Arch, Description};

/// The bytes of the description of `arch`.
pub fn generate_description(dumper: &Dumper, arch: Arch) -> Result<Vec<u8>> {
    let dump = dumper.dump_tables(arch)?;
    let bytes = tables::build_tables(arch, &llvm_dump::LlvmDump::parse(&dump)?)?.to_bytes()?;
    Description::from_bytes(&bytes).context("the generated description fails validation")?;
    Ok(bytes)
}

//! Compares the LLVM version of MIR with that of llc, which reads only its own.

use mir_core::{Error, Module, ReadOptions, Source};
use mir_ipc::Input;
use mir_targets::LlvmVersion;

use super::create_source;
use crate::JobError;

/// Returns `None` for hand-written MIR that mirctl cannot read. `triple` is the default for an input without one.
pub fn detect_mir_version(input: Input<'_>, triple: Option<&str>) -> Option<LlvmVersion> {
    read_version(&create_source(input).ok()?, &ReadOptions { triple, ..ReadOptions::default() })
}

/// Whether `input` has a complete function header, which determines its version.
pub fn has_printed_version(input: Input<'_>) -> bool {
    create_source(input).is_ok_and(|source| Module::find_printed_version(&source).is_some())
}

/// Fails if `input` is valid only in versions other than `llc_version`.
pub fn check_mir_version(input: Input<'_>, triple: Option<&str>, llc_version: LlvmVersion) -> Result<(), JobError> {
    let source = create_source(input)?;
    let options = ReadOptions { triple, llvm_version: Some(llc_version), ..ReadOptions::default() };
    let Some(mir_version) = read_version(&source, &options).or_else(|| detect_mir_version(input, triple)) else {
        return Ok(());
    };
    check_llc_version(mir_version, Some(llc_version.major()))
        .map_err(|error| JobError::from_source_error(&source, &error))
}

fn read_version(source: &Source<'_>, options: &ReadOptions<'_>) -> Option<LlvmVersion> {
    Module::find_printed_version(source).or_else(|| Some(Module::parse(source, options).ok()?.llvm_version()))
}

pub(super) fn check_llc_version(mir_version: LlvmVersion, llc_major: Option<u32>) -> Result<(), Error> {
    match llc_major.filter(|&major| major != mir_version.major()) {
        Some(major) => Err(Error::new(format!("the MIR is from LLVM {mir_version}, and llc is from LLVM {major}"))
            .with_help("each llc reads only its own version's MIR; MIRCTL_LLC selects llc")),
        None => Ok(()),
    }
}

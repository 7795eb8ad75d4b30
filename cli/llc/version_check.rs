//! Checks an input's LLVM version against the local llc's, because llc's own error names neither version.

use std::fs::File;
use std::io::Read;

use mir_driver::{JobError, check_mir_version, detect_mir_version};
use mir_ipc::Input;
use mir_targets::LlvmVersion;
use mir_toolchain::{BITCODE_HEADER_BYTES, BitcodeProducer, NewerBitcodeError};

use super::real::RealLlc;

#[derive(Debug, thiserror::Error)]
pub(super) enum VersionError {
    #[error(transparent)]
    Bitcode(#[from] NewerBitcodeError),
    #[error(transparent)]
    Mir(#[from] JobError),
}

/// Accepts any `input` that is not bitcode.
pub(super) fn check_bitcode(input: Input<'_>, llc: RealLlc<'_>) -> Result<(), VersionError> {
    if let Some(producer) = BitcodeProducer::read(input.bytes)
        && let Some(llc_major) = llc.query_major()
    {
        producer.check_reader(input.name, llc_major)?;
    }
    Ok(())
}

pub(super) fn check_bitcode_file(name: &str, file: File, llc: RealLlc<'_>) -> Result<(), VersionError> {
    let mut header = Vec::with_capacity(BITCODE_HEADER_BYTES);
    // llc reports a read error itself.
    let _ = file.take(BITCODE_HEADER_BYTES as u64).read_to_end(&mut header);
    check_bitcode(Input { name, bytes: &header }, llc)
}

/// MIR of an unknown version is left to the default llc. `triple` is the default for an input without one.
pub(super) fn select_llc_for_mir<'a>(
    input: Input<'_>,
    triple: Option<&str>,
    llc: RealLlc<'a>,
) -> Result<RealLlc<'a>, VersionError> {
    let mir_version = detect_mir_version(input, triple);
    let llc = llc.with_mir_version(mir_version);
    if let Some(mir_version) = mir_version
        && let Some(llc_version) = llc.query_major().and_then(LlvmVersion::from_major)
        && llc_version != mir_version
    {
        // Hand-written MIR may fit both versions.
        check_mir_version(input, triple, llc_version)?;
    }
    Ok(llc)
}

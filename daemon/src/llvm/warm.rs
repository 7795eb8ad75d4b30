//! Selects the compiles for a warm worker, a long-lived LLVM process that avoids llc's start-up cost.
//!
//! A worker's output is used only if the compile succeeds without diagnostics. Otherwise llc reruns the job, so every
//! diagnostic and failure comes from llc.

use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use mir_toolchain::process::trace_libraries;
use mir_toolchain::{Llc, WORKER_FILE_NAME, is_aggressive_flag, is_color_flag, require_built_for};

use crate::process::{WorkerLibraries, WorkerProgram};

/// The flags for which `tests/suites/bridge` checks that a worker's output equals llc's. A trailing `=` matches any
/// value.
pub const WARM_FLAGS: &[&str] = &[
    "-O=",
    "-addrsig",
    "-code-model=",
    "-data-sections",
    "-filetype=asm",
    "-filetype=obj",
    "-frame-pointer=",
    "-function-sections",
    "-mattr=",
    "-mcpu=",
    "-mtriple=",
    "-relocation-model=",
];

/// For a larger input, start-up time is negligible, and a worker would retain too much memory.
const MAX_INPUT_BYTES: usize = 2 << 20;

/// The LLVM major versions for which a worker's output has been compared with llc's.
const TESTED_MAJORS: RangeInclusive<u32> = 19..=22;

/// Fails unless the worker at `path` can replace `llc`, which is from LLVM `major`: it was built for that version, it
/// loads every library that llc does, and llc is the program that was installed with that libLLVM.
pub(super) fn resolve_worker_program(
    path: &Path,
    llc: &Llc,
    major: u32,
    plugin: Option<&Path>,
) -> io::Result<WorkerProgram> {
    if !TESTED_MAJORS.contains(&major) {
        return Err(io::Error::other(format!("the worker's output has not been compared with that of LLVM {major}")));
    }
    require_built_for(path, major)?;
    let make_mismatch_error = || io::Error::other(format!("{} does not load a shared libLLVM", llc.path().display()));
    let llc_libraries = trace_libraries(llc.make_hermetic_command())?.libraries;
    let is_llvm =
        |path: &&PathBuf| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libLLVM"));
    let llvm_library = llc_libraries.iter().find(is_llvm).ok_or_else(make_mismatch_error)?;
    let (llvm_directory, llvm_name) =
        llvm_library.parent().zip(llvm_library.file_name()).ok_or_else(make_mismatch_error)?;

    let (executable, canonical_llvm) = (llc.path().canonicalize()?, llvm_library.canonicalize()?);
    let has_llvm = |directory| {
        executable.with_file_name(directory).join(llvm_name).canonicalize().is_ok_and(|path| path == canonical_llvm)
    };
    if !["../lib", "../lib64"].into_iter().any(has_llvm) {
        return Err(io::Error::other(format!(
            "{} was not installed with {}",
            executable.display(),
            llvm_library.display()
        )));
    }

    let mut library_path = llvm_directory.as_os_str().to_owned();
    if !llc.library_path().is_empty() {
        library_path.extend([":".as_ref(), llc.library_path().as_os_str()]);
    }
    let program = WorkerProgram {
        path: path.into(),
        name: WORKER_FILE_NAME,
        libraries: Some(WorkerLibraries { search_path: library_path, preloaded_name: llvm_name.into() }),
        plugin: plugin.map(Into::into),
    };
    let worker_libraries = list_canonical_libraries(program.make_command())?;
    for library in &llc_libraries {
        if !worker_libraries.contains(&library.canonicalize()?) {
            return Err(io::Error::other(format!("{} does not load {}", path.display(), library.display())));
        }
    }
    Ok(program)
}

fn list_canonical_libraries(command: Command) -> io::Result<Vec<PathBuf>> {
    trace_libraries(command)?.libraries.iter().map(|path| path.canonicalize()).collect()
}

pub(super) fn accepts_flags(flags: &[&str]) -> bool {
    let is_tested = |flag: &str| {
        WARM_FLAGS
            .iter()
            .any(|&tested_flag| flag == tested_flag || (tested_flag.ends_with('=') && flag.starts_with(tested_flag)))
    };
    flags.iter().all(|flag| is_tested(flag) || is_aggressive_flag(flag) || is_color_flag(flag))
}

pub(super) fn can_compile(flags: &[&str], triple: &str, input_bytes: usize) -> bool {
    mir_targets::Target::new(triple, None).is_ok() && input_bytes <= MAX_INPUT_BYTES && accepts_flags(flags)
}

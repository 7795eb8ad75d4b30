//! Queries glibc's dynamic loader for the libraries that a program loads, as `ldd` does.

use std::io;
use std::path::PathBuf;
use std::process::Command;

use super::run_probe;

pub const LOADER_CACHE_PATH: &str = "/etc/ld.so.cache";
const SYSTEM_PRELOAD_LIST: &str = "/etc/ld.so.preload";

#[derive(Debug, PartialEq, Eq)]
pub struct LibraryTrace {
    /// In load order. Empty for a static program.
    pub libraries: Vec<PathBuf>,
    /// Every path that the loader consulted, whether it exists or not.
    pub searched_paths: Vec<PathBuf>,
}

pub fn trace_libraries(mut command: Command) -> io::Result<LibraryTrace> {
    // A static program ignores the variables, and prints its version.
    command.arg("--version").env("LD_TRACE_LOADED_OBJECTS", "1").env("LD_DEBUG", "libs");
    let output = run_probe(&mut command, None)?;
    if let Some(line) = output.stdout.lines().find(|line| line.ends_with("not found")) {
        return Err(io::Error::other(format!("{}: {}", command.get_program().display(), line.trim())));
    }
    let parse_library = |line: &str| Some(PathBuf::from(line.rsplit(" => ").next()?.rsplit_once(" (")?.0.trim()));
    let tried_files = output.stderr.lines().filter_map(|line| Some(line.split_once("trying file=")?.1));
    Ok(LibraryTrace {
        libraries: output.stdout.lines().filter_map(parse_library).filter(|path| path.is_absolute()).collect(),
        searched_paths: tried_files.chain([LOADER_CACHE_PATH, SYSTEM_PRELOAD_LIST]).map(PathBuf::from).collect(),
    })
}

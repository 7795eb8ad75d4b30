//! Derives output paths as llc does.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use mir_toolchain::read_triple;
use mir_toolchain::triple::is_windows;

use super::arguments::Arguments;
use crate::batch::FilePair;
use crate::error::CommandError;
use crate::files::is_standard_stream;
use crate::options::pair_with_directory;

/// Each of these flags names a single output file.
const OUTPUT_FLAGS: [&str; 3] = ["o", "split-dwarf-output", "pass-remarks-output"];

/// Pairs each input with its output. Creates the directory that `--out-dir` names.
pub(super) fn list_file_pairs(arguments: &Arguments) -> Result<Vec<FilePair>, CommandError> {
    let Some(directory) = arguments.get_path("out-dir") else { return Ok(vec![get_single_file_pair(arguments)]) };
    if let Some(flag) = OUTPUT_FLAGS.iter().find_map(|name| arguments.find_flag(name)) {
        return Err(CommandError::usage(format!("-{} names one file, and conflicts with --out-dir", flag.name)));
    }
    if arguments.inputs.is_empty() {
        return Err(CommandError::usage("--out-dir needs input files"));
    }
    let extension = if arguments.outputs_mir() { "mir" } else { get_output_extension(arguments) };
    pair_with_directory(directory, &arguments.inputs, Some(extension))
}

/// Returns the input and the output of a command line without `--out-dir`.
pub(super) fn get_single_file_pair(arguments: &Arguments) -> FilePair {
    // Any other positional argument is the value of an unknown flag, or an error that llc will report.
    let input = arguments.inputs.iter().rfind(|input| arguments.is_mir(input)).or(arguments.inputs.last());
    let input = input.cloned().unwrap_or_else(|| "-".into());
    let output = arguments.get_path("o").map_or_else(|| get_default_output(arguments, &input), Path::to_owned);
    FilePair { input, output }
}

/// Returns the path that llc would write, whose default for a Windows object ends in `.obj`. Returns `None` if the path
/// depends on a triple that cannot be read from `contents`.
pub(super) fn resolve_output(arguments: &Arguments, pair: &FilePair, contents: &[u8]) -> Option<PathBuf> {
    let is_explicit = arguments.get_path("o").or(arguments.get_path("out-dir")).is_some();
    let Some(stem) = pair.output.as_os_str().as_bytes().strip_suffix(b".o").filter(|_| !is_explicit) else {
        return Some(pair.output.clone());
    };
    let flag_triple = arguments.get_text("mtriple").filter(|triple| !triple.is_empty());
    let triple = flag_triple.map(String::from).or_else(|| read_triple(contents, arguments.is_mir(&pair.input)))?;
    Some(OsString::from_vec([stem, if is_windows(&triple) { b".obj" } else { b".o" }].concat()).into())
}

fn get_output_extension(arguments: &Arguments) -> &'static str {
    match arguments.get_text("filetype") {
        Some("obj") => "o",
        Some("null") => "null",
        _ => "s",
    }
}

fn get_default_output(arguments: &Arguments, input: &Path) -> PathBuf {
    let extension = get_output_extension(arguments);
    if is_standard_stream(input) || extension == "null" {
        return "-".into();
    }
    // Unlike `Path::with_extension`, llc also strips the suffix of a name such as `.ll`.
    let name = input.as_os_str().as_bytes();
    let stem = [".bc", ".ll", ".mir", ".mirb"].iter().find_map(|suffix| name.strip_suffix(suffix.as_bytes()));
    OsString::from_vec([stem.unwrap_or(name), b".", extension.as_bytes()].concat()).into()
}

//! Errors about text that belongs to another LLVM version, with the evidence.

use mir_targets::{Arch, LlvmVersion};

use super::dialect::Dialect;
use super::printed_version::describe_header;
use crate::Error;

/// Keys and attributes that are common in files from before the oldest supported version, with their current names.
const RENAMED_KEYS: [(&str, &str); 2] =
    [("allVRegsAllocated", "noVRegs"), ("address-taken", "machine-block-address-taken")];

fn format_versions(versions: &[LlvmVersion]) -> String {
    match versions {
        [first, .., last] if versions.len() > 2 && last.index() - first.index() + 1 == versions.len() => {
            format!("LLVM {first} to {last}")
        }
        _ => format!("LLVM {}", Vec::from_iter(versions.iter().map(LlvmVersion::to_string)).join(" and ")),
    }
}

/// Records that `versions` accept the text at which `error` points. `subject` names that text.
#[cold]
pub(super) fn add_accepting_versions(error: Error, subject: &str, versions: Vec<LlvmVersion>) -> Error {
    error
        .with_help(format!("{subject} exists only in {}", format_versions(&versions)))
        .with_accepting_versions(versions)
}

/// The error at `offset` for `subject`, which needs constructs that the file's dialect lacks.
#[cold]
pub(super) fn error_outside_dialect(offset: usize, subject: &str, required: Dialect, version: LlvmVersion) -> Error {
    let error = Error::at(offset, format!("{subject} is not valid in LLVM {version}"));
    add_accepting_versions(error, subject, required.list_versions())
}

/// Adds help to `error` about `name`, a key, attribute or opcode that only `versions` have, which may be none.
#[cold]
pub(super) fn add_unknown_name_help<'k>(
    error: Error,
    name: &str,
    versions: Vec<LlvmVersion>,
    known_names: impl IntoIterator<Item = &'k str>,
) -> Error {
    if !versions.is_empty() {
        return add_accepting_versions(error, &format!("`{name}`"), versions);
    }
    let supported_versions = format_versions(&LlvmVersion::ALL);
    let renamed_key = RENAMED_KEYS.iter().find(|(old_name, _)| *old_name == name).map(|&(_, new_name)| new_name);
    match renamed_key.or_else(|| Arch::ALL.iter().find_map(|arch| arch.instr_info().get_renamed_opcode(name))) {
        Some(new_name) => error.with_help(format!(
            "this file is from another LLVM version; mirctl reads {supported_versions}, where `{name}` was renamed to `{new_name}`"
        )),
        None => error
            .with_help(format!("none of {supported_versions} has `{name}`; is this file from another LLVM version?"))
            .with_suggestion(name, known_names),
    }
}

/// The error for the function at `offset`, which `actual_version` printed, in a file that `expected_version` printed.
#[cold]
pub(super) fn error_mixed_headers(offset: usize, actual_version: LlvmVersion, expected_version: LlvmVersion) -> Error {
    let message = format!(
        "the file mixes LLVM versions: LLVM {actual_version} printed this function, and LLVM {expected_version} an earlier one"
    );
    Error::at(offset, message)
        .with_note(format!("this header is LLVM {actual_version}'s: {}", describe_header(actual_version)))
        .with_help(format!("the earlier header is LLVM {expected_version}'s: {}", describe_header(expected_version)))
}

/// Explains why text that only other versions accept is an error in a file that `printed_version` printed.
#[cold]
pub(super) fn add_printed_version_note(error: Error, printed_version: LlvmVersion) -> Error {
    let evidence = describe_header(printed_version);
    error.with_note(format!(
        "the file mixes LLVM versions: its first complete header is LLVM {printed_version}'s: {evidence}"
    ))
}

/// Adds a note to `error` if `text` appears to come from an unsupported version.
#[cold]
pub(crate) fn add_unsupported_version_note(error: Error, text: &str) -> Error {
    let clang_major = text.split_once("clang version ").and_then(|(_, rest)| rest.split_once('.')?.0.parse().ok());
    let evidence = match clang_major {
        _ if error.note().is_some() => return error,
        Some(major) if LlvmVersion::from_major(major).is_none() => format!("clang {major} produced this module"),
        _ if text.contains("savePoint:       '") && !text.contains("isCalleeSavedInfoValid:") => {
            "only an older llc prints a string in `savePoint` and no `isCalleeSavedInfoValid`".to_owned()
        }
        _ => return error,
    };
    let supported_versions = format_versions(&LlvmVersion::ALL);
    error.with_note(format!("{evidence}, so it may be from another LLVM version; mirctl reads {supported_versions}"))
}

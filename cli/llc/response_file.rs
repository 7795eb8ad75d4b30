//! Expands `@FILE` arguments as llc does.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// Bounds the expansion of response files that include each other. llc reports the cycle.
const MAX_RESPONSE_FILES: usize = 200;

pub(super) fn expand_response_files(arguments: &[OsString]) -> Vec<OsString> {
    let (mut pending_arguments, mut expanded_arguments): (Vec<_>, _) =
        (arguments.iter().rev().cloned().collect(), Vec::new());
    let mut remaining_file_count = MAX_RESPONSE_FILES;
    while let Some(argument) = pending_arguments.pop() {
        let path = argument.as_bytes().strip_prefix(b"@").map(|path| Path::new(OsStr::from_bytes(path)));
        // Only a regular file is read, because llc may need to read `path` again.
        match path.filter(|path| remaining_file_count > 0 && path.is_file()).and_then(|path| fs::read(path).ok()) {
            Some(text) => {
                remaining_file_count -= 1;
                pending_arguments.extend(
                    split_arguments(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text)).into_iter().rev(),
                );
            }
            None => expanded_arguments.push(argument),
        }
    }
    expanded_arguments
}

/// Splits at unquoted whitespace. A backslash escapes the next byte, even inside single or double quotes.
fn split_arguments(text: &[u8]) -> Vec<OsString> {
    let (mut arguments, mut argument, mut quote) = (Vec::new(), Vec::new(), None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => argument.push(bytes.next().unwrap_or(byte)),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => quote = Some(byte),
            b' ' | b'\t' | b'\r' | b'\n' if quote.is_none() => arguments.push(std::mem::take(&mut argument)),
            _ => argument.push(byte),
        }
    }
    arguments.into_iter().chain([argument]).filter(|argument| !argument.is_empty()).map(OsString::from_vec).collect()
}

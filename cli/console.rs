//! Writes to standard output and standard error.

use std::io::{self, Write};

use crate::files::{FileError, write_output};

/// Unlike `eprint!`, this does not panic if standard error is closed.
pub(crate) fn write_stderr(message: impl AsRef<[u8]>) {
    let _ = io::stderr().write_all(message.as_ref());
}

/// Writes `text` to standard output and returns the exit status.
pub(crate) fn write_stdout(text: impl AsRef<[u8]>) -> u8 {
    report_write_result(write_output("-".as_ref(), &[text.as_ref()]))
}

/// Prints the error in `result`, if any, and returns the exit status.
pub(crate) fn report_write_result(result: Result<(), FileError>) -> u8 {
    result.inspect_err(|error| write_stderr(format!("{error}\n"))).is_err().into()
}

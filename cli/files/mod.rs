//! Reads inputs and writes outputs.

mod input;
mod output;

use std::io;
use std::path::Path;

pub(crate) use input::{ReadBuffer, get_input_name, open_regular_file};
pub(crate) use output::write_output;

/// An I/O error on an input or an output. It displays as a diagnostic.
#[derive(Debug, thiserror::Error)]
pub(crate) enum FileError {
    #[error("{name}: error: cannot read the file: {source}")]
    Read { name: String, source: io::Error },
    #[error("{name}: error: cannot write the file: {source}")]
    Write { name: String, source: io::Error },
}

/// An output with this extension is packed.
pub(crate) const PACKED_EXTENSION: &str = "mirb";

pub(crate) fn has_packed_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == PACKED_EXTENSION)
}

/// Whether `path` is `-`, which denotes standard input or output.
pub(crate) fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

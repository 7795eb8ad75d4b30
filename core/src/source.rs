//! An input's name and text.

use std::borrow::Cow;
use std::fs::File;

use crate::Error;
use crate::diagnostic::render_diagnostic;
use crate::ir::escape_carriage_returns_in_strings;
use crate::packed::Container;

/// The magic numbers of raw bitcode and of the Darwin bitcode wrapper.
const BITCODE_MAGIC_NUMBERS: [&[u8]; 2] = [b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"];

/// The text of one input, with LF line ends and no byte order mark. Every offset in an [`Error`] points into it.
#[derive(Debug)]
pub struct Source<'a> {
    name: &'a str,
    /// Empty for a packed file, whose offsets refer to the output of `fmt`.
    text: Cow<'a, str>,
    packed: Option<Container<'a>>,
}

impl<'a> Source<'a> {
    /// The maximum input size. Text offsets are 31 bits wide.
    pub const MAX_BYTES: usize = (1 << 31) - 1;

    /// `name` is the path shown in diagnostics. The error is a rendered diagnostic.
    pub fn new(name: &'a str, bytes: &'a [u8]) -> Result<Self, String> {
        if bytes.len() > Self::MAX_BYTES {
            return Err(render_diagnostic(&Error::new("the input is larger than the limit of 2 GiB"), name, ""));
        }
        if let packed @ Some(_) = Container::from_bytes(bytes) {
            return Ok(Self { name, text: "".into(), packed });
        }
        if BITCODE_MAGIC_NUMBERS.iter().any(|magic| bytes.starts_with(magic)) {
            let error = Error::new("the input is LLVM bitcode, which this command does not read").with_help(
                "`llc -stop-before=PASS` converts bitcode to MIR, and `llvm-dis` converts it to a `.ll` file",
            );
            return Err(render_diagnostic(&error, name, ""));
        }
        let text = simdutf8::compat::from_utf8(bytes).map_err(|error| {
            let valid_prefix = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
            render_diagnostic(&Error::at(valid_prefix.len(), "the input is not UTF-8 text"), name, &valid_prefix)
        })?;
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let text = match memchr::memchr(b'\r', text.as_bytes()) {
            None => text.into(),
            Some(_) if is_llvm_ir(text) => normalize_line_ends(&escape_carriage_returns_in_strings(text)).into(),
            Some(_) => normalize_line_ends(text).into(),
        };
        Ok(Self { name, text, packed: None })
    }

    /// Creates a source that supports only [`Module::extract`](crate::Module::extract), which reads sections on demand.
    /// Returns `None` unless `file` is a `.mirb` file.
    pub fn from_packed_file(name: &'a str, file: &'a File) -> Option<Self> {
        Some(Self { name, text: "".into(), packed: Some(Container::from_file(file)?) })
    }

    /// Whether `bytes` starts with the `.mirb` magic number.
    pub fn is_packed(bytes: &[u8]) -> bool {
        Container::from_bytes(bytes).is_some()
    }

    /// Disables checksum verification of a packed file, so that a fuzzer can reach the later checks.
    pub fn without_checksums(mut self) -> Self {
        self.packed.iter_mut().for_each(|packed| packed.verifies_checksums = false);
        self
    }

    pub(crate) fn packed(&self) -> Option<Container<'_>> {
        self.packed
    }

    pub fn name(&self) -> &str {
        self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The bytes that source offsets refer to.
    pub(crate) fn text_bytes(&self) -> Cow<'_, [u8]> {
        self.packed.map_or(self.text.as_bytes().into(), Container::read_unchecked_text)
    }

    /// Whether the first token is valid in LLVM IR and invalid in MIR.
    pub fn is_llvm_ir(&self) -> bool {
        is_llvm_ir(&self.text)
    }

    /// Renders each error of `error`, in order, with this file's name, the line and the column.
    pub fn render(&self, error: &Error) -> String {
        let mut rendered: String = error.iter().map(|error| self.render_single_error(error)).collect();
        if error.is_truncated() {
            rendered += &format!("{}: note: stopped at the limit of {} errors\n", self.name, Error::MAX_COUNT);
        }
        rendered
    }

    fn render_single_error(&self, error: &Error) -> String {
        match self.packed.zip(error.offset()) {
            Some((packed, offset)) => {
                render_diagnostic(error, self.name, &packed.read_text_through_line(offset))
                    + "note: line numbers refer to the output of `mirctl fmt`\n"
            }
            None => render_diagnostic(error, self.name, &self.text),
        }
    }
}

fn is_llvm_ir(text: &str) -> bool {
    let text = text.trim_ascii_start();
    let word = text.split_ascii_whitespace().next().unwrap_or_default();
    text.starts_with([';', '@', '!', '$', '%', '/']) && !matches!(word, "%YAML" | "%TAG")
        || matches!(word, "source_filename" | "target" | "define" | "declare" | "module" | "attributes")
}

fn normalize_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

//! Reads inputs into a reusable buffer.
//!
//! Inputs are read, not mapped: it is no slower, and truncating a mapped file raises SIGBUS.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::Path;

use memmap2::{Advice, MmapMut};
use mir_core::Source;

use super::{FileError, is_standard_stream};

/// Returns the name of the input at `path`, as diagnostics show it.
pub(crate) fn get_input_name(path: &Path) -> Cow<'_, str> {
    if is_standard_stream(path) { "<stdin>".into() } else { path.to_string_lossy() }
}

/// Returns `None` without opening any other file type, because opening a FIFO would consume its writer.
pub(crate) fn open_regular_file(path: &Path) -> Option<File> {
    (!is_standard_stream(path) && path.is_file()).then(|| File::open(path).ok())?
}

#[derive(Debug, Default)]
pub(crate) struct ReadBuffer {
    heap: Vec<u8>,
    /// Anonymous huge pages for an input of at least `HUGE_HEAP_BYTES`.
    mapping: Option<MmapMut>,
}

impl ReadBuffer {
    pub(crate) fn read_file(&mut self, path: &Path) -> Result<&[u8], FileError> {
        self.read_into_buffer(path).map_err(|source| FileError::Read { name: get_input_name(path).into(), source })
    }

    fn reserve_mapping(&mut self, size: usize) -> io::Result<&mut [u8]> {
        let mapping = match self.mapping.take().filter(|mapping| mapping.len() >= size) {
            Some(mapping) => mapping,
            // A kernel without huge pages rejects the advice, which is harmless.
            None => MmapMut::map_anon(size).inspect(|mapping| _ = mapping.advise(Advice::HugePage))?,
        };
        Ok(&mut self.mapping.insert(mapping)[..size])
    }

    fn read_into_buffer(&mut self, path: &Path) -> io::Result<&[u8]> {
        let mut file =
            if is_standard_stream(path) { io::stdin().as_fd().try_clone_to_owned()?.into() } else { File::open(path)? };
        let metadata = file.metadata()?;
        let make_size_error = || io::Error::other("the input is larger than the limit of 2 GiB");
        let size = usize::try_from(metadata.len())
            .ok()
            .filter(|&size| size <= Source::MAX_BYTES)
            .ok_or_else(make_size_error)?;
        mir_driver::prepare_heap(size);
        // Standard input may be a partly consumed file, with fewer than `size` bytes remaining.
        if size >= mir_driver::HUGE_HEAP_BYTES && !is_standard_stream(path) {
            let buffer = self.reserve_mapping(size)?;
            return file.read_exact(buffer).map(|()| &*buffer);
        } else if size > self.heap.capacity() {
            self.heap = Vec::with_capacity(size);
        }
        self.heap.clear();
        // A pipe has no size, and may be unbounded.
        let length = if metadata.is_file() {
            file.read_to_end(&mut self.heap)?
        } else {
            file.take(Source::MAX_BYTES as u64 + 1).read_to_end(&mut self.heap)?
        };
        if length > Source::MAX_BYTES { Err(make_size_error()) } else { Ok(&self.heap) }
    }
}

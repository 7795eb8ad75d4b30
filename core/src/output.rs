//! Printer output that borrows long unchanged ranges from the input.

use std::fmt;
use std::ops::Range;

use crate::append::Append;

/// Shorter ranges are copied, which is cheaper than an additional buffer in a vectored write.
const MIN_BORROWED_BYTES: usize = 1024;

const MIN_BUFFER_BYTES: usize = 128 << 10;

/// Printed text, stored as a sequence of chunks that can be written without concatenation.
#[derive(Debug, Default)]
pub struct Output<'a> {
    finished: Vec<Segment<'a>>,
    current: Segment<'a>,
}

#[derive(Debug, Default)]
struct Segment<'a> {
    buffer: String,
    /// Each borrowed slice, with its insertion offset in `buffer`.
    borrowed: Vec<(usize, &'a str)>,
}

impl Segment<'_> {
    fn chunks(&self) -> impl Iterator<Item = &str> {
        let mut start = 0;
        let slices = self.borrowed.iter().copied().chain([(self.buffer.len(), "")]);
        slices.flat_map(move |(end, text)| [&self.buffer[std::mem::replace(&mut start, end)..end], text])
    }
}

impl<'a> Output<'a> {
    #[inline(always)]
    pub(crate) fn push(&mut self, chunk: impl Append) {
        chunk.append_to(&mut self.current.buffer);
    }

    /// Reserves capacity for `byte_count` more bytes. Starts a new buffer instead of reallocating.
    pub(crate) fn reserve(&mut self, byte_count: usize) {
        if self.current.buffer.capacity() - self.position() < byte_count {
            let buffer = String::with_capacity(byte_count.max(MIN_BUFFER_BYTES));
            self.finished.push(std::mem::replace(&mut self.current, Segment { buffer, borrowed: Vec::new() }));
        }
    }

    /// Like [`push`](Self::push), but does not copy long text.
    #[inline]
    pub(crate) fn push_borrowed(&mut self, text: &'a str) {
        if text.len() < MIN_BORROWED_BYTES {
            self.push(text);
        } else {
            self.current.borrowed.push((self.position(), text));
        }
    }

    /// The buffer offset of the next [`push`](Self::push). It is valid until the next `reserve` or `append`.
    #[inline(always)]
    pub(crate) fn position(&self) -> usize {
        self.current.buffer.len()
    }

    /// Appends a copy of the range `positions` of the current buffer.
    #[inline]
    pub(crate) fn repeat(&mut self, positions: Range<usize>) {
        self.current.buffer.extend_from_within(positions);
    }

    pub(crate) fn append(&mut self, mut other: Output<'a>) {
        self.finished.push(std::mem::replace(&mut self.current, other.current));
        self.finished.append(&mut other.finished);
    }

    pub fn len(&self) -> usize {
        self.chunks().map(str::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.chunks().next().is_none()
    }

    /// The text as a sequence of non-empty chunks.
    pub fn chunks(&self) -> impl Iterator<Item = &str> {
        self.finished.iter().chain([&self.current]).flat_map(Segment::chunks).filter(|chunk| !chunk.is_empty())
    }

    pub fn into_string(self) -> String {
        if self.finished.is_empty() && self.current.borrowed.is_empty() {
            self.current.buffer
        } else {
            self.chunks().collect()
        }
    }
}

impl fmt::Write for Output<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text);
        Ok(())
    }
}

impl fmt::Display for Output<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.chunks().try_for_each(|chunk| f.write_str(chunk))
    }
}

//! The string pool of a function. Most strings are borrowed from its input.

use std::borrow::Cow;

/// A string of one function. [`Function::text`](super::Function::text) gives its characters.
///
/// `==` compares offsets, not contents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Text {
    start: u32,
    len: u32,
}

impl Text {
    pub const EMPTY: Self = Self { start: 0, len: 0 };

    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    pub(crate) fn start(self) -> usize {
        self.start as usize
    }

    pub(crate) fn len(self) -> usize {
        self.len as usize
    }

    pub(crate) fn prefix(self, len: usize) -> Self {
        Self { start: self.start, len: len as u32 }
    }
}

/// A function's own document, followed by the strings added since it was read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Strings<'a> {
    document: &'a str,
    /// The offset of `document` in its source.
    origin: usize,
    added: String,
}

impl<'a> Strings<'a> {
    pub(crate) fn new(document: &'a str, origin: usize) -> Self {
        Self { document, origin, added: String::new() }
    }

    /// Restores the strings of a serialized function. An owned `document` is stored with the added strings.
    pub(crate) fn restore(document: Cow<'a, str>, origin: usize, added: &str) -> Self {
        match document {
            Cow::Borrowed(document) => Self { document, origin, added: added.into() },
            Cow::Owned(document) => Self { document: "", origin, added: document + added },
        }
    }

    pub(crate) fn added(&self) -> &str {
        &self.added
    }

    /// `None` if the range is out of bounds or splits a character.
    #[inline]
    pub(crate) fn get_span(&self, start: u32, len: u32) -> Option<Text> {
        let (text, local_start) = match (start as usize).checked_sub(self.document.len()) {
            None => (self.document, start as usize),
            Some(local_start) => (&*self.added, local_start),
        };
        text.get(local_start..local_start + len as usize).map(|_| Text { start, len })
    }

    pub(crate) fn document(&self) -> &'a str {
        self.document
    }

    /// Borrows `string` if it is a slice of the document, and copies it otherwise.
    #[inline]
    pub(crate) fn add(&mut self, string: &str) -> Text {
        let len = string.len() as u32;
        let offset = string.as_ptr().addr().wrapping_sub(self.document.as_ptr().addr());
        if offset < self.document.len() {
            return Text { start: offset as u32, len };
        }
        let start = (self.document.len() + self.added.len()) as u32;
        self.added.push_str(string);
        Text { start, len }
    }

    #[inline]
    pub(crate) fn get(&self, text: Text) -> &str {
        let start = text.start as usize;
        match start.checked_sub(self.document.len()) {
            None => &self.document[start..start + text.len()],
            Some(start) => &self.added[start..start + text.len()],
        }
    }

    /// `text`, if it is a part of the document, and so outlives the function.
    pub(crate) fn get_borrowed(&self, text: Text) -> Option<&'a str> {
        self.document.get(text.start()..text.start() + text.len())
    }

    /// The range from `first` through `second`, if exactly `gap` separates them in the document.
    #[inline(always)]
    pub(crate) fn join_adjacent<const N: usize>(&self, first: Text, gap: &[u8; N], second: Text) -> Option<Text> {
        let separator = self.document.as_bytes().get(first.start() + first.len()..=second.start())?;
        (separator.len() == N + 1 && separator.starts_with(gap))
            .then_some(Text { start: first.start, len: second.start + second.len - first.start })
    }

    /// The offset of `text` in the source, if it is borrowed from there.
    pub(crate) fn find_source_offset(&self, text: Text) -> Option<usize> {
        (!text.is_empty() && text.start() < self.document.len()).then(|| self.origin + text.start())
    }

    /// The offset of `text` in the source, or that of the document if `text` was added later.
    pub(crate) fn source_offset(&self, text: Text) -> usize {
        let start = text.start as usize;
        self.origin + if start < self.document.len() { start } else { 0 }
    }
}

//! Maps offsets in a module's text, which may have been reformatted, to offsets in the source.

use crate::Error;

/// Sorted pairs of a text offset and a source offset. Each pair applies up to the next.
#[derive(Clone, Debug, Default)]
pub(super) struct SourceMap(Vec<(usize, usize)>);

impl SourceMap {
    pub(super) fn starting_at(offset: usize) -> Self {
        Self(vec![(0, offset)])
    }

    pub(super) fn to_source_offset(&self, position: usize) -> Option<usize> {
        let end_index = self.0.partition_point(|&(start, _)| start <= position);
        self.0[..end_index].last().map(|&(start, source)| source + (position - start))
    }

    /// An error at `position`. It has no span if the text was generated.
    pub(super) fn error_at(&self, position: usize, message: impl Into<String>) -> Error {
        match self.to_source_offset(position) {
            Some(offset) => Error::at(offset, message),
            None => Error::new(message),
        }
    }

    pub(super) fn add_mapping(&mut self, position: usize, source: usize) {
        if self.0.last().is_none_or(|&(start, last_source_offset)| last_source_offset + position != source + start) {
            self.0.push((position, source));
        }
    }

    pub(super) fn truncate(&mut self, position: usize) {
        while self.0.pop_if(|&mut (start, _)| start > position).is_some() {}
    }
}

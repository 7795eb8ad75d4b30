//! The index of the IR: its outline, and the section of each body and each run of metadata nodes.

use std::sync::OnceLock;

use bincode::{BorrowDecode, Decode, Encode};

use super::container::{Container, IncrementalVec, Section};
use crate::ir::{BodyLoader, IrModule, MetadataId};
use crate::{Error, Result};

/// A larger value shrinks the index but increases the cost of loading one node.
const NODES_PER_RUN: usize = 32;

#[derive(Debug, Encode, BorrowDecode)]
pub(super) struct IrIndex<'a> {
    pub(super) outline: &'a str,
    /// Sorted by offset in the outline.
    bodies: IncrementalVec<(u32, Section)>,
    /// Sorted by first node number.
    runs: IncrementalVec<NodeRun>,
}

/// Lines that define the nodes `first`, `first + 1` and so on.
#[derive(Clone, Copy, Debug, Encode, Decode)]
struct NodeRun {
    first: u32,
    count: u32,
    lines: Section,
}

/// Encodes the index of `ir`, whose text starts at `offset` in the file.
pub(super) fn encode_ir_index(ir: &IrModule<'_>, offset: usize) -> Vec<u8> {
    let outline = ir.build_outline(NODES_PER_RUN);
    let make_section = |range: std::ops::Range<usize>| Section::new(offset + range.start, ir.text()[range].as_bytes());
    let bodies = outline.bodies.into_iter().map(|(entry_index, body)| (entry_index as u32, make_section(body)));
    let runs = outline.node_runs.into_iter().map(|run| NodeRun {
        first: run.first.as_u32(),
        count: run.count as u32,
        lines: make_section(run.lines),
    });
    let (bodies, runs) = (IncrementalVec(bodies.collect()), IncrementalVec(runs.collect()));
    super::container::encode(&IrIndex { outline: &outline.text, bodies, runs })
}

/// Loads bodies and nodes from the file on demand.
#[derive(Debug)]
pub(super) struct SectionLoader<'f> {
    container: Container<'f>,
    index: &'f IrIndex<'f>,
    bodies: Vec<OnceLock<String>>,
    runs: Vec<OnceLock<String>>,
    first_error: OnceLock<Error>,
}

impl<'f> SectionLoader<'f> {
    pub(super) fn new(container: Container<'f>, index: &'f IrIndex<'f>) -> Self {
        let (bodies, runs) = (vec![OnceLock::new(); index.bodies.0.len()], vec![OnceLock::new(); index.runs.0.len()]);
        Self { container, index, bodies, runs, first_error: OnceLock::new() }
    }

    /// Fails if a requested section was corrupt. Such a section was returned as empty.
    pub(super) fn check_errors(&self) -> Result<()> {
        self.first_error.get().cloned().map_or(Ok(()), Err)
    }

    fn load_section(&self, section: Section) -> String {
        self.container.copy_text(section).unwrap_or_else(|error| {
            let _ = self.first_error.set(error);
            String::new()
        })
    }

    /// Returns the index of the run that contains `id`, and the index of `id` within that run.
    fn find_node(&self, id: MetadataId) -> Option<(usize, usize)> {
        let runs = &self.index.runs.0;
        let entry_index = runs.partition_point(|run| run.first <= id.as_u32()).checked_sub(1)?;
        let line_index = id
            .as_u32()
            .checked_sub(runs[entry_index].first)
            .filter(|&line_index| line_index < runs[entry_index].count)?;
        Some((entry_index, line_index as usize))
    }
}

impl BodyLoader for SectionLoader<'_> {
    fn load_body(&self, position: usize) -> Option<&str> {
        let bodies = &self.index.bodies.0;
        let entry_index = bodies.binary_search_by_key(&position, |&(position, _)| position as usize).ok()?;
        Some(self.bodies[entry_index].get_or_init(|| self.load_section(bodies[entry_index].1)))
    }

    fn has_node(&self, id: MetadataId) -> bool {
        self.find_node(id).is_some()
    }

    fn load_node(&self, id: MetadataId) -> Option<&str> {
        let (entry_index, line) = self.find_node(id)?;
        let lines = self.runs[entry_index].get_or_init(|| self.load_section(self.index.runs.0[entry_index].lines));
        let mut line_ends = memchr::memchr_iter(b'\n', lines.as_bytes());
        let start = if line == 0 { 0 } else { line_ends.nth(line - 1)? + 1 };
        lines[start..line_ends.next()?].split_once('=')?.1.strip_prefix(' ')
    }
}

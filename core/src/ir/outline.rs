//! An outline is a module without its function bodies and numbered nodes, which are loaded on demand.

use std::fmt::Debug;
use std::ops::Range;

use super::index::{Entity, EntityKind};
use super::{IrModule, MetadataId};

/// Loads the bodies and nodes that an outline omits.
pub(crate) trait BodyLoader: Debug + Sync {
    /// Returns the body that was removed at `position` in the outline.
    fn load_body(&self, position: usize) -> Option<&str>;
    fn has_node(&self, id: MetadataId) -> bool;
    /// The definition of a node, after the `= `.
    fn load_node(&self, id: MetadataId) -> Option<&str>;
}

/// All ranges are relative to the complete module's text.
#[derive(Debug)]
pub(crate) struct Outline {
    pub(crate) text: String,
    /// The position in `text` and the range of each removed body.
    pub(crate) bodies: Vec<(usize, Range<usize>)>,
    /// Sorted by node number.
    pub(crate) node_runs: Vec<NodeRun>,
}

/// Adjacent lines that define nodes with consecutive numbers.
#[derive(Debug)]
pub(crate) struct NodeRun {
    pub(crate) first: MetadataId,
    pub(crate) count: usize,
    pub(crate) lines: Range<usize>,
}

impl IrModule<'_> {
    /// The module's lines, each with its indentation.
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn build_outline(&self, max_nodes_per_run: usize) -> Outline {
        let node_runs = self.collect_node_runs(max_nodes_per_run);
        let bodies = self.entities(EntityKind::Definition).map(|entity| (entity.body.range(), true));
        let mut removed_ranges: Vec<_> = bodies.chain(node_runs.iter().map(|run| (run.lines.clone(), false))).collect();
        removed_ranges.sort_by_key(|(range, _)| range.start);
        let (mut text, mut bodies, mut copied_len) = (String::new(), Vec::new(), 0);
        for (range, is_body) in removed_ranges {
            text.push_str(&self.text[copied_len..range.start]);
            if is_body {
                bodies.push((text.len(), range.clone()));
            } else if copied_len < range.start {
                // Marks the removed range, so that the next entity does not acquire the blank line or comments before
                // it.
                text.extend([self.indent, ";\n"]);
            }
            copied_len = range.end;
        }
        text.push_str(&self.text[copied_len..]);
        Outline { text, bodies, node_runs }
    }

    fn collect_node_runs(&self, max_nodes: usize) -> Vec<NodeRun> {
        let mut runs = Vec::<NodeRun>::new();
        for (id, span) in self.index().nodes.iter_sorted() {
            let Range { start, end } = span.range();
            let start = memchr::memrchr(b'\n', &self.text.as_bytes()[..start]).map_or(0, |newline| newline + 1);
            match runs.last_mut() {
                Some(run)
                    if run.count < max_nodes && run.lines.end == start && run.first.0 + run.count as u32 == id.0 =>
                {
                    (run.count, run.lines.end) = (run.count + 1, end + 1);
                }
                _ => runs.push(NodeRun { first: id, count: 1, lines: start..end + 1 }),
            }
        }
        runs
    }

    /// The lines between the braces of a definition, or an empty string for any other entity.
    pub(super) fn get_body(&self, entity: &Entity) -> &str {
        let loaded_body = self.loader.and_then(|loader| loader.load_body(entity.body.range().start));
        loaded_body.unwrap_or_else(|| entity.body.slice(&self.text))
    }
}

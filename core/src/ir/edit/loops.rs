//! Removes source locations from loop metadata and preserves the other operands.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::metadata::find_node_references;
use crate::ir::{IrModule, MetadataId};

/// Computes replacement definitions for the tuples reachable from `!llvm.loop` attachments.
#[derive(Debug, Default)]
pub(super) struct LoopStripper {
    visited: FxHashSet<MetadataId>,
}

impl LoopStripper {
    /// Adds to `replacements` each tuple reachable from `root` that contains a location. A tuple that contains only
    /// locations maps to `None`.
    pub(super) fn strip_locations(
        &mut self,
        module: &IrModule,
        root: MetadataId,
        replacements: &mut FxHashMap<MetadataId, Option<String>>,
    ) {
        // Post-order traversal. A tuple reached through a cycle is treated as retained.
        let mut worklist = vec![(root, false)];
        while let Some((id, has_visited_operands)) = worklist.pop() {
            let Some(node) = module.get_node(id).filter(|node| node.kind.is_empty()) else { continue };
            if !has_visited_operands {
                if self.visited.insert(id) {
                    worklist.push((id, true));
                    worklist
                        .extend(node.operands().flat_map(find_node_references).map(|(_, operand)| (operand, false)));
                }
                continue;
            }
            let is_removed = |operand: &str| match MetadataId::parse(operand) {
                Some(operand) => {
                    module.get_metadata_kind(operand) == Some("DILocation") || replacements.get(&operand) == Some(&None)
                }
                None => operand.starts_with("!DILocation("),
            };
            let (removed_operands, retained_operands): (Vec<_>, Vec<_>) =
                node.operands().partition(|operand| is_removed(operand));
            if !removed_operands.is_empty() {
                let has_other_operands = retained_operands.iter().any(|operand| MetadataId::parse(operand) != Some(id));
                let prefix = if node.is_distinct { "distinct " } else { "" };
                replacements
                    .insert(id, has_other_operands.then(|| format!("{prefix}!{{{}}}", retained_operands.join(", "))));
            }
        }
    }
}

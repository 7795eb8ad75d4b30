//! Updates machine code when the metadata of its IR module is renumbered.

use rustc_hash::FxHashMap;

use crate::Result;
use crate::ir::{IrModule, MetadataId, Rewriter};
use crate::mir::Function;

/// Finishes `rewriter` with every node that `functions` reference, and renumbers those references.
pub(super) fn finish_rewrite(mut rewriter: Rewriter<'_>, functions: &mut [Function<'_>]) -> Result<IrModule<'static>> {
    // A function's own nodes are numbered after the IR's nodes, so all IR nodes must be copied first.
    let mut deferred_functions = Vec::new();
    for func in functions {
        if func.frame().machine_metadata.is_empty() {
            func.renumber_metadata(|id| rewriter.copy_node(id));
        } else {
            for_each_ir_node(func, |id| _ = rewriter.copy_node(id));
            deferred_functions.push(func);
        }
    }
    let first_free_number = rewriter.first_free_number();
    for func in deferred_functions {
        let local_node_numbers: FxHashMap<_, _> =
            func.frame().machine_metadata.iter().map(|node| node.id).zip(first_free_number..).collect();
        func.renumber_metadata(|id| {
            local_node_numbers.get(&id).map_or_else(|| rewriter.copy_node(id), |&new| MetadataId::from_u32(new))
        });
    }
    rewriter.finish()
}

/// Calls `visit` on the nodes that `func` references and does not define.
pub(super) fn for_each_ir_node(func: &Function<'_>, mut visit: impl FnMut(MetadataId)) {
    let local_node_ids: rustc_hash::FxHashSet<_> = func.frame().machine_metadata.iter().map(|node| node.id).collect();
    func.for_each_metadata(|id| {
        if !local_node_ids.contains(&id) {
            visit(id);
        }
    });
}

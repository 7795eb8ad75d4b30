//! The funclet of each block. A funclet is emitted as a separate function, so funclets cannot share code.

use cranelift_entity::SecondaryMap;
use mir_targets::OpcodeFlags;

use crate::ir::IrModule;
use crate::mir::{Block, BlockFlags, Function};

/// With these personalities a handler runs in the frame of the parent function.
const SEH_PERSONALITIES: [&str; 3] = ["__C_specific_handler", "_except_handler3", "_except_handler4"];

/// The entry block of each block's scope. `None` throughout for a function without funclets.
pub(crate) type EhScopes = SecondaryMap<Block, Option<Block>>;

pub(crate) fn compute_eh_scopes(func: &Function<'_>, ir: &IrModule<'_>) -> EhScopes {
    let mut scopes = EhScopes::new();
    let is_scope_entry =
        |block: Block| func[block].flags.intersects(BlockFlags::EH_SCOPE_ENTRY | BlockFlags::FUNCLET_ENTRY);
    let has_funclets = func.frame().has_eh_scopes || func.frame().has_eh_funclets;
    let Some(entry) = func.entry_block().filter(|_| has_funclets && func.blocks().any(is_scope_entry)) else {
        return scopes;
    };
    let personality = ir.find_function(func.name()).and_then(|function| function.personality());
    let is_seh = personality.is_some_and(|name| SEH_PERSONALITIES.contains(&name.trim_start_matches('@')));
    let find_scope_return =
        |block| func.terminators(block).find(|&inst| func[inst].has_property(OpcodeFlags::EH_SCOPE_RETURN));

    let roots = func.blocks().filter_map(|block| match block {
        _ if is_scope_entry(block) => Some((block, block)),
        _ if block == entry || func.predecessors(block).next().is_none() => Some((block, entry)),
        _ => (is_seh && func[block].is_landing_pad()).then_some((block, entry)),
    });
    // A catch-return references its continuation block, and the scope of that block.
    let continuations = func.blocks().filter_map(|block| {
        let mut targets = func.referenced_blocks(find_scope_return(block)?);
        Some((targets.next()?, targets.next().filter(|_| !is_seh).unwrap_or(entry)))
    });
    for (root, scope) in roots.chain(continuations) {
        let mut worklist = vec![root];
        while let Some(block) = worklist.pop() {
            if scopes[block].is_none() && (block == root || !func[block].is_landing_pad()) {
                scopes[block] = Some(scope);
                worklist.extend(func.successors(block).filter(|_| find_scope_return(block).is_none()));
            }
        }
    }
    scopes
}

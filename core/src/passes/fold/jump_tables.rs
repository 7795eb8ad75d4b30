//! Updates jump tables once, at the end of folding, since a large table may lose a block for each entry.

use crate::analysis::find_used_jump_tables;
use crate::mir::Function;

/// Forwards every entry, and empties the tables that no instruction uses any more.
pub(super) fn update_jump_tables(func: &mut Function<'_>) {
    let mut tables = func.frame().jump_tables.entries.clone();
    if tables.is_empty() {
        return;
    }
    for (table, is_used) in tables.iter_mut().zip(find_used_jump_tables(func)) {
        table.blocks.iter_mut().for_each(|block| *block = func.get_forwarded_block(*block));
        table.blocks.retain(|&block| is_used && func.contains_block(block));
    }
    if tables != func.frame().jump_tables.entries {
        func.frame_mut().jump_tables.entries = tables;
    }
}

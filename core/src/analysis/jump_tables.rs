//! Finds the jump tables that are in use, and the indirect branch targets that the CFG lacks.

use cranelift_entity::EntitySet;
use mir_targets::OpcodeFlags;

use crate::mir::{AddressBase, Block, Function, Operand};

/// For each jump table, whether an operand references it.
pub(crate) fn find_used_jump_tables(func: &Function<'_>) -> Vec<bool> {
    let mut is_used = vec![false; func.frame().jump_tables.entries.len()];
    for operand in func.all_insts().flat_map(|inst| func.operands(inst)) {
        if let Operand::Address(address) = *operand
            && let AddressBase::JumpTable(index) = func[address].base
        {
            is_used[index as usize] = true;
        }
    }
    is_used
}

/// The possible targets of an indirect branch that no such branch lists as a successor. They occur in hand-written MIR
/// that omits a `successors:` line, so their predecessor lists are incomplete.
pub(crate) fn find_unlisted_indirect_targets(func: &Function<'_>) -> Vec<Block> {
    let tables = &func.frame().jump_tables.entries;
    let labels = func.blocks().filter(|&block| func[block].is_address_taken());
    if tables.is_empty() && labels.clone().next().is_none() {
        return Vec::new();
    }
    let has_indirect_branch =
        |&block: &Block| func.terminators(block).any(|inst| func[inst].has_property(OpcodeFlags::INDIRECT_BRANCH));
    let (mut listed_successors, mut has_branch_without_successors) = (EntitySet::new(), false);
    for block in func.blocks().filter(has_indirect_branch) {
        listed_successors.extend(func.successors(block));
        has_branch_without_successors |= func.successors(block).len() == 0;
    }
    let is_unlisted = |case: &Block| !listed_successors.contains(*case);
    // A block address has uses other than branching, so it counts only if some indirect branch has no successors.
    let mut unlisted_labels: Vec<_> =
        labels.filter(|label| has_branch_without_successors && is_unlisted(label)).collect();
    if tables.iter().flat_map(|table| &table.blocks).any(is_unlisted) {
        let used_tables = tables.iter().zip(find_used_jump_tables(func)).filter(|(_, is_used)| *is_used);
        unlisted_labels.extend(used_tables.flat_map(|(table, _)| &table.blocks).copied().filter(is_unlisted));
    }
    unlisted_labels
}

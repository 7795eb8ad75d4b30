//! The rule for alias information in loops.
//!
//! An IR pointer or an alias scope in a memory operand describes the current iteration, and LLVM compares two of them
//! as if they belonged to the same one. So where the original takes a back edge between two such accesses, the result
//! must pass a join between them, which ends every scheduling region.

use super::program::{Operation, Program};
use super::simulation::Simulation;
use super::state::PendingStep;
use crate::Result;
use crate::mir::Block;

/// The accesses with iteration-specific alias information since the result last entered a join.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum RegionAccesses {
    #[default]
    None,
    CurrentIteration,
    EarlierIteration,
}

impl Program<'_> {
    /// Whether `block` is the entry block, has an implicit entry, or lacks a single predecessor.
    pub(super) fn is_join(&self, block: Block) -> bool {
        let func = self.func;
        func.single_predecessor(block).is_none()
            || func.entry_block() == Some(block)
            || func[block].has_implicit_entry()
    }
}

impl Simulation<'_, '_> {
    pub(super) fn record_result_edge(&mut self, target: Block) {
        if self.pair.result.is_join(target) {
            let position = &mut self.state.position;
            position.region_accesses = RegionAccesses::None;
            let unmarked_operations = position.operations.iter_mut().rev().take_while(|pending| !pending.precedes_join);
            unmarked_operations.for_each(|pending| pending.precedes_join = true);
        }
    }

    pub(super) fn record_original_edge(&mut self, source: Block, target: Block) {
        if self.pair.dominators.dominates(target, source) {
            let position = &mut self.state.position;
            if position.region_accesses == RegionAccesses::CurrentIteration {
                position.region_accesses = RegionAccesses::EarlierIteration;
            }
            let reorderings = position.operations.iter_mut().flat_map(|pending| &mut pending.reorderings);
            reorderings.for_each(|reordering| reordering.crosses_back_edge = true);
        }
    }

    /// Called after the original has executed the operation that matches `pending`, the result's `counterpart`.
    pub(super) fn check_iteration(&mut self, pending: &PendingStep<'_>, counterpart: &Operation) -> Result<()> {
        let accesses = &mut self.state.position.region_accesses;
        if counterpart.effects.has_iteration_alias_info && !pending.precedes_join {
            if *accesses == RegionAccesses::EarlierIteration {
                let message = "now follows an access whose memory operands describe the previous loop iteration";
                return Err(self.pair.result.build_error(counterpart.inst, message));
            }
            *accesses = RegionAccesses::CurrentIteration;
        }
        Ok(())
    }
}

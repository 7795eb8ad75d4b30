//! Relocates debug instructions from removed blocks, without making them apply to another path.

use std::iter::successors;

use mir_targets::OpcodeFlags;
use smallvec::SmallVec;

use super::BranchFolder;
use crate::mir::{Block, DebugKind, DebugValue, DebugVariableSet, Inst, Position};

/// With more predecessors than this, debug values are not copied into each.
const MAX_COPIES: usize = 16;
/// How many leading debug instructions of a block are searched for one that makes an undef value redundant.
const MAX_SEARCHED_DEBUG_INSTS: usize = 256;

impl BranchFolder<'_, '_> {
    /// Relocates `run`, the debug instructions of a chain of blocks without code that starts at `block`. The
    /// predecessors of `block` are about to enter `target` directly, as other paths may. `target` is `block` itself if
    /// that is about to gain predecessors.
    pub(super) fn salvage(&mut self, run: &[Inst], block: Block, target: Block) {
        run.iter().for_each(|&inst| self.func.erase_inst(inst));
        let run = self.remove_superseded(run, DebugVariableSet::default());
        if run.is_empty() {
            return;
        }
        let predecessors: SmallVec<_, { MAX_COPIES + 1 }> =
            self.func.predecessors(block).take(MAX_COPIES + 1).collect();
        let is_entry = |block| self.func.entry_block() == Some(block);
        let can_move_to_predecessors = predecessors.len() <= MAX_COPIES
            && !is_entry(block)
            && !self.func[block].has_implicit_entry()
            && predecessors.iter().all(|&predecessor| self.flows_only_into(predecessor, block));
        let can_move_to_target = target != block && self.func.single_predecessor(target).is_some() && !is_entry(target);
        if can_move_to_predecessors && (predecessors.len() == 1 || !can_move_to_target) {
            // If one copy of a `DBG_PHI` were erased later, the others would also be used for its path.
            let may_copy =
                |inst: &Inst| predecessors.len() == 1 || self.func[*inst].debug_kind() != Some(DebugKind::Phi);
            let run: SmallVec<_, 8> = run.into_iter().filter(may_copy).collect();
            for predecessor in predecessors {
                let position = self.func.position_before_terminators(predecessor);
                for &inst in &run {
                    let copy = self.func.copy_inst(inst);
                    self.func.move_inst(copy, position);
                }
            }
        } else if can_move_to_target {
            run.iter().rev().for_each(|&inst| self.func.move_inst(inst, Position::Start(target)));
        } else {
            self.insert_undef_values(&run, target);
        }
    }

    /// `block` has no code but a jump, and is about to be bypassed in favour of `target`. Relocates its debug
    /// instructions together with those of the whole chain of such blocks, which would otherwise move one block at a
    /// time.
    pub(super) fn salvage_chain(&mut self, block: Block, target: Block) {
        if !self.func.insts(block).any(|inst| self.func[inst].is_debug()) {
            return;
        }
        let func = &*self.func;
        let is_chain_block = |&link: &Block| {
            link != block
                && func.entry_block() != Some(link)
                && !self.unremovable_blocks.contains(link)
                && func.single_successor(link).is_some()
                && self.get_first_code(link).is_none_or(|first| self.context.branches.is_jump(func, first))
        };
        let chain_predecessors =
            successors(Some(block), |&below| func.single_predecessor(below).filter(is_chain_block));
        let mut chain: SmallVec<_, 4> = chain_predecessors.collect();
        chain.reverse();
        let (first_block, mut target) = (chain[0], target);
        while target != first_block && func.single_predecessor(target).is_some() && is_chain_block(&target) {
            chain.push(target);
            target = func.single_successor(target).expect("a link has one successor");
        }
        let insts = chain.into_iter().flat_map(|link| func.insts(link));
        let run: SmallVec<_, 8> = insts.filter(|&inst| func[inst].is_debug()).collect();
        self.salvage(&run, first_block, target);
    }

    /// Whether a debug value above the terminators of `block` is valid in `successor` and reaches no other block.
    fn flows_only_into(&self, block: Block, successor: Block) -> bool {
        // A conditional tail call leaves the function without a CFG edge.
        let interferes = |inst: Inst| {
            self.func[inst].has_property(OpcodeFlags::RETURN) || self.func.regs(inst).any(|operand| operand.is_def())
        };
        self.func.single_successor(block) == Some(successor) && !self.func.terminators(block).any(interferes)
    }

    /// Returns `run` without the values that a later one in `run`, or one in `later_variables`, replaces before any
    /// code runs.
    fn remove_superseded(&self, run: &[Inst], mut later_variables: DebugVariableSet) -> SmallVec<Inst, 8> {
        let is_needed = |inst: &Inst| {
            DebugValue::from_inst(self.func, *inst)
                .is_none_or(|value| later_variables.insert(value.variable(self.func, self.context.ir)))
        };
        let mut needed_insts: SmallVec<_, _> = run.iter().copied().rev().filter(is_needed).collect();
        needed_insts.reverse();
        needed_insts
    }

    /// Inserts an undef value for each variable of `run`, so that none appears to keep an older value.
    fn insert_undef_values(&mut self, run: &[Inst], block: Block) {
        let mut assigned_variables = DebugVariableSet::default();
        let leading_debug_insts =
            self.func.insts(block).take_while(|&inst| self.func[inst].is_debug()).take(MAX_SEARCHED_DEBUG_INSTS);
        for value in leading_debug_insts.filter_map(|inst| DebugValue::from_inst(self.func, inst)) {
            assigned_variables.insert(value.variable(self.func, self.context.ir));
        }
        for inst in self.remove_superseded(run, assigned_variables).into_iter().rev() {
            if let Some(value) = DebugValue::from_inst(self.func, inst) {
                let undef_value = value.create_undef_copy(self.func, self.context.ir);
                self.func.move_inst(undef_value, Position::Start(block));
            }
        }
    }
}

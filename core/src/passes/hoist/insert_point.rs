//! The insertion point of hoisted instructions.

use crate::analysis::{CrossedRegisters, find_non_register_effect};
use crate::mir::{Block, Function, Inst, Operand};
use crate::passes::remarks::{LegalityResult, MissedReason, check_no_live_defs, reject_if_some};

#[derive(Debug)]
pub(super) struct InsertPoint {
    pub(super) before: Inst,
    /// The code from `before` to the end of the block.
    pub(super) passed: CrossedRegisters,
}

impl InsertPoint {
    /// Returns the position above the branch, or above the adjacent instruction that computes its condition.
    pub(super) fn find(func: &Function<'_>, block: Block) -> LegalityResult<Self> {
        let before = func.terminators(block).last().ok_or(MissedReason::UnknownBranch)?;
        let mut point = Self { before, passed: CrossedRegisters::default() };
        for branch in func.terminators(block) {
            check_no_live_defs(func, branch)?;
            point.passed.prepend_inst(func, branch);
        }
        let previous_inst = func.insts_before(point.before).find(|&inst| !func[inst].is_debug_or_probe());
        if let Some(condition) = previous_inst.filter(|&inst| point.computes_condition(func, inst)) {
            reject_if_some(
                find_non_register_effect(func, condition)
                    .map(|effect| MissedReason::ImmovableCondition(condition, effect)),
            )?;
            point.passed.prepend_inst(func, condition);
            point.before = condition;
        }
        Ok(point)
    }

    /// Whether `inst` defines a register that the branch reads. The result of a call does not count.
    fn computes_condition(&self, func: &Function<'_>, inst: Inst) -> bool {
        let operands_before_mask = func.operands(inst).iter().take_while(|operand| !operand.is_register_mask());
        operands_before_mask
            .filter_map(Operand::reg)
            .any(|operand| operand.is_def() && self.passed.read.overlaps(operand.reg))
    }
}

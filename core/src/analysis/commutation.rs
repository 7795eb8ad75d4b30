//! Commutable operands.

use crate::mir::{Function, Inst};

/// The indices of two operands of `inst` that can be swapped with no other change.
pub(crate) fn find_commutable_operands(func: &Function<'_>, inst: Inst) -> Option<[usize; 2]> {
    let get_immediate = |index: usize| func.operands(inst).get(index)?.imm();
    func.description().instr_info().find_commutable_operands(func.opcode_name(inst), &get_immediate)
}

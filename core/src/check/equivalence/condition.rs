//! Decodes a conditional branch into a test and the set of its outcomes on which the branch is taken.

use crate::check::target::{BranchTest, Outcomes, get_target_model};
use crate::mir::{Function, Inst, Operand};

/// A conditional branch or tail call.
pub(super) struct Condition<'f> {
    /// The test that is applied to `operands`. Inverse opcodes have the same predicate.
    pub(super) predicate: &'f str,
    pub(super) operands: Vec<Operand>,
    pub(super) taken: Outcomes,
}

/// `None` for any other instruction. An unrecognised branch is then compared as an ordinary operation.
pub(super) fn decode_condition<'f>(func: &'f Function<'_>, inst: Inst) -> Option<Condition<'f>> {
    let operands = func.operands(inst);
    let (test, taken) = get_target_model(func).decode_branch(func.opcode_name(inst), operands)?;
    let (predicate, operands) = match test {
        BranchTest::Flags => {
            let flags_register = Some(func.description().flags_register());
            let is_flags =
                |operand: &&Operand| operand.reg().and_then(|operand| operand.reg.physical()) == flags_register;
            ("flags", vec![*operands.iter().find(is_flags)?])
        }
        BranchTest::Operands { predicate, first_index } => {
            let is_input = |operand: &Operand| operand.block().is_none() && !operand.is_implicit();
            (predicate, operands[first_index..].iter().copied().filter(is_input).collect())
        }
    };
    Some(Condition { predicate, operands, taken })
}

//! The reasons why an instruction is not moved. The legality checks return them, and `--explain` renders them.

use smallvec::SmallVec;

use crate::analysis::{CrossedRegisters, Effect, Hazard, MemoryHazard};
use crate::mir::{Block, Function, Inst, Reg, RegOperand};

#[derive(Clone, Copy, Debug)]
pub(crate) enum MissedReason {
    /// The block does not end in an analysable branch.
    UnknownBranch,
    /// A switch of the function has cases that are not among its successors.
    UnlistedCase,
    /// The function is laid out, and moving its code would invalidate what LLVM's late passes established.
    LateInvariant,
    SharedSuccessor(Block),
    FrameBoundary,
    BranchDefines(Inst, Reg),
    /// The instruction that computes the condition cannot be crossed.
    ImmovableCondition(Inst, Effect),
    EmptySuccessor,
    DifferentInsts,
    NothingInCommon,
    /// The copies disagree on whether the register is killed or dead.
    LivenessFlags(Reg),
    NeedsPhi(Reg),
    Effect(Effect),
    /// An instruction that no other may cross.
    Barrier(Inst, Effect),
    Memory(Inst, MemoryHazard),
    /// The operand conflicts with the code between `above` and the copies.
    Register {
        operand: RegOperand,
        hazard: Hazard,
        above: Inst,
    },
    /// Hoisting is legal, but the pass reached a limit first.
    LimitReached,
}

/// `Ok`, or the reason why a move is illegal.
pub(super) type LegalityResult<T = ()> = Result<T, MissedReason>;

pub(super) fn require(condition: bool, otherwise: MissedReason) -> LegalityResult {
    if condition { Ok(()) } else { Err(otherwise) }
}

pub(super) fn reject_if_some(reason: Option<MissedReason>) -> LegalityResult {
    reason.map_or(Ok(()), Err)
}

/// Checks that an instruction with `operands` may cross `crossed_registers`, whose first instruction is
/// `first_crossed_inst`.
pub(super) fn check_register_crossing<'o>(
    mut operands: impl Iterator<Item = &'o RegOperand>,
    crossed_registers: &CrossedRegisters,
    first_crossed_inst: Inst,
) -> LegalityResult {
    reject_if_some(operands.find_map(|&operand| {
        crossed_registers.find_hazard(&operand).map(|hazard| MissedReason::Register {
            operand,
            hazard,
            above: first_crossed_inst,
        })
    }))
}

/// Checks that `branch` has no live def.
pub(super) fn check_no_live_defs(func: &Function<'_>, branch: Inst) -> LegalityResult {
    let def = func.regs(branch).find(|operand| operand.is_def() && !operand.is_dead());
    reject_if_some(def.map(|def| MissedReason::BranchDefines(branch, def.reg)))
}

#[derive(Debug)]
pub(crate) struct MissedRemark {
    /// The instructions that are not hoisted, one in each successor. Empty if the reason is the branch itself.
    pub(crate) copies: SmallVec<Inst, 2>,
    pub(crate) reason: MissedReason,
}

impl From<MissedReason> for MissedRemark {
    fn from(reason: MissedReason) -> Self {
        Self { copies: SmallVec::new(), reason }
    }
}

/// Checks that `successor` is entered only from the branch that ends `head`.
pub(super) fn check_single_entry(func: &Function<'_>, head: Block, successor: Block) -> LegalityResult {
    let has_single_entry = func.single_predecessor(successor) == Some(head)
        && successor != head
        && func.entry_block() != Some(successor)
        && !func[successor].has_implicit_entry();
    require(has_single_entry, MissedReason::SharedSuccessor(successor))
}

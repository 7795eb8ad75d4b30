//! The instructions that both successors begin with, and that may move to the insertion point.

use super::InstPair;
use super::insert_point::InsertPoint;
use super::two_way_branch::TwoWayBranch;
use crate::analysis::{Effect, find_non_register_effect};
use crate::mir::{Block, Function, Inst, InstData, RegFlags, RegOperand};
use crate::passes::remarks::{LegalityResult, MissedReason, check_register_crossing, reject_if_some, require};

/// Bounds the search for an unwind directive. Saving every register of either target takes fewer instructions.
const MAX_PROLOGUE_LENGTH: usize = 128;

pub(super) fn iter_pairs(func: &Function<'_>, branch: &TwoWayBranch) -> impl Iterator<Item = InstPair> {
    func.non_debug_insts(branch.taken)
        .zip(func.non_debug_insts(branch.other))
        .map(|(kept, erased)| InstPair { kept, erased })
}

/// A cheap test that rejects nearly every block without analysing its branches.
#[inline]
pub(super) fn may_have_common_prefix(func: &Function<'_>, head: Block) -> bool {
    let mut first_opcodes =
        func.successors(head).map(|successor| func.non_debug_insts(successor).next().map(|first| func[first].opcode()));
    first_opcodes.len() > 2 || (first_opcodes.len() == 2 && first_opcodes.next() == first_opcodes.next())
}

pub(super) fn check_first_pair(func: &Function<'_>, branch: &TwoWayBranch) -> LegalityResult {
    let first = iter_pairs(func, branch).next().ok_or(MissedReason::EmptySuccessor)?;
    require(func.are_identical(first.kept, first.erased), MissedReason::DifferentInsts)
}

/// The error is the reason why the first pair cannot be hoisted.
pub(super) fn find_common_prefix(
    func: &Function<'_>,
    branch: &TwoWayBranch,
    point: &InsertPoint,
) -> LegalityResult<Vec<InstPair>> {
    let mut prefix = Vec::new();
    for pair in iter_pairs(func, branch) {
        match check_hoistable(func, point, pair) {
            Ok(()) => prefix.push(pair),
            Err(reason) if prefix.is_empty() => return Err(reason),
            Err(_) => break,
        }
    }
    require(!prefix.is_empty(), MissedReason::EmptySuccessor).map(|()| prefix)
}

fn check_hoistable(func: &Function<'_>, point: &InsertPoint, InstPair { kept, erased }: InstPair) -> LegalityResult {
    let iter_register_operands = |inst| func.iter_bundle(inst).flat_map(|member| func.regs(member));
    require(func.are_identical(kept, erased), MissedReason::DifferentInsts)?;
    for inst in [kept, erased] {
        reject_if_some(find_non_register_effect(func, inst).map(MissedReason::Effect))?;
        check_register_crossing(iter_register_operands(inst), &point.passed, point.before)?;
        require(!precedes_unwind_directive(func, inst), MissedReason::Effect(Effect::DescribedByUnwindInfo))?;
    }
    let get_liveness_flags = |operand: &RegOperand| operand.flags & (RegFlags::KILLED | RegFlags::DEAD);
    let mismatch = iter_register_operands(kept)
        .zip(iter_register_operands(erased))
        .find(|(left, right)| get_liveness_flags(left) != get_liveness_flags(right));
    reject_if_some(mismatch.map(|(operand, _)| MissedReason::LivenessFlags(operand.reg)))?;
    let live_in =
        iter_register_operands(kept).find(|def| def.is_def() && !def.is_dead() && def.reg.physical().is_some());
    reject_if_some(live_in.filter(|_| func.frame().may_have_phis()).map(|def| MissedReason::NeedsPhi(def.reg)))
}

/// Whether an unwind directive follows that describes the effect of `inst` on the frame. Directives never move, so the
/// unwind table would be wrong for any instruction between the two.
fn precedes_unwind_directive(func: &Function<'_>, inst: Inst) -> bool {
    if !func[inst].is_prologue_or_epilogue() && !func.defines_register(inst, func.description().stack_pointer()) {
        return false;
    }
    let following_insts = func.insts_after(inst).map(|inst| &func[inst]).filter(|data| !data.is_debug());
    let ends_search = |&(index, data): &(usize, &InstData)| {
        index == MAX_PROLOGUE_LENGTH || data.is_unwind_directive() || !data.is_prologue_or_epilogue()
    };
    following_insts
        .enumerate()
        .find(ends_search)
        .is_some_and(|(index, data)| index == MAX_PROLOGUE_LENGTH || data.is_unwind_directive())
}

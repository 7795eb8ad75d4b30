//! Hoisting: the instructions that both successors of a branch begin with move above the branch.
//!
//! `two_way_branch` finds the successors, `insert_point` the position, `prefix` the instructions that may move there,
//! and `debug` updates the debug instructions. All four only read the function. The result is a list of edits, so a
//! rejected hoist changes nothing.

mod debug;
mod insert_point;
mod prefix;
mod two_way_branch;

use self::debug::DebugPlan;
use self::insert_point::InsertPoint;
use self::two_way_branch::TwoWayBranch;
use super::debug_edits::DebugEdits;
use super::editor::{Editor, edit_function};
use super::remarks::{LegalityResult, MissedReason, MissedRemark};
use super::{Context, FunctionPass, Invocation, Restriction, Stats, aggressive};
use crate::analysis::find_unlisted_indirect_targets;
use crate::mir::{Block, Edit, Function, Inst, Position};

/// Identical instructions, one in each successor.
#[derive(Clone, Copy, Debug)]
struct InstPair {
    /// The copy in the taken successor, which is the one that moves.
    kept: Inst,
    erased: Inst,
}

pub(super) struct Hoist;

impl FunctionPass for Hoist {
    fn get_least_restriction(&self) -> Restriction {
        Restriction::KeepControlFlow
    }

    fn run(&self, func: &mut Function<'_>, invocation: Invocation<'_>) -> Stats {
        // A case that no edge leads to could be mistaken for a successor with one predecessor.
        if !find_unlisted_indirect_targets(func).is_empty() {
            return Stats::default();
        }
        edit_function(func, invocation, |editor| {
            hoist_all(editor);
            if editor.context.options.aggressive {
                aggressive::hoist_all(editor);
            }
        })
    }

    fn find_missed_remarks(&self, func: &Function<'_>, context: &Context<'_>, block: Block) -> Vec<MissedRemark> {
        let basic_remark = find_missed_remark(func, context, block);
        let remarks = context.options.aggressive.then(|| aggressive::find_missed_remarks(func, context, block));
        let Some(mut remarks) = remarks.flatten() else { return vec![basic_remark] };
        if remarks.is_empty() {
            // The aggressive search ends at a call or a terminator, which the successors may have in common.
            let starts_identically =
                !basic_remark.copies.is_empty() && !matches!(basic_remark.reason, MissedReason::DifferentInsts);
            remarks.push(if starts_identically { basic_remark } else { MissedReason::NothingInCommon.into() });
        }
        remarks
    }
}

/// Hoists until nothing is left to hoist.
pub(super) fn hoist_all(editor: &mut Editor<'_, '_>) {
    editor.run_worklist(hoist_into, |func, block| func.single_predecessor(block));
}

/// Hoists the common prefix of the two successors of `block`. Returns whether any instruction was hoisted.
pub(super) fn hoist_into(editor: &mut Editor<'_, '_>, block: Block) -> bool {
    let (func, context) = (&*editor.func, editor.context);
    if !prefix::may_have_common_prefix(func, block) {
        return false;
    }
    let Ok(branch) = TwoWayBranch::analyze(func, context.branches, block) else { return false };
    let Ok((point, copies)) = select_insts(func, &branch) else { return false };
    tracing::debug!(function = func.name(), block = func[block].number, instructions = copies.len(), "hoisting");
    editor.apply_edits(&plan_hoist(editor.debug_edits(), &branch, &point, &copies));
    // Neither block is a successor of the other, so one update of each list is enough.
    editor.update_live_ins(branch.taken);
    editor.update_live_ins(branch.other);
    editor.stats.hoists += 1;
    editor.stats.hoisted_instructions += copies.len() as u64;
    true
}

#[inline]
fn select_insts(func: &Function<'_>, branch: &TwoWayBranch) -> LegalityResult<(InsertPoint, Vec<InstPair>)> {
    prefix::check_first_pair(func, branch)?;
    let point = InsertPoint::find(func, branch.head)?;
    prefix::find_common_prefix(func, branch, &point).map(|copies| (point, copies))
}

/// Why [`hoist_into`] would do nothing.
fn find_missed_remark(func: &Function<'_>, context: &Context<'_>, block: Block) -> MissedRemark {
    TwoWayBranch::analyze(func, context.branches, block).map_or_else(MissedRemark::from, |branch| MissedRemark {
        copies: prefix::iter_pairs(func, &branch).take(1).flat_map(|pair| [pair.kept, pair.erased]).collect(),
        reason: select_insts(func, &branch).err().unwrap_or(MissedReason::LimitReached),
    })
}

fn plan_hoist(debug: DebugEdits<'_>, branch: &TwoWayBranch, point: &InsertPoint, copies: &[InstPair]) -> Vec<Edit> {
    let mut edits = Vec::new();
    let func = debug.func;
    let mut debug = DebugPlan::new(debug, branch, point, copies);
    debug.update_branching_block(&mut edits);
    for &InstPair { kept, erased } in copies {
        debug.update_above_pair(InstPair { kept, erased }, &mut edits);
        for inst in func.iter_bundle(kept) {
            let kills = (0..func.operands(inst).len()).filter(|&index| {
                func.operands(inst)[index].reg().is_some_and(|used| point.passed.invalidates_kill_flag(used))
            });
            edits.extend(kills.map(|operand| Edit::ClearKill { inst, operand }));
        }
        edits.push(Edit::Merge { kept, duplicate: erased });
        edits.push(Edit::Move { inst: kept, to: Position::Before(point.before) });
    }
    debug.update_successors(&mut edits);
    edits
}

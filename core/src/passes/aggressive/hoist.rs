//! Hoists an instruction that every successor of a block executes into that block.

use std::iter::once;

use mir_targets::OpcodeFlags;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::apply_moves;
use super::copies::{IdenticalInsts, Window, check_crossing, check_memory_crossing, collect_window};
use crate::analysis::{CrossedRegisters, RegisterAliasSet};
use crate::mir::{Block, DebugKind, DebugValue, Edit, Function, Inst, Position, RegOperand};
use crate::passes::debug_edits::DebugEdits;
use crate::passes::editor::Editor;
use crate::passes::remarks::{
    LegalityResult, MissedReason, MissedRemark, check_no_live_defs, check_register_crossing, check_single_entry,
    require,
};

/// The maximum number of instructions between the insertion point and the branch.
const MAX_INSERT_DISTANCE: usize = 8;
/// The maximum number of debug values that are copied below one store. The next store can invalidate them again.
const MAX_COPIED_VALUES: usize = 32;

/// Returns whether any instruction was hoisted.
pub(super) fn hoist_into(editor: &mut Editor<'_, '_>, head: Block) -> bool {
    let Ok(successors) = find_successors(editor.func, head) else { return false };
    let hoisted_count = apply_moves(editor, head, |debug| plan_hoist(debug, head, &successors, |_, _| {}));
    if hoisted_count > 0 {
        successors.iter().for_each(|&successor| editor.update_live_ins(successor));
        editor.stats.hoists += 1;
        editor.stats.hoisted_instructions += hoisted_count * (successors.len() as u64 - 1);
    }
    hoisted_count > 0
}

/// Why [`hoist_into`] would do nothing: one remark for the branch, or one for each instruction that all successors
/// have.
pub(super) fn find_missed_remarks(debug: DebugEdits<'_>, head: Block) -> Vec<MissedRemark> {
    let mut remarks = Vec::new();
    let on_rejected = |copies: &IdenticalInsts, reason| {
        remarks.push(MissedRemark { copies: copies.0.iter().map(|copy| copy.inst).collect(), reason })
    };
    match find_successors(debug.func, head).map(|successors| plan_hoist(debug, head, &successors, on_rejected)) {
        Err(reason) => remarks.push(reason.into()),
        Ok(Some(_)) => remarks.push(MissedReason::LimitReached.into()),
        Ok(None) => {}
    }
    remarks
}

/// The successors of `head` other than landing pads, if `head` is the only predecessor of each.
fn find_successors(func: &Function<'_>, head: Block) -> LegalityResult<SmallVec<Block, 2>> {
    // A landing pad is entered from a call, which stays above the hoisted instructions.
    let successors = func.successors(head).filter(|&successor| !func[successor].is_landing_pad());
    require(successors.clone().nth(1).is_some(), MissedReason::UnknownBranch)?;
    successors.clone().try_for_each(|successor| check_single_entry(func, head, successor))?;
    require(func.terminators(head).next().is_some(), MissedReason::UnknownBranch)?;
    for inst in func.terminators(head) {
        let only_branches = func[inst].has_property(OpcodeFlags::BRANCH)
            && !func[inst].has_property(OpcodeFlags::CALL | OpcodeFlags::RETURN | OpcodeFlags::MAY_STORE)
            && func.attributes(inst).is_none();
        require(only_branches, MissedReason::UnknownBranch)?;
        check_no_live_defs(func, inst)?;
    }
    Ok(successors.collect())
}

/// The edits that hoist one instruction. `on_rejected` receives each earlier candidate that cannot be hoisted.
fn plan_hoist(
    debug: DebugEdits<'_>,
    head: Block,
    successors: &[Block],
    mut on_rejected: impl FnMut(&IdenticalInsts, MissedReason),
) -> Option<Vec<Edit>> {
    let func = debug.func;
    let windows: SmallVec<Window, 2> =
        successors.iter().map(|&successor| collect_window(func, func.non_debug_insts(successor))).collect();
    IdenticalInsts::find_all(func, &windows).find_map(|copies| {
        copies.check_crossing_windows(func, &windows).map_err(|reason| on_rejected(&copies, reason)).ok()?;
        let operands = copies.merged_operands(func);
        let point = InsertPoint::find(func, head, &copies, &windows, &operands)
            .map_err(|reason| on_rejected(&copies, reason))
            .ok()?;
        let mut edits = Vec::new();
        update_debug_insts(debug, &copies, &point, &mut edits);
        copies.plan_merge(&mut edits);
        let kills = operands.iter().filter(|(_, use_operand)| point.passed.invalidates_kill_flag(use_operand));
        edits.extend(kills.map(|&(operand, _)| Edit::ClearKill { inst: copies.kept(), operand }));
        edits.push(Edit::Move { inst: copies.kept(), to: Position::Before(point.before) });
        Some(edits)
    })
}

#[derive(Clone)]
struct InsertPoint {
    before: Inst,
    /// The instructions on all paths from here to the copies.
    passed: CrossedRegisters,
}

impl InsertPoint {
    /// The lowest legal insertion point, or the one above it if the lowest would separate a compare from its branch.
    fn find(
        func: &Function<'_>,
        head: Block,
        copies: &IdenticalInsts,
        windows: &[Window],
        operands: &[(usize, RegOperand)],
    ) -> LegalityResult<Self> {
        let before = func.terminators(head).last().ok_or(MissedReason::UnknownBranch)?;
        let mut point = Self { before, passed: CrossedRegisters::default() };
        for (copy, window) in copies.0.iter().zip(windows) {
            let mut successor_registers = CrossedRegisters::default();
            window[..copy.depth].iter().rev().for_each(|&inst| successor_registers.prepend_inst(func, inst));
            point.passed.union_with(&successor_registers);
        }
        for branch in func.terminators(head) {
            copies.0.iter().try_for_each(|copy| check_memory_crossing(func, copy.inst, branch))?;
            point.passed.prepend_inst(func, branch);
        }
        let check_position = |point: &Self| {
            check_register_crossing(operands.iter().map(|(_, operand)| operand), &point.passed, point.before)
        };
        // Crossing an identical instruction gains nothing, and `--check` could not distinguish the two.
        let is_crossable = |&inst: &Inst| {
            !func.are_identical(copies.kept(), inst)
                && copies.0.iter().all(|copy| check_crossing(func, copy.inst, inst).is_ok())
        };
        let preceding_insts = func.insts_before(point.before).filter(|&inst| !func[inst].is_debug());
        let mut preceding_insts = preceding_insts.take(MAX_INSERT_DISTANCE).take_while(is_crossable);
        let below_condition = check_position(&point).map(|()| point.clone());
        // Only a dead def can become legal higher up, above the def that it would have clobbered.
        for inst in preceding_insts.by_ref() {
            if below_condition.is_ok() && !func.defines_register(inst, func.description().flags_register()) {
                break;
            }
            point.passed.prepend_inst(func, inst);
            point.before = inst;
            if check_position(&point).is_ok() {
                return Ok(point);
            } else if below_condition.is_ok() {
                break;
            }
        }
        below_condition
    }
}

/// Invalidates the debug instructions that use a register or memory that the hoisted instruction overwrites.
fn update_debug_insts(debug: DebugEdits<'_>, copies: &IdenticalInsts, point: &InsertPoint, edits: &mut Vec<Edit>) {
    let func = debug.func;
    let (defs, may_store) = (copies.defs(func), copies.stores(func));
    let mut update_debug_inst = |inst: Inst, copy_before: Option<Inst>| {
        let value = DebugValue::from_inst(func, inst);
        let loses_memory = may_store && debug.may_read_memory(inst);
        let loses_register = debug.uses_any_register(inst, &defs);
        match value {
            _ if !loses_memory && !loses_register => {}
            None if loses_register => {
                edits.push(debug.hoist_or_erase_dbg_phi(inst, point.before, &point.passed.written))
            }
            Some(value) if value.is_undefined(func) => {}
            _ => {
                // At the store's old position, memory has its original contents.
                let restored_value = value.zip(copy_before).filter(|_| !loses_register);
                edits.extend(
                    restored_value.map(|(value, copy)| Edit::CloneDebugValue { value, at: Position::Before(copy) }),
                );
                debug.invalidate_debug_inst(inst, edits);
            }
        }
    };
    func.insts_after(point.before).filter(|&inst| func[inst].is_debug()).for_each(|inst| update_debug_inst(inst, None));
    for copy in &copies.0 {
        let preceding_insts = func.insts_before(copy.inst);
        // Only a value that the store has invalidated needs a copy.
        let valid_values =
            debug.find_valid_values(preceding_insts.clone().filter(|_| may_store), RegisterAliasSet::default());
        let valid_values: FxHashSet<_> = valid_values
            .map(|(_, value)| value.inst())
            .filter(|&inst| debug.may_read_memory(inst))
            .take(MAX_COPIED_VALUES)
            .collect();
        for inst in preceding_insts.filter(|&inst| func[inst].debug_kind().is_some_and(|kind| kind != DebugKind::Label))
        {
            update_debug_inst(inst, valid_values.contains(&inst).then_some(copy.inst));
        }
    }
    let positions_after_copies: SmallVec<_, 2> =
        copies.0.iter().filter_map(|copy| func.position_after(copy.inst)).collect();
    debug.invalidate_reordered_defs(once(copies.kept()), &point.passed.written, &positions_after_copies, edits);
}

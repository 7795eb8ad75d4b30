//! Sinks an instruction that every predecessor of a block executes into that block.

use std::collections::BTreeSet;
use std::iter::once;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::apply_moves;
use super::copies::{IdenticalInsts, InstCopy, Window, collect_window};
use crate::analysis::{RegisterAliasSet, ResolvedRef, ends_relaxable_sequence};
use crate::mir::{Block, DebugValue, DebugVariable, Edit, Function, Inst, Position, RegFlags, RegOperand};
use crate::passes::Context;
use crate::passes::debug_edits::DebugEdits;
use crate::passes::editor::Editor;

/// Returns whether any instruction was sunk.
pub(super) fn sink_into(editor: &mut Editor<'_, '_>, join: Block) -> bool {
    let Some(sources) = find_sources(editor.func, editor.context, join) else { return false };
    let sunk_count = apply_moves(editor, join, |debug| plan_sink(debug, join, &sources));
    if sunk_count > 0 {
        editor.update_live_ins(join);
        editor.stats.sunk_instructions += sunk_count * (sources.len() as u64 - 1);
    }
    sunk_count > 0
}

/// The predecessors of `join`, if it has no implicit entry and is the only successor of each.
fn find_sources(func: &Function<'_>, context: &Context<'_>, join: Block) -> Option<SmallVec<Block, 2>> {
    let only_jumps = |source: Block| {
        source != join
            && func.single_successor(source).is_some()
            && func.terminators(source).all(|inst| context.branches.is_jump(func, inst))
    };
    let is_join = func.predecessors(join).nth(1).is_some()
        && func.predecessors(join).all(only_jumps)
        && func.entry_block() != Some(join)
        && !func[join].has_implicit_entry()
        && !func[join].is_address_taken()
        // A leading unwind directive describes the frame on entry, and must stay first.
        && func.non_debug_insts(join).next().is_none_or(|first| !func[first].is_unwind_directive());
    is_join.then(|| func.predecessors(join).collect())
}

/// The edits that sink one instruction.
fn plan_sink(debug: DebugEdits<'_>, join: Block, sources: &[Block]) -> Option<Vec<Edit>> {
    let func = debug.func;
    let collect_source_window = |&source| {
        collect_window(func, func.non_debug_insts(source).rev().skip_while(|&inst| func[inst].is_terminator()))
    };
    let windows: SmallVec<Window, 2> = sources.iter().map(collect_source_window).collect();
    IdenticalInsts::find_all(func, &windows).find_map(|copies| {
        copies
            .check_crossing_windows(func, &windows)
            .ok()
            .filter(|()| !ends_relaxable_sequence(func, copies.kept()))?;
        let operands = copies.merged_operands(func);
        let mut edits = Vec::new();
        let mut written_registers = RegisterAliasSet::default();
        // If only some copies had `undef`, their paths would need a def for the merged use.
        let has_same_undef_flag = |&(index, merged): &(usize, RegOperand)| {
            copies.flags(func, index).all(|flags| flags & RegFlags::UNDEF == merged.flags & RegFlags::UNDEF)
        };
        operands.iter().all(has_same_undef_flag).then_some(())?;
        for (copy, window) in copies.0.iter().zip(&windows) {
            for &inst in &window[..copy.depth] {
                check_sink_across(func, &operands, inst, &mut edits)?;
                written_registers.insert_clobbered(func, inst);
            }
        }
        update_debug_insts(debug, &copies, join, &mut edits);
        debug.invalidate_reordered_defs(once(copies.kept()), &written_registers, &[Position::Start(join)], &mut edits);
        copies.plan_merge(&mut edits);
        if !func.memory_operands(copies.kept()).is_empty() && debug.analyses.get_loop_headers(func).contains(join) {
            edits.push(Edit::DropIterationAliasInfo(copies.kept()));
        }
        edits.push(Edit::Move { inst: copies.kept(), to: Position::Start(join) });
        Some(edits)
    })
}

/// `None` if an instruction with these operands depends on `inst`, or `inst` on it.
fn check_sink_across(
    func: &Function<'_>,
    operands: &[(usize, RegOperand)],
    inst: Inst,
    edits: &mut Vec<Edit>,
) -> Option<()> {
    for (index, other) in
        func.operands(inst).iter().enumerate().filter_map(|(index, operand)| Some((index, operand.reg()?)))
    {
        let overlaps = |moved_operand: &&RegOperand| match (moved_operand.reg.physical(), other.reg.physical()) {
            (Some(a), Some(b)) => func.description().registers_overlap(a, b),
            _ => moved_operand.reg == other.reg,
        };
        for moved_operand in operands.iter().map(|(_, operand)| operand).filter(overlaps) {
            let is_dead_def = |def: &RegOperand| def.is_dead() && !def.reads();
            if (moved_operand.is_def() || other.is_def()) && !(is_dead_def(moved_operand) && is_dead_def(other)) {
                return None;
            } else if other.flags.contains(RegFlags::KILLED) {
                edits.push(Edit::ClearKill { inst, operand: index });
            }
        }
    }
    Some(())
}

/// Invalidates the debug instructions that use the sunk instruction's result. A value that all predecessors end with is
/// copied into `join`.
fn update_debug_insts(debug: DebugEdits<'_>, copies: &IdenticalInsts, join: Block, edits: &mut Vec<Edit>) {
    let func = debug.func;
    let (defs, stores) = (copies.defs(func), copies.stores(func));
    let debug_numbers: FxHashSet<_> = copies.0.iter().filter_map(|copy| func[copy.inst].debug_number()).collect();
    let needs_result = |inst: Inst| {
        debug.uses_any_register(inst, &defs)
            || debug.refers_to_any(inst, &debug_numbers)
            || (stores && debug.may_read_memory(inst))
    };
    let find_users = |copy: &InstCopy| {
        let following_users = func.insts_after(copy.inst).filter(|&inst| func[inst].is_debug() && needs_result(inst));
        following_users.chain(debug.find_references_above(copy.inst, &debug_numbers))
    };
    // In a loop header, the merged instruction defines a value in each iteration. A reference from outside the block
    // of its own copy would resolve to the value of another iteration.
    let find_external_references = |copy: &InstCopy| {
        let number = func[copy.inst].debug_number().filter(|_| debug.analyses.get_loop_headers(func).contains(join));
        let mut references = number.map_or_default(|number| debug.analyses.find_references(func, number));
        references.retain(|&inst| func.parent(inst) != func.parent(copy.inst));
        references
    };
    let external_references: BTreeSet<_> = copies.0.iter().flat_map(find_external_references).collect();
    let invalid_users: BTreeSet<_> =
        copies.0.iter().flat_map(find_users).chain(external_references.iter().copied()).collect();
    if invalid_users.is_empty() {
        return;
    }
    let mut final_values_by_copy: Vec<_> = copies.0.iter().map(|copy| find_final_values(debug, copy.inst)).collect();
    final_values_by_copy
        .iter_mut()
        .for_each(|values| values.retain(|(_, value)| !external_references.contains(&value.inst())));
    let other_final_values: Vec<FxHashMap<_, _>> =
        final_values_by_copy[1..].iter().map(|values| values.iter().cloned().collect()).collect();
    // Zero is no instruction's number, so it can represent the merged instruction.
    let map_merged_operand = |operand| match debug.resolve_reference(operand) {
        ResolvedRef { operand: (number, index), is_partial: false } if debug_numbers.contains(&number) => (0, index),
        _ => operand,
    };
    let kept_copy_users: FxHashSet<_> = find_users(&copies.0[0]).collect();
    for (variable, value) in final_values_by_copy[0].iter().filter(|(_, value)| kept_copy_users.contains(&value.inst()))
    {
        let is_same = |other: &DebugValue| value.is_equivalent_to(func, *other, map_merged_operand);
        if variable.inlined_at.is_some()
            && other_final_values.iter().all(|values| values.get(variable).is_some_and(is_same))
        {
            edits.push(Edit::CloneDebugValue { value: *value, at: Position::Start(join) });
        }
    }
    invalid_users.into_iter().for_each(|inst| debug.invalidate_debug_inst(inst, edits));
}

/// The debug values of the block of `inst` that are valid at its end, last first.
fn find_final_values(debug: DebugEdits<'_>, inst: Inst) -> Vec<(DebugVariable, DebugValue)> {
    let reversed_insts = debug.func.parent(inst).into_iter().flat_map(|block| debug.func.insts(block).rev());
    debug.find_valid_values(reversed_insts, RegisterAliasSet::default()).collect()
}

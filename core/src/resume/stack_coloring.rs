//! Restores the link from a stack object to its alloca, which stack coloring dereferences.
//!
//! The text states the link by the alloca's name, so an unnamed alloca has none.

use rustc_hash::FxHashSet;

use super::context::{Context, find_insts};
use crate::ir::AllocaReader;
use crate::mir::{Function, Inst, Operand, StackSlot};

/// Each `LIFETIME_START` and `LIFETIME_END`, with the index of its stack object.
pub(super) fn find_lifetime_markers(func: &Function<'_>) -> Vec<(Inst, usize)> {
    let pair_with_object_index = |inst| match *func.operands(inst) {
        [Operand::Stack(StackSlot::Local(index))] => Some((inst, index as usize)),
        _ => None,
    };
    find_insts(func, &["LIFETIME_"]).into_iter().filter_map(pair_with_object_index).collect()
}

/// Keeps stack coloring from merging the objects whose index `is_excluded` accepts.
pub(super) fn exclude_objects(func: &mut Function<'_>, is_excluded: impl Fn(usize) -> bool) {
    for (marker, index) in find_lifetime_markers(func) {
        if is_excluded(index) {
            func.erase_inst(marker);
        }
    }
}

/// Names each unnamed object that has lifetime markers, and its alloca.
pub(super) fn link_allocas<'c>(func: &mut Function<'_>, context: &Context<'c>, reader: &mut AllocaReader<'c>) {
    let marked_indices: FxHashSet<_> = find_lifetime_markers(func).into_iter().map(|(_, index)| index).collect();
    let stack = &func.frame().stack;
    let unnamed_objects: Vec<_> =
        (0..stack.len()).filter(|index| marked_indices.contains(index) && stack[*index].name.is_empty()).collect();
    if unnamed_objects.is_empty() {
        return;
    }
    // Instruction selection creates the objects in the order of their allocas.
    let mut allocas = context.header.map(|header| reader.read_allocas(header)).unwrap_or_default();
    allocas.retain(|alloca| alloca.is_unnamed() && alloca.is_static && !alloca.lifetime_operands.is_empty());
    let is_match = allocas.len() == unnamed_objects.len()
        && allocas.iter().zip(&unnamed_objects).all(|(alloca, &index)| stack[index].size == Some(alloca.size));
    if !is_match {
        let is_unnamed: Vec<_> = stack.iter().map(|object| object.name.is_empty()).collect();
        exclude_objects(func, |index| is_unnamed[index]);
        return;
    }
    for (alloca, index) in allocas.iter().zip(unnamed_objects) {
        let name = format!("mirctl.alloca.{index}");
        func.frame_mut().stack[index].name = func.add_text(&name);
        context.ir_edits.borrow_mut().extend(reader.plan_rename(alloca, &name));
    }
}

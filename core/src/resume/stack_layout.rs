//! Restates constraints on a frame that is not yet laid out, as the order of its stack objects.
//!
//! `prologepilog` places the stack protector's object first, and then the others in the order of the text, unless the
//! target sorts them. An object of size 0 therefore gets the address of the one before it.

use std::cmp::Reverse;

use super::context::{Context, remap_stack_slots};
use super::stack_protector::{LayoutClass, classify_objects};
use super::target::get_target_repairs;
use super::{LostState, stack_coloring};
use crate::ir::AllocaReader;
use crate::mir::{Function, StackId, StackObject, StackObjectKind, StackSlot};

/// Whether `func` is correct only if llc keeps its stack objects in the order that [`repair_stack_layout`] assigns.
pub(super) fn depends_on_object_order(func: &Function<'_>) -> bool {
    let frame = func.frame();
    !frame.is_laid_out() && (!frame.info.stack_protector.is_empty() || frame.stack.iter().any(is_shared))
}

fn is_shared(object: &StackObject) -> bool {
    object.variables.variables.len() > 1
}

/// `preferred_order` lists the object indices as the target would sort them, if llc's sorting is disabled.
pub(super) fn repair_stack_layout<'c>(
    func: &mut Function<'_>,
    context: &Context<'c>,
    reader: &mut AllocaReader<'c>,
    preferred_order: Option<Vec<usize>>,
) -> Result<(), LostState> {
    if func.frame().fixed_stack.iter().any(is_shared) {
        StackObject::split_shared_slots(&mut func.frame_mut().fixed_stack);
    }
    let repairs = get_target_repairs(context.target.arch());
    let has_base_registers = repairs.may_have_frame_base_registers(func);
    if !has_base_registers && !depends_on_object_order(func) && preferred_order.is_none() {
        return Ok(());
    }
    let stack = &func.frame().stack;
    let has_guard = !func.frame().info.stack_protector.is_empty();
    let has_local_block = stack.iter().any(|object| object.local_offset.is_some());
    let needs_dummy_protector = has_base_registers
        || (!has_guard && stack.iter().any(|object| is_shared(object) && repairs.may_scavenge(object)));
    repairs.check_object_order_is_kept(func, context)?;

    let mut order = preferred_order.unwrap_or_else(|| (0..stack.len()).collect());
    if has_local_block && (has_guard || has_base_registers) {
        // `localstackalloc` has already ordered the objects of the local block relative to the stack guard.
        order.sort_by_key(|&index| Reverse(stack[index].local_offset.unwrap_or(i64::MIN)));
    } else if has_guard {
        let classes = classify_objects(func, context, reader);
        order.sort_by_key(|&index| (classes[index], (classes[index] != LayoutClass::Unprotected).then_some(index)));
    }
    let was_shared: Vec<_> = func.frame().stack.iter().map(is_shared).collect();
    stack_coloring::exclude_objects(func, |index| was_shared[index]);
    reorder_objects(func, &order);
    if has_base_registers {
        keep_local_offsets(&mut func.frame_mut().stack)?;
    }
    if needs_dummy_protector {
        add_dummy_protector(func);
    }
    Ok(())
}

/// llc reads one variable for each object, so each further variable gets an object of size 0 after its own.
fn reorder_objects(func: &mut Function<'_>, order: &[usize]) {
    let frame = func.frame_mut();
    let mut old_objects = std::mem::take(&mut frame.stack);
    let mut next_id = StackObject::get_unused_id(&old_objects);
    let mut new_indices = vec![0; old_objects.len()];
    for &index in order {
        let object = &mut old_objects[index];
        let mut variables = std::mem::take(&mut object.variables).split();
        new_indices[index] = frame.stack.len() as u32;
        frame.stack.push(StackObject { variables: variables.next().unwrap_or_default(), ..object.clone() });
        for variables in variables {
            frame.stack.push(StackObject { variables, stack_id: object.stack_id, ..build_empty_object(next_id, 1) });
            next_id = next_id.wrapping_add(1);
        }
    }
    remap_stack_slots(func, |slot| match slot {
        StackSlot::Local(index) => StackSlot::Local(new_indices[index as usize]),
        fixed @ StackSlot::Fixed(_) => fixed,
    });
}

/// Pads objects where necessary, so that allocating them in order reproduces their offsets in the local block.
fn keep_local_offsets(objects: &mut [StackObject]) -> Result<(), LostState> {
    let mut depth = 0_u64;
    for object in objects.iter_mut().filter(|object| object.kind != StackObjectKind::VariableSized) {
        let Some(expected_depth) = object.local_offset.map(i64::unsigned_abs) else { continue };
        let alignment = object.alignment.max(1);
        let end = depth.saturating_add(object.size.unwrap_or(0));
        if end > expected_depth || expected_depth % alignment != 0 {
            return Err("a consistent layout of its local stack block");
        }
        if end.next_multiple_of(alignment) != expected_depth {
            object.size = Some(expected_depth - depth);
        }
        depth = expected_depth;
    }
    Ok(())
}

/// Adds an empty stack protector object. It aligns the start of the local block, and prevents llc from moving another
/// object into the padding of the callee-save area.
fn add_dummy_protector(func: &mut Function<'_>) {
    let stack = &func.frame().stack;
    let local_block_objects =
        stack.iter().filter(|object| object.local_offset.is_some() && object.stack_id == StackId::Default);
    let protector = build_empty_object(
        StackObject::get_unused_id(stack),
        local_block_objects.map(|object| object.alignment).fold(1, u64::max),
    );
    func.frame_mut().info.stack_protector = func.add_text(&format!("%stack.{}", protector.id));
    func.frame_mut().stack.push(protector);
}

fn build_empty_object(id: u32, alignment: u64) -> StackObject {
    StackObject { id, size: Some(0), alignment, ..StackObject::default() }
}

//! Recomputes `SSPLayout`, which decides how close to the stack guard each object is placed.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::context::Context;
use super::stack_coloring::{exclude_objects, find_lifetime_markers};
use crate::ir::{Alloca, AllocaReader};
use crate::mir::{Function, MemOperand, Operand, Pointer, StackObjectKind, StackSlot};

/// The default of the `"stack-protector-buffer-size"` attribute, in bytes.
const DEFAULT_BUFFER_SIZE: u64 = 8;

/// In order of distance from the guard. An overflow runs towards the guard, so it reaches no object of a later class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LayoutClass {
    LargeArray,
    SmallArray,
    /// A scalar's slot that stack coloring may have given to an array as well.
    PossibleArray,
    Scalar,
    Unprotected,
}

/// The class of each object in `func.frame().stack`.
pub(super) fn classify_objects<'c>(
    func: &mut Function<'_>,
    context: &Context<'c>,
    reader: &mut AllocaReader<'c>,
) -> Vec<LayoutClass> {
    let mut allocas = context.header.map(|header| reader.read_allocas(header)).unwrap_or_default();
    allocas.retain(|alloca| alloca.is_static);
    let markers = find_lifetime_markers(func);
    // Stack coloring replaces every use of an alloca that it merges into another.
    let is_colored = markers.is_empty() && allocas.iter().any(Alloca::has_several_lifetimes);
    let (merged_allocas, live_allocas): (Vec<_>, Vec<_>) =
        allocas.iter().partition(|alloca| is_colored && !alloca.is_used);
    let merged_arrays =
        merged_allocas.iter().filter(|alloca| classify_alloca(alloca, context) <= LayoutClass::SmallArray);
    let smallest_merged_array = merged_arrays.map(|alloca| alloca.size).min();

    let get_layout_class = |alloca: &Alloca<'_>| {
        let may_hold_array =
            alloca.has_several_lifetimes() && smallest_merged_array.is_some_and(|size| size <= alloca.size);
        classify_alloca(alloca, context).min(if may_hold_array {
            LayoutClass::PossibleArray
        } else {
            LayoutClass::Unprotected
        })
    };

    let stack = &func.frame().stack;
    let accessed_objects = find_accessed_objects(func);
    let mut classes = vec![LayoutClass::Unprotected; stack.len()];
    let mut is_classified = vec![false; stack.len()];
    // Unmatched objects and allocas of equal size are in the same order. Temporaries follow the objects of allocas.
    let mut groups = BTreeMap::<u64, (Vec<usize>, Vec<LayoutClass>)>::new();
    for alloca in live_allocas {
        match accessed_objects.get(alloca.get_name()).filter(|&&index| stack[index].size == Some(alloca.size)) {
            Some(&index) => {
                (classes[index], is_classified[index]) = (classes[index].min(get_layout_class(alloca)), true)
            }
            None => groups.entry(alloca.size).or_default().1.push(get_layout_class(alloca)),
        }
    }
    for (index, object) in stack.iter().enumerate() {
        if object.kind == StackObjectKind::Default && !is_classified[index] {
            groups.entry(object.size.unwrap_or(0)).or_default().0.push(index);
        }
    }
    for (indices, mut alloca_classes) in groups.into_values() {
        // The copy of an argument that is passed on the stack has no object. Such allocas come first.
        let mut excess_count = alloca_classes.len().saturating_sub(indices.len());
        alloca_classes.retain(|&class| {
            let is_elided = excess_count > 0 && class >= LayoutClass::Scalar;
            excess_count -= usize::from(is_elided);
            !is_elided
        });
        indices.into_iter().zip(alloca_classes).for_each(|(index, class)| classes[index] = class);
    }

    // Stack coloring merges an object into a larger one, which must not be further from the guard.
    let sizes: Vec<_> = stack.iter().map(|object| object.size.unwrap_or(0)).collect();
    let mut smallest_sizes = BTreeMap::new();
    for &(_, index) in &markers {
        let smallest_size = smallest_sizes.entry(classes[index]).or_insert(u64::MAX);
        *smallest_size = sizes[index].min(*smallest_size);
    }
    exclude_objects(func, |index| smallest_sizes.range(..classes[index]).any(|(_, &size)| size < sizes[index]));
    classes
}

/// The index of the stack object that each IR value is loaded from or stored to, by the value's name. This identifies
/// an alloca even if stack coloring has moved it.
fn find_accessed_objects<'f>(func: &'f Function<'_>) -> FxHashMap<&'f str, usize> {
    let get_access = |inst| {
        let &[MemOperand { pointer: Pointer::Ir(value), .. }] = func.memory_operands(inst) else { return None };
        let index = func.operands(inst).iter().find_map(|operand| match *operand {
            Operand::Stack(StackSlot::Local(index)) => Some(index as usize),
            _ => None,
        })?;
        Some((func.text(value).strip_prefix("%ir.")?, index))
    };
    func.all_insts().filter_map(get_access).collect()
}

fn classify_alloca(alloca: &Alloca<'_>, context: &Context<'_>) -> LayoutClass {
    let is_strong = context.has_attribute("sspstrong") || context.has_attribute("sspreq");
    let buffer_size = context.header.and_then(|header| header.get_string_attribute("stack-protector-buffer-size"));
    let buffer_size = buffer_size.and_then(|size| size.parse().ok()).unwrap_or(DEFAULT_BUFFER_SIZE);
    let protects_any_array = is_strong || context.target.is_darwin();
    match if protects_any_array { alloca.arrays.largest } else { alloca.arrays.largest_of_bytes } {
        Some(size) if size >= buffer_size => LayoutClass::LargeArray,
        _ if !is_strong => LayoutClass::Unprotected,
        Some(_) => LayoutClass::SmallArray,
        None => LayoutClass::Scalar,
    }
}

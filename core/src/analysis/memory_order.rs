//! Memory dependences between two instructions.

use mir_targets::OpcodeFlags;

use crate::mir::{Function, Inst, MemOperand, Pointer, StackId, StackObjectKind, StackSlot};

fn accesses_memory(func: &Function<'_>, inst: Inst) -> bool {
    func[inst].has_property(OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE)
}

/// Whether `inst` is a volatile or atomic access, or may be one because it has no memory operands.
pub(crate) fn has_ordered_memory_ref(func: &Function<'_>, inst: Inst) -> bool {
    let accesses = func.memory_operands(inst);
    accesses_memory(func, inst) && (accesses.is_empty() || accesses.iter().any(MemOperand::is_ordered))
}

/// The reason why a memory access cannot move across another instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) enum MemoryHazard {
    StackPointer,
    Ordered,
    Overlap,
}

/// `None` if `moved_inst`, which is not ordered, loads and stores the same values on either side of `crossed_inst`.
pub(crate) fn find_memory_hazard(func: &Function<'_>, moved_inst: Inst, crossed_inst: Inst) -> Option<MemoryHazard> {
    if !accesses_memory(func, moved_inst) {
        return None;
    }
    // A signal handler may overwrite the memory below the stack pointer.
    if func.defines_register(crossed_inst, func.description().stack_pointer()) {
        return Some(MemoryHazard::StackPointer);
    }
    if !accesses_memory(func, crossed_inst)
        || func.loads_constant_memory(moved_inst)
        || func.loads_constant_memory(crossed_inst)
    {
        return None;
    } else if has_ordered_memory_ref(func, crossed_inst) {
        return Some(MemoryHazard::Ordered);
    }
    let may_store = |inst: Inst| func[inst].has_property(OpcodeFlags::MAY_STORE);
    let is_disjoint_from_other =
        |access| func.memory_operands(crossed_inst).iter().all(|other_access| are_disjoint(func, access, other_access));
    let may_overlap = (may_store(moved_inst) || may_store(crossed_inst))
        && !func.memory_operands(moved_inst).iter().all(is_disjoint_from_other);
    may_overlap.then_some(MemoryHazard::Overlap)
}

fn are_disjoint(func: &Function<'_>, a: &MemOperand, b: &MemOperand) -> bool {
    let frame = func.frame();
    let has_exact_size = |access: &MemOperand| !access.ty.is_empty() && !func.text(access.ty).contains("vscale");
    let are_ranges_disjoint = |a_base: i64, b_base: i64| {
        let [a_start, b_start] =
            [(a_base, a), (b_base, b)].map(|(base, access)| i128::from(base) + i128::from(access.offset));
        has_exact_size(a)
            && has_exact_size(b)
            && (a_start + i128::from(a.size) <= b_start || b_start + i128::from(b.size) <= a_start)
    };
    match (a.pointer, b.pointer) {
        (Pointer::Ir(x), Pointer::Ir(y)) => func.text(x) == func.text(y) && are_ranges_disjoint(0, 0),
        (Pointer::Slot(x), Pointer::Slot(y)) if x == y => are_ranges_disjoint(0, 0),
        (Pointer::Slot(x), Pointer::Slot(y)) => {
            // Stack objects can overlap once they have offsets. Fixed objects always have offsets.
            let have_offsets = frame.is_laid_out() || matches!((x, y), (StackSlot::Fixed(_), StackSlot::Fixed(_)));
            let are_comparable =
                [x, y].iter().all(|&slot| frame[slot].stack_id == StackId::Default && frame[slot].size.is_some());
            !have_offsets || (are_comparable && are_ranges_disjoint(frame[x].offset, frame[y].offset))
        }
        // No IR pointer aliases a spill slot.
        (Pointer::Slot(slot), Pointer::Ir(_)) | (Pointer::Ir(_), Pointer::Slot(slot)) => {
            frame[slot].kind == StackObjectKind::SpillSlot
        }
        _ => false,
    }
}

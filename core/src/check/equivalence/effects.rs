//! The side effects of an operation, and the conditions under which two operations may be reordered.

use mir_targets::{Opcode, OpcodeFlags};

use super::program::Operation;
use crate::mir::{
    AtomicOrdering, Function, Inst, InstFlags, MemFlags, MemHint, MemOperand, Pointer, StackObjectKind, StackSlot,
};

#[derive(Clone, Copy)]
pub(super) struct Effects {
    /// The operation has arbitrary effects or may not return: a call, a label, a fence, an atomic access or an access
    /// without memory operands.
    is_opaque: bool,
    /// The operation accesses mutable memory.
    accesses: bool,
    stores: bool,
    /// It is a volatile access or may raise a floating-point exception. Two such operations cannot be reordered.
    is_observable: bool,
    moves_stack: bool,
    /// A memory operand names an IR value of the function or an alias scope.
    pub(super) has_iteration_alias_info: bool,
}

impl Effects {
    pub(super) fn from_inst(func: &Function<'_>, inst: Inst) -> Self {
        let (data, memory_operands) = (&func[inst], func.memory_operands(inst));
        let may_store = data.has_property(OpcodeFlags::MAY_STORE);
        let reads_constants =
            !memory_operands.is_empty() && memory_operands.iter().all(|access| is_constant(func, access));
        let accesses_memory = may_store || (data.has_property(OpcodeFlags::MAY_LOAD) && !reads_constants);
        let is_atomic = |access: &MemOperand| access.ordering.is_some_and(|order| order != AtomicOrdering::Unordered);
        let stack_pointer = func.description().stack_pointer();
        let mut defs = func.regs(inst).filter(|reg| reg.is_def()).filter_map(|reg| reg.reg.physical());
        Self {
            is_opaque: data.has_property(OpcodeFlags::CALL | OpcodeFlags::RETURN | OpcodeFlags::WINDOWS_UNWIND)
                || (data.has_property(OpcodeFlags::UNMODELED_SIDE_EFFECTS) && !data.has_property(OpcodeFlags::BRANCH))
                || data.is_inline_asm()
                || data.is_label()
                || matches!(data.opcode(), Opcode::BUNDLE | Opcode::LIFETIME_START | Opcode::LIFETIME_END)
                || (accesses_memory && (memory_operands.is_empty() || memory_operands.iter().any(is_atomic))),
            accesses: accesses_memory,
            stores: may_store,
            is_observable: memory_operands.iter().any(|access| access.flags.contains(MemFlags::VOLATILE))
                || (data.has_property(OpcodeFlags::MAY_RAISE_FP_EXCEPTION)
                    && !data.flags().contains(InstFlags::NO_FP_EXCEPTION)),
            has_iteration_alias_info: memory_operands.iter().any(|access| {
                let has_hint = |hint: MemHint| access.hints[hint as usize].is_some();
                references_local_value(func, access) || has_hint(MemHint::AliasScope) || has_hint(MemHint::NoAlias)
            }),
            moves_stack: defs.any(|reg| func.description().registers_overlap(reg, stack_pointer)),
        }
    }

    /// Whether `other` cannot be reordered with this operation.
    fn conflicts_with(self, other: Self) -> bool {
        (self.is_opaque && (other.is_opaque || other.accesses || other.is_observable || other.moves_stack))
            || (self.is_observable && other.is_observable)
            || (self.moves_stack && other.accesses)
    }
}

/// Whether the order of two operations matters only through their registers and the addresses that they access.
pub(super) fn can_reorder(a: &Operation, b: &Operation) -> bool {
    !a.effects.conflicts_with(b.effects) && !b.effects.conflicts_with(a.effects)
}

/// Whether the order of two operations matters if they access the same address.
pub(super) fn may_conflict(a: &Operation, b: &Operation) -> bool {
    a.effects.accesses && b.effects.accesses && (a.effects.stores || b.effects.stores)
}

/// Whether the memory operands of two operations of `func` show that they access different addresses.
pub(super) fn access_disjoint_memory(
    func: &Function<'_>,
    a: &Operation,
    b: &Operation,
    is_same_iteration: bool,
) -> bool {
    let (a_accesses, b_accesses) = (func.memory_operands(a.inst), func.memory_operands(b.inst));
    let is_disjoint = |a: &MemOperand, b: &MemOperand| {
        are_disjoint(func, a, b)
            && (is_same_iteration || !references_local_value(func, a) || !references_local_value(func, b))
    };
    !a_accesses.is_empty()
        && !b_accesses.is_empty()
        && a_accesses.iter().all(|a| b_accesses.iter().all(|b| is_disjoint(a, b)))
}

fn references_local_value(func: &Function<'_>, access: &MemOperand) -> bool {
    matches!(access.pointer, Pointer::Ir(name) if func.text(name).starts_with("%ir."))
}

fn is_constant(func: &Function<'_>, access: &MemOperand) -> bool {
    let is_immutable_memory = match access.pointer {
        Pointer::Got | Pointer::JumpTable | Pointer::ConstantPool => true,
        Pointer::Slot(slot) => func.frame()[slot].is_immutable == Some(true),
        _ => false,
    };
    !access.is_ordered()
        && (is_immutable_memory || access.flags.contains(MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE))
}

fn are_disjoint(func: &Function<'_>, a: &MemOperand, b: &MemOperand) -> bool {
    let is_sized = |access: &MemOperand| !access.ty.is_empty() && !func.text(access.ty).contains("vscale");
    // Whether the two byte ranges are disjoint, if the base of `b` is `distance` bytes after that of `a`.
    let are_ranges_disjoint = |distance: i128| {
        let gap = distance + i128::from(b.offset) - i128::from(a.offset);
        is_sized(a) && is_sized(b) && (gap >= a.size.into() || -gap >= b.size.into())
    };
    let frame = func.frame();
    match (a.pointer, b.pointer) {
        (Pointer::Slot(x), Pointer::Slot(y)) if x == y => are_ranges_disjoint(0),
        (Pointer::Slot(x @ StackSlot::Fixed(_)), Pointer::Slot(y @ StackSlot::Fixed(_))) => {
            are_ranges_disjoint(i128::from(frame[y].offset) - i128::from(frame[x].offset))
        }
        (Pointer::Slot(_), Pointer::Slot(_)) => true,
        // No IR value can point into a spill slot.
        (Pointer::Slot(slot), Pointer::Ir(_)) | (Pointer::Ir(_), Pointer::Slot(slot)) => {
            frame[slot].kind == StackObjectKind::SpillSlot
        }
        (Pointer::Ir(x), Pointer::Ir(y)) => func.text(x) == func.text(y) && are_ranges_disjoint(0),
        _ => false,
    }
}

//! Checks the flags and memory operands of a result instruction. Later passes assume them, so an invalid one is a
//! latent miscompile.

use super::program::{Operation, ProgramPair};
use crate::Result;
use crate::mir::{Function, Inst, InstFlags, MemOperand, Pointer, Text};

/// The flags that enable no optimisation. Each other flag lets a later pass make an assumption.
const NON_ASSUMING_FLAGS: InstFlags =
    InstFlags::FRAME_SETUP.union(InstFlags::FRAME_DESTROY).union(InstFlags::NO_MERGE).union(InstFlags::UNPREDICTABLE);

pub(super) fn check_assumptions(pair: &ProgramPair<'_>, original: &Operation, counterpart: &Operation) -> Result<()> {
    let report_mismatch = |description| Err(pair.original.build_error(original.inst, description));
    if original.reads.iter().any(|unit| !counterpart.reads.contains(unit)) {
        return report_mismatch("reads an operand that is now marked `undef`");
    }
    if original.unwind_row != counterpart.unwind_row {
        return report_mismatch("now has a different unwind state");
    }
    if original.bound_successor.is_some_and(|opcode| counterpart.bound_successor != Some(opcode)) {
        return report_mismatch("is separated from the instruction that must directly follow it");
    }
    let (old_func, new_func) = (pair.original.func, pair.result.func);
    for (old_inst, new_inst) in old_func.iter_bundle(original.inst).zip(new_func.iter_bundle(counterpart.inst)) {
        if !(old_func[old_inst].flags() | NON_ASSUMING_FLAGS).contains(new_func[new_inst].flags()) {
            return report_mismatch("has gained a flag that does not hold on this path");
        }
        if !describes_every_access(old_func, old_inst, new_func, new_inst) {
            return report_mismatch("has memory operands that no longer cover its accesses on this path");
        }
        if old_func[old_inst]
            .debug_number()
            .is_some_and(|number| new_func[new_inst].debug_number() != Some(pair.instr_numbers.get(number)))
        {
            return report_mismatch("has lost its instruction number");
        }
    }
    Ok(())
}

/// A list of memory operands asserts that each access matches one entry. An empty list asserts nothing.
fn describes_every_access(old_func: &Function<'_>, old_inst: Inst, new_func: &Function<'_>, new_inst: Inst) -> bool {
    let (old_accesses, new_accesses) = (old_func.memory_operands(old_inst), new_func.memory_operands(new_inst));
    let is_kept = |access| {
        new_accesses
            .iter()
            .any(|other| implies_access(resolve_access(old_func, access), resolve_access(new_func, other)))
    };
    new_accesses.is_empty() || (!old_accesses.is_empty() && old_accesses.iter().all(is_kept))
}

/// A memory operand with its text indices cleared, and its pointer, target flags, sync scope and type texts.
type ResolvedAccess<'f> = (MemOperand, [&'f str; 4]);

/// Whether `weaker_access` equals `access`, except for a dropped pointer or dropped metadata.
fn implies_access((mut access, mut texts): ResolvedAccess<'_>, weaker_access: ResolvedAccess<'_>) -> bool {
    if weaker_access.0.pointer == Pointer::Unknown && weaker_access.1[0].is_empty() && !texts[0].is_empty() {
        access.base_alignment_log2 = access.base_alignment_log2.min(access.offset.trailing_zeros() as u8);
        (access.offset, texts[0]) = (0, "");
    }
    for (hint, weaker_hint) in access.hints.iter_mut().zip(weaker_access.0.hints) {
        *hint = hint.expand().filter(|_| weaker_hint.is_some()).into();
    }
    (access, texts) == weaker_access
}

fn resolve_access<'f>(func: &'f Function<'_>, access: &MemOperand) -> ResolvedAccess<'f> {
    let (pointer, name) = match access.pointer {
        Pointer::Ir(name) | Pointer::Other(name) => (Pointer::Unknown, name),
        pointer => (pointer, Text::EMPTY),
    };
    let access_without_texts =
        MemOperand { pointer, target_flags: Text::EMPTY, sync_scope: Text::EMPTY, ty: Text::EMPTY, ..*access };
    (access_without_texts, [name, access.target_flags, access.sync_scope, access.ty].map(|text| func.text(text)))
}

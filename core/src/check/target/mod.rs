//! The checker's own target models, from the architecture manuals. They deliberately duplicate `InstrInfo`, so that an
//! error there is detected.

mod aarch64;
mod outcomes;
mod x86_64;

use mir_targets::{Arch, OpcodeFlags, Target};
pub(super) use outcomes::{ANY_OUTCOME, Outcomes};

use crate::Result;
use crate::ir::IrModule;
use crate::mir::{Function, Inst, Operand};

pub(super) fn get_target_model(func: &Function<'_>) -> &'static dyn TargetModel {
    match func.description().arch() {
        Arch::X86_64 => &x86_64::X86Model,
        Arch::AArch64 => &aarch64::AArch64Model,
    }
}

/// What a conditional branch tests.
pub(super) enum BranchTest<'f> {
    Flags,
    /// `predicate`, applied to the explicit operands from `first_index` on. Inverse opcodes have the same predicate.
    Operands {
        predicate: &'f str,
        first_index: usize,
    },
}

/// A method has a default only if it concerns a feature that a target may lack.
pub(super) trait TargetModel {
    /// The register name and offset of the canonical frame address on entry.
    fn get_initial_cfa(&self) -> (&'static str, i64);

    /// Whether a write to a register zeroes the artificial remainder of its super-register.
    fn zeroes_artificial_registers(&self) -> bool;

    /// The class of the registers of which a call can preserve only the lower half.
    fn get_half_preserved_class(&self) -> Option<&'static str> {
        None
    }

    /// The class that a pointer operand has under `target` and `calling_convention`, if that is not `class`, the one in
    /// the description.
    fn get_pointer_class(&self, _class: &str, _target: &Target<'_>, _calling_convention: &str) -> Option<&'static str> {
        None
    }

    fn is_unconditional_branch(&self, opcode: &str) -> bool;

    /// The test of a conditional branch or tail call, and the outcomes on which it is taken.
    fn decode_branch<'f>(&self, opcode: &'f str, operands: &[Operand]) -> Option<(BranchTest<'f>, Outcomes)>;

    /// The number of leading operands that a tail call and its conditional form share, if `opcode` is either.
    fn get_tail_call_operand_count(&self, _opcode: &str) -> Option<usize> {
        None
    }

    /// The indices of two operands that can be swapped without changing any result. LLVM's commutable flag does not
    /// imply this: blends and conditional moves have it, and need another operand changed too.
    fn find_commutable_operands(&self, opcode: &str, operands: &[Operand], def_count: usize) -> Option<[usize; 2]>;

    /// Whether `opcode` is a return that pseudo expansion replaces.
    fn is_pseudo_return(&self, opcode: &str) -> bool;

    /// Whether the instruction is a landing instruction of indirect branch protection.
    fn is_landing(&self, opcode: &str, operands: &[Operand]) -> bool;

    /// Whether `opcode` applies to the instruction at the next address.
    fn is_prefix(&self, opcode: &str) -> bool;

    /// The size in bytes of a pseudo that states it in an operand.
    fn get_explicit_size(&self, _opcode: &str, _operands: &[Operand]) -> Option<u32> {
        None
    }

    /// The displacement in bytes that a conditional branch can encode. `None` if the assembler relaxes it.
    fn get_branch_range(&self, opcode: &str) -> Option<i64>;

    fn uses_compressed_jump_table(&self, _opcode: &str) -> bool {
        false
    }

    /// Fails if `func` has an instruction sequence that a processor erratum forbids.
    fn check_errata(&self, _ir: &IrModule<'_>, _func: &Function<'_>) -> Result<()> {
        Ok(())
    }
}

pub(super) fn emits_code(func: &Function<'_>, inst: Inst) -> bool {
    !func.description().opcode(func[inst].opcode()).flags().contains(OpcodeFlags::META)
}

/// Whether `stem` is one of `mnemonics`, followed only by a width and an element type.
fn has_mnemonic(stem: &str, mnemonics: &[&str]) -> bool {
    let is_width = |suffix: &str| suffix.bytes().all(|byte| byte.is_ascii_digit() || b"BWDQHSXYZ".contains(&byte));
    mnemonics.iter().filter_map(|mnemonic| stem.strip_prefix(mnemonic)).any(is_width)
}

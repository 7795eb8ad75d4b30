//! The interface to the target knowledge that LLVM's tables lack. Each architecture implements it once.
//!
//! Opcodes are identified by name, so that the results hold for any description of the architecture. A method has a
//! default only if it concerns a feature that a target may lack.

mod branch;

use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

pub(crate) use branch::require_opcode;
pub use branch::{BranchInfo, BranchPair, ConditionEncoding};

use crate::{
    Arch, Description, FunctionTraits, LlvmVersion, OpcodeFlags, OpcodeInfo, Platform, RegSet, Target, TargetError,
    aarch64, x86_64,
};

impl Arch {
    #[inline]
    pub fn instr_info(self) -> &'static dyn InstrInfo {
        match self {
            Self::X86_64 => &x86_64::X86InstrInfo,
            Self::AArch64 => &aarch64::AArch64InstrInfo,
        }
    }
}

impl Description<'_> {
    #[inline]
    pub fn instr_info(&self) -> &'static dyn InstrInfo {
        self.arch().instr_info()
    }
}

/// Delimits a region that must not be split between blocks: a Windows epilogue, which the unwinder decodes up to its
/// return, or a call frame before prologue insertion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionMarker {
    Begin,
    End,
    /// Begins a Windows epilogue that has no end marker, and so extends to the end of its block.
    BeginUnterminated,
    /// Ends a Windows prologue, which begins at the function's entry.
    PrologueEnd,
}

/// The reserved and callee-saved registers of one description on one platform.
pub trait RegisterInfo: Debug + Send + Sync + RefUnwindSafe {
    fn get_reserved_registers(&self, target: &Target<'_>, function: &FunctionTraits<'_>) -> RegSet;

    /// The name of the register mask that preserves the callee-saved registers of `function`.
    fn get_callee_saved_mask(&self, target: &Target<'_>, function: &FunctionTraits<'_>) -> &'static str;
}

pub trait InstrInfo: Debug + Sync {
    // The platform.

    /// Looks up the registers once, for all functions of a module.
    fn create_register_info(&self, description: &Description<'_>, platform: &Platform) -> Arc<dyn RegisterInfo>;

    /// The end of the default data layout, after the byte order, the mangling and the size of a pointer.
    fn get_data_layout_suffix(&self, platform: &Platform, version: LlvmVersion) -> String;

    /// Sets the fields of `function` that depend on the target's own string attributes.
    fn read_function_attributes(&self, function: &mut FunctionTraits<'_>, has_attribute: &dyn Fn(&str) -> bool);

    /// The register name and offset of the canonical frame address on entry, in CFI directive syntax.
    fn get_initial_cfa(&self) -> (&'static str, i64);

    // Branches and calls.

    /// Looks up the branch opcodes once, for all functions of a module.
    fn get_branch_info(&self, description: &Description<'_>) -> Result<BranchInfo, TargetError>;

    fn invert_condition_code(&self, code: i64) -> i64;

    /// The displacement in bytes that a branch can encode in either direction. `None` if the assembler relaxes it.
    fn get_branch_range(&self, opcode: &str) -> Option<u64>;

    /// The conditional form of the tail call `opcode`. `external_callee` is the callee's `&name`, if it has one.
    ///
    /// Both forms take the callee and a stack adjustment. The conditional one then takes a condition code.
    fn get_conditional_tail_call(&self, _opcode: &str, _external_callee: Option<&str>) -> Option<&'static str> {
        None
    }

    /// Whether `opcode` is a pseudo return that the target expands after LLVM's branch folder.
    fn is_pseudo_return(&self, opcode: &str) -> bool;

    /// Whether `opcode` dispatches through a jump table whose entry size was chosen for the current block offsets.
    fn uses_compressed_jump_table(&self, _opcode: &str) -> bool {
        false
    }

    // Constraints on code motion.

    /// The indices of two operands that can be swapped with no other change. `get_immediate` takes an operand index.
    ///
    /// LLVM's commutable flag is also set on blends, double shifts and conditional moves, which need another operand
    /// changed. Floating-point operations are excluded, because the operand order selects the NaN of the result.
    fn find_commutable_operands(
        &self,
        opcode: &str,
        get_immediate: &dyn Fn(usize) -> Option<i64>,
    ) -> Option<[usize; 2]>;

    /// Whether `opcode` is a landing instruction of indirect branch protection. `immediate` is its first operand.
    fn is_indirect_branch_landing(&self, opcode: &str, immediate: Option<i64>) -> bool;

    /// Whether `opcode` applies to the instruction at the next address.
    fn is_prefix(&self, opcode: &str) -> bool;

    fn get_region_marker(&self, opcode: &str) -> Option<RegionMarker>;

    /// The implicit operand of each instruction that uses a register stack, whose pushes and pops no operand shows.
    fn get_register_stack_status(&self) -> Option<&'static str> {
        None
    }

    /// Whether the linker may rewrite an instruction together with the preceding one if an operand has `target_flags`.
    fn ends_relaxable_sequence(&self, _target_flags: &str) -> bool {
        false
    }

    /// The names of the bits in LLVM's numeric target `flags` that [`Self::ends_relaxable_sequence`] tests.
    fn get_relaxable_flag_names(&self, _flags: u16) -> Option<&'static str> {
        None
    }

    // Sizes and errata.

    /// The size in bytes of the longest machine instruction.
    fn get_max_instruction_length(&self) -> u64;

    /// An upper bound of the size in bytes of an instruction other than inline assembly. `immediates` are its immediate
    /// operands.
    fn get_max_size(&self, opcode: OpcodeInfo<'_>, immediates: &[i64]) -> u64;

    /// Whether a target with `features` needs padding between a memory access and an `opcode` that follows it.
    fn needs_padding_after_memory_access(&self, _opcode: &str, _register_names: &[&str], _features: &str) -> bool {
        false
    }

    /// Whether `opcode` is a memory access in the sense of [`Self::needs_padding_after_memory_access`]. `flags` are
    /// those of the instruction, so a bundle has those of its members.
    fn is_erratum_memory_access(&self, _opcode: &str, _flags: OpcodeFlags) -> bool {
        false
    }

    // The MIR reader.

    /// Whether llc always prints `amxProgModel` in `machineFunctionInfo`.
    fn has_amx_program_model(&self) -> bool {
        false
    }

    /// Whether llc prints an implicit def of `register` on `opcode` where its parser expects the stack pointer.
    fn is_misprinted_stack_pointer_def(&self, _opcode: &str, _register: &str) -> bool {
        false
    }

    /// The current name of an opcode that older LLVM versions call `old_name`.
    fn get_renamed_opcode(&self, _old_name: &str) -> Option<&'static str> {
        None
    }
}

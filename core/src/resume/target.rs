//! The interface to each target's repairs. It is not part of `InstrInfo`, because the repairs edit the MIR model.

use mir_targets::Arch;

use super::context::Context;
use super::{LostState, aarch64, x86_64};
use crate::mir::{Function, StackObject};

pub(super) fn get_target_repairs(arch: Arch) -> &'static dyn TargetRepairs {
    match arch {
        Arch::X86_64 => &x86_64::X86Repairs,
        Arch::AArch64 => &aarch64::AArch64Repairs,
    }
}

/// Returns the indices of a function's stack objects, in the order in which the target would allocate them.
pub(super) type StackObjectSorter = fn(&Function<'_>, &Context<'_>) -> Vec<usize>;

/// A method has a default only if it concerns a feature that a target may lack.
pub(super) trait TargetRepairs {
    /// Restates the target's `MachineFunctionInfo` in a form that llc reads, or rejects the function.
    fn repair_function(&self, func: &mut Function<'_>, context: &Context<'_>) -> Result<(), LostState>;

    /// The calling convention that the IR must name, because llc infers it only during instruction selection.
    fn find_implied_convention(&self, _context: &Context<'_>) -> Option<&'static str> {
        None
    }

    /// Whether the target runs the pass `name` between the register allocator and `virtregrewriter`.
    fn runs_before_register_rewriter(&self, _name: &str) -> bool {
        false
    }

    /// `None` if the target does not sort stack objects under `-stack-symbol-ordering`.
    fn get_stack_object_sorter(&self) -> Option<StackObjectSorter> {
        None
    }

    /// Rejects a function whose stack objects llc would not allocate in the order of the text.
    fn check_object_order_is_kept(&self, _func: &Function<'_>, _context: &Context<'_>) -> Result<(), LostState> {
        Ok(())
    }

    /// Whether `localstackalloc` may have addressed one object from another, which fixes their distance.
    fn may_have_frame_base_registers(&self, _func: &Function<'_>) -> bool {
        false
    }

    /// Whether llc may move `object` into the padding of the callee-save area.
    fn may_scavenge(&self, _object: &StackObject) -> bool {
        false
    }
}

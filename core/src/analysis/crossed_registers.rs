//! The registers that are read and written by the code that a hoisted instruction crosses.

use super::RegisterAliasSet;
use crate::mir::{Function, Inst, RegFlags, RegOperand};

/// A register dependence that a move would violate, named by the original order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Hazard {
    WriteAfterRead,
    WriteAfterWrite,
    ReadAfterWrite,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CrossedRegisters {
    /// The upward-exposed uses of the code.
    pub(crate) read: RegisterAliasSet,
    pub(crate) written: RegisterAliasSet,
}

impl CrossedRegisters {
    /// Adds `inst`, which precedes the code that was added so far.
    pub(crate) fn prepend_inst(&mut self, func: &Function<'_>, inst: Inst) {
        let description = func.description();
        let operands = func.iter_bundle(inst).flat_map(|member| func.regs(member));
        for def in operands.clone().filter(|operand| operand.is_def()) {
            self.read.remove(description, def.reg);
            self.written.insert(description, def.reg);
        }
        for use_operand in operands.filter(|operand| !operand.is_def() || operand.reads()) {
            self.read.insert(description, use_operand.reg);
        }
    }

    /// Adds the registers of another path that starts at the same position.
    pub(crate) fn union_with(&mut self, other: &Self) {
        self.read.insert_all(&other.read);
        self.written.insert_all(&other.written);
    }

    /// Whether `use_operand` kills a register that the code reads, so that hoisting must clear its `killed` flag.
    pub(crate) fn invalidates_kill_flag(&self, use_operand: &RegOperand) -> bool {
        use_operand.flags.contains(RegFlags::KILLED) && self.read.overlaps(use_operand.reg)
    }

    /// The dependence between `operand` of the hoisted instruction and the crossed code, if any.
    pub(crate) fn find_hazard(&self, operand: &RegOperand) -> Option<Hazard> {
        let is_written = self.written.overlaps(operand.reg);
        if !operand.is_def() {
            // An earlier hoisted def cannot overlap `written`, so it does not remove this dependence.
            is_written.then_some(Hazard::ReadAfterWrite)
        } else if self.read.overlaps(operand.reg) {
            Some(Hazard::WriteAfterRead)
        } else {
            (is_written && (!operand.is_dead() || operand.reads())).then_some(Hazard::WriteAfterWrite)
        }
    }
}

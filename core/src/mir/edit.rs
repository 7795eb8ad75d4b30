//! The primitive edits that a planner returns. They contain no policy, so they can be applied to LLVM's functions too.

use mir_targets::PhysReg;

use super::{Block, DebugValue, Function, Inst, Operand, Position, RegFlags};
use crate::ir::IrModule;

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Merges `duplicate` into `kept`, and erases `duplicate`.
    Merge {
        kept: Inst,
        duplicate: Inst,
    },
    Move {
        inst: Inst,
        to: Position,
    },
    Erase(Inst),
    /// Swaps two operands.
    Commute {
        inst: Inst,
        operands: [usize; 2],
    },
    /// Clears the `killed` flag of an operand whose register now has a later use.
    ClearKill {
        inst: Inst,
        operand: usize,
    },
    /// The instruction has moved into another iteration of a loop, so its memory operands lose their IR pointers and
    /// alias scopes.
    DropIterationAliasInfo(Inst),
    /// Inserts a copy of `value` at `at`.
    CloneDebugValue {
        value: DebugValue,
        at: Position,
    },
    /// Inserts an undef copy of `value` at `at`.
    KillVariable {
        value: DebugValue,
        at: Position,
    },
    SetLiveIns {
        block: Block,
        registers: Vec<PhysReg>,
    },
}

impl Function<'_> {
    /// Applies `edit`, and returns the instruction that it created, if any.
    pub(crate) fn apply_edit(&mut self, ir: &IrModule<'_>, edit: &Edit) -> Option<Inst> {
        let mut created_inst = None;
        match *edit {
            Edit::Merge { kept, duplicate } => {
                self.merge_identical(ir, kept, duplicate);
                self.erase_inst(duplicate);
            }
            Edit::Move { inst, to } => self.move_inst(inst, to),
            Edit::Erase(inst) => self.erase_inst(inst),
            Edit::Commute { inst, operands: [a, b] } => self.operands_mut(inst).swap(a, b),
            Edit::ClearKill { inst, operand } => {
                if let Operand::Reg(operand) = &mut self.operands_mut(inst)[operand] {
                    operand.flags -= RegFlags::KILLED;
                }
            }
            Edit::DropIterationAliasInfo(inst) => self.drop_iteration_alias_info(inst),
            Edit::CloneDebugValue { value, at } => created_inst = Some((self.copy_inst(value.inst()), at)),
            Edit::KillVariable { value, at } => created_inst = Some((value.create_undef_copy(self, ir), at)),
            Edit::SetLiveIns { block, ref registers } => self.set_live_ins(block, registers.iter().copied()),
        }
        let (inst, position) = created_inst?;
        self.move_inst(inst, position);
        Some(inst)
    }
}

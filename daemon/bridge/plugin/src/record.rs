//! Converts the planner's edits to steps that carry their final values, so that the C++ needs no logic of its own.

use mir_core::mir::{Edit, Function, Inst, Operand, Position, Reg, RegFlags, RegOperand, Substitution};

use crate::flat::{RegisterFlags, Step};

#[derive(Debug, Default)]
pub(crate) struct Recorder {
    pub(crate) steps: Vec<Step>,
}

impl Recorder {
    /// Records `edit`, which has already been applied to `func`. `created` is the instruction that it created, if any.
    pub(crate) fn record_edit(&mut self, func: &Function<'_>, edit: &Edit, created: Option<Inst>) {
        let created = || created.expect("the edit creates an instruction");
        match *edit {
            Edit::Merge { kept, duplicate } => {
                for (kept, duplicate) in func.iter_bundle(kept).zip(func.iter_bundle(duplicate)) {
                    self.record_merge(func, kept, duplicate);
                }
                self.steps.push(Step::Erase { inst: duplicate.as_u32() });
            }
            Edit::Move { inst, to } => self.record_move(inst, to),
            Edit::Erase(inst) => self.steps.push(Step::Erase { inst: inst.as_u32() }),
            // The planner commutes only register operands.
            Edit::Commute { inst, operands } => {
                operands.into_iter().for_each(|index| self.record_register(func, inst, index))
            }
            Edit::ClearKill { inst, operand } => self.record_register(func, inst, operand),
            Edit::DropIterationAliasInfo(inst) => self.steps.push(Step::DropIterationAliasInfo { inst: inst.as_u32() }),
            Edit::CloneDebugValue { value, at } => {
                self.steps.push(Step::Copy { copy: created().as_u32(), value: value.inst().as_u32() });
                self.record_move(created(), at);
            }
            Edit::KillVariable { value, at } => {
                self.create_undef_copy(func, created(), value.inst());
                self.record_move(created(), at);
            }
            Edit::SetLiveIns { block, ref registers } => {
                let block = block.as_u32();
                self.steps.push(Step::ClearLiveIns { block });
                self.steps.extend(registers.iter().map(|reg| Step::AddLiveIn { block, register: reg.index() as u32 }));
            }
        }
    }

    /// Records the substitutions that the planner has added. Call this once, after the last edit.
    pub(crate) fn record_substitutions(&mut self, added_substitutions: &[Substitution]) {
        self.steps.extend(added_substitutions.iter().map(|entry| Step::Substitute {
            from_number: entry.from_number,
            from_operand: entry.from_operand,
            to_number: entry.to_number,
            to_operand: entry.to_operand,
        }));
    }

    fn record_merge(&mut self, func: &Function<'_>, kept_inst: Inst, duplicate_inst: Inst) {
        let inst = kept_inst.as_u32();
        self.steps.push(Step::MergeMetadata { kept: inst, duplicate: duplicate_inst.as_u32() });
        self.steps.push(Step::SetFlags { inst, flags: func[kept_inst].flags().bits() });
        self.steps.extend(func[kept_inst].debug_number().map(|number| Step::SetDebugNumber { inst, number }));
        (0..func.operands(kept_inst).len()).for_each(|operand| self.record_register(func, kept_inst, operand));
    }

    fn record_register(&mut self, func: &Function<'_>, inst: Inst, operand_index: usize) {
        if let Some(&RegOperand { reg: Reg::Physical(reg), flags, .. }) = func.operands(inst)[operand_index].reg() {
            let (register, flags) = (reg.index() as u32, export_register_flags(flags));
            self.steps.push(Step::SetRegister { inst: inst.as_u32(), operand: operand_index as u32, register, flags });
        }
    }

    fn create_undef_copy(&mut self, func: &Function<'_>, copy: Inst, value: Inst) {
        let iter_metadata = |inst| func.operands(inst).iter().filter(|operand| matches!(operand, Operand::Metadata(_)));
        let keeps_expression = iter_metadata(copy).eq(iter_metadata(value));
        let (copy, value) = (copy.as_u32(), value.as_u32());
        self.steps.push(if keeps_expression {
            Step::CopyUndefined { copy, value }
        } else {
            Step::CopyFragmentUndefined { copy, value }
        });
    }

    fn record_move(&mut self, inst: Inst, position: Position) {
        let inst = inst.as_u32();
        self.steps.push(match position {
            Position::Before(next_inst) => Step::MoveBefore { inst, before: next_inst.as_u32() },
            Position::Start(block) => Step::MoveToStart { inst, block: block.as_u32() },
            Position::End(block) => Step::MoveToEnd { inst, block: block.as_u32() },
        });
    }
}

fn export_register_flags(flags: RegFlags) -> RegisterFlags {
    RegisterFlags {
        is_implicit: flags.contains(RegFlags::IMPLICIT),
        is_def: flags.contains(RegFlags::DEF),
        is_internal: flags.contains(RegFlags::INTERNAL),
        is_dead: flags.contains(RegFlags::DEAD),
        is_killed: flags.contains(RegFlags::KILLED),
        is_undef: flags.contains(RegFlags::UNDEF),
        is_early_clobber: flags.contains(RegFlags::EARLY_CLOBBER),
        is_renamable: flags.contains(RegFlags::RENAMABLE),
    }
}

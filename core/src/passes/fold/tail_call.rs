//! Converts a conditional branch to a tail call into a conditional tail call.

use mir_targets::{Opcode, OpcodeFlags};
use smallvec::SmallVec;

use super::BranchFolder;
use super::branch_opt::NextAction;
use crate::analysis::{BlockExit, Condition};
use crate::mir::{AddressBase, Attributes, Block, Inst, Operand, Position, RegFlags, RegOperand};

impl BranchFolder<'_, '_> {
    pub(super) fn make_tail_calls_conditional(&mut self, block: Block) -> Option<NextAction> {
        (self.func.successors(block).len() == 0).then_some(())?;
        let call = self.get_first_code(block)?;
        let opcode = self.get_conditional_opcode(call)?;
        let mut action = None;
        for predecessor in self.func.predecessors(block).collect::<Vec<_>>() {
            if let Some(BlockExit::Conditional { condition: Condition::OfBranch { branch, .. }, taken, otherwise }) =
                self.prune_and_get_exit(predecessor)
                && taken == block
                && otherwise.or(self.func.next_block(predecessor)) != Some(block)
                && self.func.terminators(predecessor).last() == Some(branch)
                && self.func.terminators(predecessor).count() == 1 + usize::from(otherwise.is_some())
                && let Some(code) = self.context.branches.get_condition_code(self.func, branch)
            {
                self.replace_branch(predecessor, branch, code, call, opcode);
                self.func.remove_edge(predecessor, block);
                self.stats.conditional_tail_calls += 1;
                action = Some(NextAction::Finish);
            }
        }
        action
    }

    fn get_conditional_opcode(&self, call: Inst) -> Option<Opcode> {
        let (func, description) = (&*self.func, self.func.description());
        let is_call = func[call].has_property(OpcodeFlags::CALL);
        let &[callee, Operand::Imm(0), ..] = is_call.then(|| func.operands(call))? else { return None };
        let external_callee = match callee {
            Operand::Address(address) if let AddressBase::External(name) = func[address].base => Some(func.text(name)),
            _ => None,
        };
        let name = description.instr_info().get_conditional_tail_call(func.opcode_name(call), external_callee)?;
        // The Windows unwinder does not recognise a conditional tail call.
        let has_windows_unwind = self.context.target.is_windows() && func.frame().has_win_cfi;
        // A heap allocation marker is debug info, which must not affect the code.
        let has_default_attributes = func.attributes(call).is_none_or(|attributes| {
            *attributes == Attributes { heap_alloc_marker: attributes.heap_alloc_marker, ..Attributes::default() }
        });
        (!has_windows_unwind && has_default_attributes).then_some(())?;
        description.find_opcode(name.as_bytes())
    }

    fn replace_branch(&mut self, block: Block, branch: Inst, condition_code: i64, call: Inst, opcode: Opcode) {
        let func = &*self.func;
        let make_implicit_operand = |reg, flags| Operand::Reg(RegOperand::new(reg, RegFlags::IMPLICIT | flags));
        let call_operands = func.operands(call);
        let mut operands: SmallVec<_, 16> =
            [call_operands[0], Operand::Imm(0), Operand::Imm(condition_code)].into_iter().collect();
        operands.extend(call_operands.iter().copied().filter(Operand::is_register_mask));
        operands.extend(
            func.description().opcode(opcode).implicit_uses().map(|reg| make_implicit_operand(reg, RegFlags::empty())),
        );
        // The call is conditional, so it kills no register.
        operands.extend(
            call_operands
                .iter()
                .filter(|operand| operand.is_implicit())
                .filter_map(Operand::reg)
                .map(|operand| Operand::Reg(RegOperand { flags: operand.flags - RegFlags::KILLED, ..*operand })),
        );
        // For the same reason, live-out registers must survive the register mask.
        let liveness = self.liveness();
        let live = liveness.compute_live_outs(func, block) | liveness.pristine;
        for preserved in call_operands.iter().filter_map(|operand| func.get_preserved_registers(operand)) {
            operands.extend((live - preserved).iter().flat_map(|reg| {
                [make_implicit_operand(reg, RegFlags::empty()), make_implicit_operand(reg, RegFlags::DEF)]
            }));
        }
        let conditional_call = self.func.add_inst(opcode, &operands, self.func[branch].location());
        self.func.move_inst(conditional_call, Position::Before(branch));
        self.func.erase_inst(branch);
    }
}

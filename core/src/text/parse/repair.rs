//! Repairs constructs that llc prints but cannot parse, where the repair affects more than one operand.

use mir_targets::{OpcodeInfo, OperandKind, SubRegIndex};
use rustc_hash::FxHashMap;

use super::operand_check::find_missing_implicit_operand;
use super::{Builder, Parser};
use crate::Result;
use crate::ir::MetadataId;
use crate::mir::{
    Inst, InstData, MachineMetadataElement, MemOperand, Operand, Reg, RegFlags, RegOperand, SlotVariables, StackObject,
    Text,
};
use crate::text::frame::YamlValue;

impl Parser<'_, '_, '_, '_> {
    /// Replaces an implicit def of a part of the stack pointer with the whole register, where llc misprints it.
    pub(super) fn repair_flags_pop(&mut self, data: &InstData, info: OpcodeInfo<'_>) {
        let description = self.builder.description;
        if let [_, Operand::Reg(def), _] = &mut self.builder.func.operands[data.operands.start as usize..]
            && def.reg.physical().is_some_and(|reg| {
                description.instr_info().is_misprinted_stack_pointer_def(info.name(), description.register_name(reg))
            })
        {
            def.reg = Reg::Physical(description.stack_pointer());
            def.flags -= RegFlags::DEAD;
            self.lexer.is_canonical = false;
        }
    }

    /// Replaces a scalable type with an unknown size, which is only more conservative.
    pub(super) fn repair_scalable_access(&mut self, access: &mut MemOperand) {
        if self.builder.func.text(access.ty).starts_with("<vscale") {
            (access.ty, access.size) = (Text::EMPTY, 0);
            self.lexer.is_canonical = false;
        }
    }

    /// An LLVM pass that replaces an opcode often keeps the old opcode's implicit operands. Missing operands are
    /// appended, so that no operand index changes. In hand-written text the omission stays an error, as it is in llc.
    pub(super) fn add_implicit_operands(&mut self, data: &mut InstData, info: OpcodeInfo<'_>) {
        if !self.builder.is_llc_output() {
            return;
        }
        let operands = &mut self.builder.func.operands;
        while let Some((reg, is_def)) = find_missing_implicit_operand(info, &operands[data.operands.start as usize..]) {
            let flags = if is_def { RegFlags::IMPLICIT | RegFlags::DEF } else { RegFlags::IMPLICIT };
            let operand = RegOperand { reg: Reg::Physical(reg), sub_reg: SubRegIndex::NONE, flags, tied_def: None };
            operands.push(Operand::Reg(operand));
            data.operands.end += 1;
            self.lexer.is_canonical = false;
        }
    }
}

impl Builder<'_, '_> {
    /// llc prints these properties even with `-simplify-mir`, and hand-written functions leave them to be computed.
    /// In a dialect without `PROPERTIES`, only a complete header identifies llc's output.
    pub(super) fn is_llc_output(&self) -> bool {
        let frame = &self.func.frame;
        !self.is_hand_written
            || [frame.no_phis, frame.is_ssa, frame.no_vregs, frame.has_fake_uses].iter().all(Option::is_some)
    }

    /// Removes the machine metadata nodes that llc cannot parse, and those that reference them. They are alias
    /// analysis hints, so a memory operand without them is only more conservative.
    pub(super) fn remove_unparsable_metadata(&mut self) {
        let unparsable_ids = &mut self.symbols.unparsable_metadata;
        if unparsable_ids.is_empty() {
            return;
        }
        let mut users: FxHashMap<MetadataId, Vec<MetadataId>> = FxHashMap::default();
        for node in &self.func.frame.machine_metadata {
            for element in &node.elements {
                if let MachineMetadataElement::Node(id) = *element {
                    users.entry(id).or_default().push(node.id);
                }
            }
        }
        let mut worklist: Vec<_> = unparsable_ids.iter().copied().collect();
        while let Some(id) = worklist.pop() {
            worklist.extend(users.remove(&id).into_iter().flatten().filter(|&user| unparsable_ids.insert(user)));
        }
        self.func.frame.machine_metadata.retain(|node| !unparsable_ids.contains(&node.id));
        self.is_frame_modified = true;
    }

    /// llc prints each type index of a generic opcode once, and then requires a type on every def.
    fn infer_def_types(&mut self, inst: Inst) {
        let operand_info = self.description.opcode(self.func[inst].opcode()).operands();
        let typed_operands = self.func.operands(inst).iter().zip(operand_info);
        let registers: Vec<_> = typed_operands
            .filter_map(|(operand, operand_info)| match operand.reg()?.reg {
                Reg::Virtual(reg) => Some((reg, operand_info.kind())),
                Reg::Physical(_) => None,
            })
            .collect();
        for &(reg, kind) in &registers {
            let first_register = registers.iter().find(|(_, other_kind)| *other_kind == kind);
            if let Some(&(first_register, _)) = first_register.filter(|_| self.func[reg].ty.is_empty())
                && matches!(kind, OperandKind::GenericType(_))
            {
                self.func.virtual_regs[reg].ty = self.func[first_register].ty;
            }
        }
    }

    /// Rejects a slot whose variable, expression and location lists differ in length. If the cause is metadata printed
    /// as a heap address, clears the lists instead.
    pub(super) fn repair_slot_variables(&mut self, root: YamlValue<'_>) -> Result<()> {
        let has_unresolved_metadata = std::mem::take(&mut self.has_unresolved_metadata);
        let frame = &mut self.func.frame;
        let lists: [(_, &mut dyn Iterator<Item = &mut SlotVariables>); 3] = [
            ("fixedStack", &mut frame.fixed_stack.iter_mut().map(|object| &mut object.variables)),
            ("stack", &mut frame.stack.iter_mut().map(|object| &mut object.variables)),
            ("entry_values", &mut frame.entry_values.iter_mut().map(|entry| &mut entry.variables)),
        ];
        for (key, slots) in lists {
            for (index, slot) in slots.enumerate() {
                if [slot.expressions.len(), slot.locations.len()] == [slot.variables.len(); 2] {
                    continue;
                } else if !has_unresolved_metadata {
                    return Err(root.error_at_path(
                        &[key],
                        index,
                        "`debug-info-variable`, `debug-info-expression` and `debug-info-location` differ in length",
                    ));
                }
                *slot = SlotVariables::default();
            }
        }
        frame.entry_values.retain(|entry| !entry.variables.variables.is_empty());
        Ok(())
    }

    pub(super) fn apply_repairs(&mut self) {
        for inst in std::mem::take(&mut self.insts_with_untyped_defs) {
            self.infer_def_types(inst);
        }
        for inst in std::mem::take(&mut self.unresolved_debug_insts) {
            match self.func.parent(inst) {
                Some(_) => self.func.erase_inst(inst),
                None => {
                    self.func.attributes.values_mut().for_each(|header| header.bundled.retain(|&member| member != inst))
                }
            }
        }
        let frame = &self.func.frame;
        let is_shared = |object: &StackObject| object.variables.variables.len() > 1;
        if !frame.call_sites.is_empty() || !frame.called_globals.is_empty() {
            // llc prints a call's block number but parses it as a layout index, so the two must be equal.
            self.func.renumber_blocks();
        }
        if self.func.frame.stack_objects().any(is_shared) && self.func.frame.is_laid_out() {
            let frame = self.func.frame_mut();
            StackObject::split_shared_slots(&mut frame.fixed_stack);
            StackObject::split_shared_slots(&mut frame.stack);
        }
    }
}

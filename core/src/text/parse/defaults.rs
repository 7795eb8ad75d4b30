//! Fills in the properties that llc computes for a hand-written function.

use cranelift_entity::EntityRef;
use mir_targets::{Opcode, SubRegIndex};
use rustc_hash::FxHashSet;

use super::Builder;
use crate::mir::{AmxModel, FramePointerPolicy, Keyword, Reg, RegisterEntry, StackId, StackObjectKind};
use crate::text::dialect::Dialect;
use crate::text::{float_literals, spelling};

impl Builder<'_, '_> {
    pub(super) fn fill_defaults(&mut self) {
        self.declare_virtual_registers();
        if self.is_hand_written || !self.dialect.contains(Dialect::PROPERTIES) {
            self.compute_properties();
        }
        if self.is_hand_written {
            self.func.renumber_blocks();
            self.fill_frame_pointer_policy();
            self.fill_stack_defaults();
            self.fill_constant_defaults();
            let frame = self.func.frame_mut();
            frame.alignment = frame.alignment.max(1);
            if self.description.instr_info().has_amx_program_model() {
                frame.target_info.amx_model.get_or_insert(AmxModel::None);
            }
        }
    }

    /// Adds a frame entry for each numbered virtual register that has no entry.
    fn declare_virtual_registers(&mut self) {
        let func = &mut self.func;
        if !self.is_hand_written && func.virtual_regs.len() == func.frame.registers.len() {
            return;
        }
        let listed_registers: FxHashSet<_> = func.frame.registers.iter().filter_map(|entry| entry.reg).collect();
        let mut entries = func.frame.registers.clone();
        for (reg, data) in &mut func.virtual_regs {
            if self.is_hand_written {
                data.number = reg.index() as u32;
            }
            if data.name.is_empty() && !listed_registers.contains(&reg) {
                entries.push(RegisterEntry { reg: Some(reg), ..RegisterEntry::default() });
            }
        }
        for entry in &mut entries {
            entry.class = entry.reg.map_or(entry.class, |reg| func[reg].class);
        }
        entries.sort_by_key(|entry| entry.reg.map(|reg| func[reg].number));
        if entries != func.frame.registers {
            func.frame_mut().registers = entries;
        }
    }

    fn compute_properties(&mut self) {
        let func = &mut self.func;
        let has_any_opcode = |opcodes: &[Opcode]| func.insts.values().any(|inst| opcodes.contains(&inst.opcode));
        let fake_use = func.description().find_opcode(b"FAKE_USE");
        let (has_phis, has_fake_uses) =
            (has_any_opcode(&[Opcode::PHI, Opcode::G_PHI]), has_any_opcode(fake_use.as_slice()));
        let mut regs = func.operands.iter().filter_map(|operand| operand.reg());
        let is_ssa = func.virtual_regs.is_empty()
            || (func.virtual_regs.values().all(|data| data.def_count <= 1)
                && !regs.any(|operand| operand.is_def() && operand.sub_reg != SubRegIndex::NONE));
        let frame = &mut func.frame;
        frame.no_phis.get_or_insert(!has_phis);
        frame.is_ssa.get_or_insert(is_ssa);
        frame.no_vregs.get_or_insert(func.virtual_regs.is_empty());
        frame.has_fake_uses.get_or_insert(has_fake_uses);
    }

    fn fill_frame_pointer_policy(&mut self) {
        if self.dialect.contains(Dialect::FRAME_POINTER_POLICY)
            && self.func.frame.info.frame_pointer_policy == FramePointerPolicy::None
            && let Some(function) = self.context.ir.and_then(|ir| ir.find_function(self.func.name()))
            && let Some(policy) = function.get_string_attribute("frame-pointer").and_then(Keyword::from_keyword)
        {
            self.func.frame.info.frame_pointer_policy = policy;
        }
    }

    fn fill_stack_defaults(&mut self) {
        let frame = &mut self.func.frame;
        for object in &mut frame.fixed_stack {
            let get_flag_or_default = |explicit_flag: Option<bool>| {
                (object.kind != StackObjectKind::SpillSlot).then(|| explicit_flag.unwrap_or(false))
            };
            (object.is_immutable, object.is_aliased) =
                (get_flag_or_default(object.is_immutable), get_flag_or_default(object.is_aliased));
        }
        for object in frame.fixed_stack.iter_mut().chain(&mut frame.stack) {
            object.alignment = object.alignment.max(1);
            object.size = (object.kind != StackObjectKind::VariableSized).then(|| object.size.unwrap_or(0));
            frame.info.is_callee_saved_info_valid |= object.saved_register != Reg::NONE;
        }
        let allocated_objects = frame.stack_objects().filter(|object| {
            matches!(object.stack_id, StackId::Default | StackId::ScalableVector | StackId::ScalablePredicateVector)
        });
        frame.info.max_alignment =
            allocated_objects.map(|object| object.alignment).fold(frame.info.max_alignment.max(1), u64::max);
    }

    /// Canonicalises scalar constants and sets their default alignment. llc does this for other constants.
    fn fill_constant_defaults(&mut self) {
        // The IR parser reads these values, and it accepts every literal that llc prints.
        let dialect = self.dialect;
        let format_value = |ty: &str, value: &str| match spelling::format_constant(ty, value, dialect)? {
            _ if float_literals::is_typed_literal(value) => Some(value.to_owned()),
            formatted_value => Some(formatted_value.into_owned()),
        };
        for index in 0..self.func.frame.constants.len() {
            let constant_text = self.func.text(self.func.frame.constants[index].value);
            let Some((ty, value)) = constant_text.split_once(' ') else { continue };
            let alignment = match ty {
                "half" | "bfloat" => 2,
                "float" | "i32" => 4,
                "double" | "i64" => 8,
                "fp128" | "x86_fp80" | "i128" => 16,
                _ => continue,
            };
            let Some(value) = format_value(ty, value.trim()) else { continue };
            let value = self.func.add_text(&format!("{ty} {value}"));
            let constant = &mut self.func.frame.constants[index];
            constant.value = value;
            constant.alignment = if constant.alignment == 0 { alignment } else { constant.alignment };
        }
    }
}

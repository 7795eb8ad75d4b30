//! One instruction, in three parts that are each copied or printed: head, attributes and memory operands.

use mir_targets::{Opcode, OpcodeFlags, OperandKind};

use super::Printer;
use super::inline_asm::FlagWordPrinter;
use crate::ir::DebugLoc;
use crate::mir::{Attributes, Inst, Metadata, Operand, Reg, RegFlags, RegOperand, Spelling, Text};
use crate::text::dialect::Dialect;
use crate::text::spelling::{INST_FLAGS, REG_FLAGS};

/// The printed generic type indices of an instruction. A use omits a printed type; llc requires it on a def.
#[derive(Default)]
struct PrintedTypes(u64);

/// Whether `operand` can be printed before the `=`.
fn is_explicit_def(operand: &Operand) -> bool {
    matches!(operand, Operand::Reg(reg) if reg.is_def()) && !operand.is_implicit()
}

impl Printer<'_, '_> {
    #[inline(always)]
    pub(super) fn print_instruction(&mut self, inst: Inst) {
        if let Some(line) = self.get_unchanged_line(inst) {
            self.print_text(line);
        } else if self.get_spelling(inst).head != 0 || !self.try_print_simple_debug_value(inst) {
            self.print_changed_instruction(inst);
        }
    }

    #[inline(always)]
    fn get_spelling(&self, inst: Inst) -> Spelling {
        if self.options.from_model_only { Spelling::default() } else { self.func[inst].spelling }
    }

    #[inline(always)]
    pub(super) fn get_unchanged_line(&self, inst: Inst) -> Option<Text> {
        let spelling = self.get_spelling(inst);
        (spelling.head != 0 && spelling.attributes_unchanged).then_some(spelling.line)
    }

    fn print_changed_instruction(&mut self, inst: Inst) {
        let spelling = self.get_spelling(inst);
        if spelling.head != 0 {
            self.print_text(spelling.line.prefix(spelling.head as usize));
        } else {
            self.print_opcode_and_operands(inst);
        }
        self.print_attributes(inst);
        if spelling.memory != 0 {
            self.out.push(&self.func.text(spelling.line)[spelling.line.len() - usize::from(spelling.memory)..]);
        } else {
            let mut separator = " :: ";
            for access in self.func.memory_operands(inst) {
                self.print_separator(&mut separator);
                self.print_memory_operand(access);
            }
        }
    }

    /// Fast path for the `DBG_VALUE` form that `debugify` emits. Returns whether it printed `inst`.
    fn try_print_simple_debug_value(&mut self, inst: Inst) -> bool {
        let data = &self.func[inst];
        let &[value, Operand::Reg(offset), Operand::Metadata(Metadata::Node(variable)), Operand::Metadata(expression)] =
            self.func.operands(inst)
        else {
            return false;
        };
        let is_flagless_physical_register = |operand: RegOperand| {
            matches!(operand.reg, Reg::Physical(_)) && operand.flags.is_empty() && operand.tied_def.is_none()
        };
        let is_simple_debug_value = data.opcode() == Opcode::DBG_VALUE
            && (matches!(value, Operand::Imm(_))
                || matches!(value, Operand::Reg(value) if is_flagless_physical_register(value)))
            && (is_flagless_physical_register(offset) && offset.reg == Reg::NONE)
            && (data.flags().is_empty() && data.attributes.is_none() && data.memory_operands.is_empty())
            && (data.debug_number().is_none() && data.location() != DebugLoc::None);
        if is_simple_debug_value {
            self.out.push("DBG_VALUE ");
            self.print_operand(&value);
            self.out.push((", $noreg, ", variable, ", "));
            self.print_metadata(expression);
            self.print_attribute_separator(&mut ", ");
            self.out.push("debug-location ");
            self.print_location(data.location());
        }
        is_simple_debug_value
    }

    /// Counts the operands that are printed before the `=`.
    fn count_leading_defs(&self, inst: Inst) -> usize {
        self.func.operands(inst).iter().take_while(|operand| is_explicit_def(operand)).count()
    }

    fn print_opcode_and_operands(&mut self, inst: Inst) {
        let (data, operands) = (&self.func[inst], self.func.operands(inst));
        let def_count = self.count_leading_defs(inst);
        let mut printed_types = PrintedTypes::default();
        let mut flag_words = data.is_inline_asm().then(|| FlagWordPrinter::new(self.func.description(), operands));
        let mut separator = "";
        for index in 0..=operands.len() {
            if index == def_count {
                self.out.push(if def_count == 0 { "" } else { " = " });
                self.print_flags(data.flags().bits(), &INST_FLAGS);
                self.out.push(self.func.description().opcode(data.opcode()).name());
                separator = " ";
            }
            let Some(operand) = operands.get(index) else { return };
            self.print_separator(&mut separator);
            match operand {
                Operand::Reg(reg) => {
                    self.print_register_operand(reg, index < def_count);
                    self.print_register_type(inst, index, reg, &mut printed_types);
                }
                _ if flag_words.as_mut().is_some_and(|words| words.try_print(index, operand, self.out)) => {}
                _ => self.print_operand(operand),
            }
        }
    }

    fn print_register_operand(&mut self, operand: &RegOperand, is_leading_def: bool) {
        let mut flags = operand.flags;
        if flags.contains(RegFlags::IMPLICIT | RegFlags::DEF) {
            self.out.push("implicit-def ");
            flags -= RegFlags::IMPLICIT | RegFlags::DEF;
        } else if is_leading_def {
            flags -= RegFlags::DEF;
        }
        if operand.reg.physical().is_none() {
            flags -= RegFlags::RENAMABLE;
        }
        self.print_flags(flags.bits().into(), &REG_FLAGS);
        self.print_register(operand.reg);
        if let Reg::Virtual(reg) = operand.reg {
            if operand.sub_reg != mir_targets::SubRegIndex::NONE {
                self.out.push(".");
                self.out.push(self.func.description().sub_reg_index_name(operand.sub_reg));
            }
            if is_leading_def || self.func[reg].def_count == 0 {
                self.out.push(":");
                self.print_text(self.func[reg].class);
            }
        }
        if let Some(def) = operand.tied_def {
            self.print_prefixed("(tied-def ", def);
            self.out.push(")");
        }
    }

    fn print_register_type(
        &mut self,
        inst: Inst,
        index: usize,
        operand: &RegOperand,
        printed_types: &mut PrintedTypes,
    ) {
        let Reg::Virtual(reg) = operand.reg else { return };
        if self.func[reg].ty.is_empty() {
            return;
        }
        let info = self.func.description().opcode(self.func[inst].opcode());
        let operand_info = info.operands().get(index).filter(|_| !info.flags().contains(OpcodeFlags::VARIADIC));
        if let Some(OperandKind::GenericType(type_index)) = operand_info.map(|operand| operand.kind()) {
            let bit = 1 << (type_index % 64);
            if printed_types.0 & bit != 0 && !operand.is_def() {
                return;
            }
            printed_types.0 |= bit;
        }
        self.out.push("(");
        self.print_text(self.func[reg].ty);
        self.out.push(")");
    }

    /// Prints `separator`, and sets it to a comma for the next attribute.
    #[inline(always)]
    fn print_attribute_separator(&mut self, separator: &mut &'static str) {
        if self.dialect.contains(Dialect::PADDED_ATTRIBUTES) && *separator == ", " {
            self.out.push(",  ");
        } else {
            self.print_separator(separator);
        }
    }

    fn print_attributes(&mut self, inst: Inst) {
        let data = &self.func[inst];
        let has_operands = self.func.operands(inst).iter().rev().any(|operand| !is_explicit_def(operand));
        let mut separator = if has_operands { ", " } else { " " };
        if let Some(attributes) = self.func.attributes(inst) {
            self.print_extra_attributes(attributes, &mut separator);
        }
        if let Some(number) = data.debug_number() {
            self.print_attribute_separator(&mut separator);
            self.print_prefixed("debug-instr-number ", number);
        }
        if data.location() != DebugLoc::None {
            self.print_attribute_separator(&mut separator);
            self.out.push("debug-location ");
            self.print_location(data.location());
        }
    }

    fn print_extra_attributes(&mut self, attributes: &Attributes, separator: &mut &'static str) {
        for (name, symbol) in
            [("pre-instr-symbol ", attributes.pre_symbol), ("post-instr-symbol ", attributes.post_symbol)]
        {
            if let Some(symbol) = symbol {
                self.print_attribute_separator(separator);
                self.out.push(name);
                self.print_symbol(symbol);
            }
        }
        let nodes = [
            ("heap-alloc-marker !", attributes.heap_alloc_marker.map(|node| node.as_u32())),
            ("pcsections !", attributes.pc_sections.map(|node| node.as_u32())),
            ("mmra !", attributes.mmra.map(|node| node.as_u32())),
            ("cfi-type ", attributes.cfi_type),
        ];
        for (name, number) in nodes {
            if let Some(number) = number {
                self.print_attribute_separator(separator);
                self.print_prefixed(name, number);
            }
        }
        if let Some(symbol) = attributes.deactivation_symbol {
            self.print_attribute_separator(separator);
            self.out.push("deactivation-symbol ");
            self.print_text(symbol);
        }
    }
}

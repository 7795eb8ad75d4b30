//! Operands and metadata.

use super::Printer;
use crate::ir::{DebugLoc, MetadataId};
use crate::mir::{
    Address, AddressBase, MachineMetadata, MachineMetadataElement, Metadata, Operand, Reg, StackSlot, Text,
};
use crate::text::spelling::is_unquoted_name;

impl Printer<'_, '_> {
    /// Prints a register without its flags, class and type, which depend on the instruction.
    pub(super) fn print_operand(&mut self, operand: &Operand) {
        let description = self.func.description();
        match *operand {
            Operand::Reg(operand) => self.print_register(operand.reg),
            Operand::Imm(value) => self.out.push(value),
            Operand::SubRegIndex(index) => {
                self.out.push("%subreg.");
                self.out.push(description.sub_reg_index_name(index));
            }
            Operand::Block(block) => self.print_block_reference(block),
            Operand::Stack(slot) => self.print_stack_slot(slot),
            Operand::Address(address) => self.print_address(&self.func[address]),
            Operand::RegMask(mask) => self.out.push(description.mask_name(mask)),
            Operand::Metadata(metadata) => self.print_metadata(metadata),
            Operand::InstrRef { number, operand } => {
                self.print_prefixed("dbg-instr-ref(", number);
                self.print_prefixed(", ", operand);
                self.out.push(")");
            }
            Operand::Literal(_, text) => self.print_text(text),
        }
    }

    #[inline]
    pub(in crate::text) fn print_register(&mut self, reg: Reg) {
        match reg {
            Reg::Physical(reg) => {
                self.out.push("$");
                self.out.push(self.func.description().register_name(reg));
            }
            Reg::Virtual(reg) if self.func[reg].name.is_empty() => self.print_prefixed("%", self.func[reg].number),
            Reg::Virtual(reg) => {
                self.out.push("%");
                self.print_text(self.func[reg].name);
            }
        }
    }

    pub(in crate::text) fn print_stack_slot(&mut self, slot: StackSlot) {
        let object = &self.func.frame()[slot];
        self.print_prefixed(if matches!(slot, StackSlot::Fixed(_)) { "%fixed-stack." } else { "%stack." }, object.id);
        // The name is optional, and llc cannot parse a name that requires quotes.
        if !object.name.is_empty() && is_unquoted_name(self.func.text(object.name)) {
            self.out.push(".");
            self.print_text(object.name);
        }
    }

    fn print_address(&mut self, address: &Address) {
        if !address.target_flags.is_empty() {
            self.out.push("target-flags(");
            self.print_text(address.target_flags);
            self.out.push(") ");
        }
        let frame = self.func.frame();
        match address.base {
            AddressBase::Global(text)
            | AddressBase::External(text)
            | AddressBase::IrBlock(text)
            | AddressBase::TargetIndex(text) => self.print_text(text),
            AddressBase::Symbol(name) => self.print_symbol(name),
            AddressBase::Constant(index) => self.print_prefixed("%const.", frame.constants[index as usize].id),
            AddressBase::JumpTable(index) => {
                self.print_prefixed("%jump-table.", frame.jump_tables.entries[index as usize].id)
            }
            AddressBase::Block(block) => self.print_block_reference(block),
            AddressBase::Absolute => return self.out.push(address.offset),
        }
        self.print_offset(address.offset);
    }

    pub(super) fn print_offset(&mut self, offset: i64) {
        if offset != 0 {
            self.print_prefixed(if offset < 0 { " - " } else { " + " }, offset.unsigned_abs());
        }
    }

    pub(super) fn print_symbol(&mut self, name: Text) {
        self.out.push("<mcsymbol ");
        self.print_text(name);
        self.out.push(">");
    }

    pub(in crate::text) fn print_metadata(&mut self, metadata: Metadata) {
        match metadata {
            Metadata::Node(node) => self.print_node(node),
            Metadata::Expression(text) => self.print_text(text),
            Metadata::Location(location) => self.print_location(DebugLoc::Inline(location)),
        }
    }

    #[inline(always)]
    pub(super) fn print_node(&mut self, node: MetadataId) {
        self.out.push(node);
    }

    #[inline]
    pub(super) fn print_location(&mut self, location: DebugLoc) {
        match location {
            DebugLoc::Node(node) => self.print_node(node),
            _ if location == self.last_location.0 => self.out.repeat(self.last_location.1.clone()),
            _ => {
                let start = self.out.position();
                self.print_inline_location(location);
                self.last_location = (location, start..self.out.position());
            }
        }
    }

    fn print_inline_location(&mut self, mut location: DebugLoc) {
        let mut unclosed_locations = smallvec::SmallVec::<_, 4>::new();
        while let DebugLoc::Inline(location_id) = location {
            let fields = &self.func.locations()[location_id];
            self.print_prefixed("!DILocation(line: ", fields.line);
            if fields.column != 0 {
                self.print_prefixed(", column: ", fields.column);
            }
            self.print_prefixed(", scope: !", fields.scope.as_u32());
            location = fields.inlined_at;
            if location != DebugLoc::None {
                self.out.push(", inlinedAt: ");
            }
            unclosed_locations.push(fields);
        }
        if let DebugLoc::Node(node) = location {
            self.print_node(node);
        }
        for fields in unclosed_locations.into_iter().rev() {
            if fields.is_implicit_code {
                self.out.push(", isImplicitCode: true");
            }
            for (label, value) in [(", atomGroup: ", fields.atom_group), (", atomRank: ", fields.atom_rank.into())] {
                if value != 0 {
                    self.print_prefixed(label, value);
                }
            }
            self.out.push(")");
        }
    }

    pub(in crate::text) fn print_machine_metadata(&mut self, node: &MachineMetadata) {
        self.print_node(node.id);
        self.out.push(if node.is_distinct { " = distinct !{" } else { " = !{" });
        let mut separator = "";
        for element in &node.elements {
            self.print_separator(&mut separator);
            match *element {
                MachineMetadataElement::Node(node) => self.print_node(node),
                MachineMetadataElement::String(text) => {
                    self.out.push("!");
                    self.print_text(text);
                }
            }
        }
        self.out.push("}");
    }
}

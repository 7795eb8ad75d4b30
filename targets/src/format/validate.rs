//! Validates that every index in the tables is in bounds, so that no accessor can panic.

use cranelift_entity::EntityRef;
use zerocopy::little_endian::U16;

use super::{OpcodeRow, Tables};
use crate::{DescriptionError, Opcode, PhysReg, RegSet};

type ValidationResult = Result<(), DescriptionError>;

fn require(condition: bool, reason: &'static str) -> ValidationResult {
    if condition { Ok(()) } else { Err(DescriptionError::Corrupt(reason)) }
}

fn are_all_below(numbers: &[U16], limit: usize) -> bool {
    numbers.iter().all(|number| usize::from(number.get()) < limit)
}

impl Tables<'_> {
    /// Each validation step assumes that the preceding steps have passed.
    pub(super) fn validate(&self) -> ValidationResult {
        self.validate_names()?;
        self.validate_lengths()?;
        self.validate_registers()?;
        self.validate_opcodes()
    }

    fn validate_names(&self) -> ValidationResult {
        let names = [
            &self.opcode_names,
            &self.register_names,
            &self.sub_reg_index_names,
            &self.class_names,
            &self.class_display_names,
            &self.bank_names,
            &self.mask_names,
            &self.target_flags,
            &self.memory_operand_flags,
            &self.target_indices,
            &self.cpu_names,
            &self.feature_names,
        ];
        require(names.iter().all(|names| names.is_well_formed()), "a name table is malformed")?;
        require(self.register_names.find(b"noreg") == Some(0), "register 0 is not noreg")?;
        require(self.sub_reg_index_names.find(b"") == Some(0), "sub-register index 0 has a name")
    }

    fn validate_lengths(&self) -> ValidationResult {
        let register_count = self.register_names.count();
        let lists = [self.sub_registers, self.sub_register_indices, self.super_registers, self.aliases, self.units];
        require(
            lists.iter().all(|lists| lists.is_well_formed() && lists.count() == register_count),
            "a table of register lists is malformed",
        )?;
        let lengths = [
            (self.opcodes.len(), self.opcode_names.count()),
            (self.registers.len(), register_count),
            (self.alias_sets.len(), register_count),
            (self.sub_register_sets.len(), register_count),
            (self.class_members.len(), self.class_names.count()),
            (self.class_display_names.count(), self.class_names.count()),
            (self.preserved.len(), self.mask_names.count()),
            (self.saved.len(), self.mask_names.count()),
            (self.cpus.len(), self.cpu_names.count()),
            (self.features.len(), self.feature_names.count()),
        ];
        require(lengths.iter().all(|(rows, names)| rows == names), "a table does not have one row for each name")
    }

    fn validate_registers(&self) -> ValidationResult {
        let register_count = self.register_names.count();
        require(register_count <= RegSet::CAPACITY, "the register count exceeds the capacity of a register set")?;
        let special_registers = [self.stack_pointer, self.frame_pointer, self.flags_register].map(U16::new);
        let lists = [
            self.sub_registers.items(),
            self.super_registers.items(),
            self.aliases.items(),
            &self.implicit_registers,
            &special_registers,
        ];
        require(
            lists.iter().all(|list| are_all_below(list, register_count)),
            "a register list references an unknown register",
        )?;

        let known_registers: RegSet = (0..register_count).map(PhysReg::new).collect();
        let sets = [self.alias_sets, self.sub_register_sets, self.class_members, self.preserved, self.saved];
        require(
            sets.iter().flat_map(|sets| sets.0).all(|set| (set.get() - known_registers).is_empty()),
            "a register set references an unknown register",
        )?;
        require(
            are_all_below(self.sub_register_indices.items(), self.sub_reg_index_names.count()),
            "a register has an unknown sub-register index",
        )
    }

    fn validate_opcodes(&self) -> ValidationResult {
        require(
            Opcode::SHARED.iter().all(|(opcode, name)| self.opcode_names.find(name.as_bytes()) == Some(opcode.0)),
            "a target-independent opcode is missing or has the wrong index",
        )?;
        let mut numbers = self.llvm_opcode_numbers.0.to_vec();
        numbers.sort_unstable();
        require(
            numbers.len() <= self.opcodes.len()
                && numbers.iter().map(|&number| usize::from(number)).eq(0..numbers.len()),
            "LLVM's opcode numbers are not a permutation of the indices",
        )?;
        let mut classes = self.operands.iter().filter_map(|operand| operand.class());
        require(classes.all(|class| class.index() < self.class_names.count()), "an operand has an unknown class")?;
        require(self.opcodes.iter().all(|row| self.has_valid_operands(row)), "an opcode's operands are out of range")
    }

    fn has_valid_operands(&self, row: &OpcodeRow) -> bool {
        let Some(operands) = self.operands.get(row.operands()) else { return false };
        usize::from(row.def_count) <= operands.len()
            && operands.iter().filter_map(|operand| operand.tied_to()).all(|tied_index| tied_index < operands.len())
            && row.implicit_uses().end <= self.implicit_registers.len()
    }
}

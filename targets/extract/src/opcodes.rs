//! Converts LLVM's instruction descriptors to opcode table rows.

use std::collections::HashMap;
use std::hash::Hash;

use anyhow::{Context, Result};
use cranelift_entity::EntityRef;
use mir_targets::format::{OpcodeRow, Rows};
use mir_targets::{Arch, OpcodeFlags, OperandInfo, OperandKind, RegClass};
use zerocopy::little_endian::U16;

use crate::llvm_dump::Opcode;

/// Each flag's bit index in LLVM's `MCID::Flag`. `dump.cpp` does not compile if an index changes.
const FLAG_BITS: [(u32, OpcodeFlags); 31] = [
    (0, OpcodeFlags::PRE_ISEL),
    (1, OpcodeFlags::VARIADIC),
    (2, OpcodeFlags::HAS_OPTIONAL_DEF),
    (3, OpcodeFlags::PSEUDO),
    (4, OpcodeFlags::META),
    (5, OpcodeFlags::RETURN),
    (6, OpcodeFlags::EH_SCOPE_RETURN),
    (7, OpcodeFlags::CALL),
    (8, OpcodeFlags::BARRIER),
    (9, OpcodeFlags::TERMINATOR),
    (10, OpcodeFlags::BRANCH),
    (11, OpcodeFlags::INDIRECT_BRANCH),
    (12, OpcodeFlags::COMPARE),
    (13, OpcodeFlags::MOVE_IMMEDIATE),
    (14, OpcodeFlags::MOVE_REGISTER),
    (15, OpcodeFlags::BITCAST),
    (16, OpcodeFlags::SELECT),
    (18, OpcodeFlags::FOLDABLE_AS_LOAD),
    (19, OpcodeFlags::MAY_LOAD),
    (20, OpcodeFlags::MAY_STORE),
    (21, OpcodeFlags::MAY_RAISE_FP_EXCEPTION),
    (22, OpcodeFlags::PREDICABLE),
    (23, OpcodeFlags::NOT_DUPLICABLE),
    (24, OpcodeFlags::UNMODELED_SIDE_EFFECTS),
    (25, OpcodeFlags::COMMUTABLE),
    (29, OpcodeFlags::REMATERIALIZABLE),
    (30, OpcodeFlags::CHEAP_AS_A_MOVE),
    (36, OpcodeFlags::CONVERGENT),
    (38, OpcodeFlags::TRAP),
    (39, OpcodeFlags::VARIADIC_OPS_ARE_DEFS),
    (40, OpcodeFlags::AUTHENTICATED),
];

/// `X86::OPERAND_COND_CODE`.
const X86_CONDITION_CODE: u8 = 14;

pub(crate) struct OpcodeTables {
    pub(crate) rows: Rows<'static, OpcodeRow>,
    pub(crate) operands: Rows<'static, OperandInfo>,
    pub(crate) implicit_registers: Rows<'static, U16>,
}

pub(crate) fn build_opcode_tables(arch: Arch, opcodes: &[&Opcode<'_>]) -> Result<OpcodeTables> {
    let mut operands = SequencePool::new();
    let mut implicit_pool = SequencePool::new();
    let mut rows = Vec::new();
    for opcode in opcodes {
        let registers = opcode.implicit_defs.iter().chain(&opcode.implicit_uses);
        rows.push(OpcodeRow {
            flags: convert_flags(opcode).bits().into(),
            first_operand: operands
                .add((0..opcode.operands.len()).map(|index| convert_operand(arch, opcode, index)).collect())?,
            first_implicit: implicit_pool.add(registers.copied().map(U16::new).collect())?,
            operand_count: opcode.operands.len().try_into()?,
            def_count: opcode.def_count,
            implicit_def_count: opcode.implicit_defs.len().try_into()?,
            implicit_use_count: opcode.implicit_uses.len().try_into()?,
            size: opcode.size,
        });
    }
    Ok(OpcodeTables {
        rows: rows.into(),
        operands: operands.items.into(),
        implicit_registers: implicit_pool.items.into(),
    })
}

fn convert_flags(opcode: &Opcode<'_>) -> OpcodeFlags {
    let enabled_bits = FLAG_BITS.iter().filter(|(bit, _)| opcode.flags >> bit & 1 != 0);
    let mut flags: OpcodeFlags = enabled_bits.map(|&(_, flag)| flag).collect();
    flags.set(OpcodeFlags::WINDOWS_UNWIND, opcode.name.starts_with("SEH_"));
    flags
}

fn convert_operand(arch: Arch, opcode: &Opcode<'_>, operand_index: usize) -> OperandInfo {
    let operand = &opcode.operands[operand_index];
    let kind = match operand.kind {
        _ if arch == Arch::AArch64 && find_aarch64_condition_index(opcode) == Some(operand_index) => {
            OperandKind::ConditionCode
        }
        X86_CONDITION_CODE if arch == Arch::X86_64 => OperandKind::ConditionCode,
        0 => OperandKind::Unknown,
        1 => OperandKind::Immediate,
        2 => OperandKind::Register,
        3 => OperandKind::Memory,
        4 => OperandKind::PcRelative,
        generic @ 6..=11 => OperandKind::GenericType(generic - 6),
        12 => OperandKind::GenericImmediate,
        // Other kinds are target-specific: rounding modes, shifts, and registers that the encoding implies.
        _ if operand.class.is_some() => OperandKind::Register,
        _ => OperandKind::Immediate,
    };
    let class = operand.class.map(|class| RegClass::new(class.into()));
    OperandInfo::new(kind, class, operand.tied_to).with_flags(
        operand.is_early_clobber,
        operand.is_optional_def,
        operand.class_depends_on_mode,
    )
}

/// AArch64 records a condition code as a plain immediate, so it is found by the instruction's family.
fn find_aarch64_condition_index(opcode: &Opcode<'_>) -> Option<usize> {
    const CONDITION_FIRST_FAMILIES: [&str; 6] = ["Bcc", "BCcc", "CBWPr", "CBXPr", "CBBAssertExt", "CBHAssertExt"];
    const CONDITION_LAST_FAMILIES: [&str; 9] =
        ["CSEL", "CSINC", "CSINV", "CSNEG", "CCMN", "CCMP", "FCCMP", "FCSEL", "F128CSEL"];
    let is_in_family = |families: &[&str]| families.iter().any(|family| opcode.name.starts_with(family));
    if is_in_family(&CONDITION_FIRST_FAMILIES) {
        Some(0)
    } else {
        opcode.operands.len().checked_sub(1).filter(|_| is_in_family(&CONDITION_LAST_FAMILIES))
    }
}

/// A table in which equal sequences of items are stored once.
struct SequencePool<T> {
    items: Vec<T>,
    starts: HashMap<Vec<T>, usize>,
}

impl<T: Copy + Eq + Hash> SequencePool<T> {
    fn new() -> Self {
        Self { items: Vec::new(), starts: HashMap::new() }
    }

    /// Interns `sequence`, and returns its start index.
    fn add(&mut self, sequence: Vec<T>) -> Result<U16> {
        let start = *self.starts.entry(sequence).or_insert_with_key(|sequence| {
            self.items.extend(sequence);
            self.items.len() - sequence.len()
        });
        u16::try_from(start).map(U16::new).context("the operand tables exceed the range of 16-bit offsets")
    }
}

//! The hash by which the members of a group are sorted.
//!
//! It equals LLVM's, because the order of the merges determines the numbers of new blocks, which break later ties.

use cranelift_entity::EntityRef;

use crate::mir::{AddressBase, Function, Inst, LiteralKind, Operand, Reg, StackSlot};

pub(super) fn hash_last_inst(func: &Function<'_>, inst: Option<Inst>) -> u32 {
    let Some(inst) = inst else { return 0 };
    let opcode_number = func.description().opcode(func[inst].opcode()).llvm_number();
    (0..).zip(func.operands(inst)).fold(opcode_number.into(), |hash, (index, operand)| {
        let (kind, value) = get_kind_and_value(func, operand);
        hash.wrapping_add((value << 3 | kind).wrapping_shl(index))
    })
}

/// LLVM's number for the kind of operand, and the part of its value that does not depend on any address in memory.
fn get_kind_and_value(func: &Function<'_>, operand: &Operand) -> (u32, u32) {
    match *operand {
        Operand::Reg(operand) => match operand.reg {
            Reg::Physical(reg) => (0, reg.index() as u32),
            Reg::Virtual(reg) => (0, reg.index() as u32),
        },
        Operand::Imm(value) => (1, value as u32),
        Operand::SubRegIndex(index) => (1, index.index() as u32),
        Operand::Block(block) => (4, func[block].number),
        Operand::Stack(StackSlot::Local(index)) => (5, index),
        Operand::Stack(StackSlot::Fixed(index)) => (5, !index),
        Operand::Address(address) => match func[address].base {
            AddressBase::Absolute => (1, func[address].offset as u32),
            AddressBase::Block(block) => (4, func[block].number),
            AddressBase::Constant(index) => (6, index),
            AddressBase::TargetIndex(_) => (7, 0),
            AddressBase::JumpTable(index) => (8, index),
            AddressBase::External(_) => (9, func[address].offset as u32),
            AddressBase::Global(_) => (10, func[address].offset as u32),
            AddressBase::IrBlock(_) => (11, 0),
            AddressBase::Symbol(_) => (15, 0),
        },
        Operand::RegMask(_) => (12, 0),
        Operand::Metadata(_) => (14, 0),
        Operand::InstrRef { .. } => (20, 0),
        Operand::Literal(kind, _) => match kind {
            LiteralKind::TypedInteger => (2, 0),
            LiteralKind::Float => (3, 0),
            LiteralKind::FlaggedStackObject => (5, 0),
            LiteralKind::CustomRegMask => (12, 0),
            LiteralKind::LiveOut => (13, 0),
            LiteralKind::Cfi => (16, 0),
            LiteralKind::Intrinsic => (17, 0),
            LiteralKind::Predicate => (18, 0),
            LiteralKind::ShuffleMask => (19, 0),
            LiteralKind::LaneMask => (21, 0),
        },
    }
}

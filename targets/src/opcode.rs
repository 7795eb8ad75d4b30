//! The properties and operand constraints of opcodes.

use std::fmt;
use std::ops::Range;

use bitflags::bitflags;
use zerocopy::little_endian::U16;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::format::{OpcodeRow, Tables};
use crate::registers::decode_registers;
use crate::{Opcode, PhysReg, RegClass};

bitflags! {
    /// The properties that LLVM's instruction descriptors record.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct OpcodeFlags: u32 {
        /// A generic opcode, which instruction selection replaces.
        const PRE_ISEL = 1;
        const VARIADIC = 1 << 1;
        const HAS_OPTIONAL_DEF = 1 << 2;
        const PSEUDO = 1 << 3;
        /// Emits no code.
        const META = 1 << 4;
        const RETURN = 1 << 5;
        const EH_SCOPE_RETURN = 1 << 6;
        const CALL = 1 << 7;
        /// Control never reaches the next instruction.
        const BARRIER = 1 << 8;
        const TERMINATOR = 1 << 9;
        const BRANCH = 1 << 10;
        const INDIRECT_BRANCH = 1 << 11;
        const COMPARE = 1 << 12;
        const MOVE_IMMEDIATE = 1 << 13;
        const MOVE_REGISTER = 1 << 14;
        const BITCAST = 1 << 15;
        const SELECT = 1 << 16;
        const FOLDABLE_AS_LOAD = 1 << 17;
        const MAY_LOAD = 1 << 18;
        const MAY_STORE = 1 << 19;
        const MAY_RAISE_FP_EXCEPTION = 1 << 20;
        const PREDICABLE = 1 << 21;
        const NOT_DUPLICABLE = 1 << 22;
        const UNMODELED_SIDE_EFFECTS = 1 << 23;
        const COMMUTABLE = 1 << 24;
        const REMATERIALIZABLE = 1 << 25;
        const CHEAP_AS_A_MOVE = 1 << 26;
        const CONVERGENT = 1 << 27;
        const TRAP = 1 << 28;
        const VARIADIC_OPS_ARE_DEFS = 1 << 29;
        const AUTHENTICATED = 1 << 30;
        /// An `SEH_*` pseudo. LLVM has no flag for these.
        const WINDOWS_UNWIND = 1 << 31;
    }
}

/// One opcode's entry in a description.
#[derive(Clone, Copy)]
pub struct OpcodeInfo<'a> {
    tables: &'a Tables<'a>,
    opcode: Opcode,
}

impl<'a> OpcodeInfo<'a> {
    #[inline]
    pub(crate) fn new(tables: &'a Tables<'a>, opcode: Opcode) -> Self {
        Self { tables, opcode }
    }

    #[inline]
    fn row(self) -> &'a OpcodeRow {
        &self.tables.opcodes[self.opcode.index()]
    }

    #[inline]
    pub fn name(self) -> &'a str {
        self.tables.opcode_names.get(self.opcode.0)
    }

    /// The value in LLVM's enumeration of opcodes.
    #[inline]
    pub fn llvm_number(self) -> u16 {
        self.tables.llvm_opcode_numbers.0.get(self.opcode.index()).map_or(self.opcode.0, |number| number.get())
    }

    #[inline]
    pub fn flags(self) -> OpcodeFlags {
        OpcodeFlags::from_bits_retain(self.row().flags.get())
    }

    /// The number of leading operands that are defs.
    #[inline]
    pub fn def_count(self) -> usize {
        self.row().def_count.into()
    }

    /// The explicit operands, defs first. A variadic instruction may have more.
    #[inline]
    pub fn operands(self) -> &'a [OperandInfo] {
        &self.tables.operands[self.row().operands()]
    }

    #[inline]
    pub fn implicit_defs(self) -> impl ExactSizeIterator<Item = PhysReg> + Clone + use<'a> {
        decode_registers(&self.tables.implicit_registers[self.row().implicit_defs()])
    }

    #[inline]
    pub fn implicit_uses(self) -> impl ExactSizeIterator<Item = PhysReg> + Clone + use<'a> {
        decode_registers(&self.tables.implicit_registers[self.row().implicit_uses()])
    }

    /// The encoding's length in bytes, or 0 where the opcode does not fix it, as on all of x86.
    #[inline]
    pub fn size(self) -> u8 {
        self.row().size
    }
}

impl fmt::Debug for OpcodeInfo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl OpcodeRow {
    #[inline]
    pub(crate) fn operands(&self) -> Range<usize> {
        build_range(self.first_operand.get().into(), self.operand_count)
    }

    #[inline]
    pub(crate) fn implicit_defs(&self) -> Range<usize> {
        build_range(self.first_implicit.get().into(), self.implicit_def_count)
    }

    #[inline]
    pub(crate) fn implicit_uses(&self) -> Range<usize> {
        build_range(self.implicit_defs().end, self.implicit_use_count)
    }
}

#[inline]
fn build_range(start: usize, length: u8) -> Range<usize> {
    start..start + usize::from(length)
}

/// The kind of an explicit operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperandKind {
    Unknown,
    Register,
    Immediate,
    /// One part of an address: a register, an immediate or a symbol.
    Memory,
    PcRelative,
    /// An immediate from 0 to 15.
    ConditionCode,
    /// A generic register. Operands with the same number have the same type.
    GenericType(u8),
    GenericImmediate,
}

/// The constraints on an explicit operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub struct OperandInfo {
    class: U16,
    kind: u8,
    tied_to: u8,
    flags: u8,
}

impl OperandInfo {
    const NO_CLASS: u16 = u16::MAX;
    const NOT_TIED: u8 = u8::MAX;
    const FIRST_GENERIC_TYPE: u8 = 7;

    const EARLY_CLOBBER: u8 = 1;
    const OPTIONAL_DEF: u8 = 1 << 1;
    const POINTER_CLASS: u8 = 1 << 2;

    /// Creates an operand with no flags. Used by the description generator.
    pub fn new(kind: OperandKind, class: Option<RegClass>, tied_to: Option<u8>) -> Self {
        let kind = match kind {
            OperandKind::Unknown => 0,
            OperandKind::Register => 1,
            OperandKind::Immediate => 2,
            OperandKind::Memory => 3,
            OperandKind::PcRelative => 4,
            OperandKind::ConditionCode => 5,
            OperandKind::GenericImmediate => 6,
            OperandKind::GenericType(number) => Self::FIRST_GENERIC_TYPE + number,
        };
        let class = U16::new(class.map_or(Self::NO_CLASS, |class| class.0));
        Self { class, kind, tied_to: tied_to.unwrap_or(Self::NOT_TIED), flags: 0 }
    }

    /// Replaces the operand's flags. Used by the description generator.
    pub fn with_flags(self, early_clobber: bool, optional_def: bool, pointer_class: bool) -> Self {
        let flags = (u8::from(early_clobber) * Self::EARLY_CLOBBER)
            | (u8::from(optional_def) * Self::OPTIONAL_DEF)
            | (u8::from(pointer_class) * Self::POINTER_CLASS);
        Self { flags, ..self }
    }

    #[inline]
    pub fn kind(&self) -> OperandKind {
        match self.kind {
            0 => OperandKind::Unknown,
            1 => OperandKind::Register,
            2 => OperandKind::Immediate,
            3 => OperandKind::Memory,
            4 => OperandKind::PcRelative,
            5 => OperandKind::ConditionCode,
            6 => OperandKind::GenericImmediate,
            generic => OperandKind::GenericType(generic - Self::FIRST_GENERIC_TYPE),
        }
    }

    #[inline]
    pub fn class(&self) -> Option<RegClass> {
        (self.class != Self::NO_CLASS).then(|| RegClass(self.class.get()))
    }

    /// For a use, the operand index of the def that must be assigned the same register.
    #[inline]
    pub fn tied_to(&self) -> Option<usize> {
        (self.tied_to != Self::NOT_TIED).then_some(self.tied_to.into())
    }

    #[inline]
    pub fn is_early_clobber(&self) -> bool {
        self.flags & Self::EARLY_CLOBBER != 0
    }

    #[inline]
    pub fn is_optional_def(&self) -> bool {
        self.flags & Self::OPTIONAL_DEF != 0
    }

    /// Whether the class depends on the ABI. [`Self::class`] is the one for Linux with 64-bit pointers.
    #[inline]
    pub fn has_pointer_class(&self) -> bool {
        self.flags & Self::POINTER_CLASS != 0
    }
}

//! The operands of an instruction.

use bitflags::bitflags;
use mir_targets::{PhysReg, RegMask, SubRegIndex};

use super::{AddressRef, Block, Text, VirtReg};
use crate::ir::{InlineLocation, MetadataId};

/// `==` compares arena indices; [`Function::is_identical_operand`](super::Function::is_identical_operand) compares
/// contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Reg(RegOperand),
    Imm(i64),
    SubRegIndex(SubRegIndex),
    Block(Block),
    Stack(StackSlot),
    Address(AddressRef),
    RegMask(RegMask),
    Metadata(Metadata),
    /// `dbg-instr-ref(number, operand)`.
    InstrRef {
        number: u32,
        operand: u32,
    },
    /// An operand that references no entity of the function, stored as its canonical text.
    Literal(LiteralKind, Text),
}

impl Operand {
    pub const NO_REG: Self = Self::Reg(RegOperand::new(PhysReg::NONE, RegFlags::empty()));

    /// The register operand, unless it is `$noreg`.
    #[inline]
    pub fn reg(&self) -> Option<&RegOperand> {
        match self {
            Self::Reg(operand) if operand.reg != Reg::NONE => Some(operand),
            _ => None,
        }
    }

    pub fn imm(&self) -> Option<i64> {
        if let Self::Imm(value) = *self { Some(value) } else { None }
    }

    pub fn block(&self) -> Option<Block> {
        if let Self::Block(block) = *self { Some(block) } else { None }
    }

    #[inline]
    pub fn is_implicit(&self) -> bool {
        matches!(self, Self::Reg(operand) if operand.flags.contains(RegFlags::IMPLICIT))
    }

    pub(crate) fn is_register_mask(&self) -> bool {
        matches!(self, Self::RegMask(_) | Self::Literal(LiteralKind::CustomRegMask, _))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reg {
    Physical(PhysReg),
    Virtual(VirtReg),
}

impl Reg {
    pub const NONE: Self = Self::Physical(PhysReg::NONE);

    /// The physical register, unless it is `$noreg`.
    #[inline]
    pub fn physical(self) -> Option<PhysReg> {
        match self {
            Self::Physical(reg) if reg != PhysReg::NONE => Some(reg),
            _ => None,
        }
    }
}

impl Default for Reg {
    fn default() -> Self {
        Self::NONE
    }
}

bitflags! {
    /// In the order in which they are printed.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct RegFlags: u8 {
        const IMPLICIT = 1;
        const DEF = 1 << 1;
        const INTERNAL = 1 << 2;
        const DEAD = 1 << 3;
        const KILLED = 1 << 4;
        const UNDEF = 1 << 5;
        const EARLY_CLOBBER = 1 << 6;
        const RENAMABLE = 1 << 7;
    }
}

impl RegFlags {
    /// The flags of a merged operand. An assumption such as `killed` is kept only if both operands have it.
    pub(crate) fn merge(self, other: Self) -> Self {
        let assumptions = Self::DEAD | Self::KILLED | Self::UNDEF | Self::RENAMABLE;
        (self - (assumptions - other)) | (other & Self::EARLY_CLOBBER)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegOperand {
    pub reg: Reg,
    pub sub_reg: SubRegIndex,
    pub flags: RegFlags,
    /// The def that this use is tied to, if the opcode does not imply the tie.
    pub tied_def: Option<u8>,
}

impl RegOperand {
    pub const fn new(reg: PhysReg, flags: RegFlags) -> Self {
        Self { reg: Reg::Physical(reg), sub_reg: SubRegIndex::NONE, flags, tied_def: None }
    }

    #[inline]
    pub fn is_def(&self) -> bool {
        self.flags.contains(RegFlags::DEF)
    }

    pub fn is_dead(&self) -> bool {
        self.flags.contains(RegFlags::DEAD)
    }

    /// Whether the instruction depends on the previous value of the register.
    #[inline]
    pub fn reads(&self) -> bool {
        !self.flags.intersects(RegFlags::UNDEF | RegFlags::INTERNAL)
            && (!self.is_def() || self.sub_reg != SubRegIndex::NONE)
    }
}

/// An index into one of the frame's two lists of stack objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StackSlot {
    Fixed(u32),
    Local(u32),
}

/// A symbolic address that the assembler or the linker resolves.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub base: AddressBase,
    pub offset: i64,
    /// The inside of `target-flags(...)`, or empty.
    pub target_flags: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressBase {
    /// `@name`, including its sigil, as are the other names here.
    Global(Text),
    /// `&name`.
    External(Text),
    /// `blockaddress(@f, %ir-block.b)`.
    IrBlock(Text),
    /// The name in `<mcsymbol name>`. Two unnamed symbols have the same text but are distinct.
    Symbol(Text),
    /// `target-index(name)`.
    TargetIndex(Text),
    /// An index into the frame's constants.
    Constant(u32),
    /// An index into the frame's jump tables.
    JumpTable(u32),
    /// A block with target flags.
    Block(Block),
    /// A number with target flags. The number is the offset.
    Absolute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metadata {
    Node(MetadataId),
    /// A whole `!DIExpression(...)`.
    Expression(Text),
    Location(InlineLocation),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiteralKind {
    /// `i128 7`.
    TypedInteger,
    /// `float 1.000000e+00`.
    Float,
    /// `CustomRegMask($fp,$lr)`.
    CustomRegMask,
    /// `liveout($bh, $bl)`.
    LiveOut,
    /// The directive of a `CFI_INSTRUCTION`.
    Cfi,
    Intrinsic,
    Predicate,
    ShuffleMask,
    LaneMask,
    /// `target-flags(aarch64-tagged) %stack.0`.
    FlaggedStackObject,
}

//! One instruction: its opcode, flags and attributes. Its operands are in the function's pools.

use std::ops::Range;

use bitflags::bitflags;
use cranelift_entity::packed_option::PackedOption;
use mir_targets::{Opcode, OpcodeFlags};

use super::entities::AttributesRef;
use super::{Inst, Text};
use crate::ir::{DebugLoc, MetadataId};

bitflags! {
    /// In the order in which they are printed.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct InstFlags: u32 {
        const FRAME_SETUP = 1;
        const FRAME_DESTROY = 1 << 1;
        const NO_NANS = 1 << 2;
        const NO_INFS = 1 << 3;
        const NO_SIGNED_ZEROS = 1 << 4;
        const ALLOW_RECIPROCAL = 1 << 5;
        const CONTRACT = 1 << 6;
        const APPROXIMATE_FUNCTIONS = 1 << 7;
        const REASSOCIATE = 1 << 8;
        const NO_UNSIGNED_WRAP = 1 << 9;
        const NO_SIGNED_WRAP = 1 << 10;
        const EXACT = 1 << 11;
        const NO_FP_EXCEPTION = 1 << 12;
        const NO_MERGE = 1 << 13;
        const UNPREDICTABLE = 1 << 14;
        const NOT_CONVERGENT = 1 << 15;
        const NON_NEGATIVE = 1 << 16;
        const DISJOINT = 1 << 17;
        const NO_UNSIGNED_SIGNED_WRAP = 1 << 18;
        const SAME_SIGN = 1 << 19;
        const IN_BOUNDS = 1 << 20;
        /// A copy that live range splitting inserted.
        const LIVE_RANGE_SPLIT = 1 << 21;
    }
}

impl InstFlags {
    /// The flags of a merged instruction: the intersection of the assumptions, and the union of the restrictions.
    pub(crate) fn merge(self, other: Self) -> Self {
        (self & other) | ((self | other) & (Self::NO_MERGE | Self::UNPREDICTABLE))
    }
}

/// The trailing attributes that few instructions have.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes {
    /// The names in `<mcsymbol name>`, which may be empty.
    pub pre_symbol: Option<Text>,
    pub post_symbol: Option<Text>,
    pub heap_alloc_marker: Option<MetadataId>,
    pub pc_sections: Option<MetadataId>,
    pub mmra: Option<MetadataId>,
    pub cfi_type: Option<u32>,
    pub deactivation_symbol: Option<Text>,
    /// The bundled instructions, if this is a bundle header.
    pub bundled: Vec<Inst>,
}

impl Attributes {
    /// A symbol identifies one instruction, so that instruction can be neither merged nor rebuilt.
    pub(crate) fn has_symbol(&self) -> bool {
        self.pre_symbol.is_some() || self.post_symbol.is_some()
    }
}

/// The parts of an instruction's source text that are still canonical, and that the printer can copy.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spelling {
    /// The source text of the instruction.
    pub(crate) line: Text,
    /// The length of the defs, flags, opcode and operands in `line`, or zero if they must be printed from the model.
    pub(crate) head: u32,
    /// The length of the memory operands at the end of `line`, or zero if they must be printed from the model.
    pub(crate) memory: u16,
    pub(crate) attributes_unchanged: bool,
}

#[derive(Clone, Debug)]
pub struct InstData {
    pub(crate) opcode: Opcode,
    pub(crate) flags: InstFlags,
    pub(crate) properties: OpcodeFlags,
    pub(crate) operands: Range<u32>,
    pub(crate) memory_operands: Range<u32>,
    pub(crate) location: DebugLoc,
    pub(crate) debug_number: u32,
    pub(crate) attributes: PackedOption<AttributesRef>,
    pub(crate) spelling: Spelling,
}

impl InstData {
    #[inline]
    pub fn opcode(&self) -> Opcode {
        self.opcode
    }

    pub fn flags(&self) -> InstFlags {
        self.flags
    }

    pub fn location(&self) -> DebugLoc {
        self.location
    }

    /// The `debug-instr-number`, by which `DBG_INSTR_REF` references the values that this instruction defines.
    pub fn debug_number(&self) -> Option<u32> {
        (self.debug_number != 0).then_some(self.debug_number)
    }

    /// Whether the opcode has any of `properties`. A bundle has those of all its members.
    #[inline]
    pub fn has_property(&self, properties: OpcodeFlags) -> bool {
        self.properties.intersects(properties)
    }

    #[inline]
    pub fn is_terminator(&self) -> bool {
        self.has_property(OpcodeFlags::TERMINATOR)
    }

    /// A conservative constant-time test: the reader never caches the text of an operand list that references a block.
    pub(crate) fn may_reference_block(&self) -> bool {
        self.spelling.head == 0
    }

    pub fn is_inline_asm(&self) -> bool {
        matches!(self.opcode, Opcode::INLINEASM | Opcode::INLINEASM_BR)
    }

    pub(crate) fn is_label(&self) -> bool {
        matches!(self.opcode, Opcode::EH_LABEL | Opcode::GC_LABEL | Opcode::ANNOTATION_LABEL)
    }

    /// Whether this is a DWARF CFI directive or a Windows unwind directive.
    pub(crate) fn is_unwind_directive(&self) -> bool {
        self.opcode == Opcode::CFI_INSTRUCTION || self.has_property(OpcodeFlags::WINDOWS_UNWIND)
    }

    pub(crate) fn is_prologue_or_epilogue(&self) -> bool {
        self.flags.intersects(InstFlags::FRAME_SETUP | InstFlags::FRAME_DESTROY)
    }

    #[inline]
    pub fn is_debug(&self) -> bool {
        self.debug_kind().is_some()
    }

    /// Whether this is a debug instruction or a pseudo probe. Neither emits code.
    #[inline]
    pub(crate) fn is_debug_or_probe(&self) -> bool {
        self.is_debug() || self.opcode == Opcode::PSEUDO_PROBE
    }

    pub(crate) fn may_raise_fp_exception(&self) -> bool {
        self.has_property(OpcodeFlags::MAY_RAISE_FP_EXCEPTION) && !self.flags.contains(InstFlags::NO_FP_EXCEPTION)
    }
}

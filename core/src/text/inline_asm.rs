//! The encoding and the names of the flag words of inline assembly, shared by the parser and the printer.
//!
//! Operand 1 is the extra-info word. Each group of operands after it starts with a word that has its kind and size.

use crate::mir::Operand;

pub(super) const EXTRA_INFO_NAMES: [(u32, &str); 6] =
    [(1, "sideeffect"), (8, "mayload"), (16, "maystore"), (32, "isconvergent"), (2, "alignstack"), (64, "unwind")];
pub(super) const INTEL_DIALECT: u32 = 4;
/// Indexed by whether the extra-info word has [`INTEL_DIALECT`].
pub(super) const ASM_DIALECT_NAMES: [&str; 2] = ["attdialect", "inteldialect"];

/// Indexed by the kind of a group.
pub(super) const KIND_NAMES: [&str; 8] = ["", "reguse", "regdef", "regdef-ec", "clobber", "imm", "mem", "mem"];
pub(super) const IMMEDIATE_KIND: u32 = 5;
pub(super) const MEMORY_KIND: u32 = 6;
pub(super) const FUNCTION_KIND: u32 = 7;

pub(super) const TIED_BIT: u32 = 1 << 31;
pub(super) const FOLDABLE_BIT: u32 = 1 << 30;
pub(super) const MAX_GROUP_SIZE: u32 = 0x1fff;
pub(super) const MAX_PAYLOAD: u32 = 0x7fff;

/// In the order of LLVM's codes, from 1.
const MEMORY_CONSTRAINTS: &str = "es i k m o v A Q R S T Um Un Uq Us Ut Uv Uy X Z ZB ZC Zy p ZQ ZR ZS ZT";

/// The name and the code of each memory constraint.
pub(super) fn iter_memory_constraints() -> impl Iterator<Item = (&'static str, u32)> {
    MEMORY_CONSTRAINTS.split(' ').zip(1..)
}

/// The word that starts a group.
#[derive(Clone, Copy, Debug)]
pub(super) struct GroupWord(pub(super) u32);

impl GroupWord {
    /// The word of a group that has no operands yet.
    pub(super) fn new(kind: u32, payload: u32) -> Self {
        Self(kind | payload << 16)
    }

    pub(super) fn with_size(self, size: usize) -> Self {
        Self(self.0 | (size as u32).min(MAX_GROUP_SIZE) << 3)
    }

    pub(super) fn kind(self) -> u32 {
        self.0 & 7
    }

    pub(super) fn size(self) -> usize {
        (self.0 >> 3 & MAX_GROUP_SIZE) as usize
    }

    /// The index of the tied group, or else a memory constraint, or a register class's index plus one.
    pub(super) fn payload(self) -> u32 {
        self.0 >> 16 & MAX_PAYLOAD
    }

    pub(super) fn is_tied(self) -> bool {
        self.0 & TIED_BIT != 0
    }

    pub(super) fn is_foldable(self) -> bool {
        (1..=3).contains(&self.kind()) && self.0 & FOLDABLE_BIT != 0
    }

    pub(super) fn get_memory_constraint(self) -> Option<&'static str> {
        iter_memory_constraints().find(|&(_, code)| code == self.payload()).map(|(name, _)| name)
    }
}

/// Whether llc parses the names of these operands' flag words back to the same words. A name omits the size of its
/// group, which llc takes to be 1, and the foldable bit. It does not tell a function from memory.
pub(super) fn has_lossless_names(operands: &[Operand]) -> bool {
    let words = operands.iter().skip(2).step_by(2).map_while(|operand| operand.imm());
    words.map(|word| GroupWord(word as u32)).all(|word| {
        let has_name = match word.kind() {
            0 | FUNCTION_KIND => false,
            MEMORY_KIND => !word.is_tied() && word.get_memory_constraint().is_some(),
            _ => !word.is_foldable(),
        };
        has_name && word.size() == 1
    })
}

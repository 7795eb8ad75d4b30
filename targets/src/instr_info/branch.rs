//! A target's branch instructions as data, so that branch analysis compares opcodes and never names.

use std::ops::RangeInclusive;

use crate::{Description, Opcode, TargetError};

/// The branch opcodes of one description.
#[derive(Clone, Debug)]
pub struct BranchInfo {
    pub unconditional: Opcode,
    /// The conditional branches that can be analysed and inverted.
    pub conditional: Vec<(Opcode, ConditionEncoding)>,
    /// `None` if a block with two conditional branches cannot be analysed.
    pub pair: Option<BranchPair>,
    /// Whether a conditional branch with an implicit def can be analysed.
    pub allows_implicit_defs: bool,
    /// Whether LLVM's `analyzeBranch` erases a jump to the next block that is its block's only terminator.
    pub erases_sole_fall_through_jump: bool,
}

/// How a conditional branch encodes its condition.
#[derive(Clone, Debug)]
pub enum ConditionEncoding {
    /// The immediate at `operand_index` is a condition code.
    Code { operand_index: usize, invertible_codes: RangeInclusive<i64> },
    /// The opcode implies the condition.
    Opcode { inverse: Opcode },
}

/// A condition that needs two branches of `opcode`: the disjunction of `codes`, or its negation.
#[derive(Clone, Copy, Debug)]
pub struct BranchPair {
    pub opcode: Opcode,
    pub codes: [i64; 2],
}

impl BranchInfo {
    #[inline]
    pub fn get_condition_encoding(&self, opcode: Opcode) -> Option<&ConditionEncoding> {
        self.conditional.iter().find(|(candidate, _)| *candidate == opcode).map(|(_, encoding)| encoding)
    }
}

pub(crate) fn require_opcode(description: &Description<'_>, name: &'static str) -> Result<Opcode, TargetError> {
    description.find_opcode(name.as_bytes()).ok_or(TargetError::MissingOpcode { name })
}

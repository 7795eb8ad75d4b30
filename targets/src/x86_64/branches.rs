//! The branches of x86-64.

use crate::instr_info::require_opcode;
use crate::{BranchInfo, BranchPair, ConditionEncoding, Description, TargetError};

const COND_NE: i64 = 5;
const COND_P: i64 = 10;

pub(super) fn get_branch_info(description: &Description<'_>) -> Result<BranchInfo, TargetError> {
    let opcode = require_opcode(description, "JCC_1")?;
    let encoding = ConditionEncoding::Code { operand_index: 1, invertible_codes: i64::MIN..=i64::MAX };
    Ok(BranchInfo {
        unconditional: require_opcode(description, "JMP_1")?,
        conditional: vec![(opcode, encoding)],
        // Floating-point inequality is "not equal, or unordered".
        pair: Some(BranchPair { opcode, codes: [COND_NE, COND_P] }),
        allows_implicit_defs: false,
        erases_sole_fall_through_jump: true,
    })
}

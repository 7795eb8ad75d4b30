//! The branches of AArch64.

use crate::instr_info::require_opcode;
use crate::{BranchInfo, ConditionEncoding, Description, TargetError};

/// The compare-and-branch pseudos, which older LLVM versions lack. As in `Bcc`, the first operand is a condition code.
const COMPARE_OPCODES: [&str; 6] = ["CBWPri", "CBXPri", "CBWPrr", "CBXPrr", "CBBAssertExt", "CBHAssertExt"];
/// Branches that test a register or a bit, each with its inverse.
const INVERSE_OPCODES: [[&str; 2]; 4] = [["CBZW", "CBNZW"], ["CBZX", "CBNZX"], ["TBZW", "TBNZW"], ["TBZX", "TBNZX"]];
/// The following codes, `AL` and `NV`, are both always true, so neither has an inverse.
const LAST_INVERTIBLE_CODE: i64 = 13;

pub(super) fn get_branch_info(description: &Description<'_>) -> Result<BranchInfo, TargetError> {
    let encoding = ConditionEncoding::Code { operand_index: 0, invertible_codes: 0..=LAST_INVERTIBLE_CODE };
    let mut conditional_branches = Vec::with_capacity(1 + COMPARE_OPCODES.len() + 2 * INVERSE_OPCODES.len());
    conditional_branches.push((require_opcode(description, "Bcc")?, encoding.clone()));
    let compare_opcodes = COMPARE_OPCODES.iter().filter_map(|name| description.find_opcode(name.as_bytes()));
    conditional_branches.extend(compare_opcodes.map(|opcode| (opcode, encoding.clone())));
    for [first, second] in INVERSE_OPCODES {
        let (first, second) = (require_opcode(description, first)?, require_opcode(description, second)?);
        conditional_branches.push((first, ConditionEncoding::Opcode { inverse: second }));
        conditional_branches.push((second, ConditionEncoding::Opcode { inverse: first }));
    }
    Ok(BranchInfo {
        unconditional: require_opcode(description, "B")?,
        conditional: conditional_branches,
        pair: None,
        allows_implicit_defs: true,
        erases_sole_fall_through_jump: false,
    })
}

//! The checker's model of x86-64.

use mir_targets::Target;

use super::outcomes::{CARRY, LESS, OVERFLOW, Outcomes, PARITY, SIGN, ZERO, decode_condition};
use super::{BranchTest, TargetModel, has_mnemonic};
use crate::mir::Operand;

const EVEN_CONDITION_CODES: [Outcomes; 8] = [OVERFLOW, CARRY, ZERO, CARRY | ZERO, SIGN, PARITY, LESS, LESS | ZERO];
const COMMUTATIVE_MNEMONICS: &[&str] = &[
    "ADD", "AND", "OR", "XOR", "IMUL", "TEST", "VADDP", "VMULP", "VANDP", "VORP", "VXORP", "VPADD", "VPAND", "VPOR",
    "VPXOR", "VPMULL",
];

pub(super) struct X86Model;

impl TargetModel for X86Model {
    fn get_initial_cfa(&self) -> (&'static str, i64) {
        ("$rsp", 8)
    }

    fn zeroes_artificial_registers(&self) -> bool {
        false
    }

    fn get_pointer_class(&self, class: &str, target: &Target<'_>, calling_convention: &str) -> Option<&'static str> {
        // From LLVM 22, a tail call under the Microsoft convention has opcodes of its own.
        let is_microsoft_tail_call = || {
            (target.has_microsoft_abi() || calling_convention == "win64cc")
                && target.description().find_opcode(b"TCRETURN_WIN64ri").is_none()
        };
        match class {
            "gr64" if target.has_32_bit_pointers() => Some("low32_addr_access_rbp"),
            "gr64_nosp" if target.has_32_bit_pointers() => Some("gr32_nosp"),
            "gr64_tc" if is_microsoft_tail_call() => Some("gr64_tcw64"),
            _ => None,
        }
    }

    fn is_unconditional_branch(&self, opcode: &str) -> bool {
        opcode == "JMP_1"
    }

    fn decode_branch<'f>(&self, opcode: &'f str, operands: &[Operand]) -> Option<(BranchTest<'f>, Outcomes)> {
        let code_index = match opcode {
            "JCC_1" => 1,
            "TCRETURNdi64cc" => 2,
            _ => return None,
        };
        Some((BranchTest::Flags, decode_condition(&EVEN_CONDITION_CODES, operands.get(code_index)?.imm()?)?))
    }

    fn get_tail_call_operand_count(&self, opcode: &str) -> Option<usize> {
        matches!(opcode, "TCRETURNdi64" | "TCRETURNdi64cc").then_some(2)
    }

    fn find_commutable_operands(&self, opcode: &str, operands: &[Operand], def_count: usize) -> Option<[usize; 2]> {
        if opcode.starts_with("LEA") {
            // The base and the index, if the scale is 1.
            return (operands.get(2) == Some(&Operand::Imm(1))).then_some([1, 3]);
        }
        let stem = opcode.trim_end_matches("_ND").trim_end_matches("_NF").strip_suffix("rr")?;
        has_mnemonic(stem, COMMUTATIVE_MNEMONICS).then_some([def_count, def_count + 1])
    }

    fn is_pseudo_return(&self, opcode: &str) -> bool {
        opcode.ends_with("RET") || opcode.starts_with("TCRETURN")
    }

    fn is_landing(&self, opcode: &str, _: &[Operand]) -> bool {
        opcode.starts_with("ENDBR")
    }

    fn is_prefix(&self, opcode: &str) -> bool {
        opcode.ends_with("_PREFIX") || opcode == "KCFI_CHECK"
    }

    fn get_branch_range(&self, _: &str) -> Option<i64> {
        None
    }
}

//! The checker's model of AArch64.

use mir_targets::OpcodeFlags;

use super::outcomes::{CARRY, LESS, OVERFLOW, Outcomes, SIGN, ZERO, decode_condition};
use super::{BranchTest, TargetModel, emits_code, has_mnemonic};
use crate::ir::IrModule;
use crate::mir::{Function, Inst, Operand};
use crate::{Error, Result};

/// Codes 14 and 15 are both always true. A branch on them is compared as an ordinary operation.
const EVEN_CONDITION_CODES: [Outcomes; 7] = [ZERO, CARRY, SIGN, OVERFLOW, CARRY & !ZERO, !LESS, !(LESS | ZERO)];
const COMMUTATIVE_MNEMONICS: &[&str] =
    &["ADD", "ADDS", "AND", "ANDS", "ORR", "EOR", "FADD", "FMUL", "SMULH", "UMULH", "MADD", "MSUB", "SMADDL", "UMADDL"];

pub(super) struct AArch64Model;

impl TargetModel for AArch64Model {
    fn get_initial_cfa(&self) -> (&'static str, i64) {
        ("$wsp", 0)
    }

    fn zeroes_artificial_registers(&self) -> bool {
        true
    }

    fn get_half_preserved_class(&self) -> Option<&'static str> {
        Some("fpr128")
    }

    fn is_unconditional_branch(&self, opcode: &str) -> bool {
        opcode == "B"
    }

    fn decode_branch<'f>(&self, opcode: &'f str, operands: &[Operand]) -> Option<(BranchTest<'f>, Outcomes)> {
        let decode_code = || decode_condition(&EVEN_CONDITION_CODES, operands.first()?.imm()?);
        let build_test = |predicate, first_index| BranchTest::Operands { predicate, first_index };
        Some(match opcode {
            "Bcc" => (BranchTest::Flags, decode_code()?),
            "CBZW" | "CBZX" => (build_test("zero", 0), ZERO),
            "CBNZW" | "CBNZX" => (build_test("zero", 0), !ZERO),
            "TBZW" | "TBZX" => (build_test("bit", 0), ZERO),
            "TBNZW" | "TBNZX" => (build_test("bit", 0), !ZERO),
            "CBWPri" | "CBXPri" | "CBWPrr" | "CBXPrr" | "CBBAssertExt" | "CBHAssertExt" => {
                (build_test(opcode, 1), decode_code()?)
            }
            _ => return None,
        })
    }

    fn find_commutable_operands(&self, opcode: &str, operands: &[Operand], def_count: usize) -> Option<[usize; 2]> {
        let unshifted_stem = opcode.strip_suffix("rs").filter(|_| operands.get(3) == Some(&Operand::Imm(0)));
        let stem = opcode.strip_suffix("rrr").or(opcode.strip_suffix("rr")).or(unshifted_stem)?;
        has_mnemonic(stem, COMMUTATIVE_MNEMONICS).then_some([def_count, def_count + 1])
    }

    fn is_pseudo_return(&self, opcode: &str) -> bool {
        opcode == "RET_ReallyLR"
    }

    /// The four forms of `BTI`.
    fn is_landing(&self, opcode: &str, operands: &[Operand]) -> bool {
        matches!((opcode, operands), ("HINT", [Operand::Imm(hint), ..]) if hint & !6 == 32)
    }

    fn is_prefix(&self, opcode: &str) -> bool {
        opcode.starts_with("MOVPRFX") || opcode == "KCFI_CHECK"
    }

    fn get_explicit_size(&self, opcode: &str, operands: &[Operand]) -> Option<u32> {
        match (opcode, operands) {
            ("SPACE", &[_, Operand::Imm(size), ..]) => Some(size.try_into().unwrap_or(0)),
            _ => None,
        }
    }

    fn get_branch_range(&self, opcode: &str) -> Option<i64> {
        match opcode {
            _ if opcode.starts_with("TBZ") || opcode.starts_with("TBNZ") => Some(32 << 10),
            _ if opcode.starts_with("CBZ") || opcode.starts_with("CBNZ") || opcode == "Bcc" => Some(1 << 20),
            _ if opcode.starts_with("CB") => Some(1 << 10),
            _ => None,
        }
    }

    fn uses_compressed_jump_table(&self, opcode: &str) -> bool {
        matches!(opcode, "JumpTableDest8" | "JumpTableDest16")
    }

    /// Under Cortex-A53 erratum 835769, no 64-bit multiply-accumulate may directly follow a load or a store.
    fn check_errata(&self, ir: &IrModule<'_>, func: &Function<'_>) -> Result<()> {
        let features =
            ir.find_function(func.name()).and_then(|function| function.get_string_attribute("target-features"));
        if !features.is_some_and(|features| features.contains("+fix-cortex-a53-835769")) {
            return Ok(());
        }
        let is_access = |inst: Inst| {
            let is_memory_opcode = ["LD", "ST", "PRF"].iter().any(|prefix| func.opcode_name(inst).starts_with(prefix));
            is_memory_opcode && !func[inst].has_property(OpcodeFlags::PSEUDO)
        };
        let is_multiply_accumulate = |inst: Inst| {
            let addend = func.regs(inst).nth(3).and_then(|operand| operand.reg.physical());
            ["MADDXrrr", "MSUBXrrr", "MADDLrrr", "MSUBLrrr"]
                .iter()
                .any(|suffix| func.opcode_name(inst).ends_with(suffix))
                && addend.is_some_and(|reg| !func.description().is_constant(reg))
        };
        let iter_emitted_insts = || func.all_insts().filter(|&inst| emits_code(func, inst));
        match iter_emitted_insts()
            .zip(iter_emitted_insts().skip(1))
            .find(|&(first, second)| is_access(first) && is_multiply_accumulate(second))
        {
            Some((_, inst)) => Err(Error::at(
                func.inst_offset(inst),
                "a multiply-accumulate directly follows a memory access, which Cortex-A53 erratum 835769 forbids",
            )),
            None => Ok(()),
        }
    }
}

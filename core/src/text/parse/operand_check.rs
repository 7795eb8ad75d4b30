//! Checks an instruction's operands against its opcode's description.

use mir_targets::{Description, Opcode, OpcodeFlags, OpcodeInfo, OperandInfo, OperandKind, PhysReg};

use super::Parser;
use crate::Result;
use crate::mir::{DebugKind, Function, InstData, LiteralKind, MemOperand, Metadata, Operand, Reg, RegFlags};

impl Parser<'_, '_, '_, '_> {
    /// The instruction's operands are the last in the pool.
    #[inline(always)]
    pub(super) fn check_operands(&mut self, data: &mut InstData, info: OpcodeInfo<'_>, start: usize) -> Result<()> {
        let operands = &self.builder.func.operands[data.operands.start as usize..];
        let is_unresolved = self.builder.has_unresolved_metadata && data.is_debug();
        if !is_unresolved && find_operand_error(self.builder.description, data, info, operands).is_some() {
            self.repair_operands(data, info, start)?;
        }
        if self.builder.is_hand_written {
            self.canonicalize_operands(data, info);
        }
        Ok(())
    }

    /// Applies the operand repairs, and fails if the operands are still invalid.
    #[cold]
    fn repair_operands(&mut self, data: &mut InstData, info: OpcodeInfo<'_>, start: usize) -> Result<()> {
        self.repair_flags_pop(data, info);
        self.add_implicit_operands(data, info);
        let operands = &self.builder.func.operands[data.operands.start as usize..];
        let error = find_operand_error(self.builder.description, data, info, operands)
            .filter(|_| !may_be_incomplete(&self.builder.func, data));
        error.map_or(Ok(()), |error| Err(self.lexer.error_since(start, format!("`{}` {error}", info.name()))))
    }

    /// Converts numeric sub-register indices to names. As llc does, omits ties and adds `early-clobber` flags that the
    /// opcode implies.
    fn canonicalize_operands(&mut self, data: &InstData, info: OpcodeInfo<'_>) {
        let description = self.builder.description;
        let operands = &mut self.builder.func.operands[data.operands.start as usize..];
        for (index, operand) in operands.iter_mut().enumerate() {
            let is_sub_reg_index = match data.opcode {
                Opcode::EXTRACT_SUBREG => index == 2,
                Opcode::INSERT_SUBREG | Opcode::SUBREG_TO_REG => index + 1 == info.operands().len(),
                Opcode::REG_SEQUENCE => index > 0 && index % 2 == 0,
                _ => false,
            };
            match operand {
                Operand::Imm(number) if is_sub_reg_index => {
                    let sub_reg_index =
                        description.sub_reg_indices().find(|sub_reg_index| sub_reg_index.index() as i64 == *number);
                    *operand = sub_reg_index.map_or(*operand, Operand::SubRegIndex);
                }
                Operand::Reg(reg) => {
                    let Some(operand_info) = info.operands().get(index) else { continue };
                    reg.tied_def.take_if(|tied_index| Some(usize::from(*tied_index)) == operand_info.tied_to());
                    if operand_info.is_early_clobber() && reg.is_def() {
                        reg.flags |= RegFlags::EARLY_CLOBBER;
                    }
                }
                _ => {}
            }
        }
    }
}

/// A GlobalISel failure leaves incomplete instructions, and no pass runs on that function. Debug instructions and
/// inline assembly must be complete even then, since the printer and the debug info tools read their operands.
pub(crate) fn may_be_incomplete(func: &Function<'_>, data: &InstData) -> bool {
    func.frame.failed_isel
        && !data.is_debug()
        && !data.is_inline_asm()
        && data.memory_operands.len() <= MemOperand::MAX_COUNT
}

/// Returns a message, to be prefixed with the opcode name, if `operands` is invalid.
#[inline(always)]
pub(crate) fn find_operand_error(
    description: &Description<'_>,
    data: &InstData,
    info: OpcodeInfo<'_>,
    operands: &[Operand],
) -> Option<String> {
    match data.debug_kind() {
        _ if data.memory_operands.len() > MemOperand::MAX_COUNT => {
            Some(format!("has more memory operands than the limit of {}", MemOperand::MAX_COUNT))
        }
        Some(kind) => find_debug_operand_error(kind, operands).map(str::to_owned),
        // The def of `PATCHPOINT` is optional, so the operand indices vary.
        None if data.opcode == Opcode::PATCHPOINT => None,
        None if data.is_inline_asm() && !matches!(operands, [Operand::Address(_), Operand::Imm(_), ..]) => {
            Some("requires an assembly string and an extra-info immediate".to_owned())
        }
        None => match find_explicit_operand_error(info, operands) {
            None => find_missing_implicit_operand(info, operands).map(|(reg, is_def)| {
                let flag = if is_def { "implicit-def" } else { "implicit" };
                format!("lacks the operand `{flag} ${}`", description.register_name(reg))
            }),
            error => error,
        },
    }
}

/// The first implicit register of `info` that `operands` lack, and whether it is a def. A call may omit them all,
/// since its register mask lists what it clobbers.
#[inline(always)]
pub(super) fn find_missing_implicit_operand(info: OpcodeInfo<'_>, operands: &[Operand]) -> Option<(PhysReg, bool)> {
    if info.flags().contains(OpcodeFlags::CALL) {
        return None;
    }
    let is_missing = |reg, is_def| {
        let mut regs = operands.iter().rev().filter_map(Operand::reg);
        !regs.any(|operand| operand.reg == Reg::Physical(reg) && operand.is_def() == is_def)
    };
    match info.implicit_defs().find(|&reg| is_missing(reg, true)) {
        Some(reg) => Some((reg, true)),
        None => Some((info.implicit_uses().find(|&reg| is_missing(reg, false))?, false)),
    }
}

#[inline(always)]
fn find_debug_operand_error(kind: DebugKind, operands: &[Operand]) -> Option<&'static str> {
    use Metadata::Node;
    use Operand::{Imm, Metadata as Meta, Reg, Stack};
    // Hand-written implicit operands are moved to the end, which would change the indices of later operands.
    let mut trailing_operands = operands.iter().skip_while(|operand| !operand.is_implicit());
    match (kind, operands) {
        _ if !trailing_operands.all(Operand::is_implicit) => Some("has an implicit operand before an explicit one"),
        (DebugKind::Value, [_, Reg(_) | Imm(_), Meta(Node(_)), Meta(_)])
        | (DebugKind::ValueList | DebugKind::InstrRef, [Meta(Node(_)), Meta(_), ..])
        | (DebugKind::Phi, [Reg(_) | Stack(_), Imm(_), ..])
        | (DebugKind::Label, [Meta(Node(_))]) => None,
        // A placeholder instruction without metadata operands.
        _ if kind != DebugKind::Phi && !operands.iter().any(|operand| matches!(operand, Meta(_))) => None,
        (DebugKind::Value, _) => Some("takes a value, `$noreg` or 0, a variable and an expression"),
        (DebugKind::ValueList | DebugKind::InstrRef, _) => Some("takes a variable, an expression and values"),
        (DebugKind::Phi, _) => Some("takes a register or a stack object, and a number"),
        (DebugKind::Label, _) => Some("takes a label"),
    }
}

#[inline(always)]
fn find_explicit_operand_error(info: OpcodeInfo<'_>, operands: &[Operand]) -> Option<String> {
    let operand_info = info.operands();
    let is_variadic = info.flags().contains(OpcodeFlags::VARIADIC);
    let is_explicit = |operand: &&Operand| {
        !operand.is_implicit()
            && !operand.is_register_mask()
            && !matches!(operand, Operand::Metadata(_) | Operand::Address(_))
    };
    let format_count_error = || {
        let actual_count = operands.iter().filter(|operand| !operand.is_implicit()).count();
        Some(format!("takes {} explicit operands, including defs, but has {actual_count}", operand_info.len()))
    };
    let Some((explicit_operands, extra_operands)) = operands.split_at_checked(operand_info.len()) else {
        return format_count_error();
    };
    if !is_variadic
        && (extra_operands.iter().any(|operand| is_explicit(&operand))
            || explicit_operands.last().is_some_and(Operand::is_implicit))
    {
        return format_count_error();
    }
    // The last described operand of a variadic opcode represents all variable operands.
    let checked_count = explicit_operands.len().saturating_sub(usize::from(is_variadic));
    for (index, (operand, operand_info)) in explicit_operands[..checked_count].iter().zip(operand_info).enumerate() {
        if let Some(expected_kind) = find_kind_mismatch(info, index, operand_info, operand) {
            return Some(format!("needs {expected_kind} as operand {index}"));
        }
    }
    None
}

#[inline(always)]
fn find_kind_mismatch(
    info: OpcodeInfo<'_>,
    index: usize,
    operand_info: &OperandInfo,
    operand: &Operand,
) -> Option<&'static str> {
    let expects_def = index < info.def_count();
    match (operand, operand_info.kind()) {
        (Operand::Reg(_), _) if operand.is_implicit() => Some("an explicit operand"),
        (Operand::Reg(reg), _) if reg.is_def() != expects_def && !operand_info.is_optional_def() => {
            Some(if expects_def { "a def" } else { "a use" })
        }
        (Operand::Reg(_), OperandKind::Immediate | OperandKind::ConditionCode | OperandKind::PcRelative) => {
            Some("a non-register operand")
        }
        (Operand::Reg(_), _) => None,
        _ if expects_def => Some("a def"),
        (Operand::Stack(_) | Operand::Literal(LiteralKind::FlaggedStackObject, _), OperandKind::Register)
        | (Operand::Imm(0..=15), OperandKind::ConditionCode) => None,
        (_, OperandKind::Register) => Some("a register"),
        (_, OperandKind::ConditionCode) => Some("a condition code from 0 to 15"),
        (Operand::Imm(_), OperandKind::PcRelative) if info.flags().contains(OpcodeFlags::BRANCH) => Some("a block"),
        _ => None,
    }
}

//! The effects that prevent moving an instruction.

use mir_targets::{Opcode, OpcodeFlags, RegionMarker};

use crate::mir::{Function, Inst, Operand};

/// An effect of an instruction other than reading and writing its registers.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Effect {
    Call,
    Terminator,
    Unmodeled,
    /// A label, directive, PHI or other instruction whose position is significant.
    PositionMarker,
    InlineAsm,
    FpException,
    X87Stack,
    Store,
    Load,
    OrderedAccess,
    Frame,
    /// It modifies the frame, and a following unwind directive describes that.
    DescribedByUnwindInfo,
    Bundle,
}

/// `None` if `inst` affects only its register operands, and so can move across any code that is independent of them.
pub(crate) fn find_non_register_effect(func: &Function<'_>, inst: Inst) -> Option<Effect> {
    func.iter_bundle(inst).find_map(|member| {
        let data = &func[member];
        // The header of a bundle has the properties of its members, but need not list their accesses.
        let may_load = data.has_property(OpcodeFlags::MAY_LOAD) && data.opcode() != Opcode::BUNDLE;
        find_unmodeled_effect(func, member)
            .or(data.has_property(OpcodeFlags::MAY_STORE).then_some(Effect::Store))
            .or_else(|| (may_load && !func.loads_constant_memory(member)).then_some(Effect::Load))
    })
}

/// An effect of `inst`, or a constraint on its position, that neither its operands nor its memory operands describe.
pub(crate) fn find_unmodeled_effect(func: &Function<'_>, inst: Inst) -> Option<Effect> {
    let data = &func[inst];
    let is_marker = data.is_label()
        || data.is_unwind_directive()
        || data.is_debug_or_probe()
        || matches!(data.opcode(), Opcode::PHI | Opcode::G_PHI | Opcode::JUMP_TABLE_DEBUG_INFO);
    match data {
        _ if data.has_property(OpcodeFlags::CALL) => Some(Effect::Call),
        _ if data.is_terminator() => Some(Effect::Terminator),
        _ if is_marker => Some(Effect::PositionMarker),
        _ if data.is_inline_asm() => Some(Effect::InlineAsm),
        _ if data.has_property(OpcodeFlags::UNMODELED_SIDE_EFFECTS) => Some(Effect::Unmodeled),
        _ if get_region_marker(func, inst).is_some() => Some(Effect::Frame),
        _ if is_indirect_branch_landing(func, inst) => Some(Effect::PositionMarker),
        _ if is_prefix(func, inst) || follows_prefix(func, inst) => Some(Effect::Bundle),
        _ if data.may_raise_fp_exception() && data.opcode() != Opcode::BUNDLE => Some(Effect::FpException),
        _ => find_operand_effect(func, inst),
    }
}

/// Whether `inst` is a landing instruction, which must stay at the target address of an indirect branch.
pub(crate) fn is_indirect_branch_landing(func: &Function<'_>, inst: Inst) -> bool {
    let immediate = func.operands(inst).first().and_then(Operand::imm);
    func.description().instr_info().is_indirect_branch_landing(func.opcode_name(inst), immediate)
}

fn is_prefix(func: &Function<'_>, inst: Inst) -> bool {
    func.description().instr_info().is_prefix(func.opcode_name(inst))
}

/// Whether `inst` directly follows a prefix, as in an unpacked bundle, and so cannot be separated from it.
pub(crate) fn follows_prefix(func: &Function<'_>, inst: Inst) -> bool {
    func.insts_before(inst)
        .find(|&previous_inst| !func[previous_inst].has_property(OpcodeFlags::META))
        .is_some_and(|previous_inst| is_prefix(func, previous_inst))
}

/// The effect of the first operand that is a register mask or the status register of a register stack.
fn find_operand_effect(func: &Function<'_>, inst: Inst) -> Option<Effect> {
    let description = func.description();
    let status_name = description.instr_info().get_register_stack_status();
    func.operands(inst).iter().find_map(|operand| {
        if operand.is_register_mask() {
            return Some(Effect::Call);
        }
        let (status_name, reg) = (status_name?, operand.reg().filter(|_| operand.is_implicit())?.reg.physical()?);
        (description.register_name(reg) == status_name).then_some(Effect::X87Stack)
    })
}

/// Whether the linker may rewrite `inst` together with the preceding instruction, which would break a jump to `inst`.
pub(crate) fn ends_relaxable_sequence(func: &Function<'_>, inst: Inst) -> bool {
    func.operands(inst).iter().any(|operand| {
        let Operand::Address(address) = *operand else { return false };
        func.description().instr_info().ends_relaxable_sequence(func.text(func[address].target_flags))
    })
}

pub(crate) fn get_region_marker(func: &Function<'_>, inst: Inst) -> Option<RegionMarker> {
    // Prologue insertion removes the call-frame pseudos.
    if !func[inst].has_property(OpcodeFlags::WINDOWS_UNWIND) && func.frame().info.is_callee_saved_info_valid {
        return None;
    }
    func.description().instr_info().get_region_marker(func.opcode_name(inst))
}

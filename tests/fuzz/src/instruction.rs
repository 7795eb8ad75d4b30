//! Generates random instructions. Mutation alone rarely produces an opcode with operands that parse.

use cranelift_entity::EntityRef;
use fastrand::Rng;
use mir_targets::{Description, Opcode, OpcodeFlags, OperandInfo, OperandKind, PhysReg};

/// The target-independent opcodes come first, and the passes special-case many of them.
const GENERIC_OPCODE_COUNT: usize = 64;

const OPERANDS: &str = "0|1|4|-1|9223372036854775807|%bb.0|%bb.1|%bb.2|$noreg|undef %0|%stack.0|%jump-table.0|%const.0|\
    @f|&name|<mcsymbol .L1>|!0|!DIExpression()|dbg-instr-ref(1, 0)|i32 1|blockaddress(@f, %ir-block.0)|CustomRegMask()";
const FLAGS: &str = "frame-setup |frame-destroy |nomerge |unpredictable ";
const SUFFIXES: &str =
    ", debug-instr-number 1|, pre-instr-symbol <mcsymbol .L1>| :: (load (s32))| :: (store (s8))| {\n    }";

/// Generates one instruction line. Most operands have the kind that the opcode requires.
pub(crate) fn generate_instruction(description: &Description<'_>, rng: &mut Rng) -> String {
    let info = description.opcode(generate_opcode(description, rng));
    let mut operands: Vec<_> =
        info.operands().iter().map(|operand| generate_operand(description, operand, rng)).collect();
    let defs: Vec<_> = operands.drain(..info.def_count()).collect();
    if info.flags().contains(OpcodeFlags::VARIADIC) {
        operands.extend((0..rng.u8(..5)).map(|_| choose_alternative(OPERANDS, rng).to_owned()));
    }
    let format_implicit_operand = |flag, register: PhysReg| format!("{flag} ${}", description.register_name(register));
    operands.extend(info.implicit_defs().map(|register| format_implicit_operand("implicit-def", register)));
    operands.extend(info.implicit_uses().map(|register| format_implicit_operand("implicit", register)));
    let [flag, suffix] =
        [FLAGS, SUFFIXES].map(|choices| if rng.u8(..8) == 0 { choose_alternative(choices, rng) } else { "" });
    let equals = if defs.is_empty() { "" } else { " = " };
    format!("    {}{equals}{flag}{} {}{suffix}\n", defs.join(", "), info.name(), operands.join(", "))
}

fn generate_opcode(description: &Description<'_>, rng: &mut Rng) -> Opcode {
    let required_flags = [OpcodeFlags::empty(), OpcodeFlags::TERMINATOR, OpcodeFlags::CALL][rng.usize(..3)];
    let opcode_count =
        if required_flags.is_empty() && rng.bool() { GENERIC_OPCODE_COUNT } else { description.opcodes().len() };
    let mut candidates = std::iter::repeat_with(|| Opcode::new(rng.usize(..opcode_count)));
    candidates
        .find(|&opcode| description.opcode(opcode).flags().contains(required_flags))
        .expect("the iterator is infinite")
}

fn generate_operand(description: &Description<'_>, operand: &OperandInfo, rng: &mut Rng) -> String {
    let members: Vec<_> =
        operand.class().into_iter().flat_map(|class| description.class_members(class)).take(4).collect();
    match (rng.choice(members), operand.kind()) {
        _ if rng.u8(..8) == 0 => choose_alternative(OPERANDS, rng).into(),
        (Some(register), _) => format!("${}", description.register_name(register)),
        (None, OperandKind::PcRelative) => format!("%bb.{}", rng.u8(..4)),
        (None, OperandKind::Immediate | OperandKind::ConditionCode) => rng.u8(..17).to_string(),
        (None, _) if rng.bool() => format!("${}", description.register_name(description.frame_pointer())),
        (None, _) => choose_alternative(OPERANDS, rng).into(),
    }
}

fn choose_alternative(choices: &'static str, rng: &mut Rng) -> &'static str {
    rng.choice(choices.split('|').collect::<Vec<_>>()).unwrap_or_default()
}

//! Collects the per-instruction information that `debugify` needs.

use crate::ir::body::{Instruction, SlotCounter, Statement, parse_parameter_names, parse_statements};
use crate::ir::index::Entity;
use crate::ir::lexer::find_string_end;
use crate::ir::opcode::Opcode;
use crate::ir::{IrFunction, IrModule};
use crate::{Error, Result};

const TYPICAL_INSTRUCTION_BYTES: usize = 40;

/// An instruction and its context in its basic block.
pub(super) struct InstructionInfo<'m> {
    pub lines: &'m str,
    pub instruction: Instruction<'m>,
    /// The slot number of an unnamed result.
    pub number: u64,
    pub has_result: bool,
    /// Set for a terminator, and for a call that only a `ret` may follow.
    pub ends_block: bool,
    pub is_in_eh_pad: bool,
}

/// Fails if the function has debug info.
pub(super) fn collect_instructions<'m>(
    module: &'m IrModule,
    function: &IrFunction,
    entity: &Entity,
) -> Result<Vec<InstructionInfo<'m>>> {
    if function.find_attachment("!dbg").is_some() {
        return Err(error_has_debug_info(|message| module.error_at(entity.name.slice(&module.text), message)));
    }
    let mut numbering = SlotCounter::default();
    parse_parameter_names(function.parameters()).for_each(|name| _ = numbering.advance(name));
    let mut instructions: Vec<InstructionInfo> =
        Vec::with_capacity(entity.body.range().len() / TYPICAL_INSTRUCTION_BYTES);
    let (mut block_start, mut has_label) = (0, false);
    for (lines, statement) in parse_statements(entity.body.slice(&module.text), module.indent.len()) {
        let instruction = match statement {
            Statement::Instruction(instruction) => instruction,
            Statement::Label(label) => {
                numbering.advance(Some(label));
                has_label = true;
                continue;
            }
            Statement::Blank => continue,
            Statement::Other if lines.trim_start().starts_with("uselistorder") => continue,
            Statement::Other => return Err(module.error_at(lines.trim_start(), "unknown IR instruction")),
            Statement::Record => {
                return Err(error_has_debug_info(|text| module.error_at(lines.trim_start(), text)));
            }
        };
        if instructions.len() == block_start && !std::mem::take(&mut has_label) {
            numbering.advance(None);
        }
        let previous = instructions[block_start..].last();
        let has_result = instruction.has_result();
        let number = if has_result { numbering.advance(instruction.result.map(|name| &name[1..])) } else { 0 };
        let is_pad = matches!(instruction.opcode, Opcode::LandingPad | Opcode::FuncletPad | Opcode::CatchSwitch);
        let is_in_eh_pad = is_pad || previous.is_some_and(|info| info.is_in_eh_pad);
        let ends_block = previous.is_some_and(|info| info.ends_block) || instruction.ends_block();
        if is_pad && previous.is_some_and(|info| !info.is_in_eh_pad) {
            instructions[block_start..].iter_mut().for_each(|phi| phi.is_in_eh_pad = true);
        }
        instructions.push(InstructionInfo { lines, instruction, number, has_result, ends_block, is_in_eh_pad });
        if instruction.opcode.is_terminator() {
            block_start = instructions.len();
        }
    }
    if instructions.is_empty() || block_start < instructions.len() {
        return Err(module.error_at(entity.name.slice(&module.text), "this function's last block has no terminator"));
    }
    Ok(instructions)
}

pub(super) fn error_has_debug_info(make_error: impl FnOnce(&'static str) -> Error) -> Error {
    make_error("the module already has debug info")
        .with_help("run `strip-debug` first, as in `run -p strip-debug,debugify`")
}

/// Splits an instruction before its attachments and its comment.
pub(super) fn split_attachments(lines: &str) -> (&str, &str) {
    let bytes = lines.as_bytes();
    let mut position = 0;
    while let Some(distance) = memchr::memchr3(b'!', b'"', b';', &bytes[position..]) {
        let offset = position + distance;
        position = offset + 1;
        match bytes[offset] {
            b'"' => position = find_string_end(lines, offset).unwrap_or(lines.len()),
            b';' => return lines.split_at(lines[..offset].trim_ascii_end().len()),
            _ if lines[..offset].ends_with(", ")
                && bytes.get(position).is_some_and(|&next| !next.is_ascii_digit() && next != b'"') =>
            {
                return lines.split_at(offset - ", ".len());
            }
            _ => {}
        }
    }
    (lines, "")
}

//! Encodes and decodes one function's record. A decoded function satisfies the same invariants as a parsed one.

use std::borrow::Cow;

use bincode::de::DecoderImpl;
use bincode::de::read::{Reader as _, SliceReader};
use bincode::{BorrowDecode, config};
use cranelift_entity::SecondaryMap;
use mir_targets::OpcodeFlags;
use rustc_hash::FxHashSet;

use super::codec::{Codec, RecordReader, RecordWriter, error_invalid_reference};
use super::error_corrupt;
use super::names::{IdRemapTable, UsedIds};
use crate::Result;
use crate::analysis::BranchAnalyzer;
use crate::ir::{DebugLoc, IrModule, Location};
use crate::mir::{Attributes, Block, Function, Inst, InstData, MemOperand, Spelling, Strings};
use crate::text::{check_control_flow, find_operand_error, get_inline_asm_flags, may_be_incomplete};

/// The minimum encoded size of an instruction or a block.
const MIN_ITEM_BYTES: usize = 8;

/// `func` must be unmodified since it was parsed from the text that is stored with the record.
pub(super) fn encode_function(func: &Function<'_>, used: &mut UsedIds) -> Vec<u8> {
    let (mut block_indices, mut inst_indices) = (SecondaryMap::new(), SecondaryMap::new());
    let block_count = func.blocks().zip(0..).map(|(block, index)| block_indices[block] = index).count();
    let inst_count = func.all_insts().zip(0..).map(|(inst, index)| inst_indices[inst] = index).count();
    let bytes = Vec::with_capacity(func.strings.document().len() / 2);
    let writer = &mut RecordWriter { func, used, block_indices, inst_indices, bytes };
    writer.encode((func.strings.added(), block_count, inst_count));
    writer.write_list(func.virtual_regs.as_values_slice());
    writer.write_list(func.locations.as_values_slice());
    func.frame.write(writer);
    func.frame_spelling.write(writer);
    for block in func.blocks() {
        func[block].write(writer);
        writer.encode(func.successors(block).len());
        func.weighted_successors(block).for_each(|edge| edge.write(writer));
        writer.encode(func.insts(block).count());
        for inst in func.insts(block) {
            write_inst(inst, writer);
            writer.encode(func.bundled(inst).len());
            func.bundled(inst).iter().for_each(|&member| write_inst(member, writer));
        }
    }
    std::mem::take(&mut writer.bytes)
}

fn write_inst(inst: Inst, writer: &mut RecordWriter<'_>) {
    let func = writer.func;
    let data = &func[inst];
    data.opcode.write(writer);
    data.flags.write(writer);
    writer.write_list(func.operands(inst));
    writer.write_list(func.memory_operands(inst));
    data.location.write(writer);
    data.debug_number.write(writer);
    data.spelling.write(writer);
    func.attributes(inst).cloned().write(writer);
}

/// The decoding state shared by all functions of one file.
pub(super) struct DecodeContext<'s, 'a> {
    pub(super) description: &'a mir_targets::Description<'a>,
    pub(super) branches: &'s BranchAnalyzer,
    pub(super) format_version: u32,
    pub(super) remap_table: &'s IdRemapTable,
    pub(super) ir: &'s IrModule<'s>,
}

/// `text` is the function's document, which starts at `base_offset` in the module's text.
pub(super) fn decode_function<'a>(
    record: &[u8],
    text: Cow<'a, str>,
    base_offset: usize,
    context: &DecodeContext<'_, 'a>,
) -> Result<Function<'a>> {
    let &DecodeContext { description, branches, format_version, remap_table, ir } = context;
    let mut decoder = DecoderImpl::new(SliceReader::new(record), config::standard(), ());
    let (added, block_count, inst_count) = <(&str, u32, u32)>::borrow_decode(&mut decoder)
        .ok()
        .filter(|&(_, blocks, insts)| blocks as usize + insts as usize <= record.len() / MIN_ITEM_BYTES)
        .ok_or_else(|| error_corrupt("invalid function record header"))?;
    let is_borrowed = matches!(text, Cow::Borrowed(_));
    let func = Function::with_capacity(description, Strings::restore(text, base_offset, added), inst_count as usize);
    let mut reader = RecordReader {
        decoder,
        format_version,
        remap_table,
        ir,
        func,
        block_count,
        inst_count,
        non_ir_nodes: Vec::new(),
    };
    reader.read_function()?;
    reader.validate_function()?;
    let mut func = reader.func;
    check_control_flow(&func, branches).map_err(error_corrupt)?;
    func.is_verbatim = is_borrowed;
    Ok(func)
}

impl RecordReader<'_, '_> {
    fn read_function(&mut self) -> Result<()> {
        self.func.virtual_regs = self.read::<Vec<_>>()?.into();
        let mut depths = SecondaryMap::<_, usize>::new();
        for _ in 0..self.read::<u32>()? {
            let location: Location = self.read()?;
            let depth = if let DebugLoc::Inline(site) = location.inlined_at { depths[site] + 1 } else { 1 };
            if depth > Location::MAX_DEPTH {
                return Err(error_corrupt(format_args!(
                    "`inlinedAt` locations nest deeper than the limit of {}",
                    Location::MAX_DEPTH
                )));
            }
            depths[self.func.locations.push(location)] = depth;
        }
        self.func.frame = self.read()?;
        self.func.frame_spelling = self.read()?;
        for _ in 0..self.block_count {
            self.read_block()?;
        }
        Ok(())
    }

    fn read_block(&mut self) -> Result<()> {
        let data = self.read()?;
        let block = self.func.add_block(data);
        self.func.move_block(block, None);
        for _ in 0..self.read::<u32>()? {
            let (successor, probability) = self.read::<(Block, _)>()?;
            self.func.add_edge(block, successor, probability);
        }
        let mut follows_branch = false;
        for _ in 0..self.read::<u32>()? {
            let inst = self.read_inst()?;
            self.func.append_inst(inst, block);
            for _ in 0..self.read::<u32>()? {
                let member = self.read_inst()?;
                self.func.add_to_bundle(inst, member);
            }
            let data = &self.func[inst];
            if follows_branch && !data.is_terminator() && !data.is_debug() && self.func.bundled(inst).is_empty() {
                return Err(error_corrupt("a non-terminator follows a branch"));
            }
            follows_branch |= data.has_property(OpcodeFlags::BRANCH);
        }
        Ok(())
    }

    fn read_inst(&mut self) -> Result<Inst> {
        let (opcode, flags) = (self.read()?, self.read()?);
        let (first_operand, first_access) = (self.func.operands.len(), self.func.memory_operands.len());
        for _ in 0..self.read::<u32>()? {
            let operand = self.read()?;
            self.func.operands.push(operand);
        }
        for _ in 0..self.read::<u32>()? {
            let access: MemOperand = self.read()?;
            if u32::from(access.base_alignment_log2) >= u64::BITS {
                return Err(error_invalid_reference("an alignment"));
            }
            self.func.memory_operands.push(access);
        }
        let description = self.func.description();
        let info = description.opcode(opcode);
        let mut data = InstData {
            opcode,
            flags,
            properties: info.flags(),
            operands: first_operand as u32..self.func.operands.len() as u32,
            memory_operands: first_access as u32..self.func.memory_operands.len() as u32,
            location: self.read()?,
            debug_number: self.read()?,
            spelling: self.read_spelling()?,
            attributes: self
                .read::<Option<Attributes>>()?
                .map(|attributes| self.func.attributes.push(attributes))
                .into(),
        };
        let operands = &self.func.operands[first_operand..];
        if let Some(message) = find_operand_error(description, &data, info, operands)
            && !may_be_incomplete(&self.func, &data)
        {
            return Err(error_corrupt(format_args!("`{}` {message}", info.name()))
                .with_note("it may instead have been packed with another target description"));
        } else if data.is_inline_asm() {
            data.properties |= get_inline_asm_flags(operands);
        }
        Ok(self.func.insts.push(data))
    }

    #[inline(always)]
    fn read_spelling(&mut self) -> Result<Spelling> {
        let spelling: Spelling = self.read()?;
        let line = self.func.text(spelling.line);
        let is_in_bounds = line.is_char_boundary(spelling.head as usize)
            && line.len().checked_sub(spelling.memory.into()).is_some_and(|start| line.is_char_boundary(start));
        if is_in_bounds { Ok(spelling) } else { Err(error_invalid_reference("a string")) }
    }

    /// Checks the invariants that depend on the complete record.
    fn validate_function(&mut self) -> Result<()> {
        let (func, frame) = (&self.func, &self.func.frame);
        if func.insts.len() != self.inst_count as usize
            || bincode::de::Decoder::reader(&mut self.decoder).peek_read(1).is_some()
        {
            return Err(error_corrupt("a function record's length does not match its header"));
        }
        let machine_nodes: FxHashSet<_> = frame.machine_metadata.iter().map(|node| node.id).collect();
        let mut calls =
            frame.call_sites.iter().map(|site| site.call).chain(frame.called_globals.iter().map(|global| global.call));
        let mut block_numbers: Vec<_> = func.blocks.values().map(|block| block.number).collect();
        block_numbers.sort_unstable();
        let rules = [
            (self.ir.has_function(func.name()), "a machine function has no IR function"),
            (self.non_ir_nodes.iter().all(|node| machine_nodes.contains(node)), "a metadata node is not defined"),
            (
                calls.all(|call| call.inst.is_some_and(|inst| func[inst].has_property(OpcodeFlags::CALL))),
                "a call site does not reference a call instruction",
            ),
            (block_numbers.is_sorted_by(|a, b| a < b), "a block is defined twice"),
            (
                frame
                    .slot_variables()
                    .all(|slot| [slot.expressions.len(), slot.locations.len()] == [slot.variables.len(); 2]),
                "a variable lacks its expression or its location",
            ),
        ];
        rules.iter().find(|(is_satisfied, _)| !is_satisfied).map_or(Ok(()), |(_, message)| Err(error_corrupt(message)))
    }
}

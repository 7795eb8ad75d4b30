//! Checks the address constraints of laid-out code: landing instructions, branch ranges and compressed jump tables.

use cranelift_entity::SecondaryMap;
use mir_targets::{Opcode, OpcodeFlags};

use super::target::{emits_code, get_target_model};
use crate::mir::{AddressBase, Block, Function, Inst, Operand};
use crate::{Error, Result};

/// Whether `func` contains no instruction that pseudo expansion removes, so that any later pass may have run.
pub(super) fn may_be_laid_out(func: &Function<'_>) -> bool {
    let model = get_target_model(func);
    let is_expanded_later =
        |inst: Inst| func[inst].opcode() == Opcode::COPY || model.is_pseudo_return(func.opcode_name(inst));
    func.virtual_regs.is_empty() && !func.all_insts().any(is_expanded_later)
}

fn is_landing(func: &Function<'_>, inst: Inst) -> bool {
    get_target_model(func).is_landing(func.opcode_name(inst), func.operands(inst))
}

/// The opcode that must be at the address after `inst`: the instruction that a prefix applies to, or the landing
/// instruction that `longjmp` returns to.
pub(super) fn get_bound_successor(func: &Function<'_>, inst: Inst) -> Option<Opcode> {
    let is_prefix = get_target_model(func).is_prefix(func.opcode_name(inst));
    (is_prefix || func[inst].has_property(OpcodeFlags::CALL)).then_some(())?;
    let next = func.insts_after(inst).find(|&next| emits_code(func, next))?;
    (is_prefix || is_landing(func, next)).then_some(func[next].opcode())
}

/// Each target of an indirect branch or call that starts with a landing instruction in `original` must keep it.
pub(super) fn check_landings(original: &Function<'_>, result: &Function<'_>) -> Result<()> {
    let starts_with_landing = |func: &Function<'_>, block| {
        func.insts(block).find(|&inst| emits_code(func, inst)).is_some_and(|first| is_landing(func, first))
    };
    let is_indirect_target = |&block: &Block| original[block].is_address_taken() || original[block].is_landing_pad();
    let tables = original.frame().jump_tables.entries.iter().zip(&result.frame().jump_tables.entries);
    let mut targets = (original.entry_block().zip(result.entry_block()).into_iter())
        .chain(original.blocks().filter(is_indirect_target).map(|block| (block, block)))
        .chain(tables.flat_map(|(before, after)| before.blocks.iter().copied().zip(after.blocks.iter().copied())));
    match targets.find(|&(before, after)| starts_with_landing(original, before) && !starts_with_landing(result, after))
    {
        Some((block, _)) => {
            Err(Error::at(original.block_offset(block), "an indirect branch target has lost its landing instruction"))
        }
        None => Ok(()),
    }
}

/// The offset of each block and instruction, with no alignment padding.
fn get_offsets(func: &Function<'_>) -> (SecondaryMap<Block, i64>, SecondaryMap<Inst, i64>) {
    let (mut block_offsets, mut inst_offsets, mut offset) = (SecondaryMap::new(), SecondaryMap::new(), 0);
    for block in func.blocks() {
        block_offsets[block] = offset;
        for inst in func.insts(block).flat_map(|inst| func.iter_bundle(inst)) {
            inst_offsets[inst] = offset;
            offset += i64::from(get_min_size(func, inst));
        }
    }
    (block_offsets, inst_offsets)
}

fn get_min_size(func: &Function<'_>, inst: Inst) -> u32 {
    match *func.operands(inst) {
        [Operand::Address(address), ..] if func[inst].is_inline_asm() => {
            let AddressBase::External(assembly) = func[address].base else { return 0 };
            let parse_size = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok();
            func.text(assembly).split(".space ").skip(1).filter_map(parse_size).fold(0, u32::saturating_add)
        }
        _ => get_target_model(func)
            .get_explicit_size(func.opcode_name(inst), func.operands(inst))
            .unwrap_or_else(|| func.description().opcode(func[inst].opcode()).size().into()),
    }
}

/// Each branch must be able to encode the distance to its target.
pub(super) fn check_branch_ranges(func: &Function<'_>) -> Result<()> {
    let (block_offsets, inst_offsets) = get_offsets(func);
    for branch in func.all_insts().filter(|&inst| func[inst].has_property(OpcodeFlags::BRANCH)) {
        let name = func.opcode_name(branch);
        let Some(range) = get_target_model(func).get_branch_range(name) else { continue };
        let mut distances = func.referenced_blocks(branch).map(|target| block_offsets[target] - inst_offsets[branch]);
        if let Some(distance) = distances.find(|distance| !(-range..range).contains(distance)) {
            let message = format!("{name} is {distance} bytes from its target; its range is {range}");
            return Err(Error::at(func.inst_offset(branch), message));
        }
    }
    Ok(())
}

/// A compressed table's entry size and base block were chosen for the original distances between its targets.
pub(super) fn check_compressed_tables(original: &Function<'_>, result: &Function<'_>) -> Result<()> {
    let is_compressed =
        |&inst: &Inst| get_target_model(original).uses_compressed_jump_table(original.opcode_name(inst));
    let Some(dispatch) = original.all_insts().find(is_compressed) else { return Ok(()) };
    let [before, after] = [original, result].map(|func| {
        let offsets = get_offsets(func).0;
        let get_distances =
            |blocks: &[Block]| Vec::from_iter(blocks.iter().map(|&to| offsets[to] - offsets[blocks[0]]));
        Vec::from_iter(func.frame().jump_tables.entries.iter().map(|table| get_distances(&table.blocks)))
    });
    if before != after {
        return Err(Error::at(original.inst_offset(dispatch), "the targets of a compressed jump table have moved"));
    }
    Ok(())
}

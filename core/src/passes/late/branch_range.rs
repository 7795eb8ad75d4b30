//! Whether each branch can encode the distance to its target, by an upper bound of every instruction's size.

use cranelift_entity::SecondaryMap;
use mir_targets::OpcodeFlags;
use smallvec::SmallVec;

use crate::mir::{AddressBase, Block, Function, Inst, Operand};

/// The size assumed for inline assembly that this module cannot bound. It exceeds the range of every conditional branch.
const UNKNOWN_SIZE: u64 = 1 << 21;
/// Bounds the number of branches that folding adds to one block.
const MAX_ADDED_BRANCH_COUNT: u64 = 2;

/// Whether any order of the blocks of `func` could put a branch out of range.
pub(super) fn may_exceed_range(func: &Function<'_>) -> bool {
    let Some(shortest_range) = func.all_insts().filter_map(|inst| get_range(func, inst)).min() else { return false };
    let added_size = MAX_ADDED_BRANCH_COUNT * func.description().instr_info().get_max_instruction_length();
    let overhead = func.blocks().map(|block| u64::from(func[block].alignment) + added_size);
    func.all_insts().map(|inst| get_max_size(func, inst)).chain(overhead).sum::<u64>() > shortest_range
}

pub(super) fn are_all_in_range(func: &Function<'_>) -> bool {
    let (mut block_offsets, mut branches, mut offset) = (SecondaryMap::<Block, u64>::new(), Vec::new(), 0);
    for block in func.blocks() {
        offset += u64::from(func[block].alignment);
        block_offsets[block] = offset;
        for inst in func.insts(block).flat_map(|inst| func.iter_bundle(inst)) {
            branches.extend(get_range(func, inst).map(|range| (inst, offset, range)));
            offset += get_max_size(func, inst);
        }
    }
    branches.into_iter().all(|(branch, offset, range)| {
        func.referenced_blocks(branch).all(|target| block_offsets[target].abs_diff(offset) <= range)
    })
}

fn get_range(func: &Function<'_>, inst: Inst) -> Option<u64> {
    func[inst]
        .has_property(OpcodeFlags::BRANCH)
        .then(|| func.description().instr_info().get_branch_range(func.opcode_name(inst)))?
}

fn get_max_size(func: &Function<'_>, inst: Inst) -> u64 {
    let size = match func.operands(inst) {
        &[Operand::Address(address), ..] if func[inst].is_inline_asm() => match func[address].base {
            AddressBase::External(assembly) => {
                get_max_assembly_size(func.text(assembly), func.description().instr_info().get_max_instruction_length())
            }
            _ => UNKNOWN_SIZE,
        },
        operands => {
            let immediates: SmallVec<i64, 4> = operands.iter().filter_map(Operand::imm).collect();
            func.description().instr_info().get_max_size(func.description().opcode(func[inst].opcode()), &immediates)
        }
    };
    size.min(u32::MAX.into())
}

/// `assembly` is in MIR syntax, with a sigil, quotes and hexadecimal escapes.
fn get_max_assembly_size(assembly: &str, max_instruction_length: u64) -> u64 {
    let assembly = assembly.trim_matches(['&', '"']).replace("\\09", " ").replace("\\0A", ";").replace("%%", ";");
    let get_statement_size = |statement: &str| {
        let mut words = statement.split_whitespace().skip_while(|word| word.ends_with(':'));
        match (words.next(), words.next()) {
            (Some(".space"), Some(count)) => count.trim_end_matches(',').parse::<u32>().map_or(UNKNOWN_SIZE, u64::from),
            (Some(mnemonic), _) if mnemonic.contains(':') || mnemonic.starts_with('.') => UNKNOWN_SIZE,
            _ => max_instruction_length,
        }
    };
    assembly.split(';').map(get_statement_size).sum()
}

//! The rule for instruction numbers that a pass has merged across a loop's back edge.
//!
//! A `dbg-instr-ref` takes the value of the latest execution of its instruction. Once a preheader's instruction is
//! merged with one in the loop, a reference to the first would take the value of the second.

use rustc_hash::{FxHashMap, FxHashSet};

use super::dominators::Dominators;
use crate::mir::{Block, Function, Operand};
use crate::{Error, Result};

/// The maximum number of substitutions that are followed, because a chain of them can be cyclic.
const MAX_CHAIN_LENGTH: usize = 64;

pub(super) fn check_merged_numbers(original: &Function<'_>, result: &Function<'_>) -> Result<()> {
    let original_substitutions = &original.frame().substitutions;
    let added_substitutions = result.frame().substitutions.get(original_substitutions.len()..).unwrap_or_default();
    if added_substitutions.is_empty() {
        return Ok(());
    }
    let mut representatives = FxHashMap::default();
    for entry in added_substitutions.iter().rev() {
        let representative = *representatives.entry(entry.to_number).or_insert(entry.to_number);
        representatives.insert(entry.from_number, representative);
    }
    let defining_blocks = find_defining_blocks(original);
    let mut classes = FxHashMap::<u32, Vec<Block>>::default();
    for (number, &representative) in &representatives {
        classes.entry(representative).or_default().extend(defining_blocks.get(number));
    }

    let dominators = Dominators::new(original);
    let targets: FxHashMap<_, _> =
        original_substitutions.iter().map(|entry| (entry.from_number, entry.to_number)).collect();
    let mut superseded_blocks = FxHashMap::default();
    for inst in result.all_insts().filter(|&inst| original.insts.is_valid(inst)) {
        let Some(block) = original.parent(inst) else { continue };
        for operand in result.operands(inst) {
            let Operand::InstrRef { number, .. } = *operand else { continue };
            let chain = std::iter::successors(Some(number), |number| targets.get(number).copied());
            let number = chain.take(MAX_CHAIN_LENGTH).last().unwrap_or(number);
            let Some((&definition, class)) = defining_blocks.get(&number).zip(representatives.get(&number)) else {
                continue;
            };
            let find_superseded = || {
                let redefinitions =
                    classes[class].iter().copied().filter(|&other| dominators.dominates(definition, other));
                find_reachable_blocks(original, redefinitions.collect(), definition)
            };
            if block != definition && superseded_blocks.entry(number).or_insert_with(find_superseded).contains(&block) {
                let message =
                    format!("instruction number {number} now also identifies a later instruction of the loop");
                return Err(Error::at(original.inst_offset(inst), message));
            }
        }
    }
    Ok(())
}

fn find_defining_blocks(func: &Function<'_>) -> FxHashMap<u32, Block> {
    func.blocks()
        .flat_map(|block| func.insts(block).filter_map(move |inst| Some((func.get_value_number(inst)?, block))))
        .collect()
}

/// The blocks that a path from `starts` reaches without entering `excluded`.
fn find_reachable_blocks(func: &Function<'_>, mut starts: Vec<Block>, excluded: Block) -> FxHashSet<Block> {
    let mut reachable_blocks = FxHashSet::default();
    while let Some(block) = starts.pop() {
        if block != excluded && reachable_blocks.insert(block) {
            starts.extend(func.successors(block));
        }
    }
    reachable_blocks
}

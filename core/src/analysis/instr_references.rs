//! Finds the debug instructions that refer to an instruction number, anywhere in a function.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::mir::{Function, Inst, Operand};

/// Passes only append instructions and substitutions, so each query indexes just the new ones.
#[derive(Debug, Default)]
pub(super) struct ReferenceIndex {
    references: FxHashMap<u32, Vec<Inst>>,
    /// For each number, the numbers that are substituted by it.
    sources: FxHashMap<u32, Vec<u32>>,
    indexed_inst_count: usize,
    indexed_substitution_count: usize,
}

impl ReferenceIndex {
    /// The instructions in the layout that refer to `number`, directly or through substitutions.
    pub(super) fn find_references(&mut self, func: &Function<'_>, number: u32) -> Vec<Inst> {
        self.update(func);
        let (mut references, mut visited_numbers, mut worklist) = (Vec::new(), FxHashSet::default(), vec![number]);
        while let Some(number) = worklist.pop() {
            if visited_numbers.insert(number) {
                references.extend(self.references.get(&number).into_iter().flatten());
                worklist.extend(self.sources.get(&number).into_iter().flatten());
            }
        }
        references.retain(|&inst| func.parent(inst).is_some());
        references
    }

    fn update(&mut self, func: &Function<'_>) {
        for inst in (self.indexed_inst_count..func.insts.len()).map(|index| Inst::from_u32(index as u32)) {
            for operand in func.operands(inst) {
                if let Operand::InstrRef { number, .. } = *operand {
                    self.references.entry(number).or_default().push(inst);
                }
            }
        }
        let substitutions = &func.frame().substitutions;
        for entry in &substitutions[self.indexed_substitution_count..] {
            self.sources.entry(entry.to_number).or_default().push(entry.from_number);
        }
        (self.indexed_inst_count, self.indexed_substitution_count) = (func.insts.len(), substitutions.len());
    }
}

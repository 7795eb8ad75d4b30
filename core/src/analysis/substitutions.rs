//! Resolves instruction references through a function's `debugValueSubstitutions`.

use rustc_hash::FxHashMap;

use crate::mir::Function;

/// An instruction number and an operand index.
pub(crate) type InstrOperand = (u32, u32);

/// The target of a `dbg-instr-ref` after all substitutions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ResolvedRef {
    pub(crate) operand: InstrOperand,
    /// Whether a substitution in the chain selects a sub-register.
    pub(crate) is_partial: bool,
}

#[derive(Debug, Default)]
pub(crate) struct SubstitutionIndex {
    targets: FxHashMap<InstrOperand, ResolvedRef>,
    /// The number of entries already indexed. Passes only append to the function's table.
    indexed_count: usize,
}

impl SubstitutionIndex {
    pub(crate) fn resolve(&mut self, func: &Function<'_>, operand: InstrOperand) -> ResolvedRef {
        let substitutions = &func.frame().substitutions;
        for entry in &substitutions[self.indexed_count..] {
            let target = ResolvedRef { operand: (entry.to_number, entry.to_operand), is_partial: entry.sub_reg != 0 };
            self.targets.entry((entry.from_number, entry.from_operand)).or_insert(target);
        }
        self.indexed_count = substitutions.len();

        // Entries are removed while the chain is followed, which terminates a cycle, and reinserted with the final
        // target.
        let (mut chain, mut last_operand) = (Vec::new(), operand);
        while let Some(target) = self.targets.remove(&last_operand) {
            chain.push((last_operand, target.is_partial));
            last_operand = target.operand;
        }
        let mut resolved_ref = ResolvedRef { operand: last_operand, is_partial: false };
        for (source, is_partial) in chain.into_iter().rev() {
            resolved_ref.is_partial |= is_partial;
            self.targets.insert(source, resolved_ref);
        }
        resolved_ref
    }
}

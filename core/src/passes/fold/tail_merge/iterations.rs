//! Tails that are shared between a loop's entry and its back edge. The shared copy starts the next iteration.

use std::iter::once;

use rustc_hash::FxHashSet;

use super::choose::Tail;
use crate::mir::{Edit, Function, Inst};
use crate::passes::debug_edits::DebugEdits;
use crate::passes::fold::BranchFolder;

impl BranchFolder<'_, '_> {
    /// Whether the shared copy of `tails` may become a loop header.
    pub(super) fn may_join_iterations(&mut self, tails: &[Tail]) -> bool {
        let has_cached_headers = self.analyses.get_cached_loop_headers().is_some();
        let (func, first) = (&*self.func, tails[0].block);
        let is_iteration_specific =
            |inst| !func.memory_operands(inst).is_empty() || func.get_value_number(inst).is_some();
        let is_affected = |&tail: &Tail| iter_tail(func, tail).any(is_iteration_specific);
        // Loop headers that are already known must be updated after every merge.
        let is_needed = has_cached_headers || tails.iter().any(is_affected);
        if func.successors(first).len() == 0 || !is_needed {
            return false;
        }
        let loop_headers = self.analyses.get_loop_headers(func);
        func.successors(first).chain(tails.iter().map(|tail| tail.block)).any(|block| loop_headers.contains(block))
    }

    /// Removes the alias information and the instruction references that assume that `tail` and the code above it are
    /// in the same iteration.
    pub(super) fn detach_from_iteration(&mut self, tail: Tail) {
        let func = &*self.func;
        let insts: FxHashSet<_> = iter_tail(func, tail).collect();
        let numbers = iter_tail(func, tail).filter_map(|inst| func.get_value_number(inst));
        // A reference from outside the tail would take the value of another iteration.
        let mut references: Vec<_> = numbers.flat_map(|number| self.analyses.find_references(func, number)).collect();
        references.retain(|inst| !insts.contains(inst));
        references.sort_unstable();
        references.dedup();
        let debug = DebugEdits { func, ir: self.context.ir, analyses: self.analyses, state: &self.motion_state };
        let mut edits = Vec::from_iter(iter_tail(func, tail).map(Edit::DropIterationAliasInfo));
        references.into_iter().for_each(|inst| debug.invalidate_debug_inst(inst, &mut edits));
        edits.iter().for_each(|edit| _ = self.func.apply_edit(self.context.ir, edit));
    }
}

/// The instructions of `tail`, with debug instructions and the members of bundles.
fn iter_tail(func: &Function<'_>, tail: Tail) -> impl Iterator<Item = Inst> {
    once(tail.start).chain(func.insts_after(tail.start)).flat_map(|inst| func.iter_bundle(inst))
}

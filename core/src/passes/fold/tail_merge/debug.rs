//! The debug instructions of a merged tail, which must be correct on every path into it.
//!
//! The copies are compared one run at a time, a run being the debug instructions between two other instructions. A
//! variable keeps its value if that is its final value in the run of every copy. Any other variable that a copy assigns
//! there becomes undef.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::choose::Tail;
use crate::mir::{Block, DebugKind, DebugValue, DebugVariable, DebugVariableSet, Inst, Position, Substitution};
use crate::passes::fold::BranchFolder;

type DebugRun = SmallVec<Inst, 8>;

/// Maps each instruction number of the copies to the number of the merged instruction.
type MergedNumbers = FxHashMap<u32, u32>;

impl BranchFolder<'_, '_> {
    /// `head` is the block that `kept_tail` was split from, if any.
    pub(super) fn reconcile_debug(&mut self, kept_tail: Tail, head: Option<Block>, others: &[Tail]) {
        let has_debug = |tail: &Tail| self.func.insts_after(tail.start).any(|inst| self.func[inst].is_debug());
        let leading_debug_insts = self.func.get_preceding_debug_insts(kept_tail.start);
        let has_inner_debug = has_debug(&kept_tail) || others.iter().any(has_debug);
        let mut numbers = MergedNumbers::default();
        if !leading_debug_insts.is_empty() {
            // The other copies keep the debug instructions above their tails. Those of the kept copy must leave the
            // merged block.
            let runs: Vec<_> = [leading_debug_insts]
                .into_iter()
                .chain(others.iter().map(|tail| self.func.get_preceding_debug_insts(tail.start)))
                .collect();
            let common_values = self.find_common_values(&runs, &numbers);
            let needs_salvage = |inst: &Inst| !common_values.contains(inst) && !self.func.is_placeholder(*inst);
            let insts_to_salvage: DebugRun = runs[0].iter().copied().filter(needs_salvage).collect();
            self.salvage(&insts_to_salvage, kept_tail.block, kept_tail.block);
        }
        if !has_inner_debug {
            return;
        }
        let code: Vec<_> = [kept_tail].iter().chain(others).map(|tail| self.collect_code_from(tail.start)).collect();
        let label_positions: Vec<_> = [head.map(Position::End)]
            .into_iter()
            .chain(others.iter().map(|tail| Some(Position::Before(tail.start))))
            .collect();
        for index in 0..code[0].len() {
            let copy_numbers = code.iter().filter_map(|copy| self.func[copy[index]].debug_number());
            numbers.extend(copy_numbers.clone().zip(copy_numbers.take(1).cycle()));
            let collect_debug_run = |copy: &SmallVec<_, _>| {
                self.func.insts_after(copy[index]).take_while(|&inst| self.func[inst].is_debug()).collect()
            };
            let runs: Vec<DebugRun> = code.iter().map(collect_debug_run).collect();
            if runs.iter().any(|run| !run.is_empty()) {
                self.reconcile_markers(&runs, &label_positions, &mut numbers);
                self.reconcile_values(&runs, code[0][index], &numbers);
            }
        }
    }

    /// Keeps the labels and `DBG_PHI`s that every copy has. Any other label moves to its copy's entry in
    /// `label_positions`.
    fn reconcile_markers(
        &mut self,
        runs: &[DebugRun],
        label_positions: &[Option<Position>],
        numbers: &mut MergedNumbers,
    ) {
        let is_marker =
            |inst: &Inst| DebugValue::from_inst(self.func, *inst).is_none() && !self.func.is_placeholder(*inst);
        let markers: Vec<DebugRun> = runs.iter().map(|run| run.iter().copied().filter(is_marker).collect()).collect();
        let is_in_all =
            |&marker: &Inst| markers[1..].iter().all(|run| run.iter().any(|&other| self.is_same_marker(marker, other)));
        let shared: DebugRun = markers[0].iter().copied().filter(is_in_all).collect();
        for (copy_index, (run, label_position)) in markers.iter().zip(label_positions).enumerate() {
            for &inst in run {
                match (shared.iter().find(|&&kept| self.is_same_marker(kept, inst)), *label_position) {
                    (Some(_), _) if copy_index == 0 => {}
                    (Some(&kept), _) => self.substitute_phi(inst, kept, numbers),
                    (None, Some(label_position)) if self.func[inst].debug_kind() == Some(DebugKind::Label) => {
                        self.func.move_inst(inst, label_position)
                    }
                    (None, _) => self.func.erase_inst(inst),
                }
            }
        }
    }

    /// Whether `a` and `b` are the same label at the same inline site, or `DBG_PHI`s of the same register or slot.
    fn is_same_marker(&self, a: Inst, b: Inst) -> bool {
        let func = &*self.func;
        let get_inline_site = |inst: Inst| {
            self.context.ir.resolve_location(func.locations(), func[inst].location()).map(|at| at.inlined_at)
        };
        func[a].opcode() == func[b].opcode()
            && func.is_identical_operand(&func.operands(a)[0], &func.operands(b)[0])
            && func.operands(a).get(2..) == func.operands(b).get(2..)
            && get_inline_site(a) == get_inline_site(b)
    }

    /// Makes references to the `DBG_PHI` that is `erased` resolve to the one that is `kept`. Labels have no number.
    fn substitute_phi(&mut self, erased: Inst, kept: Inst, numbers: &mut MergedNumbers) {
        if let [Some(from), Some(to)] = [erased, kept].map(|phi| Some(self.func.operands(phi).get(1)?.imm()? as u32))
            && from != to
            && numbers.insert(from, to).is_none()
        {
            let substitution = Substitution { from_number: from, to_number: to, ..Substitution::default() };
            self.func.frame_mut().substitutions.push(substitution);
        }
    }

    /// `preceding_inst` is the kept instruction that the runs follow.
    fn reconcile_values(&mut self, runs: &[DebugRun], preceding_inst: Inst, numbers: &MergedNumbers) {
        let common = self.find_common_values(runs, numbers);
        let mut assigned_variables = DebugVariableSet::default();
        for (_, variable) in
            self.collect_values(&runs[0]).into_iter().filter(|(value, _)| common.contains(&value.inst()))
        {
            assigned_variables.insert(variable);
        }
        for (copy_index, run) in runs.iter().enumerate() {
            for (value, variable) in
                self.collect_values(run).into_iter().filter(|(value, _)| !common.contains(&value.inst()))
            {
                if copy_index == 0 {
                    self.func.erase_inst(value.inst());
                }
                if assigned_variables.insert(variable) {
                    let undef_value = value.create_undef_copy(self.func, self.context.ir);
                    self.func.move_inst(
                        undef_value,
                        self.func.position_after(preceding_inst).expect("a tail is in a block"),
                    );
                }
            }
        }
    }

    fn collect_values(&self, run: &[Inst]) -> Vec<(DebugValue, DebugVariable)> {
        let values = run.iter().filter_map(|&inst| DebugValue::from_inst(self.func, inst));
        values.map(|value| (value, value.variable(self.func, self.context.ir))).collect()
    }

    /// The values of the first run that are the final value of their variable in every run.
    fn find_common_values(&self, runs: &[DebugRun], numbers: &MergedNumbers) -> FxHashSet<Inst> {
        let find_final_values = |run: &DebugRun| {
            let mut later_variables = DebugVariableSet::default();
            let is_last = |(_, variable): &(_, DebugVariable)| {
                !later_variables.overlaps(variable) & later_variables.insert(variable.clone())
            };
            self.collect_values(run)
                .into_iter()
                .rev()
                .filter(is_last)
                .map(|(value, variable)| (variable, value))
                .collect()
        };
        let copies: Vec<FxHashMap<DebugVariable, DebugValue>> = runs.iter().map(find_final_values).collect();
        let map_merged_operand = |(number, operand)| (*numbers.get(&number).unwrap_or(&number), operand);
        let is_common = |&(variable, value): &(&DebugVariable, &DebugValue)| {
            let is_same = |&other: &DebugValue| value.is_equivalent_to(self.func, other, map_merged_operand);
            variable.inlined_at.is_some() && copies[1..].iter().all(|copy| copy.get(variable).is_some_and(is_same))
        };
        copies[0].iter().filter(is_common).map(|(_, value)| value.inst()).collect()
    }
}

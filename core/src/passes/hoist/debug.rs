//! Updates debug instructions for hoisting.
//!
//! A variable that one successor assigns among the hoisted instructions has no single value above the branch, so it
//! becomes undef there. Each successor keeps its own debug instructions, unless a hoisted instruction overwrites their
//! register. docs/passes.md has the table.

use rustc_hash::FxHashSet;

use super::InstPair;
use super::insert_point::InsertPoint;
use super::two_way_branch::TwoWayBranch;
use crate::analysis::RegisterAliasSet;
use crate::ir::IrModule;
use crate::mir::{DebugKind, DebugValue, DebugVariableSet, Edit, Function, Inst, Position};
use crate::passes::debug_edits::DebugEdits;

pub(super) struct DebugPlan<'p> {
    func: &'p Function<'p>,
    ir: &'p IrModule<'p>,
    debug: DebugEdits<'p>,
    branch: &'p TwoWayBranch,
    point: &'p InsertPoint,
    copies: &'p [InstPair],
    /// The registers that the hoisted instructions define.
    hoisted_defs: RegisterAliasSet,
    /// The debug instructions in the successors whose register a later hoisted instruction overwrites.
    overwritten: FxHashSet<Inst>,
    /// The dead defs hoisted so far that the condition's code overwrites before the successors are reached.
    stale: RegisterAliasSet,
    killed: DebugVariableSet,
    /// The variables that the taken and the other successor assign among the hoisted instructions.
    assigned: [DebugVariableSet; 2],
}

impl<'p> DebugPlan<'p> {
    pub(super) fn new(
        debug: DebugEdits<'p>,
        branch: &'p TwoWayBranch,
        point: &'p InsertPoint,
        copies: &'p [InstPair],
    ) -> Self {
        let DebugEdits { func, ir, .. } = debug;
        let mut plan = Self {
            func,
            ir,
            debug,
            branch,
            point,
            copies,
            hoisted_defs: RegisterAliasSet::default(),
            overwritten: FxHashSet::default(),
            stale: RegisterAliasSet::default(),
            killed: DebugVariableSet::default(),
            assigned: Default::default(),
        };
        for pair in copies.iter().rev() {
            plan.hoisted_defs.insert_clobbered(func, pair.kept);
            for inst in
                func.get_preceding_debug_insts(pair.kept).into_iter().chain(func.get_preceding_debug_insts(pair.erased))
            {
                if plan.debug.uses_any_register(inst, &plan.hoisted_defs) {
                    plan.overwritten.insert(inst);
                }
            }
        }
        plan
    }

    fn get_insert_position(&self) -> Position {
        Position::Before(self.point.before)
    }

    /// Updates the debug instructions of the branching block that the hoisted instructions cross.
    pub(super) fn update_branching_block(&self, edits: &mut Vec<Edit>) {
        let mut unmoved_variables = DebugVariableSet::default();
        for inst in self.func.insts_after(self.point.before).filter(|&inst| self.func[inst].is_debug()) {
            let variable = DebugValue::from_inst(self.func, inst).map(|value| value.variable(self.func, self.ir));
            let is_overwritten = self.debug.uses_any_register(inst, &self.hoisted_defs);
            // `inst` may cross neither the def of its register nor an earlier debug value of its variable.
            let is_valid_above = !self.debug.uses_any_register(inst, &self.point.passed.written)
                && variable.as_ref().is_none_or(|variable| !unmoved_variables.overlaps(variable));
            if is_overwritten && is_valid_above {
                edits.push(Edit::Move { inst, to: self.get_insert_position() });
                continue;
            } else if is_overwritten {
                self.debug.invalidate_debug_inst(inst, edits);
            }
            variable.map(|variable| unmoved_variables.insert(variable));
        }
    }

    /// Updates the debug instructions directly above `pair` in both successors.
    pub(super) fn update_above_pair(&mut self, pair: InstPair, edits: &mut Vec<Edit>) {
        let func = self.func;
        for (successor, copy) in [(1, pair.erased), (0, pair.kept)] {
            for inst in func.get_preceding_debug_insts(copy) {
                let is_invalid = self.overwritten.contains(&inst) || self.debug.uses_any_register(inst, &self.stale);
                match (func[inst].debug_kind(), DebugValue::from_inst(func, inst)) {
                    (_, Some(value)) => {
                        let variable = value.variable(func, self.ir);
                        self.assigned[successor].insert(variable.clone());
                        if self.killed.insert(variable) {
                            edits.push(Edit::KillVariable { value, at: self.get_insert_position() });
                        }
                        if is_invalid {
                            self.debug.invalidate_debug_inst(inst, edits);
                        }
                    }
                    (Some(DebugKind::Phi), None) if is_invalid => edits.push(self.debug.hoist_or_erase_dbg_phi(
                        inst,
                        self.point.before,
                        &self.point.passed.written,
                    )),
                    // A label marks a position in its successor, and has no value to invalidate.
                    _ => {}
                }
            }
        }
        let defs = func.iter_bundle(pair.kept).flat_map(|member| func.regs(member)).filter(|operand| operand.is_def());
        for def in defs.filter(|def| self.point.passed.written.overlaps(def.reg)) {
            self.stale.insert(func.description(), def.reg);
        }
    }

    pub(super) fn update_successors(&self, edits: &mut Vec<Edit>) {
        if !self.killed.is_empty() {
            self.copy_values_to_successors(edits);
        }
        let last_copies = self.copies.last().into_iter().flat_map(|pair| [pair.kept, pair.erased]);
        let positions_after_copies: Vec<_> = last_copies.filter_map(|copy| self.func.position_after(copy)).collect();
        self.debug.invalidate_reordered_defs(
            self.copies.iter().map(|pair| pair.kept),
            &self.point.passed.written,
            &positions_after_copies,
            edits,
        );
    }

    /// If the branching block gave a now undef variable a value that is still valid, copies that value into each
    /// successor that does not assign the variable.
    fn copy_values_to_successors(&self, edits: &mut Vec<Edit>) {
        let insts_after_insert_point: FxHashSet<_> = self.func.insts_after(self.point.before).collect();
        let reversed_insts = self.func.insts(self.branch.head).rev();
        for (variable, value) in self.debug.find_valid_values(reversed_insts, self.hoisted_defs.clone()) {
            if self.killed.overlaps(&variable)
                && !insts_after_insert_point.contains(&value.inst())
                && !value.is_undefined(self.func)
            {
                let successors = [self.branch.taken, self.branch.other].into_iter().zip(&self.assigned);
                let unassigned_successors = successors.filter(|(_, assigned)| !assigned.overlaps(&variable));
                edits.extend(
                    unassigned_successors
                        .map(|(successor, _)| Edit::CloneDebugValue { value, at: Position::Start(successor) }),
                );
            }
        }
    }
}

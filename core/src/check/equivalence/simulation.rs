//! Simulates both functions from one join or branch of the original to the next.

use mir_targets::OpcodeFlags;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::debug_values::DebugValueTracking;
use super::program::{Branch, ExitKind, Operation, Program, ProgramPair, Step, StepIndex};
use super::state::{KnownOutcomes, PendingStep, Reordering, State, Value};
use super::tokens::Key;
use super::units::Units;
use super::{assumptions, effects};
use crate::mir::Block;
use crate::{Error, Result};

/// The states in which one run of the simulation ends.
pub(super) type Successors<'p> = SmallVec<State<'p>, 2>;

pub(super) struct Simulation<'p, 's> {
    pub(super) pair: &'p ProgramPair<'p>,
    pub(super) state: State<'p>,
    pub(super) tracking: &'s DebugValueTracking,
    pub(super) unverified_variables: &'s mut FxHashSet<Key>,
    /// The step indices of the pending operations. The result does not execute one again while it is pending.
    pub(super) pending_indices: FxHashSet<StepIndex>,
    /// The number of steps executed.
    pub(super) step_count: usize,
    /// Whether both functions executed a matching step while no older operation was pending.
    pub(super) has_progressed: bool,
}

impl<'p> Simulation<'p, '_> {
    pub(super) fn run(&mut self) -> Result<Successors<'p>> {
        let original = &self.pair.original;
        loop {
            self.advance_result();
            let position = &mut self.state.position;
            self.has_progressed |=
                position.result.step_index == Program::INFINITE_LOOP && position.operations.is_empty();
            match &original.steps[position.original.step_index] {
                &Step::Jump { source, target } => {
                    position.original.step_index = original.starts[target];
                    self.record_original_edge(source, target);
                    if original.is_join(target) {
                        return Ok(SmallVec::from([std::mem::take(&mut self.state)]));
                    }
                }
                Step::DebugRecord(record) => {
                    position.original.step_index += 1;
                    self.execute_original_record(record)?;
                }
                Step::ImplicitDef(units) => self.execute_original_implicit_def(units),
                Step::Branch(branch) if position.original.follow_branch(branch) => {
                    self.advance_result_past_branch(branch)
                }
                Step::Branch(branch) => return Ok(self.split_at_branch(branch)),
                Step::Operation(operation) => {
                    let counterpart = self.execute_operation(operation)?;
                    if operation.transfers_control() {
                        return self.follow_exits(operation, counterpart);
                    }
                }
                Step::End(block) if !matches!(self.get_next_result_step(), Step::End(_)) => {
                    return Err(Error::at(
                        original.func.block_offset(*block),
                        "a block without successors now continues execution",
                    ));
                }
                Step::End(_) | Step::InfiniteLoop => return self.finish_path(),
            }
        }
    }

    fn get_next_result_step(&self) -> &'p Step {
        &self.pair.result.steps[self.state.position.result.step_index]
    }

    /// Advances the result to its next operation, its next undecided branch, or its end.
    fn advance_result(&mut self) {
        let result = &self.pair.result;
        for _ in 0..result.steps.len() {
            self.step_count += 1;
            let position = &mut self.state.position;
            match &result.steps[position.result.step_index] {
                &Step::Jump { target, .. } => {
                    position.result.step_index = result.starts[target];
                    self.record_result_edge(target);
                }
                Step::Branch(branch) if position.result.follow_branch(branch) => position.result_has_branched = true,
                Step::ImplicitDef(units) => {
                    let mark_undefined =
                        |value| if value == Value::Unconstrained { Value::Equal } else { Value::Undefined };
                    position.values.update(units.iter(), mark_undefined);
                    position.result.step_over(units);
                }
                Step::DebugRecord(record) => {
                    self.execute_result_record(record);
                    self.state.position.result.step_index += 1;
                }
                Step::Operation(_) | Step::Branch(_) | Step::End(_) | Step::InfiniteLoop => return,
            }
        }
        self.state.position.result.step_index = Program::INFINITE_LOOP;
    }

    /// Executes the result's next operation and leaves it pending. Returns false if that operation cannot be pending.
    pub(super) fn execute_result_early(&mut self) -> bool {
        let step_index = self.state.position.result.step_index;
        let Step::Operation(operation) = self.get_next_result_step() else { return false };
        if operation.transfers_control() || !self.pending_indices.insert(step_index) {
            return false;
        }
        let pending = self.state.create_pending(operation.key, &operation.reads);
        let position = &mut self.state.position;
        position.values.update(operation.writes.iter(), |_| Value::PendingOutput(pending.time));
        position.operations.push_back(pending);
        position.result.step_over(&operation.writes);
        self.advance_result();
        true
    }

    fn execute_original_implicit_def(&mut self, units: &Units) {
        // The result's `IMPLICIT_DEF` may follow hoisted instructions.
        while units.iter().any(|unit| self.state.position.values.get(unit) != Value::Undefined)
            && self.execute_result_early()
        {}
        let update_value = |value| match value {
            Value::PendingOutput(_) => value,
            Value::Undefined => Value::Equal,
            Value::Unconstrained | Value::Equal | Value::Different => Value::Unconstrained,
        };
        self.state.position.values.update(units.iter(), update_value);
        self.state.record_original_write(units, None);
        self.state.position.original.step_over(units);
    }

    /// Executes the original's `operation`, and returns its counterpart.
    fn execute_operation(&mut self, operation: &'p Operation) -> Result<&'p Operation> {
        let pair = self.pair;
        let build_error = |description| pair.original.build_error(operation.inst, description);
        let is_counterpart =
            |pending: &PendingStep<'_>| operation.matches_result(pair.result.get_operation(pending.step_index));
        let matched_index =
            self.state.position.operations.iter().position(is_counterpart).filter(|_| !operation.transfers_control());
        let (pending, older_pending_count) = match matched_index {
            Some(index) => {
                (self.state.position.operations.remove(index).expect("`position` returned this index"), index)
            }
            None => {
                let counterpart = self
                    .advance_to_counterpart(operation)
                    .ok_or_else(|| build_error("is no longer executed on some path"))?;
                (self.state.create_pending(counterpart.key, &counterpart.reads), self.state.position.operations.len())
            }
        };
        let counterpart = pair.result.get_operation(pending.step_index);
        assumptions::check_assumptions(pair, operation, counterpart)?;
        if !self.state.are_inputs_at_most(&pending, &operation.reads, Value::Equal) {
            return Err(build_error("now reads another value on some path"));
        }
        self.check_iteration(&pending, counterpart)?;
        let report_reordering = |early: &Operation| {
            Err(pair.result.build_error(early.inst, "was reordered with an instruction that it depends on"))
        };
        for &Reordering { original_index, crosses_back_edge } in &pending.reorderings {
            let earlier_operation = pair.original.get_operation(original_index);
            if !effects::access_disjoint_memory(pair.original.func, earlier_operation, operation, !crosses_back_edge) {
                return report_reordering(counterpart);
            }
        }
        let original_index = self.state.position.original.step_index;
        for early in self.state.position.operations.range_mut(..older_pending_count) {
            let early_operation = pair.result.get_operation(early.step_index);
            if !effects::can_reorder(early_operation, counterpart) {
                return report_reordering(early_operation);
            }
            let reordering = Reordering { original_index, crosses_back_edge: false };
            if effects::may_conflict(early_operation, counterpart) && !early.reorderings.contains(&reordering) {
                early.reorderings.push(reordering);
            }
        }
        if let Some(number) = pair.result.func[counterpart.inst].debug_number() {
            self.state.records.record_definition(number, pending.time);
        }
        self.has_progressed |= older_pending_count == 0;

        let update_value = |value| match value {
            Value::PendingOutput(writer) if writer == pending.time => Value::Equal,
            Value::PendingOutput(_) | Value::Undefined => value,
            Value::Unconstrained | Value::Equal | Value::Different => Value::Different,
        };
        self.state.record_original_write(&operation.writes, Some(pending.time));
        let position = &mut self.state.position;
        position.original.step_over(&operation.writes);
        if matched_index.is_some() {
            self.pending_indices.remove(&pending.step_index);
            position.values.update(operation.writes.iter(), update_value);
        } else {
            position.values.mark_equal(&counterpart.writes);
            position.result.step_over(&counterpart.writes);
            if older_pending_count == 0 {
                self.expire_records(false)?;
            }
        }
        Ok(counterpart)
    }

    /// Advances the result until its next step is a counterpart of `operation`.
    fn advance_to_counterpart(&mut self, operation: &Operation) -> Option<&'p Operation> {
        loop {
            match self.get_next_result_step() {
                Step::Operation(counterpart) if operation.matches_result(counterpart) => return Some(counterpart),
                _ if self.execute_result_early() => {}
                _ => return None,
            }
        }
    }

    /// Advances the result to a branch with the same test as `branch`, while the tested units stay equal.
    fn advance_to_same_test(&mut self, branch: &Branch) -> Option<&'p Branch> {
        while self.state.position.values.are_at_most(&branch.reads, Value::Equal) {
            match self.get_next_result_step() {
                Step::Branch(result_branch) if result_branch.test == branch.test => return Some(result_branch),
                _ if self.execute_result_early_for_branch(branch) => {}
                _ => break,
            }
        }
        None
    }

    fn execute_result_early_for_branch(&mut self, branch: &Branch) -> bool {
        matches!(self.get_next_result_step(), Step::Operation(next) if !branch.reads.intersects(&next.writes))
            && self.execute_result_early()
    }

    /// Advances the result past a branch of known direction. `split_at_branch` handles unknown directions.
    fn advance_result_past_branch(&mut self, branch: &Branch) {
        while !self.state.position.result_has_branched && self.execute_result_early_for_branch(branch) {}
        self.state.position.result_has_branched = false;
    }

    fn split_at_branch(&mut self, branch: &'p Branch) -> Successors<'p> {
        let same_test = self.advance_to_same_test(branch);
        self.state.position.result_has_branched = false;
        let Some(result_branch) = same_test else {
            let mut successors: Successors<'p> = SmallVec::from([self.state.clone(), self.state.clone()]);
            successors[0].position.original.step_index += 1;
            successors[1].position.original.step_index += 2;
            return successors;
        };
        let position = &self.state.position;
        self.has_progressed |= position.operations.is_empty();
        let possible_outcomes =
            position.original.get_possible_outcomes(branch) & position.result.get_possible_outcomes(result_branch);
        let cases = [branch.taken, !branch.taken].map(|mask| [result_branch.taken & mask, !result_branch.taken & mask]);
        let build_successor = |outcomes| {
            let mut successor = self.state.clone();
            for (cursor, branch) in
                [(&mut successor.position.original, branch), (&mut successor.position.result, result_branch)]
            {
                cursor.known_outcomes = Some(KnownOutcomes { test: branch.test, reads: &branch.reads, outcomes });
                cursor.follow_branch(branch);
            }
            successor
        };
        cases
            .as_flattened()
            .iter()
            .map(|case| case & possible_outcomes)
            .filter(|&case| case != 0)
            .map(build_successor)
            .collect()
    }

    /// Follows each exit of an operation that both functions have just executed.
    fn follow_exits(&mut self, operation: &Operation, counterpart: &Operation) -> Result<Successors<'p>> {
        let ProgramPair { original, result, preserved, .. } = self.pair;
        let is_return = original.func[operation.inst].has_property(OpcodeFlags::RETURN);
        if is_return
            && self.state.position.operations.is_empty()
            && !self.state.position.values.are_at_most(preserved, Value::Undefined)
        {
            return Err(original
                .build_error(operation.inst, "returns with another value in a callee-saved or reserved register"));
        }
        if operation.exits.is_empty() {
            return self.finish_path();
        }
        let [source, block] = [original.func.parent(operation.inst), result.func.parent(counterpart.inst)]
            .map(|block| block.expect("a step comes from an instruction in the layout"));
        let edges: FxHashSet<Block> =
            result.func.successors(block).filter(|&result_target| result.func.contains_block(result_target)).collect();
        let mut successors: Successors<'p> = operation.falls_through.then(|| self.state.clone()).into_iter().collect();
        let mut visited = FxHashSet::default();
        for &(exit, original_target) in &operation.exits {
            let result_target = match exit {
                // `original_target` has no external references, so an equivalent block may replace it.
                ExitKind::Address
                    if !original.func[original_target].is_address_taken()
                        && !original.func[original_target].has_implicit_entry() =>
                {
                    Some(result.func.get_forwarded_block(original_target))
                }
                ExitKind::Address => Some(original_target),
                ExitKind::Named(index) => result
                    .func
                    .iter_bundle(counterpart.inst)
                    .flat_map(|member| result.func.referenced_blocks(member))
                    .nth(index),
                ExitKind::Table { table, entry } => match &result.func.frame().jump_tables.entries[table].blocks[..] {
                    // No reachable instruction references this table, because its length is part of that instruction's
                    // key.
                    [] => continue,
                    entries => entries.get(entry).copied(),
                },
            };
            let result_target = result_target
                .filter(|result_target| edges.contains(result_target))
                .ok_or_else(|| original.build_error(operation.inst, "has lost an edge"))?;
            if visited.insert((original_target, result_target)) {
                let saved_state = self.state.clone();
                let position = &mut self.state.position;
                (position.original.step_index, position.result.step_index) =
                    (original.starts[original_target], result.starts[result_target]);
                self.record_result_edge(result_target);
                self.record_original_edge(source, original_target);
                successors.push(std::mem::replace(&mut self.state, saved_state));
            }
        }
        Ok(successors)
    }

    fn finish_path(&mut self) -> Result<Successors<'p>> {
        if let Some(unmatched_step) = self.state.position.operations.front() {
            let result = &self.pair.result;
            return Err(result.build_error(
                result.get_operation(unmatched_step.step_index).inst,
                "is now executed on a path that did not execute it",
            ));
        }
        self.expire_records(true)?;
        Ok(Successors::new())
    }
}

//! The difference between the machine states of the result and the original at one step of the simulation.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use super::debug_records::{LiveDebugValues, PendingDebugRecords};
use super::iterations::RegionAccesses;
use super::program::{Branch, Program, StepIndex};
use super::tokens::Key;
use super::units::{Unit, Units};
use crate::check::target::{ANY_OUTCOME, Outcomes};

/// A logical timestamp within one run of the simulation.
pub(super) type Time = usize;

/// The value of a unit in the result, relative to its current value in the original. Variants are in lattice order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Value {
    /// The unit is undefined in the original, so any value is valid.
    Unconstrained,
    Equal,
    /// Only the result has declared the unit undefined.
    Undefined,
    Different,
    /// The output of the pending operation that the result ran at this time.
    PendingOutput(Time),
}

/// Maps each unit to a value. `Equal`, the most common, is not stored.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct UnitValues(BTreeMap<Unit, Value>);

impl UnitValues {
    pub(super) fn get(&self, unit: Unit) -> Value {
        self.0.get(&unit).copied().unwrap_or(Value::Equal)
    }

    pub(super) fn update(&mut self, units: impl Iterator<Item = Unit>, update_value: impl Fn(Value) -> Value) {
        for unit in units {
            match update_value(self.get(unit)) {
                Value::Equal => self.0.remove(&unit),
                value => self.0.insert(unit, value),
            };
        }
    }

    fn select_units(&self, units: &Units) -> Self {
        Self(units.iter().filter_map(|unit| Some((unit, *self.0.get(&unit)?))).collect())
    }

    /// Whether the value of each of `units` is at most `limit`.
    pub(super) fn are_at_most(&self, units: &Units, limit: Value) -> bool {
        self.0.is_empty() || units.iter().all(|unit| self.get(unit) <= limit)
    }

    pub(super) fn mark_equal(&mut self, units: &Units) {
        self.0.retain(|&unit, _| !units.contains(unit));
    }

    /// Removes and returns the values that depend on the path rather than on pending operations.
    pub(super) fn take_divergent_values(&mut self) -> Self {
        let removed_entries = self.0.extract_if(.., |_, value| !matches!(value, Value::PendingOutput(_)));
        Self(removed_entries.filter(|&(_, value)| value != Value::Unconstrained).collect())
    }

    /// Takes the maximum of both values for each unit. Returns whether any changed.
    pub(super) fn join_with(&mut self, other: &Self) -> bool {
        let mut changed = false;
        for (&unit, &value) in &other.0 {
            changed |= value > self.get(unit);
            self.update([unit].into_iter(), |old| old.max(value));
        }
        changed
    }
}

/// A step that the result has executed and the original has not.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct PendingStep<'p> {
    pub(super) step_index: StepIndex,
    pub(super) time: Time,
    pub(super) key: Key,
    pub(super) reads: &'p Units,
    /// The values of `reads` when the result executed the step.
    inputs: UnitValues,
    /// For an operation: whether the result has entered a join since.
    pub(super) precedes_join: bool,
    /// For an operation: the accesses that the original has executed before it and the result after it.
    pub(super) reorderings: Vec<Reordering>,
    /// For a debug record: whether the result executed it before an instruction that it references.
    pub(super) precedes_definition: bool,
}

/// An access of the original that must not overlap a pending one. It is checked once the original has executed both,
/// because the result's memory operands may be less precise.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Reordering {
    pub(super) original_index: StepIndex,
    pub(super) crosses_back_edge: bool,
}

/// The outcomes that remain possible after the last branch that both functions executed.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct KnownOutcomes<'p> {
    pub(super) test: Key,
    pub(super) reads: &'p Units,
    pub(super) outcomes: Outcomes,
}

/// One function's part of the state.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Cursor<'p> {
    pub(super) step_index: StepIndex,
    pub(super) known_outcomes: Option<KnownOutcomes<'p>>,
}

impl Cursor<'_> {
    pub(super) fn get_possible_outcomes(&self, branch: &Branch) -> Outcomes {
        self.known_outcomes
            .as_ref()
            .filter(|known_outcomes| known_outcomes.test == branch.test)
            .map_or(ANY_OUTCOME, |known_outcomes| known_outcomes.outcomes)
    }

    /// Advances over `branch` if its direction is known, and returns whether it was.
    pub(super) fn follow_branch(&mut self, branch: &Branch) -> bool {
        let possible_outcomes = self.get_possible_outcomes(branch);
        let (may_take, may_fall_through) =
            (possible_outcomes & branch.taken != 0, possible_outcomes & !branch.taken != 0);
        if may_take != may_fall_through {
            self.step_index += if may_take { 1 } else { 2 };
        }
        may_take != may_fall_through
    }

    /// Moves past a step that writes `units`.
    pub(super) fn step_over(&mut self, units: &Units) {
        self.step_index += 1;
        self.known_outcomes.take_if(|known_outcomes| known_outcomes.reads.intersects(units));
    }
}

/// The part of a state that must be equal for two paths to be merged.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Position<'p> {
    pub(super) original: Cursor<'p>,
    pub(super) result: Cursor<'p>,
    pub(super) values: UnitValues,
    /// Oldest first.
    pub(super) operations: VecDeque<PendingStep<'p>>,
    /// Empty unless the position is canonical. During the simulation the records are in [`State::records`].
    records: Vec<PendingStep<'p>>,
    pub(super) region_accesses: RegionAccesses,
    /// Whether the result has followed a branch of known outcome since the original's last branch.
    pub(super) result_has_branched: bool,
}

#[derive(Clone, Default)]
pub(super) struct State<'p> {
    pub(super) position: Position<'p>,
    /// The original's live debug values, for the tracked variables.
    pub(super) live_debug_values: LiveDebugValues<'p>,
    pub(super) records: PendingDebugRecords<'p>,
    current_time: Time,
    /// For each unit, when the original last wrote it while a step was pending, and when the result executed the
    /// writer's counterpart. An `IMPLICIT_DEF` has none. Updating every pending step instead would take quadratic time.
    last_writes: FxHashMap<Unit, (Time, Option<Time>)>,
}

impl<'p> State<'p> {
    /// `position` must be canonical.
    pub(super) fn new(mut position: Position<'p>, live_debug_values: LiveDebugValues<'p>) -> Self {
        let records = PendingDebugRecords::from_expired(std::mem::take(&mut position.records));
        Self {
            current_time: position.operations.len(),
            position,
            live_debug_values,
            records,
            last_writes: FxHashMap::default(),
        }
    }

    /// Creates a pending entry for the result's next step, at the current time.
    pub(super) fn create_pending(&mut self, key: Key, reads: &'p Units) -> PendingStep<'p> {
        self.current_time += 1;
        PendingStep {
            step_index: self.position.result.step_index,
            time: self.current_time,
            key,
            reads,
            inputs: self.position.values.select_units(reads),
            precedes_join: false,
            reorderings: Vec::new(),
            precedes_definition: false,
        }
    }

    pub(super) fn record_original_write(&mut self, units: &Units, counterpart: Option<Time>) {
        if !(self.position.operations.is_empty() && self.records.is_empty()) {
            self.current_time += 1;
            self.last_writes.extend(units.iter().map(|unit| (unit, (self.current_time, counterpart))));
        }
        self.live_debug_values.invalidate(units);
    }

    /// The value that `pending` read from `unit`, relative to the original's current value.
    fn get_input(&self, pending: &PendingStep<'_>, unit: Unit) -> Value {
        match (pending.inputs.get(unit), self.last_writes.get(&unit).filter(|(time, _)| *time > pending.time)) {
            (value, None) => value,
            (Value::PendingOutput(writer), Some(&(_, counterpart))) if counterpart == Some(writer) => Value::Equal,
            (value @ Value::PendingOutput(writer), _) if self.find_pending_index(writer).is_some() => value,
            (_, Some((_, Some(_)))) => Value::Different,
            (_, Some((_, None))) => Value::Unconstrained,
        }
    }

    /// Whether each value that `pending` read from `units` is at most `limit`.
    pub(super) fn are_inputs_at_most(&self, pending: &PendingStep<'_>, units: &Units, limit: Value) -> bool {
        units.iter().all(|unit| self.get_input(pending, unit) <= limit)
    }

    fn find_pending_index(&self, time: Time) -> Option<usize> {
        self.position.operations.binary_search_by_key(&time, |pending| pending.time).ok()
    }

    /// The position with its timestamps renumbered, so that it is independent of the path and can be compared.
    pub(super) fn get_canonical_position(&self, result: &Program<'_>) -> Position<'p> {
        let renumber_value = |value| match value {
            Value::PendingOutput(writer) => {
                self.find_pending_index(writer).map_or(Value::Different, Value::PendingOutput)
            }
            _ => value,
        };
        let canonicalize_step = |(time, pending): (Time, &PendingStep<'p>)| {
            let inputs = pending.reads.iter().map(|unit| (unit, renumber_value(self.get_input(pending, unit))));
            let inputs = UnitValues(inputs.filter(|&(_, value)| value != Value::Equal).collect());
            PendingStep { time, inputs, reorderings: pending.reorderings.clone(), ..*pending }
        };
        let position = &self.position;
        let canonicalize_record = |pending: &PendingStep<'p>| {
            let precedes_definition =
                self.records.precedes_definition(pending, result.get_debug_record(pending.step_index));
            // The record gets the timestamp of the first operation that followed it.
            let time = position.operations.partition_point(|operation| operation.time < pending.time);
            PendingStep { precedes_definition, ..canonicalize_step((time, pending)) }
        };
        let mut records: Vec<_> = self.records.iter().map(canonicalize_record).collect();
        // A loop that contains only debug records would otherwise accumulate them indefinitely.
        let mut seen_records = FxHashSet::default();
        records.retain(|pending| seen_records.insert(pending.clone()));
        Position {
            original: position.original.clone(),
            result: position.result.clone(),
            values: UnitValues(position.values.0.iter().map(|(&unit, &value)| (unit, renumber_value(value))).collect()),
            operations: position.operations.iter().enumerate().map(canonicalize_step).collect(),
            records,
            region_accesses: position.region_accesses,
            result_has_branched: position.result_has_branched,
        }
    }
}

//! The simulation's sets of debug records, indexed so that a long sequence of records takes linear time.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::program::DebugRecord;
use super::state::{PendingStep, Time};
use super::tokens::Key;
use super::units::{Unit, Units};

/// The debug records that the result has executed and the original has not.
#[derive(Clone, Default)]
pub(super) struct PendingDebugRecords<'p> {
    by_sequence: BTreeMap<usize, PendingStep<'p>>,
    sequences_by_key: FxHashMap<Key, SmallVec<usize, 1>>,
    next_sequence: usize,
    /// The records below this sequence number were executed before the last join or branch.
    expired_end: usize,
    /// For each instruction number, the time at which the result last executed that instruction while a record was
    /// pending.
    definition_times: FxHashMap<u32, Time>,
}

impl<'p> PendingDebugRecords<'p> {
    pub(super) fn from_expired(records: Vec<PendingStep<'p>>) -> Self {
        let mut pending_records = Self::default();
        records.into_iter().for_each(|record| pending_records.push(record));
        pending_records.expired_end = pending_records.next_sequence;
        pending_records
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_sequence.is_empty()
    }

    /// Oldest first.
    pub(super) fn iter(&self) -> impl Iterator<Item = &PendingStep<'p>> {
        self.by_sequence.values()
    }

    pub(super) fn push(&mut self, record: PendingStep<'p>) {
        self.sequences_by_key.entry(record.key).or_default().push(self.next_sequence);
        self.by_sequence.insert(self.next_sequence, record);
        self.next_sequence += 1;
    }

    /// The records with `key`, each with the sequence number that [`remove`](Self::remove) takes.
    pub(super) fn find(&self, key: Key) -> impl Iterator<Item = (usize, &PendingStep<'p>)> {
        let sequences = self.sequences_by_key.get(&key).into_iter().flatten();
        sequences.filter_map(|&sequence| Some((sequence, self.by_sequence.get(&sequence)?)))
    }

    pub(super) fn remove(&mut self, key: Key, sequences: &[usize]) {
        sequences.iter().for_each(|sequence| _ = self.by_sequence.remove(sequence));
        if let Some(key_sequences) = self.sequences_by_key.get_mut(&key) {
            key_sequences.retain(|sequence| self.by_sequence.contains_key(sequence));
        }
    }

    /// Removes the oldest record, if it is expired or `includes_recent` is set.
    pub(super) fn pop_expired(&mut self, includes_recent: bool) -> Option<PendingStep<'p>> {
        let oldest_entry = self.by_sequence.first_entry()?;
        (includes_recent || *oldest_entry.key() < self.expired_end).then(|| oldest_entry.remove())
    }

    /// Records that both functions have now executed the instruction numbered `number`, the result at `time`.
    pub(super) fn record_definition(&mut self, number: u32, time: Time) {
        if !self.is_empty() {
            self.definition_times.insert(number, time);
        }
    }

    /// Whether the result executed `pending`, which is `record`, before an instruction that it references and that the
    /// original has executed since.
    pub(super) fn precedes_definition(&self, pending: &PendingStep<'_>, record: &DebugRecord) -> bool {
        let is_defined_later = |number| self.definition_times.get(number).is_some_and(|&time| time >= pending.time);
        pending.precedes_definition || record.references.iter().any(is_defined_later)
    }
}

/// The original's debug values whose registers have not been overwritten.
#[derive(Clone, Default)]
pub(super) struct LiveDebugValues<'p> {
    by_variable: FxHashMap<Key, &'p DebugRecord>,
    /// For each unit, the variables whose value has read it. An entry may be stale.
    variables_by_unit: FxHashMap<Unit, Vec<Key>>,
}

impl<'p> LiveDebugValues<'p> {
    pub(super) fn contains(&self, record: &DebugRecord) -> bool {
        self.by_variable.get(&record.variable_key).is_some_and(|live_value| live_value.key == record.key)
    }

    pub(super) fn insert(&mut self, record: &'p DebugRecord) {
        record.reads.iter().for_each(|unit| self.variables_by_unit.entry(unit).or_default().push(record.variable_key));
        self.by_variable.insert(record.variable_key, record);
    }

    /// Removes the values that read any of `units`.
    pub(super) fn invalidate(&mut self, units: &Units) {
        for unit in units.iter().take_while(|_| !self.by_variable.is_empty()).collect::<SmallVec<_, 8>>() {
            for variable_key in self.variables_by_unit.remove(&unit).unwrap_or_default() {
                if self.by_variable.get(&variable_key).is_some_and(|live_value| live_value.reads.contains(unit)) {
                    self.by_variable.remove(&variable_key);
                }
            }
        }
    }

    /// Removes the values that `other` lacks. Returns whether any was removed.
    pub(super) fn intersect(&mut self, other: &Self) -> bool {
        let previous_len = self.by_variable.len();
        self.by_variable.retain(|_, live_value| other.contains(live_value));
        self.by_variable.len() < previous_len
    }
}

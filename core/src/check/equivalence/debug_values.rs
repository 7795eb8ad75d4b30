//! Checks that each debug value of the result equals one of the original on the same path.
//!
//! The result executes first, so its record is usually pending until the original executes a matching one. It expires
//! once the simulation has passed a join or a branch and both functions execute the same operation. A record that
//! repeats an earlier one is checked against the original's live debug values.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::program::{DebugRecord, DebugRecordKind};
use super::simulation::Simulation;
use super::state::{PendingStep, Value};
use super::tokens::Key;
use crate::Result;

/// Which of the original's debug values are tracked.
pub(super) enum DebugValueTracking {
    /// No variable is tracked. An unmatched record marks its variable as unverified.
    Disabled,
    /// These variables are tracked while their values are live. An unmatched record is an error.
    Variables(FxHashSet<Key>),
}

impl<'p> Simulation<'p, '_> {
    /// Whether the registers that `pending` read had the original's current values.
    fn reads_same_values(&self, pending: &PendingStep<'_>) -> bool {
        // An `IMPLICIT_DEF` emits no code, so the register keeps its value for a debugger.
        self.state.are_inputs_at_most(pending, pending.reads, Value::Undefined)
    }

    pub(super) fn execute_result_record(&mut self, record: &'p DebugRecord) {
        let pending = self.state.create_pending(record.key, &record.reads);
        let is_live = self.state.live_debug_values.contains(record) && self.reads_same_values(&pending);
        if record.kind != DebugRecordKind::Unknown && !is_live {
            self.state.records.push(pending);
        }
    }

    pub(super) fn execute_original_record(&mut self, record: &'p DebugRecord) -> Result<()> {
        let must_match = record.kind == DebugRecordKind::Phi && self.advance_to_record(record.key);
        let records = &self.state.records;
        let is_equivalent = |(_, pending): &(usize, &PendingStep<'_>)| {
            self.reads_same_values(pending) && !records.precedes_definition(pending, record)
        };
        let matching_sequences: SmallVec<_, 2> =
            records.find(record.key).filter(is_equivalent).map(|(sequence, _)| sequence).collect();
        if must_match && matching_sequences.is_empty() {
            return Err(self.pair.original.build_error(record.inst, "now refers to another value"));
        }
        self.state.records.remove(record.key, &matching_sequences);

        if matches!(self.tracking, DebugValueTracking::Variables(variables) if variables.contains(&record.variable_key))
        {
            self.state.live_debug_values.insert(record);
        }
        Ok(())
    }

    /// Advances the result until it has executed a record with `key`. Returns whether it did.
    fn advance_to_record(&mut self, key: Key) -> bool {
        while self.state.records.find(key).next().is_none() {
            if !self.execute_result_early() {
                return false;
            }
        }
        true
    }

    /// Treats the expired records as unmatched, and all other pending records too if `includes_recent` is set.
    pub(super) fn expire_records(&mut self, includes_recent: bool) -> Result<()> {
        while let Some(pending) = self.state.records.pop_expired(includes_recent) {
            let record = self.pair.result.get_debug_record(pending.step_index);
            match self.tracking {
                // Defining an instruction number on additional paths does not affect its references.
                _ if record.kind == DebugRecordKind::Phi => {}
                DebugValueTracking::Disabled => _ = self.unverified_variables.insert(record.variable_key),
                DebugValueTracking::Variables(_) => {
                    let description = "gives a variable a value that it did not have on some path";
                    return Err(self.pair.result.build_error(record.inst, description));
                }
            }
        }
        Ok(())
    }
}

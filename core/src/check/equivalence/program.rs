//! A function lowered to a list of steps.

use cranelift_entity::SecondaryMap;
use mir_targets::Opcode;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::effects::Effects;
use super::tokens::Key;
use super::units::Units;
use crate::Error;
use crate::check::dominators::Dominators;
use crate::check::target::Outcomes;
use crate::mir::{Block, Function, Inst};

/// An index into a program's steps.
pub(super) type StepIndex = usize;

pub(super) struct ProgramPair<'f> {
    pub(super) original: Program<'f>,
    pub(super) result: Program<'f>,
    /// The units that must have equal values at a return, besides its operands.
    pub(super) preserved: Units,
    pub(super) instr_numbers: InstrNumberMap,
    /// The dominator tree of the original.
    pub(super) dominators: Dominators,
}

/// The substitutions of instruction numbers.
pub(super) struct InstrNumberMap {
    /// Maps each number that the pass replaced to its final replacement.
    added: FxHashMap<u32, u32>,
    /// The original's substitutions: maps a number and operand to the final number, operand and sub-register flag.
    inherited: FxHashMap<(u32, u32), (u32, u32, bool)>,
}

impl InstrNumberMap {
    pub(super) fn new(original: &Function<'_>, result: &Function<'_>) -> Self {
        let table = &original.frame().substitutions;
        let entries = table.iter().rev().map(|entry| {
            ((entry.from_number, entry.from_operand), (entry.to_number, entry.to_operand, entry.sub_reg != 0))
        });
        let mut instr_numbers = Self { added: FxHashMap::default(), inherited: entries.collect() };
        // Each round doubles the length of the chains that are resolved.
        for _ in 0..table.len().checked_ilog2().map_or(0, |log| log + 1) {
            let previous_targets = instr_numbers.inherited.clone();
            for target in instr_numbers.inherited.values_mut() {
                if let Some(&(number, operand, is_partial)) = previous_targets.get(&(target.0, target.1)) {
                    *target = (number, operand, is_partial || target.2);
                }
            }
        }
        for added in result.frame().substitutions.iter().skip(table.len()).rev() {
            instr_numbers.added.insert(added.from_number, instr_numbers.get(added.to_number));
        }
        instr_numbers
    }

    pub(super) fn get(&self, number: u32) -> u32 {
        self.added.get(&number).copied().unwrap_or(number)
    }

    /// The final number of a reference, and a number and an operand that are equal for references to the same value.
    pub(super) fn resolve(&self, number: u32, operand: u32) -> (u32, (u32, u32)) {
        match self.inherited.get(&(number, operand)) {
            Some(&(target, _, true)) => (self.get(target), (number, operand)),
            Some(&(target, target_operand, false)) => (self.get(target), (self.get(target), target_operand)),
            None => (self.get(number), (self.get(number), operand)),
        }
    }
}

pub(super) struct Program<'f> {
    pub(super) func: &'f Function<'f>,
    pub(super) steps: Vec<Step>,
    pub(super) starts: SecondaryMap<Block, StepIndex>,
}

impl Program<'_> {
    /// The step index of a program that has entered an empty infinite loop.
    pub(super) const INFINITE_LOOP: StepIndex = 0;

    pub(super) fn get_operation(&self, step_index: StepIndex) -> &Operation {
        match &self.steps[step_index] {
            Step::Operation(operation) => operation,
            _ => unreachable!("step {step_index} is not an operation"),
        }
    }

    pub(super) fn get_debug_record(&self, step_index: StepIndex) -> &DebugRecord {
        match &self.steps[step_index] {
            Step::DebugRecord(record) => record,
            _ => unreachable!("step {step_index} is not a debug record"),
        }
    }

    /// An error at `inst`. `description` follows the opcode's name.
    pub(super) fn build_error(&self, inst: Inst, description: &str) -> Error {
        let name = self.func.description().opcode(self.func[inst].opcode()).name();
        Error::at(self.func.inst_offset(inst), format!("{name} {description}"))
    }
}

pub(super) enum Step {
    Operation(Operation),
    /// Skips the next step unless the test has one of the `taken` outcomes.
    Branch(Branch),
    Jump {
        source: Block,
        target: Block,
    },
    /// An `IMPLICIT_DEF`. It emits no code, so it needs no counterpart.
    ImplicitDef(Units),
    DebugRecord(DebugRecord),
    /// The end of a block without a fall-through successor, as after a `noreturn` call.
    End(Block),
    InfiniteLoop,
}

/// An instruction or a bundle, as an uninterpreted function of the units that it reads.
pub(super) struct Operation {
    pub(super) inst: Inst,
    /// An operation and its counterpart have the same key.
    pub(super) key: Key,
    pub(super) reads: Units,
    pub(super) writes: Units,
    /// One bit for each def that is marked `dead`.
    pub(super) dead_defs: u64,
    pub(super) effects: Effects,
    /// The branch targets other than the next step.
    pub(super) exits: Vec<(ExitKind, Block)>,
    pub(super) falls_through: bool,
    /// `None` unless the code is laid out and the instruction emits code.
    pub(super) unwind_row: Option<Key>,
    /// The opcode that must be at the next address.
    pub(super) bound_successor: Option<Opcode>,
}

impl Operation {
    /// The `dead` flags are compared too: they distinguish a hoisted instruction from an identical one whose result the
    /// branch reads.
    pub(super) fn matches_result(&self, other: &Self) -> bool {
        self.key == other.key && other.dead_defs & !self.dead_defs == 0
    }

    pub(super) fn transfers_control(&self) -> bool {
        !self.falls_through || !self.exits.is_empty()
    }
}

/// How an operation selects a target. The same selection in its counterpart must reach equivalent code.
#[derive(Clone, Copy)]
pub(super) enum ExitKind {
    /// By an index into its block operands.
    Named(usize),
    Table {
        table: usize,
        entry: usize,
    },
    /// By the block's address, as for a landing pad or a computed goto.
    Address,
}

pub(super) struct Branch {
    pub(super) test: Key,
    pub(super) reads: Units,
    pub(super) taken: Outcomes,
}

/// A debug instruction that defines a variable or an instruction number.
pub(super) struct DebugRecord {
    pub(super) inst: Inst,
    pub(super) kind: DebugRecordKind,
    /// The variable, with its inline site and fragment, or the number.
    pub(super) variable_key: Key,
    /// Identifies the variable together with its expression and operands.
    pub(super) key: Key,
    pub(super) reads: Units,
    /// The instruction numbers that it refers to, after all substitutions.
    pub(super) references: SmallVec<u32, 1>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DebugRecordKind {
    Value,
    Unknown,
    Phi,
}

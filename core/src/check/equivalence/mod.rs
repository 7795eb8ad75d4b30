//! Proves that a transformed function, the *result*, behaves as the *original* did.
//!
//! It shares no logic with the passes: no branch analysis, liveness or test for identical instructions. It relies only
//! on the model, the target description and the flags and memory operands of the original.
//!
//! # Soundness
//!
//! Both functions are lowered to steps (`lower`) and simulated together along every path (`search`). For each operation
//! that the original executes, the result advances until it has executed a *counterpart*: the same opcode on the same
//! operands. Operations that the result executes earlier stay *pending* until the original executes them. A
//! [`State`](state::State) records the difference between the two: each register unit of the result holds the same
//! value as the original's, the output of a pending operation, or an unrelated value. The simulation maintains three
//! invariants.
//!
//! 1. **Counterparts compute equal values.** They are paired only if each unit that the original reads had the same
//!    value for both. By induction over the path, their outputs are equal too.
//! 2. **Side effects are equal.** Every operation has exactly one counterpart, and no path ends with one pending. Two
//!    reordered operations must commute (`effects`), so the result's sequence can be turned into the original's by
//!    swaps that change no load, store or side effect.
//! 3. **Control flow is equal.** A branch is a set of outcomes of a test (`condition`), so inverting one needs no
//!    rule. If both functions test the same value, each outcome is followed in both. If only the original does, both
//!    of its successors must match the result's single continuation. A test in the result alone is rejected.
//!
//! At a return, the operands and all callee-saved registers are therefore equal. The assumptions of a counterpart
//! (`undef`, `nsw`, a memory operand) must follow from those of the original on that path (`assumptions`), and must
//! still describe the same loop iteration (`iterations`). In laid-out code, counterparts have the same row of the
//! unwind table (`unwind`).
//!
//! The simulation stops at a pair of positions with a state that it has already covered, so the invariants hold on
//! paths of any length. That alone would let a loop of the original match a result that has stopped, or leave a store
//! pending indefinitely, so each cycle must also make progress.
//!
//! A debug value of the result must equal one that is live in the original at that point or follows shortly after, with
//! equal register contents (`debug_values`). Dropping a debug value is not an error. Probes are not compared.
//!
//! States differ only by the few operations that a pass has moved, so each position is visited a few times and the run
//! time is nearly linear. Exceeding the step limit is an error, never an acceptance.

mod assumptions;
mod condition;
mod debug_records;
mod debug_values;
mod effects;
mod iterations;
mod lower;
mod program;
mod search;
mod simulation;
mod state;
mod tokens;
mod units;
mod unwind;

use crate::Result;
use crate::mir::Function;

use super::Context;

/// `result` must derive from a clone of `original`, so that equal indices identify the same entity in both.
pub(super) fn check(context: &Context<'_>, original: &Function<'_>, result: &Function<'_>) -> Result<()> {
    let pair = lower::lower_functions(context, original, result)?;
    // Tracking every variable is expensive, and nearly all debug values match immediately. A second simulation tracks
    // only the variables that did not.
    let unverified_variables = search::explore_paths(&pair, debug_values::DebugValueTracking::Disabled)?;
    if !unverified_variables.is_empty() {
        search::explore_paths(&pair, debug_values::DebugValueTracking::Variables(unverified_variables))?;
    }
    Ok(())
}

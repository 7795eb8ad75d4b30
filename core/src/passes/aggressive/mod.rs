//! Code motion beyond LLVM's. An instruction that every successor of a block executes is hoisted into that block, and
//! one that every predecessor executes is sunk into it, across any independent instructions.
//!
//! Each path executes the same instructions as before, so nothing is speculated. No instruction crosses a call, which
//! may throw or never return. The CFG never changes, so the plugin can apply the same edits inside LLVM.

mod copies;
mod hoist;
mod sink;

use mir_targets::{RegSet, Target};

use super::debug_edits::DebugEdits;
use super::editor::{Editor, MotionState, edit_function};
use super::{Context, Invocation, MissedRemark, Observer, PassOptions, Restriction, Stats};
use crate::analysis::{AnalysisCache, BranchAnalyzer, Liveness};
use crate::ir::IrModule;
use crate::mir::{Block, Edit, Function};

/// Hoisting can expose an instruction to sink, and the reverse. Real code needs at most two iterations.
const MAX_ITERATIONS: usize = 4;
/// Each move visits the debug instructions of the blocks involved, so a limit for each block keeps the pass linear.
const MAX_MOVES_PER_BLOCK: u32 = 256;

/// Applies what `plan` yields for `block` until it yields nothing. Returns the number of instructions moved.
fn apply_moves(editor: &mut Editor<'_, '_>, block: Block, plan: impl Fn(DebugEdits<'_>) -> Option<Vec<Edit>>) -> u64 {
    let mut move_count = 0;
    while editor.state.move_counts[block] < MAX_MOVES_PER_BLOCK
        && let Some(edits) = plan(editor.debug_edits())
    {
        editor.apply_edits(&edits);
        editor.state.move_counts[block] += 1;
        move_count += 1;
    }
    move_count
}

/// No instruction may cross a PHI, or a prologue that is not inserted yet.
fn is_applicable(func: &Function<'_>) -> bool {
    !func.frame().may_have_phis() && func.frame().info.save_points.is_empty()
}

pub(super) fn hoist_all(editor: &mut Editor<'_, '_>) {
    if is_applicable(editor.func) {
        editor.run_worklist(hoist::hoist_into, |func, block| func.single_predecessor(block));
    }
}

/// Why nothing more is hoisted into `head`. `None` if the aggressive rules do not apply to the function.
pub(super) fn find_missed_remarks(
    func: &Function<'_>,
    context: &Context<'_>,
    head: Block,
) -> Option<Vec<MissedRemark>> {
    is_applicable(func).then(|| {
        hoist::find_missed_remarks(
            DebugEdits { func, ir: context.ir, analyses: &AnalysisCache::default(), state: &MotionState::default() },
            head,
        )
    })
}

/// Returns whether any instruction moved.
pub(super) fn hoist_and_sink_all(editor: &mut Editor<'_, '_>) -> bool {
    let initial_stats = *editor.stats;
    for _ in 0..if is_applicable(editor.func) { MAX_ITERATIONS } else { 0 } {
        hoist_all(editor);
        let previous_sunk_count = editor.stats.sunk_instructions;
        editor.run_worklist(sink::sink_into, |func, block| func.single_successor(block));
        if editor.stats.sunk_instructions == previous_sunk_count {
            break;
        }
    }
    *editor.stats != initial_stats
}

/// Hoists and sinks aggressively in a copy of a function that another compiler holds, such as LLVM.
///
/// `observer` receives `func` after each edit, so that it can apply the same edit to the original. No IR is needed.
/// `reserved` holds the registers that live-in lists omit.
pub fn optimise_external(
    func: &mut Function<'_>,
    target: &Target<'_>,
    reserved: RegSet,
    observer: &mut Observer<'_>,
) -> Stats {
    let mut stats = Stats { functions: 1, ..Stats::default() };
    let Ok(branches) = BranchAnalyzer::new(target.description()) else { return stats };
    let (ir, options) =
        (IrModule::placeholder("", "", &[]), PassOptions { aggressive: true, ..PassOptions::default() });
    let context = &Context { ir: &ir, target, branches: &branches, options: &options, cold_count: None };
    let mut liveness = Liveness::new(func, &ir, target);
    liveness.reserved = reserved;
    let analyses = &mut AnalysisCache::with_liveness(liveness);
    let invocation =
        Invocation { context, analyses, restriction: Restriction::KeepControlFlow, observer: Some(observer as _) };
    stats += edit_function(func, invocation, |editor| _ = hoist_and_sink_all(editor));
    stats
}

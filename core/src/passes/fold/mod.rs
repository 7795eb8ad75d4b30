//! Branch folding: tail merging, branch optimisation and hoisting, iterated until nothing changes.
//!
//! Ties are broken as in LLVM, by block number, by the order of edges and by a hash of opcode and register numbers, so
//! that the output is the same. No decision depends on a debug instruction.

mod branch_opt;
mod exits;
mod jump_tables;
mod placement;
mod salvage;
mod tail_call;
mod tail_merge;

use std::cell::OnceCell;

use cranelift_entity::EntitySet;
use mir_targets::Opcode;

use self::exits::ExitCache;
use self::tail_merge::CallInfoIndex;
use super::editor::{Editor, MotionState};
use super::late::Restriction;
use super::{Context, FunctionPass, Invocation, MissedRemark, Observer, Stats, aggressive, hoist};
use crate::analysis::{
    AnalysisCache, EhScopes, Frequencies, Liveness, compute_eh_scopes, find_unlisted_indirect_targets,
};
use crate::mir::{Block, Function, Inst};

/// Real code converges in a few iterations. After this many, each iteration is exhaustive instead of taking one step,
/// so that a long chain of steps takes linear time.
const MAX_SINGLE_STEP_ITERATIONS: usize = 12;
/// Two rules can undo each other indefinitely. The code is correct after any iteration, so the pass stops here.
const MAX_ITERATIONS: usize = 24;

/// The state of folding one function. Each file of this directory adds the methods of one step.
struct BranchFolder<'f, 'a> {
    func: &'f mut Function<'a>,
    context: &'f Context<'f>,
    stats: Stats,
    /// Receives only the edits that hoist and sink.
    observer: Option<&'f mut Observer<'f>>,
    /// The blocks that something other than a branch or a jump table references. They are never removed or bypassed.
    unremovable_blocks: EntitySet<Block>,
    /// Whether a switch has cases that are not among its successors. No instruction may then move along an edge.
    has_unlisted_cases: bool,
    /// The blocks that have been in a group that reached `tail_merge_threshold`.
    exhausted_blocks: EntitySet<Block>,
    exits: ExitCache,
    scopes: EhScopes,
    calls: CallInfoIndex,
    restriction: Restriction,
    analyses: &'f mut AnalysisCache,
    motion_state: MotionState,
    frequencies: OnceCell<Frequencies>,
    next_number: u32,
    /// The highest `bb_id`, once a new block has needed one.
    last_block_id: Option<u64>,
    is_exhaustive: bool,
}

pub(super) struct Fold;

impl FunctionPass for Fold {
    fn get_least_restriction(&self) -> Restriction {
        Restriction::None
    }

    fn run(&self, func: &mut Function<'_>, invocation: Invocation<'_>) -> Stats {
        fold_function(func, invocation)
    }

    fn find_missed_remarks(&self, func: &Function<'_>, context: &Context<'_>, block: Block) -> Vec<MissedRemark> {
        hoist::Hoist.find_missed_remarks(func, context, block)
    }
}

fn fold_function(
    func: &mut Function<'_>,
    Invocation { context, analyses, restriction, observer }: Invocation<'_>,
) -> Stats {
    let mut exits = ExitCache::default();
    exits.get_mut().resize(func.blocks.len());
    let unlisted_targets = find_unlisted_indirect_targets(func);
    let mut branch_folder = BranchFolder {
        exits,
        has_unlisted_cases: !unlisted_targets.is_empty(),
        unremovable_blocks: find_unremovable_blocks(func, unlisted_targets),
        calls: CallInfoIndex::new(func),
        next_number: func.renumber_blocks(),
        scopes: compute_eh_scopes(func, context.ir),
        func,
        context,
        stats: Stats::default(),
        observer: observer.map(|observer| observer as _),
        exhausted_blocks: EntitySet::new(),
        restriction,
        analyses,
        motion_state: MotionState::default(),
        frequencies: OnceCell::new(),
        last_block_id: None,
        is_exhaustive: false,
    };
    branch_folder.run_to_fixpoint();
    branch_folder.analyses.invalidate_control_flow();
    if context.options.aggressive
        && !branch_folder.has_unlisted_cases
        && aggressive::hoist_and_sink_all(&mut branch_folder.editor())
    {
        branch_folder.run_to_fixpoint();
    }
    branch_folder.analyses.invalidate_control_flow();
    let stats = branch_folder.stats;
    func.compress_forwarding();
    jump_tables::update_jump_tables(func);
    func.renumber_blocks();
    stats
}

fn find_unremovable_blocks(func: &Function<'_>, unlisted_targets: Vec<Block>) -> EntitySet<Block> {
    let info = &func.frame().info;
    let mut unremovable_blocks = EntitySet::new();
    unremovable_blocks.extend(unlisted_targets);
    unremovable_blocks.extend(info.save_points.iter().chain(&info.restore_points).filter_map(|point| point.block));
    for block in func.blocks() {
        if func[block].has_implicit_entry() || func[block].is_address_taken() {
            unremovable_blocks.insert(block);
        }
        let may_reference_block = |&inst: &Inst| func[inst].may_reference_block() && !func[inst].is_terminator();
        for inst in func.insts(block).flat_map(|inst| func.iter_bundle(inst)).filter(may_reference_block) {
            if matches!(func[inst].opcode(), Opcode::PHI | Opcode::G_PHI) {
                unremovable_blocks.insert(block);
            }
            unremovable_blocks.extend(func.referenced_blocks(inst));
        }
    }
    unremovable_blocks
}

impl<'a> BranchFolder<'_, 'a> {
    fn run_to_fixpoint(&mut self) {
        // Basic block sections depend on the block order, so the CFG must not change.
        let has_sections = self.func.blocks().any(|block| !self.func[block].section.is_empty());
        if has_sections || self.restriction >= Restriction::KeepControlFlow {
            if !self.has_unlisted_cases {
                hoist::hoist_all(&mut self.editor());
            }
            return;
        }
        // A merged tail would need new PHIs.
        let may_merge_tails = self.context.options.tail_merge && !self.func.frame().may_have_phis();
        for iteration in 0..MAX_ITERATIONS {
            self.is_exhaustive = iteration >= MAX_SINGLE_STEP_ITERATIONS;
            let has_merged_tails = may_merge_tails && self.merge_tails();
            if !(has_merged_tails | self.optimise_branches() | (!self.has_unlisted_cases && self.hoist())) {
                break;
            }
        }
    }

    fn editor(&mut self) -> Editor<'_, 'a> {
        let observer = self.observer.as_deref_mut().map(|observer| observer as _);
        Editor {
            func: self.func,
            context: self.context,
            stats: &mut self.stats,
            analyses: self.analyses,
            state: &mut self.motion_state,
            observer,
        }
    }

    fn hoist(&mut self) -> bool {
        // Branch optimisation never visits the entry block, and skips its exit if the next block is empty.
        if let Some(entry) = self.func.entry_block() {
            self.prune_and_get_exit(entry);
        }
        let (previous_hoist_count, is_exhaustive) = (self.stats.hoists, self.is_exhaustive);
        self.editor()
            .run_worklist(hoist::hoist_into, |func, block| func.single_predecessor(block).filter(|_| is_exhaustive));
        self.stats.hoists != previous_hoist_count
    }

    fn liveness(&self) -> &Liveness {
        self.analyses.get_liveness(self.func, self.context.ir, self.context.target)
    }

    fn get_first_code(&self, block: Block) -> Option<Inst> {
        self.func.insts(block).find(|&inst| !self.func[inst].is_debug_or_probe())
    }

    /// Whether `block` has no instruction that emits code.
    fn is_empty(&self, block: Block) -> bool {
        self.func.insts(block).rev().all(|inst| self.func[inst].is_debug_or_probe())
    }
}

//! Applies the edits of the passes that move code without changing the control flow.

use std::cell::RefCell;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::debug_edits::DebugEdits;
use super::{Context, Invocation, Observer, Stats};
use crate::analysis::AnalysisCache;
use crate::mir::{Block, Edit, Function, Reg};

/// One function during one run of a pass.
pub(super) struct Editor<'e, 'a> {
    pub(super) func: &'e mut Function<'a>,
    pub(super) context: &'e Context<'e>,
    pub(super) analyses: &'e mut AnalysisCache,
    pub(super) stats: &'e mut Stats,
    pub(super) state: &'e mut MotionState,
    pub(super) observer: Option<&'e mut Observer<'e>>,
}

/// The state that bounds the work of code motion during one run of a pass.
#[derive(Debug, Default)]
pub(super) struct MotionState {
    /// The registers whose debug uses have been invalidated throughout the function.
    pub(super) invalidated_registers: RefCell<FxHashSet<Reg>>,
    /// How many instructions the aggressive rules have moved into each block.
    pub(super) move_counts: SecondaryMap<Block, u32>,
}

/// Runs `transform` on an editor for `func`, and returns the statistics that it recorded.
pub(super) fn edit_function(
    func: &mut Function<'_>,
    invocation: Invocation<'_>,
    transform: impl FnOnce(&mut Editor<'_, '_>),
) -> Stats {
    let Invocation { context, analyses, observer, .. } = invocation;
    let (mut stats, state) = (Stats::default(), &mut MotionState::default());
    let observer = observer.map(|observer| observer as _);
    transform(&mut Editor { func, context, analyses, stats: &mut stats, state, observer });
    stats
}

impl Editor<'_, '_> {
    pub(super) fn apply_edits(&mut self, edits: &[Edit]) {
        for edit in edits {
            let created_inst = self.func.apply_edit(self.context.ir, edit);
            if let Some(observer) = &mut self.observer {
                observer(self.func, edit, created_inst);
            }
        }
    }

    pub(super) fn debug_edits(&self) -> DebugEdits<'_> {
        DebugEdits { func: self.func, ir: self.context.ir, analyses: self.analyses, state: self.state }
    }

    pub(super) fn update_live_ins(&mut self, block: Block) {
        if self.func.frame().tracks_liveness {
            let registers = self
                .analyses
                .get_liveness(self.func, self.context.ir, self.context.target)
                .compute_live_ins(self.func, block);
            self.apply_edits(&[Edit::SetLiveIns { block, registers }]);
        }
    }

    /// Runs `step` on every block, and again on each block that `get_next_block` returns for a block that `step`
    /// changed.
    pub(super) fn run_worklist(
        &mut self,
        step: impl Fn(&mut Self, Block) -> bool,
        get_next_block: impl Fn(&Function<'_>, Block) -> Option<Block>,
    ) {
        let mut worklist: Vec<Block> = self.func.blocks().collect();
        while !worklist.is_empty() {
            worklist.retain(|&block| step(self, block));
            worklist = worklist.into_iter().filter_map(|block| get_next_block(self.func, block)).collect();
        }
    }
}

//! Branch optimisation: one pass over the blocks that removes empty ones, concatenates them and simplifies branches.

use smallvec::SmallVec;

use super::BranchFolder;
use crate::analysis::{BlockExit, compute_eh_scopes};
use crate::mir::Block;

/// A block that moves is visited again. These bound the visits for each block, and the restarts of one visit.
const VISITS_PER_BLOCK: usize = 8;
const MAX_RESTARTS: usize = 16;

/// What to do after a rule has changed the function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum NextAction {
    Restart,
    Finish,
}

/// A block and its layout neighbours at the start of a visit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Visit {
    pub(super) block: Block,
    pub(super) exit: Option<BlockExit>,
    pub(super) previous: Block,
    pub(super) previous_exit: Option<BlockExit>,
    pub(super) next: Option<Block>,
}

impl BranchFolder<'_, '_> {
    pub(super) fn optimise_branches(&mut self) -> bool {
        self.next_number = self.func.renumber_blocks();
        self.scopes = compute_eh_scopes(self.func, self.context.ir);
        let before = (self.stats.optimised_branches, self.stats.removed_blocks);
        let mut next = self.func.entry_block().and_then(|entry| self.func.next_block(entry));
        for _ in 0..VISITS_PER_BLOCK * self.next_number as usize {
            let Some(block) = next else { break };
            next = self.func.next_block(block);
            for _ in 0..MAX_RESTARTS {
                let action = self.apply_first_rule(block);
                self.stats.optimised_branches += u64::from(action.is_some());
                if action != Some(NextAction::Restart) {
                    break;
                }
            }
            if self.func.predecessors(block).next().is_none() && !self.unremovable_blocks.contains(block) {
                self.func.clear_successors(block);
                self.func.remove_block(block);
                self.stats.removed_blocks += 1;
            }
        }
        before != (self.stats.optimised_branches, self.stats.removed_blocks)
    }

    fn apply_first_rule(&mut self, block: Block) -> Option<NextAction> {
        let (previous, next) = (self.func.previous_block(block)?, self.func.next_block(block));
        let exit = self.prune_and_get_exit(block);
        if self.is_empty(block)
            && !self.unremovable_blocks.contains(block)
            && next.is_none_or(|next| self.scopes[next] == self.scopes[block])
        {
            return self.bypass_empty(block, next?);
        }
        let visit = Visit { block, exit, previous, previous_exit: self.prune_and_get_exit(previous), next };
        self.simplify_previous(&visit)
            .or_else(|| self.move_exit_to_end(&visit))
            .or_else(|| self.make_tail_calls_conditional(block))
            .or_else(|| self.rotate_self_loop(&visit))
            .or_else(|| self.bypass_jump(&visit))
            .or_else(|| self.move_block(&visit))
    }

    fn bypass_empty(&mut self, block: Block, next: Block) -> Option<NextAction> {
        self.func.predecessors(block).next()?;
        (!self.func[next].is_landing_pad() && self.func.has_edge(block, next)).then_some(())?;
        self.prepare_bypass(block, next);
        while let Some(predecessor) = { self.func.predecessors(block).next_back() } {
            self.replace_successor(predecessor, block, next);
        }
        Some(NextAction::Finish)
    }

    /// Transfers the debug instructions, jump table entries and landing pads of `block` to `target`.
    fn prepare_bypass(&mut self, block: Block, target: Block) {
        self.salvage_chain(block, target);
        self.func.forward_block(block, target);
        let pads =
            self.func.weighted_successors(block).filter(|&(pad, _)| pad != target && !self.func.has_edge(target, pad));
        for (pad, probability) in pads.collect::<SmallVec<_, 2>>() {
            self.func.add_edge(target, pad, probability);
        }
    }

    /// Simplifies the branches of the layout predecessor.
    fn simplify_previous(&mut self, &Visit { block, previous, previous_exit, .. }: &Visit) -> Option<NextAction> {
        let simplified_exit = match previous_exit? {
            BlockExit::FallThrough => return self.concatenate(previous, block),
            BlockExit::Jump(target) if target == block => BlockExit::FallThrough,
            BlockExit::Jump(_) => return None,
            BlockExit::Conditional { condition, taken, otherwise } => match otherwise.unwrap_or(block) {
                other if other == taken && taken == block => BlockExit::FallThrough,
                other if other == taken => BlockExit::Jump(taken),
                other if taken == block => {
                    BlockExit::Conditional { condition: condition.reversed(), taken: other, otherwise: None }
                }
                _ if otherwise == Some(block) => BlockExit::Conditional { condition, taken, otherwise: None },
                _ => return None,
            },
        };
        self.set_exit(previous, simplified_exit);
        Some(NextAction::Restart)
    }

    fn concatenate(&mut self, previous: Block, block: Block) -> Option<NextAction> {
        let is_sole_edge =
            self.func.single_successor(previous) == Some(block) && self.func.single_predecessor(block).is_some();
        // The epilogue is inserted at the end of a restore point, so no code may be appended to one.
        let is_restore_point = self.func.frame().info.restore_points.iter().any(|point| point.block == Some(previous));
        (is_sole_edge && !self.unremovable_blocks.contains(block) && !is_restore_point).then_some(())?;
        self.func.splice_insts(block, previous);
        self.func.clear_successors(previous);
        self.func.transfer_successors(block, previous);
        Some(NextAction::Finish)
    }

    /// A loop of one block should end in a conditional branch to itself, not in a jump to itself.
    fn rotate_self_loop(&mut self, &Visit { block, exit, .. }: &Visit) -> Option<NextAction> {
        let BlockExit::Conditional { condition, taken, otherwise } = exit? else { return None };
        (otherwise == Some(block) && taken != block).then_some(())?;
        self.set_exit(
            block,
            BlockExit::Conditional { condition: condition.reversed(), taken: block, otherwise: Some(taken) },
        );
        Some(NextAction::Restart)
    }

    /// Redirects the predecessors of a block that holds only a jump to the target of that jump.
    fn bypass_jump(&mut self, &Visit { block, exit, previous, previous_exit, .. }: &Visit) -> Option<NextAction> {
        let BlockExit::Jump(target) = exit? else { return None };
        let only_jumps =
            self.get_first_code(block).is_some_and(|first| self.context.branches.is_jump(self.func, first));
        (only_jumps && target != block && !self.unremovable_blocks.contains(block)).then_some(())?;
        self.func.predecessors(block).next()?;
        if self.falls_through(previous, previous_exit) {
            let explicit_exit = previous_exit?.with_explicit_fall_through(block);
            if Some(explicit_exit) != previous_exit {
                self.set_exit(previous, explicit_exit);
            }
        }
        self.prepare_bypass(block, target);
        while let Some(predecessor) = { self.func.predecessors(block).next() } {
            self.replace_successor(predecessor, block, target);
            if let Some(BlockExit::Conditional { taken, otherwise, .. }) = self.prune_and_get_exit(predecessor)
                && otherwise == Some(taken)
            {
                self.set_exit(predecessor, BlockExit::Jump(taken));
            }
        }
        Some(NextAction::Finish)
    }
}

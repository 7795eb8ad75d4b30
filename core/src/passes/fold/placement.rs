//! The rules of branch optimisation that move a block, so that more edges become fall-throughs.

use mir_targets::OpcodeFlags;

use super::BranchFolder;
use super::branch_opt::{NextAction, Visit};
use crate::analysis::BlockExit;
use crate::ir::DebugLoc;
use crate::mir::{Block, BlockFlags};
use crate::passes::late::Restriction;

impl BranchFolder<'_, '_> {
    /// Moves a block without successors to the end, if its layout predecessor branches over it.
    pub(super) fn move_exit_to_end(
        &mut self,
        &Visit { block, previous, previous_exit, next, .. }: &Visit,
    ) -> Option<NextAction> {
        (self.restriction < Restriction::KeepBlockOrder).then_some(())?;
        let BlockExit::Conditional { condition, taken, otherwise: None } = previous_exit? else { return None };
        (Some(taken) == next && self.func.successors(block).len() == 0).then_some(())?;
        // Two blocks without successors at the end of the function would otherwise be swapped indefinitely.
        (self.func.next_block(taken).is_some() || self.is_likelier(taken, block)).then_some(())?;
        // A pair of branches may need to reference the next block, so the block moves first.
        self.func.move_block(block, None);
        self.set_exit(
            previous,
            BlockExit::Conditional { condition: condition.reversed(), taken: block, otherwise: None },
        );
        Some(NextAction::Finish)
    }

    /// Estimates whether `block` runs more often than `exit`. A block that ends in a call probably reports an error.
    fn is_likelier(&self, block: Block, exit: Block) -> bool {
        let ends_in_call = |block| {
            let last = self.func.insts(block).rfind(|&inst| !self.func[inst].is_debug_or_probe());
            last.map(|last| self.func[last].has_property(OpcodeFlags::CALL))
        };
        match (ends_in_call(block), ends_in_call(exit)) {
            (Some(block_calls), Some(exit_calls)) => self.func.has_edge(block, exit) || (exit_calls && !block_calls),
            _ => false,
        }
    }

    /// Moves a block that has no fall-through predecessor, if that creates a fall-through edge.
    pub(super) fn move_block(&mut self, visit: &Visit) -> Option<NextAction> {
        if self.restriction >= Restriction::KeepBlockOrder || self.falls_through(visit.previous, visit.previous_exit) {
            return None;
        }
        let has_fall_through = self.falls_through(visit.block, visit.exit);
        self.move_after_predecessor(visit, has_fall_through).or_else(|| {
            (!has_fall_through).then_some(())?;
            self.move_before_successor(visit).or_else(|| self.move_separating_block_to_end(visit))
        })
    }

    fn move_after_predecessor(
        &mut self,
        &Visit { block, exit, next, .. }: &Visit,
        has_fall_through: bool,
    ) -> Option<NextAction> {
        let has_two_targets = matches!(exit, Some(BlockExit::Conditional { otherwise: Some(_), .. }));
        if self.func[block].is_landing_pad() || (has_fall_through && has_two_targets) {
            return None;
        }
        let predecessor = self.func.predecessors(block).find(|&predecessor| {
            predecessor != block
                && (!has_fall_through || self.func[block].number >= self.func[predecessor].number)
                && !self.can_fall_through(predecessor)
                && self.get_exit(predecessor).is_some_and(|exit| exit.branches_to(block))
        })?;
        if let Some(next) = next.filter(|_| has_fall_through && !matches!(exit, Some(BlockExit::Jump(_)))) {
            self.context.branches.insert_branch(self.func, block, BlockExit::Jump(next), DebugLoc::None);
        }
        self.func.remove_block(block);
        self.func.move_block(block, self.func.next_block(predecessor));
        Some(NextAction::Restart)
    }

    fn move_before_successor(&mut self, &Visit { block, exit, .. }: &Visit) -> Option<NextAction> {
        let (condition, jump) = exit?.into_branches();
        let is_free_position = |&successor: &Block| {
            let above = self.func.previous_block(successor);
            successor != block && above.is_some_and(|above| above != block && !self.can_fall_through(above))
        };
        let successor = jump.into_iter().chain(condition.map(|(_, taken)| taken)).find(is_free_position)?;
        self.func.move_block(block, Some(successor));
        Some(NextAction::Restart)
    }

    /// Moves the block to the end if it separates its layout predecessor from one of that block's successors.
    fn move_separating_block_to_end(
        &mut self,
        &Visit { block, previous, previous_exit, next, .. }: &Visit,
    ) -> Option<NextAction> {
        let next = next
            .filter(|&next| !self.func[next].flags.intersects(BlockFlags::LANDING_PAD | BlockFlags::ASM_GOTO_TARGET))?;
        (previous_exit.is_some() && self.func.has_edge(previous, next)).then_some(())?;
        self.func.move_block(block, None);
        Some(NextAction::Finish)
    }
}

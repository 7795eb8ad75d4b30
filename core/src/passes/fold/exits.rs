//! Analyses and rewrites the branches that end a block.

use std::cell::RefCell;

use cranelift_entity::SecondaryMap;
use mir_targets::OpcodeFlags;
use smallvec::SmallVec;

use super::BranchFolder;
use crate::analysis::{BlockExit, Condition};
use crate::ir::DebugLoc;
use crate::mir::{Block, Inst, Operand};

/// The cached exit of each block, with the revision of the block that it was computed for.
pub(super) type ExitCache = RefCell<SecondaryMap<Block, Option<(u32, BlockExit)>>>;

impl BranchFolder<'_, '_> {
    #[inline(always)]
    pub(super) fn get_exit(&self, block: Block) -> Option<BlockExit> {
        let cached_exit = self.exits.borrow()[block].filter(|&(revision, _)| revision == self.func.revision(block));
        let Some((_, exit)) = cached_exit else { return self.analyze_exit(block) };
        debug_assert_eq!(Some(exit), self.context.branches.analyze_branch(self.func, block));
        Some(exit)
    }

    #[inline(never)]
    fn analyze_exit(&self, block: Block) -> Option<BlockExit> {
        let exit = self.context.branches.analyze_branch(self.func, block)?;
        // This condition also depends on the block's successors, which the revision does not cover.
        if !matches!(exit, BlockExit::Conditional { condition: Condition::Conjunction, .. }) {
            self.exits.borrow_mut()[block] = Some((self.func.revision(block), exit));
        }
        Some(exit)
    }

    /// Like `get_exit`, after erasing redundant and unreachable branches.
    #[inline(always)]
    pub(super) fn prune_and_get_exit(&mut self, block: Block) -> Option<BlockExit> {
        let exit = self.get_exit(block);
        if exit.is_some_and(|exit| exit.into_branches().1.is_none()) { exit } else { self.prune_jump(block, exit) }
    }

    fn prune_jump(&mut self, block: Block, exit: Option<BlockExit>) -> Option<BlockExit> {
        let (func, branches) = (&mut *self.func, self.context.branches);
        let mut terminators = func.terminators(block);
        let Some(jump) = terminators.next().filter(|&last| branches.is_jump(func, last)) else { return exit };
        let previous_terminator = terminators.next();
        drop(terminators);
        let is_unreachable = exit.is_some()
            && previous_terminator.is_some_and(|previous_terminator| branches.is_jump(func, previous_terminator));
        let targets_next = func.next_block(block).is_some_and(|next| func.operands(jump)[0] == Operand::Block(next));
        // On some targets LLVM leaves a single jump to a later rule, and the order of the rules affects the output.
        let is_removable = (branches.info().erases_sole_fall_through_jump || previous_terminator.is_some())
            && func.attributes(jump).is_none();
        if is_unreachable {
            let first_jump =
                func.terminators(block).filter(|&inst| branches.is_jump(func, inst)).last().unwrap_or(jump);
            func.insts_after(first_jump).collect::<Vec<_>>().into_iter().for_each(|inst| func.erase_inst(inst));
        } else if targets_next && is_removable {
            func.erase_inst(jump);
        } else {
            return exit;
        }
        self.prune_and_get_exit(block)
    }

    /// Whether `block` may fall through or branch to its layout successor.
    pub(super) fn can_fall_through(&self, block: Block) -> bool {
        self.falls_through(block, self.get_exit(block))
    }

    /// Like `can_fall_through`, for a block whose `exit` is known.
    pub(super) fn falls_through(&self, block: Block, exit: Option<BlockExit>) -> bool {
        let Some(next) = self.func.next_block(block) else { return false };
        let may_reach = match exit {
            None => self
                .func
                .non_debug_insts(block)
                .next_back()
                .is_none_or(|last| !self.func[last].has_property(OpcodeFlags::BARRIER)),
            Some(BlockExit::FallThrough | BlockExit::Conditional { otherwise: None, .. }) => true,
            Some(exit) => exit.branches_to(next),
        };
        may_reach && self.func.has_edge(block, next)
    }

    /// The location of the branches of `block`, merged if there are several.
    fn merge_branch_locations(&mut self, block: Block) -> DebugLoc {
        let locations: SmallVec<_, 4> = self.func.terminators(block).map(|inst| self.func[inst].location()).collect();
        let merge = |first, second| self.context.ir.merge_locations(self.func.locations_mut(), first, second);
        locations.into_iter().rev().reduce(merge).unwrap_or_default()
    }

    /// Replaces the analysable branches of `block` by those for `exit`. The caller updates the successor list.
    pub(super) fn set_exit(&mut self, block: Block, exit: BlockExit) {
        self.set_exit_at(block, exit, None);
    }

    /// A branch that `exit` also needs is kept with its location. New branches get `location`, or else the merged
    /// location of the old ones.
    pub(super) fn set_exit_at(&mut self, block: Block, exit: BlockExit, location: Option<DebugLoc>) {
        let (old_condition, old_jump) = self.get_exit(block).unwrap_or(BlockExit::FallThrough).into_branches();
        let (condition, jump) = exit.into_branches();
        let branches = self.context.branches;
        let keeps_condition = condition == old_condition && !self.has_extra_operands_or_flags(exit);
        let keeps_jump = keeps_condition && jump == old_jump;
        let missing = if keeps_condition {
            jump.filter(|_| !keeps_jump).map_or(BlockExit::FallThrough, BlockExit::Jump)
        } else {
            exit
        };
        let location =
            location.or_else(|| (missing != BlockExit::FallThrough).then(|| self.merge_branch_locations(block)));
        let is_outdated = |&inst: &Inst| if branches.is_jump(self.func, inst) { !keeps_jump } else { !keeps_condition };
        for inst in self.func.terminators(block).filter(is_outdated).collect::<SmallVec<_, 4>>() {
            self.func.erase_inst(inst);
        }
        branches.insert_branch(self.func, block, missing, location.unwrap_or_default());
    }

    /// Whether the conditional branch has flags or implicit operands that a new one would lack. They only constrain
    /// later passes, and LLVM drops them whenever it rebuilds an exit.
    pub(super) fn has_extra_operands_or_flags(&self, exit: BlockExit) -> bool {
        let BlockExit::Conditional { condition: Condition::OfBranch { branch, .. }, .. } = exit else { return false };
        let info = self.func.description().opcode(self.func[branch].opcode());
        let standard_operand_count = info.operands().len() + info.implicit_defs().len() + info.implicit_uses().len();
        self.func.operands(branch).len() > standard_operand_count || !self.func[branch].flags().is_empty()
    }

    /// Replaces the successor `old` of `block` by `new`, in its branches too.
    pub(super) fn replace_successor(&mut self, block: Block, old: Block, new: Block) {
        let terminators = self.func.terminators(block).flat_map(|inst| self.func.iter_bundle(inst));
        let users = terminators.filter(|&inst| self.func.operands(inst).contains(&Operand::Block(old)));
        for inst in users.collect::<SmallVec<_, 4>>() {
            for operand in self.func.operands_mut(inst).iter_mut().filter(|operand| **operand == Operand::Block(old)) {
                *operand = Operand::Block(new);
            }
        }
        self.func.redirect_edge(block, old, new);
    }
}

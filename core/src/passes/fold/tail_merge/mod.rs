//! Tail merging: blocks with the same successor and identical last instructions share one copy of those.
//!
//! A group is the blocks without successors, or the predecessors of one block. While a group is processed, its members
//! are "open": their branch to the common successor is removed, as if each fell through to it. `choose` selects the
//! tails to merge, `compare` measures them, `merge` changes the code and `debug` updates the debug instructions.

mod calls;
mod choose;
mod compare;
mod debug;
mod hash;
mod iterations;
mod merge;

use smallvec::SmallVec;

pub(super) use self::calls::CallInfoIndex;
use super::BranchFolder;
use crate::analysis::BlockExit;
use crate::ir::DebugLoc;
use crate::mir::{Block, BlockFlags};

#[derive(Clone, Copy, Debug)]
struct Member {
    block: Block,
    hash: u32,
    /// The location of the jump that `block` had before it was opened.
    location: DebugLoc,
}

#[derive(Debug, Default)]
struct Group {
    /// Sorted by hash and then by number.
    members: Vec<Member>,
    successor: Option<Block>,
    /// The block laid out just before `successor`, which needs no jump to reach it.
    adjacent: Option<Block>,
}

/// A predecessor that has not been opened yet.
#[derive(Clone, Copy)]
struct Candidate {
    block: Block,
    exit: BlockExit,
    open: BlockExit,
    /// Candidates with different keys have different last instructions once they are open.
    key: u64,
}

impl BranchFolder<'_, '_> {
    pub(super) fn merge_tails(&mut self) -> bool {
        let previous_merged_count = self.stats.merged_tails;
        self.analyses.invalidate_control_flow();
        // Until the prologue is inserted, it is unknown which return blocks will have a frame.
        if self.func.frame().info.save_points.is_empty() {
            let exits = self.func.blocks().filter(|&block| self.func.successors(block).len() == 0).collect();
            self.merge_blocks(exits, None);
        }
        let mut block = self.func.entry_block();
        while let Some(successor) = block.and_then(|block| self.func.next_block(block)) {
            if self.func.predecessors(successor).nth(1).is_some() {
                self.merge_blocks(self.func.predecessors(successor).collect(), Some(successor));
            }
            block = Some(successor);
        }
        self.stats.merged_tails != previous_merged_count
    }

    fn merge_blocks(&mut self, blocks: SmallVec<Block, 16>, successor: Option<Block>) {
        let threshold = self.context.options.tail_merge_threshold;
        let mut blocks = blocks.into_iter();
        loop {
            let mut candidates = SmallVec::<Candidate, 8>::new();
            while let Some(block) = (candidates.len() < threshold).then(|| blocks.next()).flatten() {
                if !self.exhausted_blocks.contains(block) && candidates.iter().all(|candidate| candidate.block != block)
                {
                    candidates.extend(self.make_candidate(block, successor));
                }
            }
            let is_full = candidates.len() == threshold && threshold > 0;
            if is_full {
                self.exhausted_blocks.extend(candidates.iter().map(|candidate| candidate.block));
            }
            let group = self.open_group(&mut candidates, successor);
            self.merge_group(group);
            if !(is_full && self.is_exhaustive) {
                return;
            }
        }
    }

    fn make_candidate(&mut self, block: Block, successor: Option<Block>) -> Option<Candidate> {
        let Some(successor) = successor else {
            let key = hash::hash_last_inst(self.func, self.func.non_debug_insts(block).next_back()).into();
            return Some(Candidate { block, exit: BlockExit::FallThrough, open: BlockExit::FallThrough, key });
        };
        let exit = self.get_exit(block).filter(|_| block != successor)?;
        let has_side_exit =
            |other: Block| self.func[other].flags.intersects(BlockFlags::LANDING_PAD | BlockFlags::ASM_GOTO_TARGET);
        let is_restore_point = self.func.frame().info.restore_points.iter().any(|point| point.block == Some(block));
        if self.func.successors(block).any(has_side_exit) || is_restore_point {
            return None;
        }
        let exit = if exit.into_branches().1.is_some() { self.prune_and_get_exit(block)? } else { exit };
        let open_exit = match exit.with_explicit_fall_through(self.func.next_block(block).unwrap_or(block)) {
            BlockExit::Jump(target) if target == successor => BlockExit::FallThrough,
            BlockExit::Conditional { condition, taken, otherwise: Some(other) } if taken == successor => {
                BlockExit::Conditional { condition: condition.reversed(), taken: other, otherwise: None }
            }
            BlockExit::Conditional { condition, taken, otherwise } if otherwise == Some(successor) => {
                BlockExit::Conditional { condition, taken, otherwise: None }
            }
            _ => return None,
        };
        let key = match open_exit {
            BlockExit::Conditional { taken, .. } => 1 << 32 | u64::from(taken.as_u32()),
            _ => hash::hash_last_inst(
                self.func,
                self.func.non_debug_insts(block).rfind(|&inst| !self.func[inst].is_terminator()),
            )
            .into(),
        };
        Some(Candidate { block, exit, open: open_exit, key })
    }

    /// Opens the candidates whose key is not unique. The others get the branches that opening and closing would
    /// produce.
    fn open_group(&mut self, candidates: &mut [Candidate], successor: Option<Block>) -> Group {
        let adjacent_block = successor.and_then(|successor| self.func.previous_block(successor));
        let mut group = Group { members: Vec::new(), successor, adjacent: adjacent_block };
        candidates.sort_unstable_by_key(|candidate| candidate.key);
        for same_key in candidates.chunk_by(|a, b| a.key == b.key) {
            if let [Candidate { block, exit, open, .. }] = *same_key {
                let closed_exit = self.get_closed_exit(&group, block, open);
                if closed_exit != exit || (open != exit && self.has_extra_operands_or_flags(exit)) {
                    self.set_exit(block, closed_exit);
                }
                continue;
            }
            for &Candidate { block, exit, open, .. } in same_key {
                let last = self.func.terminators(block).next();
                let location = last.map_or(DebugLoc::None, |branch| self.func[branch].location());
                if open != exit {
                    self.set_exit(block, open);
                }
                let hash = hash::hash_last_inst(self.func, self.func.non_debug_insts(block).next_back());
                group.members.push(Member { block, hash, location });
            }
        }
        group.members.sort_unstable_by_key(|member| (member.hash, self.func[member.block].number));
        group
    }

    /// The exit that restores the branch from an open block to the group's successor.
    fn get_closed_exit(&self, group: &Group, block: Block, open: BlockExit) -> BlockExit {
        match (group.successor.filter(|_| group.adjacent != Some(block)), open) {
            (None, _) => open,
            (Some(successor), BlockExit::Conditional { condition, taken, .. })
                if self.func.next_block(block) == Some(taken) =>
            {
                BlockExit::Conditional { condition: condition.reversed(), taken: successor, otherwise: None }
            }
            (Some(successor), _) => open.with_explicit_fall_through(successor),
        }
    }

    fn merge_group(&mut self, mut group: Group) {
        while let Some(last) = group.members.last() {
            let start_index = group.members.partition_point(|member| member.hash < last.hash);
            let tails = self.find_longest_tails(&group, start_index);
            if !tails.is_empty() {
                self.merge_copies(&mut group, tails);
                continue;
            }
            for Member { block, location, .. } in group.members.split_off(start_index) {
                if let Some(open) =
                    self.get_exit(block).filter(|&open| self.get_closed_exit(&group, block, open) != open)
                {
                    self.set_exit_at(block, self.get_closed_exit(&group, block, open), Some(location));
                }
            }
        }
    }
}

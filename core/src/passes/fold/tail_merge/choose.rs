//! Selects the profitable tails to merge, and the copy to keep.

use mir_targets::{Opcode, OpcodeFlags};

use super::Group;
use super::compare::{CommonTail, find_common_tail};
use crate::analysis::compute_block_frequencies;
use crate::mir::{Block, Inst};
use crate::passes::fold::BranchFolder;

/// One copy of a common tail.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tail {
    pub(super) block: Block,
    pub(super) start: Inst,
}

impl BranchFolder<'_, '_> {
    /// The copies of the longest profitable tail among the members from index `start_index` on. Empty if there is none.
    pub(super) fn find_longest_tails(&self, group: &Group, start_index: usize) -> Vec<Tail> {
        let members = &group.members[start_index..];
        let (mut tails, mut longest_len) = (Vec::<Tail>::new(), 0);
        for (index, upper) in members.iter().enumerate().rev() {
            // Only a longer tail can replace the best one found.
            if self.func.non_debug_insts(upper.block).nth_back(longest_len).is_none() {
                continue;
            }
            for lower in members[..index].iter().rev() {
                let blocks = [upper.block, lower.block];
                let Some(tail) = find_common_tail(self.func, self.context.ir, &self.calls, blocks) else { continue };
                let matches_longest = tail.len == longest_len && tails[0].block == upper.block;
                if (tail.len > longest_len || matches_longest) && self.is_profitable(group, blocks, tail) {
                    if !matches_longest {
                        (tails, longest_len) = (vec![Tail { block: upper.block, start: tail.starts[0] }], tail.len);
                    }
                    tails.push(Tail { block: lower.block, start: tail.starts[1] });
                }
            }
        }
        tails
    }

    /// Whether the tail that begins at `start` is all the code of its block.
    pub(super) fn is_entire_block(&self, start: Inst) -> bool {
        self.func.insts_before(start).all(|inst| self.func[inst].is_debug())
    }

    fn is_profitable(&self, group: &Group, [a, b]: [Block; 2], tail: CommonTail) -> bool {
        let func = &*self.func;
        if self.scopes[a] != self.scopes[b] {
            return false;
        }
        let [is_a_whole, is_b_whole] = tail.starts.map(|start| self.is_entire_block(start));
        let ends_in = |block, properties| {
            func.non_debug_insts(block).next_back().is_some_and(|last| func[last].has_property(properties))
        };
        // The other block needs a jump in either case, so merging anything beyond its branches is profitable.
        let adjacent_and_other = [(a, b), (b, a)].into_iter().find(|(block, _)| group.adjacent == Some(*block));
        if adjacent_and_other.is_some_and(|(_, other)| tail.len > func.terminators(other).count()) {
            return true;
        }
        // Calls that never return are cold, and a block that follows the other needs no jump.
        let is_noreturn =
            |block| group.successor.is_none() && !ends_in(block, OpcodeFlags::RETURN | OpcodeFlags::INDIRECT_BRANCH);
        if (is_a_whole && is_b_whole && is_noreturn(a) && is_noreturn(b))
            || (is_b_whole && func.next_block(a) == Some(b))
            || (is_a_whole && func.next_block(b) == Some(a))
        {
            return true;
        }
        let shares_jump =
            group.successor.is_some() && adjacent_and_other.is_none() && !ends_in(a, OpcodeFlags::BARRIER);
        let saved_inst_count = tail.len + usize::from(shares_jump);
        saved_inst_count >= self.context.options.tail_merge_size
            || (saved_inst_count >= 2 && (is_a_whole || is_b_whole) && self.prefers_size([a, b]))
    }

    fn prefers_size(&self, blocks: [Block; 2]) -> bool {
        let Some(function) = self.context.ir.find_function(self.func.name()) else { return false };
        function.has_attribute("optsize")
            || function.has_attribute("minsize")
            || self.context.cold_count.is_some_and(|cold_threshold| {
                let is_cold = |entry_count: u64, block| {
                    (self.get_frequency(block) * entry_count as f64).round() <= cold_threshold as f64
                };
                function
                    .entry_count()
                    .is_some_and(|entry_count| blocks.into_iter().all(|block| is_cold(entry_count, block)))
            })
    }

    pub(super) fn get_frequency(&self, block: Block) -> f64 {
        self.frequencies.get_or_init(|| compute_block_frequencies(self.func))[block]
    }

    /// The index of the copy to keep.
    pub(super) fn select_kept_tail(&self, group: &Group, tails: &[Tail]) -> usize {
        if let [a, b] = tails {
            let follows = |above: &Tail, below: &Tail| {
                self.func.next_block(above.block) == Some(below.block) && self.can_be_entered(below)
            };
            if follows(a, b) || follows(b, a) {
                return usize::from(follows(a, b));
            }
        }
        let is_adjacent = |tail: &Tail| group.adjacent == Some(tail.block);
        let find_lowest_cost =
            || (0..tails.len()).rev().min_by_key(|&index| self.estimate_cost_above(tails[index].start));
        let selected = tails
            .iter()
            .position(|tail| is_adjacent(tail) && (self.can_be_entered(tail) || !self.is_entire_block(tail.start)));
        let selected = selected.or_else(|| tails.iter().rposition(|tail| self.can_be_entered(tail)));
        selected.or_else(|| tails.iter().position(is_adjacent)).or_else(find_lowest_cost).unwrap_or(0)
    }

    /// Whether other blocks can jump to the tail without its block being split.
    pub(super) fn can_be_entered(&self, tail: &Tail) -> bool {
        let is_save_point = self.func.frame().info.save_points.iter().any(|point| point.block == Some(tail.block));
        self.is_entire_block(tail.start)
            && self.func.entry_block() != Some(tail.block)
            && !self.func[tail.block].is_landing_pad()
            && !is_save_point
    }

    /// Estimates the run time of the code above `start`. The cheapest block gains most from not needing a jump.
    fn estimate_cost_above(&self, start: Inst) -> usize {
        let estimate_cost = |inst: Inst| match &self.func[inst] {
            data if data.is_debug() || data.opcode() == Opcode::CFI_INSTRUCTION => 0,
            data if data.has_property(OpcodeFlags::CALL) => 10,
            data if data.has_property(OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE) => 2,
            _ => 1,
        };
        self.func.insts_before(start).map(estimate_cost).sum()
    }
}

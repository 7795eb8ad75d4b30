//! Estimates how often each block runs for one call of the function, from the probabilities of the edges.
//!
//! Loops are solved innermost first: the probability of the back edges gives the trip count of the header. An
//! irreducible loop is treated as having only its first entry.

use cranelift_entity::SecondaryMap;

use super::block_order::{get_ranks, get_reverse_post_order};
use crate::mir::{Block, Function};

/// The trip count of an infinite loop, as in LLVM.
const MAX_TRIP_COUNT: f64 = 4096.0;
/// Bounds the total number of block visits for each block of the function, because solving a loop visits its whole
/// body.
const VISITS_PER_BLOCK: usize = 64;

pub(crate) type Frequencies = SecondaryMap<Block, f64>;

pub(crate) fn compute_block_frequencies(func: &Function<'_>) -> Frequencies {
    let order = get_reverse_post_order(func);
    let mut solver = FrequencySolver {
        func,
        rank: get_ranks(&order),
        trip_counts: SecondaryMap::with_default(1.0),
        mass: Frequencies::new(),
    };
    let mut budget = VISITS_PER_BLOCK * order.len();
    for &header in order.iter().rev() {
        let body = solver.find_loop_body(header);
        if !body.is_empty() {
            solver.trip_counts[header] = (1.0 - solver.propagate_mass(&body)).max(1.0 / MAX_TRIP_COUNT).recip();
        }
        let Some(remaining_budget) = budget.checked_sub(body.len()) else { break };
        budget = remaining_budget;
    }
    solver.propagate_mass(&order);
    solver.mass
}

struct FrequencySolver<'f> {
    func: &'f Function<'f>,
    /// The index in reverse post-order, from 1. Zero for an unreachable block.
    rank: SecondaryMap<Block, u32>,
    /// The expected executions of each loop header for one entry into the loop.
    trip_counts: Frequencies,
    mass: Frequencies,
}

impl FrequencySolver<'_> {
    /// The blocks of the loop of `header`, in reverse post-order. Empty if `header` is not a loop header.
    fn find_loop_body(&self, header: Block) -> Vec<Block> {
        let may_be_in_loop = |block: &Block| self.rank[*block] >= self.rank[header];
        let mut worklist: Vec<_> = self.func.predecessors(header).filter(may_be_in_loop).collect();
        if worklist.is_empty() {
            return worklist;
        }
        let mut visited_blocks = rustc_hash::FxHashSet::from_iter([header]);
        while let Some(block) = worklist.pop() {
            if visited_blocks.insert(block) {
                worklist.extend(self.func.predecessors(block).filter(may_be_in_loop));
            }
        }
        let mut body = Vec::from_iter(visited_blocks);
        body.sort_unstable_by_key(|&block| self.rank[block]);
        body
    }

    /// Propagates a mass of 1 from the first of `blocks` through the others, and returns the mass on its back edges.
    fn propagate_mass(&mut self, blocks: &[Block]) -> f64 {
        let Some(&first_block) = blocks.first() else { return 0.0 };
        blocks.iter().for_each(|&block| self.mass[block] = 0.0);
        self.mass[first_block] = 1.0;
        let mut back_edge_mass = 0.0;
        for &block in blocks {
            self.mass[block] *= self.trip_counts[block];
            let total_probability: f64 =
                self.func.weighted_successors(block).map(|(_, probability)| f64::from(probability.0)).sum();
            for (successor, probability) in self.func.weighted_successors(block) {
                let flow = self.mass[block] * f64::from(probability.0) / total_probability.max(1.0);
                if successor == first_block {
                    back_edge_mass += flow;
                } else if self.rank[successor] > self.rank[block] {
                    self.mass[successor] += flow;
                }
            }
        }
        back_edge_mass
    }
}

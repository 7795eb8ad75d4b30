//! The dominator tree of a function, by the algorithm of Lengauer and Tarjan with path compression.

use cranelift_entity::SecondaryMap;

use crate::mir::{Block, Function};

/// A block's index in depth-first preorder, from 1. Zero means no block.
type Number = usize;

#[derive(Debug)]
pub(super) struct Dominators {
    numbers: SecondaryMap<Block, Number>,
    /// The first position of each block's subtree in a preorder of the dominator tree.
    subtree_starts: Vec<usize>,
    subtree_sizes: Vec<usize>,
}

impl Dominators {
    pub(super) fn new(func: &Function<'_>) -> Self {
        let (mut numbers, mut blocks, mut parents) = (SecondaryMap::<Block, Number>::new(), vec![None], vec![0]);
        let mut stack = Vec::from_iter(func.entry_block().map(|entry| (entry, 0)));
        while let Some((block, parent)) = stack.pop() {
            if numbers[block] == 0 {
                numbers[block] = blocks.len();
                blocks.push(Some(block));
                parents.push(parent);
                stack.extend(func.successors(block).map(|successor| (successor, numbers[block])));
            }
        }
        let get_predecessors = |number: Number| {
            let predecessors = blocks[number].into_iter().flat_map(|block| func.predecessors(block));
            predecessors.map(|predecessor| numbers[predecessor]).filter(|&number| number != 0)
        };
        let dominators = find_immediate_dominators(&parents, get_predecessors);

        // A dominator's number is below those of the blocks that it dominates.
        let mut subtree_sizes = vec![1; blocks.len()];
        (2..blocks.len()).rev().for_each(|number| subtree_sizes[dominators[number]] += subtree_sizes[number]);
        let (mut subtree_starts, mut used_sizes) = (vec![0; blocks.len()], vec![1; blocks.len()]);
        for number in 2..blocks.len() {
            subtree_starts[number] = subtree_starts[dominators[number]] + used_sizes[dominators[number]];
            used_sizes[dominators[number]] += subtree_sizes[number];
        }
        Self { numbers, subtree_starts, subtree_sizes }
    }

    /// Whether every path from the entry to `block` passes `dominator`. False if either is unreachable.
    pub(super) fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (dominator, block) = (self.numbers[dominator], self.numbers[block]);
        let start = self.subtree_starts[dominator];
        dominator != 0
            && block != 0
            && (start..start + self.subtree_sizes[dominator]).contains(&self.subtree_starts[block])
    }
}

/// `parents` is the depth-first spanning tree.
fn find_immediate_dominators<P: Iterator<Item = Number>>(
    parents: &[Number],
    get_predecessors: impl Fn(Number) -> P,
) -> Vec<Number> {
    let node_count = parents.len();
    let mut forest =
        Forest { ancestors: vec![0; node_count], minima: (0..node_count).collect(), semis: (0..node_count).collect() };
    let (mut dominators, mut buckets) = (vec![0; node_count], vec![Vec::new(); node_count]);
    for number in (2..node_count).rev() {
        for predecessor in get_predecessors(number) {
            let minimum = forest.find_minimum(predecessor);
            forest.semis[number] = forest.semis[number].min(forest.semis[minimum]);
        }
        buckets[forest.semis[number]].push(number);
        forest.ancestors[number] = parents[number];
        for member in std::mem::take(&mut buckets[parents[number]]) {
            let minimum = forest.find_minimum(member);
            dominators[member] = if forest.semis[minimum] < forest.semis[member] { minimum } else { parents[number] };
        }
    }
    for number in 2..node_count {
        if dominators[number] != forest.semis[number] {
            dominators[number] = dominators[dominators[number]];
        }
    }
    dominators
}

/// The processed part of the spanning tree.
struct Forest {
    ancestors: Vec<Number>,
    /// The node of least semidominator on the compressed path from each node to its ancestor.
    minima: Vec<Number>,
    semis: Vec<Number>,
}

impl Forest {
    /// The node of least semidominator between `number` and its root, which is excluded.
    fn find_minimum(&mut self, number: Number) -> Number {
        let path = std::iter::successors(Some(number), |&node| Some(self.ancestors[node]));
        let path: Vec<_> = path.take_while(|&node| self.ancestors[self.ancestors[node]] != 0).collect();
        for node in path.into_iter().rev() {
            let ancestor = self.ancestors[node];
            if self.semis[self.minima[ancestor]] < self.semis[self.minima[node]] {
                self.minima[node] = self.minima[ancestor];
            }
            self.ancestors[node] = self.ancestors[ancestor];
        }
        self.minima[number]
    }
}

#[cfg(test)]
mod tests {
    use mir_targets::{Arch, Description};

    use super::Dominators;
    use crate::mir::{Block, BlockData, Function, Probability};

    fn is_reachable(func: &Function<'_>, target: Block, excluded: Option<Block>) -> bool {
        let (mut visited, mut stack) = (Vec::from_iter(excluded), Vec::from_iter(func.entry_block()));
        while let Some(block) = stack.pop() {
            if !visited.contains(&block) {
                visited.push(block);
                stack.extend(func.successors(block));
            }
        }
        Some(target) != excluded && visited.contains(&target)
    }

    #[test]
    fn dominance_matches_reachability_on_random_graphs() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut func = Function::with_inst_capacity(
                Description::builtin(Arch::X86_64, mir_targets::LlvmVersion::default()),
                0,
            );
            let blocks: Vec<_> = (0..random.usize(1..12)).map(|_| func.add_block(BlockData::default())).collect();
            blocks.iter().for_each(|&block| func.move_block(block, None));
            for _ in 0..2 * blocks.len() {
                let [from, to] = [(); 2].map(|()| blocks[random.usize(..blocks.len())]);
                func.add_edge(from, to, Probability::ONE);
            }
            let dominators = Dominators::new(&func);
            for (&dominator, &block) in blocks.iter().flat_map(|a| blocks.iter().map(move |b| (a, b))) {
                let expected = is_reachable(&func, block, None) && !is_reachable(&func, block, Some(dominator));
                assert_eq!(dominators.dominates(dominator, block), expected, "seed {seed}");
            }
        }
    }
}

//! The edges between blocks. Successors and predecessors are both ordered, as in LLVM, where the order breaks ties.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use super::list::{Links, List, create_filled_map};
use super::{Block, Edge, Function};

/// The probability of an edge, as a numerator over 2^31.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Probability(pub u32);

impl Probability {
    pub const ONE: Self = Self(1 << 31);

    /// `numerator / denominator`, rounded to nearest. `denominator` is not zero.
    pub(crate) fn from_ratio(numerator: u64, denominator: u64) -> Self {
        Self((((u128::from(numerator) << 31) + u128::from(denominator / 2)) / u128::from(denominator)) as u32)
    }

    fn saturating_add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0).min(Self::ONE.0))
    }
}

#[derive(Clone, Debug)]
struct EdgeData {
    from: Block,
    to: Block,
    probability: Probability,
}

/// The lists are linked, so that removing all edges of a block takes linear time.
#[derive(Clone, Debug, Default)]
struct BlockEdges {
    outgoing: List<Edge>,
    successor_count: u32,
    incoming: List<Edge>,
}

#[derive(Clone, Debug)]
pub(super) struct Cfg {
    edges: PrimaryMap<Edge, EdgeData>,
    blocks: SecondaryMap<Block, BlockEdges>,
    outgoing: Links<Edge>,
    incoming: Links<Edge>,
}

impl Cfg {
    pub(super) fn with_capacity(block_count: usize) -> Self {
        Self {
            edges: PrimaryMap::with_capacity(2 * block_count),
            blocks: create_filled_map(block_count),
            outgoing: Links::with_capacity(2 * block_count),
            incoming: Links::with_capacity(2 * block_count),
        }
    }

    fn link_edge(&mut self, edge: Edge) {
        let EdgeData { from, to, .. } = self.edges[edge];
        self.outgoing.insert(&mut self.blocks[from].outgoing, edge, None);
        self.incoming.insert(&mut self.blocks[to].incoming, edge, None);
        self.blocks[from].successor_count += 1;
    }

    fn unlink_edge(&mut self, edge: Edge) {
        let EdgeData { from, to, .. } = self.edges[edge];
        self.outgoing.remove(&mut self.blocks[from].outgoing, edge);
        self.incoming.remove(&mut self.blocks[to].incoming, edge);
        self.blocks[from].successor_count -= 1;
    }

    fn get_first_outgoing(&self, block: Block) -> Option<Edge> {
        self.blocks[block].outgoing.first.expand()
    }

    /// Searches the successor and predecessor lists in lockstep, so the time is bounded by the shorter list.
    fn find_edge(&self, from: Block, to: Block) -> Option<Edge> {
        let outgoing_edges = self.outgoing.iter(self.blocks[from].outgoing);
        outgoing_edges.zip(self.incoming.iter(self.blocks[to].incoming).rev()).find_map(
            |(outgoing_edge, incoming_edge)| {
                (self.edges[outgoing_edge].to == to)
                    .then_some(outgoing_edge)
                    .or((self.edges[incoming_edge].from == from).then_some(incoming_edge))
            },
        )
    }
}

impl Function<'_> {
    pub fn successors(&self, block: Block) -> impl ExactSizeIterator<Item = Block> + Clone {
        self.weighted_successors(block).map(|(successor, _)| successor)
    }

    pub fn weighted_successors(&self, block: Block) -> impl ExactSizeIterator<Item = (Block, Probability)> + Clone {
        let mut next = self.cfg.get_first_outgoing(block);
        (0..self.cfg.blocks[block].successor_count).map(move |_| {
            let edge = next.expect("`successor_count` equals the length of the edge list");
            next = self.cfg.outgoing.next(edge);
            (self.cfg.edges[edge].to, self.cfg.edges[edge].probability)
        })
    }

    pub fn predecessors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + Clone {
        self.cfg.incoming.iter(self.cfg.blocks[block].incoming).map(|edge| self.cfg.edges[edge].from)
    }

    pub fn has_edge(&self, from: Block, to: Block) -> bool {
        self.cfg.find_edge(from, to).is_some()
    }

    /// The source of the only edge into `block`.
    pub fn single_predecessor(&self, block: Block) -> Option<Block> {
        let mut predecessors = self.predecessors(block);
        predecessors.next().filter(|_| predecessors.next().is_none())
    }

    /// The target of the only edge out of `block`.
    pub fn single_successor(&self, block: Block) -> Option<Block> {
        let mut successors = self.successors(block);
        successors.next().filter(|_| successors.len() == 0)
    }

    pub fn add_edge(&mut self, from: Block, to: Block, probability: Probability) {
        self.mark_changed();
        let edge = self.cfg.edges.push(EdgeData { from, to, probability });
        self.cfg.link_edge(edge);
    }

    /// Removes every edge from `from` to `to`. The other probabilities stay as they are.
    pub(crate) fn remove_edge(&mut self, from: Block, to: Block) {
        self.mark_changed();
        while let Some(edge) = self.cfg.find_edge(from, to) {
            self.cfg.unlink_edge(edge);
        }
    }

    pub(crate) fn clear_successors(&mut self, block: Block) {
        self.mark_changed();
        while let Some(edge) = self.cfg.get_first_outgoing(block) {
            self.cfg.unlink_edge(edge);
        }
    }

    /// Redirects the edges from `from` to `old` to `new`. If an edge to `new` exists, the probabilities are added to
    /// it.
    pub(crate) fn redirect_edge(&mut self, from: Block, old: Block, new: Block) {
        self.mark_changed();
        let cfg = &mut self.cfg;
        while let Some(edge) = cfg.find_edge(from, old).filter(|_| old != new) {
            if let Some(existing_edge) = cfg.find_edge(from, new) {
                let sum = cfg.edges[existing_edge].probability.saturating_add(cfg.edges[edge].probability);
                cfg.edges[existing_edge].probability = sum;
                cfg.unlink_edge(edge);
            } else {
                // The edge keeps its position in the successor list.
                cfg.incoming.remove(&mut cfg.blocks[old].incoming, edge);
                cfg.edges[edge].to = new;
                cfg.incoming.insert(&mut cfg.blocks[new].incoming, edge, None);
            }
        }
    }

    /// Moves the outgoing edges of `from`, with their probabilities, to `to`.
    pub(crate) fn transfer_successors(&mut self, from: Block, to: Block) {
        self.mark_changed();
        while let Some(edge) = self.cfg.get_first_outgoing(from).filter(|_| from != to) {
            self.cfg.unlink_edge(edge);
            self.cfg.edges[edge].from = to;
            self.cfg.link_edge(edge);
        }
    }

    /// Sets the probabilities of the successors of `block`, in order.
    pub(crate) fn set_probabilities(&mut self, block: Block, probabilities: impl IntoIterator<Item = Probability>) {
        self.mark_changed();
        for (edge, probability) in self.cfg.outgoing.iter(self.cfg.blocks[block].outgoing).zip(probabilities) {
            self.cfg.edges[edge].probability = probability;
        }
    }

    /// Scales the probabilities out of `block` to sum to one. If all are zero they become equal.
    pub(crate) fn normalise_probabilities(&mut self, block: Block) {
        let iter_weights = || self.weighted_successors(block).map(|(_, probability)| u64::from(probability.0));
        let (successor_count, sum) = (iter_weights().len() as u64, iter_weights().sum());
        let normalise = |weight| {
            if sum == 0 { Probability::from_ratio(1, successor_count) } else { Probability::from_ratio(weight, sum) }
        };
        let probabilities: SmallVec<_, 4> = iter_weights().map(normalise).collect();
        self.set_probabilities(block, probabilities);
    }
}

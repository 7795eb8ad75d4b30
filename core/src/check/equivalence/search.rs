//! Runs the simulation from a worklist until every path is covered.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::debug_records::LiveDebugValues;
use super::debug_values::DebugValueTracking;
use super::iterations::RegionAccesses;
use super::program::{ProgramPair, StepIndex};
use super::simulation::Simulation;
use super::state::{Position, State, UnitValues};
use super::tokens::Key;
use crate::mir::{Block, BlockFlags};
use crate::{Error, Result};

/// The simulation steps allowed for each step of the two functions. Compiler output needs only a few.
const STEP_LIMIT_FACTOR: usize = 2000;

/// A position, with the join of the states of all paths to it.
struct Node<'p> {
    position: Position<'p>,
    divergent_values: UnitValues,
    region_accesses: RegionAccesses,
    live_debug_values: LiveDebugValues<'p>,
    /// The successor nodes that are reached without progress.
    non_progress_edges: Vec<usize>,
}

struct Search<'p> {
    pair: &'p ProgramPair<'p>,
    tracking: DebugValueTracking,
    unverified_variables: FxHashSet<Key>,
    nodes: Vec<Node<'p>>,
    by_position: FxHashMap<Position<'p>, usize>,
    /// Ordered by the original's layout, so that most joins are visited after all their predecessors.
    queue: BTreeSet<(StepIndex, usize)>,
    remaining_steps: usize,
}

/// Returns the variables whose debug values could not be verified under `tracking`.
pub(super) fn explore_paths(pair: &ProgramPair<'_>, tracking: DebugValueTracking) -> Result<FxHashSet<Key>> {
    let (original, result) = (pair.original.func, pair.result.func);
    let mut search = Search {
        pair,
        tracking,
        unverified_variables: FxHashSet::default(),
        nodes: Vec::new(),
        by_position: FxHashMap::default(),
        queue: BTreeSet::new(),
        remaining_steps: get_step_limit(pair),
    };
    if let Some(entry) = original.entry_block() {
        search.explore_from(entry, result.entry_block())?;
    }
    // Exception tables and block addresses can reference these blocks even if they have no predecessor.
    let external_entry_flags = BlockFlags::LANDING_PAD | BlockFlags::MACHINE_ADDRESS_TAKEN;
    let reached_steps: FxHashSet<StepIndex> =
        search.nodes.iter().map(|node| node.position.original.step_index).collect();
    for block in original.blocks().filter(|&block| original[block].flags.intersects(external_entry_flags)) {
        let result_block = Some(block).filter(|&block| result.contains_block(block));
        if result_block.is_none() || !reached_steps.contains(&pair.original.starts[block]) {
            search.explore_from(block, result_block)?;
        }
    }
    if search.has_non_progress_cycle() {
        return Err(Error::at(original.source_offset(), "a loop of the original is not matched by one of the result"));
    }
    Ok(search.unverified_variables)
}

fn get_step_limit(pair: &ProgramPair<'_>) -> usize {
    STEP_LIMIT_FACTOR * (pair.original.steps.len() + pair.result.steps.len())
}

impl<'p> Search<'p> {
    fn explore_from(&mut self, block: Block, counterpart: Option<Block>) -> Result<()> {
        let ProgramPair { original, result, .. } = self.pair;
        let build_missing_error =
            || Error::at(original.func.block_offset(block), "a landing pad or address-taken block was removed");
        let mut state = State::default();
        state.position.original.step_index = original.starts[block];
        state.position.result.step_index = result.starts[counterpart.ok_or_else(build_missing_error)?];
        self.merge_state(state);
        while let Some((_, node)) = self.queue.pop_first() {
            self.visit_node(node)?;
        }
        Ok(())
    }

    fn visit_node(&mut self, index: usize) -> Result<()> {
        let node = &self.nodes[index];
        let mut state = State::new(node.position.clone(), node.live_debug_values.clone());
        state.position.values.join_with(&node.divergent_values);
        state.position.region_accesses = node.region_accesses;
        let (pair, tracking, unverified_variables) = (self.pair, &self.tracking, &mut self.unverified_variables);
        let pending_indices = state.position.operations.iter().map(|pending| pending.step_index).collect();
        let mut simulation = Simulation {
            pair,
            state,
            tracking,
            unverified_variables,
            pending_indices,
            step_count: 0,
            has_progressed: false,
        };
        let successors = simulation.run()?;
        let (step_count, has_progressed) = (
            simulation.step_count + successors.len() + self.nodes[index].position.operations.len(),
            simulation.has_progressed,
        );
        let build_limit_error = || {
            Error::at(
                pair.original.func.source_offset(),
                format!("equivalence check exceeded {} steps", get_step_limit(pair)),
            )
        };
        self.remaining_steps = self.remaining_steps.checked_sub(step_count).ok_or_else(build_limit_error)?;

        let mut edges: Vec<usize> = successors.into_iter().map(|state| self.merge_state(state)).collect();
        edges.retain(|_| !has_progressed);
        self.nodes[index].non_progress_edges = edges;
        Ok(())
    }

    /// Merges `state` into its node, and queues the node unless an earlier visit has covered `state`.
    fn merge_state(&mut self, state: State<'p>) -> usize {
        let (mut position, live_debug_values) =
            (state.get_canonical_position(&self.pair.result), state.live_debug_values);
        let (divergent_values, step_index) = (position.values.take_divergent_values(), position.original.step_index);
        let region_accesses = std::mem::take(&mut position.region_accesses);
        let Some(&index) = self.by_position.get(&position) else {
            let index = self.nodes.len();
            self.by_position.insert(position.clone(), index);
            self.nodes.push(Node {
                position,
                divergent_values,
                region_accesses,
                live_debug_values,
                non_progress_edges: Vec::new(),
            });
            self.queue.insert((step_index, index));
            return index;
        };
        let node = &mut self.nodes[index];
        let has_older_accesses = region_accesses > node.region_accesses;
        node.region_accesses = node.region_accesses.max(region_accesses);
        if node.divergent_values.join_with(&divergent_values)
            | node.live_debug_values.intersect(&live_debug_values)
            | has_older_accesses
        {
            self.queue.insert((step_index, index));
        }
        index
    }

    /// Sorts the nodes topologically by their non-progress edges. Nodes remain only if there is a cycle.
    fn has_non_progress_cycle(&self) -> bool {
        let mut in_degrees = vec![0_usize; self.nodes.len()];
        self.nodes.iter().flat_map(|node| &node.non_progress_edges).for_each(|&to| in_degrees[to] += 1);
        let mut ready_nodes: Vec<usize> = (0..in_degrees.len()).filter(|&node| in_degrees[node] == 0).collect();
        while let Some(node) = ready_nodes.pop() {
            for &to in &self.nodes[node].non_progress_edges {
                in_degrees[to] -= 1;
                ready_nodes.extend((in_degrees[to] == 0).then_some(to));
            }
        }
        in_degrees.iter().any(|&count| count > 0)
    }
}

//! The blocks at which an iteration of a loop can begin.

use cranelift_entity::EntitySet;

use super::block_order::{get_ranks, get_reverse_post_order};
use crate::mir::{Block, Function};

/// The targets of retreating edges. These include the header of every natural loop, and one entry of any other cycle.
pub(crate) fn find_loop_headers(func: &Function<'_>) -> EntitySet<Block> {
    let order = get_reverse_post_order(func);
    let ranks = get_ranks(&order);
    let is_header = |&block: &Block| func.predecessors(block).any(|predecessor| ranks[predecessor] >= ranks[block]);
    let mut headers = EntitySet::new();
    headers.extend(order.into_iter().filter(is_header));
    headers
}

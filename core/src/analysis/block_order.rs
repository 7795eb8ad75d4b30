//! The reverse post-order of a function's reachable blocks.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::mir::{Block, Function};

pub(super) fn get_reverse_post_order(func: &Function<'_>) -> Vec<Block> {
    let (mut order, mut visited_blocks) = (Vec::new(), EntitySet::new());
    let mut path: Vec<_> = func.entry_block().map(|entry| (entry, func.successors(entry))).into_iter().collect();
    visited_blocks.extend(func.entry_block());
    while let Some((block, successors)) = path.last_mut() {
        match successors.find(|&successor| visited_blocks.insert(successor)) {
            Some(successor) => path.push((successor, func.successors(successor))),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

/// The 1-based index of each block in `order`. Zero for a block that is not in `order`.
pub(super) fn get_ranks(order: &[Block]) -> SecondaryMap<Block, u32> {
    order.iter().copied().zip(1..).collect()
}

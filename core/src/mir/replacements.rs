//! Records the replacements of the instructions and blocks that a pass removed.

use cranelift_entity::SecondaryMap;

use super::{Block, Function, Inst};

#[derive(Clone, Debug, Default)]
pub(super) struct Replacements {
    /// Each pair is a kept instruction and the duplicate that was merged into it.
    pub(super) insts: Vec<(Inst, Inst)>,
    blocks: SecondaryMap<Block, Option<Block>>,
}

impl Function<'_> {
    /// Each kept instruction with an erased one that was merged into it, oldest first.
    pub(crate) fn merged_insts(&self) -> impl Iterator<Item = (Inst, Inst)> {
        self.replacements.insts.iter().copied()
    }

    /// Records that the predecessors of `old` now go to `new`.
    pub(crate) fn forward_block(&mut self, old: Block, new: Block) {
        self.replacements.blocks[old] = Some(new);
    }

    /// The block that the predecessors of `block` now go to. It is `block` itself unless that has been forwarded.
    pub(crate) fn get_forwarded_block(&self, block: Block) -> Block {
        std::iter::successors(Some(block), |&block| self.replacements.blocks[block]).last().unwrap_or(block)
    }

    /// Shortens each chain of forwarded blocks to one step, so that look-ups take constant time.
    pub(crate) fn compress_forwarding(&mut self) {
        for block in self.replacements.blocks.keys() {
            let (last, mut step) = (self.get_forwarded_block(block), block);
            while step != last {
                step = self.replacements.blocks[step].replace(last).unwrap_or(last);
            }
        }
    }
}

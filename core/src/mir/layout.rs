//! The order of blocks, and of the instructions in each. A bundle is one instruction here.

use std::iter::successors;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use super::list::{Links, List, create_filled_map};
use super::{Block, Function, Inst};

/// An insertion point for an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Before(Inst),
    Start(Block),
    End(Block),
}

#[derive(Clone, Debug)]
pub(super) struct Layout {
    blocks: List<Block>,
    block_links: Links<Block>,
    code: SecondaryMap<Block, BlockInsts>,
    inst_links: Links<Inst>,
    /// The tag of the block that holds each instruction.
    parents: SecondaryMap<Inst, PackedOption<Block>>,
    /// The block that has each tag, where that is not the block itself.
    tag_owners: SecondaryMap<Block, PackedOption<Block>>,
}

#[derive(Clone, Debug, Default)]
struct BlockInsts {
    insts: List<Inst>,
    revision: u32,
    /// What `parents` holds for these instructions, if not the block itself. Two blocks exchange their tags so that
    /// concatenating them updates only the shorter one's instructions.
    tag: PackedOption<Block>,
}

impl BlockInsts {
    fn insts_mut(&mut self) -> &mut List<Inst> {
        self.revision = self.revision.wrapping_add(1);
        &mut self.insts
    }
}

impl Layout {
    #[inline]
    fn get_tag(&self, block: Block) -> Block {
        self.code[block].tag.expand().unwrap_or(block)
    }

    pub(super) fn increment_revision(&mut self, block: Block) {
        self.code[block].insts_mut();
    }

    /// Reserves capacity for a total of `inst_count` instructions.
    pub(super) fn reserve(&mut self, inst_count: usize) {
        self.inst_links.reserve(inst_count);
        self.parents.resize(inst_count.max(self.parents.iter().len()));
    }

    pub(super) fn with_capacity(block_count: usize, inst_count: usize) -> Self {
        Self {
            blocks: List::default(),
            block_links: Links::with_capacity(block_count),
            code: create_filled_map(block_count),
            inst_links: Links::with_capacity(inst_count),
            parents: create_filled_map(inst_count),
            tag_owners: SecondaryMap::new(),
        }
    }
}

impl Function<'_> {
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + Clone {
        self.layout.block_links.iter(self.layout.blocks)
    }

    pub fn entry_block(&self) -> Option<Block> {
        self.layout.blocks.first.expand()
    }

    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.layout.block_links.next(block)
    }

    pub fn previous_block(&self, block: Block) -> Option<Block> {
        self.layout.block_links.previous(block)
    }

    pub(crate) fn contains_block(&self, block: Block) -> bool {
        self.previous_block(block).is_some() || self.entry_block() == Some(block)
    }

    /// Moves or inserts `block` before `before`, or at the end of the function.
    pub fn move_block(&mut self, block: Block, before: Option<Block>) {
        self.remove_block(block);
        self.layout.block_links.insert(&mut self.layout.blocks, block, before);
    }

    /// Removes `block` from the layout. The caller must update its edges.
    pub(crate) fn remove_block(&mut self, block: Block) {
        self.mark_changed();
        if self.contains_block(block) {
            self.layout.block_links.remove(&mut self.layout.blocks, block);
        }
    }

    #[inline]
    pub fn insts(&self, block: Block) -> impl DoubleEndedIterator<Item = Inst> + Clone {
        self.layout.inst_links.iter(self.layout.code[block].insts)
    }

    /// A counter that is incremented whenever an instruction of `block` is inserted, removed or modified.
    #[inline]
    pub(crate) fn revision(&self, block: Block) -> u32 {
        self.layout.code[block].revision
    }

    /// The instructions of `block` without the debug instructions.
    #[inline]
    pub fn non_debug_insts(&self, block: Block) -> impl DoubleEndedIterator<Item = Inst> + Clone {
        self.insts(block).filter(|&inst| !self[inst].is_debug())
    }

    /// Every instruction in order, each bundle followed by its members.
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> {
        self.blocks().flat_map(|block| self.insts(block)).flat_map(|inst| self.iter_bundle(inst))
    }

    #[inline]
    pub fn next_inst(&self, inst: Inst) -> Option<Inst> {
        self.layout.inst_links.next(inst)
    }

    #[inline]
    pub fn previous_inst(&self, inst: Inst) -> Option<Inst> {
        self.layout.inst_links.previous(inst)
    }

    /// The instructions after `inst` in its block.
    pub fn insts_after(&self, inst: Inst) -> impl Iterator<Item = Inst> + Clone {
        successors(self.next_inst(inst), |&inst| self.next_inst(inst))
    }

    /// The instructions before `inst` in its block, in reverse order.
    pub fn insts_before(&self, inst: Inst) -> impl Iterator<Item = Inst> + Clone {
        successors(self.previous_inst(inst), |&inst| self.previous_inst(inst))
    }

    /// The terminators of `block`, last first.
    pub fn terminators(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.non_debug_insts(block).rev().take_while(|&inst| self[inst].is_terminator())
    }

    /// The insertion point before the first terminator of `block`.
    pub fn position_before_terminators(&self, block: Block) -> Position {
        self.terminators(block).last().map_or(Position::End(block), Position::Before)
    }

    /// The insertion point after `inst`, if it is in a block.
    pub fn position_after(&self, inst: Inst) -> Option<Position> {
        self.next_inst(inst).map(Position::Before).or(self.parent(inst).map(Position::End))
    }

    /// `None` for an erased instruction and for a member of a bundle.
    pub fn parent(&self, inst: Inst) -> Option<Block> {
        self.layout.parents[inst].map(|tag| self.layout.tag_owners[tag].expand().unwrap_or(tag))
    }

    /// Moves or inserts `inst` at `position`.
    #[inline]
    pub fn move_inst(&mut self, inst: Inst, position: Position) {
        self.erase_inst(inst);
        let (block, before) = match position {
            Position::Before(next) => {
                (self.parent(next).expect("the instruction of `Position::Before` has a parent block"), Some(next))
            }
            Position::Start(block) => (block, self.layout.code[block].insts.first.expand()),
            Position::End(block) => (block, None),
        };
        let layout = &mut self.layout;
        layout.inst_links.insert(layout.code[block].insts_mut(), inst, before);
        layout.parents[inst] = layout.get_tag(block).into();
    }

    /// Appends an unlinked instruction to `block`. Faster than [`move_inst`](Self::move_inst).
    #[inline(always)]
    pub(crate) fn append_inst(&mut self, inst: Inst, block: Block) {
        let layout = &mut self.layout;
        layout.inst_links.insert(layout.code[block].insts_mut(), inst, None);
        layout.parents[inst] = layout.get_tag(block).into();
    }

    /// Removes `inst` from its block.
    #[inline]
    pub fn erase_inst(&mut self, inst: Inst) {
        self.mark_changed();
        if let Some(block) = self.parent(inst) {
            let layout = &mut self.layout;
            layout.parents[inst] = None.into();
            layout.inst_links.remove(layout.code[block].insts_mut(), inst);
        }
    }

    /// Moves all instructions of `source` to the end of `target`, in time proportional to the shorter block.
    pub(crate) fn splice_insts(&mut self, source: Block, target: Block) {
        self.mark_changed();
        let shorter_len = self.insts(source).zip(self.insts(target)).count();
        let is_source_longer = self.insts(source).nth(shorter_len).is_some();
        let layout = &mut self.layout;
        if is_source_longer {
            let tags = [source, target].map(|block| layout.get_tag(block));
            for (block, tag) in [target, source].into_iter().zip(tags) {
                (layout.code[block].tag, layout.tag_owners[tag]) = (tag.into(), block.into());
            }
        }
        let (tag, shorter_block) = (layout.get_tag(target), if is_source_longer { target } else { source });
        layout.inst_links.iter(layout.code[shorter_block].insts).for_each(|inst| layout.parents[inst] = tag.into());
        let moved_insts = std::mem::take(layout.code[source].insts_mut());
        layout.inst_links.append(layout.code[target].insts_mut(), moved_insts);
    }
}

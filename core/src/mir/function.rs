//! A machine function: its arenas, and the accessors and mutators of its instructions.
//!
//! Every mutator also invalidates the cached source text of what it changes.

use std::iter::once;
use std::ops::{Index, Range};

use cranelift_entity::PrimaryMap;
use mir_targets::{Description, Opcode, PhysReg, RegSet};

use super::cfg::Cfg;
use super::entities::AttributesRef;
use super::layout::Layout;
use super::replacements::Replacements;
use super::{
    Address, AddressBase, AddressRef, Attributes, Block, BlockData, Frame, Inst, InstData, InstFlags, LiteralKind,
    MemOperand, Operand, RegFlags, RegOperand, Spelling, Strings, Text, VirtReg,
};
use crate::ir::{DebugLoc, Locations};

#[derive(Clone, Debug, Default)]
pub struct VirtRegData {
    pub number: u32,
    /// Empty unless the register is named in the text.
    pub name: Text,
    /// A register class, a bank, or `_`.
    pub class: Text,
    /// The type of a generic register, such as `s32`, or empty.
    pub ty: Text,
    pub def_count: u32,
}

#[derive(Clone, Debug)]
pub struct Function<'a> {
    description: &'a Description<'a>,
    pub(crate) strings: Strings<'a>,
    pub(crate) frame: Frame,
    pub(crate) blocks: PrimaryMap<Block, BlockData>,
    pub(crate) insts: PrimaryMap<Inst, InstData>,
    pub(crate) operands: Vec<Operand>,
    pub(crate) memory_operands: Vec<MemOperand>,
    pub(crate) addresses: PrimaryMap<AddressRef, Address>,
    pub(crate) attributes: PrimaryMap<AttributesRef, Attributes>,
    pub(crate) virtual_regs: PrimaryMap<VirtReg, VirtRegData>,
    pub(crate) locations: Locations,
    pub(super) layout: Layout,
    pub(super) cfg: Cfg,
    pub(super) replacements: Replacements,
    /// Whether the source document is still the canonical text of this function.
    pub(crate) is_verbatim: bool,
    /// The source text before the body, if it is still the canonical text of the frame.
    pub(crate) frame_spelling: Option<Text>,
}

impl<'a> Function<'a> {
    /// An empty function with capacity for `inst_count` instructions of typical compiler output.
    pub fn with_inst_capacity(description: &'a Description<'a>, inst_count: usize) -> Self {
        Self::with_capacity(description, Strings::default(), inst_count)
    }

    pub(crate) fn with_capacity(description: &'a Description<'a>, strings: Strings<'a>, inst_count: usize) -> Self {
        let block_count = inst_count / 6;
        Self {
            description,
            strings,
            frame: Frame::default(),
            blocks: PrimaryMap::with_capacity(block_count),
            insts: PrimaryMap::with_capacity(inst_count),
            operands: Vec::with_capacity(4 * inst_count),
            memory_operands: Vec::with_capacity(inst_count / 4),
            addresses: PrimaryMap::new(),
            attributes: PrimaryMap::new(),
            virtual_regs: PrimaryMap::new(),
            locations: Locations::new(),
            layout: Layout::with_capacity(block_count, inst_count),
            cfg: Cfg::with_capacity(block_count),
            replacements: Replacements::default(),
            is_verbatim: false,
            frame_spelling: None,
        }
    }

    #[inline]
    pub fn description(&self) -> &'a Description<'a> {
        self.description
    }

    pub fn name(&self) -> &str {
        self.text(self.frame.name)
    }

    #[inline]
    pub fn text(&self, text: Text) -> &str {
        self.strings.get(text)
    }

    pub fn add_text(&mut self, string: &str) -> Text {
        self.strings.add(string)
    }

    #[inline]
    pub(super) fn mark_changed(&mut self) {
        self.is_verbatim = false;
    }

    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    pub fn frame_mut(&mut self) -> &mut Frame {
        self.mark_changed();
        self.frame_spelling = None;
        &mut self.frame
    }

    pub fn locations(&self) -> &Locations {
        &self.locations
    }

    /// For adding locations. A location that an instruction already references must not be modified.
    pub fn locations_mut(&mut self) -> &mut Locations {
        &mut self.locations
    }

    /// The offset of the function's name in its source.
    pub(crate) fn source_offset(&self) -> usize {
        self.strings.source_offset(self.frame.name)
    }

    pub(crate) fn inst_offset(&self, inst: Inst) -> usize {
        self.strings.source_offset(self[inst].spelling.line)
    }

    pub(crate) fn block_offset(&self, block: Block) -> usize {
        self.strings.source_offset(self[block].label)
    }

    /// Creates a block that is not yet in the layout.
    pub fn add_block(&mut self, data: BlockData) -> Block {
        self.blocks.push(data)
    }

    pub(crate) fn block_mut(&mut self, block: Block) -> &mut BlockData {
        self.mark_changed();
        self.blocks[block].live_in_spelling = Text::EMPTY;
        &mut self.blocks[block]
    }

    /// Numbers the blocks 0, 1, 2... in layout order, and returns how many there are.
    pub(crate) fn renumber_blocks(&mut self) -> u32 {
        let (mut next, mut number) = (self.entry_block(), 0);
        while let Some(block) = next {
            if self[block].number != number {
                self.mark_changed();
                self.blocks[block].number = number;
            }
            (next, number) = (self.next_block(block), number + 1);
        }
        number
    }

    pub fn set_live_ins(&mut self, block: Block, live_ins: impl IntoIterator<Item = PhysReg>) {
        let data = self.block_mut(block);
        data.live_ins = live_ins.into_iter().collect();
        data.live_in_lanes.clear();
    }

    /// Reserves capacity for `inst_count` more instructions with four operands each.
    pub(crate) fn reserve(&mut self, inst_count: usize) {
        self.insts.reserve_exact(inst_count);
        self.operands.reserve_exact(4 * inst_count);
        self.layout.reserve(self.insts.len() + inst_count);
    }

    pub fn add_address(&mut self, address: Address) -> AddressRef {
        self.addresses.push(address)
    }

    /// Creates an instruction that is not yet in any block. `operands` includes the implicit ones.
    pub fn add_inst(&mut self, opcode: Opcode, operands: &[Operand], location: DebugLoc) -> Inst {
        let start = self.operands.len() as u32;
        self.operands.extend_from_slice(operands);
        self.insts.push(InstData {
            opcode,
            flags: InstFlags::empty(),
            properties: self.description.opcode(opcode).flags(),
            operands: start..self.operands.len() as u32,
            memory_operands: 0..0,
            location,
            debug_number: 0,
            attributes: None.into(),
            spelling: Spelling::default(),
        })
    }

    /// Like [`add_inst`](Self::add_inst), with the opcode's own implicit operands after `explicit`.
    pub(crate) fn build_inst(&mut self, opcode: Opcode, explicit: &[Operand], location: DebugLoc) -> Inst {
        let inst = self.add_inst(opcode, explicit, location);
        let info = self.description.opcode(opcode);
        let defs = info.implicit_defs().map(|reg| RegOperand::new(reg, RegFlags::IMPLICIT | RegFlags::DEF));
        let uses = info.implicit_uses().map(|reg| RegOperand::new(reg, RegFlags::IMPLICIT));
        self.operands.extend(defs.chain(uses).map(Operand::Reg));
        self.insts[inst].operands.end = self.operands.len() as u32;
        inst
    }

    /// Clones an instruction that is not a bundle header. The clone is in no block.
    pub(crate) fn copy_inst(&mut self, inst: Inst) -> Inst {
        let mut data = self[inst].clone();
        let start = self.operands.len() as u32;
        self.operands.extend_from_within(to_usize_range(&data.operands));
        data.operands = start..self.operands.len() as u32;
        data.attributes = data.attributes.map(|old| self.attributes.push(self.attributes[old].clone())).into();
        self.insts.push(data)
    }

    fn inst_mut(&mut self, inst: Inst) -> &mut InstData {
        self.mark_changed();
        if let Some(block) = self.parent(inst) {
            self.layout.increment_revision(block);
        }
        &mut self.insts[inst]
    }

    #[inline]
    pub fn opcode_name(&self, inst: Inst) -> &'a str {
        self.description.opcode(self[inst].opcode).name()
    }

    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[to_usize_range(&self[inst].operands)]
    }

    pub fn operands_mut(&mut self, inst: Inst) -> &mut [Operand] {
        let data = self.inst_mut(inst);
        data.spelling.head = 0;
        let range = to_usize_range(&data.operands);
        &mut self.operands[range]
    }

    /// The register operands of `inst` other than `$noreg`.
    #[inline]
    pub fn regs(&self, inst: Inst) -> impl Iterator<Item = &RegOperand> + Clone {
        self.operands(inst).iter().filter_map(Operand::reg)
    }

    /// Whether `inst` has a def of any part of `reg`.
    pub fn defines_register(&self, inst: Inst, reg: PhysReg) -> bool {
        let mut defs = self.regs(inst).filter(|operand| operand.is_def()).filter_map(|def| def.reg.physical());
        defs.any(|def| self.description.registers_overlap(def, reg))
    }

    /// The blocks that the operands of `inst` reference.
    pub fn referenced_blocks(&self, inst: Inst) -> impl Iterator<Item = Block> {
        self.operands(inst).iter().filter_map(|operand| match *operand {
            Operand::Address(address) => match self[address].base {
                AddressBase::Block(block) => Some(block),
                _ => None,
            },
            _ => operand.block(),
        })
    }

    /// The registers that a call preserves, if `operand` is a register mask.
    pub(crate) fn get_preserved_registers(&self, operand: &Operand) -> Option<RegSet> {
        match *operand {
            Operand::RegMask(mask) => Some(self.description.get_preserved_registers(mask)),
            Operand::Literal(LiteralKind::CustomRegMask, text) => {
                let names = self.text(text).split([',', ')', '$']).skip(1);
                Some(names.filter_map(|name| self.description.find_register(name.as_bytes())).collect())
            }
            _ => None,
        }
    }

    pub fn memory_operands(&self, inst: Inst) -> &[MemOperand] {
        &self.memory_operands[to_usize_range(&self[inst].memory_operands)]
    }

    pub fn set_memory_operands(&mut self, inst: Inst, accesses: &[MemOperand]) {
        let start = self.memory_operands.len() as u32;
        self.memory_operands.extend_from_slice(accesses);
        let data = self.inst_mut(inst);
        data.memory_operands = start..start + accesses.len() as u32;
        data.spelling.memory = 0;
        data.spelling.attributes_unchanged = false;
    }

    pub fn set_flags(&mut self, inst: Inst, flags: InstFlags) {
        if self[inst].flags != flags {
            let data = self.inst_mut(inst);
            data.flags = flags;
            data.spelling.head = 0;
        }
    }

    pub fn set_location(&mut self, inst: Inst, location: DebugLoc) {
        if self[inst].location != location {
            let data = self.inst_mut(inst);
            data.location = location;
            data.spelling.attributes_unchanged = false;
        }
    }

    pub fn set_debug_number(&mut self, inst: Inst, number: Option<u32>) {
        if self[inst].debug_number() != number {
            let data = self.inst_mut(inst);
            data.debug_number = number.unwrap_or(0);
            data.spelling.attributes_unchanged = false;
        }
    }

    #[inline]
    pub fn attributes(&self, inst: Inst) -> Option<&Attributes> {
        self[inst].attributes.map(|attributes| &self.attributes[attributes])
    }

    pub fn attributes_mut(&mut self, inst: Inst) -> &mut Attributes {
        let attributes = self[inst].attributes.expand().unwrap_or_else(|| self.attributes.push(Attributes::default()));
        let data = self.inst_mut(inst);
        data.attributes = attributes.into();
        data.spelling.attributes_unchanged = false;
        &mut self.attributes[attributes]
    }

    /// The bundled instructions, if `inst` is a bundle header.
    #[inline]
    pub fn bundled(&self, inst: Inst) -> &[Inst] {
        self.attributes(inst).map_or(&[], |attributes| &attributes.bundled)
    }

    #[inline]
    pub fn iter_bundle(&self, inst: Inst) -> impl Iterator<Item = Inst> + Clone {
        once(inst).chain(self.bundled(inst).iter().copied())
    }

    /// Appends `member`, which is in no block, to the bundle of `header`.
    pub fn add_to_bundle(&mut self, header: Inst, member: Inst) {
        let properties = self[member].properties;
        self.insts[header].properties |= properties;
        self.attributes_mut(header).bundled.push(member);
    }
}

#[inline]
fn to_usize_range(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

macro_rules! index_arenas {
    ($($key:ty => $arena:ident: $data:ty),*) => {$(
        impl Index<$key> for Function<'_> {
            type Output = $data;

            #[inline]
            fn index(&self, key: $key) -> &$data {
                &self.$arena[key]
            }
        }
    )*};
}

index_arenas! {
    Block => blocks: BlockData,
    Inst => insts: InstData,
    AddressRef => addresses: Address,
    VirtReg => virtual_regs: VirtRegData
}

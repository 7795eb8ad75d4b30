//! The attributes and live-ins of a basic block.

use bitflags::bitflags;
use mir_targets::PhysReg;
use smallvec::SmallVec;

use super::Text;

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct BlockFlags: u8 {
        const MACHINE_ADDRESS_TAKEN = 1;
        const LANDING_PAD = 1 << 1;
        const ASM_GOTO_TARGET = 1 << 2;
        const FUNCLET_ENTRY = 1 << 3;
        const EH_SCOPE_ENTRY = 1 << 4;
        const EH_CONTINUATION = 1 << 5;
    }
}

/// The IR block that a machine block was lowered from.
#[derive(Clone, Copy, Debug, Default)]
pub enum IrBlockRef {
    #[default]
    None,
    /// A name that is valid in the label, as in `bb.0.entry`.
    Plain(Text),
    /// What follows `%ir-block.`: a number, or a name in quotes.
    Reference(Text),
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// The `N` of `bb.N`. Numbers are unique, but need not follow the layout.
    pub number: u32,
    pub ir_block: IrBlockRef,
    pub flags: BlockFlags,
    /// The `%ir-block.x` whose address is taken, or empty.
    pub ir_address_taken: Text,
    /// In bytes. Zero if unspecified, as is `call_frame_size`.
    pub alignment: u32,
    pub call_frame_size: u32,
    /// The value of `bbsections`, or empty.
    pub section: Text,
    /// The value of `bb_id`, or empty.
    pub id: Text,
    pub live_ins: SmallVec<PhysReg, 16>,
    /// The lane masks of those live-ins that have one, by index into `live_ins`.
    pub live_in_lanes: Vec<(u32, u64)>,
    /// The source text of the live-in list, if it is still canonical. Otherwise empty.
    pub(crate) live_in_spelling: Text,
    /// The label in the input, for diagnostics.
    pub(crate) label: Text,
}

impl BlockData {
    pub fn is_landing_pad(&self) -> bool {
        self.flags.contains(BlockFlags::LANDING_PAD)
    }

    pub fn is_address_taken(&self) -> bool {
        self.flags.contains(BlockFlags::MACHINE_ADDRESS_TAKEN) || !self.ir_address_taken.is_empty()
    }

    /// Whether control can enter this block other than by a branch or a fall-through.
    pub(crate) fn has_implicit_entry(&self) -> bool {
        !self.flags.is_empty()
    }
}

//! Typed indices into a function's arenas.

use cranelift_entity::entity_impl;

/// A basic block. Its number in the text is [`BlockData::number`](super::BlockData::number).
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// An instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

/// An edge of the control-flow graph.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Edge(u32);
entity_impl!(Edge, "edge");

/// A virtual register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VirtReg(u32);
entity_impl!(VirtReg, "vreg");

/// An [`Address`](super::Address), kept out of line so that operands stay small.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AddressRef(u32);
entity_impl!(AddressRef, "address");

/// The index of an instruction's [`Attributes`](super::Attributes), which are stored out of line because they are rare.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct AttributesRef(u32);
entity_impl!(AttributesRef, "attributes");

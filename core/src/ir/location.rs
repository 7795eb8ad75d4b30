//! Source locations of machine instructions.

use cranelift_entity::{PrimaryMap, entity_impl};

use super::MetadataId;

/// The index of a location written inline as `!DILocation(...)`, because the IR has no node for it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct InlineLocation(u32);
entity_impl!(InlineLocation, "loc");

/// The inline locations of one function.
pub type Locations = PrimaryMap<InlineLocation, Location>;

/// The debug location of an instruction. Values that are not `==` may still be structurally equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum DebugLoc {
    #[default]
    None,
    Node(MetadataId),
    Inline(InlineLocation),
}

/// The fields of a `DILocation`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub line: u32,
    pub column: u16,
    pub scope: MetadataId,
    pub inlined_at: DebugLoc,
    pub is_implicit_code: bool,
    pub atom_group: u64,
    pub atom_rank: u8,
}

impl Location {
    /// The maximum nesting depth of `inlinedAt: !DILocation(...)`. Compiler output is typically below 100.
    pub(crate) const MAX_DEPTH: usize = 1000;
}

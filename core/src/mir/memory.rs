//! The memory operands of an instruction.

use bitflags::bitflags;
use cranelift_entity::packed_option::PackedOption;

use super::{Function, Inst, StackSlot, Text, keywords};
use crate::ir::MetadataId;

bitflags! {
    /// In the order in which they are printed.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct MemFlags: u8 {
        const VOLATILE = 1;
        const NON_TEMPORAL = 1 << 1;
        const DEREFERENCEABLE = 1 << 2;
        const INVARIANT = 1 << 3;
        const LOAD = 1 << 4;
        const STORE = 1 << 5;
    }
}

keywords! {
    pub enum AtomicOrdering {
        Unordered = "unordered",
        Monotonic = "monotonic",
        Acquire = "acquire",
        Release = "release",
        AcquireRelease = "acq_rel",
        SequentiallyConsistent = "seq_cst",
    }
}

keywords! {
    /// The kinds of metadata that an access can carry, in the order in which they are printed.
    pub enum MemHint {
        Tbaa = "tbaa",
        AliasScope = "alias.scope",
        NoAlias = "noalias",
        NoAliasAddressSpace = "noalias.addrspace",
        Range = "range",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pointer {
    #[default]
    Unknown,
    /// `%ir.x`, `@g`, or a constant in backticks.
    Ir(Text),
    Slot(StackSlot),
    /// The outgoing arguments.
    Stack,
    Got,
    JumpTable,
    ConstantPool,
    /// `call-entry @f` or `custom "x"`.
    Other(Text),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemOperand {
    pub flags: MemFlags,
    pub ordering: Option<AtomicOrdering>,
    pub failure_ordering: Option<AtomicOrdering>,
    /// The target's own flags, in their quotes, or empty.
    pub target_flags: Text,
    /// The quoted name in `syncscope(...)`, or empty.
    pub sync_scope: Text,
    /// The type, such as `s32`, or empty for `unknown-size`.
    pub ty: Text,
    /// The minimum size in bytes; a scalable vector may be larger.
    pub size: u32,
    pub pointer: Pointer,
    pub offset: i64,
    /// The logarithm of the pointer's alignment, before `offset` is added.
    pub base_alignment_log2: u8,
    pub address_space: u32,
    /// Indexed by [`MemHint`].
    pub hints: [PackedOption<MetadataId>; 5],
}

impl MemOperand {
    /// The maximum number of memory operands of one instruction. It bounds the quadratic time of merging two lists.
    pub(crate) const MAX_COUNT: usize = 1024;

    /// Whether the access may not be reordered with others.
    pub fn is_ordered(&self) -> bool {
        self.flags.contains(MemFlags::VOLATILE) || self.ordering.is_some_and(|order| order != AtomicOrdering::Unordered)
    }
}

impl Function<'_> {
    /// Whether the pointer of `access` is an IR value of the function, which can differ in each iteration of a loop.
    fn has_local_pointer(&self, access: &MemOperand) -> bool {
        matches!(access.pointer, Pointer::Ir(name) if self.text(name).starts_with('%'))
    }

    /// Removes the alias information of `inst` that is valid only within one iteration of a loop: pointers that are IR
    /// values of the function, and alias scopes.
    pub(crate) fn drop_iteration_alias_info(&mut self, inst: Inst) {
        let drop_alias_info = |&(mut access): &MemOperand| {
            if self.has_local_pointer(&access) {
                access.base_alignment_log2 = access.base_alignment_log2.min(access.offset.trailing_zeros() as u8);
                (access.pointer, access.offset) = (Pointer::Unknown, 0);
            }
            access.hints[MemHint::AliasScope as usize] = None.into();
            access.hints[MemHint::NoAlias as usize] = None.into();
            access
        };
        let mut accesses: Vec<_> = self.memory_operands(inst).iter().map(drop_alias_info).collect();
        if accesses != self.memory_operands(inst) {
            accesses.dedup_by(|a, b| self.is_identical_access(a, b));
            self.set_memory_operands(inst, &accesses);
        }
    }

    /// Whether `inst` is known to read only dereferenceable, invariant memory.
    pub(crate) fn loads_constant_memory(&self, inst: Inst) -> bool {
        let is_constant = |access: &MemOperand| match access.pointer {
            _ if access.is_ordered() || access.flags.contains(MemFlags::STORE) => false,
            _ if access.flags.contains(MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE) => true,
            Pointer::Got | Pointer::JumpTable | Pointer::ConstantPool => true,
            // A tail call overwrites the incoming arguments.
            Pointer::Slot(slot) => self.frame()[slot].is_immutable == Some(true) && !self.frame().info.has_tail_call,
            Pointer::Unknown | Pointer::Ir(_) | Pointer::Stack | Pointer::Other(_) => false,
        };
        let accesses = self.memory_operands(inst);
        !accesses.is_empty() && accesses.iter().all(is_constant)
    }
}

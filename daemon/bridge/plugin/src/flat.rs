//! The FFI types shared by C++ and Rust. `llvm/flat.h` is generated from this file.
//!
//! Blocks and instructions are numbered in layout order, including bundled instructions. Child items are stored
//! consecutively in shared arrays, and each parent stores only its item count.

#![expect(dead_code, reason = "only C++ constructs the inputs, and only C++ reads the steps")]

use std::marker::PhantomData;

/// An opaque handle to an LLVM object, used only for equality. Zero means null.
pub(crate) type Id = u32;

#[repr(C)]
pub(crate) struct Slice<'a, T> {
    data: *const T,
    size: usize,
    items: PhantomData<&'a [T]>,
}

impl<'a, T> Slice<'a, T> {
    pub(crate) fn new(items: &'a [T]) -> Self {
        Self { data: items.as_ptr(), size: items.len(), items: PhantomData }
    }

    pub(crate) fn get(&self) -> &'a [T] {
        if self.size == 0 {
            // An empty `std::vector` may have a null data pointer.
            return &[];
        }
        // SAFETY: both languages construct a `Slice` only from an array that outlives it.
        unsafe { std::slice::from_raw_parts(self.data, self.size) }
    }
}

/// Determines the meaning of an operand's `index` and `value`.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum OperandKind {
    /// The register and its sub-register index.
    Register,
    /// Only `value` is used.
    Immediate,
    Block,
    /// An index into the fixed objects followed by the local ones.
    FrameIndex,
    /// `ConstantPool` to `Symbol`: `index` is an index or an [`Id`], and `value` is an offset.
    ConstantPool,
    JumpTable,
    Global,
    External,
    BlockAddress,
    Symbol,
    /// An index into [`Function::register_masks`].
    RegisterMask,
    /// An [`Id`].
    Metadata,
    /// An index into [`Function::expressions`].
    Expression,
    /// The debug instruction number and the operand index.
    InstrRef,
    /// The directive's unique CFI index.
    Cfi,
    /// An [`Id`].
    Opaque,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct RegisterFlags {
    pub(crate) is_implicit: bool,
    pub(crate) is_def: bool,
    pub(crate) is_internal: bool,
    pub(crate) is_dead: bool,
    pub(crate) is_killed: bool,
    pub(crate) is_undef: bool,
    pub(crate) is_early_clobber: bool,
    pub(crate) is_renamable: bool,
}

#[repr(C)]
pub(crate) struct Operand {
    pub(crate) kind: OperandKind,
    pub(crate) flags: RegisterFlags,
    pub(crate) target_flags: u16,
    pub(crate) index: u32,
    pub(crate) value: i64,
}

#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum PointerKind {
    Unknown,
    /// An argument or an instruction.
    Value,
    Constant,
    Slot,
    Stack,
    Got,
    JumpTable,
    ConstantPool,
    Other,
}

#[repr(C)]
pub(crate) struct MemAccess {
    pub(crate) kind: PointerKind,
    pub(crate) is_load: bool,
    pub(crate) is_store: bool,
    pub(crate) is_volatile: bool,
    pub(crate) is_non_temporal: bool,
    pub(crate) is_dereferenceable: bool,
    pub(crate) is_invariant: bool,
    /// The value of LLVM's `AtomicOrdering`.
    pub(crate) ordering: u8,
    /// A frame index, encoded as for [`OperandKind::FrameIndex`], or otherwise an [`Id`].
    pub(crate) pointer: u32,
    pub(crate) address_space: u32,
    /// In bytes, or zero unless it is known exactly.
    pub(crate) size: u32,
    pub(crate) offset: i64,
}

#[repr(C)]
pub(crate) struct Inst {
    pub(crate) opcode: u16,
    pub(crate) is_in_bundle: bool,
    pub(crate) has_symbol: bool,
    /// The bits of `InstFlags`.
    pub(crate) flags: u32,
    pub(crate) operand_count: u32,
    pub(crate) access_count: u32,
    pub(crate) debug_number: u32,
    /// Set only for debug instructions.
    pub(crate) inlined_at: Id,
    pub(crate) heap_alloc_marker: Id,
    pub(crate) pc_sections: Id,
    pub(crate) mmra: Id,
    pub(crate) deactivation_symbol: Id,
    pub(crate) cfi_type: u32,
}

#[repr(C)]
pub(crate) struct Block {
    pub(crate) is_address_taken: bool,
    pub(crate) is_landing_pad: bool,
    pub(crate) is_asm_goto_target: bool,
    pub(crate) is_funclet_entry: bool,
    pub(crate) is_eh_scope_entry: bool,
    pub(crate) is_eh_continuation: bool,
    pub(crate) call_frame_size: u32,
    pub(crate) inst_count: u32,
    pub(crate) live_in_count: u32,
}

#[repr(C)]
pub(crate) struct Edge {
    pub(crate) from: u32,
    pub(crate) to: u32,
    pub(crate) probability: u32,
}

#[repr(C)]
pub(crate) struct StackObject {
    pub(crate) offset: i64,
    pub(crate) size: u64,
    pub(crate) saved_register: u16,
    pub(crate) is_restored: bool,
    pub(crate) is_spill_slot: bool,
    pub(crate) is_variable_sized: bool,
    pub(crate) is_immutable: bool,
    pub(crate) is_aliased: bool,
    /// The object is dead, or is not on the default stack, so its offset is not in bytes.
    pub(crate) has_unknown_offset: bool,
}

/// An entry of `debugValueSubstitutions`.
#[repr(C)]
pub(crate) struct Substitution {
    pub(crate) from_number: u32,
    pub(crate) from_operand: u32,
    pub(crate) to_number: u32,
    pub(crate) to_operand: u32,
    pub(crate) sub_reg: u32,
}

#[repr(C)]
pub(crate) struct Function<'a> {
    pub(crate) blocks: Slice<'a, Block>,
    pub(crate) edges: Slice<'a, Edge>,
    pub(crate) live_ins: Slice<'a, u16>,
    pub(crate) insts: Slice<'a, Inst>,
    pub(crate) operands: Slice<'a, Operand>,
    pub(crate) accesses: Slice<'a, MemAccess>,
    /// Each element is a complete `!DIExpression(...)`.
    pub(crate) expressions: Slice<'a, Slice<'a, u8>>,
    /// Each mask has one bit per register, set if a call preserves the register.
    pub(crate) register_masks: Slice<'a, Slice<'a, u32>>,
    pub(crate) fixed_objects: Slice<'a, StackObject>,
    pub(crate) local_objects: Slice<'a, StackObject>,
    pub(crate) substitutions: Slice<'a, Substitution>,
    pub(crate) reserved: Slice<'a, u16>,
    pub(crate) callee_saved: Slice<'a, u16>,
    pub(crate) is_callee_saved_info_valid: bool,
    pub(crate) has_calls: bool,
    pub(crate) has_tail_call: bool,
    pub(crate) has_funclets: bool,
    pub(crate) returns_twice: bool,
    pub(crate) uses_instr_refs: bool,
}

/// One change to LLVM's function.
#[derive(Clone, Copy, Debug)]
#[repr(C, u8)]
pub(crate) enum Step {
    MoveBefore {
        inst: u32,
        before: u32,
    },
    MoveToStart {
        inst: u32,
        block: u32,
    },
    MoveToEnd {
        inst: u32,
        block: u32,
    },
    Erase {
        inst: u32,
    },
    /// Merges the debug locations and the memory operands.
    MergeMetadata {
        kept: u32,
        duplicate: u32,
    },
    /// Removes alias scopes, and pointers that are not constants, from the memory operands.
    DropIterationAliasInfo {
        inst: u32,
    },
    SetFlags {
        inst: u32,
        flags: u32,
    },
    SetRegister {
        inst: u32,
        operand: u32,
        register: u32,
        flags: RegisterFlags,
    },
    SetDebugNumber {
        inst: u32,
        number: u32,
    },
    Substitute {
        from_number: u32,
        from_operand: u32,
        to_number: u32,
        to_operand: u32,
    },
    /// This and the next two steps create a debug value, which a later move step inserts into a block.
    Copy {
        copy: u32,
        value: u32,
    },
    /// Like `Copy`, with `$noreg` for each debug operand.
    CopyUndefined {
        copy: u32,
        value: u32,
    },
    /// Like `Copy`, but creates an undef `DBG_VALUE` that keeps only the expression's fragment.
    CopyFragmentUndefined {
        copy: u32,
        value: u32,
    },
    ClearLiveIns {
        block: u32,
    },
    AddLiveIn {
        block: u32,
        register: u32,
    },
}

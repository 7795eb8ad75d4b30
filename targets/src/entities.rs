//! Typed indices into a description. Except for an opcode, each has the number that LLVM gives it.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::ReservedValue;

/// Defines a 16-bit index type, which keeps operands small. cranelift-entity's macro defines 32-bit indices.
macro_rules! entity {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) u16);

        impl $name {
            /// The row in the description's tables.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl EntityRef for $name {
            #[inline]
            fn new(index: usize) -> Self {
                debug_assert!(index < usize::from(u16::MAX));
                Self(index as u16)
            }

            #[inline]
            fn index(self) -> usize {
                self.0.into()
            }
        }

        impl ReservedValue for $name {
            #[inline]
            fn reserved_value() -> Self {
                Self(u16::MAX)
            }

            #[inline]
            fn is_reserved_value(&self) -> bool {
                self.0 == u16::MAX
            }
        }
    };
}

entity! {
    /// A machine, pseudo or generic instruction. LLVM's own number is [`crate::OpcodeInfo::llvm_number`].
    Opcode
}
entity! {
    /// A physical register.
    PhysReg
}
entity! {
    /// A part of a register, such as `sub_32bit`.
    SubRegIndex
}
entity! {
    /// A register class, such as `gr64`.
    RegClass
}
entity! {
    /// A named set of registers that a call preserves, such as `csr_64`.
    RegMask
}

impl PhysReg {
    /// `$noreg`.
    pub const NONE: Self = Self(0);
}

impl SubRegIndex {
    /// The whole register.
    pub const NONE: Self = Self(0);
}

macro_rules! shared_opcodes {
    ($($name:ident = $number:literal,)*) => {
        /// Opcodes that every target and LLVM version has. Each has the same index in every description: its number
        /// in LLVM 22.
        impl Opcode {
            $(pub const $name: Self = Self($number);)*

            /// The constants and their names, sorted by index.
            pub const SHARED: &[(Self, &str)] = &[$((Self::$name, stringify!($name))),*];
        }
    };
}

shared_opcodes! {
    PHI = 0,
    INLINEASM = 1,
    INLINEASM_BR = 2,
    CFI_INSTRUCTION = 3,
    EH_LABEL = 4,
    GC_LABEL = 5,
    ANNOTATION_LABEL = 6,
    KILL = 7,
    EXTRACT_SUBREG = 8,
    INSERT_SUBREG = 9,
    IMPLICIT_DEF = 10,
    SUBREG_TO_REG = 12,
    COPY_TO_REGCLASS = 13,
    DBG_VALUE = 14,
    DBG_VALUE_LIST = 15,
    DBG_INSTR_REF = 16,
    DBG_PHI = 17,
    DBG_LABEL = 18,
    REG_SEQUENCE = 19,
    COPY = 20,
    BUNDLE = 22,
    LIFETIME_START = 23,
    LIFETIME_END = 24,
    PSEUDO_PROBE = 25,
    ARITH_FENCE = 26,
    STACKMAP = 27,
    FENTRY_CALL = 28,
    PATCHPOINT = 29,
    LOAD_STACK_GUARD = 30,
    PREALLOCATED_SETUP = 31,
    PREALLOCATED_ARG = 32,
    STATEPOINT = 33,
    LOCAL_ESCAPE = 34,
    FAULTING_OP = 35,
    PATCHABLE_OP = 36,
    PATCHABLE_FUNCTION_ENTER = 37,
    PATCHABLE_RET = 38,
    PATCHABLE_FUNCTION_EXIT = 39,
    PATCHABLE_TAIL_CALL = 40,
    PATCHABLE_EVENT_CALL = 41,
    PATCHABLE_TYPED_EVENT_CALL = 42,
    ICALL_BRANCH_FUNNEL = 43,
    MEMBARRIER = 45,
    JUMP_TABLE_DEBUG_INFO = 46,
    CONVERGENCECTRL_ENTRY = 48,
    CONVERGENCECTRL_ANCHOR = 49,
    CONVERGENCECTRL_LOOP = 50,
    CONVERGENCECTRL_GLUE = 51,
    G_PHI = 74,
}

//! The MIR syntax of each LLVM version. No other file of the reader or the printer names a version.

use bitflags::bitflags;
use mir_targets::LlvmVersion;

bitflags! {
    /// The constructs that only some versions have. The empty set is the syntax that all have in common.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Dialect: u32 {
        // Keys of a function.
        const EH_CATCHRET = 1;
        const EH_CONT_TARGET = 1 << 1;
        /// `noPhis`, `isSSA`, `noVRegs` and `hasFakeUses`. Without them, the reader computes the properties.
        const PROPERTIES = 1 << 2;
        const REGISTER_FLAGS = 1 << 3;
        /// `split-from` and `assigned-phys`.
        const REGISTER_ASSIGNMENTS = 1 << 4;
        const CALLED_GLOBALS = 1 << 5;
        const CALLEE_TYPE_IDS = 1 << 6;
        const PREFETCH_TARGETS = 1 << 7;
        const FRAME_POINTER_POLICY = 1 << 8;
        /// `savePoint` and `restorePoint` are one block each, and are printed even if empty.
        const SCALAR_SAVE_POINTS = 1 << 9;
        const SAVE_POINT_LISTS = 1 << 10;
        /// `stackSizeSVE`.
        const SINGLE_SVE_STACK = 1 << 11;
        /// `stackSizeZPR`, `stackSizePPR` and the stack ID `scalable-predicate-vector`.
        const SPLIT_SVE_STACK = 1 << 12;
        /// `hasStackFrame` and `hasStreamingModeChanges`.
        const AARCH64_FRAME_STATE = 1 << 13;

        // Names in a body, which `VERSIONED_NAMES` lists.
        const SAME_SIGN = 1 << 14;
        const IN_BOUNDS = 1 << 15;
        const LR_SPLIT = 1 << 16;
        const EH_SCOPE_ENTRY = 1 << 17;
        const DEACTIVATION_SYMBOL = 1 << 18;
        const LANE_MASK_OPERAND = 1 << 19;
        const NOALIAS_ADDRSPACE = 1 << 20;
        const SOURCE_ATOMS = 1 << 21;
        const CFI_SIGN_WITH_PC = 1 << 22;

        // Operand forms.
        /// The types `i32`, `f32` and `bf16` besides `s32`.
        const INTEGER_AND_FLOAT_TYPES = 1 << 23;
        /// `regdef:GR32` instead of `2359306 /* regdef:GR32 */`.
        const SYMBOLIC_ASM_FLAGS = 1 << 24;
        /// `f0x3F9E0652`, `+inf` and `-qnan`, and decimals for every floating-point type.
        const TYPED_FLOAT_LITERALS = 1 << 25;

        // Whitespace and defects.
        /// An empty line above each `...`.
        const BLANK_LINE_BEFORE_END = 1 << 26;
        /// Two spaces between a comma and a trailing attribute, such as `debug-location`.
        const PADDED_ATTRIBUTES = 1 << 27;
        /// llc prints the flag `nusw` and cannot parse it.
        const UNPARSABLE_NUSW = 1 << 28;
        /// llc prints a scalable vector as the type of a memory operand, and aborts on parsing it.
        const UNPARSABLE_SCALABLE_ACCESS = 1 << 29;
    }
}

/// Builds a dialect from an older one.
macro_rules! derive_dialect {
    ($base:expr, add [$($added:ident),*], remove [$($removed:ident),*]) => {
        $base$(.union(Dialect::$added))*$(.difference(Dialect::$removed))*
    };
}

const LLVM_19: Dialect = derive_dialect! { Dialect::empty(),
    add [EH_CATCHRET, SCALAR_SAVE_POINTS, BLANK_LINE_BEFORE_END, UNPARSABLE_NUSW, UNPARSABLE_SCALABLE_ACCESS],
    remove []
};
const LLVM_20: Dialect = derive_dialect! { LLVM_19,
    add [PROPERTIES, REGISTER_FLAGS, CALLED_GLOBALS, SAME_SIGN, CFI_SIGN_WITH_PC],
    remove [UNPARSABLE_SCALABLE_ACCESS]
};
const LLVM_21: Dialect = derive_dialect! { LLVM_20,
    add [EH_CONT_TARGET, SINGLE_SVE_STACK, SOURCE_ATOMS, PADDED_ATTRIBUTES],
    remove [EH_CATCHRET, BLANK_LINE_BEFORE_END, UNPARSABLE_NUSW]
};
const LLVM_22: Dialect = derive_dialect! { LLVM_21,
    add [
        SAVE_POINT_LISTS, CALLEE_TYPE_IDS, SPLIT_SVE_STACK, AARCH64_FRAME_STATE, IN_BOUNDS, EH_SCOPE_ENTRY,
        DEACTIVATION_SYMBOL, LANE_MASK_OPERAND, NOALIAS_ADDRSPACE
    ],
    remove [SCALAR_SAVE_POINTS, SINGLE_SVE_STACK, PADDED_ATTRIBUTES]
};
const LLVM_23: Dialect = derive_dialect! { LLVM_22,
    add [
        FRAME_POINTER_POLICY, REGISTER_ASSIGNMENTS, PREFETCH_TARGETS, LR_SPLIT, INTEGER_AND_FLOAT_TYPES,
        SYMBOLIC_ASM_FLAGS, TYPED_FLOAT_LITERALS
    ],
    remove []
};

/// The flags, attributes, fields and keywords that only some versions have.
const VERSIONED_NAMES: [(&str, Dialect); 11] = [
    ("samesign", Dialect::SAME_SIGN),
    ("inbounds", Dialect::IN_BOUNDS),
    ("lr-split", Dialect::LR_SPLIT),
    ("ehscope-entry", Dialect::EH_SCOPE_ENTRY),
    ("deactivation-symbol", Dialect::DEACTIVATION_SYMBOL),
    ("lanemask", Dialect::LANE_MASK_OPERAND),
    ("noalias.addrspace", Dialect::NOALIAS_ADDRSPACE),
    ("atomGroup", Dialect::SOURCE_ATOMS),
    ("atomRank", Dialect::SOURCE_ATOMS),
    ("negate_ra_sign_state_with_pc", Dialect::CFI_SIGN_WITH_PC),
    ("scalable-predicate-vector", Dialect::SPLIT_SVE_STACK),
];

impl Dialect {
    #[inline]
    pub(super) const fn of(version: LlvmVersion) -> Self {
        match version {
            LlvmVersion::V19 => LLVM_19,
            LlvmVersion::V20 => LLVM_20,
            LlvmVersion::V21 => LLVM_21,
            LlvmVersion::V22 => LLVM_22,
            LlvmVersion::V23 => LLVM_23,
        }
    }

    /// The text after the last line of the IR or of a body.
    #[inline]
    pub(super) fn get_document_end(self) -> &'static str {
        if self.contains(Self::BLANK_LINE_BEFORE_END) { "\n...\n" } else { "...\n" }
    }

    /// The construct that a version needs in order to have `name`. Empty for most names.
    pub(super) fn get_required_by(name: &str) -> Self {
        VERSIONED_NAMES.iter().find(|(known, _)| *known == name).map_or(Self::empty(), |&(_, required)| required)
    }

    /// The versions that have all of these constructs, oldest first.
    pub(super) fn list_versions(self) -> Vec<LlvmVersion> {
        LlvmVersion::ALL.into_iter().filter(|&version| Self::of(version).contains(self)).collect()
    }
}

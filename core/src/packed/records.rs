//! The stored order of every field, variant and flag. Any change here needs a new version of the format.

use super::codec::{
    Codec, RecordReader, RecordWriter, error_invalid_reference, impl_codec, impl_enum_codec, impl_flags_codec,
    impl_struct_codec,
};
use crate::Result;
use crate::ir::{DebugLoc, Location};
use crate::mir::*;

impl_struct_codec! {
    Frame {
        name, alignment, exposes_returns_twice, legalized, reg_bank_selected, selected, failed_isel, tracks_liveness,
        has_win_cfi, no_phis, is_ssa, no_vregs, has_fake_uses, calls_eh_return, calls_unwind_init, has_eh_cont_target,
        has_eh_scopes, has_eh_funclets, is_outlined, uses_debug_instr_ref, fails_verification,
        tracks_debug_user_values, registers, live_ins, callee_saved_registers, info, fixed_stack, stack, entry_values,
        call_sites, substitutions, constants, target_info, jump_tables, machine_metadata, called_globals,
        prefetch_targets since 2,
    }
    FrameInfo {
        is_frame_address_taken, is_return_address_taken, has_stack_map, has_patch_point, stack_size, offset_adjustment,
        max_alignment, adjusts_stack, has_calls, stack_protector, function_context, max_call_frame_size,
        codeview_callee_saved_bytes, has_opaque_sp_adjustment, has_va_start, has_must_tail_in_var_arg_func,
        has_tail_call, is_callee_saved_info_valid, local_frame_size, save_points, restore_points,
        frame_pointer_policy since 2,
    }
    RegisterEntry { reg, class, preferred, flags, split_from since 2, assigned since 2 }
    FunctionLiveIn { reg, virtual_reg }
    SavePoint { block, registers }
    StackObject {
        id, name, kind, offset, size, alignment, stack_id, is_immutable, is_aliased, saved_register, is_restored,
        local_offset, variables,
    }
    SlotVariables { variables, expressions, locations }
    EntryValue { reg, variables }
    CallSite { call, forwarded, callee_type_ids }
    ForwardedArgument { argument, reg }
    CalledGlobal { call, callee, flags }
    Substitution { from_number, from_operand, to_number, to_operand, sub_reg }
    Constant { id, value, alignment, is_target_specific }
    TargetInfo { amx_model, has_red_zone, zpr_stack_size, ppr_stack_size, has_stack_frame, has_streaming_mode_changes }
    JumpTables { kind, entries }
    JumpTable { id, blocks }
    MachineMetadata { id, is_distinct, elements }

    VirtRegData { number, name, class, ty, def_count }
    Location { line, column, scope, inlined_at, is_implicit_code, atom_group, atom_rank }
    BlockData {
        number, ir_block, flags, ir_address_taken, alignment, call_frame_size, section, id, live_ins, live_in_lanes,
        label;
        live_in_spelling
    }
    Spelling { line, head, memory, attributes_unchanged }
    RegOperand { reg, sub_reg, flags, tied_def }
    Address { base, offset, target_flags }
    MemOperand {
        flags, ordering, failure_ordering, target_flags, sync_scope, ty, size, pointer, offset, base_alignment_log2,
        address_space, hints,
    }
}

impl_enum_codec! {
    Operand {
        0 => Reg(operand),
        1 => Imm(value),
        2 => SubRegIndex(index),
        3 => Block(block),
        4 => Stack(slot),
        5 => Address(address),
        6 => RegMask(mask),
        7 => Metadata(metadata),
        8 => InstrRef { number, operand },
        9 => Literal(kind, text),
    }
    Reg { 0 => Physical(reg), 1 => Virtual(reg), }
    AddressBase {
        0 => Global(name),
        1 => External(name),
        2 => IrBlock(name),
        3 => Symbol(name),
        4 => TargetIndex(name),
        5 => Constant(index),
        6 => JumpTable(index),
        7 => Block(block),
        8 => Absolute,
    }
    Metadata { 0 => Node(node), 1 => Expression(text), 2 => Location(location), }
    LiteralKind {
        0 => TypedInteger, 1 => Float, 2 => CustomRegMask, 3 => LiveOut, 4 => Cfi, 5 => Intrinsic, 6 => Predicate,
        7 => ShuffleMask, 8 => LaneMask, 9 => FlaggedStackObject,
    }
    DebugLoc { 0 => None, 1 => Node(node), 2 => Inline(location), }
    Pointer {
        0 => Unknown, 1 => Ir(text), 2 => Slot(slot), 3 => Stack, 4 => Got, 5 => JumpTable, 6 => ConstantPool,
        7 => Other(text),
    }
    AtomicOrdering {
        0 => Unordered, 1 => Monotonic, 2 => Acquire, 3 => Release, 4 => AcquireRelease, 5 => SequentiallyConsistent,
    }
    IrBlockRef { 0 => None, 1 => Plain(name), 2 => Reference(name), }
    StackObjectKind { 0 => Default, 1 => SpillSlot, 2 => VariableSized, }
    StackId {
        0 => Default, 1 => SgprSpill, 2 => ScalableVector, 3 => ScalablePredicateVector, 4 => WasmLocal, 5 => NoAlloc,
    }
    FramePointerPolicy { 0 => None, 1 => NonLeaf, 2 => All, 3 => Reserved, 4 => NonLeafNoReserve, }
    AmxModel { 0 => None, 1 => DirectReg, 2 => ManagedRa, }
    JumpTableKind {
        0 => BlockAddress, 1 => GpRel64, 2 => GpRel32, 3 => LabelDifference32, 4 => LabelDifference64, 5 => Inline,
        6 => Custom32,
    }
    MachineMetadataElement { 0 => Node(node), 1 => String(text), }
}

impl_flags_codec! {
    InstFlags as u32 [
        FRAME_SETUP, FRAME_DESTROY, NO_NANS, NO_INFS, NO_SIGNED_ZEROS, ALLOW_RECIPROCAL, CONTRACT,
        APPROXIMATE_FUNCTIONS, REASSOCIATE, NO_UNSIGNED_WRAP, NO_SIGNED_WRAP, EXACT, NO_FP_EXCEPTION, NO_MERGE,
        UNPREDICTABLE, NOT_CONVERGENT, NON_NEGATIVE, DISJOINT, NO_UNSIGNED_SIGNED_WRAP, SAME_SIGN, IN_BOUNDS,
        LIVE_RANGE_SPLIT,
    ]
    RegFlags as u8 [IMPLICIT, DEF, INTERNAL, DEAD, KILLED, UNDEF, EARLY_CLOBBER, RENAMABLE]
    MemFlags as u8 [VOLATILE, NON_TEMPORAL, DEREFERENCEABLE, INVARIANT, LOAD, STORE]
    BlockFlags as u8 [MACHINE_ADDRESS_TAKEN, LANDING_PAD, ASM_GOTO_TARGET, FUNCLET_ENTRY, EH_SCOPE_ENTRY, EH_CONTINUATION]
}

type MemoryHints = [cranelift_entity::packed_option::PackedOption<crate::ir::MetadataId>; 5];

const HINT_ORDER: [MemHint; 5] =
    [MemHint::Tbaa, MemHint::AliasScope, MemHint::NoAlias, MemHint::NoAliasAddressSpace, MemHint::Range];

impl_codec! {
    Probability: |Probability(numerator), writer| numerator.write(writer), |reader| reader.read().map(Self);
    CallRef:
        |call, writer| call.inst.write(writer),
        |reader| Ok(Self { inst: reader.read()?, ..Self::default() });
    MemoryHints:
        |hints, writer| HINT_ORDER.iter().for_each(|&hint| hints[hint as usize].write(writer)),
        |reader| {
            let mut hints = Self::default();
            for hint in HINT_ORDER {
                hints[hint as usize] = reader.read()?;
            }
            Ok(hints)
        };
    StackSlot:
        |&slot, writer| match slot {
            Self::Fixed(index) => (0_u8, index).write(writer),
            Self::Local(index) => (1_u8, index).write(writer),
        },
        |reader| match reader.read::<(u8, u32)>()? {
            (0, index) if (index as usize) < reader.func.frame.fixed_stack.len() => Ok(Self::Fixed(index)),
            (1, index) if (index as usize) < reader.func.frame.stack.len() => Ok(Self::Local(index)),
            _ => Err(error_invalid_reference("a stack object")),
        };
    // Bundle members are stored after the bundle's header instruction.
    Attributes:
        |Self {
            pre_symbol, post_symbol, heap_alloc_marker, pc_sections, mmra, cfi_type, deactivation_symbol, bundled: _,
        }, writer| {
            [pre_symbol, post_symbol, deactivation_symbol].iter().for_each(|symbol| symbol.write(writer));
            [heap_alloc_marker, pc_sections, mmra].iter().for_each(|node| node.write(writer));
            cfi_type.write(writer)
        },
        |reader| Ok(Self {
            pre_symbol: reader.read()?,
            post_symbol: reader.read()?,
            deactivation_symbol: reader.read()?,
            heap_alloc_marker: reader.read()?,
            pc_sections: reader.read()?,
            mmra: reader.read()?,
            cfi_type: reader.read()?,
            bundled: Vec::new(),
        });
}

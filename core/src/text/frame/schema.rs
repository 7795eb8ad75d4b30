//! The keys of a frame, in the order in which llc prints them.

use super::codec::{
    Alignment, Bool, Codec, FlowList, KeyPresence, KeywordValue, List, Number, Optional, SizeOrUnknown, StringValue,
    record,
};
use super::references::{
    BlockName, MetadataList, NodeDefinition, PrefetchTargets, Register, RegisterId, SavePoints, SingleSavePoint,
};
use super::tree::YamlValue;
use super::writer::YamlWriter;
use crate::Result;
use crate::mir::{
    AmxModel, CallSite, CalledGlobal, Constant, EntryValue, ForwardedArgument, Frame, FrameInfo, FramePointerPolicy,
    FunctionLiveIn, JumpTable, JumpTableKind, JumpTables, RegisterEntry, SavePoint, StackId, StackObject,
    StackObjectKind, Substitution, TargetInfo,
};
use crate::text::dialect::Dialect;
use crate::text::parse::Builder;

record!(pub(in crate::text) FrameRecord = block Frame, also "body" {
    Required "name" => name: StringValue,
    UnlessSimplified "alignment" => alignment: Alignment,
    UnlessSimplified "exposesReturnsTwice" => exposes_returns_twice: Bool,
    UnlessSimplified "legalized" => legalized: Bool,
    UnlessSimplified "regBankSelected" => reg_bank_selected: Bool,
    UnlessSimplified "selected" => selected: Bool,
    UnlessSimplified "failedISel" => failed_isel: Bool,
    UnlessSimplified "tracksRegLiveness" => tracks_liveness: Bool,
    UnlessSimplified "hasWinCFI" => has_win_cfi: Bool,
    UnlessSimplified "noPhis" if PROPERTIES => no_phis: Optional<Bool>,
    UnlessSimplified "isSSA" if PROPERTIES => is_ssa: Optional<Bool>,
    UnlessSimplified "noVRegs" if PROPERTIES => no_vregs: Optional<Bool>,
    UnlessSimplified "hasFakeUses" if PROPERTIES => has_fake_uses: Optional<Bool>,
    UnlessSimplified "callsEHReturn" => calls_eh_return: Bool,
    UnlessSimplified "callsUnwindInit" => calls_unwind_init: Bool,
    UnlessSimplified "hasEHCatchret" if EH_CATCHRET => has_eh_cont_target: Bool,
    UnlessSimplified "hasEHContTarget" if EH_CONT_TARGET => has_eh_cont_target: Bool,
    UnlessSimplified "hasEHScopes" => has_eh_scopes: Bool,
    UnlessSimplified "hasEHFunclets" => has_eh_funclets: Bool,
    UnlessSimplified "isOutlined" => is_outlined: Bool,
    UnlessSimplified "debugInstrRef" => uses_debug_instr_ref: Bool,
    UnlessSimplified "failsVerification" => fails_verification: Bool,
    UnlessSimplified "tracksDebugUserValues" => tracks_debug_user_values: Bool,
    UnlessSimplified "registers" => registers: List<RegisterRecord>,
    UnlessSimplified "liveins" => live_ins: List<LiveInRecord>,
    IfNonDefault "calleeSavedRegisters" => callee_saved_registers: Optional<FlowList<Register>>,
    UnlessSimplified "frameInfo" => info: FrameInfoRecord,
    UnlessSimplified "fixedStack" => fixed_stack: List<FixedObjectRecord>,
    UnlessSimplified "stack" => stack: List<LocalObjectRecord>,
    UnlessSimplified "entry_values" => entry_values: List<EntryValueRecord>,
    UnlessSimplified "callSites" => call_sites: List<CallSiteRecord>,
    UnlessSimplified "debugValueSubstitutions" => substitutions: List<SubstitutionRecord>,
    UnlessSimplified "constants" => constants: List<ConstantRecord>,
    Always "machineFunctionInfo" => target_info: TargetInfoRecord,
    IfNonDefault "jumpTable" => jump_tables: JumpTablesRecord,
    IfNonDefault "machineMetadataNodes" => machine_metadata: List<NodeDefinition>,
    IfNonDefault "calledGlobals" if CALLED_GLOBALS => called_globals: List<CalledGlobalRecord>,
    IfNonDefault "prefetch-targets" if PREFETCH_TARGETS => prefetch_targets: PrefetchTargets,
});

record!(RegisterRecord = flow RegisterEntry {
    Required "id" => reg: Optional<RegisterId>,
    Required "class" => class: StringValue,
    UnlessSimplified "preferred-register" => preferred: Register,
    UnlessSimplified "flags" if REGISTER_FLAGS => flags: FlowList<StringValue>,
    IfNonDefault "split-from" if REGISTER_ASSIGNMENTS => split_from: Register,
    IfNonDefault "assigned-phys" if REGISTER_ASSIGNMENTS => assigned: Register,
});

record!(LiveInRecord = flow FunctionLiveIn {
    Required "reg" => reg: Register,
    UnlessSimplified "virtual-reg" => virtual_reg: Register,
});

record!(FrameInfoRecord = block FrameInfo {
    UnlessSimplified "isFrameAddressTaken" => is_frame_address_taken: Bool,
    UnlessSimplified "isReturnAddressTaken" => is_return_address_taken: Bool,
    UnlessSimplified "hasStackMap" => has_stack_map: Bool,
    UnlessSimplified "hasPatchPoint" => has_patch_point: Bool,
    UnlessSimplified "stackSize" => stack_size: Number<u64>,
    UnlessSimplified "offsetAdjustment" => offset_adjustment: Number<i64>,
    UnlessSimplified "maxAlignment" => max_alignment: Alignment,
    UnlessSimplified "adjustsStack" => adjusts_stack: Bool,
    UnlessSimplified "hasCalls" => has_calls: Bool,
    Always "framePointerPolicy" if FRAME_POINTER_POLICY => frame_pointer_policy: KeywordValue<FramePointerPolicy>,
    UnlessSimplified "stackProtector" => stack_protector: StringValue,
    UnlessSimplified "functionContext" => function_context: StringValue,
    UnlessSimplified "maxCallFrameSize" => max_call_frame_size: SizeOrUnknown,
    UnlessSimplified "cvBytesOfCalleeSavedRegisters" => codeview_callee_saved_bytes: Number<u32>,
    UnlessSimplified "hasOpaqueSPAdjustment" => has_opaque_sp_adjustment: Bool,
    UnlessSimplified "hasVAStart" => has_va_start: Bool,
    UnlessSimplified "hasMustTailInVarArgFunc" => has_must_tail_in_var_arg_func: Bool,
    UnlessSimplified "hasTailCall" => has_tail_call: Bool,
    UnlessSimplified "isCalleeSavedInfoValid" => is_callee_saved_info_valid: Bool,
    UnlessSimplified "localFrameSize" => local_frame_size: Number<u32>,
    UnlessSimplified "savePoint" if SCALAR_SAVE_POINTS => save_points: SingleSavePoint,
    UnlessSimplified "restorePoint" if SCALAR_SAVE_POINTS => restore_points: SingleSavePoint,
    IfNonDefault "savePoint" if SAVE_POINT_LISTS => save_points: SavePoints,
    IfNonDefault "restorePoint" if SAVE_POINT_LISTS => restore_points: SavePoints,
});

record!(pub(super) SavePointRecord = block SavePoint {
    Required "point" => block: Optional<BlockName>,
    UnlessSimplified "registers" => registers: List<Register>,
});

record!(FixedObjectRecord = flow StackObject {
    Required "id" => id: Number<u32>,
    UnlessSimplified "type" => kind: KeywordValue<StackObjectKind>,
    UnlessSimplified "offset" => offset: Number<i64>,
    UnlessSimplified "size" => size: Optional<Number<u64>>,
    UnlessSimplified "alignment" => alignment: Alignment,
    UnlessSimplified "stack-id" => stack_id: KeywordValue<StackId>,
    IfNonDefault "isImmutable" => is_immutable: Optional<Bool>,
    IfNonDefault "isAliased" => is_aliased: Optional<Bool>,
    UnlessSimplified "callee-saved-register" => saved_register: Register,
    UnlessSimplified "callee-saved-restored" => is_restored: Bool,
    UnlessSimplified "debug-info-variable" => variables.variables: MetadataList,
    UnlessSimplified "debug-info-expression" => variables.expressions: MetadataList,
    UnlessSimplified "debug-info-location" => variables.locations: MetadataList,
});

record!(LocalObjectRecord = flow StackObject {
    Required "id" => id: Number<u32>,
    UnlessSimplified "name" => name: StringValue,
    UnlessSimplified "type" => kind: KeywordValue<StackObjectKind>,
    UnlessSimplified "offset" => offset: Number<i64>,
    IfNonDefault "size" => size: Optional<Number<u64>>,
    UnlessSimplified "alignment" => alignment: Alignment,
    UnlessSimplified "stack-id" => stack_id: KeywordValue<StackId>,
    UnlessSimplified "callee-saved-register" => saved_register: Register,
    UnlessSimplified "callee-saved-restored" => is_restored: Bool,
    IfNonDefault "local-offset" => local_offset: Optional<Number<i64>>,
    UnlessSimplified "debug-info-variable" => variables.variables: MetadataList,
    UnlessSimplified "debug-info-expression" => variables.expressions: MetadataList,
    UnlessSimplified "debug-info-location" => variables.locations: MetadataList,
});

record!(EntryValueRecord = flow EntryValue {
    Required "entry-value-register" => reg: Register,
    Required "debug-info-variable" => variables.variables: MetadataList,
    Required "debug-info-expression" => variables.expressions: MetadataList,
    Required "debug-info-location" => variables.locations: MetadataList,
});

record!(CallSiteRecord = flow CallSite {
    Required "bb" => call.block: Number<u32>,
    Required "offset" => call.offset: Number<u32>,
    UnlessSimplified "fwdArgRegs" => forwarded: List<ArgumentRecord>,
    IfNonDefault "calleeTypeIds" if CALLEE_TYPE_IDS => callee_type_ids: FlowList<Number<u64>>,
});

record!(ArgumentRecord = flow ForwardedArgument {
    Required "arg" => argument: Number<u32>,
    Required "reg" => reg: Register,
});

record!(CalledGlobalRecord = block CalledGlobal {
    Required "bb" => call.block: Number<u32>,
    Required "offset" => call.offset: Number<u32>,
    Required "callee" => callee: StringValue,
    Required "flags" => flags: Number<u32>,
});

record!(SubstitutionRecord = flow Substitution {
    Required "srcinst" => from_number: Number<u32>,
    Required "srcop" => from_operand: Number<u32>,
    Required "dstinst" => to_number: Number<u32>,
    Required "dstop" => to_operand: Number<u32>,
    Required "subreg" => sub_reg: Number<u32>,
});

record!(ConstantRecord = block Constant {
    Required "id" => id: Number<u32>,
    UnlessSimplified "value" => value: StringValue,
    IfNonDefault "alignment" => alignment: Alignment,
    UnlessSimplified "isTargetSpecific" => is_target_specific: Bool,
});

record!(TargetInfoRecord = block TargetInfo {
    IfNonDefault "amxProgModel" => amx_model: Optional<KeywordValue<AmxModel>>,
    IfNonDefault "hasRedZone" => has_red_zone: Optional<Bool>,
    IfNonDefault "stackSizeSVE" if SINGLE_SVE_STACK => zpr_stack_size: Optional<Number<u64>>,
    IfNonDefault "stackSizeZPR" if SPLIT_SVE_STACK => zpr_stack_size: Optional<Number<u64>>,
    IfNonDefault "stackSizePPR" if SPLIT_SVE_STACK => ppr_stack_size: Optional<Number<u64>>,
    IfNonDefault "hasStackFrame" if AARCH64_FRAME_STATE => has_stack_frame: Optional<Bool>,
    IfNonDefault "hasStreamingModeChanges" if AARCH64_FRAME_STATE => has_streaming_mode_changes: Optional<Bool>,
});

record!(JumpTablesRecord = block JumpTables {
    Required "kind" => kind: KeywordValue<JumpTableKind>,
    UnlessSimplified "entries" => entries: List<JumpTableRecord>,
});

record!(JumpTableRecord = block JumpTable {
    Required "id" => id: Number<u32>,
    UnlessSimplified "blocks" => blocks: FlowList<BlockName>,
});

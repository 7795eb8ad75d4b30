//! The function properties that determine its reserved and callee-saved registers.

use crate::LlvmVersion;

/// Both architectures keep the stack aligned to this many bytes.
const STACK_ALIGNMENT: u64 = 16;

/// Properties from a function's IR attributes and MIR frame. The default is a function without attributes.
#[derive(Clone, Copy, Debug, Default)]
pub struct FunctionTraits<'a> {
    /// The `"target-cpu"` attribute.
    pub cpu: &'a str,
    /// The `"target-features"` attribute.
    pub features: &'a str,
    /// The `"frame-pointer"` attribute.
    pub frame_pointer: &'a str,
    /// The IR keyword, such as `preserve_mostcc`. Empty for the C convention.
    pub calling_convention: &'a str,
    /// The `"stackrealign"` or `alignstack` attribute.
    pub force_realign: bool,
    /// The `"no-realign-stack"` attribute.
    pub no_realign: bool,
    /// The `speculative_load_hardening` attribute.
    pub speculative_load_hardening: bool,
    /// The `"no_caller_saved_registers"` attribute.
    pub no_caller_saved_registers: bool,
    /// The `"no_callee_saved_registers"` attribute.
    pub no_callee_saved_registers: bool,
    /// A parameter has the `swifterror` attribute.
    pub has_swift_error: bool,
    /// A parameter or the result is a scalable vector.
    pub has_scalable_signature: bool,
    /// The `"aarch64_pstate_sm_enabled"` or `"aarch64_pstate_sm_body"` attribute.
    pub is_streaming: bool,
    /// The `"aarch64_pstate_sm_compatible"` attribute.
    pub is_streaming_compatible: bool,
    /// The function has `uwtable` or lacks `nounwind`.
    pub needs_unwind_info: bool,
    /// The `"aarch64_pstate_sm_body"` attribute or `machineFunctionInfo.hasStreamingModeChanges`.
    pub has_streaming_mode_changes: bool,

    /// `frameInfo.hasCalls`.
    pub has_calls: bool,
    /// A stack object is of type `variable-sized`.
    pub has_var_sized_objects: bool,
    /// `frameInfo.isFrameAddressTaken`.
    pub frame_address_taken: bool,
    /// `frameInfo.hasOpaqueSPAdjustment`.
    pub has_opaque_sp_adjustment: bool,
    /// `frameInfo.hasStackMap` or `hasPatchPoint`.
    pub has_stack_map_or_patch_point: bool,
    /// `hasEHFunclets`.
    pub has_eh_funclets: bool,
    /// `callsUnwindInit`.
    pub calls_unwind_init: bool,
    /// `callsEHReturn`, which also changes what x86-64 saves.
    pub calls_eh_return: bool,
    /// The largest of `frameInfo.maxAlignment` and the alignments of the stack objects, in bytes.
    pub max_alignment: u64,
    /// `frameInfo.maxCallFrameSize`, unless it is absent or 4294967295.
    pub max_call_frame_size: Option<u32>,
    /// `frameInfo.localFrameSize`.
    pub local_frame_size: u64,
    /// `machineFunctionInfo.stackSizeZPR` or `stackSizePPR` is not zero, or neither is given: until LLVM has laid
    /// out the frame it assumes that there are scalable objects.
    pub has_scalable_stack: bool,
}

impl<'a> FunctionTraits<'a> {
    /// Each feature's name and whether it is turned on. Later entries override earlier ones.
    pub(crate) fn iter_feature_settings(&self) -> impl Iterator<Item = (&'a [u8], bool)> {
        self.features.as_bytes().split(|&byte| byte == b',').filter_map(|setting| match setting {
            [b'+', name @ ..] => Some((name, true)),
            [b'-', name @ ..] => Some((name, false)),
            _ => None,
        })
    }

    /// Whether the last setting of `feature` turns it on.
    pub(crate) fn enables_feature(&self, feature: &str) -> bool {
        let settings = self.iter_feature_settings().filter(|&(name, _)| name == feature.as_bytes());
        settings.last().is_some_and(|(_, enable)| enable)
    }

    /// Whether the prologue aligns the stack pointer beyond what the ABI guarantees.
    pub fn realigns_stack(&self) -> bool {
        !self.no_realign && (self.force_realign || self.max_alignment > STACK_ALIGNMENT)
    }

    /// The reasons to reserve the frame pointer that hold on both architectures.
    pub(crate) fn requires_frame_pointer(&self, version: LlvmVersion) -> bool {
        // Before LLVM 21, only a function that sets up a frame pointer reserves it.
        let reserves_unused_frame_pointer = version >= LlvmVersion::V21;
        let is_requested_by_attribute = match self.frame_pointer {
            "all" => true,
            "non-leaf" => reserves_unused_frame_pointer || self.has_calls,
            "non-leaf-no-reserve" => self.has_calls,
            "reserved" => reserves_unused_frame_pointer,
            _ => false,
        };
        is_requested_by_attribute
            || self.realigns_stack()
            || self.has_var_sized_objects
            || self.frame_address_taken
            || self.has_stack_map_or_patch_point
            || self.has_eh_funclets
    }
}

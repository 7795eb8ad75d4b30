//! The reserved and callee-saved registers of AArch64 functions.

use target_lexicon::{Environment, OperatingSystem};

use crate::extensions::{Extensions, Features};
use crate::{Description, FunctionTraits, LlvmVersion, Platform, RegSet, RegisterInfo, Target};

const ALWAYS_RESERVED: &[&str] = &["wsp", "wzr", "vg", "fpcr", "fpmr", "fpsr"];
/// The registers with no counterpart in the x86-64 state that the Arm64EC emulator keeps.
const ARM64EC_RESERVED: &[&str] = &[
    "w13", "w14", "w23", "w24", "w28", "b16", "b17", "b18", "b19", "b20", "b21", "b22", "b23", "b24", "b25", "b26",
    "b27", "b28", "b29", "b30", "b31",
];
const LFI_RESERVED: &[&str] = &["w25", "w26", "w27", "w28", "w30"];

/// The largest offset that a load or store with a signed 9-bit immediate reaches.
const MAX_SHORT_OFFSET: u32 = 255;

/// The rules that differ between LLVM versions.
#[derive(Debug)]
struct VersionRules {
    windows_reserves_frame_pointer: bool,
    /// Whether `+reserve-lr-for-ra` reserves `w30` as well as `lr`.
    reserves_w30_with_lr: bool,
    /// Whether a scalable frame with streaming mode changes needs a frame pointer for its unwind information.
    unwinds_streaming_frames_from_fp: bool,
    /// Whether a `swifterror` parameter takes precedence over every calling convention.
    swift_error_overrides_convention: bool,
    /// The artificial upper halves that LLVM omits from its ranges of reserved registers.
    unreserved_upper_halves: &'static [&'static str],
}

impl VersionRules {
    fn new(version: LlvmVersion) -> Self {
        Self {
            windows_reserves_frame_pointer: version >= LlvmVersion::V21,
            reserves_w30_with_lr: version >= LlvmVersion::V22,
            unwinds_streaming_frames_from_fp: version >= LlvmVersion::V22,
            swift_error_overrides_convention: version >= LlvmVersion::V22,
            unreserved_upper_halves: if version >= LlvmVersion::V23 {
                &[]
            } else {
                &["w30_hi", "b31_hi", "h31_hi", "s31_hi", "d31_hi", "q31_hi"]
            },
        }
    }
}

#[derive(Debug)]
pub(super) struct AArch64RegisterInfo {
    rules: VersionRules,
    always: RegSet,
}

impl AArch64RegisterInfo {
    pub(super) fn new(description: &Description<'_>, platform: &Platform) -> Self {
        let rules = VersionRules::new(description.version());
        let upper_halves: RegSet =
            description.registers().filter(|&register| description.is_artificial(register)).collect();
        let mut always_reserved = (upper_halves - description.get_named_aliases(rules.unreserved_upper_halves))
            | description.get_named_aliases(ALWAYS_RESERVED);
        let platform_reservations: [(bool, &[&str]); 4] = [
            (reserves_x18(platform), &["w18"]),
            (platform.is_darwin() || (platform.is_windows() && rules.windows_reserves_frame_pointer), &["w29"]),
            (platform.is_arm64ec, ARM64EC_RESERVED),
            (platform.is_lfi, LFI_RESERVED),
        ];
        for (_, names) in platform_reservations.iter().filter(|(applies, _)| *applies) {
            always_reserved |= description.get_named_aliases(names);
        }
        Self { rules, always: always_reserved }
    }
}

impl RegisterInfo for AArch64RegisterInfo {
    fn get_reserved_registers(&self, target: &Target<'_>, function: &FunctionTraits<'_>) -> RegSet {
        let description = target.description();
        let Features { extensions, reserved } = description.read_features(function, Extensions::empty());
        let function_reservations: [(bool, &[&str]); 7] = [
            (reserves_frame_pointer(function, description.version(), &self.rules), &["w29"]),
            (has_base_pointer(function, extensions), &["w19"]),
            (function.speculative_load_hardening, &["w16"]),
            (function.calling_convention == "graalcc", &["w27", "w28"]),
            (extensions.contains(Extensions::SVE), &["ffr"]),
            (extensions.contains(Extensions::SME), &["za"]),
            (extensions.contains(Extensions::SME2), &["zt0"]),
        ];
        let mut reserved = reserved | self.always;
        // In a function read from MIR, LLVM never releases `lr` after register allocation.
        if function.enables_feature("reserve-lr-for-ra") {
            let excluded_names: &[&str] = if self.rules.reserves_w30_with_lr { &[] } else { &["w30"] };
            reserved |= description.get_named_aliases(&["w30"]) - description.get_named_registers(excluded_names);
        }
        for (_, names) in function_reservations.iter().filter(|(applies, _)| *applies) {
            reserved |= description.get_named_aliases(names);
        }
        reserved
    }

    /// Darwin's and Windows's masks mostly differ from the others only in
    /// the order of saving, which a set does not keep.
    fn get_callee_saved_mask(&self, target: &Target<'_>, function: &FunctionTraits<'_>) -> &'static str {
        let (is_darwin, is_windows) = (target.is_darwin(), target.is_windows());
        // If the LLVM version lacks `windows_mask`, Windows uses the default AAPCS mask.
        let choose_platform_mask = |mask, windows_mask| {
            if is_windows { target.description().choose_mask(windows_mask, "csr_aarch64_aapcs") } else { mask }
        };
        let swift_error_mask = "csr_aarch64_aapcs_swifterror";
        match function.calling_convention {
            _ if function.has_swift_error && self.rules.swift_error_overrides_convention => swift_error_mask,
            "ghccc" => "csr_aarch64_noregs",
            "preserve_nonecc" => "csr_aarch64_noneregs",
            "anyregcc" => "csr_aarch64_allregs",
            "cfguard_checkcc" => "csr_win_aarch64_cfguard_check",
            "cc 108" | "cc108" => "csr_win_aarch64_arm64ec_thunk",
            _ if function.has_swift_error && is_windows => swift_error_mask,
            "aarch64_vector_pcs" => choose_platform_mask("csr_aarch64_aavpcs", "csr_win_aarch64_aavpcs"),
            "aarch64_sve_vector_pcs" => choose_platform_mask("csr_aarch64_sve_aapcs", "csr_win_aarch64_sve_aapcs"),
            "cxx_fast_tlscc" if is_darwin => "csr_darwin_aarch64_cxx_tls",
            _ if function.has_swift_error => swift_error_mask,
            "swifttailcc" => "csr_aarch64_aapcs_swifttail",
            "preserve_mostcc" => choose_platform_mask("csr_aarch64_rt_mostregs", "csr_win_aarch64_rt_mostregs"),
            "preserve_allcc" => choose_platform_mask("csr_aarch64_rt_allregs", "csr_win_aarch64_rt_allregs"),
            "win64cc" if !is_windows => "csr_aarch64_aapcs_x18",
            _ if function.has_scalable_signature => {
                choose_platform_mask("csr_aarch64_sve_aapcs", "csr_win_aarch64_sve_aapcs")
            }
            _ => "csr_aarch64_aapcs",
        }
    }
}

/// Whether the operating system reserves the platform register, `x18`.
fn reserves_x18(platform: &Platform) -> bool {
    platform.is_darwin()
        || matches!(platform.os, OperatingSystem::Windows | OperatingSystem::Fuchsia)
        || matches!(platform.environment, Environment::Android | Environment::Androideabi | Environment::Ohos)
}

fn reserves_frame_pointer(function: &FunctionTraits<'_>, version: LlvmVersion, rules: &VersionRules) -> bool {
    function.requires_frame_pointer(version)
        // The size of a scalable frame depends on the streaming mode, so an unwinder cannot compute the CFA from `sp`.
        || (rules.unwinds_streaming_frames_from_fp && function.needs_unwind_info && function.has_streaming_mode_changes && function.has_scalable_stack)
        // Outgoing arguments may put the emergency spill slot out of the reach of `sp`.
        || function.max_call_frame_size.is_none_or(|size| size > MAX_SHORT_OFFSET)
}

/// When `sp` moves, locals are addressed from `fp`, unless they are far from it or at an unknown distance.
fn has_base_pointer(function: &FunctionTraits<'_>, extensions: Extensions) -> bool {
    let may_be_scalable = extensions.contains(Extensions::SVE) || function.is_streaming;
    // Streaming code has 1 KiB of hazard padding between the objects that the CPU and the SME unit access.
    let has_hazard_padding = (function.is_streaming || function.is_streaming_compatible)
        && extensions.contains(Extensions::SVE | Extensions::SME)
        && !extensions.contains(Extensions::SME_FA64);
    (function.has_var_sized_objects || function.has_eh_funclets)
        && (function.realigns_stack()
            || (may_be_scalable && function.has_scalable_stack)
            || has_hazard_padding
            || function.local_frame_size > MAX_SHORT_OFFSET.into())
}

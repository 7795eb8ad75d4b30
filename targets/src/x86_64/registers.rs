//! The reserved and callee-saved registers of x86-64 functions.

use crate::extensions::{Extensions, Features};
use crate::{Description, FunctionTraits, LlvmVersion, RegSet, RegisterInfo, Target};

const ALWAYS_RESERVED: &[&str] = &[
    "rsp", "rip", "ssp", "fpcw", "fpsw", "mxcsr", "cs", "ds", "es", "fs", "gs", "ss", "st0", "st1", "st2", "st3",
    "st4", "st5", "st6", "st7",
];
/// LLVM 20 and 21 have these tile pairs, and reserve them but not their tiles.
const RESERVED_TILE_PAIRS: &[&str] = &["tmm0_tmm1", "tmm2_tmm3"];
const AVX512_ONLY: &[&str] = &[
    "zmm16", "zmm17", "zmm18", "zmm19", "zmm20", "zmm21", "zmm22", "zmm23", "zmm24", "zmm25", "zmm26", "zmm27",
    "zmm28", "zmm29", "zmm30", "zmm31",
];
const APX_ONLY: &[&str] =
    &["r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26", "r27", "r28", "r29", "r30", "r31"];

/// Each Windows mask with its variant for APX, which LLVM has from version 23.
const APX_MASKS: [[&str; 2]; 7] = [
    ["csr_win64", "csr_win64_apx"],
    ["csr_win64_intel_ocl_bi_avx", "csr_win64_apx_intel_ocl_bi_avx"],
    ["csr_win64_intel_ocl_bi_avx512", "csr_win64_apx_intel_ocl_bi_avx512"],
    ["csr_win64_regcall", "csr_win64_apx_regcall"],
    ["csr_win64_rt_mostregs", "csr_win64_apx_rt_mostregs"],
    ["csr_win64_swifterror", "csr_win64_apx_swifterror"],
    ["csr_win64_swifttail", "csr_win64_apx_swifttail"],
];

#[derive(Debug)]
pub(super) struct X86RegisterInfo {
    always: RegSet,
    avx512_only: RegSet,
    apx_only: RegSet,
}

impl X86RegisterInfo {
    pub(super) fn new(description: &Description<'_>) -> Self {
        Self {
            always: description.get_named_aliases(ALWAYS_RESERVED)
                | description.get_named_registers(RESERVED_TILE_PAIRS),
            avx512_only: description.get_named_aliases(AVX512_ONLY),
            apx_only: description.get_named_aliases(APX_ONLY),
        }
    }
}

impl RegisterInfo for X86RegisterInfo {
    fn get_reserved_registers(&self, target: &Target<'_>, function: &FunctionTraits<'_>) -> RegSet {
        let description = target.description();
        let Features { extensions, reserved } = read_features(description, function);
        let mut reserved = reserved | self.always;
        if !extensions.contains(Extensions::AVX512F) {
            reserved |= self.avx512_only;
        }
        if !extensions.contains(Extensions::EGPR) {
            reserved |= self.apx_only;
        }
        if reserves_frame_pointer(function, description.version()) {
            reserved.insert_aliases(description, description.frame_pointer());
        }
        if has_base_pointer(function) {
            reserved |= description.get_named_aliases(&["rbx"]);
        }
        if function.calling_convention == "graalcc" {
            reserved |= description.get_named_aliases(&["r14", "r15"]);
        }
        reserved
    }

    fn get_callee_saved_mask(&self, target: &Target<'_>, function: &FunctionTraits<'_>) -> &'static str {
        if function.no_callee_saved_registers {
            return "csr_noregs";
        }
        let description = target.description();
        let extensions = read_features(description, function).extensions;
        let [sse, avx, avx512] =
            [Extensions::SSE, Extensions::AVX, Extensions::AVX512F].map(|extension| extensions.contains(extension));
        let is_windows = target.platform.is_windows();
        let has_microsoft_abi = target.has_microsoft_abi();
        let convention = if function.no_caller_saved_registers { "x86_intrcc" } else { function.calling_convention };
        let mask = match convention {
            "ghccc" | "cc 11" | "cc11" => "csr_noregs",
            "x86_intrcc" if avx512 => "csr_64_allregs_avx512",
            "x86_intrcc" | "anyregcc" if avx => "csr_64_allregs_avx",
            "x86_intrcc" if !sse => "csr_64_allregs_nosse",
            "x86_intrcc" | "anyregcc" => "csr_64_allregs",
            "preserve_mostcc" if is_windows => "csr_win64_rt_mostregs",
            "preserve_mostcc" => "csr_64_rt_mostregs",
            "preserve_allcc" if avx => "csr_64_rt_allregs_avx",
            "preserve_allcc" => "csr_64_rt_allregs",
            "preserve_nonecc" => "csr_64_noneregs",
            "cxx_fast_tlscc" => "csr_64_tls_darwin",
            "coldcc" => "csr_64_mostregs",
            "intel_ocl_bicc" if is_windows && avx512 => "csr_win64_intel_ocl_bi_avx512",
            "intel_ocl_bicc" if is_windows && avx => "csr_win64_intel_ocl_bi_avx",
            "intel_ocl_bicc" if avx512 => "csr_64_intel_ocl_bi_avx512",
            "intel_ocl_bicc" if avx => "csr_64_intel_ocl_bi_avx",
            "intel_ocl_bicc" if !is_windows => "csr_64_intel_ocl_bi",
            "x86_regcallcc" if is_windows && sse => "csr_win64_regcall",
            "x86_regcallcc" if is_windows => "csr_win64_regcall_nosse",
            "x86_regcallcc" if sse => "csr_sysv64_regcall",
            "x86_regcallcc" => "csr_sysv64_regcall_nosse",
            "swifttailcc" if is_windows => "csr_win64_swifttail",
            "swifttailcc" => "csr_64_swifttail",
            "win64cc" if sse => "csr_win64",
            "win64cc" => "csr_win64_nosse",
            "x86_64_sysvcc" if function.calls_eh_return => "csr_64ehret",
            "x86_64_sysvcc" => "csr_64",
            _ if function.has_swift_error && is_windows => "csr_win64_swifterror",
            _ if function.has_swift_error => "csr_64_swifterror",
            _ if has_microsoft_abi && sse => "csr_win64",
            _ if has_microsoft_abi => "csr_win64_nosse",
            _ if function.calls_eh_return => "csr_64ehret",
            _ => "csr_64",
        };
        let apx_variant = APX_MASKS.iter().find(|[base, _]| extensions.contains(Extensions::EGPR) && *base == mask);
        apx_variant.map_or(mask, |[_, variant]| description.choose_mask(variant, mask))
    }
}

fn read_features(description: &Description<'_>, function: &FunctionTraits<'_>) -> Features {
    // 64-bit mode implies SSE2 on every CPU.
    description.read_features(function, Extensions::SSE)
}

fn reserves_frame_pointer(function: &FunctionTraits<'_>, version: LlvmVersion) -> bool {
    function.requires_frame_pointer(version)
        || function.has_opaque_sp_adjustment
        || function.calls_unwind_init
        || function.calls_eh_return
}

/// After realignment the locals have no fixed offset from `rbp`, nor from an `rsp` that is adjusted dynamically.
fn has_base_pointer(function: &FunctionTraits<'_>) -> bool {
    function.realigns_stack() && (function.has_var_sized_objects || function.has_opaque_sp_adjustment)
}

//! Compares data layouts, reserved registers and callee-saved registers with LLVM's.

use cranelift_entity::EntityRef;
use fastrand::Rng;
use mir_targets::{Arch, Description, FunctionTraits, LlvmVersion, PhysReg, RegSet, Target};
use mir_targets_extract::Dumper;
use mir_targets_extract::llvm_dump::parse_numbers;

use crate::mir;

const TRIPLES: &str = "
    x86_64 x86_64-- x86_64--- amd64 amd64-unknown-openbsd7.4 x86_64h-apple-macosx10.15 x86_64-linux x86_64-linux-gnu
    x86_64-unknown-unknown x86_64-pc-linux-gnu x86_64-alpine-linux-musl x86_64-redhat-linux x86_64-linux-gnux32
    x86_64-unknown-linux-muslx32 x86_64-linux-android21 x86_64-unknown-freebsd14.1 x86_64-apple-darwin23.1.0
    x86_64-apple-ios17.0-simulator x86_64-apple-ios14.0-macabi x86_64-pc-windows-msvc19.33.0 x86_64-pc-win32
    x86_64-w64-windows-gnu x86_64-w64-mingw32 x86_64-pc-cygwin x86_64-pc-windows-cygnus x86_64-pc-windows-elf
    x86_64-pc-windows-msvc-elf x86_64-pc-win32-macho x86_64-unknown-windows-itanium x86_64-unknown-uefi
    x86_64-unknown-none-elf x86_64-none-elf x86_64-scei-ps4 x86_64-sie-ps5 x86_64-unknown-fuchsia x86_64-pc-solaris2.11
    aarch64 aarch64-- arm64 aarch64--linux-gnu aarch64-none-linux-gnu aarch64-unknown-linux-musl aarch64-none-elf
    aarch64-none-eabi aarch64_be aarch64_be-unknown-linux-gnu aarch64-linux-gnu_ilp32 aarch64-linux-android
    aarch64-unknown-linux-android34 aarch64-unknown-linux-ohos aarch64-unknown-fuchsia aarch64-unknown-freebsd
    aarch64-unknown-linux-pauthtest arm64-apple-macosx14.0.0 arm64-apple-macos14 arm64-apple-darwin arm64e-apple-ios
    aarch64-apple-ios7.0 arm64-apple-tvos17.0.0 arm64-apple-xros1.0 arm64-apple-visionos1 arm64-apple-driverkit21
    arm64_32-apple-watchos arm64-apple-none-macho aarch64-pc-windows-msvc aarch64-w64-mingw32 aarch64-windows
    arm64ec-pc-windows-msvc aarch64_lfi-linux-gnu";

const CONVENTIONS: &str = "fastcc coldcc ghccc anyregcc preserve_mostcc preserve_allcc preserve_nonecc cxx_fast_tlscc
    swiftcc swifttailcc tailcc win64cc graalcc";
const X86_CONVENTIONS: &str = "intel_ocl_bicc x86_regcallcc x86_64_sysvcc x86_intrcc x86_vectorcallcc cc11";
const X86_FEATURES: &str = "+avx +avx2 +avx512vl +avx10.1 +reserve-r9,+reserve-r17,+egpr +egpr -sse -sse4.2 +avx512f,-avx2 -avx512f,+avx512bw -egpr";
const AARCH64_FEATURES: &str =
    "+sve +sve2 +sme +sme2 +sme,+sve +sme-fa64 +v9a +sve2,-sve +sme2,-sme +reserve-x18 +reserve-x1,+reserve-x28
    +reserve-x20,-reserve-x20 -reserve-x18 +reserve-lr-for-ra -neon";

fn parse_register_set(list: &str) -> RegSet {
    parse_numbers(list).unwrap().into_iter().map(|number| PhysReg::new(number.into())).collect()
}

/// Some of LLVM's callee-saved lists contain both a register and its sub-registers.
fn remove_sub_registers(target: &Target<'_>, list: RegSet) -> RegSet {
    list - list.iter().flat_map(|register| target.description().sub_registers(register)).collect()
}

fn compare_with_llvm(dumper: &Dumper, version: LlvmVersion, triple: &str, functions: &[FunctionTraits<'_>]) {
    let target = Target::with_version(triple, version, None).unwrap();
    let dump = dumper.dump_functions(&mir::format_module(triple, &target, functions, "  bb.0:")).unwrap();
    let lines: Vec<Vec<&str>> = dump.lines().map(|line| line.split('\t').collect()).collect();
    let windows_unwind = if target.uses_windows_unwind_info() { "1" } else { "0" };
    assert_eq!(lines[0], ["layout", target.data_layout(), windows_unwind], "{triple}");
    assert_eq!(lines.len() - 1, functions.len());
    for (function, line) in functions.iter().zip(&lines[1..]) {
        let results = [
            ("reserved", target.get_reserved_registers(function), parse_register_set(line[2])),
            (
                "callee-saved",
                target.get_default_callee_saved(function),
                remove_sub_registers(&target, parse_register_set(line[3])),
            ),
        ];
        for (kind, actual, expected) in results {
            let get_names = |set: RegSet| set.iter().map(|r| target.description().register_name(r)).collect::<Vec<_>>();
            let (extra, missing) = (get_names(actual - expected), get_names(expected - actual));
            assert!(actual == expected, "{triple} {kind}: extra {extra:?}, missing {missing:?} for {function:?}");
        }
    }
}

pub(crate) fn check_all_triples(dumper: &Dumper, version: LlvmVersion) {
    let leaf_function = FunctionTraits { max_call_frame_size: Some(0), ..FunctionTraits::default() };
    for triple in TRIPLES.split_whitespace().filter(|triple| version >= LlvmVersion::V22 || !triple.contains("_lfi")) {
        compare_with_llvm(dumper, version, triple, &[FunctionTraits::default(), leaf_function]);
    }
}

pub(crate) fn check_all_cpus_and_features(dumper: &Dumper, version: LlvmVersion) {
    for (arch, all_extensions) in [(Arch::X86_64, "+avx10.2,+egpr"), (Arch::AArch64, "+sve2,+sme2")] {
        let description = Description::builtin(arch, version);
        // LLVM aborts on a subtarget that has no 64-bit mode.
        let features: Vec<_> = (description.features().filter(|name| !name.contains("bit")))
            .flat_map(|name| [format!("+{name}"), format!("{all_extensions},-{name}")])
            .collect();
        let enable_64_bit = if arch == Arch::X86_64 { "+64bit" } else { "" };
        let default_traits = FunctionTraits::default();
        let functions: Vec<_> =
            (description.cpus().map(|cpu| FunctionTraits { cpu, features: enable_64_bit, ..default_traits }))
                .chain(features.iter().map(|features| FunctionTraits { features, ..default_traits }))
                .collect();
        compare_with_llvm(dumper, version, arch.name(), &functions);
    }
}

pub(crate) fn check_random_functions(dumper: &Dumper, version: LlvmVersion) {
    let mut rng = Rng::with_seed(22);
    for arch in Arch::ALL {
        for system in ["unknown-linux-gnu", "apple-macosx14.0.0", "pc-windows-msvc"] {
            let triple = format!("{arch}-{system}");
            let target = Target::with_version(&triple, version, None).unwrap();
            let functions: Vec<_> = (0..2000).map(|_| generate_random_function(&mut rng, &target)).collect();
            compare_with_llvm(dumper, version, &triple, &functions);
        }
    }
}

/// With equal probability, a random word from `lists` or the empty string.
fn choose_optional_word(rng: &mut Rng, lists: &[&'static str]) -> &'static str {
    let words: Vec<_> = lists.iter().flat_map(|list| list.split_whitespace()).collect();
    rng.choice(words).filter(|_| rng.bool()).unwrap_or_default()
}

/// Each property is set with low probability, so that one rarely masks the effect of another.
pub(crate) fn generate_random_function(rng: &mut Rng, target: &Target<'_>) -> FunctionTraits<'static> {
    let is_x86 = target.arch() == Arch::X86_64;
    let mut flag_rng = rng.fork();
    let mut sample_rare_flag = || flag_rng.u8(..10) == 0;
    let target_conventions = match target.arch() {
        Arch::X86_64 => X86_CONVENTIONS,
        Arch::AArch64 if target.is_darwin() => "aarch64_vector_pcs",
        Arch::AArch64 => "aarch64_vector_pcs aarch64_sve_vector_pcs cfguard_checkcc",
    };
    let mut function = FunctionTraits {
        cpu: choose_optional_word(
            rng,
            &[if is_x86 { "haswell znver4 diamondrapids" } else { "a64fx apple-m4 cortex-a53" }],
        ),
        features: choose_optional_word(rng, &[if is_x86 { X86_FEATURES } else { AARCH64_FEATURES }]),
        frame_pointer: choose_optional_word(rng, &["none all non-leaf non-leaf-no-reserve reserved"]),
        calling_convention: choose_optional_word(rng, &[CONVENTIONS, target_conventions]),
        force_realign: sample_rare_flag(),
        no_realign: sample_rare_flag(),
        speculative_load_hardening: sample_rare_flag(),
        no_caller_saved_registers: sample_rare_flag(),
        no_callee_saved_registers: sample_rare_flag(),
        has_swift_error: sample_rare_flag(),
        // LLVM records this during argument lowering, and does not serialize it in MIR.
        has_scalable_signature: false,
        is_streaming: false,
        is_streaming_compatible: false,
        needs_unwind_info: true,
        has_streaming_mode_changes: false,
        has_calls: rng.bool(),
        has_var_sized_objects: sample_rare_flag() || sample_rare_flag(),
        frame_address_taken: sample_rare_flag(),
        has_opaque_sp_adjustment: sample_rare_flag(),
        has_stack_map_or_patch_point: sample_rare_flag(),
        has_eh_funclets: sample_rare_flag(),
        calls_unwind_init: sample_rare_flag(),
        calls_eh_return: sample_rare_flag(),
        max_alignment: rng.choice([1, 8, 16, 16, 16, 32]).unwrap(),
        max_call_frame_size: rng.choice([None, Some(0), Some(0), Some(0), Some(255), Some(256)]).unwrap(),
        local_frame_size: rng.choice([0, 255, 256]).unwrap(),
        has_scalable_stack: rng.bool(),
    };
    if function.features.starts_with("+sme") && !function.features.contains("-sme") {
        function.is_streaming = rng.bool();
        function.is_streaming_compatible = !function.is_streaming && rng.bool();
        function.has_streaming_mode_changes = function.is_streaming && !target.is_windows() && rng.bool();
    }
    restrict_to_version(&mut function, target);
    if function.calling_convention == "x86_intrcc" {
        function.has_swift_error = false;
    }
    // LLVM rejects a base pointer under a convention that does not preserve it.
    if is_x86 && matches!(function.calling_convention, "ghccc" | "cc11" | "preserve_nonecc") {
        function.no_realign = true;
    }
    function
}

/// Removes what the target's LLVM version rejects or cannot express in MIR.
fn restrict_to_version(function: &mut FunctionTraits<'_>, target: &Target<'_>) {
    let version = target.description().version();
    if !target.description().cpus().any(|cpu| cpu == function.cpu) {
        function.cpu = "";
    }
    if version < LlvmVersion::V22 && function.frame_pointer == "non-leaf-no-reserve" {
        function.frame_pointer = "non-leaf";
    }
    function.has_scalable_stack |= version < LlvmVersion::V21;
    // APX on Windows requires SSE.
    if version >= LlvmVersion::V23 && function.cpu == "diamondrapids" && function.features == "-sse" {
        function.cpu = "";
    }
}

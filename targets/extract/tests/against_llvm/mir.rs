//! Writes a MIR module whose functions have the given traits.

use mir_targets::{Arch, FunctionTraits, LlvmVersion, Target};

/// Function `i` is named `f{i}`, and each has `body`.
pub(crate) fn format_module(triple: &str, target: &Target<'_>, functions: &[FunctionTraits<'_>], body: &str) -> String {
    let mut text = format!("--- |\n  target triple = \"{triple}\"\n");
    text.extend(functions.iter().enumerate().map(|(number, function)| format_definition(number, function)));
    text.extend(functions.iter().enumerate().map(|(number, function)| format_document(number, target, function, body)));
    text
}

fn join_enabled(options: &[(bool, &str)], separator: &str) -> String {
    options.iter().filter(|(is_enabled, _)| *is_enabled).map(|(_, text)| *text).collect::<Vec<_>>().join(separator)
}

fn format_definition(function_index: usize, f: &FunctionTraits<'_>) -> String {
    let parameters = if f.has_swift_error { "ptr swifterror" } else { "" };
    let attributes = join_enabled(
        &[
            (!f.cpu.is_empty(), &format!(r#""target-cpu"="{}""#, f.cpu)),
            (!f.features.is_empty(), &format!(r#""target-features"="{}""#, f.features)),
            (!f.frame_pointer.is_empty(), &format!(r#""frame-pointer"="{}""#, f.frame_pointer)),
            (f.force_realign, r#""stackrealign""#),
            (f.no_realign, r#""no-realign-stack""#),
            (f.speculative_load_hardening, "speculative_load_hardening"),
            (f.no_caller_saved_registers, r#""no_caller_saved_registers""#),
            (f.no_callee_saved_registers, r#""no_callee_saved_registers""#),
            (f.is_streaming, r#""aarch64_pstate_sm_enabled""#),
            (f.is_streaming_compatible, r#""aarch64_pstate_sm_compatible""#),
            (f.has_streaming_mode_changes, r#""aarch64_pstate_sm_body""#),
        ],
        " ",
    );
    format!("  define {} void @f{function_index}({parameters}) {attributes} {{ unreachable }}\n", f.calling_convention)
}

fn format_document(function_index: usize, target: &Target<'_>, f: &FunctionTraits<'_>, body: &str) -> String {
    let has_sized_frame = target.arch() == Arch::AArch64 && !f.has_scalable_stack;
    let scalable_sizes = match target.description().version() {
        LlvmVersion::V19 | LlvmVersion::V20 => "",
        LlvmVersion::V21 => "machineFunctionInfo: { stackSizeSVE: 0 }\n",
        _ => "machineFunctionInfo: { stackSizeZPR: 0, stackSizePPR: 0 }\n",
    };
    let optional_fields = join_enabled(
        &[
            (f.has_eh_funclets, "hasEHFunclets: true\n"),
            (f.calls_unwind_init, "callsUnwindInit: true\n"),
            (f.calls_eh_return, "callsEHReturn: true\n"),
            (f.has_var_sized_objects, "stack: [{ id: 0, type: variable-sized, alignment: 1 }]\n"),
            (has_sized_frame, scalable_sizes),
        ],
        "",
    );
    format!(
        "---\nname: f{function_index}\ntracksRegLiveness: true\n{optional_fields}frameInfo: {{ hasCalls: {}, isFrameAddressTaken: {}, \
         hasOpaqueSPAdjustment: {}, hasStackMap: {}, maxAlignment: {}, maxCallFrameSize: {}, localFrameSize: {} }}\n\
         body: |\n{body}\n",
        f.has_calls,
        f.frame_address_taken,
        f.has_opaque_sp_adjustment,
        f.has_stack_map_or_patch_point,
        f.max_alignment.max(1),
        f.max_call_frame_size.unwrap_or(u32::MAX),
        f.local_frame_size,
    )
}

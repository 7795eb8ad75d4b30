//! Collects the function properties that determine its reserved and callee-saved registers.

use mir_targets::{FunctionTraits, RegSet, Target};

use crate::ir::IrModule;
use crate::mir::{FramePointerPolicy, Function, Keyword, StackId, StackObjectKind};

pub(crate) fn get_function_traits<'m>(func: &Function<'_>, ir: &'m IrModule<'_>) -> FunctionTraits<'m> {
    let (frame, info, target_info) = (func.frame(), &func.frame().info, &func.frame().target_info);
    let function = ir.find_function(func.name());
    let get_attribute_value = |key: &str| function.as_ref().and_then(|function| function.get_string_attribute(key));
    let has_attribute = |name| function.as_ref().is_some_and(|function| function.has_attribute(name));
    let [result, parameters] = function.as_ref().map_or([""; 2], |function| function.signature());
    let scalable_sizes = [target_info.zpr_stack_size, target_info.ppr_stack_size];
    let is_scalable = |id| matches!(id, StackId::ScalableVector | StackId::ScalablePredicateVector);
    let mut traits = FunctionTraits {
        cpu: get_attribute_value("target-cpu").unwrap_or_default(),
        features: get_attribute_value("target-features").unwrap_or_default(),
        frame_pointer: match info.frame_pointer_policy {
            FramePointerPolicy::None => get_attribute_value("frame-pointer").unwrap_or_default(),
            policy => policy.as_keyword(),
        },
        calling_convention: function.as_ref().map_or("", |function| function.calling_convention()),
        force_realign: get_attribute_value("stackrealign").is_some() || has_attribute("alignstack"),
        no_realign: get_attribute_value("no-realign-stack").is_some(),
        speculative_load_hardening: has_attribute("speculative_load_hardening"),
        has_swift_error: parameters.contains(" swifterror"),
        has_scalable_signature: [result, parameters].iter().any(|part| part.contains("<vscale x ")),
        needs_unwind_info: has_attribute("uwtable") || !has_attribute("nounwind"),
        has_streaming_mode_changes: target_info.has_streaming_mode_changes == Some(true),
        has_calls: info.has_calls,
        has_var_sized_objects: frame.stack.iter().any(|object| object.kind == StackObjectKind::VariableSized),
        frame_address_taken: info.is_frame_address_taken,
        has_opaque_sp_adjustment: info.has_opaque_sp_adjustment,
        has_stack_map_or_patch_point: info.has_stack_map || info.has_patch_point,
        has_eh_funclets: frame.has_eh_funclets,
        calls_unwind_init: frame.calls_unwind_init,
        calls_eh_return: frame.calls_eh_return,
        max_alignment: frame.stack.iter().map(|object| object.alignment).fold(info.max_alignment, u64::max),
        max_call_frame_size: info.max_call_frame_size,
        local_frame_size: info.local_frame_size.into(),
        has_scalable_stack: scalable_sizes == [None; 2]
            || scalable_sizes.into_iter().flatten().any(|size| size > 0)
            || frame.stack.iter().any(|object| is_scalable(object.stack_id)),
        ..FunctionTraits::default()
    };
    func.description().instr_info().read_function_attributes(&mut traits, &|key| get_attribute_value(key).is_some());
    traits
}

/// The registers that `func` must preserve: those that its frame lists, or else those of its calling convention.
pub(crate) fn get_callee_saved_registers(
    func: &Function<'_>,
    target: &Target<'_>,
    traits: &FunctionTraits<'_>,
) -> RegSet {
    match &func.frame().callee_saved_registers {
        Some(registers) => registers.iter().filter_map(|reg| reg.physical()).collect(),
        None => target.get_default_callee_saved(traits),
    }
}

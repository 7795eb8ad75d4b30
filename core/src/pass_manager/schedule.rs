//! Orders passes and their instrumentation into stages.

use super::Instrumentation;
use crate::Pass;
use crate::passes::Implementation;

#[derive(Debug)]
pub(super) enum Stage {
    /// Takes each function through all the steps.
    Functions(Vec<FunctionStep>),
    Module(Pass),
    CheckDebugify,
    RecordDebugInfo,
    /// Reports what the pass has lost since the last [`Stage::RecordDebugInfo`].
    CompareDebugInfo(Pass),
    RemoveTemporaryDebugInfo,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum FunctionStep {
    Run(Pass),
    /// `None` for the input.
    VerifyAfter(Option<Pass>),
}

pub(super) fn build_schedule(passes: &[Pass], instrumentation: Instrumentation) -> Vec<Stage> {
    let Instrumentation { verify_input, verify_each, check_each } = instrumentation;
    let mut stages = Vec::new();
    if verify_input || verify_each {
        push_function_step(&mut stages, FunctionStep::VerifyAfter(None));
    }
    for &pass in passes {
        let replaces_debug_info = matches!(pass, Pass::Debugify | Pass::StripDebug);
        let is_checked = check_each && !replaces_debug_info && pass != Pass::CheckDebugify;
        stages.extend((check_each && replaces_debug_info).then_some(Stage::RemoveTemporaryDebugInfo));
        stages.extend(is_checked.then_some(Stage::RecordDebugInfo));
        match pass.get_implementation() {
            Implementation::Function(_) => push_function_step(&mut stages, FunctionStep::Run(pass)),
            Implementation::Module(_) => stages.push(Stage::Module(pass)),
            Implementation::CheckDebugify => stages.push(Stage::CheckDebugify),
        }
        stages.extend(is_checked.then_some(Stage::CompareDebugInfo(pass)));
        if verify_each {
            push_function_step(&mut stages, FunctionStep::VerifyAfter(Some(pass)));
        }
    }
    stages.extend(check_each.then_some(Stage::RemoveTemporaryDebugInfo));
    // Even with no passes, a stream must visit its functions to parse and print them.
    if stages.is_empty() {
        stages.push(Stage::Functions(Vec::new()));
    }
    stages
}

fn push_function_step(stages: &mut Vec<Stage>, step: FunctionStep) {
    match stages.last_mut() {
        Some(Stage::Functions(steps)) => steps.push(step),
        _ => stages.push(Stage::Functions(vec![step])),
    }
}

//! Prepares MIR for a compile that llc resumes from text.
//!
//! LLVM keeps part of a function's state only in memory, and llc resumes without it, often silently. Each such field
//! is restated here in a form that llc reads, or the function is rejected. `docs/resuming.md` lists every field.

mod aarch64;
mod context;
mod instructions;
mod options;
mod stack_coloring;
mod stack_layout;
mod stack_protector;
mod target;
mod x86_64;

use std::collections::BTreeMap;

use mir_targets::{LlvmVersion, Target};
use rustc_hash::FxHashSet;

use crate::Error;
use crate::ir::{AllocaReader, IrModule};
use crate::mir::{BlockFlags, Function};
use context::{Context, has_opcode};
pub use options::ResumeOptions;

/// The version whose fields `docs/resuming.md` lists. Another version keeps other state in memory.
const AUDITED_VERSION: LlvmVersion = LlvmVersion::V22;

/// Fails unless the state that the MIR of `version` omits has been audited.
pub fn check_resumable_version(version: LlvmVersion) -> Result<(), Error> {
    if version == AUDITED_VERSION {
        return Ok(());
    }
    Err(Error::new(format!(
        "cannot compile the MIR of LLVM {version}: the state that the text omits has been audited only for LLVM \
         {AUDITED_VERSION}"
    ))
    .with_help("compile it from its IR or bitcode"))
}

/// State that cannot be restored. It completes the message "the text does not serialize ...".
type LostState = &'static str;

/// Fails with the first state whose condition holds.
fn reject_if_any(rules: &[(bool, LostState)]) -> Result<(), LostState> {
    rules.iter().find(|(applies, _)| *applies).map_or(Ok(()), |&(_, state)| Err(state))
}

/// Repairs a module, and returns the flags to append to llc's command line, or an error for each function that llc
/// would miscompile.
pub(crate) fn prepare_for_llc(
    ir: &mut IrModule<'_>,
    target: &Target<'_>,
    functions: &mut [Function<'_>],
    options: &ResumeOptions<'_>,
) -> Result<Vec<&'static str>, Vec<Error>> {
    check_resumable_version(target.description().version()).map_err(|error| vec![error])?;
    let mut errors = find_missing_machine_code(ir, functions, options);
    // llc selects instructions itself for a function that has no blocks yet.
    let mut functions: Vec<_> = functions.iter_mut().filter(|func| func.entry_block().is_some()).collect();
    let repairs = target::get_target_repairs(target.arch());
    // If some function needs its order kept, llc's sorting is disabled for the module, and is done here instead.
    let sorter = repairs.get_stack_object_sorter().filter(|_| {
        options.orders_stack_objects() && functions.iter().any(|func| stack_layout::depends_on_object_order(func))
    });

    let mut alloca_reader = AllocaReader::new(ir, target.data_layout());
    let (mut ir_edits, mut functions_by_convention) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for (function_index, func) in functions.iter_mut().enumerate() {
        let context = Context::new(ir, target, options, func, function_index);
        let mut apply_repairs = || {
            check_common_state(func, &context)?;
            repairs.repair_function(func, &context)?;
            instructions::repair_instructions(func, &context)?;
            if !context.has_frame_layout {
                stack_coloring::link_allocas(func, &context, &mut alloca_reader);
                let order = sorter.map(|sort_objects| sort_objects(func, &context));
                stack_layout::repair_stack_layout(func, &context, &mut alloca_reader, order)?;
            }
            Ok(())
        };
        if let Err(state) = apply_repairs() {
            errors.push(build_rejection_error(func.name(), func.source_offset(), state));
        }
        if let Some(convention) = repairs.find_implied_convention(&context) {
            functions_by_convention.entry(convention).or_default().push(func.name().to_owned());
        }
        ir_edits.append(&mut context.ir_edits.take());
    }

    let mut flags = options.get_restart_flags(repairs);
    flags.extend(sorter.map(|_| "-stack-symbol-ordering=false"));
    flags.extend(functions.iter().any(|func| !func.frame().call_sites.is_empty()).then_some("-emit-call-site-info"));
    errors.extend(ir.splice(ir_edits).err());
    for (convention, names) in functions_by_convention {
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        errors.extend(ir.set_calling_convention(&names, convention).err());
    }
    if errors.is_empty() { Ok(flags) } else { Err(errors) }
}

/// Whether `func` has no virtual registers and no frame still to be laid out, as at LLVM's branch folder.
pub(crate) fn is_fully_allocated(func: &Function<'_>) -> bool {
    let frame = func.frame();
    let is_frameless = frame.no_vregs == Some(true) && frame.stack.is_empty() && frame.info.save_points.is_empty();
    frame.is_laid_out() || (is_frameless && func.entry_block().is_some())
}

fn build_rejection_error(function_name: &str, offset: usize, state: LostState) -> Error {
    Error::at(offset, format!("cannot compile `{function_name}` from MIR: the text does not serialize {state}"))
        .with_help("compile it from its IR or bitcode")
}

/// After instruction selection, llc crashes on an IR definition that has no machine code.
fn find_missing_machine_code(ir: &IrModule<'_>, functions: &[Function<'_>], options: &ResumeOptions<'_>) -> Vec<Error> {
    if !options.has_start_pass() || functions.iter().all(|func| func.entry_block().is_none()) {
        return Vec::new();
    }
    // SelectionDAG selects a function again after GlobalISel has failed on it.
    let selected_functions = functions.iter().filter(|func| func.entry_block().is_some() || func.frame().failed_isel);
    let selected_functions: FxHashSet<_> = selected_functions.map(Function::name).collect();
    let missing_functions =
        ir.list_compiled_functions().filter(|(name, _)| !selected_functions.contains(name.as_str()));
    missing_functions.map(|(name, offset)| build_rejection_error(&name, offset, "its machine code")).collect()
}

fn check_common_state(func: &Function<'_>, context: &Context<'_>) -> Result<(), LostState> {
    let handlers = BlockFlags::LANDING_PAD | BlockFlags::FUNCLET_ENTRY | BlockFlags::EH_SCOPE_ENTRY;
    let has_handlers = func.blocks().any(|block| func[block].flags.intersects(handlers));
    let is_before_prologue = !context.has_frame_layout;
    reject_if_any(&[
        (has_handlers, "the exception tables of its landing pads"),
        (has_opcode(func, &["ANNOTATION_LABEL"]), "its CodeView annotations"),
        (context.header.is_some_and(|header| header.has_gc_roots()), "its garbage collection roots"),
        (is_before_prologue && has_opcode(func, &["STATEPOINT"]), "the spill slots of its statepoints"),
        (has_opcode(func, &["G_VASTART"]), "the frame index of its variadic arguments"),
        (is_before_prologue && context.has_in_signature("swiftasync"), "the frame index of its Swift async context"),
        (is_before_prologue && context.get_convention() == "cxx_fast_tlscc", "its callee-saved register copies"),
    ])
}

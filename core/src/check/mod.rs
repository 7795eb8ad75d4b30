//! The verifier and the equivalence checker. `docs/checking.md` lists the rules.

mod dominators;
mod equivalence;
mod layout;
mod liveness;
mod merged_numbers;
mod references;
mod structure;
mod target;

use mir_targets::{RegSet, Target};

use crate::analysis::{get_callee_saved_registers, get_function_traits};
use crate::ir::IrModule;
use crate::mir::Function;
use crate::{Error, Result};
use liveness::Providers;

/// The module and register information that the checks of one function use.
struct Context<'c> {
    ir: &'c IrModule<'c>,
    target: &'c Target<'c>,
    calling_convention: &'c str,
    reserved: RegSet,
    callee_saved: RegSet,
}

impl<'c> Context<'c> {
    fn new(ir: &'c IrModule<'c>, target: &'c Target<'c>, func: &Function<'_>) -> Self {
        let traits = get_function_traits(func, ir);
        Self {
            ir,
            target,
            calling_convention: traits.calling_convention,
            reserved: target.get_reserved_registers(&traits),
            callee_saved: get_callee_saved_registers(func, target, &traits),
        }
    }
}

/// Returns the first error in `func` that the reader does not check for.
pub(crate) fn verify_function(ir: &IrModule<'_>, target: &Target<'_>, func: &Function<'_>) -> Result<()> {
    references::check(ir, func)?;
    if func.frame().fails_verification || func.frame().failed_isel {
        return Ok(());
    }
    let context = Context::new(ir, target, func);
    structure::check(&context, func)?;
    liveness::check(&context, func, Providers::Any)
}

/// Calls [`check_transformation`], and rewrites its error message for a user of `--check`.
pub(crate) fn check_pass_result(
    ir: &IrModule<'_>,
    target: &Target<'_>,
    original: &Function<'_>,
    result: &Function<'_>,
) -> Result<()> {
    check_transformation(ir, target, original, result).map_err(|error| {
        let message = format!("the check of `{}` failed: {error}", original.name());
        Error::at(error.offset().unwrap_or(original.source_offset()), message).with_help(
            "this is a bug in the pass or the checker, unless the input's live-ins or `dead` flags are wrong",
        )
    })
}

/// `result` must be equivalent to `original`, and must satisfy each `verify` rule that `original` satisfies.
pub(crate) fn check_transformation(
    ir: &IrModule<'_>,
    target: &Target<'_>,
    original: &Function<'_>,
    result: &Function<'_>,
) -> Result<()> {
    let context = Context::new(ir, target, original);
    let check_preserved = |rule: &dyn Fn(&Function<'_>) -> Result<()>| match rule(result) {
        Err(error) if rule(original).is_ok() => Err(error),
        _ => Ok(()),
    };
    equivalence::check(&context, original, result)?;
    merged_numbers::check_merged_numbers(original, result)?;
    layout::check_landings(original, result)?;
    if layout::may_be_laid_out(original) {
        layout::check_compressed_tables(original, result)?;
        check_preserved(&layout::check_branch_ranges)?;
        check_preserved(&|func| target::get_target_model(func).check_errata(ir, func))?;
    }
    check_preserved(&|func| structure::check(&context, func))?;
    check_preserved(&|func| liveness::check(&context, func, Providers::Any))?;
    check_preserved(&|func| liveness::check(&context, func, Providers::All))
}

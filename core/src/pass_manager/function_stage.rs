//! Takes each function through a list of function passes, with the verifier, the equivalence check and the reports.

use super::RunSummary;
use super::schedule::FunctionStep;
use crate::analysis::{AnalysisCache, get_cold_count_threshold};
use crate::mir::Function;
use crate::passes::{Context, Invocation, ModuleView, Observer, Restriction, choose_restriction};
use crate::report::{FunctionReport, Moves, PassRun, SkipReason};
use crate::{Error, Pass, PassOptions, Result, Stats, check};

/// The result of a stage for one function. Reports and the error have the index of their step.
#[derive(Default)]
struct FunctionResult {
    stats: Stats,
    reports: Vec<(usize, FunctionReport)>,
    error: Option<(usize, Error)>,
}

pub(super) fn run_steps(
    steps: &[FunctionStep],
    module: &mut ModuleView<'_, '_>,
    options: &PassOptions,
    summary: &mut RunSummary,
) -> Result<()> {
    // No function pass changes the IR, so it is verified once.
    let first_verification = steps.iter().position(|step| matches!(step, FunctionStep::VerifyAfter(_)));
    let mut errors = Vec::from_iter(first_verification.and_then(|index| Some((index, module.ir.verify().err()?))));
    let first_pass = steps.iter().find_map(|step| if let FunctionStep::Run(pass) = step { Some(pass) } else { None });
    let target = first_pass.map_or(Ok(module.target), |pass| module.require_target(pass.name()).map(Some))?;

    let mut reports = Vec::new();
    if let Some(target) = target {
        let (ir, cold_count) = (&*module.ir, get_cold_count_threshold(module.ir));
        let context = Context { ir, target: &target.target, branches: &target.branches, options, cold_count };
        for result in module.functions.map(ir, |func| run_steps_on_function(steps, func, &context))? {
            summary.stats += result.stats;
            reports.extend(result.reports);
            errors.extend(result.error);
        }
    }
    if let Some(failed_index) = errors.iter().map(|(index, _)| *index).min() {
        let errors = errors.into_iter().filter(|(index, _)| *index == failed_index).map(|(_, error)| error);
        let error = Error::from_all(errors).expect("one error has the least index");
        return Err(match steps[failed_index] {
            FunctionStep::VerifyAfter(Some(pass)) => error.with_note(format!("found after `{}`", pass.name())),
            _ => error,
        });
    }
    reports.sort_by_key(|(index, _)| *index);
    summary.function_reports.extend(reports.into_iter().map(|(_, report)| report));
    Ok(())
}

fn run_steps_on_function(steps: &[FunctionStep], func: &mut Function<'_>, context: &Context<'_>) -> FunctionResult {
    let (mut result, mut analyses) = (FunctionResult::default(), AnalysisCache::default());
    for (index, step) in steps.iter().enumerate() {
        let step_result = match *step {
            FunctionStep::VerifyAfter(_) => check::verify_function(context.ir, context.target, func),
            FunctionStep::Run(pass) => run_instrumented(pass, func, context, &mut analyses).map(|(stats, report)| {
                result.stats += stats;
                result.reports.extend(report.map(|report| (index, report)));
            }),
        };
        if let Err(error) = step_result {
            result.error = Some((index, error));
            break;
        }
    }
    result
}

/// Runs `pass`, with the equivalence check and the report that the options ask for.
fn run_instrumented(
    pass: Pass,
    func: &mut Function<'_>,
    context: &Context<'_>,
    analyses: &mut AnalysisCache,
) -> Result<(Stats, Option<FunctionReport>)> {
    let report_options = context.options.report.as_ref().filter(|report| report.includes(func));
    let original = (context.options.check || report_options.is_some()).then(|| func.clone());
    let (skip_reason, mut moves) = (find_skip_reason(func, context), Moves::default());
    let (mut stats, mut restriction) = (Stats { functions: 1, ..Stats::default() }, Restriction::None);
    if skip_reason.is_none() {
        let function_pass = pass.get_function_pass();
        restriction = choose_restriction(function_pass, func, context);
        if restriction != Restriction::KeepFunction {
            let observer: &mut Observer<'_> = &mut |func, edit, _| moves.observe(func, edit);
            let observer = report_options.and(Some(observer as _));
            stats += function_pass.run(func, Invocation { context, analyses, restriction, observer });
        }
        if let Some(original) = original.as_ref().filter(|_| context.options.check) {
            check::check_pass_result(context.ir, context.target, original, func)?;
            stats.checked_functions = 1;
        }
    }
    let report = report_options.zip(original.as_ref()).map(|(report_options, before)| {
        let run = PassRun { pass, skip_reason, restriction, before, after: func, moves, stats };
        FunctionReport::new(run, context, report_options.form)
    });
    Ok((stats, report))
}

fn find_skip_reason(func: &Function<'_>, context: &Context<'_>) -> Option<SkipReason> {
    let is_optnone = || context.ir.find_function(func.name()).is_some_and(|function| function.has_attribute("optnone"));
    func.frame().failed_isel.then_some(SkipReason::FailedISel).or_else(|| is_optnone().then_some(SkipReason::OptNone))
}

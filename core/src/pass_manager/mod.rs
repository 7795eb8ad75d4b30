//! Schedules passes and their instrumentation, and runs them on a module.
//!
//! `schedule` turns a list of passes into stages. Consecutive function passes form one stage, which takes each function
//! through all of them (`function_stage`). If that is the only stage, the functions can be streamed.

mod debug_info_check;
mod function_stage;
mod schedule;

use self::debug_info_check::DebugInfoCheck;
use self::schedule::{Stage, build_schedule};
use crate::passes::ModuleView;
use crate::report::FunctionReport;
use crate::text::FunctionDocuments;
use crate::{LossReport, Pass, PassOptions, Result, Stats};

/// The checks around passes. The equivalence check and the reports are in [`PassOptions`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Instrumentation {
    pub verify_input: bool,
    /// Verify the input, and the result of each pass.
    pub verify_each: bool,
    /// Report the source lines and variables that each pass loses. A module without debug info gets some temporarily.
    pub check_each: bool,
}

/// A list of passes with their options and instrumentation.
#[derive(Debug)]
pub struct PassManager<'p> {
    passes: &'p [Pass],
    options: &'p PassOptions,
    stages: Vec<Stage>,
}

/// The statistics and reports of one run of the passes.
#[derive(Debug, Default)]
pub struct RunSummary {
    pub stats: Stats,
    /// One for each `check-debugify`, and one for each pass under [`Instrumentation::check_each`].
    pub loss_reports: Vec<LossReport>,
    pub(crate) function_reports: Vec<FunctionReport>,
}

impl<'p> PassManager<'p> {
    pub fn new(passes: &'p [Pass], options: &'p PassOptions, instrumentation: Instrumentation) -> Self {
        Self { passes, options, stages: build_schedule(passes, instrumentation) }
    }

    pub(crate) fn options(&self) -> &PassOptions {
        self.options
    }

    /// Whether the passes start with one that accepts a `.ll` file.
    pub(crate) fn accepts_llvm_ir(&self) -> bool {
        self.options.report.is_none() && self.passes.first().is_some_and(|pass| pass.runs_on_ir())
    }

    /// Whether the schedule visits each of `documents` exactly once.
    pub(crate) fn can_stream(&self, documents: &FunctionDocuments<'_, '_>) -> bool {
        match &self.stages[..] {
            [Stage::Functions(_)] => true,
            [Stage::Module(pass)] => pass.get_module_pass().is_streamable() && !documents.may_define_metadata(),
            _ => false,
        }
    }

    /// After an error, `module` is in an unspecified state and must be dropped.
    pub(crate) fn run(&self, module: &mut ModuleView<'_, '_>) -> Result<RunSummary> {
        let (mut summary, mut debug_info_check) = (RunSummary::default(), DebugInfoCheck::default());
        for stage in &self.stages {
            let _span = tracing::debug_span!("pass", ?stage).entered();
            match stage {
                Stage::Functions(steps) => function_stage::run_steps(steps, module, self.options, &mut summary)?,
                Stage::Module(pass) => summary.stats += pass.get_module_pass().run(module, self.options)?,
                Stage::CheckDebugify => summary.loss_reports.push(debug_info_check::check_debugify(module)?),
                Stage::RecordDebugInfo => debug_info_check.record(module, self.options)?,
                Stage::CompareDebugInfo(pass) => summary.loss_reports.push(debug_info_check.compare(module, *pass)),
                Stage::RemoveTemporaryDebugInfo => debug_info_check.remove_temporary_debug_info(module)?,
            }
        }
        Ok(summary)
    }
}

impl RunSummary {
    /// Whether any of the [`loss_reports`](Self::loss_reports) has found a lost line or variable.
    pub fn has_losses(&self) -> bool {
        self.loss_reports.iter().any(LossReport::has_losses)
    }
}

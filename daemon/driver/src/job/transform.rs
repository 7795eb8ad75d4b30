//! The task that runs a pipeline of passes.

use mir_core::{Pass, PassManager, ReadOptions, Source};
use mir_ipc::{Outcome, Pipeline};

use super::OutcomeHandler;
use crate::JobError;
use crate::options::CoreOptions;

pub(super) fn run_pipeline(
    source: &Source<'_>,
    options: &ReadOptions<'_>,
    request: &Pipeline<'_>,
    on_outcome: OutcomeHandler<'_>,
) -> Result<(), JobError> {
    let find_pass = |name: &str| Pass::from_name(name).ok_or_else(|| JobError::UnknownPass(name.into()));
    let passes = request.passes.iter().copied().map(find_pass).collect::<Result<Vec<_>, _>>()?;
    let CoreOptions { pass_options, instrumentation, retarget, output_format } = CoreOptions::from(request);
    let pass_manager = PassManager::new(&passes, &pass_options, instrumentation);
    let pipeline = mir_core::Pipeline { retarget, pass_manager, output_format };
    let output = pipeline.run(source, options).map_err(|error| JobError::from_source_error(source, &error))?;

    let loss_reports = output.summary.loss_reports.iter();
    let messages: String = loss_reports
        .map(|report| if request.debug_info.json { report.json(source.name()) } else { report.warnings(source.name()) })
        .collect();
    if output.summary.has_losses() {
        return Err(JobError::DebugInfoLoss { report: messages });
    }
    let outcome = Outcome {
        messages: messages.as_bytes(),
        counts: output.summary.stats.iter().collect(),
        side_outputs: output.report.iter().map(String::as_bytes).collect(),
        ..Outcome::default()
    };
    if request.report.as_ref().is_some_and(|report| report.omit_module) {
        on_outcome(outcome);
    } else {
        output.with_bytes(|chunks| on_outcome(Outcome { output: Some(chunks), ..outcome }));
    }
    Ok(())
}

//! The tasks that detect lost debug info.

use mir_core::{Error, ReadOptions, Source};
use mir_ipc::{Input, Outcome};

use super::{OutcomeHandler, create_source, parse_module};
use crate::JobError;

/// Warnings go to standard error, as llc's do. JSON is the job's output.
pub(super) fn check_debugify(
    source: &Source<'_>,
    options: &ReadOptions<'_>,
    json: bool,
    on_outcome: OutcomeHandler<'_>,
) -> Result<(), JobError> {
    let report =
        parse_module(source, options)?.check_debugify().map_err(|error| JobError::from_source_error(source, &error))?;
    let status = report.has_losses().into();
    if json {
        on_outcome(Outcome { status, output: Some(vec![report.json(source.name()).as_bytes()]), ..Outcome::default() });
    } else {
        on_outcome(Outcome { status, messages: report.warnings(source.name()).as_bytes(), ..Outcome::default() });
    }
    Ok(())
}

pub(super) fn compare_modules(
    inputs: [Input<'_>; 2],
    options: &ReadOptions<'_>,
    json: bool,
    on_outcome: OutcomeHandler<'_>,
) -> Result<(), JobError> {
    let read_inventory = |input| Ok::<_, JobError>(parse_module(&create_source(input)?, options)?.debug_inventory());
    let [original_input, transformed_input] = inputs;
    let original_inventory = read_inventory(original_input)?;
    if original_inventory.is_empty() {
        let error = Error::new("the machine code has no source lines or variables to compare")
            .with_help("compile with `-g`, or run `mirctl debugify` first");
        return Err(JobError::from_source_error(&create_source(Input { bytes: &[], ..original_input })?, &error));
    }
    let report = original_inventory.lost_in(&read_inventory(transformed_input)?);
    let text = if json { report.json(transformed_input.name) } else { report.table() };
    on_outcome(Outcome {
        status: report.has_losses().into(),
        output: Some(vec![text.as_bytes()]),
        ..Outcome::default()
    });
    Ok(())
}

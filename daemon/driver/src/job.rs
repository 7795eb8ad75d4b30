//! Dispatches a job to the implementation of its task.

mod debug_info;
mod llc;
mod transform;
mod version;

use std::panic::{self, AssertUnwindSafe};

use mir_core::{Error, Module, Output, ReadOptions, Source};
use mir_ipc::{Input, Job, Outcome, Task};
use mir_targets::{Description, LlvmVersion};

use crate::JobError;
pub use version::{check_mir_version, detect_mir_version, has_printed_version};

/// The stack size of a thread that runs jobs. It matches the main thread's, so that both accept the same inputs.
pub const STACK_BYTES: usize = 8 << 20;

/// The resources that a job may use. They do not affect its result.
#[derive(Clone, Copy, Debug)]
pub struct Resources {
    /// The maximum number of threads that process the functions of one module.
    pub threads: usize,
}

/// Consumes an outcome while the module that it borrows from is alive. A task that succeeds calls it exactly once.
type OutcomeHandler<'h> = &'h mut dyn FnMut(Outcome<'_>);

/// Runs `job` and passes its outcome to `on_outcome`. A [`JobError`] becomes an outcome with status 1.
pub fn run_job<R>(job: &Job<'_>, resources: Resources, mut on_outcome: impl FnMut(Outcome<'_>) -> R) -> R {
    try_run_job(job, None, resources, &mut on_outcome)
        .unwrap_or_else(|error| on_outcome(Outcome::failure(&format!("{error}\n"))))
}

/// Like [`run_job`], but returns errors, including a caught panic. `source`, if set, replaces the job's only input.
pub fn try_run_job<R>(
    job: &Job<'_>,
    source: Option<Source<'_>>,
    resources: Resources,
    mut on_outcome: impl FnMut(Outcome<'_>) -> R,
) -> Result<R, JobError> {
    let mut result = None;
    let run_task = || dispatch_task(job, source, resources, &mut |outcome| result = Some(on_outcome(outcome)));
    if let Ok(Err(error)) = panic::catch_unwind(AssertUnwindSafe(run_task)) {
        return Err(error);
    }
    result.ok_or_else(|| JobError::Panic { input_name: job.inputs.first().map_or("mirctl", |input| input.name).into() })
}

fn dispatch_task(
    job: &Job<'_>,
    source: Option<Source<'_>>,
    resources: Resources,
    on_outcome: OutcomeHandler<'_>,
) -> Result<(), JobError> {
    let description = job.target.description.map(Description::from_bytes).transpose()?;
    let options = &ReadOptions {
        triple: job.target.triple,
        description: description.as_ref(),
        llvm_version: job.target.llvm_version.and_then(LlvmVersion::from_major),
        threads: resources.threads,
    };
    let get_source = || get_inputs(job).and_then(|[input]| source.map_or_else(|| create_source(input), Ok));
    match &job.task {
        // llc may have an unsupported version. The error then also names the version of the MIR.
        Task::PrepareForLlc { flags } => {
            llc::prepare_module(&get_source()?, options, job.target.llvm_version, flags, on_outcome)
        }
        _ if let (Some(major), None) = (job.target.llvm_version, options.llvm_version) => {
            Err(JobError::UnsupportedLlvmVersion(major))
        }
        Task::Transform(pipeline) => transform::run_pipeline(&get_source()?, options, pipeline, on_outcome),
        Task::Verify => verify_module(&get_source()?, options, on_outcome),
        Task::CheckDebugify { json } => debug_info::check_debugify(&get_source()?, options, *json, on_outcome),
        Task::Compare { json } => debug_info::compare_modules(get_inputs(job)?, options, *json, on_outcome),
        Task::Extract { functions, pack } => extract_functions(&get_source()?, options, functions, *pack, on_outcome),
        Task::LegacyPrepareForLlc(_) => Err(JobError::LegacyTask),
        Task::Compile(_) => Err(JobError::CompileRequiresDaemon),
    }
}

fn verify_module(
    source: &Source<'_>,
    options: &ReadOptions<'_>,
    on_outcome: OutcomeHandler<'_>,
) -> Result<(), JobError> {
    fail_on_errors(source, parse_module(source, options)?.verify())?;
    on_outcome(Outcome::default());
    Ok(())
}

fn extract_functions(
    source: &Source<'_>,
    options: &ReadOptions<'_>,
    functions: &[&str],
    pack: bool,
    on_outcome: OutcomeHandler<'_>,
) -> Result<(), JobError> {
    let to_job_error = |error| JobError::from_source_error(source, &error);
    let module = Module::extract(source, options, functions).map_err(to_job_error)?;
    if pack {
        on_outcome(Outcome { output: Some(vec![&module.pack().map_err(to_job_error)?]), ..Outcome::default() });
    } else {
        on_outcome(Outcome { output: Some(collect_chunks(&module.print())), ..Outcome::default() });
    }
    Ok(())
}

fn get_inputs<'a, const N: usize>(job: &Job<'a>) -> Result<[Input<'a>; N], JobError> {
    job.inputs.as_array().copied().ok_or(JobError::InputCount { actual: job.inputs.len(), expected: N })
}

fn create_source(input: Input<'_>) -> Result<Source<'_>, JobError> {
    Source::new(input.name, input.bytes).map_err(|diagnostics| JobError::InvalidInput { diagnostics })
}

fn parse_module<'a>(source: &'a Source<'a>, options: &ReadOptions<'a>) -> Result<Module<'a>, JobError> {
    Module::parse(source, options).map_err(|error| JobError::from_source_error(source, &error))
}

fn fail_on_errors(source: &Source<'_>, errors: Vec<Error>) -> Result<(), JobError> {
    Error::from_all(errors).map_or(Ok(()), |error| Err(JobError::from_source_error(source, &error)))
}

fn collect_chunks<'a>(output: &'a Output<'_>) -> Vec<&'a [u8]> {
    output.chunks().map(str::as_bytes).collect()
}

//! Runs mirctl's own tasks: in process for local clients, and in sandboxed workers for remote clients.

use std::io::{self, BufWriter};

use mir_driver::Resources;
use mir_ipc::wire::{self, OutputChunk, PackedOutcome};
use mir_ipc::{Job, Outcome};
use mir_toolchain::process::{IsCancelled, Limits, WaitResult, create_memory_file};

use crate::encoded_result::EncodedResult;
use crate::error::{DeclineReason, JobError};
use crate::process::{Isolation, WorkerPool, WorkerProgram, run_worker};

/// A program that serves remote clients must call [`run_pass_worker`] when its `argv[0]` is this name.
pub const PASS_WORKER: &str = "mirctl-pass-worker";

const SINGLE_THREAD: Resources = Resources { threads: 1 };

#[derive(Debug)]
pub(crate) enum PassRunner {
    InProcess,
    /// Resource limits and cancellation require a separate process.
    Sandboxed(Box<WorkerPool>),
    Unavailable,
}

impl PassRunner {
    pub(crate) fn new(isolation: Isolation, limits: Limits) -> Self {
        if isolation == Isolation::None {
            return Self::InProcess;
        }
        // This path refers to the running executable even after an upgrade has replaced its file.
        let program = WorkerProgram { path: "/proc/self/exe".into(), name: PASS_WORKER, libraries: None, plugin: None };
        WorkerPool::new(program, isolation, limits)
            .inspect_err(|error| tracing::error!("cannot create a sandbox, so pass jobs will be declined: {error}"))
            .map_or(Self::Unavailable, |pool| Self::Sandboxed(pool.into()))
    }

    pub(crate) fn run_job(
        &self,
        job: &Job<'_>,
        resources: Resources,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<EncodedResult, JobError> {
        match self {
            Self::InProcess => Ok(run_and_encode(job, resources)),
            Self::Sandboxed(pool) => run_in_worker(pool, job, is_cancelled),
            Self::Unavailable => Err(DeclineReason::NoSandbox.into()),
        }
    }

    /// Runs `job` on one thread and passes its outcome to `convert_outcome`. It is serialized only to cross a process
    /// boundary.
    pub(crate) fn map_outcome<R>(
        &self,
        job: &Job<'_>,
        is_cancelled: IsCancelled<'_>,
        convert_outcome: impl Fn(Outcome<'_>) -> R,
    ) -> Result<R, JobError> {
        if let Self::InProcess = self {
            return Ok(run_in_process(job, SINGLE_THREAD, convert_outcome));
        }
        let result = self.run_job(job, SINGLE_THREAD, is_cancelled)?;
        Ok(convert_outcome(wire::decode_outcome(&result.reply, job).or(Err(DeclineReason::InternalError))?))
    }
}

/// Runs jobs in a process named [`PASS_WORKER`] until the daemon disconnects.
///
/// # Safety
///
/// The process must have no other thread.
pub unsafe fn run_pass_worker() -> io::Result<()> {
    let run_job = |input: Vec<u8>| {
        let EncodedResult { reply, succeeded, depends_on_names } =
            run_and_encode(&wire::decode(&input).ok()?, SINGLE_THREAD);
        Some(wire::encode(&(reply, succeeded, depends_on_names)))
    };
    // SAFETY: the caller guarantees one thread, and the initialisation closure creates none.
    unsafe { run_worker(|_| run_job) }
}

fn run_in_worker(pool: &WorkerPool, job: &Job<'_>, is_cancelled: IsCancelled<'_>) -> Result<EncodedResult, JobError> {
    let mut input = BufWriter::new(create_memory_file(&[])?);
    wire::encode_into(job, &mut input)?;
    match pool.run_job(&[], "", &input.into_inner().map_err(io::Error::from)?, is_cancelled)? {
        WaitResult::Finished(output) => {
            // Decoding to a borrowed slice means that a false length from the worker allocates nothing.
            let fields = output.as_deref().and_then(|output| wire::decode::<(&[u8], bool, bool)>(output).ok());
            let (reply, succeeded, depends_on_names) = fields.ok_or(DeclineReason::PassWorkerCrashed)?;
            Ok(EncodedResult { reply: reply.into(), succeeded, depends_on_names })
        }
        WaitResult::TimedOut => {
            let input_name = job.inputs.first().map_or("mirctl", |input| input.name);
            Ok(EncodedResult::from_failure(job, &pool.job_limits.format_timeout_message(input_name, "mirctl")))
        }
        WaitResult::Cancelled => Err(JobError::Cancelled),
    }
}

fn run_in_process<R>(job: &Job<'_>, resources: Resources, convert_outcome: impl Fn(Outcome<'_>) -> R) -> R {
    mir_driver::prepare_heap(job.inputs.iter().map(|input| input.bytes.len()).sum());
    mir_driver::run_job(job, resources, convert_outcome)
}

fn run_and_encode(job: &Job<'_>, resources: Resources) -> EncodedResult {
    run_in_process(job, resources, |outcome| {
        let packed_outcome = PackedOutcome::pack(outcome, job);
        let depends_on_names = job.inputs.iter().any(|input| may_contain_name(&packed_outcome, input.name));
        EncodedResult::new(packed_outcome, depends_on_names)
    })
}

/// Whether the generated text may contain the file name `name`. Conservatively true if the name could be escaped.
fn may_contain_name(outcome: &PackedOutcome<'_>, name: &str) -> bool {
    let base_name = name.rsplit('/').next().unwrap_or(name);
    let finder = memchr::memmem::Finder::new(base_name);
    let new_text = outcome.output.iter().flatten().filter_map(|chunk| match chunk {
        OutputChunk::New(text) => Some(*text),
        OutputChunk::FromInput { .. } => None,
    });
    !base_name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-+".contains(&byte))
        || new_text
            .chain([outcome.messages])
            .chain(outcome.side_outputs.iter().copied())
            .any(|text| finder.find(text).is_some())
}

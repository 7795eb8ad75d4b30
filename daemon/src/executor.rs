//! Computes a job's cache keys, and runs it with the pass runner, the compiler or both.

use std::panic::{self, AssertUnwindSafe};

use mir_driver::Resources;
use mir_ipc::{Compile, Job, Language, Target, Task};
use mir_toolchain::Llc;
use mir_toolchain::process::{IsCancelled, Limits};

use crate::cache::JobKeys;
use crate::encoded_result::EncodedResult;
use crate::error::{DeclineReason, JobError};
use crate::llvm::{AdmittedCompile, Compilers, PreparedMir};
use crate::pass_runner::PassRunner;
use crate::process::Isolation;

/// No task takes more inputs than `Task::Compare`.
const MAX_INPUTS: usize = 2;

#[derive(Debug)]
pub(crate) struct Executor {
    pass_runner: PassRunner,
    pub(crate) compilers: Compilers,
}

/// The cache identity of a job that has passed the admission checks.
#[derive(Debug)]
pub(crate) struct Admission {
    pub(crate) keys: JobKeys,
    /// Set if the job is a compile.
    compile: Option<AdmittedCompile>,
}

impl Executor {
    pub(crate) fn new(llcs: Vec<Llc>, isolation: Isolation, limits: Limits) -> Self {
        Self { compilers: Compilers::new(llcs, isolation, limits), pass_runner: PassRunner::new(isolation, limits) }
    }

    pub(crate) fn admit_job(&self, job: &Job<'_>) -> Result<Admission, JobError> {
        let compile = match &job.task {
            _ if job.inputs.len() > MAX_INPUTS => return Err(DeclineReason::InvalidInputCount.into()),
            Task::LegacyPrepareForLlc(_) => return Err(DeclineReason::LegacyTask.into()),
            Task::Compile(compile) => Some(self.compilers.admit_compile(compile, job.target.llvm_version)?),
            _ => None,
        };
        let toolchain_key = compile.as_ref().map_or(&[][..], |compile| &compile.toolchain_key);
        Ok(Admission { keys: JobKeys::new(job, toolchain_key), compile })
    }

    pub(crate) fn run_job(
        &self,
        job: &Job<'_>,
        admission: &Admission,
        resources: Resources,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<EncodedResult, JobError> {
        let run_task = AssertUnwindSafe(|| match (&job.task, &admission.compile) {
            _ if is_cancelled() => Err(JobError::Cancelled),
            (Task::Compile(compile), Some(admitted_compile)) => {
                self.run_compile(job, compile, admitted_compile, is_cancelled)
            }
            _ => self.pass_runner.run_job(job, resources, is_cancelled),
        });
        panic::catch_unwind(run_task).unwrap_or_else(|_| Err(DeclineReason::InternalError.into()))
    }

    fn run_compile(
        &self,
        job: &Job<'_>,
        compile: &Compile<'_>,
        admitted_compile: &AdmittedCompile,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<EncodedResult, JobError> {
        let plan = admitted_compile.plan_compile(job, compile, is_cancelled)?;
        match compile.language {
            Language::Ir => plan.compile_ir(),
            Language::Mir => {
                let prepare_job = Job {
                    task: Task::PrepareForLlc { flags: compile.flags.clone() },
                    target: Target { llvm_version: plan.llc_major(), ..job.target },
                    inputs: job.inputs.clone(),
                };
                let prepared_mir =
                    self.pass_runner.map_outcome(&prepare_job, is_cancelled, PreparedMir::from_outcome)??;
                plan.compile_mir(prepared_mir)
            }
        }
    }
}

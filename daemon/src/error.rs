//! Errors that end a job without an outcome.

use std::io;

#[derive(Debug)]
pub(crate) enum JobError {
    /// The client must run the job itself.
    Declined(DeclineReason),
    Cancelled,
}

/// The text of each reason is a key of `not_cacheable` in `mirctl status --json`. Those in `docs/service.md` are stable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum DeclineReason {
    #[error("the daemon has no llc")]
    NoLlc,
    #[error("the daemon has no LLVM plugin")]
    NoPlugin,
    #[error("the daemon has no sandbox")]
    NoSandbox,
    #[error("llc is a wrapper")]
    LlcIsWrapper,
    #[error("llc could not be identified")]
    LlcProbeFailed,

    #[error("the client has another LLVM version")]
    LlvmVersionMismatch,
    #[error("the client has another default target")]
    DefaultTargetMismatch,
    #[error("the client's native CPU is unknown")]
    UnknownNativeCpu,

    #[error("the task requires a newer client")]
    LegacyTask,
    #[error("invalid input count for the task")]
    InvalidInputCount,
    #[error("the flag {:.60}", .0.escape_debug().to_string())]
    UnsupportedFlag(String),
    #[error("the target {:.30}", .0.escape_debug().to_string())]
    UnsupportedTarget(String),
    #[error("the input cannot be inspected")]
    InspectionFailed,
    #[error("assembly that reads other files")]
    AssemblyReadsFiles,
    #[error("a path that reaches the output")]
    PathInOutput,

    #[error("the daemon could not run a process")]
    ProcessIoFailed,
    #[error("llc could not load the plugin")]
    PluginLoadFailed,
    #[error("llc printed to standard output")]
    LlcWroteToStdout,
    #[error("a compile with side outputs failed")]
    FailedWithSideOutputs,
    #[error("llc tried to read a file outside its sandbox")]
    SandboxDeniedFile,
    #[error("llc crashed, or ran out of memory")]
    LlcCrashed,
    #[error("llc was terminated by a signal on all {attempts} attempts")]
    LlcTerminated { attempts: usize },
    #[error("llc was replaced while the job was running")]
    LlcReplaced,
    #[error("mirctl crashed, or ran out of memory")]
    PassWorkerCrashed,
    #[error("an internal error")]
    InternalError,
    #[error("too many replies are unread")]
    ReplyBudgetExceeded,
}

impl From<DeclineReason> for JobError {
    fn from(reason: DeclineReason) -> Self {
        Self::Declined(reason)
    }
}

impl From<io::Error> for JobError {
    fn from(error: io::Error) -> Self {
        tracing::warn!(%error, "cannot run a job's process");
        DeclineReason::ProcessIoFailed.into()
    }
}

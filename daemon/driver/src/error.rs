//! The ways in which a job can fail.

use mir_core::Source;
use mir_targets::{DescriptionError, LlvmVersion};

/// Displays as one or more diagnostics, without the final newline.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    /// The diagnostics are already rendered, because they quote source text that does not outlive the job.
    #[error("{}", strip_newline(diagnostics))]
    InvalidInput { diagnostics: String },
    /// `check-debugify` or `--check-each` found a loss of debug info.
    #[error("{}", strip_newline(report))]
    DebugInfoLoss { report: String },
    #[error("error: invalid target description: {0}")]
    InvalidDescription(#[from] DescriptionError),
    #[error("error: the job has {actual} inputs; expected {expected}")]
    InputCount { actual: usize, expected: usize },
    #[error("error: unsupported LLVM version {0}; expected {oldest} to {newest}", oldest = LlvmVersion::OLDEST, newest = LlvmVersion::NEWEST)]
    UnsupportedLlvmVersion(u32),
    #[error("error: there is no pass named `{0}`")]
    UnknownPass(String),
    #[error("error: only a daemon can run a compile job")]
    CompileRequiresDaemon,
    #[error("error: this task requires a newer client")]
    LegacyTask,
    #[error("{input_name}: error: internal error; this is a bug in mirctl")]
    Panic { input_name: String },
}

impl JobError {
    pub(crate) fn from_source_error(source: &Source<'_>, error: &mir_core::Error) -> Self {
        Self::InvalidInput { diagnostics: source.render(error) }
    }
}

fn strip_newline(text: &str) -> &str {
    text.strip_suffix('\n').unwrap_or(text)
}

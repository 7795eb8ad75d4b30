//! The part of a job's outcome that remains to be printed after its output is written.

use std::fmt::Display;

use mir_ipc::Outcome;

use crate::files::FileError;

#[derive(Debug, Default)]
pub(crate) struct JobSummary {
    pub(crate) status: u8,
    /// Diagnostics for standard error.
    pub(crate) messages: Vec<u8>,
    pub(crate) counts: Vec<(String, u64)>,
    /// Text for standard output, printed in input order.
    pub(crate) report: Vec<u8>,
}

impl JobSummary {
    /// `write_result` is the result of writing the outputs of `outcome`.
    pub(crate) fn new(outcome: &Outcome<'_>, write_result: Result<(), FileError>) -> Self {
        let counts = outcome.counts.iter().map(|&(name, count)| (name.to_owned(), count)).collect();
        let mut summary =
            Self { status: outcome.status, messages: outcome.messages.into(), counts, report: Vec::new() };
        if let Err(error) = write_result {
            summary.add_error(error);
        }
        summary
    }

    /// For a child process, which writes its own outputs and diagnostics.
    pub(crate) fn from_status(status: u8) -> Self {
        Self { status, ..Self::default() }
    }

    pub(crate) fn from_error(diagnostic: impl Display) -> Self {
        let mut summary = Self::default();
        summary.add_error(diagnostic);
        summary
    }

    /// Appends `diagnostic` and a newline, and marks the job as failed.
    pub(crate) fn add_error(&mut self, diagnostic: impl Display) {
        self.messages.extend(format!("{diagnostic}\n").bytes());
        self.status = self.status.max(1);
    }
}

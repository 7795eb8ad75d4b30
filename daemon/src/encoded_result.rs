//! A job's outcome in the form that the daemon sends and caches.

use mir_ipc::wire::{self, PackedOutcome, Reply};
use mir_ipc::{Job, Outcome};

#[derive(Debug)]
pub(crate) struct EncodedResult {
    /// An encoded `Reply::Done`.
    pub(crate) reply: Vec<u8>,
    pub(crate) succeeded: bool,
    /// Whether the same job with different file names could have a different outcome.
    pub(crate) depends_on_names: bool,
}

impl EncodedResult {
    pub(crate) fn new(outcome: PackedOutcome<'_>, depends_on_names: bool) -> Self {
        Self { succeeded: outcome.status == 0, reply: wire::encode(&Reply::Done(outcome)), depends_on_names }
    }

    pub(crate) fn from_failure(job: &Job<'_>, messages: &str) -> Self {
        Self::new(PackedOutcome::pack(Outcome::failure(messages), job), true)
    }
}

//! Isolates jobs in child processes, so that a crash, a hang or excessive memory use fails only one job.
//!
//! `worker_pool` manages long-lived processes, and `worker` is their main loop. `sandbox` and `seccomp` confine both
//! the workers and llc.

mod sandbox;
mod seccomp;
mod worker;
mod worker_pool;

pub(crate) use sandbox::{SANDBOX_FD_DIRECTORY, Sandbox, probe_landlock};
pub(crate) use seccomp::SeccompProfile;
pub use worker::run_worker;
pub(crate) use worker_pool::{Isolation, WorkerLibraries, WorkerPool, WorkerProgram};

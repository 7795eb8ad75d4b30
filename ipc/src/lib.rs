//! The jobs that mirctl runs, and the protocol and client that send them to its daemon.
//!
//! ```no_run
//! use mir_ipc::{Client, Job, Pipeline, Task};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::connect(&"unix:/run/user/1000/mirctl.socket".parse()?)?;
//! let text = std::fs::read("func.mir")?;
//! let job = Job::new(Task::Transform(Pipeline::of(["fold"])), "func.mir", &text);
//! let response = client.submit(&job)?.wait()?;
//! let outcome = response.outcome(&job)?;
//! if let Some(chunks) = outcome.output {
//!     std::fs::write("folded.mir", chunks.concat())?;
//! }
//! # Ok(())
//! # }
//! ```
//!
//! Submit many jobs before waiting for any, and the daemon runs them concurrently. See `examples/fold_all.rs`.

mod client;
mod error;
mod job;
mod outcome;
mod status;
pub mod transport;
pub mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use client::{Client, PendingJob, Response};
pub use error::{Error, Result};
pub use job::{Compile, DebugInfoOptions, Input, Job, Language, Pipeline, Report, ReportForm, Retarget, Target, Task};
pub use outcome::Outcome;
pub use status::{Latency, SharedCacheStatus, Status};
pub use transport::Address;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

//! Runs mirctl's jobs as a caching service.
//!
//! A job passes through these modules in one direction:
//!
//! 1. `server` decodes it, serves it from the `cache` if possible, and otherwise queues it.
//! 2. `executor` runs it with `pass_runner`, which calls `mir-driver`, or with [`llvm`]. A MIR compile uses both, in
//!    that order. `process` isolates the work and enforces its limits.
//! 3. The `encoded_result` is cached and sent to the client.

mod cache;
mod encoded_result;
mod error;
mod executor;
pub mod llvm;
mod pass_runner;
mod process;
mod server;

use std::sync::{Mutex, MutexGuard, PoisonError};

#[doc(hidden)]
pub use cache::StoredEntries;
pub use cache::{SharedCache, SharedCacheAccess, SharedCacheConfigError};
pub use mir_toolchain::process::Limits;
pub use pass_runner::{PASS_WORKER, run_pass_worker};
pub use process::run_worker;
pub use server::{Config, serve};

/// Ignores poisoning: no critical section in this crate leaves its data inconsistent if a job panics.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

//! Runs one job in the calling process. The command line and the daemon both call [`run_job`].

mod error;
mod huge_pages;
mod job;
mod options;

pub use error::JobError;
pub use huge_pages::{HUGE_HEAP_BYTES, prepare_heap};
pub use job::{
    Resources, STACK_BYTES, check_mir_version, detect_mir_version, has_printed_version, run_job, try_run_job,
};

/// Identifies the build by its sources. Identical builds produce identical results for every job.
pub const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("MIRCTL_SOURCES"));

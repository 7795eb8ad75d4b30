//! Groups of options, most of which several commands share.
//!
//! These structs have no doc comments, because clap would print one instead of the command's own summary.

mod files;
mod passes;
mod reports;
mod shared_cache;

pub(crate) use files::{
    FileOptions, InputOptions, TargetOptions, create_directory, pair_with_directory, reject_repeated_stdin,
};
pub(crate) use passes::{CodeMotionOptions, DebugifyLevel, TailMergeOptions};
pub(crate) use reports::ReportOptions;
pub(crate) use shared_cache::SharedCacheOptions;

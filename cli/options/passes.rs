//! The options of the passes.

use clap::Args;
use mir_ipc::Pipeline;

// Options of every pass that moves code.
#[derive(Debug, Args)]
pub(crate) struct CodeMotionOptions {
    /// Hoist more instructions than LLVM does, and in fold also sink instructions
    #[arg(long)]
    aggressive: bool,

    /// Check that each function is equivalent to its input on every path, and fail if not
    #[arg(long)]
    check: bool,
}

impl CodeMotionOptions {
    pub(crate) fn apply_to<'a>(&self, pipeline: Pipeline<'a>) -> Pipeline<'a> {
        Pipeline { aggressive: self.aggressive, check: self.check, ..pipeline }
    }
}

// Options of the `fold` pass.
#[derive(Debug, Args)]
#[command(next_help_heading = "Tail merging")]
pub(crate) struct TailMergeOptions {
    /// Do not merge tails
    #[arg(long)]
    no_tail_merge: bool,

    /// The minimum length of a merged tail, in instructions [default: 3]
    #[arg(long, value_name = "N")]
    tail_merge_size: Option<usize>,

    /// The maximum number of blocks compared in one group [default: 150]
    #[arg(long, value_name = "N")]
    tail_merge_threshold: Option<usize>,
}

impl TailMergeOptions {
    pub(crate) fn apply_to<'a>(&self, pipeline: Pipeline<'a>) -> Pipeline<'a> {
        let Self { no_tail_merge, tail_merge_size, tail_merge_threshold } = *self;
        Pipeline { tail_merge: no_tail_merge.then_some(false), tail_merge_size, tail_merge_threshold, ..pipeline }
    }
}

/// The debug info that `debugify` adds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum DebugifyLevel {
    Locations,
    #[default]
    #[value(name = "location+variables", alias = "variables")]
    Variables,
}

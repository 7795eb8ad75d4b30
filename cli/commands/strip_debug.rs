use mir_ipc::{DebugInfoOptions, Pipeline};

use crate::error::CommandResult;
use crate::options::FileOptions;
use crate::runner::Runner;

const EXAMPLES: &str = "\
Examples:
  mirctl strip-debug func.mir -o bare.mir
  mirctl strip-debug --in-place build/*.ll";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct StripDebug {
    /// Remove only debug info that debugify added, as llc does by default
    #[arg(long)]
    debugify_only: bool,

    #[command(flatten)]
    files: FileOptions,
}

impl StripDebug {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        let debug_info = DebugInfoOptions { debugify_only: self.debugify_only, ..Default::default() };
        self.files.run_pipeline(runner, Pipeline { debug_info, ..Pipeline::of(["strip-debug"]) })
    }
}

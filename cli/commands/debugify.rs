use mir_ipc::{DebugInfoOptions, Pipeline};

use crate::error::CommandResult;
use crate::options::{DebugifyLevel, FileOptions};
use crate::runner::Runner;

const EXAMPLES: &str = "\
Examples:
  mirctl debugify func.mir -o numbered.mir
  mirctl debugify func.mir | llc -x mir -run-pass=machine-cp | mirctl check-debugify -";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Debugify {
    /// The debug info to add
    #[arg(long, value_enum, default_value_t)]
    level: DebugifyLevel,

    #[command(flatten)]
    files: FileOptions,
}

impl Debugify {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        let debug_info =
            DebugInfoOptions { locations_only: self.level == DebugifyLevel::Locations, ..Default::default() };
        self.files.run_pipeline(runner, Pipeline { debug_info, ..Pipeline::of(["debugify"]) })
    }
}

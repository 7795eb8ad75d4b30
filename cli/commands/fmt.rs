use mir_ipc::Pipeline;

use crate::error::CommandResult;
use crate::options::FileOptions;
use crate::runner::Runner;

const EXAMPLES: &str = "\
Examples:
  mirctl fmt --triple aarch64-linux-gnu sketch.mir
  mirctl fmt --in-place dumps/*.mir";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Fmt {
    #[command(flatten)]
    files: FileOptions,
}

impl Fmt {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        self.files.run_pipeline(runner, Pipeline::default())
    }
}

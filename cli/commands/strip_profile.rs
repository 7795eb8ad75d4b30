use mir_ipc::Pipeline;

use crate::error::CommandResult;
use crate::options::FileOptions;
use crate::runner::Runner;

const EXAMPLES: &str = "\
Examples:
  diff <(mirctl strip-profile plain.mir) <(mirctl strip-profile profiled.mir)";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct StripProfile {
    #[command(flatten)]
    files: FileOptions,
}

impl StripProfile {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        self.files.run_pipeline(runner, Pipeline::of(["strip-profile"]))
    }
}

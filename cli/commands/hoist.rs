use mir_ipc::Pipeline;

use crate::error::CommandResult;
use crate::options::{CodeMotionOptions, FileOptions, ReportOptions};
use crate::runner::Runner;

const EXAMPLES: &str = "\
Examples:
  mirctl hoist func.mir
  mirctl hoist --stats build/*.mir --out-dir hoisted
  mirctl hoist --explain --function main func.mir";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Hoist {
    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    code_motion: CodeMotionOptions,

    #[command(flatten)]
    report: ReportOptions,
}

impl Hoist {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        self.report.run_pipeline(&self.files, runner, self.code_motion.apply_to(Pipeline::of(["hoist"])))
    }
}

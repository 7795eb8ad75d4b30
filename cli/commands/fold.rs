use mir_ipc::Pipeline;

use crate::error::CommandResult;
use crate::options::{CodeMotionOptions, FileOptions, ReportOptions, TailMergeOptions};
use crate::runner::Runner;

const EXAMPLES: &str = "\
Examples:
  mirctl fold func.mir -o folded.mir
  mirctl fold --no-tail-merge --in-place build/*.mir
  mirctl fold --diff func.mir";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Fold {
    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    code_motion: CodeMotionOptions,

    #[command(flatten)]
    tail_merge: TailMergeOptions,

    #[command(flatten)]
    report: ReportOptions,
}

impl Fold {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        self.report.run_pipeline(
            &self.files,
            runner,
            self.tail_merge.apply_to(self.code_motion.apply_to(Pipeline::of(["fold"]))),
        )
    }
}

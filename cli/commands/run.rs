use mir_core::Pass;
use mir_ipc::{DebugInfoOptions, Pipeline};

use crate::error::CommandResult;
use crate::options::{CodeMotionOptions, DebugifyLevel, FileOptions, ReportOptions, TailMergeOptions};
use crate::runner::Runner;

const EXAMPLES: &str = "\
Examples:
  mirctl run -p hoist,fold func.mir
  mirctl run -p branch-folder --verify-each func.mir
  mirctl run -p debugify,hoist,fold --check-each func.mir";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Run {
    /// The passes, in order. llc's pass names are also accepted
    #[arg(short, long, required = true, value_delimiter = ',', value_name = "PASS,...", value_parser = parse_pass)]
    passes: Vec<Pass>,

    /// Verify the input, and the result of each pass
    #[arg(long)]
    verify_each: bool,

    /// Report the source lines and variables that each pass loses, and exit with 1 if there are any
    #[arg(long)]
    check_each: bool,

    /// The debug info that debugify adds
    #[arg(long, value_enum, default_value_t)]
    level: DebugifyLevel,

    /// Make strip-debug remove only debug info that debugify added
    #[arg(long)]
    debugify_only: bool,

    #[command(flatten)]
    files: FileOptions,

    #[command(flatten)]
    code_motion: CodeMotionOptions,

    #[command(flatten)]
    tail_merge: TailMergeOptions,

    #[command(flatten)]
    report: ReportOptions,
}

impl Run {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        let passes = self.code_motion.apply_to(Pipeline::of(self.passes.iter().map(|pass| pass.name())));
        let Self { check_each, debugify_only, .. } = *self;
        let debug_info = DebugInfoOptions {
            locations_only: self.level == DebugifyLevel::Locations,
            debugify_only,
            check_each,
            json: self.report.json,
        };
        self.report.run_pipeline(
            &self.files,
            runner,
            self.tail_merge.apply_to(Pipeline { verify_each: self.verify_each, debug_info, ..passes }),
        )
    }
}

fn parse_pass(name: &str) -> Result<Pass, String> {
    Pass::from_name(name).ok_or_else(|| {
        let names: Vec<_> = Pass::ALL.iter().map(|pass| pass.name()).collect();
        format!("the passes are {}", names.join(", "))
    })
}

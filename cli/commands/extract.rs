use mir_ipc::Task;

use crate::error::CommandResult;
use crate::options::FileOptions;
use crate::runner::Runner;

const EXAMPLES: &str = "\
Examples:
  mirctl extract --function parse_expr big.mir -o small.mir";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Extract {
    /// A function to keep, by its symbol name. Repeat the option to keep several
    #[arg(short, long = "function", required = true, value_name = "NAME")]
    functions: Vec<String>,

    #[command(flatten)]
    files: FileOptions,
}

impl Extract {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        self.files.run_task(
            runner,
            &Task::Extract { functions: self.functions.iter().map(String::as_str).collect(), pack: false },
        )
    }
}

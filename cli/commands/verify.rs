use mir_ipc::Task;

use crate::error::CommandResult;
use crate::options::InputOptions;
use crate::runner::Runner;

const EXAMPLES: &str = "\
Examples:
  mirctl verify tests/*.mir";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Verify {
    #[command(flatten)]
    inputs: InputOptions,
}

impl Verify {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        self.inputs.run_task(runner, &Task::Verify)
    }
}

use std::path::PathBuf;

use mir_ipc::{Pipeline, Task};

use crate::error::CommandResult;
use crate::options::InputOptions;
use crate::runner::Runner;

const EXAMPLES: &str = "\
Examples:
  mirctl check-debugify after.mir
  mirctl check-debugify --json build/*.mir";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct CheckDebugify {
    /// Print a JSON object for each file to standard output, instead of the warnings
    #[arg(long)]
    json: bool,

    /// Copy the module to this file if the check passes
    #[arg(short, long, value_name = "FILE", conflicts_with = "json")]
    output: Option<PathBuf>,

    #[command(flatten)]
    inputs: InputOptions,
}

impl CheckDebugify {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        match &self.output {
            Some(output) => {
                self.inputs.run_to_output(runner, &Task::Transform(Pipeline::of(["check-debugify"])), output)
            }
            None => self.inputs.run_task(runner, &Task::CheckDebugify { json: self.json }),
        }
    }
}

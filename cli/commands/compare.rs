use std::path::PathBuf;

use mir_ipc::{Input, Job, Task};

use crate::batch::{FilePair, resolve_thread_count};
use crate::console::write_stderr;
use crate::error::CommandResult;
use crate::files::{ReadBuffer, get_input_name};
use crate::options::{TargetOptions, reject_repeated_stdin};
use crate::runner::Runner;
use crate::summary::JobSummary;

const EXAMPLES: &str = "\
Examples:
  llc -run-pass=branch-folder before.mir -o after.mir
  mirctl compare before.mir after.mir";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Compare {
    /// MIR with debug info, or - for standard input
    before: PathBuf,

    /// The same functions after any passes
    after: PathBuf,

    /// Print one JSON object instead of the table
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    target: TargetOptions,
}

impl Compare {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        reject_repeated_stdin(&[&self.before, &self.after])?;
        let description = self.target.open_description()?;
        let names = [&self.before, &self.after].map(|path| get_input_name(path));
        let [mut before_buffer, mut after_buffer] = <[ReadBuffer; 2]>::default();
        let summary = match (before_buffer.read_file(&self.before), after_buffer.read_file(&self.after)) {
            (Ok(before), Ok(after)) => {
                let inputs = vec![Input { name: &names[0], bytes: before }, Input { name: &names[1], bytes: after }];
                let job = Job {
                    task: Task::Compare { json: self.json },
                    target: self.target.to_target(description.as_ref()),
                    inputs,
                };
                let pair = FilePair { input: self.after.clone(), output: "-".into() };
                runner.run_job(&job, resolve_thread_count(None), |outcome| pair.write_outcome(&outcome))
            }
            (Err(error), _) | (_, Err(error)) => JobSummary::from_error(error),
        };
        write_stderr(&summary.messages);
        Ok(summary.status)
    }
}

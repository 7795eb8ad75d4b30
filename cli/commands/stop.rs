use mir_ipc::Client;

use crate::error::CommandResult;
use crate::runner::Runner;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  mirctl --server auto stop")]
pub(crate) struct Stop;

impl Stop {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        runner.query_daemon(Client::stop).map(|()| 0)
    }
}

use std::ffi::OsString;
use std::fs;

use crate::bazel::{self, Encoding};
use crate::error::{CommandError, CommandResult};
use crate::runner::Runner;

const EXAMPLES: &str = "\
A request's arguments are those of `mirctl llc`. examples/bazel has a rule that uses this command.

Examples:
  mirctl --server auto bazel --persistent_worker
  mirctl bazel @arguments.txt";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Bazel {
    /// Process work requests from standard input until it is closed
    #[arg(long = "persistent_worker")]
    persistent_worker: bool,

    /// The encoding, which must match the action's requires-worker-protocol
    #[arg(long, default_value = "proto")]
    protocol: Encoding,

    /// A file with the arguments of one action, one per line
    #[arg(value_name = "@FILE", required_unless_present = "persistent_worker", conflicts_with = "persistent_worker")]
    flag_file: Option<String>,
}

impl Bazel {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        let Some(flag_file) = &self.flag_file else {
            return bazel::run_worker(runner, self.protocol).map(|()| 0).map_err(CommandError::new);
        };
        let path = flag_file
            .strip_prefix('@')
            .ok_or_else(|| CommandError::usage(format!("expected @FILE, found `{flag_file}`")))?;
        let text =
            fs::read_to_string(path).map_err(|error| CommandError::new(format!("cannot read {path}: {error}")))?;
        crate::llc::run_front_end(runner, None, text.lines().map(OsString::from).collect())
    }
}

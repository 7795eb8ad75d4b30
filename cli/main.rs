//! The `mirctl` command.

mod batch;
mod bazel;
mod commands;
mod console;
mod error;
mod files;
mod llc;
mod logging;
mod options;
mod report;
mod runner;
mod start_up;
mod summary;

use std::env;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use error::{CommandError, CommandResult};
use runner::{Runner, Server};

const EXAMPLES: &str = "\
Examples:
  mirctl hoist func.mir                      Print func.mir with common code hoisted
  mirctl fold build/*.mir --out-dir folded   Fold many files on all cores
  llc -stop-before=branch-folder a.ll -o - | mirctl run -p hoist,fold --stats -
  mirctl --server auto llc -filetype=obj a.bc -o a.o   Compile through a caching daemon

Exit status: 0 success, 1 invalid input or a failed check, 2 usage error.";

/// An optimiser and compile daemon for LLVM Machine IR on x86-64 and AArch64
#[derive(Debug, Parser)]
#[command(name = "mirctl", version, after_help = EXAMPLES)]
struct Cli {
    /// Send jobs to a daemon: unix:PATH, tls:HOST:PORT, or auto to start one for this user [env: MIRCTL_SERVER]
    #[arg(long, value_name = "ADDRESS")]
    server: Option<Server>,

    /// Fail if the daemon is unreachable, instead of running the job locally
    #[arg(long)]
    no_fallback: bool,

    /// Log each phase and its duration to standard error; repeat for trace output
    #[arg(short, long, global = true, action = clap::ArgAction::Count, display_order = 100)]
    verbose: u8,

    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    start_up::tune_allocator();
    ExitCode::from(run_command().unwrap_or_else(CommandError::report))
}

fn run_command() -> CommandResult {
    let mut arguments = env::args_os();
    let program = arguments.next().unwrap_or_default();
    if let Some(link_version) = Path::new(&program).file_name().and_then(mir_toolchain::parse_llc_name) {
        return llc::run_front_end(&Runner::new(None, true)?, link_version, arguments.collect());
    }
    if program == mir_daemon::PASS_WORKER {
        // SAFETY: `main` has created no thread.
        return unsafe { mir_daemon::run_pass_worker() }.map(|()| 0).map_err(CommandError::new);
    }
    let cli = Cli::parse();
    logging::install_subscriber(cli.verbose, matches!(cli.command, commands::Command::Serve(_)));
    cli.command.run(&Runner::new(cli.server, !cli.no_fallback)?)
}

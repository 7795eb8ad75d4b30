//! The commands, one in each file.

mod bazel;
mod check_debugify;
mod compare;
mod completions;
mod credentials;
mod debugify;
mod doctor;
mod extract;
mod fmt;
mod fold;
mod hoist;
mod llc;
mod manual;
mod pack;
mod plugin_path;
mod run;
mod serve;
mod status;
mod stop;
mod strip_debug;
mod strip_profile;
mod verify;

use crate::error::CommandResult;
use crate::runner::Runner;

// `defer` builds only the options of the selected command, which reduces start-up time.
#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Hoist identical leading instructions from both successors of a branch
    Hoist(hoist::Hoist),
    /// Merge tails, simplify branches and hoist, as LLVM's branch-folder does
    Fold(fold::Fold),
    /// Add a synthetic source line to each instruction, and a variable to each value
    Debugify(debugify::Debugify),
    /// Report the lines and variables lost since debugify, and exit with 1 if there are any
    CheckDebugify(check_debugify::CheckDebugify),
    /// Remove all debug info from MIR or LLVM IR
    StripDebug(strip_debug::StripDebug),
    /// Remove profile data from MIR or LLVM IR, and make branch probabilities uniform
    StripProfile(strip_profile::StripProfile),
    /// List the source lines and variables that each function lost, and exit with 1 if there are any
    Compare(compare::Compare),
    /// Extract functions from a module, with the IR that they reference
    Extract(extract::Extract),
    /// Run a pipeline of passes, parsing the input once
    Run(run::Run),
    /// Print MIR in llc's format, repairing what llc prints but cannot read
    Fmt(fmt::Fmt),
    /// Write .mirb, a binary format that every command reads and that is indexed by function
    Pack(pack::Pack),
    /// Check the structure and liveness of MIR
    Verify(verify::Verify),
    /// Run an llc command line
    Llc(llc::Llc),
    /// Run the daemon, until SIGTERM or `mirctl stop`
    Serve(serve::Serve),
    /// Show a daemon's jobs, queue, latency and cache
    Status(status::Status),
    /// Stop the daemon after it finishes its queued and running jobs
    Stop(stop::Stop),
    /// Generate the keys and certificates for a small farm
    Credentials(credentials::Credentials),
    /// Compile for Bazel, as a persistent worker or for one action
    Bazel(bazel::Bazel),
    /// Report which of LLVM, the plugin, the sandbox and a daemon are available, and how to enable the rest
    Doctor(doctor::Doctor),
    /// Print the path of the LLVM plugin, for clang's -fplugin and llc's -load
    PluginPath(plugin_path::PluginPath),
    /// Print a script that completes mirctl's commands and options in a shell
    Completions(completions::Completions),
    /// Write the manual pages
    Manual(manual::Manual),
}

impl Command {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        match self {
            Self::Hoist(command) => command.run(runner),
            Self::Fold(command) => command.run(runner),
            Self::Debugify(command) => command.run(runner),
            Self::CheckDebugify(command) => command.run(runner),
            Self::StripDebug(command) => command.run(runner),
            Self::StripProfile(command) => command.run(runner),
            Self::Compare(command) => command.run(runner),
            Self::Extract(command) => command.run(runner),
            Self::Run(command) => command.run(runner),
            Self::Fmt(command) => command.run(runner),
            Self::Pack(command) => command.run(runner),
            Self::Verify(command) => command.run(runner),
            Self::Llc(command) => command.run(runner),
            Self::Serve(command) => command.run(runner),
            Self::Status(command) => command.run(runner),
            Self::Stop(command) => command.run(runner),
            Self::Credentials(command) => command.run(),
            Self::Bazel(command) => command.run(runner),
            Self::Doctor(command) => command.run(runner),
            Self::PluginPath(command) => command.run(),
            Self::Completions(command) => command.run(),
            Self::Manual(command) => command.run(),
        }
    }
}

#[test]
fn documented_command_lines_parse() {
    mir_tests::docs::assert_accepted("mirctl", <crate::Cli as clap::CommandFactory>::command());
}

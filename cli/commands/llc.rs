use std::ffi::OsString;

use crate::error::CommandResult;
use crate::runner::Runner;

const EXAMPLES: &str = "\
mirctl runs the passes that it implements, and delegates other jobs to the llc of LLVM 19 to 23: that of MIRCTL_LLC, of
the MIR's version, or the default on the PATH. A link to mirctl named llc does the same, and one named llc-19 selects
that version. `mirctl llc --help` shows llc's own help.
--aggressive is mirctl's own flag: it reduces code size, and needs the llvm-bridge feature to compile.

Examples:
  mirctl llc -run-pass=branch-folder func.mir -o -
  mirctl --server auto llc -O2 -filetype=obj a.bc -o a.o
  mirctl --server auto llc -O2 -filetype=obj *.bc --out-dir objects";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, disable_help_flag = true)]
pub(crate) struct Llc {
    /// llc's arguments
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "ARGUMENT")]
    arguments: Vec<OsString>,
}

impl Llc {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        crate::llc::run_front_end(runner, None, self.arguments.clone())
    }
}

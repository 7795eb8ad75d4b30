use mir_ipc::Pipeline;

use crate::error::CommandResult;
use crate::options::FileOptions;
use crate::runner::Runner;

const EXAMPLES: &str = "\
Examples:
  mirctl pack big.mir -o big.mirb
  mirctl pack --out-dir packed dumps/*.mir    # writes packed/NAME.mirb
  mirctl fmt big.mirb                         # converts back to text";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Pack {
    #[command(flatten)]
    files: FileOptions,
}

impl Pack {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        self.files.write_packed(runner, Pipeline { pack: true, ..Pipeline::default() })
    }
}

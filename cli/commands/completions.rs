use clap::CommandFactory;
use clap_complete::Shell;

use crate::Cli;
use crate::console::write_stdout;
use crate::error::CommandResult;

const EXAMPLES: &str = "\
Examples:
  mirctl completions bash > ~/.local/share/bash-completion/completions/mirctl
  mirctl completions fish > ~/.config/fish/completions/mirctl.fish";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(&self) -> CommandResult {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "mirctl", &mut script);
        Ok(write_stdout(script))
    }
}

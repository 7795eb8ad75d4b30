use mir_targets::LlvmVersion;
use mir_toolchain::{find_plugin, require_built_for};

use crate::console::write_stdout;
use crate::error::{CommandError, CommandResult};

const EXAMPLES: &str = "\
Examples:
  clang-22 -O2 -fplugin=\"$(mirctl plugin-path)\" -c x.c
  clang-19 -O2 -fplugin=\"$(mirctl plugin-path --llvm-version 19)\" -c x.c";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct PluginPath {
    /// Fail unless the plugin was built for this LLVM version, from 19 to 23
    #[arg(long, value_name = "N")]
    llvm_version: Option<LlvmVersion>,
}

impl PluginPath {
    pub(crate) fn run(&self) -> CommandResult {
        let path = find_plugin().map_err(CommandError::new)?;
        if let Some(version) = self.llvm_version {
            require_built_for(&path, version.major()).map_err(CommandError::new)?;
        }
        Ok(write_stdout([path.as_os_str().as_encoded_bytes(), b"\n"].concat()))
    }
}

//! An installation of one LLVM version.

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result};

use crate::RunCommand;

#[derive(Clone, Debug)]
pub struct Llvm {
    pub major: u32,
    pub bin_directory: PathBuf,
}

impl Llvm {
    /// Reads the version from the llc in `bin_directory`.
    pub fn open(bin_directory: PathBuf) -> Result<Self> {
        let version = Command::new(bin_directory.join("llc")).arg("--version").read_stdout()?;
        let major =
            version.split_once("LLVM version ").and_then(|(_, release)| release.split('.').next()?.parse().ok());
        Ok(Self {
            major: major.with_context(|| format!("llc in {bin_directory:?} reports no version"))?,
            bin_directory,
        })
    }

    /// LLVM 22, from `LLVM_BIN` or Debian's directory. Panics if it is not installed.
    pub fn get_default() -> &'static Self {
        static LLVM: LazyLock<Llvm> = LazyLock::new(|| Llvm::require(22, "LLVM_BIN"));
        &LLVM
    }

    /// LLVM 19, from `LLVM_19_BIN` or Debian's directory. Panics if it is not installed.
    pub fn get_oldest() -> &'static Self {
        static LLVM: LazyLock<Llvm> = LazyLock::new(|| Llvm::require(19, "LLVM_19_BIN"));
        &LLVM
    }

    /// The versions that `scripts/test` installs.
    pub fn list_required() -> [&'static Self; 2] {
        [Self::get_oldest(), Self::get_default()]
    }

    /// The required versions, and those in the colon-separated directories of `LLVM_EXTRA_BINS`.
    pub fn list_tested() -> &'static [Self] {
        static LLVMS: LazyLock<Vec<Llvm>> = LazyLock::new(|| {
            let extra_bins = env::var_os("LLVM_EXTRA_BINS");
            let extra_installations =
                extra_bins.iter().flat_map(env::split_paths).map(|bin| Llvm::open(bin).expect("LLVM_EXTRA_BINS"));
            Llvm::list_required().into_iter().cloned().chain(extra_installations).collect()
        });
        &LLVMS
    }

    fn require(major: u32, variable: &str) -> Self {
        let bin = PathBuf::from(env::var_os(variable).unwrap_or_else(|| format!("/usr/lib/llvm-{major}/bin").into()));
        (Self::open(bin.clone()).ok().filter(|llvm| llvm.major == major))
            .unwrap_or_else(|| panic!("no LLVM {major} in {bin:?}: run scripts/test, or set {variable}"))
    }

    /// Returns the path of `tool`, whose name may end in the version. Panics if it is not installed.
    pub fn get_tool_path(&self, tool: &str) -> PathBuf {
        let paths = [tool.into(), format!("{tool}-{}", self.major)].map(|name| self.bin_directory.join(name));
        (paths.into_iter().find(|path| path.exists())).unwrap_or_else(|| {
            panic!("{tool} is missing from {:?}: run scripts/test to install it", self.bin_directory)
        })
    }

    pub fn create_command(&self, tool: &str) -> Command {
        Command::new(self.get_tool_path(tool))
    }
}

//! Compiles and runs `dump.cpp`.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use mir_targets::Arch;
use tempfile::{NamedTempFile, TempDir};

/// The compiled dumper, deleted when dropped.
#[derive(Debug)]
pub struct Dumper {
    directory: TempDir,
}

impl Dumper {
    /// Builds against the LLVM of `llvm_config`, with `$CXX` or else that LLVM's own clang.
    pub fn build(llvm_config: &OsStr) -> Result<Self> {
        let query_llvm_config = |options: &[&str]| {
            capture_stdout(Command::new(llvm_config).args(options)).context("LLVM's development files are missing")
        };
        let compiler = match env::var_os("CXX") {
            Some(compiler) => compiler.into(),
            None => Path::new(query_llvm_config(&["--bindir"])?.trim()).join("clang++"),
        };
        let directory = TempDir::new()?;
        let source = directory.path().join("dump.cpp");
        fs::write(&source, include_str!("../dump.cpp"))?;
        capture_stdout(
            Command::new(compiler)
                .args(query_llvm_config(&["--cxxflags"])?.split_whitespace())
                .arg(source)
                .args(query_llvm_config(&["--ldflags", "--libs", "--system-libs"])?.split_whitespace())
                .arg(format!("-Wl,-rpath,{}", query_llvm_config(&["--libdir"])?.trim()))
                .arg("-o")
                .arg(directory.path().join("dump")),
        )?;
        Ok(Self { directory })
    }

    /// The tables of `arch`, as input for [`crate::llvm_dump::LlvmDump::parse`].
    pub fn dump_tables(&self, arch: Arch) -> Result<String> {
        capture_stdout(self.create_command().arg("tables").arg(format!("{arch}-unknown-linux-gnu")))
    }

    /// LLVM's data layout for a MIR module, then each function's reserved and callee-saved registers.
    pub fn dump_functions(&self, mir: &str) -> Result<String> {
        let file = NamedTempFile::new()?;
        fs::write(&file, mir)?;
        capture_stdout(self.create_command().arg("functions").arg(file.path()))
    }

    fn create_command(&self) -> Command {
        Command::new(self.directory.path().join("dump"))
    }
}

fn capture_stdout(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

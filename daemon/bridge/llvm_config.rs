//! Finds the LLVM installations that have headers, for the bridge's build scripts.

use std::env;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The versions of `mir_targets::LlvmVersion`. A dependency on it would build that crate a second time.
const SUPPORTED_MAJORS: RangeInclusive<u32> = 19..=23;

/// The minor version of every release. A development snapshot has 0, and no stable interface.
const RELEASE_MINOR: u32 = 1;

pub(super) const INSTALL_HINT: &str = "install llvm-22-dev, or set LLVM_CONFIG to the llvm-config of LLVM 19 to 23";

pub(super) struct Llvm {
    program: PathBuf,
    pub(super) major: u32,
    pub(super) minor: u32,
    pub(super) include_directory: String,
    /// Whether `LLVM_CONFIG` lists `program`.
    pub(super) is_requested: bool,
}

impl Llvm {
    fn open(program: PathBuf, is_requested: bool) -> Result<Self, String> {
        let query_option = |option| run_command(Command::new(&program).arg(option));
        let (release, include_directory) = (query_option("--version")?, query_option("--includedir")?);
        let major =
            SUPPORTED_MAJORS.into_iter().find(|major| release.starts_with(&format!("{major}.{RELEASE_MINOR}.")));
        let major = major.ok_or_else(|| format!("the LLVM bridge does not support LLVM {release}"))?;
        let version_header = Path::new(&include_directory).join("llvm/Config/llvm-config.h");
        if !version_header.exists() {
            return Err(format!("{} does not exist", version_header.display()));
        }
        println!("cargo::rerun-if-changed={}", version_header.display());
        Ok(Self { program, major, minor: RELEASE_MINOR, include_directory, is_requested })
    }

    pub(super) fn query(&self, option: &str) -> Result<String, String> {
        run_command(Command::new(&self.program).arg(option))
    }
}

/// Returns one installation for each version, the oldest first. The programs in `LLVM_CONFIG`, which are separated by
/// colons, take precedence over `llvm-config-N` and `llvm-config` on the `PATH`.
pub(super) fn find_installations() -> Result<Vec<Llvm>, String> {
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    let requested_programs = env::var_os("LLVM_CONFIG").unwrap_or_default();
    let mut installations = (env::split_paths(&requested_programs).filter(|program| !program.is_empty()))
        .map(|program| Llvm::open(program, true).map_err(|error| format!("{error}; {INSTALL_HINT}")))
        .collect::<Result<Vec<_>, _>>()?;
    let names = SUPPORTED_MAJORS.map(|major| format!("llvm-config-{major}")).chain(["llvm-config".into()]);
    installations.extend(names.filter_map(|name| Llvm::open(name.into(), false).ok()));
    installations.sort_by_key(|llvm| llvm.major);
    installations.dedup_by_key(|llvm| llvm.major);
    Ok(installations)
}

/// Returns the standard output of `command`, which must succeed.
pub(super) fn run_command(command: &mut Command) -> Result<String, String> {
    let output =
        command.output().map_err(|error| format!("cannot run {}: {error}", command.get_program().display()))?;
    if !output.status.success() {
        let messages = String::from_utf8_lossy(&output.stderr).replace('\n', " ");
        return Err(format!("{} failed with {}: {messages}", command.get_program().display(), output.status));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

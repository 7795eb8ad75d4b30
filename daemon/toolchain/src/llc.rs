//! One llc program: how to run it, and what it reports about itself.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use crate::LlcCommandLine;
use crate::process::{LIBRARY_PATH_VARIABLE, run_probe};

/// Lists the programs that have forwarded this invocation, so that a copy of mirctl or a wrapper script cannot recurse.
pub(crate) const VISITED_VARIABLE: &str = "MIRCTL_LLC_VISITED";

/// Part of the overview that llc's `main` gives its option parser. A program without it can only delegate to llc.
const LLC_OVERVIEW: &[u8] = b"llvm system compiler";

/// These variables affect only the stack trace of a crash.
const INHERITED_VARIABLES: [&str; 3] = ["PATH", "LLVM_DISABLE_SYMBOLIZATION", "LLVM_SYMBOLIZER_PATH"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Llc {
    pub(crate) path: PathBuf,
    pub(crate) library_path: OsString,
    pub(crate) visited: String,
}

impl Llc {
    /// The program at `path`, with `library_path` as its `LD_LIBRARY_PATH`.
    pub fn new(path: PathBuf, library_path: OsString) -> Self {
        Self { path, library_path, visited: String::new() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Creates a command that inherits the environment and the working directory of this process.
    pub fn make_command(&self, command_line: LlcCommandLine) -> Command {
        let mut command = Command::new(&self.path);
        command.args(command_line.into_arguments());
        command.env(VISITED_VARIABLE, &self.visited).env_remove("MIRCTL_SERVER");
        command
    }

    pub fn library_path(&self) -> &OsString {
        &self.library_path
    }

    /// Creates a command whose result depends on neither the environment nor the working directory of this process.
    pub fn make_hermetic_command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.env_clear().env(LIBRARY_PATH_VARIABLE, &self.library_path).current_dir("/");
        command.envs(INHERITED_VARIABLES.into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
        command
    }

    /// Whether the path names a script or any other program than llc itself.
    pub fn is_wrapper(&self) -> io::Result<bool> {
        let program = fs::read(&self.path)?;
        // The mirctl executable also contains `LLC_OVERVIEW`; `VISITED_VARIABLE` distinguishes it from llc.
        let contains_bytes = |text: &[u8]| memchr::memmem::find(&program, text).is_some();
        Ok(!program.starts_with(b"\x7fELF")
            || !contains_bytes(LLC_OVERVIEW)
            || contains_bytes(VISITED_VARIABLE.as_bytes()))
    }

    /// Returns the output of `--version`.
    pub fn probe_version(&self) -> io::Result<String> {
        probe_version(self.make_command(LlcCommandLine::default()))
    }

    pub fn probe_hermetic_version(&self) -> io::Result<String> {
        probe_version(self.make_hermetic_command())
    }

    /// Returns `None` for a wrapper, whose version does not identify the code that it runs.
    pub(crate) fn probe_description(&self) -> Option<String> {
        if self.is_wrapper().ok()? { None } else { self.probe_version().ok().as_deref().map(extract_description) }
    }
}

fn probe_version(mut command: Command) -> io::Result<String> {
    run_probe(command.arg("--version"), None).map(|output| output.stdout)
}

/// Extracts the lines that name the version and the default target from the output of `llc --version`.
pub fn extract_description(version_output: &str) -> String {
    let lines =
        version_output.lines().map(str::trim).take_while(|line| !line.starts_with("Host CPU:") && !line.is_empty());
    lines.collect::<Vec<_>>().join("\n")
}

/// Extracts a release such as `22.1.8` from the output of `llc --version`, or from its description.
pub fn extract_release(version_output: &str) -> Option<&str> {
    version_output.split_once("LLVM version ")?.1.split_whitespace().next()
}

/// Extracts the major version of [`extract_release`]'s result. mirctl may not support that version.
pub fn extract_major(version_output: &str) -> Option<u32> {
    extract_release(version_output)?.split('.').next()?.parse().ok()
}

//! Locates and runs mirctl and LLVM's tools.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::thread;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::Llvm;

/// The directory of this crate, which contains `filetests`, `programs` and `workloads`.
pub fn get_tests_directory() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The root directory of the repository.
pub fn get_repository_root() -> &'static Path {
    get_tests_directory().parent().expect("this crate is in the workspace")
}

/// Resolves `path` relative to the `examples` directory.
pub fn get_example_path(path: &str) -> PathBuf {
    get_repository_root().join("examples").join(path)
}

/// Creates a temporary directory that is removed on drop.
pub fn create_temp_directory() -> TempDir {
    TempDir::with_prefix("mirctl-test-").expect("cannot create a temporary directory")
}

/// The directory of LLVM 22's tools: `LLVM_BIN`, or Debian's default.
///
/// # Panics
/// If the directory contains no llc of version 22.
pub fn get_llvm_bin_directory() -> &'static Path {
    &Llvm::get_default().bin_directory
}

/// Creates a command for the LLVM 22 `tool`, such as `llc`, `clang` or `FileCheck`.
///
/// # Panics
/// If the tool is not installed.
pub fn create_llvm_command(tool: &str) -> Command {
    Llvm::get_default().create_command(tool)
}

/// The cargo profile of the mirctl under test: optimised if this crate is built without debug assertions.
const TEST_PROFILE: &str = if cfg!(debug_assertions) { "dev" } else { "quick" };

/// The path of the mirctl binary under test.
pub fn get_mirctl_path() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| build_mirctl(TEST_PROFILE).expect("cannot build mirctl"));
    &PATH
}

/// The LLVM plugin of the mirctl under test. This builds it and the warm worker, unless `MIRCTL` is set.
pub fn get_plugin_path() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
        query_plugin_path(&build_bridge(TEST_PROFILE).expect("cannot build the bridge")).expect("no LLVM plugin")
    });
    &PATH
}

/// Returns the path that `mirctl plugin-path` prints.
pub fn query_plugin_path(mirctl: &Path) -> Result<PathBuf> {
    Ok(Command::new(mirctl).arg("plugin-path").read_stdout()?.trim_end().into())
}

/// Builds mirctl in the cargo `profile` and returns its path. If `MIRCTL` is set, returns that path without building.
pub fn build_mirctl(profile: &str) -> Result<PathBuf> {
    if let Some(path) = env::var_os("MIRCTL") {
        return Path::new(&path).canonicalize().with_context(|| format!("MIRCTL names {path:?}"));
    }
    run_cargo_build("mirctl", profile, &[])
}

/// Creates a cargo command without this package's `CARGO_PKG_*` and `CARGO_MANIFEST_*` variables. ring's build script
/// depends on them, so inheriting them would force a rebuild on every call.
pub fn create_cargo_command() -> Command {
    let mut command = Command::new(env!("CARGO"));
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    command
}

/// Like [`build_mirctl`], but also builds the LLVM plugin and the warm worker.
pub fn build_bridge(profile: &str) -> Result<PathBuf> {
    if env::var_os("MIRCTL").is_none() {
        run_cargo_build("mirctl-llvm-worker", profile, &["--lib", "--features=llvm-worker"])?;
    }
    build_mirctl(profile)
}

fn run_cargo_build(program: &str, profile: &str, flags: &[&str]) -> Result<PathBuf> {
    let messages = create_cargo_command()
        .args(["build", "--workspace", "--bin", program, "--profile", profile])
        .arg("--message-format=json-render-diagnostics")
        .args(flags)
        .current_dir(get_tests_directory())
        .read_stdout()?;
    let mut messages = messages.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    messages.find_map(|message| message["executable"].as_str().map(PathBuf::from)).context("cargo built no program")
}

/// Creates a command for the mirctl under test, with `MIRCTL_SERVER` unset.
pub fn create_mirctl_command() -> Command {
    let mut command = Command::new(get_mirctl_path());
    command.env_remove("MIRCTL_SERVER");
    command
}

/// Creates a command that runs `script` in `directory`, with mirctl and LLVM's tools on `PATH`. The script exits at the
/// first failure and times out after 120 seconds.
pub fn create_bash_command(script: &str, directory: &Path) -> Command {
    let inherited_path = env::var_os("PATH").unwrap_or_default();
    let path = [get_mirctl_path().with_file_name(""), get_llvm_bin_directory().into()]
        .into_iter()
        .chain(env::split_paths(&inherited_path));
    let mut command = Command::new("timeout");
    command.args(["120", "bash", "-euo", "pipefail", "-c", script]).current_dir(directory).env_remove("MIRCTL_SERVER");
    command.env("PATH", env::join_paths(path).expect("no tool directory contains a colon"));
    command
}

/// Runs a command to completion.
pub trait RunCommand {
    /// Writes `input` to stdin, and returns the exit status and captured output.
    fn run_with_input(&mut self, input: &[u8]) -> Result<Output>;

    /// Writes `input` to stdin and returns stdout. A non-zero exit status is an error that includes stderr.
    fn pipe_text(&mut self, input: &str) -> Result<String>;

    /// Like `pipe_text`, with empty stdin.
    fn read_stdout(&mut self) -> Result<String> {
        self.pipe_text("")
    }
}

impl RunCommand for Command {
    fn run_with_input(&mut self, input: &[u8]) -> Result<Output> {
        self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.spawn().with_context(|| format!("cannot start {self:?}: scripts/test installs it"))?;
        let mut stdin = child.stdin.take().expect("stdin is piped");
        thread::scope(|scope| {
            // Ignore a broken pipe: a command may exit without reading stdin, and its exit status reports why.
            scope.spawn(move || stdin.write_all(input).ok());
            Ok(child.wait_with_output()?)
        })
    }

    fn pipe_text(&mut self, input: &str) -> Result<String> {
        let output = self.run_with_input(input.as_bytes())?;
        ensure!(output.status.success(), "{self:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }
}

/// Recursively finds the files under `paths` that have one of `extensions`, sorted. Skips hidden entries.
pub fn find_files(paths: &[impl AsRef<Path>], extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let mut pending_paths: Vec<PathBuf> = paths.iter().map(|path| path.as_ref().to_owned()).collect();
    let mut files = Vec::new();
    while let Some(path) = pending_paths.pop() {
        if path.metadata().with_context(|| format!("cannot read {path:?}"))?.is_dir() {
            for entry in path.read_dir()? {
                let entry = entry?;
                if !entry.file_name().as_encoded_bytes().starts_with(b".") {
                    pending_paths.push(entry.path());
                }
            }
        } else if path.extension().is_some_and(|actual| extensions.iter().any(|&extension| actual == extension)) {
            files.push(path);
        }
    }
    ensure!(!files.is_empty(), "found no .{} files", extensions.join(" or ."));
    files.sort();
    Ok(files)
}

//! Tests the Make, CMake and systemd examples.

use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use mir_tests::{RunCommand, create_mirctl_command, create_temp_directory, get_llvm_bin_directory, get_mirctl_path};
use tempfile::TempDir;

use crate::support::get_example_path;

/// A private runtime directory for `--server auto`. Stops the daemon on drop.
pub(crate) struct AutoServer(TempDir);

impl AutoServer {
    pub(crate) fn new() -> Self {
        Self(create_temp_directory())
    }

    pub(crate) fn configure<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let tools = get_mirctl_path().parent().into_iter().chain([get_llvm_bin_directory()]).map(Into::into);
        let path =
            env::join_paths(tools.chain(env::split_paths(&inherited))).expect("no tool directory contains a colon");
        command.env("PATH", path).env("MIRCTL_SERVER", "auto").current_dir(&self.0);
        command.env("XDG_RUNTIME_DIR", self.0.path()).env("MIRCTL_CACHE_DIR", self.0.path().join("cache"))
    }

    pub(crate) fn get_status(&self) -> Result<serde_json::Value> {
        Ok(serde_json::from_str(&self.configure(create_mirctl_command().args(["status", "--json"])).read_stdout()?)?)
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Result<String> {
        self.configure(Command::new(program).args(arguments)).read_stdout()
    }

    /// Runs two clean builds in separate directories.
    fn assert_second_build_is_cached(&self, build: impl Fn(&str) -> Result<String>) -> Result<()> {
        for (directory, hits) in [("first", 0), ("second", 2)] {
            build(directory)?;
            assert_eq!(
                Command::new(self.0.path().join(directory).join("collatz")).read_stdout()?,
                "27 takes 111 steps\n"
            );
            let status = self.get_status()?;
            assert_eq!((&status["cache_hits"], &status["cache_misses"]), (&hits.into(), &2.into()));
        }
        Ok(())
    }
}

impl Drop for AutoServer {
    fn drop(&mut self) {
        let _ = self.configure(create_mirctl_command().arg("stop")).run_with_input(&[]);
    }
}

#[test]
fn the_make_example_builds_and_runs() -> Result<()> {
    let (auto, makefile) = (AutoServer::new(), get_example_path("make/Makefile"));
    let makefile = makefile.to_str().context("the path is not UTF-8")?;
    auto.assert_second_build_is_cached(|directory| {
        auto.run("make", &["-j4", "-f", makefile, &format!("OUT={directory}")])
    })
}

#[test]
fn the_cmake_example_builds_and_runs() -> Result<()> {
    let (auto, source) = (AutoServer::new(), get_example_path("cmake"));
    let source = source.to_str().context("the path is not UTF-8")?;
    auto.assert_second_build_is_cached(|directory| {
        auto.run("cmake", &["-S", source, "-B", directory, "-DCMAKE_C_COMPILER=clang"])?;
        auto.run("cmake", &["--build", directory, "--parallel", "4"])
    })
}

#[test]
fn systemd_accepts_the_unit() -> Result<()> {
    let directory = create_temp_directory();
    let unit = fs::read_to_string(get_example_path("systemd/mirctl.service"))?;
    let path = directory.path().join("mirctl.service");
    fs::write(&path, unit.replace("%h/.cargo/bin/mirctl", &format!("{:?}", get_mirctl_path())))?;
    let output = Command::new("systemd-analyze").arg("verify").arg(&path).run_with_input(&[])?;
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("mirctl"), "{output:?}");
    Ok(())
}

//! A copy of `examples/bazel`, and the Bazel server that builds it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::Remote;
use crate::RunCommand;

#[derive(Debug)]
pub struct Bazel<'s> {
    remote: Remote<'s>,
    workspace: PathBuf,
}

impl<'s> Bazel<'s> {
    /// Creates a workspace that compiles `sources` on the daemon at `remote`.
    pub fn new(remote: Remote<'s>, sources: &[PathBuf]) -> Result<Self> {
        let bazel = Self { remote, workspace: remote.site.path("workspace") };
        fs::create_dir_all(bazel.workspace.join("src"))?;
        for name in [".bazelrc", "BUILD", "WORKSPACE", "link.bzl", "mirctl.bzl"] {
            fs::copy(crate::get_example_path("bazel").join(name), bazel.workspace.join(name))?;
        }
        bazel.add_sources(sources, "").map(|()| bazel)
    }

    /// Adds copies of `sources`, with `prefix` before each name.
    pub fn add_sources(&self, sources: &[PathBuf], prefix: &str) -> Result<()> {
        for source in sources {
            let name = format!("src/{prefix}{}", source.file_name().unwrap_or_default().display());
            fs::copy(source, self.workspace.join(name))?;
        }
        Ok(())
    }

    /// Runs Bazel's `subcommand`. Returns its stdout and its log.
    pub fn run(&self, subcommand: &str, arguments: &[&str]) -> Result<(String, String)> {
        let mut bazel = self.build_command();
        bazel.args([subcommand, "--experimental_repository_disable_download"]);
        bazel.arg(format!("--action_env=MIRCTL_SERVER={}", self.remote.address()));
        bazel.arg(format!("--action_env=MIRCTL_CREDENTIALS={}", self.remote.site.path("secrets/client.pem").display()));
        let output = bazel
            .args(["--action_env=MIRCTL_LLC", "--action_env=XDG_CACHE_HOME"])
            .args(arguments)
            .run_with_input(b"")?;
        let log = String::from_utf8_lossy(&output.stderr).into_owned();
        ensure!(output.status.success(), "{bazel:?}: {log}");
        Ok((String::from_utf8(output.stdout)?, log))
    }

    pub fn get_object_directory(&self) -> PathBuf {
        self.workspace.join("bazel-bin/_objs/objects/src")
    }

    pub fn get_object_path(&self, source: &Path) -> PathBuf {
        self.get_object_directory().join(source.file_name().unwrap_or_default()).with_added_extension("o")
    }

    fn build_command(&self) -> Command {
        let mut bazel = self.remote.site.create_command("bazel");
        bazel.current_dir(&self.workspace).args(["--nohome_rc", "--max_idle_secs=120"]);
        bazel.arg(format!("--output_user_root={}", self.remote.site.path("bazel").display()));
        bazel
    }
}

impl Drop for Bazel<'_> {
    /// `clean --expunge` removes Bazel's read-only directories and stops its server.
    fn drop(&mut self) {
        let _ = self.build_command().args(["clean", "--expunge"]).read_stdout();
    }
}

//! Tests each toolchain component as a daemon would use it, for `mirctl doctor`.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{fs, io};

use mir_targets::LlvmVersion;
use mir_toolchain::process::Limits;
use mir_toolchain::{
    Llc, LlcCommandLine, LlcSelector, PluginError, extract_major, extract_release, find_plugin, find_worker,
};

use super::{remote, warm};
use crate::process::{Isolation, WorkerPool, probe_landlock};

const PROBE_LIMITS: Limits = Limits { timeout: Duration::from_secs(10), memory_bytes: 1 << 30 };

#[derive(Clone, Debug)]
pub enum ComponentStatus {
    /// Describes the component, for display.
    Found(String),
    /// Describes the failure, for display.
    Missing(String),
}

/// The status of each component on this host.
#[derive(Debug)]
pub struct ToolchainStatus {
    pub llc: ComponentStatus,
    pub plugin: ComponentStatus,
    pub worker: ComponentStatus,
    pub landlock: ComponentStatus,
    pub seccomp: ComponentStatus,
    pub sandbox: ComponentStatus,
    /// Each llc that was found, the oldest first. `llc`, `plugin` and `worker` describe the selected one.
    pub versions: Vec<VersionStatus>,
}

#[derive(Debug)]
pub struct VersionStatus {
    pub version: LlvmVersion,
    /// Such as `22.1.8`.
    pub release: String,
    pub llc: PathBuf,
    pub has_plugin: bool,
    pub has_worker: bool,
}

/// An llc that reports a supported version.
struct SupportedLlc<'l> {
    llc: &'l Llc,
    version: LlvmVersion,
    /// The line of `--version` that names the release.
    version_line: String,
}

impl From<io::Result<String>> for ComponentStatus {
    fn from(result: io::Result<String>) -> Self {
        result.map_or_else(|error| Self::Missing(error.to_string()), Self::Found)
    }
}

/// Runs llc several times.
pub fn probe_toolchain() -> ToolchainStatus {
    let selector = LlcSelector::default();
    let llc = selector.select_llc(None).map_err(io::Error::other).and_then(probe_llc);
    let require_llc = || llc.as_ref().map_err(|_| io::Error::other("requires LLVM's llc"));
    let all_llcs = selector.list_llcs(Vec::new()).unwrap_or_default();
    let mut versions: Vec<_> = all_llcs.iter().filter_map(|llc| probe_llc(llc).ok()).map(probe_version).collect();
    versions.sort_by_key(|status| status.version);
    ToolchainStatus {
        plugin: find_installed_plugin().and_then(|plugin| probe_plugin(require_llc()?, &plugin)).into(),
        worker: require_installed(find_worker()).and_then(|worker| probe_worker(require_llc()?, &worker)).into(),
        landlock: probe_landlock().map(|()| "version 3 or later".into()).into(),
        seccomp: probe_seccomp().into(),
        sandbox: require_llc().and_then(|supported_llc| probe_sandbox(supported_llc.llc)).into(),
        llc: llc
            .map(|SupportedLlc { llc, version_line, .. }| format!("{} ({version_line})", llc.path().display()))
            .into(),
        versions,
    }
}

/// Checks llc's version, which the search does not always do.
fn probe_llc(llc: &Llc) -> io::Result<SupportedLlc<'_>> {
    let parse_line = |line: &str| {
        let version = LlvmVersion::from_major(extract_major(line)?)?;
        Some(SupportedLlc { llc, version, version_line: line.trim().into() })
    };
    llc.probe_version()?.lines().find_map(parse_line).ok_or_else(|| {
        let (path, oldest, newest) = (llc.path().display(), LlvmVersion::OLDEST, LlvmVersion::NEWEST);
        io::Error::other(format!("{path} is not the llc of LLVM {oldest} to {newest}"))
    })
}

fn probe_version(supported_llc: SupportedLlc<'_>) -> VersionStatus {
    VersionStatus {
        version: supported_llc.version,
        release: extract_release(&supported_llc.version_line).unwrap_or_default().into(),
        llc: supported_llc.llc.path().into(),
        has_plugin: find_plugin().is_ok_and(|plugin| probe_plugin(&supported_llc, &plugin).is_ok()),
        has_worker: find_worker().is_some_and(|worker| probe_worker(&supported_llc, &worker).is_ok()),
    }
}

fn require_installed(path: Option<PathBuf>) -> io::Result<PathBuf> {
    path.ok_or_else(|| io::Error::other("it is not installed"))
}

fn find_installed_plugin() -> io::Result<PathBuf> {
    match find_plugin() {
        Err(error @ PluginError::Extraction(_)) => Err(io::Error::other(error)),
        plugin => require_installed(plugin.ok()),
    }
}

/// llc only warns if it cannot load a plugin, so any diagnostic counts as a failure.
fn probe_plugin(&SupportedLlc { llc, .. }: &SupportedLlc<'_>, plugin: &Path) -> io::Result<String> {
    let command_line = LlcCommandLine::new(["-filetype=null"]).with_plugin(plugin);
    let (output, path) = (llc.make_command(command_line).stdin(Stdio::null()).output()?, format_canonical_path(plugin));
    match String::from_utf8_lossy(&output.stderr).lines().next() {
        None if output.status.success() => Ok(path),
        None => Err(io::Error::other(format!("llc cannot use {path}: {}", output.status))),
        Some(diagnostic) => Err(io::Error::other(format!("llc cannot use {path}: {diagnostic}"))),
    }
}

fn probe_worker(&SupportedLlc { llc, version, .. }: &SupportedLlc<'_>, worker: &Path) -> io::Result<String> {
    WorkerPool::new(warm::resolve_worker_program(worker, llc, version.major(), None)?, Isolation::None, PROBE_LIMITS)?;
    Ok(format_canonical_path(worker))
}

fn probe_seccomp() -> io::Result<String> {
    let status = fs::read_to_string("/proc/self/status")
        .map_err(|error| io::Error::other(format!("cannot read /proc: {error}")))?;
    if status.contains("\nSeccomp_filters:") {
        Ok("with filters".into())
    } else {
        Err(io::Error::other("the kernel does not support seccomp filters"))
    }
}

fn probe_sandbox(llc: &Llc) -> io::Result<String> {
    remote::create_tested_sandbox(llc, PROBE_LIMITS).map(|_| "llc runs in it".into())
}

fn format_canonical_path(path: &Path) -> String {
    path.canonicalize().as_deref().unwrap_or(path).display().to_string()
}

//! Fingerprints all the code that a compile runs, and detects an upgrade while the daemon is running.

use std::path::{Path, PathBuf};
use std::{fs, io};

use mir_toolchain::process::is_transient;
use mir_toolchain::{
    DigestCache, Llc, WatchList, extract_description, extract_major, find_plugin, find_worker, fingerprint_program,
    require_built_for, requires_plugin,
};

use super::compiler::CompilerContext;
use super::warm;
use crate::error::DeclineReason;
use crate::process::{Isolation, Sandbox, SeccompProfile, WorkerPool};

#[derive(Debug)]
pub(super) struct ToolchainIdentity {
    /// The digest of llc and all its libraries.
    pub(super) llc_digest: blake3::Hash,
    /// The CPU name and features that `native` resolves to.
    host_cpu: String,
    /// The plugin that implements `--aggressive`, with its digest.
    plugin: Option<(PathBuf, blake3::Hash)>,
    /// Whether the probe found a plugin, even if the plugin was not built for this version.
    pub(super) is_plugin_installed: bool,
    /// The warm workers, with the digest of their program. They have this LLVM loaded, so they are dropped with the
    /// identity.
    warm_workers: Option<(WorkerPool, blake3::Hash)>,
    /// Set if clients are remote. llc must then run only in this sandbox.
    pub(super) sandbox: Option<Sandbox>,
    /// llc's version and default target, as `--version` prints them.
    pub(super) description: String,
    /// llc's major version, which may be unsupported.
    pub(super) major: Option<u32>,
    watch_list: WatchList,
}

/// The error of fingerprinting an llc.
#[derive(Debug)]
pub(super) enum ProbeError {
    /// The program that a wrapper runs, and the files that it reads, cannot be fingerprinted.
    Wrapper,
    Io(io::Error),
}

impl From<io::Error> for ProbeError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<ProbeError> for DeclineReason {
    fn from(error: ProbeError) -> Self {
        match error {
            ProbeError::Wrapper => Self::LlcIsWrapper,
            ProbeError::Io(error) => {
                tracing::warn!(%error, "cannot identify llc");
                Self::LlcProbeFailed
            }
        }
    }
}

pub(super) fn fingerprint_llc(
    llc: &Llc,
    digests: &DigestCache,
    watch_list: &mut WatchList,
) -> Result<blake3::Hash, ProbeError> {
    watch_list.watch_path(llc.path())?;
    if llc.is_wrapper()? {
        return Err(ProbeError::Wrapper);
    }
    Ok(fingerprint_program(|| llc.make_hermetic_command(), digests, watch_list)?)
}

impl ToolchainIdentity {
    pub(super) fn probe(llc: &Llc, context: &CompilerContext) -> Result<Self, ProbeError> {
        let &CompilerContext { isolation, limits, ref digests } = context;
        let mut watch_list = WatchList::default();
        // The version is read after llc's files are watched, so that it cannot outlive them.
        let llc_digest = fingerprint_llc(llc, digests, &mut watch_list)?;
        let version = llc.probe_hermetic_version()?;
        let major = extract_major(&version);
        let plugin = find_plugin().ok().zip(major).map(|(path, major)| {
            watch_list.watch_path(&path)?;
            require_built_for(&path, major)?;
            digests.hash_file(&path).map(|digest| (path, digest))
        });
        let is_plugin_installed = plugin.is_some();
        let plugin = discard_permanent_error(plugin, "--aggressive compiles will be declined")?;
        let warm_workers = find_worker().zip(major).map(|(path, major)| {
            watch_list.watch_path(&path)?;
            let plugin = plugin.as_ref().map(|(path, _)| path.as_path());
            let program = warm::resolve_worker_program(&path, llc, major, plugin)?;
            let digest = fingerprint_program(|| program.make_command(), digests, &mut watch_list)?;
            Ok((WorkerPool::new(program, isolation, limits)?, digest))
        });
        let warm_workers = discard_permanent_error(warm_workers, "warm workers are disabled")?;
        let make_sandbox = || Sandbox::new(llc.make_hermetic_command(), SeccompProfile::Program, limits);
        let sandbox = (isolation == Isolation::Process).then(make_sandbox).transpose()?;

        // Two hosts with the same CPU model can differ in their enabled features.
        let cpu_info = fs::read_to_string("/proc/cpuinfo")?;
        let features = cpu_info.lines().find(|line| line.starts_with("flags") || line.starts_with("Features"));
        let host_cpu = version.lines().filter(|line| line.contains("Host CPU:")).chain(features).collect();
        let description = extract_description(&version);
        Ok(Self {
            llc_digest,
            host_cpu,
            plugin,
            is_plugin_installed,
            warm_workers,
            sandbox,
            description,
            major,
            watch_list,
        })
    }

    pub(super) fn plugin(&self) -> Option<&Path> {
        self.plugin.as_ref().map(|(path, _)| path.as_path())
    }

    pub(super) fn warm_workers(&self) -> Option<&WorkerPool> {
        self.warm_workers.as_ref().map(|(workers, _)| workers)
    }

    pub(super) fn is_current(&self) -> bool {
        self.watch_list.is_unchanged()
    }

    /// The cache key component for a compile with `flags`.
    pub(super) fn make_key(&self, flags: &[&str]) -> Vec<u8> {
        let host_cpu = flags.iter().any(|flag| flag.ends_with("=native")).then_some(&self.host_cpu);
        let plugin = self.plugin.as_ref().filter(|_| requires_plugin(flags));
        let worker = self.warm_workers.as_ref().filter(|_| warm::accepts_flags(flags));
        let (plugin, worker) = (plugin.map(|(_, hash)| hash.as_bytes()), worker.map(|(_, hash)| hash.as_bytes()));
        mir_ipc::wire::encode(&(self.llc_digest.as_bytes(), plugin, worker, host_cpu))
    }
}

/// Omits an optional component after a permanent error. A transient error fails the probe, so that it is retried.
fn discard_permanent_error<T>(component: Option<io::Result<T>>, consequence: &str) -> io::Result<Option<T>> {
    component.transpose().or_else(|error| {
        if is_transient(&error) {
            return Err(error);
        }
        tracing::warn!("{consequence}: {error}");
        Ok(None)
    })
}

//! Sandboxes the processes that run remote clients' jobs.
//!
//! IR can reference files in inline assembly, and LLVM is not hardened against malicious input, so a sandboxed process
//! is treated as controlled by the client. Landlock restricts it to reading its own executable and libraries, and
//! seccomp restricts it to the system calls of its profile. It has no capabilities and none of the daemon's secrets,
//! and accesses its job's files through inherited file descriptors.

use std::env;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr,
};
use mir_toolchain::process::{LIBRARY_PATH_VARIABLE, LOADER_CACHE_PATH, Limits, PRELOAD_VARIABLE, trace_libraries};
use rustix::process::{Resource, Rlimit, Signal};
use rustix::thread::{CapabilitySet, CapabilitySets};
use seccompiler::BpfProgram;

use super::SeccompProfile;

/// The directory of a sandboxed process's file descriptors. The double slash distinguishes it from paths in compiled
/// programs. It contains no dot, because LLVM truncates a module name at a dot when it derives a symbol from it.
pub(crate) const SANDBOX_FD_DIRECTORY: &str = "/proc/self//fd/";

/// The address space allowed for LLVM's code, in addition to the memory limit.
const CODE_ADDRESS_SPACE_BYTES: u64 = 1 << 30;

#[derive(Debug)]
pub(crate) struct Sandbox {
    /// The paths of the executable and its libraries.
    code_paths: Vec<PathBuf>,
    filter: BpfProgram,
    limits: Limits,
}

impl Sandbox {
    pub(crate) fn new(program: Command, profile: SeccompProfile, limits: Limits) -> io::Result<Self> {
        let mut code_paths = vec![program.get_program().into(), LOADER_CACHE_PATH.into()];
        code_paths.extend(trace_libraries(program)?.libraries);
        Ok(Self { code_paths, filter: profile.build_filter()?, limits })
    }

    /// Configures `command` to enter the sandbox before `exec`, or fail to spawn. The process can access `files` under
    /// [`SANDBOX_FD_DIRECTORY`].
    pub(crate) fn confine(&self, command: &mut Command, files: &[&File], plugin: Option<&Path>) -> io::Result<()> {
        let readable_paths = self.code_paths.iter().map(PathBuf::as_path).chain(plugin);
        let rules = require_landlock_ruleset(readable_paths)?;
        let descriptors: Vec<_> = files.iter().map(|file| file.as_raw_fd()).collect();
        let (filter, limits) = (self.filter.clone(), self.limits);
        let get_variable =
            |expected_name| command.get_envs().find_map(|(name, value)| value.filter(|_| name == expected_name));
        let library_path =
            get_variable(LIBRARY_PATH_VARIABLE).map(Into::into).or_else(|| env::var_os(LIBRARY_PATH_VARIABLE));
        // Unlike `library_path`, `preload` is never inherited from the daemon.
        let preload = get_variable(PRELOAD_VARIABLE).map(ToOwned::to_owned);
        command.env_clear().envs(library_path.map(|path| (LIBRARY_PATH_VARIABLE, path)));
        command.envs(preload.map(|name| (PRELOAD_VARIABLE, name)));
        // SAFETY: `enter_sandbox` makes only system calls, and neither allocates nor takes a lock.
        unsafe { command.pre_exec(move || enter_sandbox(&rules, &filter, &descriptors, limits)) };
        Ok(())
    }
}

/// Runs between `fork` and `exec`.
fn enter_sandbox(rules: &OwnedFd, filter: &BpfProgram, descriptors: &[RawFd], limits: Limits) -> io::Result<()> {
    let check_syscall = |result: libc::c_long| if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) };
    // SAFETY: these calls take no pointers. `close_range` also covers descriptors that the daemon itself inherited.
    unsafe {
        check_syscall(libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC))?;
        descriptors
            .iter()
            .try_for_each(|&descriptor| check_syscall(libc::fcntl(descriptor, libc::F_SETFD, 0).into()))?;
    }
    for (resource, limit) in limits.to_rlimits() {
        // `setrlimit` fails only if the hard limit of `resource` is already below `limit`.
        let _ = rustix::process::setrlimit(resource, limit);
    }
    // `RLIMIT_DATA` does not cover shared mappings.
    let address_space = Some(limits.memory_bytes.saturating_add(CODE_ADDRESS_SPACE_BYTES));
    let _ = rustix::process::setrlimit(Resource::As, Rlimit { current: address_space, maximum: address_space });
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    rustix::thread::set_no_new_privs(true)?;
    let no_capabilities = CapabilitySet::empty();
    rustix::thread::set_capabilities(
        None,
        CapabilitySets { effective: no_capabilities, permitted: no_capabilities, inheritable: no_capabilities },
    )?;
    // SAFETY: this takes no pointers, and `rules` is open.
    check_syscall(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) })?;
    seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())
}

pub(crate) fn probe_landlock() -> io::Result<()> {
    require_landlock_ruleset([].into_iter()).map(drop)
}

fn require_landlock_ruleset<'p>(readable_paths: impl Iterator<Item = &'p Path>) -> io::Result<OwnedFd> {
    let rules = build_landlock_ruleset(readable_paths)
        .map_err(|error| io::Error::other(format!("Landlock is unavailable: {error}")))?;
    rules.ok_or_else(|| io::Error::other("the kernel does not support Landlock"))
}

/// Landlock ABI 3 (Linux 6.2) is the first that restricts file truncation.
fn build_landlock_ruleset<'p>(
    readable_paths: impl Iterator<Item = &'p Path>,
) -> Result<Option<OwnedFd>, landlock::RulesetError> {
    let strict_ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let mut rules = strict_ruleset.handle_access(AccessFs::from_all(ABI::V3))?.create()?;
    for file in readable_paths.filter_map(|path| PathFd::new(path).ok()) {
        rules = rules.add_rule(PathBeneath::new(file, AccessFs::ReadFile | AccessFs::Execute))?;
    }
    Ok(rules.into())
}

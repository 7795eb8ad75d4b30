//! The seccomp allow-lists. Any other system call fails with `EPERM`.

use std::collections::BTreeMap;
use std::env::consts::ARCH;
use std::io;

use libc::*;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

/// Each profile is a superset of the previous one. None allows creating a socket or sending a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SeccompProfile {
    /// For a running process that uses only the file descriptors passed to it.
    Job,
    /// Also allows `execve`, dynamic loading, and opening the files that Landlock permits.
    Program,
    /// Also allows forking a job and installing a stricter filter in the child.
    Worker,
}

#[rustfmt::skip]
const JOB_SYSCALLS: &[c_long] = &[
    SYS_exit, SYS_exit_group, SYS_restart_syscall,
    SYS_close, SYS_read, SYS_readv, SYS_pread64, SYS_write, SYS_writev, SYS_pwrite64, SYS_lseek, SYS_fstat,
    SYS_recvmsg, SYS_dup3, SYS_getcwd,
    SYS_brk, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_munmap, SYS_madvise,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack,
    SYS_futex, SYS_sched_yield, SYS_sched_getaffinity,
    SYS_getpid, SYS_gettid, SYS_getrandom, SYS_clock_gettime, SYS_sysinfo, SYS_uname,
    #[cfg(target_arch = "x86_64")] SYS_dup2,
];

#[rustfmt::skip]
const PROGRAM_SYSCALLS: &[c_long] = &[
    SYS_execve, SYS_openat, SYS_newfstatat, SYS_statx, SYS_faccessat, SYS_readlinkat,
    SYS_rseq, SYS_set_robust_list, SYS_set_tid_address,
    #[cfg(target_arch = "x86_64")] SYS_access,
    #[cfg(target_arch = "x86_64")] SYS_arch_prctl,
    #[cfg(target_arch = "x86_64")] SYS_readlink,
];

#[rustfmt::skip]
const WORKER_SYSCALLS: &[c_long] = &[
    SYS_wait4, SYS_seccomp, SYS_prctl, SYS_ppoll,
    #[cfg(target_arch = "x86_64")] SYS_poll,
];

impl SeccompProfile {
    pub(super) fn build_filter(self) -> io::Result<BpfProgram> {
        self.compile_bpf().map_err(io::Error::other)
    }

    fn compile_bpf(self) -> Result<BpfProgram, BackendError> {
        let syscalls_by_profile =
            [(Self::Job, JOB_SYSCALLS), (Self::Program, PROGRAM_SYSCALLS), (Self::Worker, WORKER_SYSCALLS)];
        let syscalls =
            syscalls_by_profile.into_iter().filter(|&(profile, _)| profile <= self).flat_map(|(_, syscalls)| syscalls);
        let mut allowed_syscalls: BTreeMap<_, _> = syscalls.map(|&syscall| (syscall, Vec::new())).collect();
        // Allows `prlimit64` only for the calling process (pid 0).
        allowed_syscalls.insert(SYS_prlimit64, match_first_argument(0)?);
        if self == Self::Worker {
            // Allows `clone` only with the flags that `fork` passes.
            allowed_syscalls
                .insert(SYS_clone, match_first_argument(CLONE_CHILD_CLEARTID | CLONE_CHILD_SETTID | SIGCHLD)?);
        }
        let default_action = SeccompAction::Errno(EPERM as u32);
        SeccompFilter::new(allowed_syscalls, default_action, SeccompAction::Allow, ARCH.try_into()?)?.try_into()
    }
}

fn match_first_argument(value: c_int) -> Result<Vec<SeccompRule>, BackendError> {
    let condition = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, value as u64)?;
    Ok(vec![SeccompRule::new(vec![condition])?])
}

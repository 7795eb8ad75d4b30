//! Starts a process under resource limits, and waits until it exits, times out or is cancelled.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, PidfdFlags, Signal};

use super::Limits;

/// The interval between checks for cancellation.
const POLL_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

/// The interval between checks for process exit, on a kernel without `pidfd_open`.
const FALLBACK_POLL_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 1_000_000 };

/// Huge pages and a heap that is not trimmed make llc a few percent faster, which offsets the round trip to the daemon.
const ALLOCATOR_SETTINGS: &str = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x1000000:\
    glibc.malloc.trim_threshold=0x10000000:glibc.malloc.tcache_count=1000";

pub type IsCancelled<'c> = &'c dyn Fn() -> bool;

/// The result of waiting for a process.
#[derive(Clone, Copy, Debug)]
pub enum WaitResult<T = ExitStatus> {
    Finished(T),
    TimedOut,
    Cancelled,
}

impl WaitResult {
    /// Whether an external signal terminated the process, which is not a failure of the job.
    pub fn was_interrupted(self) -> bool {
        use libc::{SIGALRM, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
        let Self::Finished(status) = self else { return false };
        matches!(status.signal(), Some(SIGALRM | SIGHUP | SIGINT | SIGKILL | SIGQUIT | SIGTERM | SIGUSR1 | SIGUSR2))
    }
}

/// Runs `command` until it exits, exceeds `limits` or is cancelled.
pub fn supervise(command: &mut Command, limits: Limits, is_cancelled: IsCancelled<'_>) -> io::Result<WaitResult> {
    command.env("GLIBC_TUNABLES", ALLOCATOR_SETTINGS);
    let mut group = ProcessGroup::start(command, limits)?;
    let pidfd = rustix::process::pidfd_open(group.id(), PidfdFlags::empty()).ok();
    wait_with_timeout(pidfd.as_ref().map(AsFd::as_fd), group.id(), limits, is_cancelled, || group.leader.try_wait())
}

/// Calls `poll_result` whenever `notifier` is readable, and at least once per poll interval.
///
/// A process of `group` that a signal has stopped is resumed, since its job would otherwise time out. The leader of
/// `group` must not be reaped before `poll_result` returns a value.
pub fn wait_with_timeout<T>(
    notifier: Option<BorrowedFd<'_>>,
    group: Pid,
    limits: Limits,
    is_cancelled: IsCancelled<'_>,
    mut poll_result: impl FnMut() -> io::Result<Option<T>>,
) -> io::Result<WaitResult<T>> {
    let start_time = Instant::now();
    let mut events: Vec<_> = notifier.iter().map(|notifier| PollFd::new(notifier, PollFlags::IN)).collect();
    loop {
        let _ = rustix::event::poll(
            &mut events,
            Some(if notifier.is_some() { &POLL_INTERVAL } else { &FALLBACK_POLL_INTERVAL }),
        );
        match poll_result()? {
            Some(result) => return Ok(WaitResult::Finished(result)),
            None if is_cancelled() => return Ok(WaitResult::Cancelled),
            None if start_time.elapsed() > limits.timeout => return Ok(WaitResult::TimedOut),
            None => drop(rustix::process::kill_process_group(group, Signal::CONT)),
        }
    }
}

/// A process and its children, which are killed when this is dropped. They do not receive the terminal's SIGINT.
#[derive(Debug)]
pub struct ProcessGroup {
    pub leader: Child,
}

impl ProcessGroup {
    pub fn start(command: &mut Command, limits: Limits) -> io::Result<Self> {
        let leader = command.process_group(0).spawn()?;
        // Setting limits before `exec` would need a `fork`, which copies the page tables of the whole cache.
        for (resource, limit) in limits.to_rlimits() {
            // `prlimit` fails only if the process has exited or already has a lower limit.
            let _ = rustix::process::prlimit(Some(Pid::from_child(&leader)), resource, limit);
        }
        Ok(Self { leader })
    }

    pub fn id(&self) -> Pid {
        Pid::from_child(&self.leader)
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // The PID of a reaped leader may have been reused.
        if !matches!(self.leader.try_wait(), Ok(Some(_))) {
            let _ = rustix::process::kill_process_group(self.id(), Signal::KILL);
            let _ = self.leader.wait();
        }
    }
}

//! The main loop of a worker process, which initialises once and then runs jobs sequentially.
//!
//! Its arguments are the daemon's build id, the isolation mode, and then program-specific arguments. Its standard input
//! is a socket. For each job, the daemon sends one byte with three file descriptors: input, output and log. The worker
//! replies with one byte, which is 1 if the output is complete.
//!
//! Under [`Isolation::Process`] the worker never reads those files. It forks, and the child closes the socket and
//! installs a seccomp filter before it reads the input. The worker replies after the child has exited. Each job
//! therefore starts from the same memory image, and no job's process outlives its reply.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::panic::{self, AssertUnwindSafe};

use mir_driver::BUILD;
use mir_toolchain::process::read_contents;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::process::{Pid, Signal, WaitOptions};
use rustix::stdio::{self, stdin};
use seccompiler::BpfProgram;

use super::{Isolation, SeccompProfile};

/// Runs jobs until the daemon disconnects.
///
/// `initialize` receives the program-specific arguments, and returns the function that maps a job's input to its
/// optional output. An output is dropped only after it is sent, so it can own data that is slow to free.
///
/// # Safety
///
/// The process must have no other thread, and `initialize` must not create one: a forked job would inherit its locks.
pub unsafe fn run_worker<JobFn, Output>(initialize: impl FnOnce(Vec<OsString>) -> JobFn) -> io::Result<()>
where
    JobFn: FnMut(Vec<u8>) -> Option<Output>,
    Output: AsRef<[u8]>,
{
    let mut arguments = env::args_os().skip(1);
    if arguments.next().is_none_or(|build| build != BUILD) {
        return Err(io::Error::other(format!("this program works only for a daemon of mirctl {BUILD}")));
    }
    let shares_process = arguments.next().is_some_and(|argument| argument == Isolation::None.as_argument());
    let (mut job, filter) = (initialize(arguments.collect()), SeccompProfile::Job.build_filter()?);
    if shares_process {
        apply_seccomp_filter(&filter)?;
    }
    while let Some(files) = JobFiles::receive()? {
        if shares_process {
            let output = files.run(&mut job);
            send_completion(output.is_some())?;
        } else {
            // SAFETY: the caller guarantees one thread, and no job has run in this process to create another.
            send_completion(unsafe { run_in_child(&filter, || files.run(&mut job)) }?)?;
        }
    }
    Ok(())
}

struct JobFiles {
    input: File,
    output: File,
    log: File,
}

impl JobFiles {
    fn receive() -> io::Result<Option<Self>> {
        let mut ancillary_space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut ancillary = RecvAncillaryBuffer::new(&mut ancillary_space);
        rustix::net::recvmsg(stdin(), &mut [IoSliceMut::new(&mut [0])], &mut ancillary, RecvFlags::empty())?;
        let Some(RecvAncillaryMessage::ScmRights(files)) = ancillary.drain().next() else { return Ok(None) };
        let files = <[File; 3]>::try_from(files.map(File::from).collect::<Vec<_>>());
        Ok(files.ok().map(|[input, output, log]| Self { input, output, log }))
    }

    fn run<Output: AsRef<[u8]>>(&self, job: impl FnOnce(Vec<u8>) -> Option<Output>) -> Option<Output> {
        stdio::dup2_stdout(&self.log).and_then(|()| stdio::dup2_stderr(&self.log)).ok()?;
        job(read_contents(&self.input).ok()?).filter(|output| (&self.output).write_all(output.as_ref()).is_ok())
    }
}

/// Runs `job` in a forked child, waits for it to exit, and returns whether `job` returned `Some`.
///
/// # Safety
///
/// Either the process has one thread, or `job` is async-signal-safe.
unsafe fn run_in_child<T>(filter: &BpfProgram, job: impl FnOnce() -> Option<T>) -> io::Result<bool> {
    // SAFETY: the caller guarantees that `job` is safe after `fork`, and the child otherwise makes only system calls.
    let child = match unsafe { libc::fork() } {
        ..0 => return Err(io::Error::last_os_error()),
        id => Pid::from_raw(id),
    };
    if child.is_some() {
        let wait_status = rustix::process::waitpid(child, WaitOptions::empty())?;
        return Ok(wait_status.is_some_and(|(_, status)| status.exit_status() == Some(0)));
    }
    let output = panic::catch_unwind(AssertUnwindSafe(|| isolate_child(filter).ok().and_then(|()| job())));
    // SAFETY: `_exit` has no preconditions, and runs none of the destructors or exit handlers inherited from the
    // parent.
    unsafe { libc::_exit(!matches!(output, Ok(Some(_))) as _) }
}

fn isolate_child(filter: &BpfProgram) -> io::Result<()> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    // SAFETY: nothing in the child uses its standard input.
    drop(unsafe { stdio::take_stdin() });
    apply_seccomp_filter(filter)
}

fn apply_seccomp_filter(filter: &BpfProgram) -> io::Result<()> {
    seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())
}

fn send_completion(is_complete: bool) -> io::Result<()> {
    Ok(rustix::io::write(stdin(), &[is_complete.into()]).map(drop)?)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use rustix::io::Errno;

    use super::*;

    #[test]
    fn forked_job_shares_no_state_and_is_sandboxed() {
        static HAS_RUN: AtomicBool = AtomicBool::new(false);
        let (filter, parent_pid) = (SeccompProfile::Job.build_filter().unwrap(), rustix::process::getpid());
        // SAFETY: every predicate below makes only system calls and atomic operations.
        let run_predicate =
            |predicate: &dyn Fn() -> bool| unsafe { run_in_child(&filter, || predicate().then_some(())) };
        let is_true_in_child = |predicate: &dyn Fn() -> bool| run_predicate(predicate).unwrap();
        assert!(!is_true_in_child(&|| false));
        assert!((0..2).all(|_| is_true_in_child(&|| !HAS_RUN.swap(true, Relaxed))));
        assert!(is_true_in_child(&|| rustix::io::write(stdin(), b"") == Err(Errno::BADF)));
        assert!(is_true_in_child(&|| rustix::process::test_kill_process(parent_pid) == Err(Errno::PERM)));
        let open = || rustix::fs::open(c"Cargo.toml", rustix::fs::OFlags::RDONLY, rustix::fs::Mode::empty());
        assert!(open().is_ok() && is_true_in_child(&|| open().err() == Some(Errno::PERM)));
        assert!(is_true_in_child(&|| run_predicate(&|| true).is_err()));
    }
}

//! A pool of worker processes that run one program. [`worker`](super::worker) documents the protocol.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use memmap2::Mmap;
use mir_driver::BUILD;
use mir_toolchain::process::{
    IsCancelled, LIBRARY_PATH_VARIABLE, Limits, PRELOAD_VARIABLE, ProcessGroup, WaitResult, create_memory_file,
    run_probe, seal_and_map, wait_with_timeout,
};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};

use super::{Sandbox, SeccompProfile};
use crate::lock;

/// Restarting a worker after this many jobs bounds its memory leaks.
const MAX_JOBS_PER_WORKER: u32 = 200;

/// A worker that has been idle for longer is terminated when another worker is released.
const MAX_IDLE_TIME: Duration = Duration::from_secs(60);

/// The number of idle workers allowed in addition to one per core.
const EXTRA_IDLE_WORKERS: usize = 4;

/// How jobs are isolated from each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Isolation {
    /// Jobs share a process, so they must all belong to one user.
    None,
    /// The worker is sandboxed, and forks a child for each job.
    Process,
}

impl Isolation {
    pub(super) fn as_argument(self) -> &'static str {
        match self {
            Self::None => "share",
            Self::Process => "fork",
        }
    }
}

/// A program that calls [`run_worker`](super::run_worker).
#[derive(Debug)]
pub(crate) struct WorkerProgram {
    pub(crate) path: PathBuf,
    /// The value of `argv[0]`.
    pub(crate) name: &'static str,
    /// If set, the environment has only the loader variables for these libraries. Otherwise it is the daemon's.
    pub(crate) libraries: Option<WorkerLibraries>,
    /// A library that the sandbox allows the program to load.
    pub(crate) plugin: Option<PathBuf>,
}

#[derive(Debug)]
pub(crate) struct WorkerLibraries {
    pub(crate) search_path: OsString,
    /// A library in `search_path`, which the program uses but does not link.
    pub(crate) preloaded_name: OsString,
}

impl WorkerProgram {
    pub(crate) fn make_command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.arg0(self.name);
        if let Some(WorkerLibraries { search_path, preloaded_name }) = &self.libraries {
            command.env_clear().env(LIBRARY_PATH_VARIABLE, search_path).env(PRELOAD_VARIABLE, preloaded_name);
        }
        command
    }
}

/// The output of a job, or `None` if the job produced none, printed a diagnostic or crashed.
pub(crate) type WorkerResult = WaitResult<Option<Mmap>>;

#[derive(Debug)]
pub(crate) struct WorkerPool {
    program: WorkerProgram,
    isolation: Isolation,
    sandbox: Option<Sandbox>,
    pub(crate) job_limits: Limits,
    max_idle_workers: usize,
    /// Least recently used first.
    idle_workers: Mutex<VecDeque<Worker>>,
}

impl WorkerPool {
    /// Fails unless `program` has the daemon's build id and starts under `isolation`.
    pub(crate) fn new(program: WorkerProgram, isolation: Isolation, limits: Limits) -> io::Result<Self> {
        let create_sandbox =
            || Sandbox::new(program.make_command(), SeccompProfile::Worker, get_lifetime_limits(limits));
        let sandbox = (isolation == Isolation::Process).then(create_sandbox).transpose()?;
        let max_idle_workers = std::thread::available_parallelism().map_or(1, usize::from) + EXTRA_IDLE_WORKERS;
        let pool =
            Self { program, isolation, sandbox, job_limits: limits, max_idle_workers, idle_workers: Mutex::default() };

        let closed_socket = OwnedFd::from(UnixStream::pair()?.0);
        run_probe(&mut pool.make_command(&[])?, Some(closed_socket.into())).map(|_| pool)
    }

    /// Runs one job in a worker that was started with `arguments` and has run only jobs with this `affinity_key`. A
    /// worker that produces no output is not reused.
    pub(crate) fn run_job(
        &self,
        arguments: &[OsString],
        affinity_key: &str,
        input: &File,
        is_cancelled: IsCancelled<'_>,
    ) -> io::Result<WorkerResult> {
        let mut worker = self
            .take_idle_worker(arguments, affinity_key)
            .map_or_else(|| self.spawn_worker(arguments, affinity_key), Ok)?;
        let result = worker.run_job(input, self.job_limits, is_cancelled)?;
        if let WaitResult::Finished(Some(_)) = result {
            tracing::debug!(
                pid = worker.group.leader.id(),
                job = worker.job_count,
                "job completed by {}",
                self.program.name
            );
            if worker.job_count < MAX_JOBS_PER_WORKER && worker.busy_time < self.job_limits.timeout {
                self.release_worker(worker);
            }
        }
        Ok(result)
    }

    fn make_command(&self, arguments: &[OsString]) -> io::Result<Command> {
        let mut command = self.program.make_command();
        command.args([BUILD, self.isolation.as_argument()]).args(arguments).current_dir("/");
        if let Some(sandbox) = &self.sandbox {
            sandbox.confine(&mut command, &[], self.program.plugin.as_deref())?;
        }
        Ok(command)
    }

    fn spawn_worker(&self, arguments: &[OsString], affinity_key: &str) -> io::Result<Worker> {
        let ((socket, worker_socket), log) = (UnixStream::pair()?, create_memory_file(&[])?);
        socket.set_nonblocking(true)?;
        let mut command = self.make_command(arguments)?;
        command.stdin(OwnedFd::from(worker_socket)).stdout(log.try_clone()?).stderr(log.try_clone()?);
        let group = ProcessGroup::start(&mut command, get_lifetime_limits(self.job_limits))?;
        let (arguments, affinity_key, last_used) = (arguments.to_vec(), affinity_key.into(), Instant::now());
        Ok(Worker { group, arguments, affinity_key, socket, log, job_count: 0, busy_time: Duration::ZERO, last_used })
    }

    fn take_idle_worker(&self, arguments: &[OsString], affinity_key: &str) -> Option<Worker> {
        let mut idle_workers = lock(&self.idle_workers);
        idle_workers.retain_mut(|worker| matches!(worker.group.leader.try_wait(), Ok(None)));
        let latest_index = idle_workers
            .iter()
            .rposition(|worker| worker.arguments == arguments && worker.affinity_key == affinity_key)?;
        idle_workers.remove(latest_index)
    }

    fn release_worker(&self, worker: Worker) {
        let mut idle_workers = lock(&self.idle_workers);
        idle_workers.push_back(worker);
        let is_stale =
            idle_workers.front().is_some_and(|oldest_worker| oldest_worker.last_used.elapsed() > MAX_IDLE_TIME);
        let evicted_worker = (is_stale || idle_workers.len() > self.max_idle_workers).then(|| idle_workers.pop_front());
        // Terminating a process is slow, so the lock is released first.
        drop((idle_workers, evicted_worker));
    }
}

/// A worker is replaced once its busy time reaches the job timeout, so twice that gives its last job a full timeout.
fn get_lifetime_limits(job_limits: Limits) -> Limits {
    Limits { timeout: job_limits.timeout.saturating_mul(2), ..job_limits }
}

/// A worker process. It is killed on drop, and exits by itself when the daemon's end of the socket closes.
#[derive(Debug)]
struct Worker {
    group: ProcessGroup,
    arguments: Vec<OsString>,
    affinity_key: String,
    socket: UnixStream,
    /// The worker's output during start-up.
    log: File,
    job_count: u32,
    busy_time: Duration,
    last_used: Instant,
}

impl Worker {
    fn run_job(&mut self, input: &File, limits: Limits, is_cancelled: IsCancelled<'_>) -> io::Result<WorkerResult> {
        let (output, log, start_time) = (create_memory_file(&[])?, create_memory_file(&[])?, Instant::now());
        self.send_files([input, &output, &log])?;
        let wait_result = wait_with_timeout(Some(self.socket.as_fd()), self.group.id(), limits, is_cancelled, || {
            Ok(self.poll_completion())
        })?;
        (self.job_count, self.busy_time, self.last_used) =
            (self.job_count + 1, self.busy_time + start_time.elapsed(), Instant::now());
        let has_empty_logs = self.log.metadata()?.len() + log.metadata()?.len() == 0;
        Ok(match wait_result {
            WaitResult::Finished(true) if has_empty_logs => WaitResult::Finished(seal_and_map(&output).ok()),
            WaitResult::Finished(_) => WaitResult::Finished(None),
            WaitResult::TimedOut => WaitResult::TimedOut,
            WaitResult::Cancelled => WaitResult::Cancelled,
        })
    }

    fn send_files(&self, files: [&File; 3]) -> io::Result<()> {
        let (files, mut ancillary_space) =
            (files.map(File::as_fd), [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))]);
        let mut ancillary = SendAncillaryBuffer::new(&mut ancillary_space);
        ancillary.push(SendAncillaryMessage::ScmRights(&files));
        Ok(rustix::net::sendmsg(&self.socket, &[IoSlice::new(&[0])], &mut ancillary, SendFlags::NOSIGNAL).map(drop)?)
    }

    /// Whether the output is complete, or `None` if the worker has neither replied nor exited.
    fn poll_completion(&self) -> Option<bool> {
        let mut reply = [0];
        let would_block = (&self.socket).read(&mut reply).is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        (!would_block).then_some(reply == [1])
    }
}
